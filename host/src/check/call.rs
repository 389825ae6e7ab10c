//! The plan behind a call of one skill.

use serde_json::{Map, Value, json};

use crate::{plan, yaml};

/// The id of its only task.
pub const CALL_TASK: &str = "call";

/// Runs `skill` on `inputs` as they stand, with `more` of a task's fields.
pub fn call_plan(skill: &str, inputs: Value, more: Map<String, Value>) -> anyhow::Result<String> {
    let mut task = json!({ "id": CALL_TASK, "skill": skill, "inputs": plan::literal(inputs) });
    more.into_iter().for_each(|(field, value)| task[field] = value);
    yaml::to_text(&json!({ "name": skill, "version": 1, "project_root": ".", "tasks": [task] }))
}
