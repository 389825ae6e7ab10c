//! The project's own tests, run by the plugin: an agent's word is no evidence.

use anstream::adapter::strip_str;
use planbox_sdk::process::{Command, Finished};
use planbox_sdk::{Error, Result};

use crate::added;

/// Of each stream. Test runners put their summary last.
const MAX_QUOTED_BYTES: usize = 2_000;
const SHELL_OPERATORS: [&str; 7] = ["&&", "||", "|", ";", ">", "<", "2>&1"];

pub struct TestCommand {
    line: String,
    /// Never empty.
    argv: Vec<String>,
}

pub struct TestRun {
    pub exit_code: Option<i32>,
    /// How it ended, in words.
    pub ending: String,
    /// That, and the end of what it printed.
    pub evidence: String,
}

impl TestCommand {
    /// `None` for a blank line.
    pub fn parse(line: &str) -> Result<Option<Self>> {
        let argv = shlex::split(line)
            .ok_or_else(|| Error::invalid(format!("close the quote in test_command: {line}")))?;
        let sets_variable = argv.first().is_some_and(|program| program.contains('='));
        if sets_variable || argv.iter().any(|word| SHELL_OPERATORS.contains(&word.as_str())) {
            return Err(Error::invalid(format!(
                "test_command runs with no shell; put `{line}` in a script, or in sh -c '…'"
            )));
        }
        Ok((!argv.is_empty()).then(|| Self { line: line.trim().to_owned(), argv }))
    }

    pub fn line(&self) -> &str {
        &self.line
    }

    pub fn program(&self) -> &str {
        &self.argv[0]
    }

    /// In the task's own work tree. An error means that the tests could not be started.
    pub fn run(&self) -> Result<TestRun> {
        self.read(Command::new(&self.argv).cwd(".").run())
    }

    /// The same in a throw-away copy at `commit`.
    pub fn run_at(&self, commit: &str) -> Result<TestRun> {
        self.read(Command::new(&self.argv).run_at(commit))
    }

    fn read(&self, finished: Result<Finished>) -> Result<TestRun> {
        let finished = finished.map_err(|error| {
            Error::new(error.code, format!("cannot run test_command: {}", error.message))
        })?;
        let ending = match finished.exit_code {
            Some(code) => format!("`{}` exited with {code}", self.line),
            None => format!("`{}` was ended by a signal", self.line),
        };
        let mut evidence = ending.clone();
        for stream in [finished.stdout_text(), finished.stderr_text()] {
            let plain = strip_str(&stream).to_string();
            let stream = added::prompt_text(stream, plain);
            let end =
                &stream[stream.ceil_char_boundary(stream.len().saturating_sub(MAX_QUOTED_BYTES))..];
            evidence.extend(end.trim_end().lines().map(|line| format!("\n> {line}")));
        }
        Ok(TestRun { exit_code: finished.exit_code, ending, evidence })
    }
}

impl TestRun {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0)
    }
}
