//! `import`.

use std::path::PathBuf;

use clap::Args;

use super::args::ProjectArgs;
use super::{Exit, output};
use crate::manager;
use crate::project::Machine;

#[derive(Debug, Args)]
pub struct ImportArgs {
    /// The Markdown file
    plan: PathBuf,
    #[command(flatten)]
    project: ProjectArgs,
    /// Print the plan as JSON, not YAML
    #[arg(long)]
    json: bool,
}

pub async fn import(machine: &Machine, args: ImportArgs) -> anyhow::Result<Exit> {
    let (root, authority) = (args.project.project_root.as_deref(), args.project.authority(machine));
    let imported = manager::import(machine, &args.plan, root, &authority, None).await?;
    output::result(&imported.plan, args.json)?;
    // After the plan, or that would scroll them out of sight.
    for warning in &imported.warnings {
        output::say(&output::labelled(output::ODD, "warning:", warning));
    }
    Ok(Exit::Success)
}
