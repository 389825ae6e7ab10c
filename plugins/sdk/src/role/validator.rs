use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{JsonAnswer, answer};
use crate::bindings::validator as wit;
use crate::{Result, Value, wire};

/// Judges a skill's output.
pub trait Validator {
    /// The `schema_context`, or `{}` when the plan gives none.
    type Config: DeserializeOwned;

    /// A bad output is a [`Verdict::Fail`]. An error means that the validator could not judge,
    /// and never lets the output through.
    fn check(output: &str, config: Self::Config) -> Result<Verdict>;
}

/// A validator that compares the state before and after a task.
pub trait Baseline: Validator {
    /// What `check` later finds in its configuration, as `baseline`.
    type State: Serialize;

    /// Called once, before the first attempt, when the configuration has no `baseline` yet.
    fn capture(config: Self::Config) -> Result<Self::State>;
}

/// What a validator found.
#[derive(Debug, Clone, PartialEq)]
pub enum Verdict {
    /// The output is good.
    Pass {
        /// The text to store, where it differs from the output.
        text: Option<String>,
        /// The value that refs read.
        parsed: Option<Value>,
    },
    /// What is wrong, one message for each fault.
    Fail(Vec<String>),
    /// Another attempt would not help.
    Blocked(String),
}

impl Verdict {
    /// The output is good as it stands.
    pub fn pass() -> Self {
        Self::Pass { text: None, parsed: None }
    }

    /// The output has this one fault.
    pub fn fail(error: impl Into<String>) -> Self {
        Self::Fail(vec![error.into()])
    }

    /// A pass if there are no errors, else a failure with all of them.
    pub fn from_errors(errors: Vec<String>) -> Self {
        if errors.is_empty() { Self::pass() } else { Self::Fail(errors) }
    }
}

pub type Answer = Result<wit::Verdict, wit::Problem>;

pub fn check<V: Validator>(output: String, config: String) -> Answer {
    answer(|| {
        Ok(match V::check(&output, wire::decode("schema_context", &config)?)? {
            Verdict::Pass { text, parsed } => wit::Verdict::Pass(wit::Accepted {
                text,
                parsed: parsed.as_ref().map(wire::encode).transpose()?,
            }),
            Verdict::Fail(errors) => wit::Verdict::Fail(errors),
            Verdict::Blocked(reason) => wit::Verdict::Blocked(reason),
        })
    })
}

pub fn capture<B: Baseline>(config: String) -> JsonAnswer {
    answer(|| wire::encode(&B::capture(wire::decode("schema_context", &config)?)?))
}
