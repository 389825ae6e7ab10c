//! Files in the run's `artefacts/`, which outlive an attempt and a crash.

use planbox_sdk::{Result, context, files};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn path(name: &str) -> String {
    format!("{}/artefacts/{name}", context::workspace())
}

/// A name for this task's own note. No task's output has a name with two dots.
pub fn own(note: &str) -> String {
    format!("{}.{note}.json", context::task_id())
}

pub fn save(name: &str, value: &impl Serialize) -> Result<()> {
    files::write(&path(name), serde_json::to_string(value)?)
}

pub fn load<T: DeserializeOwned>(name: &str) -> Result<Option<T>> {
    match files::read_text(&path(name)) {
        Err(error) if error.is_not_found() => Ok(None),
        text => Ok(Some(serde_json::from_str(&text?)?)),
    }
}
