//! Carries out the scheduler's commands for one plan, and tells it what came of them.

use std::collections::HashMap;
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot};
use tokio::task::JoinSet;

use super::audit::{Files, audit};
use super::expand::Expansion;
use super::instance::Ended;
use super::stage::{LaneRequest, Latest, Stage};
use super::unit::Unit;
use crate::event;
use crate::halt::Stop;
use crate::jobs::{Priority, Slot};
use crate::plan::{Mode, TaskIndex};
use crate::schedule::{Command, Ending, Event, Node, Scheduler, Tally};
use crate::workspace::journal::{Entry, TaskEnded};
use crate::workspace::report::{PlanStatus, ReportingError, Status, TaskReport, Tasks};

/// How a plan ended, after the audit.
pub struct Finished {
    pub status: PlanStatus,
    /// For an abort or a failed audit.
    pub reason: Option<String>,
    pub tasks: Tasks,
    pub reporting_errors: Vec<ReportingError>,
    /// Why some instance is pending.
    pub stop: Option<Stop>,
}

/// What a spawned task reports.
enum Done {
    Expanded(TaskIndex, Result<Expansion, Stop>),
    /// The unit comes back with its job slot, so that no other starts before an abort is known.
    Ran(Unit, OwnedSemaphorePermit, Vec<(usize, Ended)>),
}

#[derive(Default)]
struct Progress {
    expansion: Option<Arc<Expansion>>,
    instances: Vec<Ended>,
    report: TaskReport,
    files: Files,
}

struct Driver {
    stage: Arc<Stage>,
    scheduler: Scheduler,
    tasks: Vec<Progress>,
    running: JoinSet<Done>,
    returning: HashMap<TaskIndex, oneshot::Sender<()>>,
    stop: Option<Stop>,
}

pub async fn drive(stage: Arc<Stage>, mut lane: mpsc::UnboundedReceiver<LaneRequest>) -> Finished {
    let (scheduler, commands) =
        Scheduler::start((0..stage.plan.tasks.len()).map(|task| node(&stage, task)).collect());
    let tasks = stage.plan.tasks.iter().map(|_| Progress::default()).collect();
    let mut driver = Driver {
        stage: Arc::clone(&stage),
        scheduler,
        tasks,
        running: JoinSet::new(),
        returning: HashMap::new(),
        stop: None,
    };
    driver.carry_out(commands, None);

    let (halt, mut is_paused) = (&stage.services().halt, false);
    while !driver.scheduler.is_finished() {
        tokio::select! {
            biased;
            _ = halt.unless_paused(std::future::pending::<()>()), if !is_paused => {
                is_paused = true;
                driver.tell(Event::Pause);
            }
            Some(request) = lane.recv() => driver.on_lane_request(request),
            Some(joined) = driver.running.join_next() => {
                // Nothing here is ever aborted, so this can only be a panic.
                driver.on_done(joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())));
            }
            Some(admission) = admit(&stage), if driver.scheduler.wants_slot() => {
                let commands = driver.scheduler.handle(Event::SlotFree);
                driver.carry_out(commands, Some(admission));
            }
        }
    }
    driver.finish()
}

fn node(stage: &Stage, index: TaskIndex) -> Node {
    let task = &stage.plan.tasks[index];
    if stage.leaves_out(index) {
        return Node::default();
    }
    let shape = task.foreach.is_none().then(|| Expansion::single(task).shape(task));
    let tolerates = task.foreach.is_some() && !stage.run.is_forecast;
    Node {
        dependencies: task.dependencies().collect(),
        shape,
        will_be_inline: task.dispatch.as_ref().is_some_and(|it| it.mode == Mode::Inline),
        max_failed: if tolerates { task.max_failed } else { 0 },
    }
}

async fn admit(stage: &Stage) -> Option<(OwnedSemaphorePermit, Slot)> {
    let permit = Arc::clone(&stage.run.live[stage.depth()]).acquire_owned().await.ok()?;
    Some((
        permit,
        stage
            .run
            .slots
            .take(if stage.parent.is_some() { Priority::Begun } else { Priority::New })
            .await,
    ))
}

impl Driver {
    fn tell(&mut self, event: Event) {
        let commands = self.scheduler.handle(event);
        self.carry_out(commands, None);
    }

    fn carry_out(
        &mut self,
        commands: Vec<Command>,
        mut admission: Option<(OwnedSemaphorePermit, Slot)>,
    ) {
        for command in commands {
            match command {
                Command::Expand(task) => self.expand(task),
                Command::Start { task, unit } => admission
                    .take()
                    .into_iter()
                    .for_each(|admission| self.start(task, unit, admission)),
                Command::Continue(task) => {
                    _ = self.returning.remove(&task).map(|waiting| waiting.send(()))
                }
                Command::End(task, ending) => self.end(task, ending),
            }
        }
    }

