//! Plugins from elsewhere: fetching them, pinning them in `planbox.lock`, and publishing them.

mod candidate;
mod download;
mod lock;
mod oci;
mod source;

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use bytes::Bytes;

pub use candidate::Candidate;
pub use lock::{FILE_NAME as LOCK_FILE, Lock, Name, Pin};
pub use oci::push;
pub use source::Source;

use crate::config::{Limits, PrivateDir, UserDirs};
use crate::digest::Digest;
use crate::event::{Event, Observer};
use crate::plugin::{self, Package};
use crate::{paths, text};

/// Where a plugin that was added from a file is kept, so that a clone has it too.
const LOCAL_FOLDER: &str = ".planbox/plugins";
const STORE_KIND: &str = "plugins";

/// The plugins that were added to one project.
pub struct Shelf<'a> {
    root: &'a Path,
    /// Not the cache: a source may vanish, so clearing that must not lose what was fetched.
    store: &'a PrivateDir,
    limits: Limits,
}

impl<'a> Shelf<'a> {
    /// `root` has no link in it.
    pub fn new(root: &'a Path, user: &'a UserDirs, limits: Limits) -> Self {
        Self { root, store: &user.state, limits }
    }

    pub fn lock(&self) -> anyhow::Result<Lock> {
        let path = self.in_project(Path::new(LOCK_FILE))?;
        if !path.exists() {
            return Ok(Lock::default());
        }
        let text = text::read_file(&path, lock::MAX_SIZE, "the most that a lock file may be")?;
        Lock::parse(&text).with_context(|| format!("cannot use {}", path.display()))
    }

    /// Every pinned plugin, fetched if need be. One that cannot be had is an error, since a
    /// built-in of the same name would otherwise run in its place.
    pub async fn packages(&self, observer: &dyn Observer) -> anyhow::Result<Vec<Package>> {
        let mut packages = Vec::new();
        for (name, pin) in &self.lock()?.plugins {
            let package = self.package(name, pin, observer).await;
            packages.push(package.with_context(|| {
                format!("cannot use the plugin `{name}`, which {LOCK_FILE} pins")
            })?);
        }
        Ok(packages)
    }

    async fn package(
        &self,
        name: &Name,
        pin: &Pin,
        observer: &dyn Observer,
    ) -> anyhow::Result<Package> {
        let (bytes, origin) = match &pin.source {
            Source::Local => {
                let copy = local_copy(name, pin);
                let (path, origin) = (self.in_project(&copy)?, copy.display().to_string());
                ensure!(path.is_file(), "{origin} is missing; commit it with the lock file");
                let bytes = plugin::read_component(&path, &self.limits)?;
                pin.verify(&bytes, &origin)?;
                (bytes.into(), origin)
            }
            remote => (self.stored_or_fetched(name, pin, observer).await?, remote.to_string()),
        };
        let package = Package::added(bytes, name.as_str(), origin)?;
        let unlisted = pin.unlisted_in(&package.manifest);
        ensure!(
            unlisted.is_empty(),
            "its entry leaves out {}; add it again with `planbox plugin add`",
            unlisted.join(", ")
        );
        Ok(package)
    }

    async fn stored_or_fetched(
        &self,
        name: &Name,
        pin: &Pin,
        observer: &dyn Observer,
    ) -> anyhow::Result<Bytes> {
        let stored = self.store.read(STORE_KIND, pin.digest);
        if let Some(bytes) = stored.filter(|bytes| Digest::of(bytes) == pin.digest) {
            return Ok(bytes.into());
        }
        observer.observe(Event::Notice { text: format!("fetching `{name}` from {}", pin.source) });
        let bytes = pin.source.fetch(Some(pin.digest), &self.limits).await?;
        pin.verify(&bytes, &pin.source)?;
        self.keep(pin, &bytes)?;
        Ok(bytes)
    }

    fn keep(&self, pin: &Pin, bytes: &[u8]) -> anyhow::Result<()> {
        let written = self.store.write(STORE_KIND, pin.digest, bytes);
        written.context("cannot keep the plugin; check that your state folder is writable")
    }

    /// Pins `candidate`, in place of any plugin of its name.
    pub fn add(&self, candidate: &Candidate) -> anyhow::Result<()> {
        let _turn = self.take_turn()?;
        let (name, pin, mut lock) = (&candidate.name, candidate.pin(), self.lock()?);
        let replaced = lock.insert(name, pin.clone())?;
        match pin.source {
            Source::Local => self.write(&local_copy(name, &pin), &candidate.bytes)?,
            _ => self.keep(&pin, &candidate.bytes)?,
        }
        let saved = self.save(&lock);
        // Whichever of the two the lock file does not name now.
        let (kept, unused) = match saved {
            Ok(()) => (Some(pin), replaced),
            Err(_) => (replaced, Some(pin)),
        };
        let kept = kept.filter(|kept| kept.source == Source::Local).map(|kept| kept.digest);
        if let Some(unused) = unused.filter(|unused| Some(unused.digest) != kept) {
            self.discard(name, &unused);
        }
        saved
    }

    pub fn remove(&self, name: &Name) -> anyhow::Result<()> {
        let _turn = self.take_turn()?;
        let mut lock = self.lock()?;
        let pin = lock.remove(name)?;
        self.save(&lock)?;
        self.discard(name, &pin);
        Ok(())
    }

    /// Held from reading the lock file to writing it, so that two commands lose no change.
    fn take_turn(&self) -> anyhow::Result<File> {
        let folder = File::open(self.root).and_then(|folder| folder.lock().map(|()| folder));
        folder.with_context(|| format!("cannot lock {}", self.root.display()))
    }

    fn save(&self, lock: &Lock) -> anyhow::Result<()> {
        self.write(Path::new(LOCK_FILE), lock.to_text()?.as_bytes())
    }

    /// A copy that stays behind is never loaded, so a failure here is harmless.
    fn discard(&self, name: &Name, pin: &Pin) {
        if let (Source::Local, Ok(folder)) = (&pin.source, self.in_project(LOCAL_FOLDER.as_ref())) {
            _ = fs::remove_file(folder.join(file_name(name, pin)));
        }
    }

    fn write(&self, path: &Path, content: &[u8]) -> anyhow::Result<()> {
        self.in_project(path.parent().unwrap_or(path))?;
        crate::paths::replace_file(&self.root.join(path), content, std::time::SystemTime::now())
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// A clone can hold links, and must not choose what planbox reads or writes outside it.
    fn in_project(&self, path: &Path) -> anyhow::Result<PathBuf> {
        let real = paths::resolve(&self.root.join(path))
            .with_context(|| format!("cannot reach {}", path.display()))?;
        ensure!(
            real.starts_with(self.root),
            "{} leads out of the project; replace the link with what it stands for",
            path.display()
        );
        Ok(real)
    }
}

/// From the project root.
pub fn local_copy(name: &Name, pin: &Pin) -> PathBuf {
    Path::new(LOCAL_FOLDER).join(file_name(name, pin))
}

/// Each version has a name of its own, so an update spoils nothing before the lock file changes.
fn file_name(name: &Name, pin: &Pin) -> String {
    format!("{name}-{}.wasm", pin.digest.short(12))
}
