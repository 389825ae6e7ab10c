//! The `context` interface, where it is more than a field of the attempt.

use std::path::PathBuf;
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{Call, Fatal, Fault, RecordedEffect};
use crate::grant::{Denial, Grant};
use crate::halt::Stop;
use crate::journal::{Kind, Secrecy, Stored};

impl Call {
    /// Makes the attempt's own folder on first use.
    pub fn scratch(&self) -> Result<PathBuf, Fatal> {
        let (workspace, folder) = (&self.host().workspace, self.context().scratch_folder());
        if !std::mem::replace(&mut self.attempt.trace.lock().has_scratch, true) {
            workspace.create_scratch(&folder).map_err(Stop::storage_fault)?;
        }
        Ok(workspace.path().join(folder))
    }

    pub async fn env(&self, name: &str) -> Result<Option<String>, Fault> {
        self.effect(Kind::Secret, serde_json::json!({ "variable": name }), |_| async {
            let need = Grant::Env(name.to_owned());
            if self.host().models.key_variables().contains_key(name) {
                return Err(self
                    .deny(Denial::outright(&need, "it holds an API key, which stays in the host"))
                    .into());
            }
            self.require(&need)?;
            let value = self.host().environment.get(name).cloned();
            if let Some(value) = &value {
                self.host().portable.hide(name, value, Secrecy::Variable);
                self.attempt.trace.lock().given.add(name);
            }
            Ok(value)
        })
        .await
    }

    /// False while a record is followed in which the plugin did not ask about `change`.
    pub async fn is_new(&self, change: &str) -> Result<bool, Fault> {
        let is_asked = |past: &RecordedEffect| {
            past.asked.kind == Kind::IsNew && past.asked.request == Stored::of(change.into()).0
        };
        let recorded = self.tape.lock().recorded.front().map(is_asked);
        if !recorded.unwrap_or(!self.attempt.recording.is_replay) {
            return Ok(false);
        }
        self.effect(Kind::IsNew, change, |_| async { Ok(true) }).await
    }

    pub fn log(&self, message: &str) {
        self.write_log(message.as_bytes());
        self.write_log(b"\n");
    }

    /// Keeps as much as the limit allows, and says once that the rest is dropped.
    pub fn write_log(&self, bytes: &[u8]) {
        let limit = self.limits().log_size;
        let Some(room) =
            limit.0.checked_sub(self.used.logged.fetch_add(bytes.len() as u64, Ordering::Relaxed))
        else {
            return;
        };
        let kept = &bytes[..bytes.len().min(usize::try_from(room).unwrap_or(usize::MAX))];
        self.attempt.log.lock().extend_from_slice(kept);
        if kept.len() < bytes.len() {
            self.concern(format!(
                "`{}` logged more than {limit}, and the rest was dropped (limits.log_size)",
                self.plugin.name
            ));
        } else if !kept.trim_ascii().is_empty() {
            self.show_activity(String::from_utf8_lossy(kept).trim());
        }
    }

    /// A wait before a recorded effect has already been waited.
    pub async fn sleep(&self, milliseconds: u64) {
        if !self.attempt.recording.is_replay && self.tape.lock().recorded.is_empty() {
            tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        }
    }
}
