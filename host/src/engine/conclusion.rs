//! The end of a launch: its report, and what its caller is told.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::driver::Finished;
use super::finding::Finding;
use crate::backend::Usage;
use crate::capability::Services;
use crate::event::{Event, Question};
use crate::halt::Pause;
use crate::plan::Problem;
use crate::workspace::journal::Entry;
use crate::workspace::report::{
    self, FailureKind, PlanStatus, Report, ReportingError, Status, TaskReport,
};
use crate::workspace::{ARTEFACTS, REPORT};

const RECORD_HARMED: &str = "record_harmed";

/// How a run ended. What is serialised is the command line's standard output.
#[derive(Debug, Serialize)]
pub struct Conclusion {
    pub status: PlanStatus,
    pub report_path: PathBuf,
    pub artefacts_dir: PathBuf,
    pub failed_task_ids: Vec<String>,
    pub reporting_errors: Vec<ReportingError>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub questions: Option<Vec<Question>>,
    #[serde(skip)]
    pub workspace: PathBuf,
    #[serde(skip)]
    pub reason: Option<String>,
    #[serde(skip)]
    pub pause: Option<Pause>,
    #[serde(skip)]
    pub failed: Vec<Failed>,
    #[serde(skip)]
    pub completed_tasks: (usize, usize),
    #[serde(skip)]
    pub usage: Usage,
    /// What `${task}` gives for the plan's last task, if that completed.
    #[serde(skip)]
    pub last_output: Option<Value>,
    /// Whether the plan had no file, and only called one skill.
    #[serde(skip)]
    pub is_call: bool,
    #[serde(skip)]
    pub instances: Instances,
    /// Of a replay or a forecast.
    #[serde(skip)]
    pub findings: Vec<Finding>,
    /// The tasks that never began.
    #[serde(skip)]
    pub skipped: Vec<String>,
}

/// Of the top plan.
#[derive(Debug, Clone, Copy)]
pub struct Instances {
    pub ended: usize,
    pub reused: usize,
}

#[derive(Debug)]
pub struct Failed {
    pub task: String,
    pub status: Status,
    pub reason: String,
    /// Of its last attempt.
    pub kind: Option<FailureKind>,
    pub errors: Vec<String>,
}

impl Failed {
    fn new((id, task): (&String, &TaskReport)) -> Self {
        let last = task
            .instances
            .iter()
            .find(|instance| instance.status.is_failure())
            .and_then(|instance| instance.attempts.last());
        Self {
            task: id.clone(),
            status: task.status,
            reason: task.reason.clone().unwrap_or_default(),
            kind: last.and_then(|attempt| attempt.failure),
            errors: last.map(|attempt| attempt.errors.clone()).unwrap_or_default(),
        }
    }
}

/// What is known of a run before its tasks end.
pub struct Summary {
    pub services: Arc<Services>,
    pub name: String,
    pub problems: Vec<Problem>,
    pub started_at: Timestamp,
    pub is_call: bool,
}

impl Summary {
    /// Journals the end, and writes the report.
    pub fn conclude(
        &self,
        Finished { mut status, reason, tasks, reporting_errors, .. }: Finished,
        last_output: Option<Value>,
    ) -> Conclusion {
        let services = &self.services;
        let mut questions = services.questions.take();
        questions.sort_by_cached_key(|question| in_plan_order(&question.task, &tasks));
        // This puts a harmed record back. A fault of the disk shows again below.
        _ = services.journal.verify();
        let harm = services.journal.harm();
        if let Some(harm) = &harm {
            match status {
                PlanStatus::Aborted => services.notice(harm.to_string()),
                _ => status = PlanStatus::Paused,
            }
        }
        // Writes that failed because of the harm have blamed the disk.
        let harm = harm.map(|harm| Pause { reason: RECORD_HARMED, message: harm.to_string() });
        let pause = || harm.as_ref().or(services.halt.cause()).cloned();
        let mut reason = match (status, pause()) {
            (PlanStatus::Paused, Some(pause)) => Some(pause.reason.to_owned()),
            (PlanStatus::Paused, None) => Some("waiting_for_answers".to_owned()),
            _ => reason.map(|reason| services.portable.mask(reason)),
        };
        let failed: Vec<_> =
            tasks.iter().filter(|(_, task)| task.status.is_failure()).map(Failed::new).collect();
        let failed_task_ids: Vec<_> = failed.iter().map(|failed| failed.task.clone()).collect();
        let (errors, warnings) = self.problems.iter().partition(|problem| problem.is_error());
        let finished_at = report::now();

        // Every output is on disk by now, so the report can stand even if this last line cannot.
        _ = services.record(&Entry::Ended {
            at: finished_at,
            status,
            reason: reason.clone(),
            reporting_errors: reporting_errors.clone(),
        });
        _ = services.journal.sync();
        let reported = services.stored(services.workspace.write_report(&Report {
            report_version: report::VERSION,
            plan_name: &self.name,
            plan_version: 1,
            started_at: self.started_at,
            finished_at,
            status,
            reason: reason.as_deref(),
            errors,
            warnings,
            failed_task_ids: &failed_task_ids,
            reporting_errors: &reporting_errors,
            questions: &questions,
            usage: services.budget.spent(),
            tasks: &tasks,
        }));
        if reported.is_err() && status != PlanStatus::Aborted {
            (status, reason) = (PlanStatus::Paused, pause().map(|pause| pause.reason.to_owned()));
        }

        let usage = services.budget.spent();
        services.audience.observe(Event::Ended { status, reason: reason.clone(), usage });

        let workspace = services.workspace.path().to_owned();
        let instances = || tasks.values().flat_map(|task| &task.instances);
        Conclusion {
            status,
            report_path: workspace.join(REPORT),
            artefacts_dir: workspace.join(ARTEFACTS),
            failed_task_ids,
            reporting_errors,
            questions: (status == PlanStatus::Paused).then_some(questions),
            workspace,
            reason,
            pause: pause().filter(|_| status == PlanStatus::Paused),
            failed,
            completed_tasks: (
                tasks.values().filter(|task| task.status == Status::Completed).count(),
                tasks.len(),
            ),
            usage,
            last_output,
            is_call: self.is_call,
            instances: Instances {
                ended: instances().filter(|instance| instance.finished_at.is_some()).count(),
                reused: instances().filter(|instance| instance.reused_from.is_some()).count(),
            },
            findings: Vec::new(),
            skipped: tasks
                .iter()
                .filter(|(_, task)| task.status == Status::Skipped)
                .map(|(id, _)| id.clone())
                .collect(),
        }
    }
}

/// Sorts labels such as `map[10]/child` by their task's place in the plan, then by index.
fn in_plan_order(label: &str, tasks: &report::Tasks) -> (Option<usize>, usize, String) {
    (
        label.split(['[', '/']).next().and_then(|id| tasks.get_index_of(id)),
        label.len(),
        label.to_owned(),
    )
}
