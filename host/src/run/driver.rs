//! Carries out the scheduler's commands for one plan, and tells it what came of them.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, oneshot};
use tokio::task::JoinSet;

use super::audit::audit;
use super::execute::execute;
use super::expand::{self, Expansion};
use super::job::Job;
use super::results::Ended;
use super::running_plan::{Finished, Lane, LaneRequest, RunningPlan};
use super::slots::{Priority, Slot};
use super::state;
use super::task_end::Progress;
use crate::backend::Usage;
use crate::halt::Stop;
use crate::ids::SkipCause;
use crate::plan::{Mode, TaskIndex};
use crate::report::{PlanStatus, Status, TaskReport, Tasks};
use crate::schedule::{Command, Event, Node, Scheduler, Tally};

/// A job's place among the begun ones, and its slot.
type Admission = (OwnedSemaphorePermit, Slot);

/// What a spawned task reports.
enum Done {
    Expanded(TaskIndex, Result<Box<Expansion>, Stop>),
    /// The job comes back with its slot, so that no other starts before an abort is known.
    Ran(Arc<Job>, OwnedSemaphorePermit, Vec<(usize, Ended)>),
}

struct Driver {
    running: Arc<RunningPlan>,
    scheduler: Scheduler,
    tasks: Vec<Progress>,
    jobs: JoinSet<Done>,
    returning: HashMap<TaskIndex, oneshot::Sender<()>>,
    stop: Option<Stop>,
}

pub fn drive(running: Arc<RunningPlan>, mut lane: Lane) -> BoxFuture<'static, Finished> {
    Box::pin(async move {
        let nodes = (0..running.plan.tasks.len()).map(|task| node(&running, task));
        let (scheduler, commands) = Scheduler::start(nodes.collect());
        let mut driver = Driver {
            running: Arc::clone(&running),
            scheduler,
            tasks: running.plan.tasks.iter().map(|_| Progress::default()).collect(),
            jobs: JoinSet::new(),
            returning: HashMap::new(),
            stop: None,
        };
        driver.carry_out(commands, None);

        let (run, mut is_paused, mut is_aborted) = (&running.run, false, false);
        let mut paused = pin!(run.record.halt.unless_paused(std::future::pending::<()>()));
        let mut aborted = pin!(running.abort.cancelled());
        while !driver.scheduler.is_finished() {
            tokio::select! {
                biased;
                _ = &mut paused, if !is_paused => {
                    is_paused = true;
                    driver.tell(Event::Pause);
                }
                // A task within a group reports its abort only once the whole group has ended.
                () = &mut aborted, if !is_aborted => {
                    is_aborted = true;
                    driver.tell(if running.body().is_some() { Event::Aborted } else { Event::Aborting });
                }
                Some(request) = lane.recv() => driver.on_lane_request(request),
                Some(joined) = driver.jobs.join_next() => {
                    // Nothing here is ever aborted, so an error can only be a panic.
                    driver.on_done(joined.unwrap_or_else(|it| std::panic::resume_unwind(it.into_panic())));
                }
                Some(admission) = run.slots.admit(running.depth()), if driver.scheduler.wants_slot() => {
                    let commands = driver.scheduler.handle(Event::SlotFree);
                    driver.carry_out(commands, Some(admission));
                }
            }
        }
        driver.finish()
    })
}

fn node(running: &RunningPlan, index: TaskIndex) -> Node {
    let task = &running.plan.tasks[index];
    if running.leaves_out(index) {
        return Node::default();
    }
    // A forecast cannot tell what follows from an instance that would run.
    let is_forecast = running.run.mode == state::Mode::Forecast;
    let tolerates = task.foreach.is_some() && !is_forecast;
    Node {
        dependencies: if is_forecast {
            task.dependencies().collect()
        } else {
            task.needs().collect()
        },
        after: task.after.clone(),
        is_final: task.is_final,
        shape: task.foreach.is_none().then(|| Expansion::single(task).shape(task)),
        will_be_inline: task.dispatch.as_ref().is_some_and(|it| it.mode == Mode::Inline),
        max_failed: if tolerates { task.max_failed } else { 0 },
    }
}

impl Driver {
    fn tell(&mut self, event: Event) {
        let commands = self.scheduler.handle(event);
        self.carry_out(commands, None);
    }

    fn carry_out(&mut self, commands: Vec<Command>, mut admission: Option<Admission>) {
        for command in commands {
            match command {
                Command::Expand(task) => self.expand(task),
                Command::Start { task, unit } => {
                    admission.take().into_iter().for_each(|it| self.start(task, unit, it));
                }
                Command::Continue(task) => _ = self.returning.remove(&task).map(|it| it.send(())),
                Command::Finally => self.sum_up_for_finally(),
                Command::End(task, ending) => self.tasks[task].end(&self.running, task, ending),
            }
        }
    }

