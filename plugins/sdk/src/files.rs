//! Files, as far as the plugin's grants reach. Paths are relative to the project root, or absolute.

use crate::bindings::host::files as host;
use crate::{Error, Result};

/// A file or folder.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Relative or absolute, as the path or pattern that found it was.
    pub path: String,
    /// Whether it is a folder.
    pub is_dir: bool,
}

/// What is at a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Metadata {
    /// Whether it is a folder.
    pub is_dir: bool,
    /// In bytes; 0 for a folder.
    pub size: u64,
}

impl Entry {
    fn from_host(entry: host::Entry) -> Self {
        Self { path: entry.path, is_dir: entry.is_dir }
    }
}

/// A file's bytes.
pub fn read(path: &str) -> Result<Vec<u8>> {
    host::read(path).map_err(Error::from_host)
}

/// A UTF-8 file's text, without a byte order mark.
pub fn read_text(path: &str) -> Result<String> {
    let text = String::from_utf8(read(path)?)
        .map_err(|_| Error::invalid(format!("{path} is not UTF-8 text; save it as UTF-8")))?;
    Ok(text.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(text))
}

/// Replaces a file whole, and makes the folders above it.
pub fn write(path: &str, content: impl AsRef<[u8]>) -> Result<()> {
    host::write(path, content.as_ref()).map_err(Error::from_host)
}

/// Removes a file or an empty folder.
pub fn remove(path: &str) -> Result<()> {
    host::remove(path).map_err(Error::from_host)
}

/// What is at a path, if anything.
pub fn stat(path: &str) -> Result<Option<Metadata>> {
    let found = host::stat(path).map_err(Error::from_host)?;
    Ok(found.map(|host::Metadata { is_dir, size }| Metadata { is_dir, size }))
}

/// What a folder holds, sorted by path, without links to folders or what may not be read.
pub fn list_dir(path: &str) -> Result<Vec<Entry>> {
    Ok(host::list_dir(path).map_err(Error::from_host)?.into_iter().map(Entry::from_host).collect())
}

/// What matches a pattern, sorted by path. `*` stays within one folder and `**` crosses them.
pub fn glob(pattern: &str) -> Result<Vec<Entry>> {
    Ok(host::glob(pattern).map_err(Error::from_host)?.into_iter().map(Entry::from_host).collect())
}
