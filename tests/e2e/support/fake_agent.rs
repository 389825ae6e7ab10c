//! Stand-ins for `claude`, `codex` and other agent programs, which replay scripted output.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::Project;

/// Notes what it was given in a numbered folder, then plays that call's script, else the last.
/// It reads its input to the end first, as the real programs do.
const RECORDER: &str = r#"home=$0.files
case "$1 ${2-}" in
"--version ") cat "$home/version" 2>/dev/null || echo 9.9.9; exit ;;
"mcp list") echo '[]'; exit ;;
esac
call=0
until mkdir "$home/call-$call" 2>/dev/null; do call=$((call + 1)); done
here=$home/call-$call
printf '%s\0' "$@" >"$here/arguments"
env >"$here/env"
cat >"$here/prompt"
[ -e "$home/play-$call" ] || call=last
. "$home/play-$call"
"#;

/// An executable on a project's PATH.
pub struct FakeAgent {
    path: PathBuf,
    name: String,
}

/// What one run of the program does: a few lines of `sh`.
#[derive(Clone, Default)]
pub struct Play(String);

/// What one run of the program was given.
pub struct Call {
    pub arguments: Vec<String>,
    /// Each as `NAME=value`.
    pub env: Vec<String>,
    pub prompt: String,
}

impl FakeAgent {
    /// Its runs follow `plays` in order, and the last one from then on.
    pub fn install(project: &Project, name: &str, plays: impl IntoIterator<Item = Play>) -> Self {
        let agent = Self { path: project.home.join("bin").join(name), name: name.into() };
        for (call, Play(script)) in plays.into_iter().enumerate() {
            project.write(agent.folder().join(format!("play-{call}")), &script);
            project.write(agent.folder().join("play-last"), &script);
        }
        project.script(&agent.path, RECORDER);
        agent
    }

    pub fn set_version(&self, version: &str) {
        fs::write(self.folder().join("version"), version).unwrap();
    }

    fn folder(&self) -> PathBuf {
        self.path.with_extension("files")
    }

    /// A table for `planbox.toml`, with the back end that the program's name implies.
    pub fn tier(&self, name: &str) -> String {
        let settings = match self.name.as_str() {
            "claude" => "backend = 'claude-code'",
            "codex" => "backend = 'codex'",
            other => &format!("backend = 'command'\ncommand = ['{other}']"),
        };
        format!("[models.{name}]\n{settings}\n")
    }

    pub fn calls(&self) -> Vec<Call> {
        let call = |number| {
            let read =
                |name| fs::read_to_string(self.folder().join(format!("call-{number}/{name}"))).ok();
            Some(Call {
                arguments: read("arguments")?.split_terminator('\0').map(String::from).collect(),
                env: read("env")?.lines().map(String::from).collect(),
                prompt: unwrapped(read("prompt")?),
            })
        };
        (0..).map_while(call).collect()
    }
}

/// Claude Code gets its prompt within an event.
fn unwrapped(input: String) -> String {
    let event: Value = serde_json::from_str(&input).unwrap_or_default();
    event["message"]["content"].as_str().map_or(input, str::to_owned)
}

impl Call {
    /// The value after each use of `flag`.
    pub fn values(&self, flag: &str) -> Vec<&str> {
        self.arguments.windows(2).filter(|pair| pair[0] == flag).map(|pair| &*pair[1]).collect()
    }
}

impl Play {
    pub fn sh(script: &str) -> Self {
        Self::default().then(script)
    }

    /// Prints each event on a line.
    pub fn events(events: impl IntoIterator<Item = Value>) -> Self {
        let lines: String = events.into_iter().map(|event| format!("{event}\n")).collect();
        Self::sh(&format!("cat <<'END'\n{lines}END"))
    }

    pub fn and(self, Self(script): Self) -> Self {
        self.then(&script)
    }

    pub fn then(self, script: &str) -> Self {
        Self(format!("{}{script}\n", self.0))
    }
}

/// The events of `claude -p --output-format stream-json`.
pub mod claude {
    use super::*;

    /// A whole successful run.
    pub fn answer(text: &str) -> Play {
        run([says(text), result(json!({ "result": text }))])
    }

    /// These events, after the checks on its flags that the real program makes.
    pub fn run(events: impl IntoIterator<Item = Value>) -> Play {
        let init = json!({ "type": "system", "subtype": "init", "session_id": "s1" });
        let check = r#"case " $* " in *" --verbose "*) ;; *) echo "stream-json requires --verbose" >&2; exit 1 ;; esac"#;
        Play::sh(check).and(Play::events([init].into_iter().chain(events)))
    }

    pub fn says(text: &str) -> Value {
        let usage =
            json!({ "input_tokens": 10, "cache_read_input_tokens": 60, "output_tokens": 5 });
        let message =
            json!({ "id": "msg_1", "content": [{ "type": "text", "text": text }], "usage": usage });
        json!({ "type": "assistant", "message": message, "parent_tool_use_id": null })
    }

    /// A successful `result` with these fields changed. It bills 200 input tokens, 30 output
    /// tokens and $0.25, of which the main loop's `usage` shows only a part.
    pub fn result(changes: Value) -> Value {
        let mut result = json!({
            "type": "result",
            "subtype": "success",
            "is_error": false,
            "num_turns": 1,
            "stop_reason": "end_turn",
            "total_cost_usd": 0.25,
            "usage": { "input_tokens": 10, "output_tokens": 5 },
            "modelUsage": {
                "main": { "inputTokens": 10, "cacheReadInputTokens": 60, "cacheCreationInputTokens": 30, "outputTokens": 5 },
                "subagent": { "inputTokens": 100, "outputTokens": 25 },
            },
            "permission_denials": [],
        });
        result.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        result
    }
}

/// The events of `codex exec --json`.
pub mod codex {
    use super::*;

    /// A whole successful run.
    pub fn answer(text: &str) -> Play {
        run([says(text), completed()])
    }

    pub fn run(events: impl IntoIterator<Item = Value>) -> Play {
        let start = [
            json!({ "type": "thread.started", "thread_id": "t1" }),
            json!({ "type": "turn.started" }),
        ];
        Play::events(start.into_iter().chain(events))
    }

    pub fn says(text: &str) -> Value {
        json!({ "type": "item.completed", "item": { "id": "i1", "type": "agent_message", "text": text } })
    }

    /// Bills 200 input tokens, 60 of them cached, and 30 output tokens.
    pub fn completed() -> Value {
        let usage = json!({ "input_tokens": 200, "cached_input_tokens": 60, "output_tokens": 30 });
        json!({ "type": "turn.completed", "usage": usage })
    }

    /// A whole run that ends in a fatal error.
    pub fn failure(message: &str) -> Play {
        let error = json!({ "type": "error", "message": message });
        run([error, json!({ "type": "turn.failed", "error": { "message": message } })])
            .then("exit 1")
    }
}
