//! What all calls of one run share.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;

use super::budget::Budget;
use super::files::Guard;
use super::http::Clients;
use super::script::Script;
use crate::backend::Models;
use crate::digest::Digest;
use crate::event::{Audience, Event, Question};
use crate::halt::{Halt, Stop};
use crate::subprocess::Supervisor;
use crate::sync::Mutex;
use crate::text;
use crate::workspace::history::History;
use crate::workspace::journal::{Entry, Flags, Journal, Line, Lost, Portable, Stored, Via};
use crate::workspace::{ARTEFACTS, Workspace};

pub struct Services {
    pub project: PathBuf,
    pub workspace: Workspace,
    pub journal: Journal,
    pub portable: Portable,
    /// What the journal held when a resume or a replay began.
    pub history: Option<History>,
    /// Nothing may happen that `history` does not hold.
    pub replaying: bool,
    /// For a test case: the replies to all that would leave the project.
    pub script: Option<Script>,
    pub flags: Flags,
    pub environment: BTreeMap<String, String>,
    pub guard: Guard,
    pub models: Arc<Models>,
    pub budget: Budget,
    pub supervisor: Supervisor,
    pub http: Clients,
    pub halt: Arc<Halt>,
    pub audience: Arc<dyn Audience>,
    /// Those that found nobody to answer them.
    pub questions: Mutex<Vec<Question>>,
    /// The paths that this launch has read, as plugins named them.
    pub files_read: Mutex<BTreeSet<String>>,
}

impl Services {
    /// A fault of the workspace's storage pauses the run.
    pub fn stored<T>(&self, result: io::Result<T>) -> Result<T, Stop> {
        result.map_err(|error| {
            self.halt.storage_fault(&format_args!("{}: {error}", self.workspace.path().display()))
        })
    }

    pub fn record(&self, entry: &Entry) -> Result<Line, Stop> {
        self.stored(self.journal.append(entry))
    }

    pub fn flush(&self) -> Result<(), Stop> {
        self.stored(self.journal.flush())
    }

    pub async fn sync(self: &Arc<Self>) -> Result<(), Stop> {
        let services = Arc::clone(self);
        let synced = tokio::task::spawn_blocking(move || services.journal.sync()).await;
        self.stored(synced.unwrap_or_else(|error| Err(io::Error::other(error))))
    }

    /// Makes an input or output ready for the journal.
    pub fn store(&self, value: Value) -> Result<Stored, Stop> {
        self.stored(self.journal.blobs.keep(Stored::of(self.portable.encode(value))))
    }

    /// Gives back a value that `history` holds, even if a secret in it is lost.
    pub fn load(&self, history: &History, stored: &Stored) -> Result<Value, Stop> {
        Ok(self.portable.decode(self.stored(history.blobs.load(stored))?))
    }

    /// Gives back exactly the value that `history` holds, if that can be done.
    pub fn restore(&self, history: &History, stored: &Stored) -> Result<Result<Value, Lost>, Stop> {
        Ok(self.portable.restore(self.stored(history.blobs.load(stored))?))
    }

    /// `text` as it may be stored or shown.
    pub fn presentable(&self, text: String) -> String {
        text::clip(&self.portable.mask(text), super::MAX_MESSAGE_BYTES).into_owned()
    }

    /// What a tier stands for now.
    pub fn via(&self, name: &str) -> Option<Via> {
        let tier = self.models.tier(name).ok()?;
        let source = Some(Digest::of(self.portable.fingerprint(to_value(tier.source()))));
        Some(Via { tier: name.to_owned(), model: tier.describe(), source })
    }

    /// Where a plugin's path leads, if no link is in the way.
    pub fn absolute(&self, path: &str) -> PathBuf {
        crate::paths::normalise(&self.project.join(path))
    }

    /// An absolute path from the workspace, if it lies in `artefacts/`.
    pub fn artefact_at(&self, path: &Path) -> Option<PathBuf> {
        path.strip_prefix(self.workspace.path())
            .ok()
            .filter(|inside| inside.starts_with(ARTEFACTS))
            .map(Path::to_owned)
    }

    pub fn notice(&self, text: String) {
        self.audience.observe(Event::Notice { text: self.portable.mask(text) });
    }
}

/// Only maps with keys that are not text fail to become JSON, and planbox has none.
pub fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
