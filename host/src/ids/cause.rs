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

/// Why a task or an instance did not run. It displays as the report's `reason`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Skip {
    /// This condition is false.
    Condition(String),
    /// That task, which it depends on directly or not, was skipped by its condition.
    SkippedDependency(String),
    /// That task, which it depends on directly or not, failed or was blocked.
    Dependency(String),
    AbortedBy(String),
    /// Its task had begun, or the cause lies outside its plan.
    Aborted,
    PlanRefused,
    LeftOut,
    User,
}

/// The kind of a [`Skip`], for programs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SkipCause {
    Condition,
    SkippedDependency,
    Dependency,
    Aborted,
    Refused,
    LeftOut,
    User,
}

impl Skip {
    pub fn cause(&self) -> SkipCause {
        match self {
            Self::Condition(_) => SkipCause::Condition,
            Self::SkippedDependency(_) => SkipCause::SkippedDependency,
            Self::Dependency(_) => SkipCause::Dependency,
            Self::AbortedBy(_) | Self::Aborted => SkipCause::Aborted,
            Self::PlanRefused => SkipCause::Refused,
            Self::LeftOut => SkipCause::LeftOut,
            Self::User => SkipCause::User,
        }
    }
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

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Condition(condition) => write!(f, "its condition `{condition}` is false"),
            Self::SkippedDependency(task) => {
                write!(f, "it depends on `{task}`, whose condition is false")
            }
            Self::Dependency(task) => write!(f, "it depends on `{task}`, which did not complete"),
            Self::AbortedBy(task) => write!(f, "`{task}` aborted the plan"),
            Self::Aborted => f.write_str("the plan was aborted"),
            Self::PlanRefused => f.write_str("the plan was refused"),
            Self::LeftOut => f.write_str("--only leaves it out"),
            Self::User => f.write_str("the user skipped it with --skip"),
        }
    }
}
