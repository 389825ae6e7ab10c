//! What an instance is told, and what it asks for.

use crate::attempt::{Judged, Output, Produced, Rejection};
use crate::journal::NextAttempt;
use crate::report::{self, Status};

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// An attempt that an earlier launch finished, and what it changed for the next.
    Recorded(Box<report::Attempt>, NextAttempt),
    Start,
    /// With the verdicts, if the same request went on to the validators.
    Produced(Produced, Option<Judged>),
    /// A ref has no value, so the skill cannot run.
    Unresolved(String),
    /// This rule's validator could not capture the state before, so the skill did not run.
    NoBaseline(usize, String),
    /// The skill gave this output, but its changes may not land.
    Refused {
        output: String,
        errors: Vec<String>,
    },
    Landed,
    /// Its changes do not go with what has landed since. `feedback` is for the next attempt.
    Conflict {
        errors: Vec<String>,
        feedback: String,
    },
    /// The plan was aborted before a retry could begin.
    Aborted,
    /// A task within it has aborted the plan, so its own policy has no say.
    AbortedWithin(String),
    /// Its copy holds edits by a task within it that no longer counts.
    Stale(String),
    Judged(Judged),
    Ruled {
        policy: String,
        ruling: Ruling,
    },
}

#[derive(Debug, Clone, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "it is passed on, and never kept")]
pub enum Command {
    Attempt(Turn),
    /// Runs the validators from this rule on.
    Validate {
        from: usize,
        output: Output,
    },
    Consult(Consultation),
    /// Lands the changes of an attempt whose output has got through every rule.
    Land {
        output: Output,
        returned: Option<String>,
    },
    /// `returned` is what the skill gave. `next` is present if another attempt follows.
    EndAttempt {
        report: report::Attempt,
        returned: Option<String>,
        next: Option<NextAttempt>,
    },
    /// Given once, and last.
    End(Ending),
}

/// What differs from one attempt to the next.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Turn {
    /// From 1.
    pub number: u32,
    pub tier: String,
    pub feedback: Option<String>,
    /// How long to wait first.
    pub delay_ms: u64,
    /// Whether an isolated instance starts in a new copy.
    pub fresh: bool,
}

/// A failure that a policy is to rule on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Consultation {
    /// The rule whose policy decides. Without one it is the task's.
    pub rule: Option<usize>,
    /// The plugin that it came from.
    pub source: String,
    pub rejection: Rejection,
    pub output: Option<String>,
    pub retries_used: u32,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ruling {
    Retry(NextAttempt),
    Accept,
    SkipDependents(String),
    AbortPlan(String),
    /// The policy crashed, or gave an answer that is not valid.
    Broken(String),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Completed(Output),
    Failed { status: Status, reason: String, aborts: bool },
}
