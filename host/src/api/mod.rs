//! The public API. Its types are its own, so that the engine's stay free to change.

mod event;
mod outcome;
mod run;
mod runner;

pub use event::{Event, Problem, Question};
pub use outcome::{Failure, Outcome, Status, TaskStatus, Usage};
pub use run::{Handle, Run};
pub use runner::{Mode, Runner};

/// Why a run could not be made, or an answer was not taken. Its text names the cause and the fix.
///
/// A plan that is refused or fails is no error: it has an [`Outcome`] and a report.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl Error {
    fn new(error: anyhow::Error) -> Self {
        Self(format!("{error:#}"))
    }
}
