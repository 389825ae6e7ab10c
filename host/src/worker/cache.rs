//! A worker's folder. What was used longest ago goes first, and never what is in use.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use bytesize::ByteSize;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::OnceCell;

use crate::config::PrivateDir;
use crate::digest::Digest;
use crate::paths;

/// Holds what a job needs only while it runs.
const JOBS: &str = "jobs";
const OBJECTS: &str = "objects";

pub struct Cache {
    /// Each folder in it holds entries of one kind.
    pub own: PrivateDir,
    folder: PathBuf,
    size: ByteSize,
    may_have_grown: AtomicBool,
    _lock: File,
}

/// Entries that are also open in memory.
pub struct Shelf<T> {
    folder: PathBuf,
    open: Mutex<HashMap<PathBuf, Arc<OnceCell<Arc<T>>>>>,
}

impl Cache {
    /// Takes the first folder that no other worker of this user holds.
    pub fn claim(cache: &PrivateDir, size: ByteSize) -> io::Result<Self> {
        let mut number = 0;
        loop {
            number += 1;
            let folder = cache.folder(&format!("workers/{number}"))?;
            let lock = File::open(&folder)?;
            match lock.try_lock() {
                Err(fs::TryLockError::WouldBlock) => continue,
                locked => locked?,
            }
            paths::remove_folder(&folder.join(JOBS));
            let own = PrivateDir::at(folder.clone());
            return Ok(Self { own, folder, size, may_have_grown: true.into(), _lock: lock });
        }
    }

    pub fn shelf<T>(&self, kind: &str) -> Shelf<T> {
        Shelf { folder: self.folder.join(kind), open: Mutex::default() }
    }

    pub fn job_folder(&self) -> io::Result<TempDir> {
        tempfile::tempdir_in(self.own.folder(JOBS)?)
    }

    pub fn object(&self, digest: Digest) -> Option<Vec<u8>> {
        self.own.read(OBJECTS, digest).filter(|content| Digest::of(content) == digest)
    }

    /// One that is lost is only fetched again.
    pub fn keep_object(&self, digest: Digest, content: &[u8]) {
        _ = self
            .own
            .folder(OBJECTS)
            .and_then(|folder| fs::write(folder.join(digest.hex()), content));
    }

    pub fn note_use(&self) {
        self.may_have_grown.store(true, Ordering::Relaxed);
    }

    /// `unless_used` calls what it is given, unless that entry is in use. Gives what was freed.
    pub fn trim(&self, unless_used: impl Fn(&Path, &mut dyn FnMut())) -> ByteSize {
        if !self.may_have_grown.swap(false, Ordering::Relaxed) {
            return ByteSize(0);
        }
        let children = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().flatten().map(|it| it.path())
        };
        let entries =
            children(self.folder.clone()).filter(|kind| !kind.ends_with(JOBS)).flat_map(children);
        let measure = |path: PathBuf| {
            Some((path.metadata().ok()?.modified().ok()?, paths::size_of(&path), path))
        };
        let mut entries = Vec::from_iter(entries.filter_map(measure));
        entries.sort();
        let (total, mut freed) = (entries.iter().map(|(_, bytes, _)| bytes).sum::<u64>(), 0);
        for (_, bytes, path) in entries {
            let Some(bin) = (total - freed > self.size.0).then(|| self.job_folder().ok()).flatten()
            else {
                break;
            };
            // Moved first, so that no job waits for its removal, and no kill leaves half of it.
            unless_used(&path, &mut || {
                freed += fs::rename(&path, bin.path().join("old")).map_or(0, |()| bytes)
            });
            paths::remove_folder(bin.path());
        }
        ByteSize(freed)
    }
}

impl<T> Shelf<T> {
    /// The entry for `key`, which `open` makes of its folder unless that has been done.
    pub async fn get<E, F>(&self, key: Digest, open: impl FnOnce(PathBuf) -> F) -> Result<Arc<T>, E>
    where
        F: Future<Output = Result<T, E>>,
    {
        let path = self.folder.join(key.short(32));
        let cell = Arc::clone(self.open.lock().entry(path.clone()).or_default());
        let entry = Arc::clone(
            cell.get_or_try_init(async || open(path.clone()).await.map(Arc::new)).await?,
        );
        // The time only orders the entries.
        _ = File::open(path).and_then(|folder| folder.set_modified(SystemTime::now()));
        Ok(entry)
    }

    /// Closes the entry at `path` and calls `remove`, unless a job has it.
    pub fn unless_used(&self, path: &Path, remove: &mut dyn FnMut()) {
        let mut open = self.open.lock();
        let is_used = |cell: &Arc<OnceCell<_>>| {
            Arc::strong_count(cell) > 1
                || cell.get().is_some_and(|entry| Arc::strong_count(entry) > 1)
        };
        if !open.get(path).is_some_and(is_used) {
            open.remove(path);
            remove();
        }
    }
}
