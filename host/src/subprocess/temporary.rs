//! The folders that programs get as `TMPDIR`.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::paths;

/// The path of a Unix socket has about 100 bytes, and programs need most of them.
const MAX_PARENT_BYTES: usize = 32;

/// It is removed when it is dropped.
#[derive(Debug)]
pub(super) struct Folder(PathBuf);

impl Folder {
    /// In a project, tools would take the files there for part of its repository or workspace.
    pub fn create(run_id: &str, project: &Path) -> io::Result<Self> {
        let [users, systems] = parents();
        let suits =
            |it: &PathBuf| it.as_os_str().len() <= MAX_PARENT_BYTES && !it.starts_with(project);
        let parent = users.canonicalize().ok().filter(suits).unwrap_or(systems);
        let mut builder = tempfile::Builder::new();
        let prefix = prefix(run_id);
        match builder.prefix(&prefix).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
        {
            Ok(folder) => Ok(Self(folder.keep())),
            Err(error) => Err(io::Error::other(format!(
                "cannot make a temporary folder: {error}; set TMPDIR to a folder outside the \
                 project whose path has at most {MAX_PARENT_BYTES} bytes"
            ))),
        }
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        paths::remove_folder(&self.0);
    }
}

/// Removes every folder of a run, such as those that a kill has left.
pub(super) fn remove_all(run_id: &str) {
    let prefix = prefix(run_id);
    for entry in parents().iter().flat_map(fs::read_dir).flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes()) {
            paths::remove_folder(&entry.path());
        }
    }
}

fn parents() -> [PathBuf; 2] {
    [std::env::temp_dir(), PathBuf::from("/tmp")]
}

fn prefix(run_id: &str) -> String {
    format!("planbox-{run_id:.10}-")
}
