//! Plans: their format, refs and static checks. Nothing here does I/O or knows a plugin.

mod bind;
mod body;
mod check;
mod command;
mod condition;
mod diagnostic;
mod dispatch;
mod document;
mod files;
mod graph;
mod links;
mod list;
mod names;
mod parse;
mod problem;
mod refs;
mod rules;
mod schema;
mod shape;
mod spec;
mod spelling;
mod sub_plan;
mod task;
mod template;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use bind::Output;
pub use condition::{Condition, Undecided};
pub use diagnostic::{Code, Diagnostics};
pub use document::{depth, read};
pub use files::Files;
pub use names::Names;
pub use parse::{Settings, parse, parse_child, parse_with};
pub use problem::Problem;
pub use refs::{Operand, Path, Ref, Root};
pub use schema::json_schema;
pub use shape::kind_of;
pub use spec::{Mode, Reuse, is_optional_task_field, label};
pub use template::{Part, Template, literal};

use crate::config::Isolation;
use crate::digest::Digest;
use crate::yaml::{Place, Spellings};

/// A plan with its defaults applied and its refs tied to tasks.
/// If parsing reported an error, it holds whatever could be read and must not be run.
#[derive(Debug, Default)]
pub struct Plan {
    pub version: Version,
    pub name: String,
    pub project_root: Option<ProjectRoot>,
    pub workspace_dir: Option<String>,
    pub isolation: Isolation,
    /// The defaults, overlaid with what the user gave.
    pub inputs: Map<String, Value>,
    /// Of the defaults that `inputs` still holds.
    pub input_spellings: Spellings,
    /// In the order written, with those of `finally` last.
    pub tasks: Vec<Task>,
    pub outputs: Option<Template>,
    /// For the plan within a loop.
    pub repeat: Option<Repeat>,
    /// For the top plan: each sub-plan's text, by its path from this plan's folder.
    pub sub_plan_texts: IndexMap<PathBuf, Arc<str>>,
    /// Where its file's places start, and the spellings of that file.
    file: (Place, Arc<Spellings>),
    by_id: names::Ids,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Version {
    #[default]
    One = 1,
    Two = 2,
}

#[derive(Debug)]
pub struct Repeat {
    pub until: Condition,
    pub max: usize,
}

/// The plan that a task runs in place of a skill.
#[derive(Debug)]
pub struct Body {
    pub kind: BodyKind,
    pub plan: Arc<Plan>,
    /// Of all that is written for it.
    pub digest: Digest,
    /// What its refs read outside it, as its task would name that. Each has its first ref's text.
    pub outer_paths: IndexMap<String, Path>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BodyKind {
    Group,
    /// With its path as written. It sees nothing of its caller.
    SubPlan(String),
    /// The one task of a loop that is no group. It has the loop's id.
    Repeated,
}

/// A position in [`Plan::tasks`].
pub type TaskIndex = usize;

#[derive(Debug, PartialEq, Eq)]
pub enum ProjectRoot {
    /// Written in the plan, and relative to its file.
    Declared(String),
    /// Given by the user for an input, and relative to the current folder.
    Chosen(String),
}

#[derive(Debug)]
pub struct Task {
    pub id: String,
    pub place: Place,
    /// A task has this or a `body`.
    pub skill: Option<Named>,
    pub body: Option<Box<Body>>,
    pub inputs: Template,
    pub foreach: Option<Template>,
    pub when: Option<Box<Condition>>,
    /// It stands under `finally`.
    pub is_final: bool,
    /// Sorted.
    pub depends_on: Vec<TaskIndex>,
    /// The tasks that need only have ended, sorted.
    pub after: Vec<TaskIndex>,
    /// The tasks that its refs name, sorted.
    pub reads: Vec<TaskIndex>,
    /// One more than the highest wave among its dependencies.
    pub wave: usize,
    pub parallel_group: Option<String>,
    /// Whether its instances may run at the same time, unless they are inline.
    pub overlaps: bool,
    /// `None` leaves it to the gate.
    pub dispatch: Option<Dispatch>,
    pub rules: Vec<Rule>,
    pub retries: u32,
    pub retries_on_crash: u32,
    pub on_fail: Configured,
    pub model: Option<Named>,
    pub timeout: Option<Duration>,
    /// Whether its agents are given them.
    pub project_instructions: bool,
    pub max_failed: usize,
    pub jobs: Option<usize>,
    pub reuse: Option<Reuse>,
    /// The globs of `reuse: {files}`, which may hold refs.
    pub watched: Option<Template>,
    /// An entry with a ref stands here for its whole kind.
    pub allow: Option<Vec<Named>>,
    /// The entries of `allow` that hold refs, by their positions.
    pub allow_refs: Vec<(usize, Template)>,
    pub is_isolated: bool,
    /// The label of its workers.
    pub runs_on: Option<String>,
    /// The keys of `outputs`.
    pub outputs: Option<Vec<String>>,
}

/// A name, and where the plan wrote it.
#[derive(Debug, Clone)]
pub struct Named {
    pub name: String,
    pub place: Place,
}

/// A validator or policy with its configuration.
#[derive(Debug, Clone)]
pub struct Configured {
    pub plugin: Named,
    pub config: Template,
    pub config_place: Place,
}

/// One validator that a task's output must pass.
#[derive(Debug)]
pub struct Rule {
    pub validator: Configured,
    pub on_fail: Configured,
    /// `None` leaves it to the validator.
    pub recheck: Option<bool>,
}

/// How a task's instances are run, and who said so.
#[derive(Debug, Clone)]
pub struct Dispatch {
    pub mode: Mode,
    pub source: ModeSource,
    /// Present exactly when the mode is `family-bundle`.
    pub bundle_key: Option<Ref>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ModeSource {
    Override,
    TaskLevel,
    PlanDefault,
    UserPrompt,
}

impl Plan {
    pub fn find(&self, id: &str) -> Option<TaskIndex> {
        self.by_id.get(id).copied()
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> + Clone {
        self.by_id.keys().map(String::as_str)
    }

    /// The last that is not under `finally`.
    pub fn last_task(&self) -> Option<TaskIndex> {
        self.tasks.iter().rposition(|task| !task.is_final)
    }

    /// Its tasks, each before those within it.
    pub fn all_tasks(&self) -> Vec<&Task> {
        self.tasks.iter().flat_map(Task::with_inner).collect()
    }

    /// How many levels of groups, sub-plans and loops it has.
    pub fn nesting(&self) -> usize {
        let bodies = self.tasks.iter().flat_map(|task| &task.body);
        bodies.map(|body| body.plan.nesting() + 1).max().unwrap_or(0)
    }

    /// Those of `outputs` and `until`, which are read once its tasks have ended.
    pub fn closing_refs(&self) -> Vec<&Ref> {
        let until = self.repeat.iter().flat_map(|repeat| &repeat.until.refs);
        self.outputs.iter().flat_map(Template::refs).chain(until).collect()
    }

    /// Of its `outputs`.
    pub fn output_spellings(&self) -> &Spellings {
        self.file.1.field("outputs")
    }

    /// Of what stands at `place` in its file.
    pub fn spellings_at(&self, place: &Place) -> &Spellings {
        let (root, spellings) = &self.file;
        spellings.at(&place.below(root).unwrap_or_default())
    }
}

impl Body {
    /// Whether its refs can name the tasks, inputs and item around it.
    pub fn sees_outside(&self) -> bool {
        !matches!(self.kind, BodyKind::SubPlan(_))
    }
}

impl Task {
    /// Everything that must end first. A task may be listed twice.
    pub fn dependencies(&self) -> impl Iterator<Item = TaskIndex> {
        self.needs().chain(self.after.iter().copied())
    }

