//! Files, as far as the plugin's grants reach. Paths are relative to the project root, or absolute.

use serde::{Deserialize, Serialize};

use crate::bindings::host::files as host;
use crate::{Error, Result, Value};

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

/// A list of globs, which a plan may also give as one alone.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "OneOrMany")]
pub struct Globs(pub Vec<String>);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a glob or a list of globs")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

/// What a [`search`] found.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Matches {
    /// By path and number.
    pub lines: Vec<Line>,
    /// The files that were too large or could not be read.
    pub skipped: Vec<Skipped>,
}

/// A line that matches.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Line {
    /// Its file.
    pub path: String,
    /// From 1.
    pub number: u64,
    /// Without its ending.
    pub text: String,
}

/// A file that was not searched.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Skipped {
    /// The file.
    pub path: String,
    /// Why.
    pub error: Error,
}

impl From<OneOrMany> for Globs {
    fn from(given: OneOrMany) -> Self {
        Self(match given {
            OneOrMany::One(glob) => vec![glob],
            OneOrMany::Many(globs) => globs,
        })
    }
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

/// The sorted files that match one of `globs`, without what `.gitignore` files name.
///
/// `options` is an object that may have `path`, `exclude`, `gitignore` and `max_bytes`.
pub fn find(globs: &Globs, options: &Value) -> Result<Vec<String>> {
    host::find(&globs.0, &options.to_string()).map_err(Error::from_host)
}

/// The lines of text files that match a regular expression.
///
/// `options` may have those of [`find`], `glob`, `ignore_case`, `fixed`, `max_matches` and
/// `max_line_bytes`.
pub fn search(pattern: &str, options: &Value) -> Result<Matches> {
    let found = host::search(pattern, &options.to_string()).map_err(Error::from_host)?;
    let line = |host::Line { path, number, text }| Line { path, number, text };
    let skipped =
        |host::Skipped { path, problem }| Skipped { path, error: Error::from_host(problem) };
    Ok(Matches {
        lines: found.lines.into_iter().map(line).collect(),
        skipped: found.skipped.into_iter().map(skipped).collect(),
    })
}
