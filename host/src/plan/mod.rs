//! Plans: their format, refs and static checks. Nothing here does I/O or knows a plugin.

mod bind;
mod check;
mod diagnostic;
mod graph;
mod parse;
mod refs;
mod schema;
mod shape;
mod spec;
mod spelling;
mod task;
mod template;
#[cfg(test)]
mod tests;

use std::time::Duration;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use bind::Output;
pub use diagnostic::{Code, Diagnostics, Problem};
pub use parse::{Settings, depth, parse, parse_child, read};
pub use refs::{Operand, Path, Ref, Root};
pub use schema::json_schema;
pub use shape::kind_of;
pub use spec::{Mode, Reuse, is_optional_task_field};
pub use template::{Part, Template, literal};

use crate::config::Isolation;
use crate::yaml::{Place, Spellings};

/// A plan with its defaults applied and its refs tied to tasks.
/// If parsing reported an error, it holds whatever could be read and must not be run.
#[derive(Debug, Default)]
pub struct Plan {
    pub name: String,
    pub project_root: Option<ProjectRoot>,
    pub workspace_dir: Option<String>,
    pub isolation: Isolation,
    /// The defaults, overlaid with what the user gave.
    pub inputs: Map<String, Value>,
    /// Of the plan's text.
    pub spellings: Spellings,
    /// Of the defaults that `inputs` still holds.
    pub input_spellings: Spellings,
    /// In the order written.
    pub tasks: Vec<Task>,
    by_id: IndexMap<String, TaskIndex>,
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
    pub skill: Option<Named>,
    pub inputs: Template,
    pub foreach: Option<Template>,
    /// From `depends_on`, sorted.
    pub after: Vec<TaskIndex>,
    /// The tasks whose outputs it reads, sorted.
    pub reads: Vec<TaskIndex>,
    /// One more than the highest wave among its dependencies.
    pub wave: usize,
    pub parallel_group: Option<String>,
    /// `None` leaves it to the gate.
    pub dispatch: Option<Dispatch>,
    pub rules: Vec<Rule>,
    pub retries: u32,
    pub on_fail: Configured,
    pub model: Option<Named>,
    pub timeout: Option<Duration>,
    pub max_failed: usize,
    pub jobs: Option<usize>,
    pub reuse: Option<Reuse>,
    /// The globs of `reuse: {files}`, which may hold refs.
    pub watched: Option<Template>,
    /// An entry with a ref stands here for its whole kind.
    pub allow: Option<Vec<String>>,
    /// The entries of `allow` that hold refs, by their positions.
    pub allow_refs: Vec<(usize, Template)>,
    pub is_isolated: bool,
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
}

impl Task {
    /// Everything that must finish first. A task may be listed twice.
    pub fn dependencies(&self) -> impl Iterator<Item = TaskIndex> {
        self.after.iter().chain(&self.reads).copied()
    }

    /// The task's own policy, then each rule's.
    pub fn policies(&self) -> impl Iterator<Item = &Configured> {
        std::iter::once(&self.on_fail).chain(self.rules.iter().map(|rule| &rule.on_fail))
    }

    /// Every ref that it holds, in any field.
    pub fn refs(&self) -> Vec<&Ref> {
        let validators = self.rules.iter().map(|rule| &rule.validator);
        let configs = validators.chain(self.policies()).map(|configured| &configured.config);
        let configs = configs.chain(self.allow_refs.iter().map(|(_, entry)| entry));
        let mut refs =
            Vec::from_iter(self.dispatch.iter().flat_map(|dispatch| &dispatch.bundle_key));
        for template in
            self.foreach.iter().chain(&self.watched).chain([&self.inputs]).chain(configs)
        {
            template.collect_refs(&mut refs);
        }
        refs
    }

    /// The name that a list binds to.
    pub fn sole_output(&self) -> Option<&str> {
        match self.outputs.as_deref() {
            Some([only]) => Some(only),
            _ => None,
        }
    }
}
