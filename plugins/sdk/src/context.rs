//! The attempt that the current call belongs to.

use std::time::Duration;

use serde::de::DeserializeOwned;

use crate::bindings::host::context as host;
use crate::{Result, Value, wire};

/// The name under which this plugin was called; one component may serve several.
pub fn name() -> String {
    host::name()
}

/// For example `map[3]`.
pub fn task_id() -> String {
    host::task_id()
}

/// Counts from 1.
pub fn attempt() -> u32 {
    host::attempt()
}

/// The task's resolved inputs, for validators and policies.
pub fn inputs<T: DeserializeOwned>() -> Result<T> {
    wire::decode("input", &host::inputs())
}

/// The model tier of this attempt.
pub fn tier() -> String {
    host::tier()
}

/// What the policy passed on from the failed attempt before this one.
pub fn feedback() -> Option<String> {
    host::feedback()
}

/// The validators that will judge the output, each with its configuration.
pub fn expected_schemas() -> Result<Vec<(String, Value)>> {
    host::expected_schemas()
        .into_iter()
        .map(|(name, config)| Ok((name, wire::decode("schema_context", &config)?)))
        .collect()
}

/// The absolute path that relative paths start from.
pub fn project_root() -> String {
    host::project_root()
}

/// The absolute path of this run's folder. New files may be written under its `artefacts/`.
pub fn workspace() -> String {
    host::workspace()
}

/// The folder that the plugin or its `SKILL.md` came from. Built-in plugins have none.
pub fn home() -> Option<String> {
    host::home()
}

/// A writable folder of this attempt's own.
pub fn scratch() -> String {
    host::scratch()
}

/// An environment variable, if it is set and granted.
pub fn env(name: &str) -> Option<String> {
    host::env(name)
}

/// Whether a validator that has passed the output is asked again, because the task's changes have
/// been merged with others. Only its pass or failure counts then.
pub fn is_recheck() -> bool {
    host::is_recheck()
}

/// Guards effects that an earlier version of the plugin did not have. It is false while a resume or
/// a replay follows a record that never asked about `change`: leave them out to stay on it.
pub fn is_new(change: &str) -> bool {
    host::is_new(change)
}

/// Adds a line to the attempt's log.
pub fn log(message: impl AsRef<str>) {
    host::log(message.as_ref());
}

/// Notes a doubt in the report without failing the task.
pub fn concern(message: impl AsRef<str>) {
    host::concern(message.as_ref());
}

/// Waits without using CPU time.
pub fn sleep(duration: Duration) {
    host::sleep(u64::try_from(duration.as_millis()).unwrap_or(u64::MAX));
}
