//! One launch, as whoever ordered it holds it.

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::watch;

use crate::event::{Event, Observer};
use crate::halt::Halt;
use crate::question::Question;
use crate::run::Conclusion;

pub struct Control<O> {
    pub observer: Arc<O>,
    pub halt: Arc<Halt>,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Progress {
    /// Known once the plan has passed its checks and begun.
    workspace: Option<PathBuf>,
    has_ended: bool,
    cause: Option<String>,
}

impl<O> Control<O> {
    pub fn new(observer: Arc<O>, halt: Arc<Halt>) -> Arc<Self> {
        Arc::new(Self { observer, halt, progress: watch::Sender::default() })
    }

    pub fn is_running(&self) -> bool {
        !self.progress.borrow().has_ended
    }

    /// Why it paused, or ended with an error.
    pub fn cause(&self) -> Option<String> {
        self.progress.borrow().cause.clone()
    }

    pub async fn ended(&self) {
        _ = self.progress.subscribe().wait_for(|progress| progress.has_ended).await;
    }

    /// Returns when the run has paused.
    pub async fn stop(&self) {
        self.halt.interrupt();
        self.ended().await;
    }

    pub(super) async fn begun(&self) -> Option<PathBuf> {
        let mut changes = self.progress.subscribe();
        let progress = changes.wait_for(|it| it.workspace.is_some() || it.has_ended).await;
        progress.ok()?.workspace.clone()
    }

    pub(super) fn end(&self, ending: Result<&Conclusion, &anyhow::Error>) {
        let cause = match ending {
            Ok(conclusion) => conclusion.pause.as_ref().map(|pause| pause.message.clone()),
            Err(error) => Some(format!("{error:#}")),
        };
        self.progress.send_modify(|progress| (progress.has_ended, progress.cause) = (true, cause));
    }
}

#[async_trait]
impl<O: Observer> Observer for Control<O> {
    fn observe(&self, event: Event) {
        if let Event::Started { workspace, .. } = &event {
            self.progress.send_modify(|progress| progress.workspace = Some(workspace.clone()));
        }
        self.observer.observe(event);
    }

    fn is_present(&self) -> bool {
        self.observer.is_present()
    }

    fn may_grant(&self) -> bool {
        self.observer.may_grant()
    }

    async fn ask(&self, question: &Question) -> Option<String> {
        self.observer.ask(question).await
    }
}
