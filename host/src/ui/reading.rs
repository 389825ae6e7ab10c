//! The project's runs, each read only as far as it has changed. All of this blocks.

use std::collections::{HashMap, VecDeque};
use std::path::PathBuf;
use std::time::SystemTime;

use anyhow::Context;
use parking_lot::Mutex;

use crate::view::{self, Listed, Run, RunState};
use crate::workspace::{JOURNAL, runs};

/// How many runs stay in memory.
const MAX_OPEN: usize = 4;

pub struct Runs {
    project: PathBuf,
    /// The most recently read first.
    open: Mutex<VecDeque<Run>>,
    /// Those that had stopped, each with when its journal was last written.
    listed: Mutex<HashMap<PathBuf, (SystemTime, Listed)>>,
}

impl Runs {
    pub fn new(project: PathBuf) -> Self {
        Self { project, open: Mutex::default(), listed: Mutex::default() }
    }

    pub fn workspace(&self, name: &str) -> anyhow::Result<PathBuf> {
        runs::named(&self.project, name)
            .with_context(|| format!("this project has no run `{name}`; it may have been removed"))
    }

    pub fn list(&self) -> Vec<Listed> {
        let mut known = self.listed.lock();
        let mut earlier = std::mem::take(&mut *known);
        view::list_with(&self.project, |workspace| {
            runs::named(&self.project, &runs::name_of(&workspace))?;
            let written = workspace.join(JOURNAL).metadata().ok()?.modified().ok()?;
            let unchanged = earlier.remove(&workspace).filter(|(then, _)| *then == written);
            let listed = unchanged.map(|(_, listed)| listed).or_else(|| Listed::of(workspace))?;
            if listed.status != Some(RunState::Running) {
                known.insert(listed.workspace.clone(), (written, listed.clone()));
            }
            Some(listed)
        })
    }

    /// Looks at the run as it stands now.
    pub fn read<T>(&self, name: &str, look: impl FnOnce(&Run) -> T) -> anyhow::Result<T> {
        let (workspace, mut open) = (self.workspace(name)?, self.open.lock());
        let known = open.iter().position(|run| run.path() == workspace);
        let run = known
            .and_then(|at| open.remove(at))
            .map_or_else(|| Run::open(&workspace), Run::refresh)?;
        let seen = look(&run);
        open.push_front(run);
        open.truncate(MAX_OPEN);
        Ok(seen)
    }
}
