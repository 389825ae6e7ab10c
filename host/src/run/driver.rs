//! Carries out the scheduler's commands for one plan, and tells it what came of them.

use std::collections::HashMap;
use std::sync::Arc;

use futures::future::BoxFuture;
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
use crate::halt::Stop;
use crate::plan::{Mode, TaskIndex};
use crate::report::{PlanStatus, Status, Tasks};
use crate::schedule::{Command, Event, Node, Scheduler, Tally};

/// A job's place among the begun ones, and its slot.
type Admission = (OwnedSemaphorePermit, Slot);

/// What a spawned task reports.
enum Done {
    Expanded(TaskIndex, Result<Expansion, Stop>),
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

        let (run, mut is_paused) = (&running.run, false);
        while !driver.scheduler.is_finished() {
            tokio::select! {
                biased;
                _ = run.record.halt.unless_paused(std::future::pending::<()>()), if !is_paused => {
                    is_paused = true;
                    driver.tell(Event::Pause);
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
    let tolerates = task.foreach.is_some() && running.run.mode != state::Mode::Forecast;
    Node {
        dependencies: task.dependencies().collect(),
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
                Command::End(task, ending) => self.tasks[task].end(&self.running, task, ending),
            }
        }
    }

    fn expand(&mut self, task: TaskIndex) {
        let running = Arc::clone(&self.running);
        self.jobs.spawn(async move {
            let job =
                Job::new(&running, task, running.run.slots.take(Priority::Begun).await, false);
            Done::Expanded(task, expand::expand(&job).await)
        });
    }

    fn start(&mut self, task: TaskIndex, number: usize, (place, slot): Admission) {
        let progress = &mut self.tasks[task];
        let known = progress.expansion.clone();
        let expansion =
            known.unwrap_or_else(|| progress.expand(expand::single(&self.running, task)));
        let job = Job::new(&self.running, task, slot, expansion.is_inline());
        self.jobs.spawn(async move {
            let ended = execute(&job, &expansion, number).await;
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
                    self.tasks[task].expand(expansion).shape(&self.running.plan.tasks[task]);
                self.tell(Event::Expanded(task, Some(shape)));
            }
            Done::Expanded(task, Err(stop)) => {
                self.on_stop(stop);
                self.tell(Event::Expanded(task, None));
            }
            Done::Ran(job, _place, instances) => {
                let mut tally = Tally::default();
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
        self.stop.get_or_insert(stop);
    }

    /// Audits the outputs, and sums up.
    fn finish(self) -> Finished {
        let (mut tasks, mut files) = (Tasks::new(), Vec::new());
        for (task, progress) in self.running.plan.tasks.iter().zip(self.tasks) {
            tasks.insert(task.id.clone(), progress.report);
            files.push(progress.files);
        }
        let reporting_errors = audit(&self.running.run.record.workspace, &files, &mut tasks);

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
