//! One back-off for all the calls to an endpoint.
//!
//! A call that is turned away holds back the others too, and shows how many the server takes at
//! once: those that were still in flight. That limit creeps up again while calls succeed.

use std::time::Duration;

use tokio::sync::{Mutex, watch};
use tokio::time::{Instant, sleep_until};

#[derive(Debug)]
pub(super) struct Gate {
    /// Whoever holds this is next, so calls go through in the order of their arrival.
    queue: Mutex<()>,
    state: watch::Sender<State>,
}

#[derive(Debug)]
struct State {
    in_flight: usize,
    limit: usize,
    closed_until: Instant,
    successes: u64,
    /// Successes since the limit last changed.
    streak: usize,
    /// `successes` as of the last call that was turned away with no other in flight.
    alone_at: Option<u64>,
}

/// The right to have one request in flight.
pub(super) struct Permit<'a>(&'a Gate);

impl Gate {
    pub fn new() -> Self {
        let state = State {
            in_flight: 0,
            limit: usize::MAX,
            closed_until: Instant::now(),
            successes: 0,
            streak: 0,
            alone_at: None,
        };
        Self { queue: Mutex::new(()), state: watch::Sender::new(state) }
    }

    pub async fn enter(&self) -> Permit<'_> {
        let _first_in_line = self.queue.lock().await;
        let mut changes = self.state.subscribe();
        loop {
            let closed_until = {
                let room = changes.wait_for(|state| state.in_flight < state.limit).await;
                room.map_or_else(|_| Instant::now(), |state| state.closed_until)
            };
            if closed_until <= Instant::now() {
                self.state.send_modify(|state| state.in_flight += 1);
                return Permit(self);
            }
            sleep_until(closed_until).await;
        }
    }

    /// How many calls have succeeded. While it grows, being turned away only means "later".
    pub fn successes(&self) -> u64 {
        self.state.borrow().successes
    }
}

impl Permit<'_> {
    pub fn succeeded(self) {
        self.0.state.send_modify(|state| {
            state.successes += 1;
            state.streak += 1;
            if state.streak / 2 >= state.limit {
                (state.limit, state.streak) = (state.limit + 1, 0);
            }
        });
    }

    pub fn turned_away(self, wait: Duration) {
        self.0.state.send_modify(|state| {
            state.closed_until = state.closed_until.max(Instant::now() + wait);
            state.streak = 0;
            let others = state.in_flight - 1;
            if others > 0 {
                state.limit = state.limit.min(others);
            } else if state.alone_at.replace(state.successes) == Some(state.successes) {
                // Not even one call gets through, so their number is not the trouble.
                state.limit = usize::MAX;
            }
        });
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.in_flight -= 1);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// Lets in as many calls as the gate takes at once, up to ten.
    fn fill(gate: &Gate) -> Vec<Permit<'_>> {
        std::iter::from_fn(|| gate.enter().now_or_never()).take(10).collect()
    }

    #[tokio::test]
    async fn learns_the_servers_limit_and_then_tries_one_more() {
        let gate = Gate::new();
        let mut permits = fill(&gate);
        permits.drain(3..).for_each(|permit| permit.turned_away(Duration::ZERO));
        assert_eq!(fill(&gate).len(), 0);
        permits.into_iter().for_each(Permit::succeeded);
        assert_eq!(fill(&gate).into_iter().map(Permit::succeeded).count(), 3);
        assert_eq!(fill(&gate).len(), 4);
    }

    #[tokio::test]
    async fn an_outage_is_not_taken_for_a_limit() {
        let gate = Gate::new();
        let refuse_all =
            || fill(&gate).into_iter().map(|it| it.turned_away(Duration::ZERO)).count();
        assert_eq!([refuse_all(), refuse_all(), refuse_all()], [10, 1, 10]);
    }

    #[tokio::test]
    async fn one_back_off_holds_every_call() {
        let gate = Gate::new();
        gate.enter().await.turned_away(Duration::from_secs(60));
        assert_eq!(fill(&gate).len(), 0);
    }
}
