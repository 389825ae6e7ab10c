//! The format of `planbox.lock`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use serde::{Deserialize, Serialize};

use super::Source;
use crate::digest::Digest;
use crate::grant::Grant;
use crate::plugin::manifest::Manifest;
use crate::text;

pub use crate::config::LOCK_FILE as FILE_NAME;
pub const MAX_SIZE: u64 = 4 << 20;
const VERSION: u32 = 1;
const HEADING: &str = "# Written by `planbox plugin add` and `remove`. Commit this file.\n";

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock {
    lock_version: u32,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub plugins: BTreeMap<Name, Pin>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    pub source: Source,
    /// Of the component.
    pub digest: Digest,
    /// The manifest's, for people.
    pub version: Option<String>,
    /// The requested grants, by `ROLE/NAME`. A review of the lock file shows any change in them.
    pub serves: BTreeMap<String, Vec<Grant>>,
}

/// An added plugin's name, which is safe as part of a file's name.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Default for Lock {
    fn default() -> Self {
        Self { lock_version: VERSION, plugins: BTreeMap::new() }
    }
}

impl Lock {
    pub fn parse(text: &str) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Format {
            lock_version: u32,
        }

        const DAMAGED: &str = "it is damaged; restore it, or resolve its merge conflict";
        // A newer format may have fields that this one refuses, so look at the version first.
        let Format { lock_version } = toml::from_str(text).context(DAMAGED)?;
        ensure!(lock_version <= VERSION, "it has lock_version {lock_version}; upgrade planbox");
        toml::from_str(text).context(DAMAGED)
    }

    pub fn to_text(&self) -> anyhow::Result<String> {
        Ok(HEADING.to_owned() + &toml::to_string(self)?)
    }

    /// Gives the pin that it replaces.
    pub fn insert(&mut self, name: &Name, pin: Pin) -> anyhow::Result<Option<Pin>> {
        for (other, others) in self.plugins.iter().filter(|(other, _)| *other != name) {
            if let Some(served) = pin.serves.keys().find(|key| others.serves.contains_key(*key)) {
                bail!(
                    "the added plugin `{other}` already serves {served}; pass `--name {other}` to replace it"
                );
            }
        }
        Ok(self.plugins.insert(name.clone(), pin))
    }

    pub fn remove(&mut self, name: &Name) -> anyhow::Result<Pin> {
        self.plugins.remove(name).with_context(|| {
            let advice = text::suggest(name.as_str(), self.plugins.keys().map(Name::as_str));
            format!("{FILE_NAME} has no plugin `{name}`; {advice}")
        })
    }
}

impl Pin {
    pub fn new(source: Source, digest: Digest, manifest: &Manifest) -> Self {
        Self { source, digest, version: manifest.version.clone(), serves: served_by(manifest) }
    }

    pub fn verify(&self, bytes: &[u8], origin: impl fmt::Display) -> anyhow::Result<()> {
        let found = Digest::of(bytes);
        ensure!(
            found == self.digest,
            "{origin} has changed: its digest is {found}, not {}; if you trust the change, add it again with `planbox plugin add`",
            self.digest
        );
        Ok(())
    }

    /// The names that `manifest` serves, and the grants that it requests, beyond those pinned.
    pub fn unlisted_in(&self, manifest: &Manifest) -> Vec<String> {
        let mut unlisted = Vec::new();
        for (served, requests) in served_by(manifest) {
            let Some(listed) = self.serves.get(&served) else {
                unlisted.push(served);
                continue;
            };
            let further = requests.iter().filter(|request| !listed.contains(request));
            unlisted.extend(further.map(|request| format!("{request} for {served}")));
        }
        unlisted
    }
}

fn served_by(manifest: &Manifest) -> BTreeMap<String, Vec<Grant>> {
    let entries = manifest.entries();
    entries.map(|(role, name, entry)| (format!("{role}/{name}"), entry.requests.clone())).collect()
}

impl Name {
    const MAX_LENGTH: usize = 128;

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Name {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> anyhow::Result<Self> {
        ensure!(
            (1..=Self::MAX_LENGTH).contains(&name.len())
                && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c)),
            "a plugin's name is up to {} letters, digits, `_` and `-`",
            Self::MAX_LENGTH
        );
        Ok(Self(name.to_owned()))
    }
}

impl TryFrom<String> for Name {
    type Error = anyhow::Error;

    fn try_from(name: String) -> anyhow::Result<Self> {
        name.parse()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
