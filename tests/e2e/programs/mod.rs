//! Ordinary programs work under planbox, and do not outlive their attempt.

mod confinement;
mod environment;
mod lifetime;
mod suites;
mod ulimits;

use serde_json::{Value, json};

use crate::support::Project;

const SH: &[&str] = &["--allow", "run:sh"];

/// The task `a`, which runs `script`.
fn shell_task(script: &str) -> Value {
    json!({ "id": "a", "skill": "command", "inputs": { "argv": ["sh", "-c", script] } })
}

fn with_task(task: &Value) -> Project {
    Project::with_plan(&format!("tasks: [{task}]"))
}

fn shell(script: &str) -> Project {
    with_task(&shell_task(script))
}

/// A rule that judges the task `a` by `script`.
fn checked_by(script: &str) -> Value {
    let program = json!({ "argv": ["sh", "-c", script] });
    json!({ "task_output": "${a}", "schema": "command", "schema_context": program, "on_fail": "retry" })
}

fn with_check(task: &Value, script: &str) -> Project {
    Project::with_plan(&format!("tasks: [{task}]\nvalidation: [{}]", checked_by(script)))
}
