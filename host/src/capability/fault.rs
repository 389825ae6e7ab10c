//! How a call to the host, or a whole plugin call, goes wrong.

use std::fmt;
use std::sync::atomic::Ordering;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Call;
use crate::halt::Stop;

const MAX_LAST_WORDS_BYTES: u64 = 400;

/// An error that a plugin may handle, or that it returned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub code: String,
    pub message: String,
}

/// An error that ends the plugin, and that it never sees.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Fatal {
    /// What it did wrong, to follow its name: `used more than…`.
    #[error("{0}")]
    Crash(String),
    #[error("stopped")]
    Stop(Stop),
}

#[derive(Debug, Clone)]
pub enum Fault {
    Problem(Problem),
    Fatal(Fatal),
}

impl Problem {
    pub const DENIED: &str = "denied";
    pub const NOT_FOUND: &str = "not-found";

    pub fn new(code: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new("invalid", message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new("failed", message)
    }

    /// `setting` is the key under `[limits]`.
    pub fn limit(what: impl fmt::Display, setting: &str) -> Self {
        Self::new("limit", format!("{what} (limits.{setting})"))
    }
}

impl Fatal {
    /// `setting` is the key under `[limits]`.
    pub fn limit(did: impl fmt::Display, setting: &str) -> Self {
        Self::Crash(Problem::limit(did, setting).message)
    }
}

impl Call {
    /// The error, unless the plugin was stopped through no fault of its own.
    pub fn blame(&self, fault: Fault) -> Result<String, Stop> {
        let did = match fault {
            Fault::Problem(problem) => format!("failed: {}", problem.message),
            Fault::Fatal(Fatal::Crash(did)) => did,
            Fault::Fatal(Fatal::Stop(stop)) => return Err(stop),
        };
        let words = self.last_words().map(|it| format!("; its log ends: {it}")).unwrap_or_default();
        Ok(self.message(format!("`{}` {did}{words}", self.plugin.name)))
    }

    /// A trap says nothing of its cause, but a panic or a stack trace ends the log.
    fn last_words(&self) -> Option<String> {
        let log = self.attempt.trace.log.lock();
        let own = self.logged.load(Ordering::Relaxed).min(MAX_LAST_WORDS_BYTES) as usize;
        let tail = String::from_utf8_lossy(&log[log.len().saturating_sub(own)..]);
        tail.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned)
    }
}

/// Reads JSON that a plugin gave as `what`.
pub fn from_json<T: DeserializeOwned>(what: &str, json: &str) -> Result<T, Problem> {
    serde_json::from_str(json).map_err(|error| Problem::invalid(format!("invalid {what}: {error}")))
}

impl From<Stop> for Fatal {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

impl From<Fatal> for Fault {
    fn from(fatal: Fatal) -> Self {
        Self::Fatal(fatal)
    }
}

impl From<Stop> for Fault {
    fn from(stop: Stop) -> Self {
        Self::Fatal(stop.into())
    }
}
