//! What the tasks of one running plan share.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::Project;
use super::cast::{Cast, Inheritance};
use super::children::Bridge;
use super::finding::Finding;
use super::leftovers::Leftovers;
use super::reuse::Donor;
use super::work_tree::WorkTree;
use crate::capability::{Given, Identity, Services};
use crate::jobs::{Seat, Slot, Slots};
use crate::plan::{Output, Plan, TaskIndex};
use crate::sync::Mutex;
use crate::workspace::Layout;
use crate::workspace::history::History;
use crate::workspace::journal::{Line, TaskEnded};

/// How many instances at one depth may be waiting for children or a person, beside those that run.
const MAX_WAITING: usize = 128;

/// What the top plan and all child plans share.
pub struct Run {
    pub services: Arc<Services>,
    pub project: Project,
    pub slots: Arc<Slots>,
    /// Each depth has a cap of its own, so waiting parents can never shut out their children.
    pub live: Vec<Arc<Semaphore>>,
    pub instances: AtomicU64,
    pub donor: Option<Donor>,
    pub work_tree: WorkTree,
    pub leftovers: Leftovers,
    /// Instances that cannot be reused are only listed.
    pub is_forecast: bool,
    pub findings: Mutex<Vec<Finding>>,
    /// The entries of each `reuse: {files}` that this launch has resolved.
    pub watches: Mutex<BTreeSet<String>>,
    /// Whether the plan was made from a document, whose tasks stand when an earlier one runs again.
    pub is_imported: bool,
}

impl Run {
    pub fn new(
        services: Arc<Services>,
        project: Project,
        donor: Option<Donor>,
        work_tree: WorkTree,
    ) -> Self {
        let jobs = services
            .flags
            .jobs
            .map_or(project.config.jobs, usize::from)
            .min(Semaphore::MAX_PERMITS - MAX_WAITING);
        let live = (0..=project.config.limits.child_depth.min(u8::MAX.into()))
            .map(|_| Arc::new(Semaphore::new(jobs + MAX_WAITING)));
        Self {
            services,
            slots: Slots::new(jobs),
            live: live.collect(),
            project,
            instances: AtomicU64::new(0),
            donor,
            work_tree,
            leftovers: Leftovers::default(),
            is_forecast: false,
            findings: Mutex::default(),
            watches: Mutex::default(),
            is_imported: false,
        }
    }
}

/// The top plan, or the plan of one `tasks.run` call.
pub struct Stage {
    pub run: Arc<Run>,
    pub plan: Plan,
    pub casts: Vec<Cast>,
    /// Of each task that completed: one for each instance that did.
    pub outputs: Vec<OnceLock<Vec<Arc<Output>>>>,
    /// Of each task that has ended.
    pub latest: Vec<OnceLock<Latest>>,
    /// The secrets that each task's helpers were given.
    pub given_to_helpers: Vec<Arc<Given>>,
    pub parent: Option<Parent>,
    pub lane: mpsc::UnboundedSender<LaneRequest>,
    /// A policy has aborted the plan, so no unit goes on to its next instance or attempt.
    pub abort: CancellationToken,
}

/// When a task's work was last done, as `instance` lines.
#[derive(Debug, Clone, Copy, Default)]
pub struct Latest {
    pub completed: Line,
    /// Of those that may have changed things, its dependencies' included.
    pub changed: Line,
}

/// The call that runs a child plan.
pub struct Parent {
    /// Its `began` line.
    pub scope: Line,
    pub depth: usize,
    pub label: String,
    pub lineage: String,
    pub layout: Layout,
    pub inheritance: Inheritance,
    pub bridge: Arc<Bridge>,
    pub given: Arc<Given>,
}

pub enum LaneRequest {
    Leave(TaskIndex),
    Return(TaskIndex, oneshot::Sender<()>),
}

