//! The project's own tests, run by the plugin: an agent's word is no evidence.

use anstream::adapter::strip_str;
use planbox_sdk::process::Command;
use planbox_sdk::{Error, Result};

/// Of each stream. Test runners put their summary last.
const MAX_QUOTED_BYTES: usize = 2_000;
const SHELL_OPERATORS: [&str; 7] = ["&&", "||", "|", ";", ">", "<", "2>&1"];

pub struct TestCommand {
    line: String,
    argv: Vec<String>,
}

pub struct TestRun {
    pub passed: bool,
    /// How it ended, and the end of what it printed.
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

    /// An error means that the tests could not be started.
    pub fn run_in(&self, folder: &str) -> Result<TestRun> {
        let finished = Command::new(&self.argv).cwd(folder).run().map_err(|error| {
            Error::new(error.code, format!("cannot run test_command: {}", error.message))
        })?;
        let mut evidence = match finished.exit_code {
            Some(code) => format!("`{}` exited with {code}", self.line),
            None => format!("`{}` was ended by a signal", self.line),
        };
        for stream in [finished.stdout_text(), finished.stderr_text()] {
            let stream = strip_str(&stream).to_string();
            let end =
                &stream[stream.ceil_char_boundary(stream.len().saturating_sub(MAX_QUOTED_BYTES))..];
            evidence.extend(end.trim_end().lines().map(|line| format!("\n> {line}")));
        }
        Ok(TestRun { passed: finished.success(), evidence })
    }
}
