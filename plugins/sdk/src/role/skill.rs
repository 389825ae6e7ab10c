use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::answer;
use crate::bindings::host::types as wit;
use crate::{Result, wire};

/// Does the work of a task.
pub trait Skill {
    /// The task's `inputs`. Use [`Value`](crate::Value) to take anything.
    type Input: DeserializeOwned;

    /// Makes one attempt. An error counts as a crash: the host tries once more.
    fn run(input: Self::Input) -> Result<Outcome>;
}

/// A skill that can do all items of a family-bundle in one call.
pub trait Bundle: Skill {
    /// Gives one result for each item, in the same order. An error fails them all.
    fn run_bundle(key: &str, items: Vec<BundleItem<Self::Input>>) -> Result<Vec<Result<Outcome>>>;
}

/// One instance within a bundle.
#[derive(Debug, Clone, Deserialize)]
#[non_exhaustive]
pub struct BundleItem<I> {
    /// For example `map[3]`.
    pub task_id: String,
    /// Counts from 1.
    pub attempt: u32,
    /// The instance's resolved inputs.
    pub inputs: I,
    /// What the policy passed on from this item's last attempt.
    pub feedback: Option<String>,
}

/// How an attempt ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The output, which the task's validators now judge.
    Done(String),
    /// Why the task cannot be done.
    Blocked(String),
}

impl Outcome {
    /// An output of plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Done(text.into())
    }

    /// An output of JSON, whose fields later tasks can read.
    pub fn json(value: &(impl Serialize + ?Sized)) -> Result<Self> {
        wire::encode(value).map(Self::Done)
    }

    /// The task cannot be done, and another attempt would not help.
    pub fn blocked(reason: impl Into<String>) -> Self {
        Self::Blocked(reason.into())
    }

    fn into_host(self) -> wit::Outcome {
        match self {
            Self::Done(output) => wit::Outcome::Done(output),
            Self::Blocked(reason) => wit::Outcome::Blocked(reason),
        }
    }
}

pub type Answer = Result<wit::Outcome, wit::Problem>;

pub fn run<S: Skill>(inputs: String) -> Answer {
    answer(|| Ok(S::run(wire::decode("input", &inputs)?)?.into_host()))
}

pub fn run_bundle<B: Bundle>(key: String, items: Vec<String>) -> Vec<Answer> {
    let decoded: Result<_> = items.iter().map(|item| wire::decode("item", item)).collect();
    let results = decoded
        .and_then(|decoded| B::run_bundle(&key, decoded))
        .unwrap_or_else(|error| vec![Err(error); items.len()]);
    results.into_iter().map(|result| answer(|| Ok(result?.into_host()))).collect()
}
