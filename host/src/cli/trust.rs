//! `trust`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;

use super::args::ProjectArgs;
use super::{Exit, output};
use crate::config::{self, Config, Trust};
use crate::project::Machine;

#[derive(Debug, Args)]
pub struct TrustArgs {
    /// The project [default: the current folder]
    #[arg(long, value_name = "DIR")]
    project_root: Option<PathBuf>,
    /// Forget the trust, and every grant that was remembered for this project
    #[arg(long)]
    revoke: bool,
}

pub fn trust(machine: &Machine, args: &TrustArgs) -> anyhow::Result<Exit> {
    const UNSAVED: &str = "cannot save what you trust; check that your state folder is writable";
    let root = ProjectArgs { project_root: args.project_root.clone(), ..ProjectArgs::default() }
        .root(machine)?;
    let mut trust = Trust::of(&machine.user, &root);
    if args.revoke {
        trust.revoke().context(UNSAVED)?;
        output::print(&format!("Nothing is trusted or remembered for {}.", root.display()))?;
        return Ok(Exit::Success);
    }
    let path = root.join(config::FILE_NAME);
    ensure!(
        path.is_file(),
        "there is no {}; run this in the project, or pass --project-root",
        path.display()
    );
    let text = config::read(&path)?;
    Config::default().apply(&path, &text)?;
    trust.cover_config(&text).context(UNSAVED)?;
    let settings: Vec<_> = text
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        .collect();
    output::print(&format!(
        "Trusted {} until it changes:\n  {}",
        path.display(),
        settings.join("\n  ")
    ))?;
    Ok(Exit::Success)
}
