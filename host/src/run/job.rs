//! What holds one slot, and how it waits without holding it.

use std::sync::Arc;

use futures::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::running_plan::{LaneRequest, RunningPlan};
use super::slots::{Priority, Slot};
use super::state::Run;
use crate::check::TaskPlugins;
use crate::plan::{Task, TaskIndex};

pub struct Job {
    pub plan: Arc<RunningPlan>,
    pub index: TaskIndex,
    slot: Mutex<Option<Slot>>,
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
        let (plan, slot) = (Arc::clone(plan), Mutex::new(Some(slot)));
        Arc::new(Self { plan, index, slot, is_inline, open_questions: 0.into() })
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
        self.task().timeout.unwrap_or(self.plugins().skill.plugin.limits.timeout.0)
    }

    /// Lets another job have its slot meanwhile.
    pub async fn wait_for<T>(&self, work: impl Future<Output = T>) -> T {
        let slot = self.slot.lock().take();
        drop(slot);
        let result = work.await;
        let slot = self.run().slots.take(Priority::Begun).await;
        *self.slot.lock() = Some(slot);
        result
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
