//! The `context` interface, where it is more than a field of the attempt.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::Duration;

use super::{Attempt, Call, Fatal, Fault};
use crate::grant::{Denial, Grant};
use crate::workspace::SCRATCH;
use crate::workspace::journal::{Kind, Secrecy};
use crate::workspace::report::Notes;

impl Attempt {
    /// Its own folder, from the workspace. The name stays the same across resumes.
    pub fn scratch_folder(&self) -> PathBuf {
        Path::new(SCRATCH).join(self.seed.short(16))
    }
}

impl Call {
    /// Makes the attempt's own folder on first use.
    pub fn scratch(&self) -> Result<PathBuf, Fatal> {
        let (workspace, folder) = (&self.services.workspace, self.attempt.scratch_folder());
        if !self.attempt.trace.has_scratch.swap(true, Ordering::Relaxed) {
            self.services.stored(workspace.create_scratch(&folder))?;
        }
        Ok(workspace.path().join(folder))
    }

    pub async fn env(&self, name: &str) -> Result<Option<String>, Fault> {
        self.effect(Kind::Secret, serde_json::json!({ "variable": name }), |_| async {
            let need = Grant::Env(name.to_owned());
            if self.services.models.key_variables().contains_key(name) {
                return Err(self
                    .deny(Denial::outright(&need, "it holds an API key, which stays in the host"))
                    .into());
            }
            self.require(&need)?;
            let value = self.services.environment.get(name).cloned();
            if let Some(value) = &value {
                self.services.portable.hide(name, value, Secrecy::Variable);
                self.attempt.trace.given.add(name, value);
            }
            Ok(value)
        })
        .await
    }

    pub fn log(&self, message: &str) {
        self.write_log(message.as_bytes());
        self.write_log(b"\n");
    }

    /// Keeps as much as the limit allows, and says once that the rest is dropped.
    pub fn write_log(&self, bytes: &[u8]) {
        let limit = self.limits().log_size;
        let Some(room) =
            limit.0.checked_sub(self.logged.fetch_add(bytes.len() as u64, Ordering::Relaxed))
        else {
            return;
        };
        let kept = &bytes[..bytes.len().min(usize::try_from(room).unwrap_or(usize::MAX))];
        self.attempt.trace.log.lock().extend_from_slice(kept);
        if kept.len() < bytes.len() {
            self.concern(format!(
                "`{}` logged more than {limit}, and the rest was dropped (limits.log_size)",
                self.plugin.name
            ));
        } else if !kept.trim_ascii().is_empty() {
            self.show_activity(String::from_utf8_lossy(kept).trim());
        }
    }

    pub fn concern(&self, message: String) {
        self.notes
            .lock()
            .absorb(Notes { concerns: vec![self.presentable(message)], ..Notes::default() });
    }

    /// A wait before a recorded effect has already been waited.
    pub async fn sleep(&self, milliseconds: u64) {
        if !self.services.replaying && !self.tape.lock().is_on_record() {
            tokio::time::sleep(Duration::from_millis(milliseconds)).await;
        }
    }
}
