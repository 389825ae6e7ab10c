//! The tasks of a run's own plan, each with the instances that count for it now.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{bail, ensure};
use serde::Serialize;

use super::instance::is_zero;
use super::instance::{Instance, Span};
use super::{Allowance, InstanceView, Run, RunState, Spending, State};
use crate::history::PastInstance;
use crate::ids::{InstanceName, SkipCause, means, outer_paths, top_task};
use crate::journal::TaskEnded;
use crate::report::Status;
use crate::text;

#[derive(Debug, Serialize)]
pub struct TaskView {
    pub id: String,
    /// Or what it runs in place of one.
    pub skill: String,
    pub depends_on: Vec<String>,
    pub wave: usize,
    pub fans_out: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub finally: bool,
    pub status: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_cause: Option<SkipCause>,
    pub counts: Counts,
    pub attempt_count: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub child_retries: usize,
    #[serde(flatten)]
    pub span: Option<Span>,
    #[serde(flatten)]
    pub spending: Spending,
}

/// Of a task's instances. Those that have not begun are in `total` alone.
#[derive(Debug, Default, Serialize)]
pub struct Counts {
    /// 0 for a fan-out whose list is not known yet.
    pub total: usize,
    pub completed: usize,
    /// Or blocked.
    pub failed: usize,
    pub skipped: usize,
    /// Running, waiting or stopped.
    pub unfinished: usize,
    /// Of those that completed.
    pub reused: usize,
}

/// What a name such as `map`, `map[3]` or `map[3]/child` stands for.
#[derive(Debug, Serialize)]
pub struct TaskReading {
    /// The task of the run's own plan that the name starts with.
    #[serde(flatten)]
    pub task: TaskView,
    /// In detail, unless the name is that of a whole fan-out.
    pub instances: Vec<InstanceView>,
}

pub(super) struct Task<'a> {
    run: &'a Run,
    pub id: &'a str,
    /// Unless it is from an earlier launch, and this one has overtaken it.
    ended: Option<&'a TaskEnded>,
    pub instances: Vec<Instance<'a>>,
}

impl Run {
    pub(super) fn tasks(&self) -> impl Iterator<Item = Task<'_>> {
        let mut begun: HashMap<&str, Vec<_>> = HashMap::new();
        for past in self.history.instances(None) {
            begun.entry(&past.started.task).or_default().push(past);
        }
        let ids = self.history.started.tasks.iter();
        ids.map(move |id| Task::new(self, id, begun.remove(id.as_str()).unwrap_or_default()))
    }

    /// The task that `name` starts with, and the instances that it stands for.
    pub(super) fn find(&self, name: &str) -> anyhow::Result<(TaskView, Vec<Instance<'_>>)> {
        let (id, ids) = (top_task(name), &self.history.started.tasks);
        let Some(task) = self.tasks().find(|task| task.id == id) else {
            let advice = text::suggest(id, ids.iter().map(String::as_str));
            bail!("this run has no task `{name}`; {advice}");
        };
        let view = task.view(&task.instance_views());

        let (mut found, mut reached) = (task.instances, id);
        for outer in outer_paths(name) {
            found.retain(|instance| means(outer, &instance.name));
            reached = if found.is_empty() { reached } else { outer };
            found = found.iter().flat_map(Instance::children).collect();
        }
        found.retain(|instance| means(name, &instance.name));
        ensure!(
            !found.is_empty() || name == view.id,
            "`{name}` has not begun in this run; ask for `{reached}` to see what has"
        );
        Ok((view, found))
    }

    /// `allowance` is for each instance's texts.
    pub fn task(&self, name: &str, allowance: Allowance) -> anyhow::Result<TaskReading> {
        let (view, found) = self.find(name)?;
        let read = |instance: &Instance| {
            let detail = (instance.name == name).then(|| instance.detail(allowance)).transpose()?;
            Ok(InstanceView { detail, ..instance.view() })
        };
        let instances = found.iter().map(read).collect::<anyhow::Result<_>>()?;
        Ok(TaskReading { task: view, instances })
    }

    /// Whether `name` starts with a task's id, or with a slip for one.
    pub fn may_have_task(&self, name: &str) -> bool {
        let (id, ids) = (top_task(name), &self.history.started.tasks);
        !id.is_empty() && text::nearest(id, ids.iter().map(String::as_str)).is_some()
    }
}

