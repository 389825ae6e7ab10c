//! How a call to the host, or a whole plugin call, goes wrong.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::halt::Stop;
use crate::ids::ErrorCode;

/// An error that a plugin may handle, or that it returned.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub code: ErrorCode,
    pub message: String,
}

/// An error that ends the plugin, and that it never sees.
#[derive(Debug, Clone, Serialize, Deserialize, thiserror::Error)]
pub enum Fatal {
    /// What it did wrong, to follow its name: `used more than…`.
    #[error("{0}")]
    Crash(String),
    #[error("stopped")]
    Stop(Stop),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Fault {
    Problem(Problem),
    Fatal(Fatal),
}

impl Problem {
    pub fn new(code: ErrorCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Invalid, message)
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorCode::Failed, message)
    }

    /// `setting` is the key under `[limits]`.
    pub fn limit(what: impl fmt::Display, setting: &str) -> Self {
        Self::new(ErrorCode::Limit, format!("{what} (limits.{setting})"))
    }
}

impl Fatal {
    /// `setting` is the key under `[limits]`.
    pub fn limit(did: impl fmt::Display, setting: &str) -> Self {
        Self::Crash(Problem::limit(did, setting).message)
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
