//! What a replay, or a check with `--reuse`, finds out about an instance.

use serde::Serialize;

use crate::journal::Line;

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    #[serde(skip)]
    pub kind: FindingKind,
    /// Where in the record it stands, so that the first difference can be named.
    #[serde(skip)]
    pub line: Line,
    pub instance: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub attempt: Option<usize>,
    pub message: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FindingKind {
    /// It would run, and not be reused.
    Runs,
    /// It did something other than the record holds.
    Difference,
    /// A validator or policy judged a recorded output differently.
    Verdict,
    /// The record does not hold enough to go through it again.
    NotReplayable,
}

impl Finding {
    /// It stands after all that the record holds.
    pub fn difference(instance: &str, message: &str) -> Self {
        Self { kind: FindingKind::Difference, line: Line::MAX, ..Self::runs(instance, message) }
    }

    pub fn runs(task: &str, why: &str) -> Self {
        Self {
            kind: FindingKind::Runs,
            line: 0,
            instance: task.to_owned(),
            attempt: None,
            message: why.to_owned(),
        }
    }
}
