//! Why something failed or was skipped.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The `code` of a problem that a plugin is given, or returns.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ErrorCode {
    Denied,
    NotFound,
    Unreadable,
    Invalid,
    Unsupported,
    Limit,
    Timeout,
    CutOff,
    Refused,
    Failed,
    /// One that a plugin made up.
    #[serde(untagged)]
    Other(String),
}

/// It displays as the report's `reason`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SkipCause {
    /// That task, which it depends on directly or not, failed or was blocked.
    Dependency(String),
    AbortedBy(String),
    /// Its task had begun, but it had not, when the plan was aborted.
    Aborted,
    PlanRefused,
    LeftOut,
    User,
}

impl From<&str> for ErrorCode {
    fn from(code: &str) -> Self {
        serde_json::from_value(code.into()).unwrap_or_else(|_| Self::Other(code.to_owned()))
    }
}

impl fmt::Display for ErrorCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for SkipCause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Dependency(task) => write!(f, "it depends on `{task}`, which did not complete"),
            Self::AbortedBy(task) => write!(f, "`{task}` aborted the plan"),
            Self::Aborted => f.write_str("the plan was aborted"),
            Self::PlanRefused => f.write_str("the plan was refused"),
            Self::LeftOut => f.write_str("--only leaves it out"),
            Self::User => f.write_str("the user skipped it with --skip"),
        }
    }
}