    /// Everything that must complete first. A task may be listed twice.
    pub fn needs(&self) -> impl Iterator<Item = TaskIndex> {
        let reads = self.reads.iter().filter(|read| self.after.binary_search(read).is_err());
        self.depends_on.iter().chain(reads).copied()
    }

    /// For people: its skill, or what it runs in place of one.
    pub fn work(&self) -> String {
        let Some(body) = &self.body else {
            return self.skill.iter().map(|skill| skill.name.as_str()).collect();
        };
        let work = match &body.kind {
            BodyKind::Group => "group".to_owned(),
            BodyKind::SubPlan(path) => path.clone(),
            BodyKind::Repeated => body.plan.tasks.iter().map(Self::work).collect(),
        };
        if body.plan.repeat.is_some() { format!("{work}, repeated") } else { work }
    }

    /// Itself, and the tasks within it at any depth.
    pub fn with_inner(&self) -> Vec<&Self> {
        let inner = self.body.iter().flat_map(|body| body.plan.all_tasks());
        std::iter::once(self).chain(inner).collect()
    }

    /// Whether the tasks within it are reused one by one.
    pub fn is_taken_apart(&self) -> bool {
        self.body.is_some() && !self.is_isolated
    }

    /// Whether its value is made of the outputs of tasks within it.
    pub fn gives_other_outputs(&self) -> bool {
        self.body.as_ref().is_some_and(|body| {
            body.kind != BodyKind::Repeated || body.plan.tasks.iter().any(Self::gives_other_outputs)
        })
    }

    /// Its `when`, if that is decided once for all of a `foreach`.
    pub fn condition_for_list(&self) -> Option<&Condition> {
        self.when.as_deref().filter(|when| self.foreach.is_some() && !when.reads_item())
    }

    /// Its `when`, if that is decided for each instance.
    pub fn condition_for_instance(&self) -> Option<&Condition> {
        self.when.as_deref().filter(|_| self.condition_for_list().is_none())
    }

    /// The task's own policy, then each rule's.
    pub fn policies(&self) -> impl Iterator<Item = &Configured> {
        std::iter::once(&self.on_fail).chain(self.rules.iter().map(|rule| &rule.on_fail))
    }

    /// Every ref in its own fields.
    pub fn refs(&self) -> Vec<&Ref> {
        let mut refs =
            Vec::from_iter(self.dispatch.iter().flat_map(|dispatch| &dispatch.bundle_key));
        refs.extend(self.when.iter().flat_map(|when| &when.refs));
        let allowed = self.allow_refs.iter().map(|(_, entry)| entry);
        self.templates().chain(allowed).for_each(|template| template.collect_refs(&mut refs));
        refs
    }

    /// Apart from those of `allow`, where a list may stand within text.
    fn templates(&self) -> impl Iterator<Item = &Template> {
        let validators = self.rules.iter().map(|rule| &rule.validator);
        let configs = validators.chain(self.policies()).map(|configured| &configured.config);
        self.foreach.iter().chain(&self.watched).chain([&self.inputs]).chain(configs)
    }

    /// The name that a list binds to.
    pub fn sole_output(&self) -> Option<&str> {
        match self.outputs.as_deref() {
            Some([only]) => Some(only),
            _ => None,
        }
    }
}
