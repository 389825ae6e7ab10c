//! All that an attempt may ask of its run. Every argument and answer is plain data.

use std::path::PathBuf;
use std::time::Duration;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Fault, Given};
use crate::backend::Usage;
use crate::digest::Digest;
use crate::grant::Permissions;
use crate::halt::{PauseReason, Stop};
use crate::ids::EffectId;
use crate::journal::{Asked, Stored};
use crate::question::Question;
use crate::report::Notes;

#[async_trait]
pub trait Port: Send + Sync {
    /// Adds to the record of an effect.
    fn record(&self, effect: EffectId, step: Step) -> Result<(), Stop>;

    /// Returns when all that was recorded would outlive a power cut.
    async fn sync(&self) -> Result<(), Stop>;

    /// A value of the request's recording, as it is stored.
    fn load(&self, stored: Stored) -> Result<Value, Stop>;

    /// Makes a file under `artefacts/` the instance's own, or says why not.
    fn claim(&self, artefact: PathBuf) -> Result<Result<(), String>, Stop>;

    /// Holds part of the budget for one model call, until that is [settled](Self::settle).
    async fn reserve(&self, wanted: Wanted) -> Result<Reserved, Stop>;

    /// Frees a reservation, and gives what the run has spent in all.
    fn settle(&self, reservation: u64, bill: Option<Bill>) -> Result<Usage, Stop>;

    /// Waits for a vendor's quota, unless the run is to pause instead.
    async fn await_quota(&self, cause: String, wait: Duration) -> Result<(), Stop>;

    async fn ask(&self, asking: Asking) -> Result<String, Stop>;

    /// Gives the child plan's result, and what belongs in the caller's report.
    async fn run_children(&self, children: Children) -> (Result<Value, Fault>, Notes);

    /// The errors of a child plan, or of a plan's text of at most `max_size` bytes.
    async fn check_children(&self, plan: Value, max_size: u64) -> Vec<String>;

    fn report(&self, news: News);

    /// Returns when the attempt is to end where it is.
    async fn interrupted(&self);
}

/// A value comes with its JSON, which is kept as a blob if it is large.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[expect(clippy::large_enum_variant, reason = "it is passed on, and never kept")]
pub enum Step {
    /// What the clocks gave before it, as `(milliseconds since 1970, how often)`.
    Clock(Vec<(u64, u64)>),
    /// From this effect on, the call's recorded ones no longer count.
    Superseded,
    /// It is about to happen. One that is continued has begun in an earlier launch.
    Begins { asked: Asked, json: String, is_continued: bool },
    /// A secret has no result.
    Ended { asked: Asked, result: Option<(Stored, String)>, notes: Notes },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Wanted {
    pub tier: String,
    pub gives_cost: bool,
    /// `None` for an agent program, which says what it used only at its end.
    pub at_most: Option<Usage>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Reserved {
    pub id: u64,
    /// What was free before it.
    pub left: Left,
    /// Whether it is less than the call wanted.
    pub is_short: bool,
    /// By the whole run so far.
    pub spent: Usage,
}

/// Of a budget. `None` where there is no limit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Left {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Bill {
    pub tier: String,
    pub usage: Usage,
    /// Whether it is for a whole job of an agent program, and so tells what the next may use.
    pub is_whole_job: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Asking {
    pub question: Question,
    /// Of its effect's request, by which `--answer` is recorded.
    pub digest: Digest,
    /// The answer that `--yes` gives.
    pub approval: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Children {
    pub plan: Value,
    /// The effect that holds them.
    pub effect: EffectId,
    /// Tells the plan from the attempt's other child plans.
    pub call: String,
    /// They get no more than their caller has.
    pub permissions: Permissions,
    pub tier: String,
    pub has_instructions: bool,
    pub given: Given,
}

/// Secrets are already masked.
#[derive(Debug, Serialize, Deserialize)]
pub enum News {
    /// The latest log line or effect.
    Activity(String),
    Notice(String),
}

impl Left {
    pub fn is_spent(self) -> bool {
        self.tokens == Some(0) || self.usd.is_some_and(|usd| usd <= 0.0)
    }

    pub fn covers(self, usage: &Usage) -> bool {
        self.tokens.is_none_or(|tokens| usage.total_tokens() <= tokens)
            && self.usd.is_none_or(|usd| usage.cost_usd.unwrap_or(0.0) <= usd)
    }

    pub fn no_more_than(self, usage: &Usage) -> Self {
        Self {
            tokens: self.tokens.map(|tokens| tokens.min(usage.total_tokens())),
            usd: self.usd.map(|usd| usd.min(usage.cost_usd.unwrap_or(0.0))),
        }
    }

    pub fn less(self, usage: &Usage) -> Self {
        Self {
            tokens: self.tokens.map(|tokens| tokens.saturating_sub(usage.total_tokens())),
            usd: self.usd.map(|usd| (usd - usage.cost_usd.unwrap_or(0.0)).max(0.0)),
        }
    }
}

pub fn budget_reached(spent: Usage) -> Stop {
    let cost = spent.cost_usd.map(|usd| format!(" and ${usd:.4}")).unwrap_or_default();
    let message = format!(
        "the budget has no room for the next model call, after {} tokens{cost}; \
         resume with a higher --budget-tokens or --budget-usd",
        spent.total_tokens()
    );
    Stop::pause(PauseReason::BudgetReached, message)
}
