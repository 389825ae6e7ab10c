//! `answer`.

use std::path::PathBuf;

use anyhow::bail;
use clap::Args;

use super::exit::Exit;
use super::named_run::{self, ProjectOfRuns};
use super::output;
use crate::history::runs::Wanted;
use crate::project::Machine;
use crate::view::{self, Run, RunState};
use crate::{manager, text};

#[derive(Debug, Args)]
pub struct AnswerArgs {
    /// The question's id, which `planbox show` gives
    id: String,
    /// The answer, or one of the question's choices
    #[arg(allow_negative_numbers = true)]
    text: String,
    /// The run's name or workspace [default: the one that asks this question]
    #[arg(long, value_name = "RUN")]
    run: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectOfRuns,
}

pub async fn answer(machine: &Machine, args: &AnswerArgs) -> anyhow::Result<Exit> {
    let run = match &args.run {
        Some(run) => Run::open(&machine.find_run(run, args.project.named(), Wanted::Running)?)?,
        None => asker(machine, args)?,
    };
    let name = named_run::typed(machine, run.path());
    if !manager::answer(machine, &run, &args.id, &args.text).await? {
        let answer = format!("{}={}", args.id, args.text);
        bail!(
            "the run has stopped; use: planbox resume {name} --answer {}",
            text::shell_word(&answer)
        );
    }
    output::print(&format!("Answered. To watch it go on: planbox show --follow {name}"))?;
    Ok(Exit::Success)
}

/// The running run that asks the question, or else the newest that has stopped for it.
fn asker(machine: &Machine, AnswerArgs { id, project, .. }: &AnswerArgs) -> anyhow::Result<Run> {
    let listed = view::list(&machine.project_of_runs(project.named())?);
    let asking = |states: &'static [RunState]| {
        let runs = listed.iter().filter(|it| it.status.is_some_and(|it| states.contains(&it)));
        let runs = runs.filter_map(|it| Run::open(&it.workspace).ok());
        runs.filter(|run| run.questions().iter().any(|question| question.id == *id))
    };
    let mut running = Vec::from_iter(asking(&[RunState::Running]));
    if running.len() > 1 {
        let names = text::quoted(running.iter().map(|run| named_run::typed(machine, run.path())));
        bail!("several runs ask {id}: {names}; name one with --run");
    }
    match running.pop().or_else(|| asking(&[RunState::Paused, RunState::Crashed]).next()) {
        Some(run) => Ok(run),
        None => bail!(
            "no run of this project asks `{id}`; see its questions with `planbox show`, or name \
             its workspace with --run"
        ),
    }
}
