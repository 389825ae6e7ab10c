//! `report.yaml`. Its fields can be added to, but never renamed or removed.

mod changes;
mod entry;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use changes::{ChangedFile, Changes, Commit};

use crate::backend::Usage;
use crate::digest::Digest;
use crate::grant::Denial;
use crate::ids::SkipCause;
use crate::plan::{Mode, ModeSource, Problem};
use crate::question::Question;

pub const VERSION: u32 = 1;
/// The error of an attempt whose output is blank.
pub const EMPTY_OUTPUT: &str = "empty_output";
/// The most of one error, reason or concern that the report keeps.
pub const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// Now, to the millisecond.
pub fn now() -> Timestamp {
    let now = Timestamp::now();
    Timestamp::from_millisecond(now.as_millisecond()).unwrap_or(now)
}

#[derive(Debug, Serialize)]
pub struct Report<'a> {
    pub report_version: u32,
    pub plan_name: &'a str,
    pub plan_version: u32,
    pub started_at: Timestamp,
    pub finished_at: Timestamp,
    pub status: PlanStatus,
    pub reason: Option<&'a str>,
    pub errors: Vec<&'a Problem>,
    pub warnings: Vec<&'a Problem>,
    pub failed_task_ids: &'a [String],
    pub reporting_errors: &'a [ReportingError],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    pub questions: &'a [Question],
    pub usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<&'a Value>,
    pub tasks: &'a Tasks,
}

/// In plan order.
pub type Tasks = IndexMap<String, TaskReport>;

/// How a run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    Completed,
    /// Some task failed or was blocked, and the other branches ran.
    Partial,
    /// The checks refused the plan, or a policy ended it.
    Aborted,
    /// The audit found an output gone or changed, or one of the plan's `outputs` has no value.
    Failed,
    /// `resume` continues it.
    Paused,
}

/// How a task or instance ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Completed,
    Failed,
    Blocked,
    Skipped,
    ReportingError,
    #[default]
    Pending,
}

impl Status {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Blocked | Self::ReportingError)
    }
}

impl fmt::Display for PlanStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ReportingError {
    pub task_id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreach_index: Option<usize>,
    pub expected_path: PathBuf,
    pub reason: Flaw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Flaw {
    Missing,
    Empty,
    Unparseable,
    Changed,
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// Each plugin's digest, by its role and name, as in `skill/glob`.
pub type PluginDigests = Arc<BTreeMap<String, Digest>>;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModeDecision {
    pub resolved_mode: Mode,
    pub source: ModeSource,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle_key: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prompted_at: Option<Timestamp>,
}

/// What plugins and the host note on the way.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Denial>,
    /// Those that answered, as their back ends name them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<String>,
    /// The names of the workers that it ran on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<String>,
    /// The `status` and `tasks` of each child plan.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<Value>,
}

impl Notes {
    /// A plugin that floods them gets this many concerns and denials into the report.
    const MAX_KEPT: usize = 100;

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn absorb(&mut self, other: Self) {
        fn add_new<T: PartialEq>(kept: &mut Vec<T>, more: Vec<T>) {
            for note in more {
                if kept.len() < Notes::MAX_KEPT && !kept.contains(&note) {
                    kept.push(note);
                }
            }
        }
        self.usage += other.usage;
        add_new(&mut self.concerns, other.concerns);
        add_new(&mut self.denials, other.denials);
        add_new(&mut self.models, other.models);
        add_new(&mut self.workers, other.workers);
        self.children.extend(other.children);
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Validation {
    pub schema: String,
    pub result: Verdict,
    pub errors: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Fail,
}

/// Which step of an attempt failed, and how. Policies see these names.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FailureKind {
    Validation,
    ValidatorError,
    Blocked,
    UnresolvedRef,
    Crash,
    /// Its changes passed, but not together with what has landed since.
    Conflict,
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What followed a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    /// A further try of the host's own after a crash or a conflict, which no policy is asked about.
    RunAgain,
    Retry,
    Accept,
    SkipDependents,
    AbortPlan,
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One try at an instance.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Attempt {
    pub tier: String,
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureKind>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub validation: Vec<Validation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Notes::is_empty")]
    pub notes: Notes,
}

/// One instance: a whole task, or one item of its `foreach`.
#[derive(Debug, Clone, Default)]
pub struct InstanceReport {
    pub status: Status,
    pub reason: Option<String>,
    pub skip_cause: Option<SkipCause>,
    pub started_at: Option<Timestamp>,
    pub finished_at: Option<Timestamp>,
    pub artefact_path: Option<PathBuf>,
    pub attempts: Vec<Attempt>,
    /// The workspace that its result was taken from.
    pub reused_from: Option<Arc<Path>>,
    /// Of an isolated one.
    pub changes: Option<Box<Changes>>,
}

#[derive(Debug, Clone, Default)]
pub struct TaskReport {
    pub status: Status,
    pub reason: Option<String>,
    pub skip_cause: Option<SkipCause>,
    pub wave: usize,
    pub parallel_group: Option<String>,
    pub mode: Option<ModeDecision>,
    pub plugins: PluginDigests,
    pub fans_out: bool,
    pub instances: Vec<InstanceReport>,
}
