//! The plan format as it is written. The JSON Schema for editors comes from these types too.
//!
//! Every field is optional here so that one bad field does not hide the others' problems.

use std::num::NonZeroUsize;
use std::{fmt, iter};

use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::de::value::MapDeserializer;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Version;
use crate::config::Isolation;
use crate::duration::Period;

pub const MAX_ROUNDS: usize = 1000;
/// A task has exactly one of these.
pub const WORK_FIELDS: [&str; 5] = ["skill", "run", "prompt", "tasks", "plan"];

/// A DAG of tasks for planbox to run.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "planbox plan")]
pub struct PlanSpec {
    /// Names the run's folder and its report. In version 2 the default is the file's stem.
    pub name: Option<String>,
    /// The version of the plan format.
    #[schemars(required, range(min = 1, max = 2))]
    pub version: Option<u64>,
    /// The folder that relative paths start from: absolute, or relative to this file. In version 2
    /// the default is the current folder.
    pub project_root: Option<String>,
    /// Where the run writes: absolute, or relative to the project root.
    pub workspace_dir: Option<String>,
    /// Parameters with their defaults, read as `${inputs.name}`. A null default makes one required.
    pub inputs: Option<Map<String, Value>>,
    /// Values for the tasks that set none.
    #[schemars(with = "Option<DefaultsSpec>")]
    pub defaults: Option<Value>,
    /// How private copies of the project are filled.
    #[schemars(with = "Option<Isolation>")]
    pub isolation: Option<Value>,
    /// The tasks, in any order.
    #[schemars(required, with = "Vec<TaskSpec>", length(min = 1))]
    pub tasks: Option<Vec<IgnoredAny>>,
    /// Rules that outputs must pass.
    #[schemars(with = "Option<Vec<RuleSpec>>")]
    pub validation: Option<Vec<Value>>,
    /// Tasks that run after all others, however those have ended.
    #[schemars(with = "Option<Vec<TaskSpec>>")]
    pub finally: Option<Vec<IgnoredAny>>,
    /// The plan's result: names, each with a ref.
    pub outputs: Option<Map<String, Value>>,
}

/// Of each of the types here, the fields that need version 2.
pub trait Versioned {
    const SINCE_2: &[&str];
}

impl Versioned for PlanSpec {
    const SINCE_2: &[&str] = &["finally", "outputs"];
}

impl Versioned for DefaultsSpec {
    const SINCE_2: &[&str] = &["reuse", "allow"];
}

