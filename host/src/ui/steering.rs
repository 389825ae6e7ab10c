//! What the page may do to a run. None of it can give a grant.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::bail;
use async_trait::async_trait;
use parking_lot::Mutex;
use serde::Deserialize;

use crate::event::{Event, Observer};
use crate::journal::Flags;
use crate::manager::{self, Control, Earlier, Manager, Order};
use crate::project::Machine;
use crate::question::Question;
use crate::view::Run;

pub struct Steering {
    machine: Machine,
    project: PathBuf,
    manager: Arc<Manager<Errors>>,
}

/// The only flags that a resume from the page can have, besides those that the run remembers.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resume {
    accept: Vec<String>,
    skip: Vec<String>,
    redo: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    id: String,
    text: String,
}

/// Keeps why the checks refused a plan. The page reads all else from the journal.
#[derive(Default)]
struct Errors(Mutex<Vec<String>>);

impl Steering {
    pub fn new(machine: &Machine, project: &Path) -> Self {
        let machine = Machine { owns_process: false, ..machine.clone() };
        Self { manager: Manager::new(machine.clone()).into(), machine, project: project.into() }
    }

    /// A run that has stopped is resumed with the answer.
    pub async fn answer(
        &self,
        workspace: &Path,
        Answer { id, text }: Answer,
    ) -> anyhow::Result<()> {
        let run = tokio::task::block_in_place(|| Run::open(workspace))?;
        if manager::answer(&self.machine, &run, &id, &text).await? {
            return Ok(());
        }
        self.start(workspace, Flags::default(), vec![(id, text)]).await
    }

    pub async fn resume(&self, workspace: &Path, asked: Resume) -> anyhow::Result<()> {
        let Resume { accept, skip, redo } = asked;
        self.start(workspace, Flags { accept, skip, redo, ..Flags::default() }, Vec::new()).await
    }

    pub async fn cancel(&self, workspace: &Path) -> anyhow::Result<()> {
        self.manager.cancel(workspace).await
    }

    pub async fn stop_all(&self) {
        self.manager.stop_all().await;
    }

    async fn start(
        &self,
        workspace: &Path,
        flags: Flags,
        answers: Vec<(String, String)>,
    ) -> anyhow::Result<()> {
        let control = Control::<Errors>::new(Arc::default(), Arc::default());
        let lock =
            || Earlier::lock(&self.machine, workspace, Some(&self.project), flags, &*control);
        let order = Order::Resume(tokio::task::block_in_place(lock)?.into(), answers);
        if self.manager.start(order, &control).await.is_none() {
            let errors = std::mem::take(&mut *control.observer.0.lock());
            bail!(Vec::from_iter(errors.into_iter().chain(control.cause())).join("\n"));
        }
        Ok(())
    }
}

#[async_trait]
impl Observer for Errors {
    fn observe(&self, event: Event) {
        if let Event::Checked { problems, .. } = event {
            let errors = problems.iter().filter(|problem| problem.is_error());
            self.0.lock().extend(errors.map(ToString::to_string));
        }
    }

    /// An answer from the page comes as one from any other process does.
    fn is_present(&self) -> bool {
        false
    }

    async fn ask(&self, _: &Question) -> Option<String> {
        None
    }
}
