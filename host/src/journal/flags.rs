//! What the user said about a run, as the journal remembers it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::grant::Grant;
use crate::plan::Mode;

/// What the user said about a run. A resume remembers it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Flags {
    pub inputs: Map<String, Value>,
    pub mode: Option<Mode>,
    pub only: Vec<String>,
    pub lenient: bool,
    pub jobs: Option<NonZeroUsize>,
    pub budget_tokens: Option<u64>,
    pub budget_usd: Option<f64>,
    pub wait_for_quota: bool,
    /// Tasks whose last output counts although it failed.
    pub accept: Vec<String>,
    /// Tasks that do not run, and hold up nothing.
    pub skip: Vec<String>,
    /// Tasks that run again although they have completed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub redo: Vec<String>,
    pub reuse: Option<PathBuf>,
    /// The new branch that gets the run's work, in place of the checkout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// Whether `runs_on` only isolates a task.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub local: bool,
    /// For `validate`, whose verdict no skill or policy of the project may sway.
    #[serde(skip)]
    pub only_own_validators: bool,
    #[serde(flatten)]
    pub authority: Authority,
}

impl Flags {
    /// Whether a task of the top plan is to run.
    pub fn selects(&self, task: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|id| id == task)
    }

    /// These flags with `new` ones on top. `--accept`, `--skip` and `--redo` are not carried
    /// along: their effect is in the journal.
    #[must_use]
    pub fn overlaid(self, new: Self) -> Self {
        fn joined<T: PartialEq>(mut first: Vec<T>, mut then: Vec<T>) -> Vec<T> {
            then.retain(|item| !first.contains(item));
            first.extend(then);
            first
        }
        Self {
            inputs: self.inputs.into_iter().chain(new.inputs).collect(),
            mode: new.mode.or(self.mode),
            only: if new.only.is_empty() { self.only } else { new.only },
            lenient: new.lenient || self.lenient,
            jobs: new.jobs.or(self.jobs),
            budget_tokens: new.budget_tokens.or(self.budget_tokens),
            budget_usd: new.budget_usd.or(self.budget_usd),
            wait_for_quota: new.wait_for_quota || self.wait_for_quota,
            accept: new.accept,
            skip: new.skip,
            redo: new.redo,
            reuse: new.reuse.or(self.reuse),
            branch: self.branch,
            local: new.local || self.local,
            only_own_validators: false,
            authority: Authority {
                allow: joined(self.authority.allow, new.authority.allow),
                skills: joined(new.authority.skills, self.authority.skills),
                config: new.authority.config.or(self.authority.config),
                yes: new.authority.yes || self.authority.yes,
            },
        }
    }
}

/// The flags that widen what a run may do. They count only from the user's own hand.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Authority {
    pub allow: Vec<Grant>,
    pub skills: Vec<PathBuf>,
    pub config: Option<PathBuf>,
    pub yes: bool,
}
