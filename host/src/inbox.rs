//! Questions that wait for a program, rather than a terminal, to answer them.

use anyhow::Context;
use tokio::sync::oneshot;
use tokio_util::sync::CancellationToken;

use crate::question::Question;
use crate::text;
use parking_lot::Mutex;

#[derive(Default)]
pub struct Inbox {
    waiting: Mutex<Vec<(Question, oneshot::Sender<String>)>>,
    closed: CancellationToken,
}

impl Inbox {
    /// The question is open from this call until it is answered or the future is dropped.
    pub fn post(&self, question: &Question) -> impl Future<Output = Option<String>> {
        let (sender, answer) = oneshot::channel();
        self.waiting.lock().push((question.clone(), sender));
        async { self.closed.run_until_cancelled(answer).await?.ok() }
    }

    /// Oldest first.
    pub fn open(&self) -> Vec<Question> {
        let waiting = self.waiting.lock();
        let open = waiting.iter().filter(|(_, asker)| !asker.is_closed());
        open.map(|(question, _)| question.clone()).collect()
    }

    /// An answer that does not fit leaves the question open.
    pub fn answer(&self, id: &str, typed: &str) -> anyhow::Result<()> {
        let mut waiting = self.waiting.lock();
        waiting.retain(|(_, asker)| !asker.is_closed());
        let ids = waiting.iter().map(|(question, _)| question.id.as_str());
        let found =
            ids.clone().position(|open| open == id).with_context(|| match waiting.len() {
                0 => format!("`{id}` is no open question; wait until the run asks one"),
                _ => format!("`{id}` is no open question; {}", text::suggest(id, ids)),
            })?;
        let (question, _) = &waiting[found];
        let answer = question.require_fit(typed)?;
        let (_, asker) = waiting.remove(found);
        asker.send(answer).ok().context("the run has just stopped; resume it, and answer then")
    }

    /// Nobody will answer any more, so the run pauses for what it asks.
    pub fn close(&self) {
        self.closed.cancel();
    }
}
