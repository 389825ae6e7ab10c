//! What every agent program is given and gives, and what their files share.

use std::path::PathBuf;

use anstream::adapter::strip_str;
use serde_json::Value;

use crate::backend::failure::excerpt;
use crate::backend::{Failure, Usage};
use crate::subprocess::{Finished, Spec};

/// What an agent is asked to do, and what it may do.
///
/// Globs are absolute or relative to its root.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Job {
    /// The folder that it works in.
    pub root: PathBuf,
    /// The whole request.
    pub prompt: String,
    /// The task that asks.
    pub task_id: String,
    /// The plugin that asks.
    pub plugin: String,
    /// The tier's name.
    pub tier: String,
    /// Counts from 1.
    pub attempt: u32,
    /// Whether it may read files.
    pub may_read: bool,
    /// Whether it may list and search files.
    pub may_search: bool,
    /// Folders that it may read besides the project.
    pub readable: Vec<PathBuf>,
    /// Globs of what it may not read, even there.
    pub unreadable: Vec<String>,
    /// Globs of what it may write.
    pub writable: Vec<String>,
    /// Globs of what it may not write, even there.
    pub unwritable: Vec<String>,
    /// How the commands that it may run start. An empty one allows any.
    pub programs: Vec<Vec<String>>,
    /// The most model turns.
    pub max_turns: Option<u32>,
    /// The cost at which it should stop.
    pub max_budget_usd: Option<f64>,
}

/// What came of a run. A run that failed has been billed, and has its denials, all the same.
#[derive(Debug, Clone, PartialEq)]
pub struct Outcome {
    /// The agent's last word.
    pub answer: Result<String, Failure>,
    /// What it used.
    pub usage: Usage,
    /// The tool calls that the program refused it, such as `Bash(rm -r x)`.
    pub denials: Vec<String>,
}

/// Adds a flag once for each of its values.
pub fn option(spec: &mut Spec, flag: &str, values: impl IntoIterator<Item = impl ToString>) {
    spec.argv.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]));
}

/// The JSON objects among the lines of `output`. An array of them counts too.
pub fn events(output: &[u8]) -> impl Iterator<Item = Value> {
    let lines = output.split(|&byte| byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).flat_map(|value| match value {
        Value::Array(events) => events,
        event => vec![event],
    })
}

/// The failure of a program that gave no account of its own.
pub fn ended_badly(finished: &Finished) -> Failure {
    let how = match finished.exit_code {
        Some(0) => "ended without a result".to_owned(),
        Some(code) => format!("exited with {code}"),
        None => "was ended by a signal".to_owned(),
    };
    let stderr = strip_str(&String::from_utf8_lossy(&finished.stderr)).to_string();
    let lines: Vec<_> = stderr.trim().lines().collect();
    Failure::failed(match excerpt(&lines[lines.len().saturating_sub(5)..].join("\n")) {
        last_words if last_words.is_empty() => format!("the agent program {how}"),
        last_words => format!("the agent program {how}: {last_words}"),
    })
}
