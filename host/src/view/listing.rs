//! A project's runs, each from a quick pass over its journal.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::clock::Clock;
use super::{Run, RunState};
use crate::backend::Usage;
use crate::history::{self, Totals};
use crate::journal::Entry;
use crate::workspace::{self, JOURNAL, runs};

#[derive(Debug, Clone, Serialize)]
pub struct Listed {
    pub workspace: PathBuf,
    pub name: String,
    pub plan: String,
    /// `None` if the journal is damaged.
    pub status: Option<RunState>,
    pub started_at: Timestamp,
    pub tasks: usize,
    /// Without the time between its launches.
    pub duration_ms: u64,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    #[serde(skip)]
    pub last_active: Timestamp,
}

/// The runs in the project's default folder, newest first.
pub fn list(project: &Path) -> Vec<Listed> {
    list_with(project, Listed::of)
}

/// As [`list`], for a caller that may know a run from an earlier look.
pub fn list_with(project: &Path, read: impl FnMut(PathBuf) -> Option<Listed>) -> Vec<Listed> {
    let mut all = Vec::from_iter(runs::folders(project).into_iter().filter_map(read));
    all.sort_by(|a, b| (b.started_at, &b.workspace).cmp(&(a.started_at, &a.workspace)));
    all
}

impl Listed {
    /// `None` for a folder in which no run has begun.
    pub fn of(workspace: PathBuf) -> Option<Self> {
        let journal = workspace.join(JOURNAL).symlink_metadata().ok();
        let journal = journal.filter(|found| found.is_file() && found.len() > 0)?;
        let modified = journal.modified().ok()?.try_into().ok()?;
        let mut listed = Self {
            name: runs::name_of(&workspace).into_owned(),
            workspace,
            plan: String::new(),
            status: None,
            started_at: modified,
            tasks: 0,
            duration_ms: 0,
            usage: Usage::default(),
            last_active: modified,
        };
        // A damaged run is still listed, with no status.
        _ = listed.read();
        Some(listed)
    }

    fn read(&mut self) -> anyhow::Result<()> {
        let started = history::opening(&self.workspace)?;
        (self.plan, self.started_at, self.tasks) =
            (started.plan_name, started.at, started.tasks.len());
        let state = match history::last_entry(&self.workspace) {
            Ok(Entry::Ended { status, .. }) => status.into(),
            _ if workspace::is_running(&self.workspace) => RunState::Running,
            _ => Run::open(&self.workspace)?.state,
        };
        let Totals { launches, spent } = Totals::of(&self.workspace)?;
        self.last_active = launches.last().map_or(self.started_at, |&(_, latest)| latest);
        self.duration_ms = Clock::of(launches, state).end();
        (self.status, self.usage) = (Some(state), spent);
        Ok(())
    }
}
