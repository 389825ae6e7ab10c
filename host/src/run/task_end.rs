//! From a task's instances to its ending: for later tasks, the journal and the report.

use std::sync::Arc;

use super::audit::Files;
use super::expand::Expansion;
use super::item::Item;
use super::results::Ended;
use super::running_plan::RunningPlan;
use super::task_result::{self, ItemResult, Latest, Results};
use crate::backend::Usage;
use crate::event::Event;
use crate::ids::{Skip, SkipCause};
use crate::journal::{Entry, TaskEnded};
use crate::plan::{Task, TaskIndex, Version};
use crate::report::{Status, TaskReport};
use crate::schedule::{Ending, Tally};

#[derive(Default)]
pub struct Progress {
    pub expansion: Option<Arc<Expansion>>,
    instances: Vec<Ended>,
    /// Once it has ended.
    pub report: TaskReport,
    pub files: Files,
    /// Apart from what an earlier attempt at its group has reported.
    pub usage: Usage,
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
        let list = expansion.as_deref().filter(|it| task.foreach.is_some() && it.has_list());
        let fans_out = list.is_some();
        let (status, reason, skip_cause) = sum_up(running, index, ending, &instances, fans_out);
        if status != Status::Pending {
            let reports = instances.iter_mut().map(|it| &mut it.report);
            for report in reports.filter(|it| it.status == Status::Pending) {
                (report.status, report.reason, report.skip_cause) = skipped(&Skip::Aborted);
            }
        }
        let reported_until = running.body().map_or(0, |(setting, _)| setting.reported_until);
        let is_new = |it: &&Ended| it.line.is_some_and(|line| line > reported_until);
        self.usage = instances.iter().filter(is_new).map(|it| it.report.usage()).sum();

        let (result, is_left_out) = (&running.results[index], running.leaves_out(index));
        let may_be_read = running.plan.version == Version::Two && !is_left_out;
        let items = may_be_read.then(|| results(list, &instances));
        let latest = latest(running, task, &instances);
        _ = result.ending.set(task_result::Ending {
            status,
            reason: reason.clone(),
            latest,
            items,
        });
        if ending == Ending::Completed && !(is_left_out && status == Status::Skipped) {
            _ = result
                .outputs
                .set(instances.iter_mut().filter_map(|it| it.output.take()).collect());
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
            skip_cause,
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
            skip_cause,
            wave: task.wave,
            parallel_group: task.parallel_group.clone(),
            mode: expansion.and_then(|expansion| expansion.decision.clone()),
            plugins: Arc::clone(&running.plugins[index].digests),
            fans_out,
            instances: instances.into_iter().map(|ended| ended.report).collect(),
        };
    }
}

/// A status, with its `reason` and `skip_cause`.
type Verdict = (Status, Option<String>, Option<SkipCause>);

pub fn skipped(skip: &Skip) -> Verdict {
    (Status::Skipped, Some(skip.to_string()), Some(skip.cause()))
}

fn results(list: Option<&Expansion>, instances: &[Ended]) -> Results {
    let result = |(item, Ended { report, output, .. }): (&Item, &Ended)| ItemResult {
        item: item.clone(),
        status: report.status,
        output: output.clone(),
        reason: report.reason.clone(),
    };
    Results::new(list.iter().flat_map(|list| &list.items).zip(instances).map(result).collect())
}

fn latest(running: &RunningPlan, task: &Task, instances: &[Ended]) -> Latest {
    let completed = || instances.iter().filter(|it| it.report.status == Status::Completed);
    let changed = completed().filter(|it| it.may_have_changed_things).filter_map(|it| it.line);
    let before = task.dependencies().filter_map(|other| running.results[other].ending.get());
    Latest {
        completed: completed().filter_map(|ended| ended.line).max().unwrap_or_default(),
        changed: changed.chain(before.map(|it| it.latest.changed)).max().unwrap_or_default(),
        ended: instances.iter().map(|ended| ended.ended_on).max().unwrap_or_default(),
    }
}

fn sum_up(
    running: &RunningPlan,
    task: TaskIndex,
    ending: Ending,
    instances: &[Ended],
    fans_out: bool,
) -> Verdict {
    let id = |other: TaskIndex| running.plan.tasks[other].id.clone();
    match (ending, instances) {
        (Ending::Completed, _) if running.leaves_out(task) => match running.earlier_result(task) {
            Some(_) => {
                let reason = format!("{}, so its earlier result stands", Skip::LeftOut);
                (Status::Completed, Some(reason), None)
            }
            None => skipped(&Skip::LeftOut),
        },
        (Ending::Completed, [Ended { report, .. }]) if !fans_out => {
            (report.status, report.reason.clone(), report.skip_cause)
        }
        (Ending::Completed, _) => (Status::Completed, excuses(instances), None),
        (Ending::Failed, _) => (Status::Failed, failures(instances, fans_out), None),
        (Ending::Blocked, _) => (Status::Blocked, failures(instances, fans_out), None),
        (Ending::RuledOut, _) => {
            let reason = instances.first().and_then(|first| first.report.reason.as_deref());
            let each = if fans_out { " for every item" } else { "" };
            (Status::Skipped, reason.map(|it| format!("{it}{each}")), Some(SkipCause::Condition))
        }
        (Ending::SkippedAfter(other), _) => skipped(&Skip::Dependency(id(other))),
        (Ending::SkippedWith(other), _) => skipped(&Skip::SkippedDependency(id(other))),
        (Ending::AbortedBy(other), _) => skipped(&Skip::AbortedBy(id(other))),
        (Ending::Aborted, _) => skipped(&Skip::Aborted),
        (Ending::Pending, _) => {
            let mut pending = instances.iter().filter(|it| it.report.status == Status::Pending);
            (Status::Pending, pending.find_map(|ended| ended.report.reason.clone()), None)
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
