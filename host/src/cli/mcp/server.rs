//! The runs of one server, which go on between the calls that start and follow them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{anyhow, bail, ensure};

use super::live::Live;
use super::scope::Scope;
use crate::engine::{self, Conclusion, Intent, Launch, Purpose, Request};
use crate::sync::Mutex;
use crate::workspace::journal::Flags;
use crate::workspace::runs;

/// A tool's result lands in a model's context.
const MAX_ERRORS_SHOWN: usize = 30;

pub struct Server {
    pub scope: Scope,
    /// The latest launch of each, by its workspace.
    runs: Mutex<HashMap<PathBuf, Arc<Live>>>,
}

impl Server {
    pub fn new(scope: Scope) -> Self {
        Self { scope, runs: Mutex::default() }
    }

    pub fn launch(&self, workspace: &Path) -> Option<Arc<Live>> {
        self.runs.lock().get(workspace).cloned()
    }

    /// The run's launch, if this server drives it now.
    pub fn running(&self, workspace: &Path) -> Option<Arc<Live>> {
        self.launch(workspace).filter(|live| live.is_running())
    }

    /// Gives the workspace once the run has begun. A plan that is refused leaves none.
    pub async fn start(&self, request: Request) -> anyhow::Result<PathBuf> {
        let (live, machine) = (Arc::new(Live::default()), self.scope.machine.clone());
        let checked = engine::check(&machine, &request, Purpose::Run, &*live).await?;
        if checked.casts.is_none() {
            return Err(refusal(&live));
        }
        // Never the plan's `workspace_dir`, by which it could write anywhere with no grant.
        let workspace = runs::create(self.scope.root(), &checked.plan.name)?;
        let path = workspace.path().to_owned();
        let (audience, halt) = (Arc::clone(&live), Arc::clone(&live.halt));
        let run = async move {
            let (flags, intent) = (request.flags, Intent::Run);
            Launch { machine: &machine, flags, workspace, intent, audience, halt }
                .run(checked)
                .await
        };
        self.drive(&path, live, run).await.map(|()| path)
    }

    pub async fn resume(
        &self,
        workspace: &Path,
        flags: Flags,
        answers: Vec<(String, String)>,
    ) -> anyhow::Result<()> {
        ensure!(self.running(workspace).is_none(), "it is running; `follow` or `cancel` it");
        let (live, machine) = (Arc::new(Live::default()), self.scope.machine.clone());
        let earlier = self.scope.earlier(workspace, flags, &*live)?;
        let (audience, halt) = (Arc::clone(&live), Arc::clone(&live.halt));
        let run = async move { earlier.resume(&machine, &answers, audience, halt).await };
        self.drive(workspace, live, run).await
    }

    /// Leaves `run` to go on alone, once it has got past its checks.
    async fn drive(
        &self,
        workspace: &Path,
        live: Arc<Live>,
        run: impl Future<Output = anyhow::Result<Conclusion>> + Send + 'static,
    ) -> anyhow::Result<()> {
        self.runs.lock().insert(workspace.to_owned(), Arc::clone(&live));
        let (run, ending) = (tokio::spawn(run), Arc::clone(&live));
        tokio::spawn(async move { ending.end(run.await.unwrap_or_else(|bug| Err(bug.into()))) });
        live.until(|state| state.has_started || state.has_ended).await;
        if !live.state.borrow().has_started {
            self.runs.lock().remove(workspace);
            bail!(refusal(&live));
        }
        Ok(())
    }

    /// Returns when the run's processes are gone, whoever drives it.
    pub async fn cancel(&self, workspace: &Path) -> anyhow::Result<()> {
        match self.running(workspace) {
            Some(live) => stop(&live).await,
            None => _ = engine::cancel(workspace).await?,
        }
        Ok(())
    }

    /// Leaves every run paused, with its report written.
    pub async fn stop_all(&self) {
        let runs = self.runs.take();
        futures::future::join_all(runs.values().map(|live| stop(live))).await;
    }
}

async fn stop(live: &Live) {
    live.halt.interrupt();
    live.until(|state| state.has_ended).await;
}

/// Why a launch never began.
fn refusal(live: &Live) -> anyhow::Error {
    let state = live.state.borrow();
    let errors = state.problems.iter().filter(|problem| problem.is_error());
    let errors: String = errors.take(MAX_ERRORS_SHOWN).map(|it| format!("\n- {it}")).collect();
    if errors.is_empty() {
        return anyhow!(state.notes.join("\n"));
    }
    anyhow!(
        "the plan was refused, and nothing ran:{errors}\nMend the plan. Only the user can change \
         --allow, --skills and --project-root, where they start `planbox mcp`."
    )
}
