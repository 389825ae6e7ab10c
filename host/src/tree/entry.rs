//! The files of git's trees and indexes, as its commands print and read them.

use std::collections::BTreeMap;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use anyhow::Context;

use super::git;
use crate::ids::ObjectId;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    File,
    Executable,
    Link,
    Submodule,
}

const MODES: [(Kind, &str); 4] = [
    (Kind::File, "100644"),
    (Kind::Executable, "100755"),
    (Kind::Link, "120000"),
    (Kind::Submodule, "160000"),
];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Entry {
    pub kind: Kind,
    pub id: ObjectId,
}

/// By their paths from the top of the work tree.
pub type Entries = BTreeMap<PathBuf, Entry>;

/// `None` where there is no such file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

impl Entry {
    /// `None` for the mode of what is absent.
    fn read(mode: &str, id: &str) -> Option<Self> {
        let (kind, _) = MODES.into_iter().find(|(_, known)| *known == mode)?;
        Some(Self { kind, id: id.to_owned().try_into().ok()? })
    }

    pub fn is_file(&self) -> bool {
        matches!(self.kind, Kind::File | Kind::Executable)
    }
}

impl Change {
    #[must_use]
    pub fn reversed(self) -> Self {
        Self { path: self.path, old: self.new, new: self.old }
    }

    pub fn becomes(&self, kind: Kind) -> Option<&Entry> {
        self.new.as_ref().filter(|new| new.kind == kind)
    }
}

/// Reads `ls-tree -r -z` or `ls-files --stage -z`.
pub fn read_entries(printed: &[u8]) -> anyhow::Result<Entries> {
    let read = |line: &[u8]| {
        let (about, path) = line.split_at(line.iter().position(|&byte| byte == b'\t')?);
        let (mode, rest) = str::from_utf8(about).ok()?.split_once(' ')?;
        Some((git::path(&path[1..]), rest.split(' ').find_map(|id| Entry::read(mode, id))?))
    };
    git::fields(printed).map(read).collect::<Option<_>>().context("cannot read git's list of files")
}

/// Reads `diff-tree -r -z` or `diff-files -z`.
pub fn read_changes(printed: &[u8]) -> anyhow::Result<Vec<Change>> {
    let read = |&[about, path]: &[&[u8]; 2]| {
        let words = Vec::from_iter(str::from_utf8(about).ok()?.strip_prefix(':')?.split(' '));
        let [old_mode, new_mode, old, new, _] = words[..] else { return None };
        let (old, new) = (Entry::read(old_mode, old), Entry::read(new_mode, new));
        Some(Change { path: git::path(path), old, new })
    };
    let fields = Vec::from_iter(git::fields(printed));
    let changes = fields.as_chunks().0.iter().map(read).collect::<Option<_>>();
    changes.context("cannot read git's list of changes")
}

/// The input by which `update-index -z --index-info` makes `changes`.
pub fn index_info(changes: &[Change]) -> Vec<u8> {
    let line = |Change { path, old, new }: &Change| {
        let mode = MODES.iter().find(|(kind, _)| new.as_ref().is_some_and(|it| it.kind == *kind));
        let about =
            format!("{} {}\t", mode.map_or("0", |it| it.1), new.as_ref().or(old.as_ref())?.id);
        Some([about.as_bytes(), path.as_os_str().as_bytes(), b"\0"].concat())
    };
    // Removals first, since a folder may take the place of a file.
    let (removed, set): (Vec<_>, Vec<_>) = changes.iter().partition(|it| it.new.is_none());
    removed.into_iter().chain(set).filter_map(line).flatten().collect()
}
