//! The end of a launch: its report, and what its caller is told.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use indexmap::IndexSet;
use jiff::Timestamp;
use serde_json::Value;

use super::running_plan::Finished;
use super::state::Run;
use super::task_result::WholeOutput;
use crate::backend::Usage;
use crate::event::Event;
use crate::halt::{Pause, PauseReason};
use crate::journal::Entry;
use crate::plan::{Problem, Version};
use crate::question::Question;
use crate::recover::Finding;
use crate::report::{self, FailureKind, PlanStatus, Report, ReportingError, Status, TaskReport};
use crate::workspace::{ARTEFACTS, REPORT};

/// How a launch ended.
#[derive(Debug)]
pub struct Conclusion {
    pub status: PlanStatus,
    pub workspace: PathBuf,
    pub reason: Option<String>,
    pub pause: Option<Pause>,
    /// Present exactly when the run has paused.
    pub questions: Option<Vec<Question>>,
    pub failed: Vec<Failed>,
    pub reporting_errors: Vec<ReportingError>,
    /// Those of each instance's last attempt, with its task. One that repeats is listed once.
    pub concerns: IndexSet<(String, String)>,
    /// How many completed, of how many.
    pub completed_tasks: (usize, usize),
    /// The tasks that never began, apart from those that a condition has ruled out.
    pub skipped: Vec<String>,
    /// How many it has.
    pub ruled_out: usize,
    pub instances: Instances,
    pub usage: Usage,
    last_output: Option<WholeOutput>,
    /// The values of the plan's `outputs`.
    pub outputs: Option<Value>,
    /// Whether the plan had no file, and only called one skill.
    pub is_call: bool,
    /// Of a replay or a forecast, in the order of the record.
    pub findings: Vec<Finding>,
}

impl Conclusion {
    /// What `${task}` gives for the plan's last task, if that completed.
    pub fn last_output(&self) -> Option<Value> {
        self.last_output.as_ref().map(WholeOutput::value)
    }

    pub fn report_path(&self) -> PathBuf {
        self.workspace.join(REPORT)
    }

    pub fn artefacts_dir(&self) -> PathBuf {
        self.workspace.join(ARTEFACTS)
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Instances {
    /// Of the top plan.
    pub ended: usize,
    /// Within groups too.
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
pub struct Heading {
    pub name: String,
    pub version: Version,
    pub problems: Vec<Problem>,
    pub started_at: Timestamp,
    pub is_call: bool,
}

/// What a plan gives.
#[derive(Default)]
pub struct Values {
    /// The output of its last task.
    pub last: Option<WholeOutput>,
    pub outputs: Option<Value>,
}

/// Records the end, and writes the report.
pub fn conclude(
    run: &Run,
    heading: &Heading,
    Finished { mut status, reason, tasks, reporting_errors, .. }: Finished,
    Values { last: last_output, outputs }: Values,
) -> Conclusion {
    let record = &run.record;
    let harm = harm_to_record(run);
    match (&harm, status) {
        (Some(harm), PlanStatus::Aborted) => run.notice(harm.message.clone()),
        (Some(_), _) => status = PlanStatus::Paused,
        (None, _) => {}
    }
    // Writes that failed because of the harm have blamed the disk.
    let pause = || harm.as_ref().or(record.halt.cause()).cloned();
    let paused_for =
        || Some(pause().map_or(PauseReason::WaitingForAnswers, |it| it.reason).to_string());
    let mut reason = match status {
        PlanStatus::Paused => paused_for(),
        _ => reason.map(|reason| record.portable.mask(reason)),
    };
    let (questions, usage, at) = (open_questions(run, &tasks), run.budget.spent(), report::now());
    let failed: Vec<_> =
        tasks.iter().filter(|(_, it)| it.status.is_failure()).map(Failed::new).collect();
    let (errors, warnings) = heading.problems.iter().partition(|problem| problem.is_error());

    // Every output has passed the audit, so the report can stand even if this last line cannot.
    let ended = Entry::Ended {
        at,
        status,
        reason: reason.clone(),
        message: pause()
            .filter(|_| status == PlanStatus::Paused)
            .map(|it| record.portable.mask(it.message)),
        reporting_errors: reporting_errors.clone(),
        outputs: outputs.clone().and_then(|outputs| record.store(outputs).ok()),
    };
    _ = record.append(&ended);
    _ = record.journal.sync();
    let reported = record.or_pause(record.workspace.write_report(&Report {
        report_version: report::VERSION,
        plan_name: &heading.name,
        plan_version: heading.version as u32,
        started_at: heading.started_at,
        finished_at: at,
        status,
        reason: reason.as_deref(),
        errors,
        warnings,
        failed_task_ids: &Vec::from_iter(failed.iter().map(|failed| failed.task.clone())),
        reporting_errors: &reporting_errors,
        questions: &questions,
        usage,
        outputs: outputs.as_ref(),
        tasks: &tasks,
    }));
    if reported.is_err() && status != PlanStatus::Aborted {
        (status, reason) = (PlanStatus::Paused, paused_for());
    }
    run.observer.observe(Event::Ended { status, reason: reason.clone(), usage });

    let with_status = |status| tasks.iter().filter(move |(_, task)| task.status == status);
    let instances = || tasks.values().flat_map(|task| &task.instances);
    let mut findings = std::mem::take(&mut *run.gathered.findings.lock());
    findings.sort_by_key(|finding| finding.line);
    Conclusion {
        status,
        workspace: record.workspace.path().to_owned(),
        reason,
        pause: pause().filter(|_| status == PlanStatus::Paused),
        questions: (status == PlanStatus::Paused).then_some(questions),
        failed,
        reporting_errors,
        concerns: tasks.iter().flat_map(concerns).collect(),
        completed_tasks: (with_status(Status::Completed).count(), tasks.len()),
        skipped: with_status(Status::Skipped)
            .filter(|(_, task)| !task.is_ruled_out())
            .map(|(id, _)| id.clone())
            .collect(),
        ruled_out: tasks.values().filter(|task| task.is_ruled_out()).count(),
        instances: Instances {
            ended: instances().filter(|instance| instance.finished_at.is_some()).count(),
            reused: instances().filter(|instance| instance.reused_from.is_some()).count()
                + run.gathered.reused_within.load(Ordering::Relaxed),
        },
        usage,
        last_output,
        outputs,
        is_call: heading.is_call,
        findings,
    }
}

fn concerns((id, task): (&String, &TaskReport)) -> impl Iterator<Item = (String, String)> {
    let last = task.instances.iter().filter_map(|instance| instance.attempts.last());
    last.flat_map(|attempt| &attempt.notes.concerns).map(|it| (id.clone(), it.clone()))
}

/// Also puts a harmed record back. A fault of the disk shows again when the report is written.
fn harm_to_record(run: &Run) -> Option<Pause> {
    _ = run.record.journal.verify();
    let harm = run.record.journal.harm()?;
    Some(Pause { reason: PauseReason::RecordHarmed, message: harm.to_string() })
}

/// By their task's place in the plan, and then by index.
fn open_questions(run: &Run, tasks: &report::Tasks) -> Vec<Question> {
    let mut open = std::mem::take(&mut *run.gathered.questions.lock());
    open.sort_by_cached_key(|(instance, Question { task, .. })| {
        (tasks.get_index_of(&instance.top().name.task), task.len(), task.clone())
    });
    open.into_iter().map(|(_, question)| question).collect()
}
