//! The plugins of a task, each with what it may do there.

use std::collections::HashMap;
use std::sync::Arc;

use crate::attempt::PluginUse;
use crate::grant::{Grant, Grants};
use crate::ids::{CallId, RuleId};
use crate::plan::Task;
use crate::plugin::Plugin;
use crate::project::Project;
use crate::remote::wire::Requirements;
use crate::report::PluginDigests;
use crate::sandbox::Loaded;

/// The `allow` of a task, after those of the groups around it. Each narrows further.
pub type Allowed = Vec<Arc<[Grant]>>;

/// A plugin with what it may do in one task.
#[derive(Clone)]
pub struct Granted {
    pub plugin: Arc<Loaded>,
    pub grants: Grants,
}

pub struct TaskPlugins {
    /// A task has this or `inner`.
    pub skill: Option<Granted>,
    /// Of each task of its group, sub-plan or loop.
    pub inner: Arc<[TaskPlugins]>,
    /// An entry with a ref stands for its whole kind.
    pub allowed: Allowed,
    pub rules: Vec<RuleId>,
    /// Of each rule.
    pub validators: Vec<Granted>,
    /// The task's own, then each rule's.
    pub policies: Vec<Granted>,
    pub helpers: HashMap<String, Granted>,
    /// For the report.
    pub digests: PluginDigests,
    /// For the journal.
    pub versions: PluginDigests,
    /// Of its artefacts.
    pub extension: String,
    pub tier: String,
    /// Whether its skill's agents are given the project's instructions.
    pub has_instructions: bool,
    /// Whether its skill or a validator could change the project's files.
    pub may_write: bool,
    /// Whether its skill is an agent or a file skill that may write.
    pub edits_files: bool,
    /// What a worker must have, if one runs it.
    pub on_workers: Option<Box<Requirements>>,
}

/// What a child plan takes over from the call that runs it.
#[derive(Clone)]
pub struct Inheritance {
    pub grants: Grants,
    pub tier: String,
    pub has_instructions: bool,
    /// Of the workers that its caller runs on.
    pub label: Option<String>,
}

impl Granted {
    /// A child gets no more than its caller has.
    pub fn new(plugin: Arc<Loaded>, project: &Project, caller: Option<&Inheritance>) -> Self {
        let given = caller.map_or_else(|| project.given_to(&plugin), |it| it.grants.clone());
        let refusal = format!("the {} `{}` does not request it", plugin.role, plugin.name);
        Self { grants: given.within(plugin.entry.requests.clone(), refusal), plugin }
    }

    #[must_use]
    pub fn within(self, allowed: &[Arc<[Grant]>]) -> Self {
        let narrow = |grants: Grants, allow| {
            grants.within(Arc::clone(allow), "the task's `allow` leaves it out")
        };
        Self { grants: allowed.iter().fold(self.grants, narrow), ..self }
    }

    pub(super) fn may_write(&self) -> bool {
        let writes = |it: &Grant| {
            matches!(it, Grant::Write(_) | Grant::Run(_) | Grant::Mount { writable: true, .. })
        };
        self.plugin.entry.requests.iter().any(writes) && self.grants.held().any(writes)
    }

    /// As a request names it.
    pub fn for_request(&self) -> PluginUse {
        let Plugin { role, name, digest, .. } = &**self.plugin;
        let permissions = self.grants.permissions();
        PluginUse { role: *role, name: name.clone(), digest: *digest, permissions }
    }
}

impl TaskPlugins {
    /// Whether a blank output is a result. That of a loop was judged as its last round's.
    pub fn may_be_empty(&self) -> bool {
        self.skill.as_ref().is_none_or(|skill| skill.plugin.entry.may_be_empty)
    }

    /// The tasks within `task`, whose plugins these are, each with its own.
    pub fn inner_tasks<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = (&'a Task, &'a Self)> {
        task.body.iter().flat_map(|body| body.plan.tasks.iter().zip(&*self.inner))
    }

    /// Its own skill, or else those of the tasks within it.
    pub fn skills(&self) -> Vec<&Granted> {
        self.skill.iter().chain(self.inner.iter().flat_map(Self::skills)).collect()
    }

    /// The plugins that may have made `call`, or whose agent may have.
    pub fn making(&self, call: &CallId) -> Vec<&Granted> {
        let position = |rule| self.rules.iter().position(|id| id == rule);
        match call.outermost() {
            CallId::Validator(rule) | CallId::Baseline(rule) if let Some(rule) = position(rule) => {
                vec![&self.validators[rule]]
            }
            CallId::Policy(rule) => vec![self.policy(rule.as_ref().and_then(position))],
            _ => self.skill.iter().chain(self.inner.iter().flat_map(Self::all)).collect(),
        }
    }

    pub(super) fn all(&self) -> Vec<&Granted> {
        let own = self.skill.iter().chain(&self.validators).chain(&self.policies);
        own.chain(self.inner.iter().flat_map(Self::all)).collect()
    }

    /// Its own, and those of the tasks within it.
    pub fn tiers(&self) -> Vec<&str> {
        std::iter::once(&*self.tier).chain(self.inner.iter().flat_map(Self::tiers)).collect()
    }

    /// That of a rule, or else of the task.
    pub fn policy(&self, rule: Option<usize>) -> &Granted {
        &self.policies[rule.map_or(0, |rule| rule + 1)]
    }
}
