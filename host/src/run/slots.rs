//! The `--jobs` slots of a run, shared by its plan and all child plans.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, oneshot};

/// How many jobs at one depth may be waiting for children or a person, beside those that run.
const MAX_WAITING: usize = 128;

#[derive(Debug)]
pub struct Slots {
    jobs: usize,
    queues: Mutex<Queues>,
    /// Each depth has a cap of its own, so waiting callers can never shut out their children.
    begun_at_depth: Vec<Arc<Semaphore>>,
}

#[derive(Debug, Default)]
struct Queues {
    free: usize,
    begun: VecDeque<oneshot::Sender<Slot>>,
    new: VecDeque<oneshot::Sender<Slot>>,
}

/// Finishing begun work first keeps the number of live instances low.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Priority {
    /// A child task, or an instance that has been waiting.
    Begun,
    New,
}

/// Returned when dropped.
#[derive(Debug)]
pub struct Slot(Option<Arc<Slots>>);

impl Slots {
    /// `on_workers` more may have begun, which hold no slot while they are there.
    pub fn new(jobs: usize, on_workers: usize, max_depth: usize) -> Arc<Self> {
        let begun =
            jobs.saturating_add(on_workers).saturating_add(MAX_WAITING).min(Semaphore::MAX_PERMITS);
        let depths = 0..=max_depth.min(u8::MAX.into());
        Arc::new(Self {
            jobs,
            queues: Mutex::new(Queues { free: jobs, ..Queues::default() }),
            begun_at_depth: depths.map(|_| Arc::new(Semaphore::new(begun))).collect(),
        })
    }

    pub fn are_all_free(&self) -> bool {
        self.queues.lock().free == self.jobs
    }

    /// How deep child plans may lie.
    pub fn max_depth(&self) -> usize {
        self.begun_at_depth.len() - 1
    }

    /// A slot for a new job, and its place among the begun ones at its depth.
    pub async fn admit(self: &Arc<Self>, depth: usize) -> Option<(OwnedSemaphorePermit, Slot)> {
        let place = Arc::clone(self.begun_at_depth.get(depth)?).acquire_owned().await.ok()?;
        Some((place, self.take(if depth == 0 { Priority::New } else { Priority::Begun }).await))
    }

    /// Cancel-safe: a slot that was handed to a dropped call goes to the next in line.
    pub async fn take(self: &Arc<Self>, priority: Priority) -> Slot {
        let receiver = {
            let mut queues = self.queues.lock();
            if queues.free > 0 {
                queues.free -= 1;
                return Slot(Some(Arc::clone(self)));
            }
            let (sender, receiver) = oneshot::channel();
            match priority {
                Priority::Begun => queues.begun.push_back(sender),
                Priority::New => queues.new.push_back(sender),
            }
            receiver
        };
        // The sender lives in `self`, and leaves it only to send.
        receiver.await.unwrap_or(Slot(None))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some(slots) = self.0.take() else { return };
        loop {
            let mut queues = slots.queues.lock();
            let Some(next) = queues.begun.pop_front().or_else(|| queues.new.pop_front()) else {
                queues.free += 1;
                return;
            };
            drop(queues);
            match next.send(Slot(Some(Arc::clone(&slots)))) {
                Ok(()) => return,
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }
}
