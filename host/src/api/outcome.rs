//! How a run ended.

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;

use super::Question;
use crate::backend;
use crate::report::{self, PlanStatus};
use crate::run::Conclusion;

/// How a run ended. The report has the rest, attempt by attempt.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// Whether it completed.
    pub status: Status,
    /// Why it was aborted or paused, as in the report.
    pub reason: Option<String>,
    /// What a ref to the plan's last task outside `finally` gives, if that task completed.
    pub output: Option<Value>,
    /// A mapping with the values of the plan's `outputs`, if it has those and ran to its end.
    pub outputs: Option<Value>,
    /// The tasks that failed, in plan order.
    pub failures: Vec<Failure>,
    /// What a paused run wants [answered](crate::Runner::answer).
    pub questions: Vec<Question>,
    /// What models used, before a resume too.
    pub usage: Usage,
    /// The run's folder, which [`Runner::resume`](crate::Runner::resume) takes.
    pub workspace: PathBuf,
    /// The run's `report.yaml`.
    pub report_path: PathBuf,
    /// The folder with every task's output.
    pub artefacts_dir: PathBuf,
}

/// A task that failed, was blocked or lost its output.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Failure {
    /// Its id.
    pub task: String,
    /// Which of the three it was.
    pub status: TaskStatus,
    /// The cause.
    pub reason: String,
}

/// How a whole run ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// Every output is on disk, and has passed its validators.
    Completed,
    /// Some task failed or was blocked, and the other branches ran.
    Partial,
    /// The checks refused the plan, or a policy ended it.
    Aborted,
    /// An output was gone or changed at the end, or the plan's `outputs` could not be read.
    Failed,
    /// It was cancelled, or waits for an answer, a budget, a quota or room on the disk.
    Paused,
}

/// How a task or an instance ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum TaskStatus {
    /// Its output is on disk.
    Completed,
    /// No attempt gave an acceptable output.
    Failed,
    /// It cannot be done, and another attempt would not help.
    Blocked,
    /// It never began.
    Skipped,
    /// Its output was gone or changed at the end.
    ReportingError,
    /// The run paused first.
    Pending,
}

/// What model calls used.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Usage {
    /// Cached ones included.
    pub input_tokens: u64,
    /// Thinking included.
    pub output_tokens: u64,
    /// In US dollars, where the back end says or the tier has prices.
    pub cost_usd: Option<f64>,
}

impl Outcome {
    pub(super) fn new(conclusion: Conclusion) -> Self {
        let (report_path, artefacts_dir) = (conclusion.report_path(), conclusion.artefacts_dir());
        let output = conclusion.last_output();
        let failures = conclusion.failed.into_iter().map(|failed| Failure {
            task: failed.task,
            status: TaskStatus::new(failed.status),
            reason: failed.reason,
        });
        Self {
            status: Status::new(conclusion.status),
            reason: conclusion.reason,
            output,
            outputs: conclusion.outputs,
            failures: failures.collect(),
            questions: conclusion.questions.into_iter().flatten().map(Question::new).collect(),
            usage: Usage::new(conclusion.usage),
            workspace: conclusion.workspace,
            report_path,
            artefacts_dir,
        }
    }
}

impl Status {
    pub(super) fn new(status: PlanStatus) -> Self {
        match status {
            PlanStatus::Completed => Self::Completed,
            PlanStatus::Partial => Self::Partial,
            PlanStatus::Aborted => Self::Aborted,
            PlanStatus::Failed => Self::Failed,
            PlanStatus::Paused => Self::Paused,
        }
    }
}

impl TaskStatus {
    pub(super) fn new(status: report::Status) -> Self {
        match status {
            report::Status::Completed => Self::Completed,
            report::Status::Failed => Self::Failed,
            report::Status::Blocked => Self::Blocked,
            report::Status::Skipped => Self::Skipped,
            report::Status::ReportingError => Self::ReportingError,
            report::Status::Pending => Self::Pending,
        }
    }
}

impl Usage {
    pub(super) fn new(usage: backend::Usage) -> Self {
        let backend::Usage { input_tokens, output_tokens, cost_usd, .. } = usage;
        Self { input_tokens, output_tokens, cost_usd }
    }
}
