//! From a task's instances to its ending: for later tasks, the journal and the report.

use std::sync::Arc;

use super::audit::Files;
use super::expand::Expansion;
use super::results::Ended;
use super::running_plan::{Latest, RunningPlan};
use crate::event::Event;
use crate::ids::SkipCause;
use crate::journal::{Entry, TaskEnded};
use crate::plan::{Task, TaskIndex};
use crate::report::{Status, TaskReport};
use crate::schedule::{Ending, Tally};

#[derive(Default)]
pub struct Progress {
    pub expansion: Option<Arc<Expansion>>,
    instances: Vec<Ended>,
    /// Once it has ended.
    pub report: TaskReport,
    pub files: Files,
}

impl Progress {
    pub fn expand(&mut self, expansion: Expansion) -> Arc<Expansion> {
        self.instances.resize_with(expansion.items.len(), Ended::default);
        Arc::clone(self.expansion.insert(expansion.into()))
    }

    /// Gives what the instance counts for.
    pub fn add(&mut self, task: &Task, position: usize, ended: Ended) -> Tally {
        // `max_failed` excuses items, not a list that could not be had.
        let has_no_list = self.expansion.as_ref().is_some_and(|it| it.unresolved.is_some());
        let weight = if has_no_list { task.max_failed.saturating_add(1) } else { 1 };
        let (status, tally) =
            (ended.report.status, Tally { aborts: ended.aborts, ..Tally::default() });
        self.instances[position] = ended;
        match status {
            Status::Completed | Status::Skipped => tally,
            Status::Failed | Status::ReportingError => Tally { failed: weight, ..tally },
            Status::Blocked => Tally { blocked: weight, ..tally },
            Status::Pending => Tally { unfinished: 1, ..tally },
        }
    }

    pub fn end(&mut self, running: &RunningPlan, index: TaskIndex, ending: Ending) {
        let (run, task) = (&running.run, &running.plan.tasks[index]);
        let (expansion, mut instances) =
            (self.expansion.take(), std::mem::take(&mut self.instances));
        let fans_out =
            task.foreach.is_some() && expansion.as_ref().is_some_and(|it| it.unresolved.is_none());
        let (status, reason) = sum_up(running, index, ending, &instances, fans_out);
        _ = running.results[index].latest.set(latest(running, task, &instances));
        if ending == Ending::Completed && !(running.leaves_out(index) && status == Status::Skipped)
        {
            let outputs = instances.iter_mut().filter_map(|ended| ended.output.take());
            _ = running.results[index].outputs.set(outputs.collect());
        }
        if status != Status::Pending {
            for report in instances
                .iter_mut()
                .map(|it| &mut it.report)
                .filter(|it| it.status == Status::Pending)
            {
                (report.status, report.reason) = skipped(&SkipCause::Aborted);
            }
        }

        // A fault of the disk has paused the run, which is all that can be done about it.
        if running.caller.is_none() && status != Status::Pending {
            let files = instances.iter().flat_map(|ended| &ended.files).flat_map(|it| it.iter());
            _ = run.gathered.old_outputs.sweep(&run.record, &task.id, files.map(|it| &it.path));
        }
        _ = run.record.append(&Entry::TaskEnded(TaskEnded {
            scope: running.scope(),
            task: task.id.clone(),
            status,
            reason: reason.clone(),
            instances: instances.iter().map(|ended| ended.line).collect(),
        }));
        run.observer.observe(Event::TaskEnded {
            task: running.label(index),
            status,
            reason: reason.clone(),
        });

        let files = instances.iter_mut().map(|ended| ended.files.take()).enumerate();
        self.files = files.filter_map(|(position, files)| Some((position, files?))).collect();
        self.report = TaskReport {
            status,
            reason,
            wave: task.wave,
            parallel_group: task.parallel_group.clone(),
            mode: expansion.and_then(|expansion| expansion.decision.clone()),
            plugins: Arc::clone(&running.plugins[index].digests),
            fans_out,
            instances: instances.into_iter().map(|ended| ended.report).collect(),
        };
    }
}

pub fn skipped(cause: &SkipCause) -> (Status, Option<String>) {
    (Status::Skipped, Some(cause.to_string()))
}

fn latest(running: &RunningPlan, task: &Task, instances: &[Ended]) -> Latest {
    let completed = || instances.iter().filter(|it| it.report.status == Status::Completed);
    let changed = completed().filter(|it| it.may_have_changed_things).filter_map(|it| it.line);
    let before = task.dependencies().filter_map(|other| running.results[other].latest.get());
    Latest {
        completed: completed().filter_map(|ended| ended.line).max().unwrap_or_default(),
        changed: changed.chain(before.map(|latest| latest.changed)).max().unwrap_or_default(),
    }
}

fn sum_up(
    running: &RunningPlan,
    task: TaskIndex,
    ending: Ending,
    instances: &[Ended],
    fans_out: bool,
) -> (Status, Option<String>) {
    let id = |other: TaskIndex| running.plan.tasks[other].id.clone();
    match (ending, instances) {
        (Ending::Completed, _) if running.leaves_out(task) => match running.earlier_result(task) {
            Some(_) => (
                Status::Completed,
                Some(format!("{}, so its earlier result stands", SkipCause::LeftOut)),
            ),
            None => skipped(&SkipCause::LeftOut),
        },
        (Ending::Completed, [only]) if !fans_out => {
            (only.report.status, only.report.reason.clone())
        }
        (Ending::Completed, _) => (Status::Completed, excuses(instances)),
        (Ending::Failed, _) => (Status::Failed, failures(instances, fans_out)),
        (Ending::Blocked, _) => (Status::Blocked, failures(instances, fans_out)),
        (Ending::SkippedAfter(other), _) => skipped(&SkipCause::Dependency(id(other))),
        (Ending::AbortedBy(other), _) => skipped(&SkipCause::AbortedBy(id(other))),
        (Ending::Pending, _) => {
            let mut pending = instances.iter().filter(|it| it.report.status == Status::Pending);
            (Status::Pending, pending.find_map(|ended| ended.report.reason.clone()))
        }
    }
}

/// Why a fan-out has completed although not all of its instances passed.
fn excuses(instances: &[Ended]) -> Option<String> {
    let allowed = failures(instances, true).map(|it| format!("max_failed allows that {it}"));
    let (by_user, all) = (instances.iter().filter(|it| it.is_by_user).count(), instances.len());
    let by_user =
        (by_user > 0).then(|| format!("the user accepted or skipped {by_user} of {all} instances"));
    allowed.into_iter().chain(by_user).reduce(|first, second| format!("{first}; {second}"))
}

/// The reason of a single instance, or a count and the first reason of a fan-out.
fn failures(instances: &[Ended], fans_out: bool) -> Option<String> {
    let mut failed = instances.iter().enumerate().filter(|(_, it)| it.report.status.is_failure());
    let (position, first) = failed.next()?;
    let reason = first.report.reason.clone().unwrap_or_default();
    if !fans_out {
        return Some(reason);
    }
    let (failed, all) = (failed.count() + 1, instances.len());
    Some(format!("{failed} of {all} instances did not complete; [{position}]: {reason}"))
}
