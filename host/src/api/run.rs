//! A run in progress.

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::{fmt, panic};

use anyhow::Context;
use async_trait::async_trait;

use super::{Error, Event, Outcome, Question};
use crate::event::{self, Observer};
use crate::halt::Halt;
use crate::inbox::Inbox;
use crate::manager::{Control, Manager, Order};
use crate::project::Machine;
use crate::run::Conclusion;

/// A run in progress, and an iterator over its events that blocks until the next one.
///
/// Events queue up until they are read, so a slow reader never holds up the run. Dropping it
/// cancels the run, and blocks until its processes are gone.
#[derive(Debug)]
#[must_use = "dropping a run cancels it"]
pub struct Run {
    events: mpsc::IntoIter<Event>,
    handle: Handle,
    /// Taken by `wait`.
    thread: Option<JoinHandle<anyhow::Result<Conclusion>>>,
}

/// Answers or cancels a [`Run`] from any thread.
#[derive(Clone)]
pub struct Handle {
    halt: Arc<Halt>,
    inbox: Arc<Inbox>,
}

struct Embedder {
    events: mpsc::Sender<Event>,
    /// `None` unless the run is interactive.
    inbox: Option<Arc<Inbox>>,
}

impl Run {
    /// `order` may block, so it is called on the run's thread.
    pub(super) fn spawn(
        machine: Machine,
        is_interactive: bool,
        order: impl FnOnce(&Machine, &dyn Observer) -> anyhow::Result<Order> + Send + 'static,
    ) -> Result<Self, Error> {
        const NO_THREAD: &str = "cannot start the run's threads; raise `ulimit -u` and `ulimit -n`";

        let handle = Handle { halt: Arc::default(), inbox: Arc::default() };
        let (sender, events) = mpsc::channel();
        let inbox = is_interactive.then(|| Arc::clone(&handle.inbox));
        let embedder = Arc::new(Embedder { events: sender, inbox });
        let control = Control::new(embedder, Arc::clone(&handle.halt));
        // A runtime of its own lets the caller have any other, or none.
        let thread = thread::Builder::new().name("planbox".to_owned()).spawn(move || {
            let runtime = tokio::runtime::Runtime::new().context(NO_THREAD)?;
            let order = order(&machine, &*control)?;
            runtime.block_on(Manager::new(machine).run(order, &control))
        });
        let thread = thread.context(NO_THREAD).map_err(Error::new)?;
        Ok(Self { events: events.into_iter(), handle, thread: Some(thread) })
    }

    /// A way to answer or cancel the run while its events are read.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Blocks until the run ends, and drops the events that are unread. As nobody sees its
    /// questions any more, one that is open or comes later pauses the run.
    ///
    /// # Errors
    ///
    /// If there is no report: the plan's file, a folder or the configuration could not be used,
    /// or a resume was refused.
    pub fn wait(mut self) -> Result<Outcome, Error> {
        self.handle.inbox.close();
        self.events.by_ref().for_each(drop);
        let ended = self.thread.take().expect("`wait` consumes the run").join();
        ended.unwrap_or_else(|bug| panic::resume_unwind(bug)).map(Outcome::new).map_err(Error::new)
    }
}

impl Iterator for Run {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        self.events.next()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        if let Some(thread) = self.thread.take() {
            self.handle.cancel();
            _ = thread.join();
        }
    }
}

impl Handle {
    /// Answers the open [`Question`] with this id.
    ///
    /// # Errors
    ///
    /// If there is none, or the answer is not among its choices. The question then stays open.
    pub fn answer(&self, id: &str, answer: &str) -> Result<(), Error> {
        self.inbox.answer(id, answer).map_err(Error::new)
    }

    /// Ends the running attempts where they are. The run is then
    /// [paused](crate::Status::Paused), and can be resumed.
    pub fn cancel(&self) {
        self.halt.interrupt();
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle").finish_non_exhaustive()
    }
}

#[async_trait]
impl Observer for Embedder {
    fn observe(&self, event: event::Event) {
        Event::translate(event, |event| _ = self.events.send(event));
    }

    fn is_present(&self) -> bool {
        self.inbox.is_some()
    }

    fn may_grant(&self) -> bool {
        false
    }

    async fn ask(&self, question: &crate::question::Question) -> Option<String> {
        let answer = self.inbox.as_ref()?.post(question);
        _ = self.events.send(Event::Question(Question::new(question.clone())));
        answer.await
    }
}
