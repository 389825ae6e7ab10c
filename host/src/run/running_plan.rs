//! What the tasks of one running plan share: the top plan, or that of one `tasks.run` call.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use super::job::Job;
use super::state::Run;
use super::workplace::Workplace;
use crate::capability::Given;
use crate::check::{Inheritance, TaskPlugins};
use crate::halt::Stop;
use crate::history::History;
use crate::ids::{ChildPlanId, InstanceName, InstancePath};
use crate::journal::{Line, TaskEnded};
use crate::plan::{Output, Plan, TaskIndex};
use crate::report::{PlanStatus, ReportingError, Tasks};
use crate::yaml::Spellings;

pub struct RunningPlan {
    pub run: Arc<Run>,
    pub plan: Plan,
    pub plugins: Vec<TaskPlugins>,
    pub results: Vec<TaskResult>,
    pub caller: Option<Caller>,
    pub lane: mpsc::UnboundedSender<LaneRequest>,
    /// A policy has aborted the plan, so no job goes on to its next instance or attempt.
    pub abort: CancellationToken,
    /// How its own child plans are run.
    pub drive: Drive,
}

/// Runs a plan to its end. It is a value so that the code which the driver calls need not name it.
pub type Drive = fn(Arc<RunningPlan>, Lane) -> BoxFuture<'static, Finished>;

pub type Lane = mpsc::UnboundedReceiver<LaneRequest>;

/// Inline tasks take turns. One that waits for a person lets the others have theirs.
pub enum LaneRequest {
    Leave(TaskIndex),
    Return(TaskIndex, oneshot::Sender<()>),
}

/// What later tasks know of a task.
#[derive(Default)]
pub struct TaskResult {
    /// If it completed: one for each instance that did.
    pub outputs: OnceLock<Vec<Arc<Output>>>,
    /// Once it has ended.
    pub latest: OnceLock<Latest>,
    pub given_to_helpers: Mutex<Given>,
}

/// When a task's work was last done, as `instance` lines.
#[derive(Debug, Clone, Copy)]
pub struct Latest {
    pub completed: Line,
    /// Of those that may have changed things, its dependencies' included.
    pub changed: Line,
}

/// The call that runs a child plan.
pub struct Caller {
    pub id: Arc<ChildPlanId>,
    /// Its `began` line.
    pub scope: Line,
    pub depth: usize,
    pub job: Arc<Job>,
    pub workplace: Arc<Workplace>,
    pub inheritance: Inheritance,
    pub given: Given,
}

/// How a plan ended, after the audit.
pub struct Finished {
    pub status: PlanStatus,
    /// For an abort or a failed audit.
    pub reason: Option<String>,
    pub tasks: Tasks,
    pub reporting_errors: Vec<ReportingError>,
    /// Why some instance is pending.
    pub stop: Option<Stop>,
}

impl RunningPlan {
    pub fn new(
        run: Arc<Run>,
        (plan, plugins): (Plan, Vec<TaskPlugins>),
        caller: Option<Caller>,
        drive: Drive,
    ) -> (Arc<Self>, Lane) {
        let (lane, requests) = mpsc::unbounded_channel();
        let results = plan.tasks.iter().map(|_| TaskResult::default()).collect();
        let abort = CancellationToken::new();
        (Arc::new(Self { run, plan, plugins, results, caller, lane, abort, drive }), requests)
    }

    pub fn scope(&self) -> Option<Line> {
        self.caller.as_ref().map(|caller| caller.scope)
    }

    pub fn workplace(&self) -> &Arc<Workplace> {
        self.caller.as_ref().map_or(&self.run.workplace, |caller| &caller.workplace)
    }

    pub fn depth(&self) -> usize {
        self.caller.as_ref().map_or(0, |caller| caller.depth)
    }

    pub fn path(&self, task: TaskIndex, index: Option<usize>, key: &str) -> InstancePath {
        InstancePath {
            plan: self.caller.as_ref().map(|caller| Arc::clone(&caller.id)),
            name: InstanceName::new(&self.plan.tasks[task].id, index),
            key: key.to_owned(),
        }
    }

    /// A task's name for people, after those of its callers.
    pub fn label(&self, task: TaskIndex) -> String {
        self.path(task, None, "").to_string()
    }

    /// Whether `--only` leaves out a task of the top plan.
    pub fn leaves_out(&self, task: TaskIndex) -> bool {
        self.caller.is_none() && !self.run.flags.selects(&self.plan.tasks[task].id)
    }

    /// How a task completed in an earlier launch, or else in the run that is reused.
    pub fn earlier_result(&self, task: TaskIndex) -> Option<(&History, &TaskEnded)> {
        let (run, id) = (&self.run, &self.plan.tasks[task].id);
        let mut histories = run.history.iter().chain(run.reused.iter().map(|it| &it.history));
        histories.find_map(|history| Some((history, history.completed_task(id)?)))
    }

    /// A dependency whose work is newer than the instance that began at `line`. One that is only
    /// read through a ref counts if it may have changed more than its output.
    pub fn ran_since(&self, task: TaskIndex, line: Line) -> Option<&str> {
        let is_last = task + 1 == self.plan.tasks.len();
        if self.caller.is_none() && self.run.is_imported && !is_last {
            return None;
        }
        let task = &self.plan.tasks[task];
        let is_newer = |other: &TaskIndex| {
            self.results[*other].latest.get().is_some_and(|latest| {
                latest.changed > line || (latest.completed > line && task.after.contains(other))
            })
        };
        task.dependencies().find(is_newer).map(|other| self.plan.tasks[other].id.as_str())
    }

    /// What `${task}` gives, if the task has completed.
    pub fn output_of(&self, task: TaskIndex) -> Option<Value> {
        self.read_task(task, &[]).ok().map(Cow::into_owned)
    }

    pub fn read_task(&self, index: TaskIndex, fields: &[String]) -> Result<Cow<'_, Value>, String> {
        let task = &self.plan.tasks[index];
        let outputs = self.results[index]
            .outputs
            .get()
            .ok_or_else(|| format!("`{}` has no output in this run", task.id))?;
        match &outputs[..] {
            // The user skipped it.
            [] if task.foreach.is_none() => Ok(Cow::Owned(Value::Null)),
            [only] if task.foreach.is_none() => {
                only.get(fields, task.sole_output()).map(Cow::Borrowed)
            }
            all => all
                .iter()
                .map(|output| output.get(fields, task.sole_output()).cloned())
                .collect::<Result<_, _>>()
                .map(Cow::Owned),
        }
    }

    /// Of what [`Self::read_task`] gives.
    pub fn task_spellings(&self, index: TaskIndex, fields: &[String]) -> Spellings {
        let (task, outputs) = (&self.plan.tasks[index], self.results[index].outputs.get());
        let mut each = (outputs.iter().flat_map(|outputs| outputs.iter()))
            .map(|output| output.spellings(fields, task.sole_output()).clone());
        if task.foreach.is_some() { Spellings::list(each) } else { each.next().unwrap_or_default() }
    }
}
