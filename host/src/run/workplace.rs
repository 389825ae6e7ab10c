//! Where attempts work: the project, the copy of a run with `--branch`, or that of an instance.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use crate::attempt::{Executor, Worker};
use crate::capability::Host;
use crate::journal::Line;
use crate::landing::Target;

/// How requests reach a worker.
pub type Route = fn(Worker) -> Arc<dyn Executor>;

pub struct Workplace {
    /// Also for policies and helpers, which always run in this process.
    pub host: Arc<Host>,
    /// Takes the requests for skills and validators.
    pub executor: Arc<dyn Executor>,
    /// For the changes of isolated instances that start from here.
    pub target: Arc<Target>,
    /// The isolated instance whose copy it is.
    pub owner: Option<Owner>,
    /// If its requests go to workers, in place of `executor`.
    pub remote: Option<Remote>,
}

/// Makes a copy one that only workers work in.
pub struct Remote {
    pub label: String,
    /// One dispatch has the copy at a time, since each brings all of it back.
    pub turn: tokio::sync::Mutex<()>,
}

pub struct Owner {
    pub instance: Line,
    /// The `copied` line. Baselines from before it are of another copy.
    pub since: Line,
    /// Whether it began with changes that an earlier try at the instance had left.
    pub has_kept_changes: bool,
    /// The rules that child tasks have passed here, as the journal holds them.
    pub child_rules: Mutex<Vec<Value>>,
}

impl Owner {
    /// Whether the edits of the instance within it that began at `line` may still wait to land.
    pub fn may_hold(&self, line: Line) -> bool {
        self.has_kept_changes || line > self.since
    }
}

pub fn direct(worker: Worker) -> Arc<dyn Executor> {
    Arc::new(worker)
}
