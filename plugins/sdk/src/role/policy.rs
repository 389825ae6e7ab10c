use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::answer;
use crate::bindings::policy as wit;
use crate::{Result, wire};

/// Decides what follows a failed attempt.
pub trait Policy {
    /// The keys beside `policy` in `on_fail`, or `{}` when it is a bare name.
    type Config: DeserializeOwned;

    /// An error fails the task.
    fn decide(failure: Failure, config: Self::Config) -> Result<Decision>;
}

/// What went wrong in an attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// Which step failed, and how.
    pub kind: FailureKind,
    /// The plugin that failed, or that rejected the output.
    pub source: String,
    /// One message for each fault.
    pub errors: Vec<String>,
    /// How often a policy has asked for a retry of this instance.
    pub retries_used: u32,
    /// The task's `retry_on_validation_fail`.
    pub retries_allowed: u32,
    /// The skill's output, if it gave one.
    pub output: Option<String>,
    /// What the host refused during the attempt.
    pub denials: Vec<Denial>,
}

/// Which step of an attempt failed, and how.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FailureKind {
    /// A validator rejected the output, or the output was empty.
    #[default]
    Validation,
    /// A validator could not judge.
    ValidatorError,
    /// The skill or a validator said that the task cannot be done.
    Blocked,
    /// An input or the foreach list could not be worked out.
    UnresolvedRef,
    /// The skill trapped, ran into a limit or returned an error, for the second time.
    Crash,
    /// An isolated task's changes could not be merged with the project, or failed a recheck.
    Conflict,
    /// A kind that is newer than this SDK.
    Other(String),
}

/// A request that the host refused.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Denial {
    /// What was refused, and why.
    pub message: String,
    /// The grant that would allow it, if any would.
    pub grant: Option<String>,
}

/// What the host does next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Decision {
    /// Makes another attempt.
    Retry(Retry),
    /// Waives the failed rule, with this concern in the report. Later rules still run.
    Accept(String),
    /// Fails the task for this reason. Other branches go on.
    SkipDependents(String),
    /// Fails the task for this reason, and starts nothing more.
    AbortPlan(String),
}

/// What changes for the next attempt. Start from `Retry::default()`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Retry {
    /// What the skill reads as [`context::feedback`](crate::context::feedback).
    pub feedback: Option<String>,
    /// The tier from now on.
    pub tier: Option<String>,
    /// How long to wait first.
    pub delay_ms: u64,
    /// Whether an isolated task starts again from the project, without its changes so far.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fresh: bool,
}

impl Retry {
    /// Tells the skill what to do differently.
    #[must_use]
    pub fn feedback(self, feedback: impl Into<String>) -> Self {
        Self { feedback: Some(feedback.into()), ..self }
    }

    /// Moves to another model tier.
    #[must_use]
    pub fn tier(self, tier: impl Into<String>) -> Self {
        Self { tier: Some(tier.into()), ..self }
    }

    /// Waits first, holding no job slot.
    #[must_use]
    pub fn delay_ms(self, delay_ms: u64) -> Self {
        Self { delay_ms, ..self }
    }

    /// Drops an isolated task's changes, so that it starts again from the project.
    #[must_use]
    pub fn fresh(self) -> Self {
        Self { fresh: true, ..self }
    }
}

#[derive(Deserialize)]
struct Details {
    output: Option<String>,
    #[serde(default)]
    denials: Vec<Denial>,
}

impl Failure {
    fn from_host(failure: wit::Failure) -> Result<Self> {
        let Details { output, denials } = wire::decode("details", &failure.details)?;
        Ok(Self {
            kind: match failure.kind.as_str() {
                "validation" => FailureKind::Validation,
                "validator-error" => FailureKind::ValidatorError,
                "blocked" => FailureKind::Blocked,
                "unresolved-ref" => FailureKind::UnresolvedRef,
                "crash" => FailureKind::Crash,
                "conflict" => FailureKind::Conflict,
                _ => FailureKind::Other(failure.kind),
            },
            source: failure.source,
            errors: failure.errors,
            retries_used: failure.retries_used,
            retries_allowed: failure.retries_allowed,
            output,
            denials,
        })
    }
}

pub type Answer = Result<wit::Decision, wit::Problem>;

pub fn decide<P: Policy>(failure: wit::Failure, config: String) -> Answer {
    answer(|| {
        Ok(match P::decide(Failure::from_host(failure)?, wire::decode("on_fail", &config)?)? {
            Decision::Retry(retry) => wit::Decision::Retry(wire::encode(&retry)?),
            Decision::Accept(concern) => wit::Decision::Accept(concern),
            Decision::SkipDependents(reason) => wit::Decision::SkipDependents(reason),
            Decision::AbortPlan(reason) => wit::Decision::AbortPlan(reason),
        })
    })
}
