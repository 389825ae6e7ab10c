//! A run that this server drives, as the tools that come later see it.

use async_trait::async_trait;
use tokio::sync::watch;

use crate::event::{Event, Observer};
use crate::inbox::Inbox;
use crate::manager::Control;
use crate::plan::Problem;
use crate::question::Question;
use crate::text;

const MAX_NOTICES: usize = 20;
const MAX_NEWS_BYTES: usize = 200;

#[derive(Default)]
pub struct Live {
    pub inbox: Inbox,
    pub state: watch::Sender<State>,
}

/// What the journal does not hold.
#[derive(Default)]
pub struct State {
    pub problems: Vec<Problem>,
    pub notices: Vec<String>,
    /// Only ever rises, as MCP wants of progress.
    pub steps: u32,
    /// The latest step.
    pub news: String,
}

/// The engine's notices, and then why the launch paused or broke off.
pub fn notes(launch: &Control<Live>) -> Vec<String> {
    launch.observer.state.borrow().notices.iter().cloned().chain(launch.cause()).collect()
}

impl State {
    fn take(&mut self, event: Event) {
        let news = match event {
            Event::Checked { problems, .. } => return self.problems = problems,
            Event::Notice { text } if self.notices.len() < MAX_NOTICES => {
                return self.notices.push(text);
            }
            Event::Started { plan, .. } => format!("{plan}: started"),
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
impl Observer for Live {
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