    fn expand(&mut self, task: TaskIndex) {
        let stage = Arc::clone(&self.stage);
        self.running.spawn(async move {
            let unit = Unit::new(&stage, task, stage.run.slots.take(Priority::Begun).await, false);
            let expansion = match &unit.task().foreach {
                _ if stage.leaves_out(task) => Ok(stage.expand_carried(task)),
                Some(list) => unit.expand(list).await,
                None => Ok(stage.expand_single(task)),
            };
            Done::Expanded(task, expansion)
        });
    }

    fn start(
        &mut self,
        task: TaskIndex,
        number: usize,
        (permit, slot): (OwnedSemaphorePermit, Slot),
    ) {
        let expansion = self.tasks[task]
            .expansion
            .clone()
            .unwrap_or_else(|| self.keep(task, self.stage.expand_single(task)));
        let unit = Unit::new(&self.stage, task, slot, expansion.is_inline());
        self.running.spawn(async move {
            let ended = unit.run(&expansion, number).await;
            Done::Ran(unit, permit, ended)
        });
    }

    fn keep(&mut self, task: TaskIndex, expansion: Expansion) -> Arc<Expansion> {
        let progress = &mut self.tasks[task];
        progress.instances.resize_with(expansion.items.len(), Ended::default);
        Arc::clone(progress.expansion.insert(expansion.into()))
    }

    fn on_lane_request(&mut self, request: LaneRequest) {
        match request {
            LaneRequest::Leave(task) => self.tell(Event::LaneReleased(task)),
            LaneRequest::Return(task, waiting) => {
                self.returning.insert(task, waiting);
                self.tell(Event::LaneWanted(task));
            }
        }
    }

    fn on_done(&mut self, done: Done) {
        match done {
            Done::Expanded(task, Ok(expansion)) => {
                let shape = self.keep(task, expansion).shape(&self.stage.plan.tasks[task]);
                self.tell(Event::Expanded(task, Some(shape)));
            }
            Done::Expanded(task, Err(stop)) => {
                self.stop.get_or_insert(stop);
                self.tell(Event::Expanded(task, None));
            }
            Done::Ran(unit, _permit, instances) => {
                let mut tally = Tally::default();
                for (position, mut ended) in instances {
                    tally += self.tally(unit.task, &ended);
                    self.stop = self.stop.take().or(ended.stop.take());
                    self.tasks[unit.task].instances[position] = ended;
                }
                self.tell(Event::UnitEnded(unit.task, tally));
            }
        }
    }

    fn tally(&self, task: TaskIndex, ended: &Ended) -> Tally {
        // `max_failed` excuses items, not a list that could not be had.
        let has_no_list = self.tasks[task]
            .expansion
            .as_ref()
            .is_some_and(|expansion| expansion.unresolved.is_some());
        let weight =
            if has_no_list { self.stage.plan.tasks[task].max_failed.saturating_add(1) } else { 1 };
        let tally = Tally { aborts: ended.aborts, ..Tally::default() };
        match ended.report.status {
            Status::Completed | Status::Skipped => tally,
            Status::Failed | Status::ReportingError => Tally { failed: weight, ..tally },
            Status::Blocked => Tally { blocked: weight, ..tally },
            Status::Pending => Tally { unfinished: 1, ..tally },
        }
    }

