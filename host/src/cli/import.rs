//! `import`.

use std::path::PathBuf;

use clap::Args;

use super::args::{ProjectArgs, RunArgs};
use super::{Exit, output};
use crate::manager;
use crate::project::Machine;

#[derive(Debug, Args)]
pub struct ImportArgs {
    /// The Markdown file
    plan: PathBuf,
    /// Set an input that shapes the plan, such as parallel=true (repeatable)
    #[arg(short, long = "input", value_name = "KEY=TEXT")]
    inputs: Vec<String>,
    #[command(flatten)]
    project: ProjectArgs,
    /// Print the plan as JSON, not YAML
    #[arg(long)]
    json: bool,
}

pub async fn import(machine: &Machine, args: ImportArgs) -> anyhow::Result<Exit> {
    let run = RunArgs { inputs: args.inputs, project: args.project, ..RunArgs::default() };
    let root = run.project.project_root.as_deref();
    let imported = manager::import(machine, &args.plan, root, &run.flags(machine)?, None).await?;
    output::result(&imported.plan, args.json)?;
    // After the plan, or that would scroll them out of sight.
    for warning in &imported.warnings {
        output::say(&output::labelled(output::ODD, "warning:", warning));
    }
    Ok(Exit::Success)
}
