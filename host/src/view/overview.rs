//! A whole run, task by task.

use std::collections::HashMap;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

use super::instance::Instance;
use super::instance::InstanceView;
use super::state::State;
use super::{Run, RunState, Spending, TaskView};
use crate::history::Loss;
use crate::question::Question;

#[derive(Debug, Serialize)]
pub struct Overview {
    pub plan: String,
    pub workspace: PathBuf,
    pub status: RunState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What its record no longer holds.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub losses: Vec<String>,
    pub started_at: Timestamp,
    /// Without the time between its launches.
    pub duration_ms: u64,
    /// Its `usage` also counts what a later launch did again, and so may exceed the tiers' sum.
    #[serde(flatten)]
    pub spending: Spending,
    #[serde(skip_serializing_if = "Budget::is_absent")]
    pub budget: Budget,
    /// The task that ended last, after the dependency that ended last, and so on to the start.
    pub critical_path: Vec<String>,
    /// The open ones.
    pub questions: Vec<Question>,
    /// The values of the plan's `outputs`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outputs: Option<Value>,
    pub tasks: Vec<TaskView>,
}

#[derive(Debug, Serialize)]
pub struct Budget {
    pub tokens: Option<u64>,
    pub usd: Option<f64>,
}

impl Budget {
    fn is_absent(&self) -> bool {
        self.tokens.is_none() && self.usd.is_none()
    }
}

impl Run {
    /// The instances of the plan's own tasks that are at work.
    pub fn running(&self) -> Vec<InstanceView> {
        let begun =
            self.tasks().flat_map(|task| task.instances).filter(|it| it.past.ended.is_none());
        begun.map(|it| it.view()).filter(|it| it.status == State::Running).collect()
    }

    /// The open ones.
    pub fn questions(&self) -> Vec<Question> {
        self.tasks().flat_map(|task| task.instances).flat_map(|it| it.questions()).collect()
    }

    /// What its record no longer holds.
    pub fn losses(&self) -> Vec<String> {
        // A run that is going on may be in the middle of a line.
        let is_lost =
            |loss: &&Loss| self.state != RunState::Running || !matches!(loss, Loss::Tail { .. });
        self.history.losses.iter().filter(is_lost).map(Loss::to_string).collect()
    }

    pub fn overview(&self) -> Overview {
        let (mut tasks, mut questions) = (Vec::new(), Vec::new());
        for task in self.tasks() {
            tasks.push(task.view(&task.instance_views()));
            questions.extend(task.instances.iter().flat_map(Instance::questions));
        }
        let (mut spending, flags) = (Spending::default(), &self.history.started.flags);
        tasks.iter().for_each(|task| spending += &task.spending);
        Overview {
            plan: self.history.started.plan_name.clone(),
            workspace: self.path.clone(),
            status: self.state,
            reason: self.history.ended.as_ref().and_then(|(_, _, reason)| reason.clone()),
            losses: self.losses(),
            started_at: self.history.first_started_at,
            duration_ms: self.clock.end(),
            spending: Spending { usage: self.history.spent, ..spending },
            budget: Budget { tokens: flags.budget_tokens, usd: flags.budget_usd },
            critical_path: critical_path(&tasks),
            questions,
            // If their blob is gone, `losses` says so.
            outputs: self.outputs().ok().flatten(),
            tasks,
        }
    }
}

fn critical_path(tasks: &[TaskView]) -> Vec<String> {
    // Of two that ended in one millisecond, the later wave ended later.
    let end = |task: &&TaskView| (task.span.map(|span| span.end_ms()), task.wave);
    let timed = || tasks.iter().filter(|task| task.span.is_some());
    let mut unvisited: HashMap<_, _> = timed().map(|task| (&task.id, task)).collect();
    let (mut path, mut next) = (Vec::new(), timed().max_by_key(end));
    while let Some(task) = next {
        unvisited.remove(&task.id);
        path.push(task.id.clone());
        next = task.depends_on.iter().filter_map(|id| unvisited.get(id).copied()).max_by_key(end);
    }
    path.reverse();
    path
}
