//! Why a run has stopped, in words, and what to type next.
//!
//! `run` is the run as it would be typed.

use super::{Overview, Run, RunState};
use crate::halt::PauseReason;
use crate::question::Question;
use crate::text;

/// The command that answers `question`, with a word in place of the answer.
pub fn answer(run: &str, state: RunState, question: &Question) -> String {
    let id = text::shell_word(&question.id);
    match state {
        RunState::Running => format!("planbox answer {id} TEXT --run {run}"),
        _ => format!("planbox resume {run} --answer {id}=TEXT"),
    }
}

pub fn show(run: &str, task: &str) -> String {
    format!("planbox show {run} {}", text::shell_word(task))
}

/// At most two, in order.
pub fn next_steps(run: &str, overview: &Overview) -> Vec<String> {
    let failed = overview.tasks.iter().find(|task| task.status.is_failure());
    let resume = format!("planbox resume {run}");
    let go_on = match (overview.status, overview.questions.first()) {
        (RunState::Paused, _) if pause_reason(overview) == Some(PauseReason::BudgetReached) => {
            let flag =
                if overview.budget.usd.is_some() { "--budget-usd X" } else { "--budget-tokens N" };
            Some(format!("{resume} {flag}"))
        }
        (state @ (RunState::Paused | RunState::Crashed | RunState::Running), Some(question)) => {
            Some(answer(run, state, question))
        }
        (RunState::Running | RunState::Completed, _) => None,
        (RunState::Aborted, _) if failed.is_none() => {
            Some("mend the plan, and start it again with `planbox run`".to_owned())
        }
        _ => Some(resume),
    };
    failed.map(|task| show(run, &task.id)).into_iter().chain(go_on).collect()
}

fn pause_reason(overview: &Overview) -> Option<PauseReason> {
    serde_json::from_value(overview.reason.as_deref()?.into()).ok()
}

impl Run {
    /// The run's `reason`, for one who does not know its codes.
    pub(super) fn explanation(&self, overview: &Overview) -> Option<String> {
        let (reason, paused_for) = (overview.reason.as_deref(), pause_reason(overview));
        Some(match self.state {
            RunState::Running | RunState::Completed => return None,
            RunState::Crashed => "The run's process ended without a report.".to_owned(),
            RunState::Partial => "Some tasks did not complete.".to_owned(),
            RunState::Paused if paused_for == Some(PauseReason::WaitingForAnswers) => {
                format!("The run waits for {}.", text::count(overview.questions.len(), "answer"))
            }
            RunState::Paused => {
                let by_code = || reason.unwrap_or_default().replace('_', " ");
                format!(
                    "The run paused: {}.",
                    self.history.pause_message.clone().unwrap_or_else(by_code)
                )
            }
            RunState::Failed if !self.flaws.is_empty() => {
                "An output was gone or changed when the run ended.".to_owned()
            }
            RunState::Failed | RunState::Aborted => {
                let reason = reason?;
                let by_task = reason.strip_prefix("abort_plan: ");
                by_task.map_or_else(
                    || reason.to_owned(),
                    |rest| format!("The plan was aborted by {rest}"),
                )
            }
        })
    }
}
