//! What a plugin did, in the terms of a case's `expect`, and whether the two agree.

use anyhow::bail;
use serde_json::{Value, json};

use super::Fields;
use crate::plugin::Role;
use crate::{text, yaml};

/// For every role.
const COMMON_KEYS: [&str; 5] = ["error", "concerns", "denials", "log", "files"];
/// These may hold a stack trace or a toolchain's words, so a case gives only a part.
const PARTIAL_KEYS: [&str; 2] = ["error", "log"];
/// A case fails on these even if it does not mention them.
const ALARMS: [&str; 2] = ["error", "blocked"];

pub fn check_keys(role: Role, expect: &Fields) -> anyhow::Result<()> {
    let own: &[&str] = match role {
        Role::Skill => &["output", "blocked", "outcomes"],
        Role::Validator => &["verdict", "errors", "reason", "text", "parsed"],
        Role::Policy => &["decision", "reason", "feedback", "tier", "delay_ms", "fresh"],
        Role::Helper => &["value"],
    };
    let known = own.iter().copied().chain(COMMON_KEYS);
    match expect.keys().find(|key| known.clone().all(|known| known != *key)) {
        Some(key) => bail!("a {role}'s `expect` has no `{key}`; {}", text::suggest(key, known)),
        None if expect.get("files").is_some_and(|files| !files.is_object()) => {
            bail!("`expect.files` must map each path to its content, or to null for no file")
        }
        None => Ok(()),
    }
}

/// An output that is JSON is compared as a value, whatever its spacing and order.
pub fn as_output(text: &str) -> Value {
    serde_json::from_str(text).ok().filter(|it: &Value| !it.is_string()).unwrap_or(text.into())
}

/// All that came of a call. Whatever is null or empty is left out.
pub struct Observed {
    pub(super) fields: Fields,
    pub log: String,
}

impl Observed {
    pub fn meets(&self, expect: &Fields) -> bool {
        let is_surprise = |key: &&str| self.fields.contains_key(*key) && !expect.contains_key(*key);
        !expect.is_empty()
            && !ALARMS.iter().any(is_surprise)
            && expect.iter().all(|(key, expected)| self.agrees(key, expected))
    }

    /// The `expect` that this meets, with as much of the old one as still holds.
    pub fn as_expectation(&self, old: &Fields) -> Fields {
        let kept = old.iter().filter_map(|(key, expected)| match self.agrees(key, expected) {
            true => Some((key.clone(), expected.clone())),
            false => Some((key.clone(), self.get(key)?)),
        });
        let mut new: Fields = kept.collect();
        for (key, value) in &self.fields {
            new.entry(key).or_insert_with(|| value.clone());
        }
        new
    }

    /// From `expect` to what would meet it, line by line.
    pub fn diff(&self, expect: &Fields) -> String {
        let (expected, observed) = (as_yaml(expect), as_yaml(&self.as_expectation(expect)));
        let diff = similar::TextDiff::from_lines(&expected, &observed);
        diff.unified_diff().header("expected", "got").to_string()
    }

    fn get(&self, key: &str) -> Option<Value> {
        if key == "log" { Some(self.log.as_str().into()) } else { self.fields.get(key).cloned() }
    }

    fn agrees(&self, key: &str, expected: &Value) -> bool {
        match (self.get(key), expected) {
            (None, _) => match key {
                "errors" | "concerns" | "denials" => *expected == json!([]),
                "delay_ms" => *expected == 0,
                "fresh" => *expected == false,
                _ => expected.is_null(),
            },
            (Some(Value::String(whole)), Value::String(part)) if PARTIAL_KEYS.contains(&key) => {
                whole.contains(part) && (!part.is_empty() || whole.is_empty())
            }
            (Some(output), Value::String(text)) if key == "output" => output == as_output(text),
            (Some(observed), _) => observed == *expected,
        }
    }
}

pub fn as_yaml(fields: &Fields) -> String {
    let mut bytes = Vec::new();
    if !fields.is_empty() {
        // Neither memory nor JSON values can fail to be written.
        _ = yaml::write(&mut bytes, fields);
    }
    String::from_utf8_lossy(&bytes).into_owned()
}
