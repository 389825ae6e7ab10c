//! An attempt's time-out, which leaves out the waits that are no fault of the plugin's.

use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// How often a clock that stands still with no time left is looked at again.
const MIN_WAIT: Duration = Duration::from_millis(5);

#[derive(Debug)]
pub struct Clock {
    allowed: Duration,
    time: Mutex<Time>,
}

#[derive(Debug, Clone, Copy)]
struct Time {
    used: Duration,
    /// `None` while it stands still.
    running_since: Option<Instant>,
}

impl Time {
    fn used(self) -> Duration {
        self.used + self.running_since.map_or(Duration::ZERO, |since| since.elapsed())
    }
}

impl Clock {
    pub fn start(allowed: Duration, used: Duration) -> Self {
        let time = Time { used, running_since: Some(Instant::now()) };
        Self { allowed, time: Mutex::new(time) }
    }

    pub fn used(&self) -> Duration {
        self.time.lock().used()
    }

    pub fn stand_still(&self, still: bool) {
        let mut time = self.time.lock();
        *time = Time { used: time.used(), running_since: (!still).then(Instant::now) };
    }

    pub async fn standing_still<T>(&self, wait: impl Future<Output = T>) -> T {
        self.stand_still(true);
        let result = wait.await;
        self.stand_still(false);
        result
    }

    /// Returns when the time is used up, with how much that was.
    pub async fn timed_out(&self) -> Duration {
        loop {
            let time = *self.time.lock();
            match self.allowed.saturating_sub(time.used()) {
                Duration::ZERO if time.running_since.is_some() => return self.allowed,
                left => tokio::time::sleep(left.max(MIN_WAIT)).await,
            }
        }
    }
}
