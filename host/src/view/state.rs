//! Where things stand: the statuses of a report, and those of what has not ended.

use std::fmt;

use serde::Serialize;

use crate::report::{PlanStatus, Status};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum RunState {
    Running,
    /// Its process is gone, and recorded no end.
    Crashed,
    Completed,
    Partial,
    Aborted,
    Failed,
    Paused,
}

/// Of a task or an instance.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// It has not begun.
    Pending,
    Running,
    /// For the answer to a question.
    Waiting,
    /// It had begun when the run paused or crashed.
    Stopped,
    Completed,
    Failed,
    Blocked,
    Skipped,
}

impl RunState {
    /// The state of whatever has begun in such a run, and not ended.
    pub(super) fn of_unfinished(self) -> State {
        if self == Self::Running { State::Running } else { State::Stopped }
    }
}

impl State {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked)
    }
}

impl From<PlanStatus> for RunState {
    fn from(status: PlanStatus) -> Self {
        match status {
            PlanStatus::Completed => Self::Completed,
            PlanStatus::Partial => Self::Partial,
            PlanStatus::Aborted => Self::Aborted,
            PlanStatus::Failed => Self::Failed,
            PlanStatus::Paused => Self::Paused,
        }
    }
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Completed => Self::Completed,
            Status::Failed | Status::ReportingError => Self::Failed,
            Status::Blocked => Self::Blocked,
            Status::Skipped => Self::Skipped,
            Status::Pending => Self::Pending,
        }
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