impl<'a> Task<'a> {
    /// `begun` may hold instances whose items have since left the list.
    fn new(run: &'a Run, id: &'a str, mut begun: Vec<&'a PastInstance>) -> Self {
        let history = &run.history;
        let ended = history.task(None, id).filter(|ended| {
            history.has_ended_in_launch(id)
                || !matches!(ended.status, Status::Pending | Status::Skipped)
                    && begun.iter().all(|past| past.line < history.launch)
        });
        let places: BTreeMap<Option<usize>, &PastInstance> = match ended {
            Some(ended) => (ended.instances.iter().enumerate())
                .filter_map(|(position, line)| {
                    let past = history.instance_at((*line)?)?;
                    Some((past.started.index.map(|_| position), past))
                })
                .collect(),
            None => {
                let total = history.fan_outs.get(id).copied().unwrap_or(usize::MAX);
                begun.retain(|past| past.started.index.is_none_or(|index| index < total));
                begun.sort_by_key(|past| past.line);
                begun.into_iter().map(|past| (past.started.index, past)).collect()
            }
        };
        let instance = |(index, past)| {
            let own_name = InstanceName::new(id, index);
            Instance { run, past, name: own_name.to_string(), own_name }
        };
        Self { run, id, ended, instances: places.into_iter().map(instance).collect() }
    }

    pub fn instance_views(&self) -> Vec<InstanceView> {
        self.instances.iter().map(Instance::view).collect()
    }

    /// Sums up its [`instance_views`](Self::instance_views).
    pub fn view(&self, instances: &[InstanceView]) -> TaskView {
        let plan = &self.run.plan;
        let planned = plan.find(self.id).map(|index| &plan.tasks[index]);
        let fans_out = planned.is_some_and(|task| task.foreach.is_some());
        let dependencies: BTreeSet<_> =
            planned.iter().flat_map(|task| task.dependencies()).collect();

        let mut counts = Counts { total: self.total(fans_out), ..Counts::default() };
        let mut spending = Spending::default();
        for instance in instances {
            *match instance.status {
                State::Completed => &mut counts.completed,
                State::Failed | State::Blocked => &mut counts.failed,
                State::Skipped => &mut counts.skipped,
                _ => &mut counts.unfinished,
            } += 1;
            counts.reused += usize::from(instance.reused);
            spending += &instance.spending;
        }
        let (status, reason) =
            match (self.state(instances), self.instances.iter().find_map(Instance::flaw)) {
                (State::Completed, Some(flaw)) => (State::Failed, Some(flaw.clone())),
                (status, _) => (status, self.ended.and_then(|ended| ended.reason.clone())),
            };
        TaskView {
            id: self.id.to_owned(),
            skill: planned.map(|task| task.work()).unwrap_or_default(),
            depends_on: dependencies.iter().map(|&index| plan.tasks[index].id.clone()).collect(),
            wave: planned.map_or(0, |task| task.wave),
            fans_out,
            finally: planned.is_some_and(|task| task.is_final),
            status,
            reason,
            skip_cause: self.ended.and_then(|ended| ended.skip_cause),
            counts,
            attempt_count: instances.iter().map(|instance| instance.attempt_count).sum(),
            child_retries: instances.iter().map(|instance| instance.child_retries).sum(),
            span: instances.iter().filter_map(|instance| instance.span).reduce(Span::joined),
            spending,
        }
    }

    fn total(&self, fans_out: bool) -> usize {
        if !fans_out {
            return 1;
        }
        let listed = self.ended.map(|ended| ended.instances.len());
        let expanded = self.run.history.fan_outs.get(self.id).copied();
        listed.or(expanded).unwrap_or_default().max(self.instances.len())
    }

    fn state(&self, instances: &[InstanceView]) -> State {
        let any = |state| instances.iter().any(|instance| instance.status == state);
        match self.ended.map(|ended| ended.status) {
            Some(status) if status != Status::Pending => status.into(),
            None if self.run.state == RunState::Aborted => State::Skipped,
            _ if instances.is_empty() => State::Pending,
            _ if any(State::Waiting) && !any(State::Running) => State::Waiting,
            _ => self.run.state.of_unfinished(),
        }
    }
}
