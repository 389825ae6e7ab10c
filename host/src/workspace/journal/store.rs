//! Values in the journal. A large one is a file under `blobs/`, named by its digest.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::digest::Digest;
use crate::sync::Mutex;

const FOLDER: &str = "blobs";
const MAX_INLINE_BYTES: usize = 4096;

/// Equal values are stored equally, so these can be compared without loading them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stored {
    Value(Value),
    Blob(Digest),
}

#[derive(Debug)]
pub struct Blobs {
    workspace: Dir,
    known: Mutex<HashSet<Digest>>,
    unsynced: Mutex<Vec<Digest>>,
}

impl Stored {
    /// How `value` is stored, and its JSON.
    pub fn of(value: Value) -> (Self, String) {
        let json = value.to_string();
        (
            if json.len() <= MAX_INLINE_BYTES {
                Self::Value(value)
            } else {
                Self::Blob(Digest::of(&json))
            },
            json,
        )
    }
}

impl Blobs {
    pub fn new(workspace: Dir) -> Self {
        Self { workspace, known: Mutex::default(), unsynced: Mutex::default() }
    }

    /// Keeps what [`Stored::of`] gave.
    pub fn keep(&self, (stored, json): (Stored, String)) -> io::Result<Stored> {
        let Stored::Blob(digest) = stored else { return Ok(stored) };
        // An earlier launch may have stored it.
        if !self.known.lock().contains(&digest) && self.verify(&stored).is_err() {
            let unfinished = Path::new(FOLDER).join(format!("{:016x}.part", rand::random::<u64>()));
            self.workspace.create_dir_all(FOLDER)?;
            self.workspace
                .write(&unfinished, json)
                .inspect_err(|_| _ = self.workspace.remove_file(&unfinished))?;
            self.workspace.rename(unfinished, &self.workspace, path(digest))?;
            self.unsynced.lock().push(digest);
            self.known.lock().insert(digest);
        }
        Ok(stored)
    }

    pub fn load(&self, stored: &Stored) -> io::Result<Value> {
        match stored {
            Stored::Value(value) => Ok(value.clone()),
            Stored::Blob(digest) => Ok(serde_json::from_slice(&self.read(*digest)?)?),
        }
    }

    pub fn copy_from(&self, other: &Self, stored: &Stored) -> io::Result<()> {
        match stored {
            Stored::Blob(digest) if !self.known.lock().contains(digest) => {
                let json = String::from_utf8(other.read(*digest)?).map_err(io::Error::other)?;
                self.keep((stored.clone(), json)).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Fails unless the value can be loaded.
    pub fn verify(&self, stored: &Stored) -> io::Result<()> {
        match stored {
            Stored::Blob(digest) if !self.known.lock().contains(digest) => {
                self.read(*digest)?;
                self.known.lock().insert(*digest);
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn read(&self, digest: Digest) -> io::Result<Vec<u8>> {
        let path = path(digest);
        let json = self.workspace.read(&path).ok().filter(|json| Digest::of(json) == digest);
        json.ok_or_else(|| io::Error::other(format!("{} is missing or changed", path.display())))
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        let unsynced = self.unsynced.take();
        if unsynced.is_empty() {
            return Ok(());
        }
        let mut paths = unsynced.into_iter().map(path).chain([FOLDER.into()]);
        paths.try_for_each(|path| self.workspace.open(path)?.sync_all())
    }
}

fn path(digest: Digest) -> PathBuf {
    Path::new(FOLDER).join(digest.hex())
}
