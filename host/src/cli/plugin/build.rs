//! `plugin build`.

use std::path::PathBuf;

use bytesize::ByteSize;
use clap::Args;

use crate::authoring::{self, Draft};
use crate::cli::Exit;
use crate::cli::output::{self, STRONG, labelled};
use crate::config::Config;
use crate::paths;
use crate::project::Machine;

#[derive(Debug, Args)]
pub struct BuildArgs {
    /// The plugin's folder, or that folder's name in plugins/
    #[arg(default_value = ".")]
    plugin: PathBuf,
    /// Read this configuration last, for its limits
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

pub async fn build(machine: &Machine, args: &BuildArgs) -> anyhow::Result<Exit> {
    let draft = Draft::find(&machine.current_dir, &args.plugin)?;
    let limits = Config::load(&machine.user, None, args.config.as_deref())?.limits;
    let component = paths::shorten(&draft.component, &machine.current_dir).display().to_string();
    output::say(&labelled(STRONG, "building", &component));
    let size = ByteSize(authoring::build(&draft, limits, &machine.user.cache).await?);
    let served = draft.manifest.entries().map(|(role, name, _)| format!("the {role} `{name}`"));
    output::print(&format!("Built {component} ({size}): {}.", Vec::from_iter(served).join(", ")))?;
    Ok(Exit::Success)
}