    fn end(&mut self, index: TaskIndex, ending: Ending) {
        let (stage, progress) = (&self.stage, &mut self.tasks[index]);
        let (task, services) = (&stage.plan.tasks[index], stage.services());
        let (expansion, mut instances) =
            (progress.expansion.take(), std::mem::take(&mut progress.instances));
        let fans_out = task.foreach.is_some()
            && expansion.as_ref().is_some_and(|expansion| expansion.unresolved.is_none());
        let id = |other: TaskIndex| &stage.plan.tasks[other].id;
        let (status, reason) = match ending {
            Ending::Completed => completion(stage, index, &instances, fans_out),
            Ending::Failed => (Status::Failed, failures(&instances, fans_out)),
            Ending::Blocked => (Status::Blocked, failures(&instances, fans_out)),
            Ending::SkippedAfter(cause) => (
                Status::Skipped,
                Some(format!("it depends on `{}`, which did not complete", id(cause))),
            ),
            Ending::AbortedBy(cause) => {
                (Status::Skipped, Some(format!("`{}` aborted the plan", id(cause))))
            }
            Ending::Pending => (
                Status::Pending,
                instances.iter().find_map(|ended| {
                    ended.report.reason.clone().filter(|_| ended.report.status == Status::Pending)
                }),
            ),
        };
        let completed = || instances.iter().filter(|it| it.report.status == Status::Completed);
        let changed = completed().filter(|it| it.may_have_changed_things).filter_map(|it| it.line);
        let before = task.dependencies().filter_map(|other| stage.latest[other].get());
        _ = stage.latest[index].set(Latest {
            completed: completed().filter_map(|ended| ended.line).max().unwrap_or_default(),
            changed: changed.chain(before.map(|latest| latest.changed)).max().unwrap_or_default(),
        });
        if ending == Ending::Completed && !(stage.leaves_out(index) && status == Status::Skipped) {
            _ = stage.outputs[index]
                .set(instances.iter_mut().filter_map(|ended| ended.output.take()).collect());
        }
        for ended in instances
            .iter_mut()
            .filter(|ended| ended.report.status == Status::Pending && status != Status::Pending)
        {
            (ended.report.status, ended.report.reason) =
                (Status::Skipped, Some("the plan was aborted".to_owned()));
        }

        if stage.parent.is_none() && status != Status::Pending {
            let current = instances
                .iter()
                .flat_map(|ended| &ended.files)
                .flat_map(|files| files.iter().map(|file| &file.path));
            _ = stage.run.leftovers.sweep(services, &task.id, current);
        }
        let lines = instances.iter().map(|ended| ended.line).collect();
        let entry = TaskEnded {
            scope: stage.scope(),
            task: task.id.clone(),
            status,
            reason: reason.clone(),
            instances: lines,
        };
        // A fault here has paused the run, which is all that can be done about it.
        _ = services.record(&Entry::TaskEnded(entry));
        services.audience.observe(event::Event::TaskEnded {
            task: stage.label(&task.id),
            status,
            reason: reason.clone(),
        });
        progress.files = instances
            .iter_mut()
            .enumerate()
            .filter_map(|(position, ended)| Some((position, ended.files.take()?)))
            .collect();
        progress.report = TaskReport {
            status,
            reason,
            wave: task.wave,
            parallel_group: task.parallel_group.clone(),
            mode: expansion.and_then(|expansion| expansion.decision.clone()),
            plugins: Arc::clone(&stage.casts[index].digests),
            fans_out,
            instances: instances.into_iter().map(|ended| ended.report).collect(),
        };
    }

    /// Audits the outputs, and sums up.
    fn finish(self) -> Finished {
        let (mut tasks, mut files) = (Tasks::new(), Vec::new());
        for (task, progress) in self.stage.plan.tasks.iter().zip(self.tasks) {
            tasks.insert(task.id.clone(), progress.report);
            files.push(progress.files);
        }
        let reporting_errors = audit(&self.stage.services().workspace, &files, &mut tasks);

        let any = |test: fn(Status) -> bool| tasks.values().any(|task| test(task.status));
        let (status, reason) = match self
            .scheduler
            .aborted_by()
            .and_then(|task| tasks.get_index(task))
        {
            Some((id, task)) => (
                PlanStatus::Aborted,
                Some(format!("abort_plan: `{id}`: {}", task.reason.as_deref().unwrap_or_default())),
            ),
            None if any(|status| status == Status::Pending) => (PlanStatus::Paused, None),
            None if !reporting_errors.is_empty() => {
                (PlanStatus::Failed, Some("missing_task_output".to_owned()))
            }
            None if any(Status::is_failure) => (PlanStatus::Partial, None),
            None => (PlanStatus::Completed, None),
        };
        Finished { status, reason, tasks, reporting_errors, stop: self.stop }
    }
}

/// How to report a task that holds up none of its dependents.
fn completion(
    stage: &Stage,
    task: TaskIndex,
    instances: &[Ended],
    fans_out: bool,
) -> (Status, Option<String>) {
    if stage.leaves_out(task) {
        return match stage.earlier_result(task) {
            Some(_) => (
                Status::Completed,
                Some("--only leaves it out, so its earlier result stands".to_owned()),
            ),
            None => (Status::Skipped, Some("--only leaves it out".to_owned())),
        };
    }
    if let ([only], false) = (instances, fans_out) {
        return (only.report.status, only.report.reason.clone());
    }
    let excused = instances
        .iter()
        .filter(|ended| !ended.report.status.is_failure() && ended.report.reason.is_some())
        .count();
    let reasons = (failures(instances, fans_out)
        .map(|failures| format!("max_failed allows that {failures}"))
        .into_iter())
    .chain((excused > 0).then(|| {
        format!("the user accepted or skipped {excused} of {} instances", instances.len())
    }));
    (Status::Completed, reasons.reduce(|first, second| format!("{first}; {second}")))
}

/// The reason of a single instance, or a count and the first reason of a fan-out.
fn failures(instances: &[Ended], fans_out: bool) -> Option<String> {
    let mut failed =
        instances.iter().enumerate().filter(|(_, ended)| ended.report.status.is_failure());
    let (position, first) = failed.next()?;
    let reason = first.report.reason.clone().unwrap_or_default();
    Some(if fans_out {
        format!(
            "{} of {} instances did not complete; [{position}]: {reason}",
            failed.count() + 1,
            instances.len()
        )
    } else {
        reason
    })
}
