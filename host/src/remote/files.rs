//! Files that git does not carry: plugins, artefacts and scratch folders.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Permissions, PermissionsExt as _};
use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::journal::Portable;

pub type Manifest = BTreeMap<PathBuf, File>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct File {
    pub digest: Digest,
    pub is_executable: bool,
}

#[derive(Default)]
pub struct Gathered {
    pub manifest: Manifest,
    pub contents: HashMap<Digest, Vec<u8>>,
}

impl Gathered {
    pub fn add(&mut self, name: PathBuf, content: Vec<u8>, is_executable: bool) {
        let digest = Digest::of(&content);
        self.manifest.insert(name, File { digest, is_executable });
        self.contents.insert(digest, content);
    }

    /// Adds the files at and below `inside` that are `wanted`, without their paths and secrets.
    pub fn add_from_workspace(
        &mut self,
        (workspace, inside): (&Path, &Path),
        portable: &Portable,
        wanted: impl Fn(&Path) -> bool,
    ) -> io::Result<()> {
        // A link could lead anywhere, and a file may go while others are read.
        let entries = walkdir::WalkDir::new(workspace.join(inside)).follow_root_links(false);
        for entry in entries.into_iter().flatten().filter(|it| it.file_type().is_file()) {
            let name = crate::paths::shorten(entry.path(), workspace);
            let content = match wanted(name).then(|| std::fs::read(entry.path())) {
                Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => continue,
                Some(content) => content?,
                None => continue,
            };
            self.add(name.to_owned(), portable.export_file(&content), is_executable(entry.path()));
        }
        Ok(())
    }
}

pub fn is_executable(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.permissions().mode() & 0o100 != 0)
}

/// `name` cannot lead out of `folder`.
pub fn write(folder: &Dir, name: &Path, file: File, content: &[u8]) -> io::Result<()> {
    name.parent().map_or(Ok(()), |parent| folder.create_dir_all(parent))?;
    folder.write(name, content)?;
    match file.is_executable {
        true => folder.set_permissions(name, Permissions::from_mode(0o700)),
        false => Ok(()),
    }
}
