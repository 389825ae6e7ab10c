//! Job slots, and the clock of the attempt that holds one.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use crate::sync::Mutex;

/// How often a clock that stands still with no time left is looked at again.
const MIN_WAIT: Duration = Duration::from_millis(5);

/// The `--jobs` slots of a run, shared by its plan and all child plans.
#[derive(Debug)]
pub struct Slots(Mutex<Queues>);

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
    pub fn new(jobs: usize) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Queues { free: jobs, ..Queues::default() })))
    }

    /// Cancel-safe: a slot that was handed to a dropped call goes to the next in line.
    pub async fn take(self: &Arc<Self>, priority: Priority) -> Slot {
        let (sender, receiver) = oneshot::channel();
        {
            let mut queues = self.0.lock();
            if queues.free > 0 {
                queues.free -= 1;
                return Slot(Some(Arc::clone(self)));
            }
            match priority {
                Priority::Begun => queues.begun.push_back(sender),
                Priority::New => queues.new.push_back(sender),
            }
        }
        // The sender lives in `self`, and leaves it only to send.
        receiver.await.unwrap_or(Slot(None))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let Some(slots) = self.0.take() else { return };
        loop {
            let mut queues = slots.0.lock();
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

/// A running instance's job slot and time-out.
#[derive(Debug)]
pub struct Seat {
    slots: Arc<Slots>,
    slot: Mutex<Option<Slot>>,
    clock: Mutex<Clock>,
}

#[derive(Debug, Clone, Copy)]
struct Clock {
    allowed: Duration,
    used: Duration,
    /// `None` while it stands still.
    running_since: Option<Instant>,
}

impl Clock {
    fn start(allowed: Duration) -> Self {
        Self { allowed, used: Duration::ZERO, running_since: Some(Instant::now()) }
    }

    fn used(&self) -> Duration {
        self.used + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Seat {
    pub fn new(slots: Arc<Slots>, slot: Slot, allowed: Duration) -> Self {
        Self { slots, slot: Mutex::new(Some(slot)), clock: Mutex::new(Clock::start(allowed)) }
    }

    /// Gives the next step its whole time again.
    pub fn restart_clock(&self) {
        let mut clock = self.clock.lock();
        *clock = Clock::start(clock.allowed);
    }

    /// Stops or restarts the clock, for a wait that is no fault of the plugin's.
    pub fn stand_still(&self, still: bool) {
        let mut clock = self.clock.lock();
        *clock = Clock { used: clock.used(), running_since: (!still).then(Instant::now), ..*clock };
    }

    /// Waits for `work` with no job slot, and with the clock standing still.
    pub async fn away<T>(&self, work: impl Future<Output = T>) -> T {
        self.stand_still(true);
        drop(self.slot.take());
        let result = work.await;
        let slot = self.slots.take(Priority::Begun).await;
        *self.slot.lock() = Some(slot);
        self.stand_still(false);
        result
    }

    /// Resolves when the time is used up, with how much that was.
    pub async fn timed_out(&self) -> Duration {
        loop {
            let clock = *self.clock.lock();
            match clock.allowed.saturating_sub(clock.used()) {
                Duration::ZERO if clock.running_since.is_some() => return clock.allowed,
                left => tokio::time::sleep(left.max(MIN_WAIT)).await,
            }
        }
    }
}
