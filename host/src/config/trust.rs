//! What the user has agreed to for one project.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{PrivateDir, UserDirs};
use crate::digest::Digest;
use crate::grant::Grant;

const KIND: &str = "projects";

#[derive(Debug)]
pub struct Trust {
    store: PrivateDir,
    project: Digest,
    record: Record,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Record {
    /// The `planbox.toml` that `planbox trust` saw.
    config: Option<Digest>,
    /// Given on a terminal, by the plugin's digest and name.
    grants: BTreeMap<Digest, BTreeMap<String, Vec<Grant>>>,
}

impl Trust {
    /// A record that cannot be read trusts nothing.
    pub fn of(user: &UserDirs, project: &Path) -> Self {
        let project = Digest::of(project.as_os_str().as_encoded_bytes());
        let record =
            user.state.read(KIND, project).and_then(|json| serde_json::from_slice(&json).ok());
        Self { store: user.state.clone(), project, record: record.unwrap_or_default() }
    }

    pub fn covers_config(&self, text: &str) -> bool {
        self.record.config == Some(Digest::of(text))
    }

    pub fn cover_config(&mut self, text: &str) -> io::Result<()> {
        self.record.config = Some(Digest::of(text));
        self.save()
    }

    pub fn grants(&self, plugin: Digest, name: &str) -> &[Grant] {
        self.record
            .grants
            .get(&plugin)
            .and_then(|by_name| by_name.get(name))
            .map_or(&[], Vec::as_slice)
    }

    pub fn remember(&mut self, plugin: Digest, name: &str, grant: Grant) -> io::Result<()> {
        self.record
            .grants
            .entry(plugin)
            .or_default()
            .entry(name.to_owned())
            .or_default()
            .push(grant);
        self.save()
    }

    /// Forgets the configuration and every remembered grant.
    pub fn revoke(&mut self) -> io::Result<()> {
        self.record = Record::default();
        self.save()
    }

    fn save(&self) -> io::Result<()> {
        self.store.write(KIND, self.project, &serde_json::to_vec(&self.record)?)
    }
}
