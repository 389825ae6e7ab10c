//! Starts, resumes, finds and stops runs, for the command line, MCP and the Rust API alike.

mod answer;
mod cancel;
pub mod clean;
mod control;
mod earlier;
mod forecast;
mod import;
mod order;
mod remote;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

pub use answer::answer;
pub use cancel::cancel;
pub use control::Control;
pub use earlier::Earlier;
pub use forecast::forecast;
pub use import::{check, import};
pub use order::Order;

use crate::event::Observer;
use crate::project::Machine;
use crate::run::{Conclusion, Launch, Route, direct};

/// `O` is what watches each of its runs.
pub struct Manager<O> {
    machine: Machine,
    route: Route,
    /// The latest of each run, by its workspace.
    launches: Mutex<HashMap<PathBuf, Arc<Control<O>>>>,
}

impl<O: Observer + 'static> Manager<O> {
    pub fn new(machine: Machine) -> Self {
        Self { machine, route: direct, launches: Mutex::default() }
    }

    /// An error means that there is no report.
    pub async fn run(&self, order: Order, control: &Arc<Control<O>>) -> anyhow::Result<Conclusion> {
        let ending = self.launch(order, control).await;
        control.end(ending.as_ref());
        ending
    }

    async fn launch(&self, order: Order, control: &Arc<Control<O>>) -> anyhow::Result<Conclusion> {
        let (machine, route) = (&self.machine, self.route);
        let order::Ready { checked, flags, workspace, intent, folder: _temporary } =
            order.prepare(machine, &**control).await?;
        self.launches.lock().insert(workspace.path().to_owned(), Arc::clone(control));
        let (observer, halt) = (control.clone(), Arc::clone(&control.halt));
        Launch { machine, flags, workspace, intent, observer, halt, route }.run(checked).await
    }

    /// Leaves the run to go on alone. Gives its workspace once it has begun, and `None` if it
    /// ended before that.
    pub async fn start(
        self: &Arc<Self>,
        order: Order,
        control: &Arc<Control<O>>,
    ) -> Option<PathBuf> {
        let (manager, running, ending) =
            (Arc::clone(self), Arc::clone(control), Arc::clone(control));
        let run = tokio::spawn(async move { _ = manager.run(order, &running).await });
        tokio::spawn(async move { run.await.map_err(|panic| ending.end(Err(&panic.into()))) });
        let workspace = control.begun().await;
        if workspace.is_none() {
            self.launches.lock().retain(|_, known| !Arc::ptr_eq(known, control));
        }
        workspace
    }

    /// The run's latest launch by this manager.
    pub fn find(&self, workspace: &Path) -> Option<Arc<Control<O>>> {
        self.launches.lock().get(workspace).cloned()
    }

    pub fn running(&self, workspace: &Path) -> Option<Arc<Control<O>>> {
        self.find(workspace).filter(|control| control.is_running())
    }

    /// Returns when the run's processes are gone, whichever process drives it.
    pub async fn cancel(&self, workspace: &Path) -> anyhow::Result<()> {
        match self.running(workspace) {
            Some(control) => control.stop().await,
            None => _ = cancel(&self.machine, workspace).await?,
        }
        Ok(())
    }

    /// Leaves every run paused, with its report written.
    pub async fn stop_all(&self) {
        let launches = std::mem::take(&mut *self.launches.lock());
        futures::future::join_all(launches.values().map(|control| control.stop())).await;
    }
}
