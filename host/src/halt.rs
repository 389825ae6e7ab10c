//! Stopping a run so that it can be resumed.

use std::sync::OnceLock;

use tokio_util::sync::CancellationToken;

/// Why a whole run stops short.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pause {
    /// The report's `reason`, such as `budget_reached`.
    pub reason: &'static str,
    /// The cause and what to do about it.
    pub message: String,
}

/// Why one instance stops without an ending. It uses no retry, and no plugin sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    /// The run is pausing.
    Paused,
    /// It has asked a question, and there is nobody to answer.
    Unanswered,
    /// A replay asked for something that the record does not hold.
    Diverged(String),
}

#[derive(Debug, Default)]
pub struct Halt {
    pause: OnceLock<Pause>,
    paused: CancellationToken,
    interrupted: CancellationToken,
}

impl Halt {
    pub const INTERRUPTED: &str = "interrupted";

    /// Starts nothing more. Running attempts go on as far as they can.
    pub fn pause(&self, reason: &'static str, message: String) -> Stop {
        self.pause.get_or_init(|| Pause { reason, message });
        self.paused.cancel();
        Stop::Paused
    }

    /// Pauses for a fault of the disk, which is never the task's.
    pub fn storage_fault(&self, error: &dyn std::fmt::Display) -> Stop {
        self.pause(
            "storage_fault",
            format!("cannot write: {error}. Make room or mend the disk, then resume"),
        )
    }

    /// Pauses, and ends running attempts where they are.
    pub fn interrupt(&self) {
        self.pause(Self::INTERRUPTED, "the run was interrupted".to_owned());
        self.interrupted.cancel();
    }

    /// The first cause.
    pub fn cause(&self) -> Option<&Pause> {
        self.pause.get()
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.is_cancelled()
    }

    pub async fn interrupted(&self) {
        self.interrupted.cancelled().await;
    }

    /// Does `work`, unless the run pauses first.
    pub async fn unless_paused<T>(&self, work: impl Future<Output = T>) -> Result<T, Stop> {
        self.paused.run_until_cancelled(work).await.ok_or(Stop::Paused)
    }
}
