//! A project's runs, each from the two ends of its journal.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;

use super::{Run, RunState};
use crate::history::{self, runs};
use crate::journal::Entry;

#[derive(Debug, Serialize)]
pub struct Listed {
    pub workspace: PathBuf,
    pub plan: String,
    /// `None` if the journal is damaged.
    pub status: Option<RunState>,
    pub started_at: Timestamp,
    pub tasks: usize,
}

/// The runs in the project's default folder, newest first.
pub fn list(project: &Path) -> Vec<Listed> {
    let listed = |workspace: PathBuf| {
        let started = history::opening(&workspace).ok()?;
        let status = match history::last_entry(&workspace) {
            Ok(Entry::Ended { status, .. }) => Some(status.into()),
            _ => Run::open(&workspace).ok().map(|run| run.state),
        };
        let (plan, started_at, tasks) = (started.plan_name, started.at, started.tasks.len());
        Some(Listed { workspace, plan, status, started_at, tasks })
    };
    runs::list(project).into_iter().rev().filter_map(listed).collect()
}
