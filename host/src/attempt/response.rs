//! What came of a request.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::capability::Trace;
use crate::halt::Stop;
use crate::report::{EMPTY_OUTPUT, FailureKind, Notes};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Response {
    /// One for each item of a bundle, else one, unless the request started from an output.
    pub items: Vec<Item>,
    /// `None` if there was no single output to judge.
    pub judged: Option<Judged>,
    /// Why it ended early. What it used and logged until then still counts.
    pub stop: Option<Stop>,
    pub notes: Notes,
    pub log: String,
    pub trace: Trace,
    /// Of its time-out.
    pub time_used: Duration,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Item {
    pub produced: Produced,
    /// About its output alone.
    pub concerns: Vec<String>,
}

/// What came of the first step. The journal keeps a bundle's in this form.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Produced {
    Output(String),
    Blocked(String),
    Crashed(String),
}

/// An output, as the validators so far have left it.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Output {
    pub text: String,
    /// What refs read, as JSON.
    pub parsed: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judged {
    pub output: Output,
    /// How many of the request's rules it passed.
    pub passed: usize,
    /// By the rule after those.
    pub rejection: Option<Rejection>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rejection {
    pub kind: FailureKind,
    pub errors: Vec<String>,
}

impl Output {
    pub fn of(text: String) -> Self {
        Self { text, parsed: None }
    }
}

impl Produced {
    /// An output that is worth validating.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Output(text) if !text.trim().is_empty() => Some(text),
            _ => None,
        }
    }
}

impl Rejection {
    pub fn new(kind: FailureKind, error: impl Into<String>) -> Self {
        Self { kind, errors: vec![error.into()] }
    }

    pub fn empty_output() -> Self {
        Self::new(FailureKind::Validation, EMPTY_OUTPUT)
    }
}
