//! One step of a workflow as a child task, which a project's own plugin can replace.

use planbox_sdk::tasks::{self, Task};
use planbox_sdk::{Error, Result, Value, json};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The entry of a task that gets `inputs` as they stand, with no ref in them resolved.
pub fn entry(id: &str, skill: &str, inputs: &impl Serialize) -> Result<Value> {
    Ok(json!({ "id": id, "skill": skill, "inputs": tasks::literal(serde_json::to_value(inputs)?) }))
}

/// Runs a plan of one task.
pub fn run(plan: &Value) -> Result<Task> {
    let task = tasks::run(plan)?.tasks.into_values().next();
    task.ok_or_else(|| Error::failed("the child plan has no task"))
}

/// The output of `skill`, or why it gave none.
pub fn call<T: DeserializeOwned>(id: &str, skill: &str, inputs: &impl Serialize) -> Result<T> {
    let task = run(&json!({ "tasks": [entry(id, skill, inputs)?] }))?;
    if !task.completed() {
        return Err(Error::failed(task.reason.unwrap_or(task.status)));
    }
    serde_json::from_value(task.output)
        .map_err(|error| Error::failed(format!("the output of `{skill}` cannot be used: {error}")))
}