impl Stage {
    pub fn new(
        run: Arc<Run>,
        plan: Plan,
        casts: Vec<Cast>,
        parent: Option<Parent>,
    ) -> (Arc<Self>, mpsc::UnboundedReceiver<LaneRequest>) {
        let (lane, requests) = mpsc::unbounded_channel();
        let outputs = plan.tasks.iter().map(|_| OnceLock::new()).collect();
        let latest = plan.tasks.iter().map(|_| OnceLock::new()).collect();
        let given_to_helpers = plan.tasks.iter().map(|_| Arc::default()).collect();
        (
            Arc::new(Self {
                run,
                plan,
                casts,
                outputs,
                latest,
                given_to_helpers,
                parent,
                lane,
                abort: CancellationToken::new(),
            }),
            requests,
        )
    }

    pub fn services(&self) -> &Arc<Services> {
        &self.run.services
    }

    pub fn scope(&self) -> Option<Line> {
        self.parent.as_ref().map(|parent| parent.scope)
    }

    pub fn depth(&self) -> usize {
        self.parent.as_ref().map_or(0, |parent| parent.depth)
    }

    /// A task's or instance's name for people, after those of its ancestors.
    pub fn label(&self, name: &str) -> String {
        self.parent
            .as_ref()
            .map_or_else(|| name.to_owned(), |parent| format!("{}/{name}", parent.label))
    }

    pub fn identity(&self, task: TaskIndex, index: Option<usize>, key: &str) -> Identity {
        let id = &self.plan.tasks[task].id;
        let task_id = index.map_or_else(|| id.clone(), |index| format!("{id}[{index}]"));
        Identity {
            label: self.label(&task_id),
            lineage: self
                .parent
                .as_ref()
                .map_or_else(|| key.to_owned(), |parent| format!("{}/{key}", parent.lineage)),
            folder: self.layout().folder(id, index),
            task_id,
        }
    }

    pub fn artefact(&self, task: TaskIndex, index: Option<usize>) -> PathBuf {
        self.layout().artefact(&self.plan.tasks[task].id, index, &self.casts[task].extension)
    }

    fn layout(&self) -> &Layout {
        static TOP: Layout = Layout::TOP;
        self.parent.as_ref().map_or(&TOP, |parent| &parent.layout)
    }

    pub fn seat(&self, task: TaskIndex, slot: Slot) -> Arc<Seat> {
        let timeout =
            self.plan.tasks[task].timeout.unwrap_or(self.casts[task].skill.plugin.limits.timeout.0);
        Arc::new(Seat::new(Arc::clone(&self.run.slots), slot, timeout))
    }

    /// How a task completed in an earlier launch, or else in the run that is reused.
    pub fn earlier_result(&self, task: TaskIndex) -> Option<(&History, &TaskEnded)> {
        let mut histories =
            self.services().history.iter().chain(self.run.donor.iter().map(|donor| &donor.history));
        histories
            .find_map(|history| Some((history, history.completed_task(&self.plan.tasks[task].id)?)))
    }

    /// A dependency whose work is newer than the instance that began at `line`. One that is only
    /// read through a ref counts if it may have changed more than its output.
    pub fn ran_since(&self, task: TaskIndex, line: Line) -> Option<&str> {
        let is_last = task + 1 == self.plan.tasks.len();
        if self.parent.is_none() && self.run.is_imported && !is_last {
            return None;
        }
        let task = &self.plan.tasks[task];
        let is_newer = |other: &TaskIndex| {
            self.latest[*other].get().is_some_and(|latest| {
                latest.changed > line || (latest.completed > line && task.after.contains(other))
            })
        };
        task.dependencies().find(is_newer).map(|other| self.plan.tasks[other].id.as_str())
    }

    /// Whether `--only` leaves out a task of the top plan.
    pub fn leaves_out(&self, task: TaskIndex) -> bool {
        self.parent.is_none() && !self.services().flags.selects(&self.plan.tasks[task].id)
    }
}
