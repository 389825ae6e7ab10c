//! What a run that is not going has left with its workers.

use std::path::Path;

use anyhow::Context;

use crate::config::{Config, Workers};
use crate::history::History;
use crate::paths;
use crate::project::{Machine, own_runs};
use crate::remote::{self, Objects, Patience};

/// Stops what workers still do for a run that was killed. Gives how many dispatches it had open.
pub async fn cancel_dispatches(machine: &Machine, workspace: &Path) -> anyhow::Result<usize> {
    let Some(history) = History::load(workspace).ok().filter(|it| !it.dispatches.is_empty()) else {
        return Ok(0);
    };
    let cancelled = async {
        let queue = remote::open_queue(
            &config_of(machine, workspace, &history)?,
            &machine.environment,
            "planbox cancel",
        )
        .await?;
        anyhow::Ok(
            futures::future::try_join_all(history.dispatches.keys().map(|&id| queue.cancel(id)))
                .await?
                .len(),
        )
    };
    cancelled.await.context("the run has stopped, but its workers may go on")
}

/// Gives how many bytes the store had.
pub async fn remove_objects(machine: &Machine, workspace: &Path) -> anyhow::Result<u64> {
    let history = History::load(workspace)?;
    let Some(run) = history.stored_as else { return Ok(0) };
    let store =
        remote::open_store(&config_of(machine, workspace, &history)?, &machine.environment).await?;
    Ok(Objects { store, patience: Patience::none().into(), run }.remove_all().await?)
}

fn config_of(
    machine: &Machine,
    workspace: &Path,
    History { started, .. }: &History,
) -> anyhow::Result<Workers> {
    let workspace = workspace.canonicalize()?;
    let project = paths::normalise(&workspace.join(&started.project_root));
    // Anyone can write a journal, and a configuration says where the user's keys are sent.
    let is_own = own_runs::is_remembered(machine, &workspace, &project, &started.flags);
    let named = started.flags.authority.config.as_deref().filter(|_| is_own);
    Config::load(&machine.user, Some(&project), named)?.workers.context(remote::UNCONFIGURED)
}
