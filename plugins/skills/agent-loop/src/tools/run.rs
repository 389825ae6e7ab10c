//! `run`.

use anstream::adapter::strip_str;
use planbox_sdk::agent::Tool;
use planbox_sdk::process::Command;
use planbox_sdk::{Error, Result, Value, context, json};
use serde::Deserialize;

use super::Call;
use crate::clip;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    argv: Vec<String>,
    cwd: Option<String>,
    stdin: Option<String>,
    timeout_s: Option<f64>,
}

impl Call for Run {
    const TOOL: Tool = Tool::Run;
    const NAME: &str = "run";
    const DESCRIPTION: &str = "Run a program and get its exit code and output. There is no shell: \
                               no quoting, pipes, redirection, globs or variables.";
    const REQUIRED: &[&str] = &["argv"];

    fn properties() -> Value {
        json!({
            "argv": {
                "type": "array",
                "items": { "type": "string" },
                "description": "The program, then each argument.",
            },
            "cwd": { "type": "string" },
            "stdin": { "type": "string" },
            "timeout_s": { "type": "number" },
        })
    }

    fn call(self) -> Result<String> {
        let mut command = Command::new(self.argv).stdin(self.stdin.unwrap_or_default());
        if let Some(cwd) = self.cwd {
            command = command.cwd(cwd);
        }
        if let Some(seconds) = self.timeout_s {
            command = command.timeout_s(seconds);
        }
        let finished = command.run()?;
        let mut report = match finished.exit_code {
            Some(code) => format!("exit code {code}"),
            None => "ended by a signal".to_owned(),
        };
        if finished.truncated {
            report.push_str("; it printed more than was kept");
        }
        for (name, text) in [("stdout", finished.stdout_text()), ("stderr", finished.stderr_text())]
        {
            if let Some(text) = shown(&text) {
                let text = clip::middle(&text, clip::RESULT_BYTES / 2);
                report.push_str(&format!("\n{name}:\n{text}"));
            }
        }
        if finished.success() { Ok(report) } else { Err(Error::failed(report)) }
    }
}

/// What the model gets of a stream, if anything. A conversation that the first release paused must
/// get it as it did then, or all later turns would be paid again.
fn shown(stream: &str) -> Option<String> {
    let plain = without_colour(stream);
    let now = (!plain.is_empty()).then(|| plain.trim_end_matches('\n'));
    let before = (!stream.is_empty()).then(|| stream.trim_end());
    if now == before || context::is_new("plain-output") { now } else { before }.map(Into::into)
}

/// Keeps the NULs with which `git ls-files -z` and its like separate names.
fn without_colour(text: &str) -> String {
    text.split('\0').map(|part| strip_str(part).to_string()).collect::<Vec<_>>().join("\0")
}
