//! The runs of one server, which go on between the calls that start and follow them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{anyhow, ensure};
use parking_lot::Mutex;
use serde_json::Value;

use super::live::{self, Live};
use super::scope::Scope;
use super::status;
use crate::check::PlanRequest;
use crate::journal::Flags;
use crate::manager::{Control, Manager, Order};
use crate::view::Run;

/// A tool's result lands in a model's context.
const MAX_ERRORS_SHOWN: usize = 30;

pub struct Server {
    pub scope: Scope,
    pub runs: Arc<Manager<Live>>,
    /// The run that was last looked at, so that following it reads only its new lines.
    seen: Mutex<Option<Run>>,
}

impl Server {
    pub fn new(scope: Scope) -> Self {
        Self { runs: Manager::new(scope.machine.clone()).into(), scope, seen: Mutex::default() }
    }

    /// Gives the workspace once the run has begun.
    pub async fn start(&self, request: PlanRequest) -> anyhow::Result<PathBuf> {
        self.launch(Order::RunInProject(request), Live::default()).await
    }

    pub async fn resume(
        &self,
        workspace: &Path,
        flags: Flags,
        answers: Vec<(String, String)>,
    ) -> anyhow::Result<()> {
        ensure!(self.runs.running(workspace).is_none(), "it is running; `follow` or `cancel` it");
        let live = Live::default();
        let earlier = self.scope.earlier(workspace, flags, &live)?;
        self.launch(Order::Resume(earlier.into(), answers), live).await.map(drop)
    }

    async fn launch(&self, order: Order, live: Live) -> anyhow::Result<PathBuf> {
        let launch = Control::new(live.into(), Arc::default());
        self.runs.start(order, &launch).await.ok_or_else(|| refusal(&launch))
    }

    /// Where a run stands, with the output of `task`. It blocks while the journal is read.
    pub fn status(&self, workspace: &Path, task: Option<&str>) -> anyhow::Result<Value> {
        let launch = self.runs.find(workspace);
        // Looked at first: a run that this server drives has not ended until it has let go of it.
        let is_driven = launch.as_ref().is_some_and(|launch| launch.is_running());
        let seen = self.seen.lock().take().filter(|run| run.path() == workspace);
        let run = seen.map_or_else(|| Run::open(workspace), Run::refresh)?;
        let status = status::of(&run, launch.as_deref(), is_driven, task);
        *self.seen.lock() = Some(run);
        status
    }
}

/// Why a launch never began.
fn refusal(launch: &Control<Live>) -> anyhow::Error {
    let notes = live::notes(launch);
    let state = launch.observer.state.borrow();
    let errors = state.problems.iter().filter(|problem| problem.is_error());
    let errors: String = errors.take(MAX_ERRORS_SHOWN).map(|it| format!("\n- {it}")).collect();
    if errors.is_empty() {
        return anyhow!(notes.join("\n"));
    }
    anyhow!(
        "the plan was refused, and nothing ran:{errors}\nMend the plan. Only the user can change \
         --allow, --skills and --project-root, where they start `planbox mcp`."
    )
}
