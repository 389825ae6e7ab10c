//! `command`: a program as a task, or as the judge of one.

use std::collections::BTreeMap;

use planbox_sdk::process::{Command, Finished};
use planbox_sdk::{Error, Outcome, Result, Skill, Validator, Value, Verdict, json};
use serde::Deserialize;

use crate::input::{self, Word};
use crate::output::{self, Format};

/// Enough for the first tracebacks of a test run, and for its list of failures.
const DEFAULT_QUOTE_BYTES: usize = 8_000;
/// The host cuts the end off a message at 16 KiB. plugin.toml has the same bound.
const MAX_QUOTE_BYTES: usize = 16_000;

pub struct Run;
pub struct Check;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    #[serde(flatten)]
    program: Program,
    #[serde(default)]
    stdin: Value,
    exit_codes: Option<Vec<i32>>,
    #[serde(default)]
    format: Format,
    #[serde(default)]
    allow_empty: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    #[serde(flatten)]
    program: Program,
    /// Whether the program reads the output. It does unless this is false.
    stdin: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Program {
    argv: Vec<Word>,
    cwd: Option<String>,
    #[serde(default)]
    env: BTreeMap<String, Word>,
    #[serde(default)]
    pass_env: Vec<String>,
    timeout_s: Option<f64>,
    quote_bytes: Option<usize>,
}

impl Skill for Run {
    type Input = Input;

    fn run(Input { program, stdin, exit_codes, format, allow_empty }: Input) -> Result<Outcome> {
        let finished = program.run(match stdin {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        })?;
        let accepted = exit_codes.as_deref().unwrap_or(&[0]);
        if !finished.exit_code.is_some_and(|code| accepted.contains(&code)) {
            return Err(Error::failed(program.failure(&finished)));
        }
        if finished.truncated && format != Format::Result {
            let message = format!(
                "`{}` printed more than planbox keeps; have it write a file, or take the cut text \
                 with `format: result`",
                program.name()
            );
            return Err(Error::new("limit", message));
        }
        let stdout = output::text("standard output", &finished.stdout);
        let result = json!({
            "exit_code": finished.exit_code,
            "stdout": stdout,
            "stderr": finished.stderr_text(),
            "truncated": finished.truncated,
        });
        Ok(Outcome::text(match format {
            Format::Text if allow_empty => stdout.into_owned(),
            Format::Trimmed if allow_empty => stdout.trim().to_owned(),
            _ => format.apply(&stdout, &result),
        }))
    }
}

impl Validator for Check {
    type Config = Config;

    fn check(output: &str, Config { program, stdin }: Config) -> Result<Verdict> {
        let input = if stdin == Some(false) { "" } else { output };
        let finished = program.run(input.to_owned())?;
        Ok(if finished.success() {
            Verdict::pass()
        } else {
            Verdict::fail(program.failure(&finished))
        })
    }
}

impl Program {
    fn run(&self, stdin: String) -> Result<Finished> {
        let mut command = Command::new(self.argv.iter().map(|word| &word.0)).stdin(stdin);
        for name in &self.pass_env {
            command = command.env(name, input::variable(name)?);
        }
        for (name, value) in &self.env {
            command = command.env(name, &value.0);
        }
        if let Some(cwd) = &self.cwd {
            command = command.cwd(cwd);
        }
        if let Some(seconds) = self.timeout_s {
            command = command.timeout_s(seconds);
        }
        command.run()
    }

    fn name(&self) -> &str {
        self.argv.first().map_or("", |word| &word.0)
    }

    fn failure(&self, finished: &Finished) -> String {
        let mut summary = match finished.exit_code {
            Some(code) => format!("`{}` exited with {code}", self.name()),
            None => format!("`{}` was ended by a signal", self.name()),
        };
        if finished.truncated {
            summary.push_str(", and printed more than planbox keeps, so the end is missing");
        }
        output::with_quotes(summary, &[&finished.stdout, &finished.stderr], self.quote_bytes())
    }

    fn quote_bytes(&self) -> usize {
        self.quote_bytes.unwrap_or(DEFAULT_QUOTE_BYTES).min(MAX_QUOTE_BYTES)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_misspelt_input_is_refused() {
        let read = |inputs| serde_json::from_value::<Input>(inputs).err().map(|e| e.to_string());
        assert_eq!(read(json!({ "argv": ["a"], "timeout_s": 1, "exit_codes": [1] })), None);
        assert_eq!(read(json!({ "argv": ["a"], "dir": "b" })).unwrap(), "unknown field `dir`");
    }

    #[test]
    fn quote_bytes_is_held_to_what_the_host_passes_on() {
        for (given, used) in [(None, 8_000), (Some(400), 400), (Some(99_000), 16_000)] {
            let config = json!({ "argv": ["a"], "quote_bytes": given });
            let Config { program, .. } = serde_json::from_value(config).unwrap();
            assert_eq!(program.quote_bytes(), used);
        }
    }
}
