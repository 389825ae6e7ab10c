//! Stopping a run so that it can be resumed.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

/// Why a whole run stops short.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    pub reason: PauseReason,
    /// The cause and what to do about it.
    pub message: String,
}

/// It displays as the report's `reason`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PauseReason {
    Interrupted,
    WaitingForAnswers,
    ExecutionModeGateCannotPrompt,
    BudgetReached,
    QuotaExhausted,
    StorageFault,
    RecordHarmed,
    WorkTreeBusy,
    SecretChanged,
    CannotLand,
    WorkersUnavailable,
}

/// Why one instance stops without an ending. It uses no retry, and no plugin sees it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stop {
    /// The whole run pauses.
    Paused(Pause),
    /// It has asked a question, and there is nobody to answer.
    Unanswered,
    /// A task elsewhere has aborted the plan, so the tasks within it do not go on.
    Aborted,
    /// The copy of a group around it holds edits that must not land, so that group starts again.
    Stale(String),
    /// A replay asked for something that the record does not hold.
    Diverged(String),
    /// Something that planbox relies on does not hold. The launch ends with an error.
    Bug(String),
}

impl Stop {
    pub fn pause(reason: PauseReason, message: impl Into<String>) -> Self {
        Self::Paused(Pause { reason, message: message.into() })
    }

    /// For a fault of the disk, which is never the task's.
    pub fn storage_fault(error: impl fmt::Display) -> Self {
        let message = format!("cannot write: {error}. Make room or mend the disk, then resume");
        Self::pause(PauseReason::StorageFault, message)
    }

    pub fn interrupted() -> Self {
        Self::pause(PauseReason::Interrupted, "the run was interrupted")
    }

    pub fn bug(what: impl Into<String>) -> Self {
        Self::Bug(what.into())
    }
}

#[derive(Debug, Default)]
pub struct Halt {
    pause: OnceLock<Pause>,
    bug: OnceLock<String>,
    paused: CancellationToken,
    interrupted: CancellationToken,
    /// Each clone is some work that goes on without a slot.
    busy: Arc<()>,
}

impl Halt {
    /// Stops the whole run, if `stop` is of a kind that does. After a pause nothing more starts,
    /// and running attempts go on as far as they can.
    pub fn raise(&self, stop: Stop) -> Stop {
        match &stop {
            Stop::Paused(pause) => {
                self.pause.get_or_init(|| pause.clone());
                self.paused.cancel();
            }
            Stop::Bug(what) => {
                self.bug.get_or_init(|| what.clone());
                self.interrupt();
            }
            Stop::Unanswered | Stop::Aborted | Stop::Stale(_) | Stop::Diverged(_) => {}
        }
        stop
    }

    /// Pauses, and ends running attempts where they are.
    pub fn interrupt(&self) {
        self.raise(Stop::interrupted());
        self.interrupted.cancel();
    }

    /// While this is held, the run does not pause for want of answers.
    pub fn keep_busy(&self) -> impl Send + use<> {
        Arc::clone(&self.busy)
    }

    pub fn is_busy(&self) -> bool {
        Arc::strong_count(&self.busy) > 1
    }

    /// The first cause.
    pub fn cause(&self) -> Option<&Pause> {
        self.pause.get()
    }

    pub fn bug(&self) -> Option<&str> {
        self.bug.get().map(String::as_str)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.is_cancelled()
    }

    pub async fn interrupted(&self) {
        self.interrupted.cancelled().await;
    }

    /// Fails once the run has paused.
    pub fn go_on(&self) -> Result<(), Stop> {
        self.cause().map_or(Ok(()), |pause| Err(Stop::Paused(pause.clone())))
    }

    /// Does `work`, unless the run pauses first.
    pub async fn unless_paused<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        let done = self.paused.run_until_cancelled(work).await;
        done.ok_or_else(|| self.cause().cloned().map_or_else(Stop::interrupted, Stop::Paused))
    }
}

impl fmt::Display for PauseReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
