//! `plugin new`.

use std::path::PathBuf;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::authoring::{self, Language};
use crate::cli::args::ProjectArgs;
use crate::cli::{Exit, output};
use crate::plugin::Role;
use crate::project::Machine;
use crate::registry::Name;
use crate::{paths, text};

#[derive(Debug, Args)]
pub struct NewArgs {
    /// What plans will call it
    name: Name,
    /// What it does in a task
    #[arg(long, value_parser = role_parser(), ignore_case = true)]
    role: Role,
    /// The language that it is written in
    #[arg(long, ignore_case = true)]
    lang: Language,
    /// The project whose plugins/ it goes into [default: the current folder]
    #[arg(long, value_name = "DIR")]
    project_root: Option<PathBuf>,
}

pub fn role_parser() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.map(Role::name))
        .try_map(|name| serde_json::from_value::<Role>(name.to_lowercase().into()))
}

pub fn new(machine: &Machine, args: NewArgs) -> anyhow::Result<Exit> {
    let project = ProjectArgs { project_root: args.project_root, ..ProjectArgs::default() };
    let folder = authoring::scaffold(&project.root(machine)?, &args.name, args.role, args.lang)?;
    let folder = paths::shorten(&folder, &machine.current_dir).to_string_lossy();
    let (source, word) = (args.lang.source(), text::shell_word(&folder));
    output::print(&format!(
        "Wrote the {} `{}`. Its code is in {folder}/{source}. Next:\n  planbox plugin build {word}\n  planbox plugin test {word}",
        args.role, args.name
    ))?;
    Ok(Exit::Success)
}
