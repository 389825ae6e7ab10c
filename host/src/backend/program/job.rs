//! What every agent program is given and gives, and what their files share.

use std::io::{self, Write};
use std::path::PathBuf;
use std::time::Duration;

use anstream::adapter::strip_str;
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::backend::failure::excerpt;
use crate::backend::{Failure, McpAccess, ReplyFormat, Usage};
use crate::subprocess::{Finished, Processes, Spec};

pub const QUERY_TIMEOUT: Duration = Duration::from_secs(60);
const LAST_LINES: usize = 5;

/// What an agent is asked to do, and what it may do.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Job {
    /// The folder that it works in.
    pub root: PathBuf,
    /// The whole request.
    pub prompt: String,
    /// What the project tells its agents. It may be empty, or too long for an argument.
    pub instructions: String,
    /// What its last word should be held to, where the program can.
    pub reply_format: Option<ReplyFormat>,
    /// The only MCP servers that it may use.
    pub mcp: Vec<McpAccess>,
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
    /// What else it may do.
    pub access: Access,
    /// The most model turns.
    pub max_turns: Option<u32>,
    /// The cost at which it should stop.
    pub max_budget_usd: Option<f64>,
}

/// Globs are absolute or relative to the job's root.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Access {
    /// Folders that it may read besides the project.
    pub folders: Vec<PathBuf>,
    /// Globs of what else it may read.
    pub readable: Vec<String>,
    /// Globs of what it may not read, even there.
    pub unreadable: Vec<String>,
    /// Folders of the project, each with the only entries of it that may be read.
    pub narrowed: Vec<(String, Vec<String>)>,
    /// Globs of what it may write.
    pub writable: Vec<String>,
    /// Globs of what it may not write, even there.
    pub unwritable: Vec<String>,
    /// Whether a grant names the project's `.git` for writing.
    pub may_change_git: bool,
    /// How the commands that it may run start. An empty one allows any.
    pub programs: Vec<Vec<String>>,
}

/// What an agent asks leave to do.
#[derive(Debug, Clone, Copy)]
pub enum Action<'a> {
    Read(&'a str),
    Write(&'a str),
    Run(&'a [String]),
}

impl Job {
    /// For a program that takes the project's instructions in no other way.
    pub fn briefed_prompt(&self) -> String {
        match self.instructions.as_str() {
            "" => self.prompt.clone(),
            instructions => format!("{instructions}Your task:\n\n{}", self.prompt),
        }
    }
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
    /// The models that answered, as the program names them.
    pub models: Vec<String>,
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        let (denials, models) = Default::default();
        Self { usage: failure.usage, answer: Err(failure), denials, models }
    }
}

/// How a program is started, and who hears of its progress.
pub struct Surroundings<'a> {
    /// Owns all that is started.
    pub processes: &'a Processes,
    /// Fits a program to the tree that it works in. Each must pass through it.
    pub admit: &'a (dyn Fn(Spec) -> Spec + Sync),
    /// Takes one line on what the agent is doing.
    pub show: &'a (dyn Fn(&str) + Sync),
    /// Whether the grants allow it.
    pub permits: &'a (dyn Fn(Action<'_>) -> bool + Sync),
}

impl<'a> Surroundings<'a> {
    /// Outside any task, so nothing is shown or permitted.
    pub fn bare(processes: &'a Processes) -> Self {
        Self { processes, admit: &std::convert::identity, show: &|_| (), permits: &|_| false }
    }

    /// For text that the program takes by its path. The file is removed when it is dropped.
    pub fn temporary_file(&self, job: &Job, text: &str) -> io::Result<NamedTempFile> {
        let mut file = NamedTempFile::new_in(self.processes.temporary_folder(&job.root)?)?;
        file.write_all(text.as_bytes()).map(|()| file)
    }

    /// Runs the program for a short answer about itself. Gives none if it fails.
    pub async fn query(&self, program: &Spec, arguments: &[&str]) -> io::Result<Option<String>> {
        let mut spec = Spec { timeout: Some(QUERY_TIMEOUT), ..program.clone() };
        spec.argv.extend(arguments.iter().map(|&argument| argument.to_owned()));
        let Finished { exit_code, stdout, .. } = self.processes.run((self.admit)(spec)).await?;
        Ok((exit_code == Some(0)).then(|| String::from_utf8_lossy(&stdout).into()))
    }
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
    let (earlier, last) = lines.split_at(lines.len().saturating_sub(LAST_LINES));
    // A complaint about arguments comes before the lines on usage.
    let error = earlier.iter().rfind(|line| line.to_lowercase().starts_with("error"));
    let shown = Vec::from_iter(error.into_iter().chain(last).copied());
    Failure::failed(match excerpt(&shown.join("\n")) {
        last_words if last_words.is_empty() => format!("the agent program {how}"),
        last_words => format!("the agent program {how}: {last_words}"),
    })
}