impl Versioned for TaskSpec {
    const SINCE_2: &[&str] =
        &["run", "prompt", "verify", "when", "after", "tasks", "plan", "repeat"];
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DefaultsSpec {
    /// How the instances of a task are run.
    pub execution_mode: Option<ModeSpec>,
    /// For `family-bundle`: a ref whose value groups the instances.
    pub bundle_key: Option<String>,
    /// How many retries the standard policies make. Default 1.
    pub retry_on_validation_fail: Option<u32>,
    /// The starting model tier.
    pub model: Option<String>,
    /// The time that one attempt may take.
    pub timeout: Option<Period>,
    /// The policy for failures that no validation rule covers. Default `retry`.
    pub on_fail: Option<PolicySpec>,
    /// The label of the workers that run each instance. It isolates the task.
    pub runs_on: Option<String>,
    /// Whether each instance works in a private copy of the project.
    pub isolate: Option<bool>,
    /// How often an instance that crashes is run again. Default 1 in version 1, else 0.
    pub retry_on_crash: Option<u32>,
    /// Whether agents are given the project's AGENTS.md and CLAUDE.md. Default true.
    pub project_instructions: Option<bool>,
    /// Whether `--reuse` may take results from an earlier run.
    pub reuse: Option<Reuse>,
    /// Narrows what the user granted.
    pub allow: Option<Vec<String>>,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TaskSpec {
    /// Unique within the plan.
    #[schemars(required, pattern(r"^[a-z][a-z0-9_]*$"))]
    pub id: Option<String>,
    /// The skill that does the work.
    pub skill: Option<String>,
    /// In place of `skill`: a command, which no shell runs.
    pub run: Option<String>,
    /// In place of `skill`: what to ask a model.
    pub prompt: Option<String>,
    /// In place of `skill`: a group of tasks.
    #[schemars(with = "Option<Vec<TaskSpec>>", length(min = 1))]
    pub tasks: Option<Vec<Value>>,
    /// In place of `skill`: another plan's file, relative to this one.
    pub plan: Option<String>,
    /// The inputs of the skill or the sub-plan, with refs at any depth.
    pub inputs: Option<Map<String, Value>>,
    /// Commands that must succeed for the output to pass.
    #[schemars(with = "Option<OneOrMore<VerifySpec>>")]
    pub verify: Option<Value>,
    /// The task is skipped unless this condition holds.
    #[schemars(extend("type" = ["string", "boolean", "null"]))]
    pub when: Option<Value>,
    /// Tasks that must have ended first, however.
    pub after: Option<Vec<String>>,
    /// Runs the task again until a condition holds.
    #[schemars(with = "Option<RepeatSpec>")]
    pub repeat: Option<Value>,
    /// How often an instance that crashes is run again.
    pub retry_on_crash: Option<u32>,
    /// Whether its agents are given the project's AGENTS.md and CLAUDE.md.
    pub project_instructions: Option<bool>,
    /// Tasks that must complete first, besides those that refs name.
    pub depends_on: Option<Vec<String>>,
    /// A ref to a list, or a list: one instance runs for each item.
    #[schemars(extend("type" = ["string", "array", "null"]))]
    pub foreach: Option<Value>,
    /// Lets the instances run at the same time in `subagents` and `family-bundle` mode.
    pub parallel_group: Option<String>,
    /// How the instances are run.
    pub execution_mode: Option<ModeSpec>,
    /// For `family-bundle`: a ref whose value groups the instances.
    pub bundle_key: Option<String>,
    /// How many retries the standard policies make.
    pub retry_on_validation_fail: Option<u32>,
    /// The validator that judges the output first.
    pub expected_output_schema: Option<String>,
    /// Configuration for `expected_output_schema`.
    pub schema_context: Option<Map<String, Value>>,
    /// The fields that the output should have, each with a hint at its type.
    pub outputs: Option<Map<String, Value>>,
    /// The starting model tier.
    pub model: Option<String>,
    /// The time that one attempt may take.
    pub timeout: Option<Period>,
    /// The policy for failures that no validation rule covers.
    pub on_fail: Option<PolicySpec>,
    /// How many instances may fail while the task still completes. Default 0.
    pub max_failed: Option<usize>,
    /// At most this many instances run at once.
    pub jobs: Option<NonZeroUsize>,
    /// Whether `--reuse` may take this task's results from an earlier run.
    pub reuse: Option<Reuse>,
    /// Narrows what the user granted. The path of a `read:` or a `write:` may hold refs.
    pub allow: Option<Vec<String>>,
    /// Each instance works in a private copy, and its changes land only once they have passed.
    pub isolate: Option<bool>,
    /// The label of the workers that run each instance. It isolates the task.
    pub runs_on: Option<String>,
}

/// Whether `key: value` could stand in a task, beside the fields that say what it does.
pub fn is_optional_task_field(key: &str, value: &Value, version: Version) -> bool {
    let alone = |value| TaskSpec::deserialize(MapDeserializer::new(iter::once((key, value))));
    let is_too_new = version == Version::One && TaskSpec::SINCE_2.contains(&key);
    !(["id", "inputs"].contains(&key) || WORK_FIELDS.contains(&key) || is_too_new)
        && alone(value).is_ok()
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RepeatSpec {
    /// The condition that ends the loop. It is read after each round.
    #[schemars(required, extend("type" = ["string", "boolean"]))]
    pub until: Option<Value>,
    /// The task fails if `until` does not hold after this many rounds.
    #[schemars(required, range(max = MAX_ROUNDS))]
    pub max: Option<NonZeroUsize>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum VerifySpec {
    Command(String),
    /// With more of the `command` validator's configuration.
    Configured {
        run: String,
        /// Whether it runs again when isolated changes are merged.
        recheck: Option<bool>,
        #[serde(flatten)]
        config: Map<String, Value>,
    },
}

#[derive(JsonSchema)]
#[schemars(untagged, inline)]
#[expect(dead_code, reason = "it only describes a field to editors")]
enum OneOrMore<T> {
    One(T),
    More(Vec<T>),
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleSpec {
    /// The task to judge: `${task}` or `${task.*}`.
    #[schemars(required)]
    pub task_output: Option<String>,
    /// The validator.
    #[schemars(required)]
    pub schema: Option<String>,
    /// Configuration for the validator.
    pub schema_context: Option<Map<String, Value>>,
    /// The policy for an output that fails this rule. Default `retry`.
    pub on_fail: Option<PolicySpec>,
    /// Whether it runs again when isolated changes are merged. The validator gives the default.
    pub recheck: Option<bool>,
}

#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a policy's name, or a mapping with its name under `policy`"
)]
pub enum PolicySpec {
    Name(String),
    Configured {
        policy: String,
        #[serde(flatten)]
        config: Map<String, Value>,
    },
}

/// What a task says about `--reuse`.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "expected `true`, `false` or `{files: [GLOB, …]}`"
)]
pub enum Reuse {
    /// `true` vouches for effects that the host cannot check; `false` always runs the task.
    Always(bool),
    /// Vouches for those effects as long as these files are unchanged.
    While { files: Vec<String> },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ModeSpec {
    Inline,
    Subagents,
    FamilyBundle,
    Ask,
}

/// How a task's instances are run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    Inline,
    Subagents,
    FamilyBundle,
}

impl ModeSpec {
    pub fn concrete(self) -> Option<Mode> {
        match self {
            Self::Inline => Some(Mode::Inline),
            Self::Subagents => Some(Mode::Subagents),
            Self::FamilyBundle => Some(Mode::FamilyBundle),
            Self::Ask => None,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The label of some workers. Letter case plays no part.
pub fn label(text: &str) -> Result<String, String> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    if (1..=64).contains(&text.len()) && text.chars().all(is_plain) {
        return Ok(text.to_ascii_lowercase());
    }
    Err(format!("`{text}` is no label; use up to 64 letters, digits, `-`, `_` and `.`"))
}
