//! `resume`.

use std::path::PathBuf;

use anyhow::{Context, ensure};
use clap::Args;

use super::args::RunArgs;
use super::console::{Console, ProgressArgs};
use super::{Exit, run};
use crate::journal::Flags;
use crate::manager::{Earlier, Order};
use crate::project::Machine;

#[derive(Debug, Args)]
pub struct ResumeArgs {
    /// The run's name or workspace, or `last` for the newest that is unfinished
    #[arg(value_name = "RUN", default_value = "last")]
    earlier: PathBuf,
    /// Answer an open question (repeatable)
    #[arg(long, value_name = "ID=TEXT")]
    answer: Vec<String>,
    /// Let a stuck task's last output count although it was rejected (repeatable)
    #[arg(long, value_name = "TASK")]
    accept: Vec<String>,
    /// Go on without a stuck task, or one instance such as 'map[3]' (repeatable)
    #[arg(long, value_name = "TASK")]
    skip: Vec<String>,
    /// Run a completed task or instance again, with what depends on it (repeatable)
    #[arg(long, value_name = "TASK")]
    redo: Vec<String>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    progress: ProgressArgs,
}

pub async fn resume(machine: &Machine, args: ResumeArgs) -> anyhow::Result<Exit> {
    ensure!(args.run.workspace.is_none(), "name the run without a flag: planbox resume DIR");
    let parse = |answer: &String| {
        let (id, text) =
            answer.split_once('=').with_context(|| format!("--answer {answer}: write ID=TEXT"))?;
        Ok((id.trim().to_owned(), text.to_owned()))
    };
    let answers = args.answer.iter().map(parse).collect::<anyhow::Result<Vec<_>>>()?;
    let (console, root) =
        (Console::watching(&args.progress)?, args.run.project.project_root.as_deref());
    let flags =
        Flags { accept: args.accept, skip: args.skip, redo: args.redo, ..args.run.flags(machine)? };
    let path = machine.find_run_to_resume(&args.earlier, root, &*console)?;
    let earlier = Earlier::lock(machine, &path, root, flags, &*console)?;
    let order = Order::Resume(earlier.into(), answers);
    run::report(&run::execute(machine, order, console).await?, args.run.json)
}
