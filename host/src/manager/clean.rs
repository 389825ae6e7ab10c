//! Removing runs that are over.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, fs};

use anyhow::{Context, ensure};
use jiff::Timestamp;

use super::remote;
use crate::paths;
use crate::project::Machine;
use crate::view::{self, Run, RunState};
use crate::workspace::{Workspace, runs};

/// Which of a project's runs are old enough to go.
pub struct Choice {
    /// How many of the newest stay.
    pub keep: usize,
    /// Since the run last did anything.
    pub older_than: Duration,
}

pub struct OldRun {
    pub workspace: PathBuf,
    /// Its size in bytes, or why it must stay.
    pub verdict: Result<u64, Spared>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Spared {
    Running,
    Paused,
    Crashed,
    HoldsChanges,
    Damaged,
}

/// Newest first.
pub fn old_runs(project: &Path, choice: &Choice) -> Vec<OldRun> {
    let now = Timestamp::now();
    let is_old = |run: &view::Listed| {
        now.duration_since(run.last_active).unsigned_abs() >= choice.older_than
    };
    let judge = |run: view::Listed| {
        let spared = match run.status {
            Some(RunState::Running) => Some(Spared::Running),
            _ => reason_to_spare(&run.workspace),
        };
        let verdict = spared.map_or_else(|| Ok(paths::size_of(&run.workspace)), Err);
        OldRun { workspace: run.workspace, verdict }
    };
    // A link in a cloned project must not lead to the runs of another.
    let is_own =
        |run: &view::Listed| runs::named(project, &runs::name_of(&run.workspace)).is_some();
    view::list(project)
        .into_iter()
        .filter(is_own)
        .skip(choice.keep)
        .filter(is_old)
        .map(judge)
        .collect()
}

/// Looks at the run once more under its lock, since it may have been resumed meanwhile.
/// Gives how many bytes it had in its workers' store.
pub async fn remove(machine: &Machine, workspace: &Path) -> anyhow::Result<u64> {
    let _lock = Workspace::open(workspace)?;
    ensure!(reason_to_spare(workspace).is_none(), "{} has changed meanwhile", workspace.display());
    let stored = remote::remove_objects(machine, workspace).await;
    let stored = stored.with_context(|| {
        format!("{} stays, since its objects cannot be removed", workspace.display())
    })?;
    paths::remove_folder(workspace);
    fs::remove_dir_all(workspace)
        .or_else(|error| if paths::is_missing(&error) { Ok(()) } else { Err(error) })
        .with_context(|| format!("cannot remove all of {}", workspace.display()))?;
    Ok(stored)
}

fn reason_to_spare(workspace: &Path) -> Option<Spared> {
    let Ok(run) = Run::open(workspace) else { return Some(Spared::Damaged) };
    match run.state() {
        // It has no recorded end, and the lock may be this process's own.
        RunState::Running | RunState::Crashed => Some(Spared::Crashed),
        RunState::Paused => Some(Spared::Paused),
        _ if !run.losses().is_empty() => Some(Spared::Damaged),
        _ => run.holds_unlanded_changes().then_some(Spared::HoldsChanges),
    }
}

impl fmt::Display for Spared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Running => "it is running",
            Self::Paused => "it is paused",
            Self::Crashed => "it crashed, and can be resumed",
            Self::HoldsChanges => "it holds changes that did not land",
            Self::Damaged => "its record cannot be read, so it may hold unfinished work",
        })
    }
}
