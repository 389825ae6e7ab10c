//! `[workers]`: the Temporal server and the object store that a run shares with its workers.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde::Deserialize;

use crate::duration::Period;

const DEFAULT_JOBS: NonZeroUsize = NonZeroUsize::new(64).unwrap();

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Workers {
    /// `HOST:PORT`.
    pub temporal: String,
    #[serde(default = "default_namespace")]
    pub namespace: String,
    pub api_key_env: Option<String>,
    #[serde(default)]
    pub tls: Tls,
    /// `s3://BUCKET/PREFIX`, or `file:///FOLDER`.
    pub store: String,
    /// For a store that is not Amazon's.
    pub store_endpoint: Option<String>,
    /// How many instances of one run may be with workers, or waiting for one.
    #[serde(default = "default_jobs")]
    pub jobs: NonZeroUsize,
    /// How long a worker may be silent before its work goes to another.
    #[serde(default = "default_lost_after")]
    pub lost_after: Period,
    /// How long a run waits for the server, the store or a worker before it pauses.
    #[serde(default = "default_patience")]
    pub patience: Period,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(untagged, expecting = "write `tls = true`, or a table of `ca`, `cert`, `key` and `domain`")]
pub enum Tls {
    /// With the system's certificates.
    Switch(bool),
    Files(TlsFiles),
}

#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TlsFiles {
    pub ca: Option<PathBuf>,
    pub cert: Option<PathBuf>,
    pub key: Option<PathBuf>,
    /// The name on the server's certificate, if that is not its host.
    pub domain: Option<String>,
}

impl Default for Tls {
    fn default() -> Self {
        Self::Switch(false)
    }
}

impl Workers {
    pub const STORE_KEYS: [&str; 3] =
        ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];

    /// The variables that hold its keys.
    pub fn key_variables(&self) -> impl Iterator<Item = &str> {
        self.api_key_env.as_deref().into_iter().chain(Self::STORE_KEYS)
    }

    /// Makes the paths of certificates start at `folder`.
    #[must_use]
    pub(super) fn read_in(mut self, folder: &std::path::Path) -> Self {
        if let Tls::Files(TlsFiles { ca, cert, key, .. }) = &mut self.tls {
            [ca, cert, key].into_iter().flatten().for_each(|path| *path = folder.join(&path));
        }
        self
    }
}

fn default_namespace() -> String {
    "default".to_owned()
}

fn default_jobs() -> NonZeroUsize {
    DEFAULT_JOBS
}

fn default_lost_after() -> Period {
    Period::seconds(30)
}

fn default_patience() -> Period {
    Period::seconds(5 * 60)
}