    fn expand(&mut self, task: TaskIndex) {
        let running = Arc::clone(&self.running);
        self.jobs.spawn(async move {
            let job =
                Job::new(&running, task, running.run.slots.take(Priority::Begun).await, false);
            Done::Expanded(task, expand::expand(&job).await.map(Box::new))
        });
    }

    fn start(&mut self, task: TaskIndex, number: usize, (place, slot): Admission) {
        let progress = &mut self.tasks[task];
        let known = progress.expansion.clone();
        let expansion =
            known.unwrap_or_else(|| progress.expand(expand::single(&self.running, task)));
        let job = Job::new(&self.running, task, slot, expansion.is_inline());
        self.jobs.spawn(async move {
            // Tokio aligns its tasks, and glibc seldom uses a large aligned block again.
            let ended = Box::pin(execute(&job, &expansion, number)).await;
            Done::Ran(job, place, ended)
        });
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
                let shape =
                    self.tasks[task].expand(*expansion).shape(&self.running.plan.tasks[task]);
                self.tell(Event::Expanded(task, Some(shape)));
            }
            Done::Expanded(task, Err(stop)) => {
                self.on_stop(stop);
                self.tell(Event::Expanded(task, None));
            }
            Done::Ran(job, _place, instances) => {
                let is_ruled_out = instances.iter().all(|(_, ended)| ended.is_ruled_out());
                let mut tally = Tally { ruled_out: is_ruled_out.into(), ..Tally::default() };
                for (position, mut ended) in instances {
                    ended.stop.take().into_iter().for_each(|stop| self.on_stop(stop));
                    tally += self.tasks[job.index].add(job.task(), position, ended);
                }
                self.tell(Event::UnitEnded(job.index, tally));
            }
        }
    }

    /// A pause or a bug that one job met stops the whole run.
    fn on_stop(&mut self, stop: Stop) {
        let stop = self.running.run.record.halt.raise(stop);
        if stop != Stop::Aborted {
            self.stop.get_or_insert(stop);
        }
    }

    fn sum_up_for_finally(&self) {
        let ordinary =
            self.running.plan.tasks.iter().zip(&self.tasks).filter(|(it, _)| !it.is_final);
        let tasks = ordinary.map(|(task, progress)| (task.id.clone(), progress.report.clone()));
        let Finished { status, tasks, .. } = self.sum_up(tasks.collect());
        let failed = tasks.iter().filter(|(_, task)| task.status.is_failure()).map(|(id, _)| id);
        let usage: Usage = tasks.values().map(TaskReport::usage).sum();
        let summary = json!({ "status": status, "failed": Vec::from_iter(failed), "usage": usage });
        _ = self.running.summary.set(summary);
    }

    fn finish(mut self) -> Finished {
        let reports = self.tasks.iter_mut().map(|progress| std::mem::take(&mut progress.report));
        let tasks = self.running.plan.ids().map(str::to_owned).zip(reports).collect();
        self.sum_up(tasks)
    }

    /// Audits the outputs of `tasks`, which are the plan's first, and says how those have ended.
    fn sum_up(&self, mut tasks: Tasks) -> Finished {
        let files = Vec::from_iter(self.tasks.iter().take(tasks.len()).map(|it| &it.files));
        let reporting_errors = audit(&self.running.run.record.workspace, &files, &mut tasks);

        let any = |test: fn(&TaskReport) -> bool| tasks.values().any(test);
        let aborted_by = self.scheduler.aborted_by();
        let (status, reason) = match aborted_by.and_then(|task| tasks.get_index(task)) {
            _ if any(|task| task.status == Status::Pending) => (PlanStatus::Paused, None),
            Some((id, task)) => (
                PlanStatus::Aborted,
                Some(format!("abort_plan: `{id}`: {}", task.reason.as_deref().unwrap_or_default())),
            ),
            None if any(was_cut_short) => (PlanStatus::Aborted, None),
            None if !reporting_errors.is_empty() => {
                (PlanStatus::Failed, Some("missing_task_output".to_owned()))
            }
            None if any(|task| task.status.is_failure()) => (PlanStatus::Partial, None),
            None => (PlanStatus::Completed, None),
        };
        let (usage, stop) = (self.tasks.iter().map(|it| it.usage).sum(), self.stop.clone());
        Finished { status, reason, tasks, reporting_errors, usage, aborted_by, stop }
    }
}

fn was_cut_short(task: &TaskReport) -> bool {
    task.skip_cause == Some(SkipCause::Aborted)
}
