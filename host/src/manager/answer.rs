//! Answering a run that another process drives.

use std::time::{Duration, Instant};

use anyhow::{Context, bail};

use crate::answers::{self, Answers};
use crate::project::Machine;
use crate::view::{Run, RunState};
use crate::{text, workspace};

/// A run that still waits for the answer takes it far sooner.
const PATIENCE: Duration = Duration::from_secs(5);

/// Gives whether the run has taken the answer. If not, it has stopped, and a resume can.
pub async fn answer(machine: &Machine, run: &Run, id: &str, typed: &str) -> anyhow::Result<bool> {
    let open = run.questions();
    let Some(question) = open.iter().find(|question| question.id == id) else {
        let advice = match open.is_empty() {
            true => "the run has none".to_owned(),
            false => text::suggest(id, open.iter().map(|question| question.id.as_str())),
        };
        bail!("`{id}` is no open question; {advice}");
    };
    let answer = question.require_fit(typed)?;
    if run.state() != RunState::Running {
        return Ok(false);
    }
    let (state, workspace) = (machine.user.state.clone(), run.path().to_owned());
    let answers = Answers { state, workspace, launched_at: run.launched_at() };
    answers.send(question, &answer).context("cannot pass the answer on")?;
    let start = Instant::now();
    while answers.is_waiting(question) {
        let is_running = workspace::is_running(run.path());
        if (!is_running || start.elapsed() > PATIENCE) && answers.take(question).is_some() {
            anyhow::ensure!(
                !is_running,
                "the run did not take the answer: it no longer waits for {id}, or another user \
                 started it; give the answer to `planbox resume` once it has paused"
            );
            return Ok(false);
        }
        tokio::time::sleep(answers::POLL).await;
    }
    Ok(true)
}
