//! `diff`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use clap::Args;

use super::named_run::ProjectOfRuns;
use super::{Exit, named_run, output};
use crate::history::runs;
use crate::project::Machine;

const MAX_NAME_BYTES: usize = 300;

#[derive(Debug, Args)]
pub struct DiffArgs {
    /// The run's name or workspace, or `last`
    #[arg(default_value = runs::LAST)]
    run: PathBuf,
    /// A task, or an instance such as 'map[3]'
    task: Option<String>,
    #[command(flatten)]
    project: ProjectOfRuns,
}

pub fn diff(machine: &Machine, args: &DiffArgs) -> anyhow::Result<Exit> {
    let (_, run, task) =
        named_run::open(machine, args.project.named(), &args.run, args.task.as_deref())?;
    let mut printed = Vec::new();
    for patch in run.patches(task)? {
        let state = if patch.has_landed { "landed" } else { "not landed" };
        // `git apply` passes over such a line.
        printed.extend(
            format!("# {}: {state}\n", output::one_line(&patch.instance, MAX_NAME_BYTES)).bytes(),
        );
        printed.extend(patch.content);
    }
    if printed.is_empty() {
        output::say("No file was changed in a copy. Only tasks with `isolate: true` have a diff.");
    } else if io::stdout().is_terminal() {
        output::print(&String::from_utf8_lossy(&printed))?;
    } else {
        output::print_bytes(&printed)?;
    }
    Ok(Exit::Success)
}
