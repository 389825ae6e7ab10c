//! Replies that a test case gives in place of programs, servers, models, people and child tasks.

use std::collections::VecDeque;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Fatal, Fault, Problem};
use crate::journal::Kind;
use crate::text;
use parking_lot::Mutex;

/// What a case calls each effect that it scripts.
const NAMES: [(&str, Kind); 12] = [
    ("process", Kind::Process),
    ("http", Kind::Http),
    ("mcp", Kind::Mcp),
    ("mcp_tools", Kind::McpTools),
    ("agent", Kind::AgentProgram),
    ("agent", Kind::AgentLoop),
    ("model", Kind::Model),
    ("describe", Kind::Describe),
    ("question", Kind::Question),
    ("tasks", Kind::Tasks),
    ("check", Kind::Check),
    ("plugins", Kind::Plugins),
];

/// One request that is expected, and what it gets.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "Map<String, Value>")]
pub struct Scripted {
    name: String,
    pattern: Value,
    result: Result<Value, Problem>,
}

/// The effects of one case, in order.
#[derive(Debug)]
pub struct Script {
    left: Mutex<VecDeque<Scripted>>,
    fault: Mutex<Option<String>>,
}

impl Script {
    pub fn new(effects: Vec<Scripted>) -> Self {
        Self { left: Mutex::new(effects.into()), fault: Mutex::default() }
    }

    /// `None` for files and variables: those effects really happen, in the case's own folder.
    pub fn name_of(kind: Kind) -> Option<&'static str> {
        NAMES.iter().find(|(_, named)| *named == kind).map(|(name, _)| *name)
    }

    /// Once the plugin has ended: how it left the script, if it did.
    pub fn departure(&self) -> Option<String> {
        let unused = |next: &Scripted| format!("it never asked for {next}");
        self.fault.lock().take().or_else(|| self.left.lock().front().map(unused))
    }

    pub(super) fn reply<T: DeserializeOwned>(
        &self,
        name: &str,
        request: &Value,
    ) -> Result<T, Fault> {
        let asked = || format!("it asked for `{name}: {}`", text::clip(&request.to_string(), 2000));
        let fault = match self.left.lock().pop_front() {
            None => format!("{}; add that to `effects`, with a `reply`", asked()),
            Some(next) if !next.fits(name, request) => format!("{}, not for {next}", asked()),
            Some(next) => match serde_json::from_value(in_full(name, next.result.clone()?)) {
                Ok(reply) => return Ok(reply),
                Err(error) => format!("the reply to {next} is not valid: {error}"),
            },
        };
        *self.fault.lock() = Some(fault);
        Err(Fatal::Crash("left the script".to_owned()).into())
    }
}

impl Scripted {
    /// A pattern that is no mapping stands for the request's main field, or for part of its text.
    fn fits(&self, name: &str, request: &Value) -> bool {
        let main = ["argv", "url", "tool", "prompt", "turn", "text"]
            .iter()
            .find_map(|key| request.get(key));
        self.name == name
            && match (&self.pattern, main.unwrap_or(request)) {
                (Value::Null, _) => true,
                (Value::Object(_), _) => includes(request, &self.pattern),
                (Value::String(part), main) => holds_text(main, part),
                (pattern, main) => pattern == main,
            }
    }
}

/// A pattern's mappings may leave out keys.
fn includes(value: &Value, pattern: &Value) -> bool {
    match pattern {
        Value::Object(fields) if value.is_object() => {
            fields.iter().all(|(key, field)| includes(&value[key], field))
        }
        _ => value == pattern,
    }
}

fn holds_text(value: &Value, part: &str) -> bool {
    match value {
        Value::String(text) => text.contains(part),
        Value::Array(items) => items.iter().any(|item| holds_text(item, part)),
        Value::Object(fields) => fields.values().any(|field| holds_text(field, part)),
        _ => false,
    }
}

/// Fills in what a reply leaves out. Text alone stands for the first field here.
fn in_full(name: &str, reply: Value) -> Value {
    let mut full = match name {
        "process" => json!({ "stdout": "", "stderr": "", "exit_code": 0, "truncated": false }),
        "http" => json!({ "body": "", "status": 200, "headers": [] }),
        "mcp" => json!({ "text": "", "structured": null, "is_error": false }),
        "agent" => json!({ "text": "", "usage": {} }),
        "model" => json!({ "text": "", "tool_calls": [], "usage": {}, "raw": [] }),
        _ => return reply,
    };
    match (full.as_object_mut(), reply) {
        (_, Value::Null) => {}
        (Some(fields), Value::Object(given)) => fields.extend(given),
        (fields, text) => fields.and_then(|it| it.values_mut().next()).map_or((), |it| *it = text),
    }
    full
}

impl TryFrom<Map<String, Value>> for Scripted {
    type Error = String;

    fn try_from(mut fields: Map<String, Value>) -> Result<Self, String> {
        let result = match (fields.shift_remove("reply"), fields.shift_remove("error")) {
            (reply, None) => Ok(reply.unwrap_or_default()),
            (None, Some(error)) => Err(serde_json::from_value(error)
                .map_err(|_| "an effect's `error` has a `code` and a `message`")?),
            (Some(_), Some(_)) => {
                return Err("an effect has a `reply` or an `error`, not both".into());
            }
        };
        let names: indexmap::IndexSet<_> = NAMES.iter().map(|(name, _)| *name).collect();
        if let Some(key) = fields.keys().find(|key| !names.contains(key.as_str())) {
            let known = names.iter().copied().chain(["reply", "error"]);
            return Err(format!("an effect has no `{key}`; {}", text::suggest(key, known)));
        }
        let [(name, pattern)] = <[_; 1]>::try_from(Vec::from_iter(fields))
            .map_err(|_| format!("an effect has just one of {}", text::quoted(&names)))?;
        // A misspelt field would otherwise quietly keep its default.
        let blank = in_full(&name, Value::Null);
        if let (Value::Object(known), Ok(Value::Object(given))) = (blank, &result)
            && let Some(key) = given.keys().find(|key| !known.contains_key(*key))
        {
            let advice = text::suggest(key, known.keys().map(String::as_str));
            return Err(format!("the reply to `{name}` has no `{key}`; {advice}"));
        }
        Ok(Self { name, pattern, result })
    }
}

impl std::fmt::Display for Scripted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "`{}: {}`", self.name, text::clip(&self.pattern.to_string(), 2000))
    }
}
