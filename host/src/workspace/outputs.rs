//! The two files of each completed instance, and the audit that finds them still there.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use serde_json::Value;

use super::Workspace;
use super::layout::CHILDREN;
use crate::digest::Digest;
use crate::report::Flaw;

/// A file that the host wrote, and what it held.
#[derive(Debug, Clone)]
pub struct Written {
    /// From the workspace.
    pub path: PathBuf,
    digest: Digest,
}

impl Workspace {
    /// Writes an instance's artefact, and its `return.json` into `folder`.
    pub fn write_outputs(
        &self,
        artefact: PathBuf,
        text: &str,
        folder: &Path,
        json: &str,
    ) -> io::Result<[Written; 2]> {
        // It is nearly always new, and this saves a failed open. `place` reports any error.
        _ = self.folder.dir().create_dir(folder);
        Ok([
            self.place(artefact, text.as_bytes())?,
            self.place(folder.join("return.json"), json.as_bytes())?,
        ])
    }

    /// Makes `path` hold `content`. Anything else that was there is moved aside.
    pub fn place(&self, path: PathBuf, content: &[u8]) -> io::Result<Written> {
        let create =
            || self.folder.dir().open_with(&path, OpenOptions::new().write(true).create_new(true));
        let file = match create() {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                path.parent().map_or(Ok(()), |parent| self.folder.dir().create_dir_all(parent))?;
                Some(create()?)
            }
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let is_same = self.read(&path).is_ok_and(|found| found == content);
                (!is_same).then(|| self.move_aside(&path).and_then(|()| create())).transpose()?
            }
            created => Some(created?),
        };
        file.map_or(Ok(()), |mut file| file.write_all(content))?;
        Ok(Written { path, digest: Digest::of(content) })
    }

    /// Whether a file is missing or empty, as one is that never reached the disk.
    pub fn has_lost(&self, path: &Path) -> bool {
        !self.folder.dir().symlink_metadata(path).is_ok_and(|found| found.len() > 0)
    }

    /// Whether a file is there, and holds something other than `content`.
    pub fn holds_other_than(&self, path: &Path, content: &[u8]) -> bool {
        self.read(path).is_ok_and(|found| !found.is_empty() && found != content)
    }

    /// Copies the files of an instance's child tasks from its folder in another workspace.
    pub fn copy_children(&self, other: &Path, there: &Path, here: &Path) -> io::Result<()> {
        let other = Dir::open_ambient_dir(other, cap_std::ambient_authority())?;
        let mut folders = vec![PathBuf::from(CHILDREN)];
        while let Some(folder) = folders.pop() {
            for entry in other.read_dir(there.join(&folder)).into_iter().flatten() {
                let entry = entry?;
                let (path, kind) = (folder.join(entry.file_name()), entry.file_type()?);
                if kind.is_file() {
                    self.place(here.join(&path), &other.read(there.join(&path))?)?;
                }
                folders.extend(kind.is_dir().then_some(path));
            }
        }
        Ok(())
    }

    /// What is wrong with a file now, if it is not as it was written.
    pub fn audit(&self, written: &Written) -> Option<Flaw> {
        let is_return = written.path.ends_with("return.json");
        match self.read(&written.path) {
            Ok(content) if Digest::of(&content) == written.digest => None,
            Ok(content) if content.is_empty() => Some(Flaw::Empty),
            Ok(content) if is_return => Some(match serde_json::from_slice::<Value>(&content) {
                Ok(Value::Object(fields)) if fields.is_empty() => Flaw::Empty,
                Ok(Value::Object(_)) => Flaw::Changed,
                _ => Flaw::Unparseable,
            }),
            Ok(_) => Some(Flaw::Changed),
            Err(_) => Some(Flaw::Missing),
        }
    }

    /// Without waiting, should something have put a pipe there.
    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let non_blocking = rustix::fs::OFlags::NONBLOCK.bits().cast_signed();
        let mut content = Vec::new();
        self.folder
            .dir()
            .open_with(path, OpenOptions::new().read(true).custom_flags(non_blocking))?
            .read_to_end(&mut content)?;
        Ok(content)
    }
}
