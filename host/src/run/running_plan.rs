//! What the tasks of one running plan share: the top plan, one round, or one `tasks.run` call.

use std::collections::HashSet;
use std::sync::{Arc, OnceLock};

use futures::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::item::Item;
use super::job::Job;
use super::state::Run;
use super::task_result::TaskResult;
use super::task_result::WholeOutput;
use super::workplace::Workplace;
use crate::backend::Usage;
use crate::capability::Given;
use crate::check::{Allowed, Inheritance, TaskPlugins};
use crate::halt::Stop;
use crate::history::History;
use crate::ids::{ChildPlanId, InstanceName, InstancePath};
use crate::journal::{self, Line, TaskEnded};
use crate::json::to_value;
use crate::plan::{self, Output, Plan, TaskIndex};
use crate::report::{PlanStatus, ReportingError, Tasks};
use crate::yaml::Spellings;

pub struct RunningPlan {
    pub run: Arc<Run>,
    pub plan: Arc<Plan>,
    pub plugins: Arc<[TaskPlugins]>,
    pub results: Vec<TaskResult>,
    /// What `${run}` gives, once all but its final tasks have ended.
    pub summary: OnceLock<Value>,
    pub caller: Option<Caller>,
    pub lane: mpsc::UnboundedSender<LaneRequest>,
    /// A policy has aborted the plan, so no job goes on to its next instance or attempt. A group
    /// shares that of its caller.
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

/// The attempt that runs a child plan.
pub struct Caller {
    pub id: Arc<ChildPlanId>,
    /// Its `began` or `round` line.
    pub scope: Line,
    pub job: Arc<Job>,
    pub workplace: Arc<Workplace>,
    pub given: Given,
    pub call: Call,
}

pub enum Call {
    /// By `tasks.run`.
    Plugin(Inheritance),
    Body(Arc<Setting>, Round),
}

/// What all rounds of one attempt at a group, a sub-plan or a loop share.
pub struct Setting {
    pub item: Item,
    /// Of a sub-plan, with its defaults.
    pub inputs: (Value, Spellings),
    /// Those that hold refs.
    pub allowed: Allowed,
    /// After an earlier attempt in this launch: the journal as that left it.
    pub history: Option<Arc<History>>,
    /// What instances up to this line have used is in an earlier attempt's report.
    pub reported_until: Line,
    /// What the attempt was told, for the first attempt of each task within it.
    pub feedback: Option<String>,
}

pub struct Round {
    /// The value of the round before.
    pub previous: Option<Output>,
    /// The same round in the run that is reused.
    pub reused_scope: Option<Line>,
    /// The recorded instances that it has come to.
    pub met: Mutex<HashSet<Line>>,
}

/// How a plan ended, after the audit.
pub struct Finished {
    pub status: PlanStatus,
    /// For an abort or a failed audit.
    pub reason: Option<String>,
    pub tasks: Tasks,
    pub reporting_errors: Vec<ReportingError>,
    /// Apart from what an earlier attempt has reported.
    pub usage: Usage,
    /// `None` also if it was aborted from outside.
    pub aborted_by: Option<TaskIndex>,
    /// Why some instance is pending.
    pub stop: Option<Stop>,
}

impl Finished {
    /// For the `children` of its caller's report, or why it cannot be recorded.
    pub fn report(&self) -> Result<Value, &'static str> {
        let report = json!({ "status": self.status, "tasks": to_value(&self.tasks) });
        let fits = plan::depth(&report) <= journal::MAX_DEPTH;
        fits.then_some(report)
            .ok_or("the reports of its child tasks are nested too deep to be recorded")
    }

    /// Why its caller must stop too, if it must.
    pub fn stops_caller(&self, run: &Run) -> Result<(), Stop> {
        if self.status != PlanStatus::Paused
            && !matches!(self.stop, Some(Stop::Stale(_) | Stop::Diverged(_) | Stop::Bug(_)))
        {
            return Ok(());
        }
        let stop = self.stop.clone().or(run.record.halt.go_on().err());
        Err(stop.unwrap_or_else(|| Stop::bug("a child plan paused with no cause")))
    }
}

