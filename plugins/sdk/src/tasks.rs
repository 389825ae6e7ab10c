//! Child tasks, each with its own sandbox, validators, policy and report entry.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::bindings::host::tasks as host;
use crate::{Error, Result, Value, wire};

/// How a child plan ended.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Ran {
    /// `completed`, `partial`, `aborted` or `failed`.
    pub status: String,
    /// By task id.
    pub tasks: BTreeMap<String, Task>,
}

/// How one child task ended.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Task {
    /// `completed`, `failed`, `blocked`, `skipped` or `reporting_error`.
    pub status: String,
    /// What `${task}` would give; null unless it completed.
    pub output: Value,
    /// Why it did not complete.
    pub reason: Option<String>,
    /// Doubts that its plugins noted, and rules that a policy waived.
    pub concerns: Vec<String>,
    /// The tier of its last attempt.
    pub model: Option<String>,
    /// How often a policy asked for a retry.
    pub retries: u32,
    /// The validators' results for its last attempt.
    pub validation: Vec<Validation>,
    /// What it and its own children used.
    pub usage: crate::agent::Usage,
}

/// One validator's result.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Validation {
    /// The validator's name.
    pub schema: String,
    /// `pass` or `fail`.
    pub result: String,
    /// Why it failed.
    pub errors: Vec<String>,
}

/// An installed plugin.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Plugin {
    /// The name that a plan uses.
    pub name: String,
    /// `skill`, `validator`, `policy` or `helper`.
    pub role: String,
    /// From its manifest or `SKILL.md`.
    pub description: String,
    /// A JSON Schema for a skill's inputs, or for a validator's or policy's configuration.
    pub input_schema: Option<Value>,
}

impl Task {
    /// Whether it completed.
    pub fn completed(&self) -> bool {
        self.status == "completed"
    }
}

/// Runs a plan of `tasks`, and optionally `validation`, `defaults` and `inputs`, to its end.
/// A failed task is not an error; an invalid plan is.
pub fn run(plan: &Value) -> Result<Ran> {
    wire::decode("child plan", &host::run(&wire::encode(plan)?).map_err(Error::from_host)?)
}

/// The static checks alone: one message for each problem.
pub fn check(plan: &Value) -> Result<Vec<String>> {
    Ok(host::check(&wire::encode(plan)?))
}

/// The installed plugins.
pub fn plugins() -> Result<Vec<Plugin>> {
    wire::decode("plugins", &host::plugins())
}

/// Escapes every `${`, so that text from a user or a model stays text in a child's inputs.
pub fn literal(value: Value) -> Value {
    match value {
        Value::String(text) => text.replace("${", "$${").into(),
        Value::Array(items) => items.into_iter().map(literal).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, literal(value))).collect()
        }
        other => other,
    }
}
