//! Agent programs: how to start one, and what its output means. Running it is the caller's job.

mod claude_code;
mod codex;
mod command;

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use anstream::adapter::strip_str;
use serde_json::Value;

use super::config::Settings;
use super::failure::excerpt;
use super::models::DEFAULT_TIERS;
use super::{Backend, Failure, Usage, thinking};
use crate::subprocess::{Finished, Spec, find_program};

/// An event stream repeats every file that the agent reads, and the answer comes last.
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// An agent program that was found. It displays as its path.
pub struct Program {
    settings: Settings,
    /// The program's absolute path, and its first arguments.
    command: Vec<String>,
    env: BTreeMap<String, String>,
    project_root: PathBuf,
}

/// What an agent is asked to do, and what it may do.
///
/// Globs are absolute or relative to the project root.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Job {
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

impl Program {
    pub(super) fn new(
        tier: &str,
        settings: &Settings,
        env: BTreeMap<String, String>,
        project_root: &Path,
    ) -> Result<Self, String> {
        let mut settings = settings.clone();
        let is_claude = settings.backend == Backend::ClaudeCode;
        if is_claude && DEFAULT_TIERS.iter().any(|&(alias, _)| alias == tier) {
            settings.model.get_or_insert_with(|| tier.to_owned());
        }
        let (name, arguments) = match settings.command.as_deref() {
            Some([name, arguments @ ..]) => (name.as_str(), arguments),
            _ => (if is_claude { "claude" } else { "codex" }, &[][..]),
        };
        let path = find_program(name, &env, project_root).map_err(|problem| {
            format!("{problem}; install it, or give its path as `command` in [models.{tier}]")
        })?;
        let command = [&[path.display().to_string()], arguments].concat();
        Ok(Self { settings, command, env, project_root: project_root.to_owned() })
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.settings.model.as_deref()
    }

    /// How to start it on `job`, with the tightest limits that it accepts.
    ///
    /// The prompt goes to standard input, since an argument holds at most 128 KiB.
    pub fn invocation(&self, job: &Job) -> Spec {
        let mut spec = Spec {
            argv: self.command.clone(),
            cwd: self.project_root.clone(),
            env: self.env.clone(),
            stdin: job.prompt.clone().into_bytes(),
            timeout: self.settings.timeout(),
            max_output: MAX_OUTPUT_BYTES,
            confinement: None,
        };
        spec.env.extend(command::variables(job));
        match self.settings.backend {
            Backend::ClaudeCode => claude_code::prepare(&mut spec, &self.settings, job),
            Backend::Codex => codex::prepare(&mut spec, &self.settings, job),
            _ => {}
        }
        spec
    }

    /// What came of a run.
    pub fn read(&self, finished: &Finished) -> Outcome {
        let mut outcome = match self.settings.backend {
            Backend::ClaudeCode => claude_code::read(finished),
            Backend::Codex => codex::read(finished, self.settings.usd_per_mtok),
            _ => command::read(finished),
        };
        outcome.answer = outcome.answer.and_then(|reply| thinking::answer(&reply).map(Into::into));
        let failure = match &outcome.answer {
            _ if finished.timed_out => {
                Failure::failed("the agent program ran past the tier's `timeout`")
            }
            _ if finished.truncated => {
                let limit = MAX_OUTPUT_BYTES >> 20;
                Failure::cut_off(format!("the agent program printed more than {limit} MiB"))
            }
            Ok(text) if text.trim().is_empty() => {
                Failure::failed("the agent program's reply is empty")
            }
            _ => return outcome,
        };
        Outcome { answer: Err(failure), ..outcome }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.command.iter().take(1).try_for_each(|path| f.write_str(path))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program({self})")
    }
}

/// Adds a flag once for each of its values.
fn option(spec: &mut Spec, flag: &str, values: impl IntoIterator<Item = impl ToString>) {
    spec.argv.extend(values.into_iter().flat_map(|value| [flag.to_owned(), value.to_string()]));
}

/// The JSON objects among the lines of `output`. An array of them counts too.
fn events(output: &[u8]) -> impl Iterator<Item = Value> {
    let lines = output.split(|&byte| byte == b'\n');
    lines.filter_map(|line| serde_json::from_slice(line).ok()).flat_map(|value| match value {
        Value::Array(events) => events,
        event => vec![event],
    })
}

/// The failure of a program that gave no account of its own.
fn ended_badly(finished: &Finished) -> Failure {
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
