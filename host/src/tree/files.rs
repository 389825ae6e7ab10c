//! Plain work on the files of copies.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use walkdir::{DirEntry, WalkDir};

use crate::paths;

/// `path` and all below it that can be listed. No link is followed.
pub fn walk(path: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    WalkDir::new(path).follow_root_links(false).into_iter().flatten()
}

/// Copies a file, a link or a folder, with its files' times, which build tools go by. What the
/// user could not read in the project, or what has gone meanwhile, is left out.
pub fn copy(from: &Path, to: &Path) -> io::Result<()> {
    walk(from).try_for_each(|entry| {
        let inside = entry.path().strip_prefix(from).unwrap_or(Path::new(""));
        match copy_one(&entry, &paths::normalise(&to.join(inside))) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) =>
            {
                Ok(())
            }
            result => result,
        }
    })
}

fn copy_one(entry: &DirEntry, to: &Path) -> io::Result<()> {
    let kind = entry.file_type();
    if kind.is_dir() {
        fs::create_dir_all(to)?;
    } else if kind.is_symlink() {
        std::os::unix::fs::symlink(fs::read_link(entry.path())?, to)?;
    } else if kind.is_file() {
        fs::copy(entry.path(), to)?;
        File::open(to)?.set_modified(entry.metadata()?.modified()?)?;
    }
    Ok(())
}

/// Whether the folder around `path` exists, with no link on the way to it.
pub fn is_reached_directly(path: &Path) -> bool {
    path.parent().is_some_and(|parent| parent.canonicalize().is_ok_and(|real| real == parent))
}

/// Blocks until this holder alone has the lock. The system frees it however the process ends.
pub fn lock(path: &Path) -> io::Result<File> {
    let file = File::create(path)?;
    file.lock().map(|()| file)
}
