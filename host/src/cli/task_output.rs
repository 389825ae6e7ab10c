//! `output`.

use std::io::{self, IsTerminal};
use std::path::Path;

use clap::Args;

use super::exit::Exit;
use super::named_run::ProjectOfRuns;
use super::output;
use crate::history::runs::{self, Wanted};
use crate::project::Machine;
use crate::view::Run;

#[derive(Debug, Args)]
#[command(allow_missing_positional = true)]
pub struct OutputArgs {
    /// The run's name or workspace [default: last]
    run: Option<String>,
    /// A task, an instance such as 'map[3]', or a child task such as 'map[3]/check'
    task: String,
    #[command(flatten)]
    project: ProjectOfRuns,
}

pub fn print(machine: &Machine, args: &OutputArgs) -> anyhow::Result<Exit> {
    let run = Path::new(args.run.as_deref().unwrap_or(runs::LAST));
    let run = Run::open(&machine.find_run(run, args.project.named(), Wanted::Any)?)?;
    match run.output_text(&args.task)? {
        Ok(text) if io::stdout().is_terminal() => output::print(&text)?,
        Ok(text) => output::print_bytes(text.as_bytes())?,
        Err(why) => {
            output::error(&why);
            return Ok(Exit::Failure);
        }
    }
    Ok(Exit::Success)
}
