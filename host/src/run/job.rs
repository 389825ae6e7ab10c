//! What holds one slot, and how it waits without holding it.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use super::running_plan::{LaneRequest, RunningPlan};
use super::slots::{Priority, Slot};
use super::state::{Mode, Run};
use super::workplace::Workplace;
use crate::check::{Granted, TaskPlugins};
use crate::halt::Stop;
use crate::landing::Pass;
use crate::plan::{Task, TaskIndex};

pub struct Job {
    pub plan: Arc<RunningPlan>,
    pub index: TaskIndex,
    /// That of its plan, unless it is final: then no abort bears on it, and its own on no other.
    pub abort: CancellationToken,
    slot: Mutex<Option<Slot>>,
    /// The copy of the instance that it is running, if that is isolated.
    pub copy: Mutex<Option<Arc<Workplace>>>,
    /// Held while an attempt may write to files that others copy, or land in.
    writing: Mutex<Option<Pass>>,
    is_inline: bool,
    /// Its own, and those of its child tasks.
    open_questions: tokio::sync::Mutex<usize>,
}

impl Job {
    pub fn new(
        plan: &Arc<RunningPlan>,
        index: TaskIndex,
        slot: Slot,
        is_inline: bool,
    ) -> Arc<Self> {
        let is_final = plan.plan.tasks[index].is_final;
        let abort = if is_final { CancellationToken::new() } else { plan.abort.clone() };
        let (plan, slot) = (Arc::clone(plan), Mutex::new(Some(slot)));
        Arc::new(Self {
            plan,
            index,
            abort,
            slot,
            copy: Mutex::default(),
            writing: Mutex::default(),
            is_inline,
            open_questions: 0.into(),
        })
    }

    pub fn run(&self) -> &Run {
        &self.plan.run
    }

    pub fn task(&self) -> &Task {
        &self.plan.plan.tasks[self.index]
    }

    pub fn plugins(&self) -> &TaskPlugins {
        &self.plan.plugins[self.index]
    }

    pub fn timeout(&self) -> std::time::Duration {
        let limits = self.plugins().skill.as_ref().map(|skill| &skill.plugin.limits);
        self.task().timeout.unwrap_or(limits.unwrap_or(&self.run().project.config.limits).timeout.0)
    }

    /// Whether it, or a group around it, stands under `finally`.
    pub fn is_final(&self) -> bool {
        self.task().is_final || self.plan.callers().any(|caller| caller.job.task().is_final)
    }

    /// Fails for a group, a sub-plan or a loop.
    pub fn skill(&self) -> Result<&Granted, Stop> {
        self.plugins().skill.as_ref().ok_or_else(|| Stop::bug("a group is called as a skill"))
    }

    /// A replay and a forecast change nothing, and so need no copy.
    pub fn is_isolated(&self) -> bool {
        self.task().is_isolated && self.run().mode == Mode::Live
    }

    /// Of the workers that its copy is for: its own, or else that of the copy around it.
    pub fn label(&self) -> Option<&String> {
        let around = self.plan.workplace().remote.as_ref().map(|remote| &remote.label);
        self.task().runs_on.as_ref().or(around).filter(|_| !self.run().project.is_local)
    }

    pub fn workplace(&self) -> Arc<Workplace> {
        self.copy.lock().clone().unwrap_or_else(|| Arc::clone(self.plan.workplace()))
    }

    /// Lets another job have its slot meanwhile, and lets others copy and land. Otherwise an
    /// isolated child task would wait for its own caller.
    pub async fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        drop(self.slot.lock().take());
        let was_writing = self.writing.lock().take().is_some();
        let result = work.await;
        if was_writing {
            let pass = self.workplace().target.gate.write().await;
            *self.writing.lock() = Some(pass);
        }
        self.take_slot().await;
        result
    }

    /// For work that is done for it while it [waits](Self::wait_for).
    pub async fn with_slot<T>(&self, work: impl Future<Output = T>) -> T {
        self.take_slot().await;
        let result = work.await;
        drop(self.slot.lock().take());
        result
    }

    /// Does an attempt's `work` while nothing is copied from its workplace, or lands there.
    pub async fn write<T>(&self, work: impl Future<Output = T>) -> T {
        if self.plugins().may_write {
            let workplace = self.workplace();
            let pass = match workplace.target.gate.try_write() {
                Some(pass) => pass,
                None => Box::pin(self.wait_for(workplace.target.gate.write())).await,
            };
            *self.writing.lock() = Some(pass);
        }
        let result = work.await;
        drop(self.writing.lock().take());
        result
    }

    async fn take_slot(&self) {
        let slot = self.run().slots.take(Priority::Begun).await;
        *self.slot.lock() = Some(slot);
    }

    /// Also lets other inline tasks run meanwhile, in its plan and in those of its callers.
    pub async fn wait_for_person<T>(&self, answer: impl Future<Output = T>) -> T {
        let wait = async {
            self.leave_lane().await;
            let answer = answer.await;
            self.return_to_lane().await;
            answer
        };
        self.wait_for(wait).await
    }

    fn leave_lane(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let mut open = self.open_questions.lock().await;
            *open += 1;
            if *open > 1 {
                return;
            }
            if self.is_inline {
                _ = self.plan.lane.send(LaneRequest::Leave(self.index));
            }
            if let Some(caller) = &self.plan.caller {
                caller.job.leave_lane().await;
            }
        })
    }

    fn return_to_lane(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            let mut open = self.open_questions.lock().await;
            *open -= 1;
            if *open > 0 {
                return;
            }
            if let Some(caller) = &self.plan.caller {
                caller.job.return_to_lane().await;
            }
            let (granted, turn) = oneshot::channel();
            if self.is_inline
                && self.plan.lane.send(LaneRequest::Return(self.index, granted)).is_ok()
            {
                _ = turn.await;
            }
        })
    }
}
