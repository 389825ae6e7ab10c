//! Where an added plugin comes from.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use bytes::Bytes;
use oci_client::Reference;
use reqwest::Url;
use serde::{Deserialize, Serialize};

use super::{download, oci};
use crate::config::Limits;
use crate::digest::Digest;

const LOCAL: &str = "local";
const OCI_FORM: &str = "write oci://HOST/REPOSITORY:TAG, with the repository in lower case";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Source {
    /// A copy in the project. It holds no path, so that a lock file cannot name any other file.
    Local,
    Url(Url),
    Oci(Reference),
}

impl Source {
    /// A registry gives the `pinned` bytes even if the tag has moved since.
    pub async fn fetch(&self, pinned: Option<Digest>, limits: &Limits) -> anyhow::Result<Bytes> {
        let fetched = match self {
            Self::Local => bail!("write ./{LOCAL} for a file of that name"),
            Self::Url(url) => download::get(url, limits).await,
            Self::Oci(reference) => oci::pull(reference, pinned, limits).await,
        };
        fetched.with_context(|| format!("cannot fetch {self}"))
    }

    /// The path of a URL or repository.
    pub fn path(&self) -> &str {
        match self {
            Self::Local => "",
            Self::Url(url) => url.path(),
            Self::Oci(reference) => reference.repository(),
        }
    }

    pub fn registry(text: &str) -> anyhow::Result<Reference> {
        let name = text.strip_prefix("oci://").context(OCI_FORM)?;
        let reference: Reference = name.parse().ok().context(OCI_FORM)?;
        // Without a host it would mean Docker Hub, where nobody asked to send anything.
        let host = name.split_once('/').map(|(host, _)| host);
        ensure!(
            [Some(reference.registry()), Some(reference.resolve_registry())].contains(&host),
            OCI_FORM
        );
        Ok(reference)
    }
}

impl FromStr for Source {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> anyhow::Result<Self> {
        if text == LOCAL {
            return Ok(Self::Local);
        }
        if text.starts_with("oci://") {
            return Self::registry(text).map(Self::Oci);
        }
        let url = Url::parse(text).ok().context(download::SCHEMES)?;
        download::admit(&url)?;
        Ok(Self::Url(url))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local => f.write_str(LOCAL),
            Self::Url(url) => url.fmt(f),
            Self::Oci(reference) => write!(f, "oci://{reference}"),
        }
    }
}

impl TryFrom<String> for Source {
    type Error = anyhow::Error;

    fn try_from(text: String) -> anyhow::Result<Self> {
        text.parse()
    }
}

impl From<Source> for String {
    fn from(source: Source) -> Self {
        source.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_reads_back_as_it_is_written() {
        let by_digest = format!("oci://r.example/a@{}", Digest::of(""));
        for text in [
            "local",
            "https://plugins.example/a.wasm?v=1",
            "http://localhost:8000/a.wasm",
            "http://[::1]/a.wasm",
            "oci://r.example:5000/team/a:1.0",
            "oci://docker.io/team/a:1",
            &by_digest,
        ] {
            assert_eq!(text.parse::<Source>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn what_is_unsafe_or_ambiguous_is_refused() {
        for (text, advice) in [
            ("http://plugins.example/a.wasm", "https://"),
            ("http://localhost.example/a.wasm", "https://"),
            ("https://me:secret@plugins.example/a.wasm", "password"),
            ("file:///a.wasm", "https://"),
            ("../a.wasm", "https://"),
            ("oci://team/a:1", "oci://HOST/"),
            ("oci://r.example", "oci://HOST/"),
            ("oci://r.example/Team/a", "lower case"),
            ("oci://r.example@other.example/a", "oci://HOST/"),
        ] {
            let error = text.parse::<Source>().unwrap_err().to_string();
            assert!(error.contains(advice), "{text}: {error}");
        }
    }
}
