//! Runs and plans as people see them: for `show`, `graph` and the page.
//!
//! A run is read from its journal alone, and nothing is changed. So it may be running, or may have
//! crashed. What is serialised here is `show --json`: add, but never rename.

pub mod advice;
mod clock;
mod detail;
pub mod graph;
mod instance;
mod listing;
mod output;
mod overview;
pub mod page;
mod patches;
mod state;
mod step;
mod task;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

pub use detail::{Allowance, AttemptView, Detail};
pub use instance::{InstanceView, Span, Spending};
pub use listing::{Listed, list, list_with};
pub use overview::Overview;
pub use state::{RunState, State};
pub use step::Step;
pub use task::{TaskReading, TaskView};

use crate::check::sub_plans;
use crate::history::History;
use crate::ids::InstanceName;
use crate::journal::{Portable, Stored};
use crate::plan::{Plan, Settings};
use crate::workspace::activity::{Activity, Latest};
use crate::{paths, workspace};
use clock::Clock;

/// A run as it stood when it was opened or refreshed.
pub struct Run {
    path: PathBuf,
    history: History,
    portable: Portable,
    /// As the latest launch read it.
    plan: Plan,
    state: RunState,
    clock: Clock,
    /// What the audit found wrong, by the name of the instance.
    flaws: HashMap<InstanceName, String>,
    activity: Latest,
}

impl Run {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        History::expect_at(path)?;
        let path = path.canonicalize()?;
        let was_held = workspace::is_running(&path);
        let mut run = Self::of(History::load(&path)?, path, was_held, Plan::default());
        run.plan = run.recorded_plan().unwrap_or_default();
        Ok(run)
    }

    /// The run as it stands now. Only the journal's new lines are read.
    pub fn refresh(self) -> anyhow::Result<Self> {
        let (launch, was_held) = (self.history.launch, workspace::is_running(&self.path));
        let mut run = Self::of(self.history.follow(&self.path)?, self.path, was_held, self.plan);
        if run.history.launch != launch {
            run.plan = run.recorded_plan().unwrap_or_default();
        }
        Ok(run)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn state(&self) -> RunState {
        self.state
    }

    /// When its latest `run` or `resume` began.
    pub fn launched_at(&self) -> Timestamp {
        self.history.started.at
    }

    fn of(history: History, path: PathBuf, was_held: bool, plan: Plan) -> Self {
        let started = &history.started;
        let state = match history.ended {
            Some((_, status, _)) => status.into(),
            // It may have ended or been resumed while its journal was read.
            None if was_held || workspace::is_running(&path) => RunState::Running,
            None => RunState::Crashed,
        };
        let portable = Portable::new(&paths::normalise(&path.join(&started.project_root)), &path);
        let clock = Clock::of(history.launches.clone(), state);
        let activity =
            if state == RunState::Running { Activity::read(&path) } else { Latest::new() };
        let flaws = history.reporting_errors.iter().map(|error| {
            let flaw = format!("{} is {}", error.expected_path.display(), error.reason);
            (InstanceName::new(&error.task_id, error.foreach_index), flaw)
        });
        let flaws = flaws.collect();
        Self { path, history, portable, plan, state, clock, flaws, activity }
    }

    fn recorded_plan(&self) -> anyhow::Result<Plan> {
        sub_plans::recorded_plan(&self.history.started, &Settings::default(), |it| self.load(it))
    }

    fn load(&self, stored: &Stored) -> anyhow::Result<Value> {
        Ok(self.portable.decode(self.history.blobs.load(stored)?))
    }
}
