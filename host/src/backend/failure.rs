//! Why a call gave no reply that can be used.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Usage;

/// A call that gave no usable reply.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    /// What the caller can do about it.
    pub kind: FailureKind,
    /// The cause, in the vendor's words where it gave any.
    pub message: String,
    /// What the vendor billed all the same.
    pub usage: Usage,
}

/// The ways in which a call fails.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum FailureKind {
    /// It ran into a limit on output or context.
    CutOff,
    /// An agent program used up the turns that it was allowed.
    Limit,
    /// The model or a filter declined.
    Refused,
    /// The account can spend no more for now, so another attempt would fail as well.
    Quota {
        /// When it can again, if the vendor said.
        resets_at: Option<Timestamp>,
    },
    /// Anything else.
    Failed,
}

impl Failure {
    pub(super) fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), usage: Usage::default() }
    }

    pub(super) fn failed(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Failed, message)
    }

    pub(super) fn cut_off(message: impl Into<String>) -> Self {
        Self::new(FailureKind::CutOff, message)
    }

    pub(super) fn quota(resets_at: Option<Timestamp>, message: impl Into<String>) -> Self {
        Self::new(FailureKind::Quota { resets_at }, message)
    }

    pub(super) fn refused(explanation: Option<&str>) -> Self {
        let explanation = explanation.map_or_else(|| "it gave no reason".to_owned(), excerpt);
        Self::new(FailureKind::Refused, format!("the model refused: {explanation}"))
    }

    pub(super) fn output_limit() -> Self {
        Self::cut_off("the reply was cut off at the output limit (`max_output_tokens`)")
    }

    pub(super) fn stopped(reason: Option<&str>) -> Self {
        Self::failed(match reason {
            Some(reason) => format!("the model stopped with `{}`", excerpt(reason)),
            None => "the reply does not say why the model stopped".to_owned(),
        })
    }

    pub(super) fn billed(self, usage: Usage) -> Self {
        Self { usage, ..self }
    }
}

/// Enough of someone else's text for a message, on one line.
pub(super) fn excerpt(text: &str) -> String {
    const MAX_CHARS: usize = 600;
    let words = text.split_whitespace().flat_map(|word| " ".chars().chain(word.chars()));
    let mut chars = words.skip(1);
    let mut line: String = chars.by_ref().take(MAX_CHARS).collect();
    line.extend(chars.next().map(|_| '…'));
    line
}
