//! Replacing files of a work tree, each only if it still holds what is expected.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};

use super::entry::{Change, Entry, Kind};
use super::git;
use super::pool::UNFINISHED_FILE;
use super::store::Store;
use crate::paths;

/// `None` where there is no file.
type Content = Option<(Kind, Vec<u8>)>;

pub struct Replacement {
    pub path: PathBuf,
    old: Content,
    new: Content,
}

/// Removals come first, since a folder may take the place of a file.
pub fn load(store: &Store, changes: Vec<Change>) -> anyhow::Result<Vec<Replacement>> {
    let entries = Vec::from_iter(changes.iter().flat_map(|it| it.old.iter().chain(&it.new)));
    let mut contents = store.contents(&entries)?.into_iter();
    let mut next = |entry: Option<Entry>| Some((entry?.kind, contents.next()?));
    let load = |Change { path, old, new }| Replacement { path, old: next(old), new: next(new) };
    let mut replacements = Vec::from_iter(changes.into_iter().map(load));
    replacements.sort_by_key(|it| it.new.is_some());
    Ok(replacements)
}

impl Replacement {
    pub fn is_due(&self, top: &Dir) -> io::Result<bool> {
        Ok(read(top, &self.path)? == self.old)
    }

    pub fn is_made(&self, top: &Dir) -> io::Result<bool> {
        Ok(read(top, &self.path)? == self.new)
    }

    /// Gives false, and changes nothing, if something else is there. A kill leaves the old file or
    /// the new.
    pub fn make(&self, top: &Dir) -> io::Result<bool> {
        let (path, unfinished) = (&self.path, self.path.with_file_name(UNFINISHED_FILE));
        _ = top.remove_file(&unfinished);
        let folders = || path.ancestors().skip(1).filter(|it| !it.as_os_str().is_empty());
        let is_no_folder = |path| top.symlink_metadata(path).is_ok_and(|found| !found.is_dir());
        let Some((kind, content)) = &self.new else {
            let is_due = self.is_due(top)?;
            if is_due {
                top.remove_file(path)?;
            }
            folders().take_while(|folder| is_due && top.remove_dir(folder).is_ok()).for_each(drop);
            return Ok(is_due);
        };
        let existing = top.symlink_metadata(path).ok();
        let is_folder = existing.as_ref().is_some_and(|found| found.is_dir());
        if folders().any(is_no_folder)
            || !self.is_due(top)?
            || (is_folder && top.remove_dir(path).is_err())
        {
            return Ok(false);
        }
        folders().take(1).try_for_each(|folder| top.create_dir_all(folder))?;
        let mode = existing.filter(|found| found.is_file()).map(|found| found.permissions().mode());
        let written = match kind {
            Kind::Link => top.symlink_contents(git::path(content), &unfinished),
            _ => write_new(top, &unfinished, content, *kind == Kind::Executable, mode),
        };
        // Once more, since the write may have taken a while.
        let made = written.and_then(|()| self.is_due(top)).and_then(|is_due| match is_due {
            true => top.rename(&unfinished, top, path).map(|()| true),
            false => Ok(false),
        });
        _ = top.remove_file(&unfinished);
        made
    }
}

/// Makes the renames and removals last through a power cut, before the journal tells of them.
pub fn sync_folders(top: &Dir, files: &[Replacement]) -> io::Result<()> {
    let folders = BTreeSet::from_iter(files.iter().flat_map(|it| it.path.ancestors().skip(1)));
    folders.into_iter().try_for_each(|folder| match top.open(Path::new(".").join(folder)) {
        Err(error) if paths::is_missing(&error) => Ok(()),
        opened => opened?.sync_all(),
    })
}

/// A file keeps its `mode`, but for who may run it.
fn write_new(
    top: &Dir,
    path: &Path,
    content: &[u8],
    is_executable: bool,
    mode: Option<u32>,
) -> io::Result<()> {
    let default = if is_executable { 0o777 } else { 0o666 };
    let mut file =
        top.open_with(path, OpenOptions::new().write(true).create_new(true).mode(default))?;
    if let Some(mode) = mode {
        let runs = match (is_executable, mode & 0o100 != 0) {
            (true, false) => (mode & 0o444) >> 2,
            (false, true) => 0,
            _ => mode & 0o111,
        };
        file.set_permissions(Permissions::from_mode(mode & 0o666 | runs))?;
    }
    file.write_all(content).and_then(|()| file.sync_data())
}

fn read(top: &Dir, path: &Path) -> io::Result<Content> {
    let is_link = |folder| top.symlink_metadata(folder).is_ok_and(|found| found.is_symlink());
    if path.ancestors().skip(1).any(is_link) {
        return Ok(None);
    }
    Ok(match top.symlink_metadata(path) {
        Err(error) if paths::is_missing(&error) => None,
        Err(error) => return Err(error),
        Ok(found) if found.is_symlink() => {
            Some((Kind::Link, top.read_link_contents(path)?.into_os_string().into_vec()))
        }
        Ok(found) if found.is_file() => {
            let is_executable = found.permissions().mode() & 0o100 != 0;
            Some((if is_executable { Kind::Executable } else { Kind::File }, top.read(path)?))
        }
        Ok(_) => None,
    })
}
