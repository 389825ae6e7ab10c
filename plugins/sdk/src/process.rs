//! Starting programs, under a `run:` grant.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::bindings::host::{copies, process as host};
use crate::{Error, Result, wire};

/// A program to start. No shell is involved, so arguments need no quoting.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Command {
    #[serde(skip)]
    argv: Vec<String>,
    cwd: Option<String>,
    stdin: Option<String>,
    env: BTreeMap<String, String>,
    timeout_s: Option<f64>,
}

/// How a program ended.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finished {
    /// `None` when a signal ended it.
    pub exit_code: Option<i32>,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// Whether it wrote more than the host keeps.
    pub truncated: bool,
}

impl Command {
    /// The program and its arguments.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Where it runs: the project root unless set.
    #[must_use]
    pub fn cwd(self, cwd: impl Into<String>) -> Self {
        Self { cwd: Some(cwd.into()), ..self }
    }

    /// What it reads from standard input: nothing unless set.
    #[must_use]
    pub fn stdin(self, stdin: impl Into<String>) -> Self {
        Self { stdin: Some(stdin.into()), ..self }
    }

    /// Adds a variable to its otherwise cleared environment. `PATH` and `LD_*` are refused.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Ends it after this many seconds, with the error `timeout`.
    #[must_use]
    pub fn timeout_s(self, seconds: f64) -> Self {
        Self { timeout_s: Some(seconds), ..self }
    }

    /// Runs it to its end. An exit code other than 0 is not an error.
    pub fn run(&self) -> Result<Finished> {
        let finished = host::run(&self.argv, &wire::encode(self)?);
        finished.map(Finished::from_host).map_err(Error::from_host)
    }

    /// As [`run`](Self::run), but in a throw-away copy of the project at `commit`, which is an id
    /// or `HEAD`. The copy has no uncommitted file, and nothing written there reaches the project.
    pub fn run_at(&self, commit: &str) -> Result<Finished> {
        let finished = copies::run(commit, &self.argv, &wire::encode(self)?);
        finished.map(Finished::from_host).map_err(Error::from_host)
    }
}

impl Finished {
    fn from_host(host::Finished { exit_code, stdout, stderr, truncated }: host::Finished) -> Self {
        Self { exit_code, stdout, stderr, truncated }
    }

    /// Whether it exited with 0.
    pub fn success(&self) -> bool {
        self.exit_code == Some(0)
    }

    /// Standard output as text, with anything that is not UTF-8 replaced.
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// Standard error as text, with anything that is not UTF-8 replaced.
    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }
}
