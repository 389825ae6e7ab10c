//! A run that this server drives, as the tools that come later see it.

use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::watch;

use crate::engine::Conclusion;
use crate::event::{Audience, Event, Question};
use crate::halt::Halt;
use crate::inbox::Inbox;
use crate::plan::Problem;
use crate::text;

const MAX_NOTES: usize = 20;
const MAX_NEWS_BYTES: usize = 200;

#[derive(Default)]
pub struct Live {
    pub halt: Arc<Halt>,
    pub inbox: Inbox,
    pub state: watch::Sender<State>,
}

/// What the journal does not hold.
#[derive(Default)]
pub struct State {
    pub problems: Vec<Problem>,
    /// The engine's notices, and why the run paused or broke off.
    pub notes: Vec<String>,
    pub has_started: bool,
    pub has_ended: bool,
    /// Only ever rises, as MCP wants of progress.
    pub steps: u32,
    /// The latest step.
    pub news: String,
}

impl Live {
    pub fn is_running(&self) -> bool {
        !self.state.borrow().has_ended
    }

    pub async fn until(&self, holds: impl FnMut(&State) -> bool) {
        _ = self.state.subscribe().wait_for(holds).await;
    }

    pub fn end(&self, ending: anyhow::Result<Conclusion>) {
        let note = match ending {
            Ok(conclusion) => conclusion.pause.map(|pause| pause.message),
            Err(error) => Some(format!("{error:#}")),
        };
        self.state.send_modify(|state| {
            state.notes.extend(note);
            state.has_ended = true;
        });
    }
}

impl State {
    fn take(&mut self, event: Event) {
        let news = match event {
            Event::Checked { problems, .. } => return self.problems = problems,
            Event::Notice { text } if self.notes.len() < MAX_NOTES => return self.notes.push(text),
            Event::Started { plan, .. } => {
                self.has_started = true;
                format!("{plan}: started")
            }
            Event::AttemptStarted { instance, attempt, .. } => {
                format!("{instance}: attempt {attempt}")
            }
            Event::Activity { instance, text, .. } => format!("{instance}: {text}"),
            Event::InstanceEnded { instance, status, .. } => format!("{instance}: {status}"),
            _ => return,
        };
        self.steps = self.steps.saturating_add(1);
        self.news = text::clip(&news, MAX_NEWS_BYTES).into_owned();
    }
}

#[async_trait]
impl Audience for Live {
    fn observe(&self, event: Event) {
        self.state.send_modify(|state| state.take(event));
    }

    fn is_present(&self) -> bool {
        true
    }

    fn may_grant(&self) -> bool {
        false
    }

    async fn ask(&self, question: &Question) -> Option<String> {
        let answer = self.inbox.post(question);
        // Wakes whoever follows the run.
        self.state.send_modify(|_| ());
        answer.await
    }
}
