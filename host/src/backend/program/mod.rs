//! Agent programs: how to start one, and what its output means.

mod acp;
mod claude_code;
mod codex;
mod command;
mod job;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::{fmt, io};

pub use job::{Access, Action, Job, Outcome, Surroundings};
use tokio::sync::OnceCell;

use super::config::{DEFAULT_TIERS, Settings, variable};
use super::{Backend, Failure, FailureKind, ReplyFormat, thinking};
use crate::subprocess::{Finished, Processes, Spec, find_program};

/// An event stream repeats every file that the agent reads, and the answer comes last.
const MAX_OUTPUT_BYTES: usize = 256 << 20;

/// An agent program that was found. It displays as its path.
pub struct Program {
    settings: Settings,
    /// The program's absolute path, and its first arguments.
    command: Vec<String>,
    env: BTreeMap<String, String>,
    version: OnceCell<Option<String>>,
}

impl Program {
    pub(super) fn new(
        tier: &str,
        settings: &Settings,
        mut env: BTreeMap<String, String>,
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
        hand_over_key(&settings, &mut env)?;
        Ok(Self { settings, command, env, version: OnceCell::new() })
    }

    pub(super) fn model(&self) -> Option<&str> {
        self.settings.model.as_deref()
    }

    /// Project paths that it does not write, though a broad grant covers them.
    pub(super) fn read_only_paths(&self) -> Vec<String> {
        if self.settings.backend == Backend::Codex { vec![".git".into()] } else { vec![] }
    }

    /// The version that it gives, if any. Fails if it cannot be started, or is too old to be safe.
    pub async fn version(&self, root: &Path, processes: &Processes) -> io::Result<Option<&str>> {
        let spec = self.invocation(&Job { root: root.to_owned(), ..Job::default() });
        let around = Surroundings::bare(processes);
        let ask = || async {
            match self.settings.backend {
                Backend::Acp => acp::version(spec, &around).await,
                Backend::ClaudeCode | Backend::Codex => {
                    Ok(around.query(&spec, &["--version"]).await?.as_deref().and_then(version_in))
                }
                _ => Ok(None),
            }
        };
        let version = self.version.get_or_try_init(ask).await?.as_deref();
        if self.settings.backend == Backend::ClaudeCode {
            version.map_or(Ok(()), claude_code::check_version).map_err(io::Error::other)?;
        }
        Ok(version)
    }

    /// Fails only if it cannot be started, or its run is stopping.
    pub async fn run(&self, job: &Job, around: &Surroundings<'_>) -> io::Result<Outcome> {
        let outcome = self.run_once(job, around).await?;
        let can_hold = matches!(self.settings.backend, Backend::ClaudeCode | Backend::Codex);
        if job.reply_format.is_none() || !can_hold {
            Ok(outcome)
        } else if has_refused_schema(&outcome) {
            self.run_once(&Job { reply_format: None, ..job.clone() }, around).await
        } else {
            Ok(Outcome { answer: outcome.answer.map(|it| ReplyFormat::answer(&it)), ..outcome })
        }
    }

    async fn run_once(&self, job: &Job, around: &Surroundings<'_>) -> io::Result<Outcome> {
        let (spec, settings) = (self.invocation(job), &self.settings);
        let finished = match settings.backend {
            Backend::Acp => {
                let (outcome, finished) = acp::run(spec, settings, job, around).await?;
                return Ok(checked(outcome, &finished));
            }
            Backend::ClaudeCode => {
                self.version(&job.root, around.processes).await?;
                claude_code::run(spec, settings, job, around).await?
            }
            Backend::Codex => codex::run(spec, settings, job, around).await?,
            _ => {
                let spec = Spec { stdin: job.briefed_prompt().into(), ..spec };
                Ok(around.processes.run((around.admit)(spec)).await?)
            }
        };
        Ok(finished.map_or_else(Outcome::from, |finished| self.read(&finished)))
    }

    /// How every back end's run of it on `job` begins.
    pub(super) fn invocation(&self, job: &Job) -> Spec {
        let mut env = self.env.clone();
        env.extend(command::variables(job));
        Spec {
            argv: self.command.clone(),
            cwd: job.root.clone(),
            env,
            timeout: self.settings.timeout(),
            max_output: MAX_OUTPUT_BYTES,
            ..Spec::default()
        }
    }

    /// What came of a run.
    pub fn read(&self, finished: &Finished) -> Outcome {
        let outcome = match self.settings.backend {
            Backend::ClaudeCode => claude_code::read(finished),
            Backend::Codex => codex::read(finished, self.settings.usd_per_mtok),
            _ => command::read(finished),
        };
        checked(outcome, finished)
    }
}

/// Puts the key that `api_key_env` names where the program looks, and takes its other keys away.
fn hand_over_key(settings: &Settings, env: &mut BTreeMap<String, String>) -> Result<(), String> {
    let known = settings.backend.key_variables();
    let (Some(name), Some(&usual)) = (settings.api_key_env.as_deref(), known.first()) else {
        return Ok(());
    };
    let unset = || format!("{name} is not set; set it to the API key, or remove `api_key_env`");
    let key = variable(env, name).ok_or_else(unset)?.to_owned();
    // Claude Code tells a key from a token by its variable.
    let keeps_name = settings.backend == Backend::ClaudeCode && known.contains(&name);
    env.retain(|other, _| other != name && !known.contains(&other.as_str()));
    env.insert(if keeps_name { name } else { usual }.to_owned(), key);
    Ok(())
}

fn version_in(text: &str) -> Option<String> {
    let is_version =
        |word: &&str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.');
    text.split_whitespace().find(is_version).map(super::failure::excerpt)
}

/// The program or its vendor does that before any model is paid.
fn has_refused_schema(Outcome { answer, usage, .. }: &Outcome) -> bool {
    answer.as_ref().is_err_and(|Failure { kind, message, .. }| {
        *kind == FailureKind::Failed && usage.total_tokens() == 0 && message.contains("schema")
    })
}

/// What holds for the answer of any program.
fn checked(mut outcome: Outcome, finished: &Finished) -> Outcome {
    outcome.answer = outcome.answer.and_then(|reply| thinking::answer(&reply).map(Into::into));
    let failure = match &outcome.answer {
        Err(Failure { kind: FailureKind::Quota { .. }, .. }) => return outcome,
        _ if finished.timed_out => {
            Failure::failed("the agent program ran past the tier's `timeout`")
        }
        _ if finished.truncated => {
            let limit = MAX_OUTPUT_BYTES >> 20;
            Failure::cut_off(format!("the agent program printed more than {limit} MiB"))
        }
        Ok(text) if text.trim().is_empty() => Failure::failed("the agent program's reply is empty"),
        _ => return outcome,
    };
    Outcome { answer: Err(failure), ..outcome }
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