impl RunningPlan {
    pub fn new(
        run: Arc<Run>,
        (plan, plugins): (Arc<Plan>, Arc<[TaskPlugins]>),
        caller: Option<Caller>,
        drive: Drive,
    ) -> (Arc<Self>, Lane) {
        let (lane, requests) = mpsc::unbounded_channel();
        let results = plan.tasks.iter().map(|_| TaskResult::default()).collect();
        let abort = match &caller {
            Some(Caller { call: Call::Body(..), job, .. }) => job.abort.clone(),
            _ => CancellationToken::new(),
        };
        let summary = OnceLock::new();
        (
            Arc::new(Self { run, plan, plugins, results, summary, caller, lane, abort, drive }),
            requests,
        )
    }

    /// Runs a plan within `caller` to its end.
    pub async fn run_child(
        child: (Arc<Plan>, Arc<[TaskPlugins]>),
        caller: Caller,
    ) -> Result<(Arc<Self>, Finished), Stop> {
        let (run, drive) = (Arc::clone(&caller.job.plan.run), caller.job.plan.drive);
        let (running, lane) = Self::new(run, child, Some(caller), drive);
        // A task of its own keeps the children off the caller's stack and CPU time. The set ends
        // them if the caller is dropped.
        let mut children = JoinSet::new();
        children.spawn(drive(Arc::clone(&running), lane));
        let finished = children.join_all().await.pop();
        Ok((running, finished.ok_or_else(|| Stop::bug("a child plan gave no result"))?))
    }

    /// Its caller, that one's caller, and so on.
    pub fn callers(&self) -> impl Iterator<Item = &Caller> {
        std::iter::successors(self.caller.as_ref(), |caller| caller.job.plan.caller.as_ref())
    }

    /// If it is a group, a sub-plan or a loop.
    pub fn body(&self) -> Option<(&Setting, &Round)> {
        match &self.caller.as_ref()?.call {
            Call::Body(setting, round) => Some((setting, round)),
            Call::Plugin(_) => None,
        }
    }

    /// From the nearest plugin that it runs within.
    pub fn inheritance(&self) -> Option<&Inheritance> {
        self.callers().find_map(|caller| match &caller.call {
            Call::Plugin(inheritance) => Some(inheritance),
            Call::Body(..) => None,
        })
    }

    /// What its instances may take over.
    pub fn history(&self) -> Option<&History> {
        let later = self.callers().find_map(|caller| match &caller.call {
            Call::Body(setting, _) => setting.history.as_deref(),
            Call::Plugin(_) => None,
        });
        later.or(self.run.history.as_ref())
    }

    pub fn scope(&self) -> Option<Line> {
        self.caller.as_ref().map(|caller| caller.scope)
    }

    pub fn workplace(&self) -> &Arc<Workplace> {
        self.caller.as_ref().map_or(&self.run.workplace, |caller| &caller.workplace)
    }

    pub fn depth(&self) -> usize {
        self.callers().count()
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

    /// A task whose work is newer than the instance that began at `line`, and bears on it. One that
    /// is only read through a ref counts if it may have changed more than its output.
    pub fn ran_since(&self, task: TaskIndex, line: Line) -> Option<&str> {
        let is_last = task + 1 == self.plan.tasks.len();
        if self.caller.is_none() && self.run.is_imported && !is_last {
            return None;
        }
        let (tasks, task) = (&self.plan.tasks, &self.plan.tasks[task]);
        let is_newer = |other: &TaskIndex| {
            self.results[*other].ending.get().map(|it| it.latest).is_some_and(|latest| {
                let only_waits = task.is_final || task.after.contains(other);
                latest.changed > line
                    || (latest.completed > line && task.depends_on.contains(other))
                    || (latest.ended > line && only_waits)
            })
        };
        let ordinary =
            (0..if task.is_final { tasks.len() } else { 0 }).filter(|&it| !tasks[it].is_final);
        task.dependencies().chain(ordinary).find(is_newer).map(|other| tasks[other].id.as_str())
    }

    /// What `${task}` gives, if the task has completed.
    pub fn output_of(&self, task: TaskIndex) -> Option<WholeOutput> {
        let outputs = self.results[task].outputs.get()?.clone();
        Some(WholeOutput { outputs, fans_out: self.plan.tasks[task].foreach.is_some() })
    }
}
