//! Agent programs: how to start one, and what its output means. Running it is the caller's job.

mod claude_code;
mod codex;
mod command;
mod job;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

pub use job::{Job, Outcome};

use super::config::{DEFAULT_TIERS, Settings};
use super::{Backend, Failure, thinking};
use crate::subprocess::{Finished, Spec, find_program};

/// An event stream repeats every file that the agent reads, and the answer comes last.
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// An agent program that was found. It displays as its path.
pub struct Program {
    settings: Settings,
    /// The program's absolute path, and its first arguments.
    command: Vec<String>,
    env: BTreeMap<String, String>,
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
        Ok(Self { settings, command, env })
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
            cwd: job.root.clone(),
            env: self.env.clone(),
            stdin: job.prompt.clone().into_bytes(),
            timeout: self.settings.timeout(),
            max_output: MAX_OUTPUT_BYTES,
            ..Spec::default()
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
