//! The user's own folders, which no project or plugin can write.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::Context;
use etcetera::BaseStrategy;

use crate::digest::Digest;
use crate::paths;

#[derive(Debug, Clone)]
pub struct UserDirs {
    pub config: PathBuf,
    /// Compiled components.
    pub cache: PrivateDir,
    /// What the user has trusted, granted and run.
    pub state: PrivateDir,
}

impl UserDirs {
    pub fn find() -> anyhow::Result<Self> {
        let base =
            etcetera::choose_base_strategy().context("cannot find your home folder; set HOME")?;
        let own = |folder: PathBuf| {
            let folder = folder.join("planbox");
            paths::resolve(&folder).unwrap_or(folder)
        };
        Ok(Self {
            config: own(base.config_dir()),
            cache: PrivateDir(own(base.cache_dir())),
            state: PrivateDir(own(base.state_dir().unwrap_or_else(|| base.data_dir()))),
        })
    }

    /// All three in one absolute folder, for a program that embeds planbox.
    pub fn within(home: &Path) -> Self {
        let own = |name| paths::resolve(&home.join(name)).unwrap_or_else(|_| home.join(name));
        Self {
            config: own("config"),
            cache: PrivateDir(own("cache")),
            state: PrivateDir(own("state")),
        }
    }

    pub fn all(&self) -> [&Path; 3] {
        [&self.config, &self.cache.0, &self.state.0]
    }
}

/// A folder whose files are believed only while nobody else could have written them.
#[derive(Debug, Clone)]
pub struct PrivateDir(PathBuf);

impl PrivateDir {
    /// The user's own among the system's temporary files.
    pub fn temporary() -> Self {
        let user = rustix::process::geteuid().as_raw();
        Self(std::env::temp_dir().join(format!("planbox-user-{user}")))
    }

    /// `folder` lies within one that is private.
    pub fn at(folder: PathBuf) -> Self {
        Self(folder)
    }

    /// Makes the folder for this `kind` of file, and gives its path with no link in it.
    pub fn folder(&self, kind: &str) -> io::Result<PathBuf> {
        let folder = self.0.join(kind);
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        self.verify().and_then(|()| folder.canonicalize())
    }

    /// The folder for this `kind` of file, if it has been made.
    pub fn existing(&self, kind: &str) -> Option<PathBuf> {
        self.verify().ok().map(|()| self.0.join(kind)).filter(|folder| folder.is_dir())
    }

    pub fn is_within(&self, folder: &Path) -> bool {
        self.0.starts_with(folder)
    }

    /// Why its files cannot be believed. A folder that does not exist yet has no fault.
    pub fn fault(&self) -> Option<io::Error> {
        self.verify().err().filter(|error| error.kind() != io::ErrorKind::NotFound)
    }

    /// Where the `kind` of file known by `key` is kept.
    pub fn path(&self, kind: &str, key: Digest) -> io::Result<PathBuf> {
        self.verify().map(|()| self.0.join(kind).join(key.hex()))
    }

    fn verify(&self) -> io::Result<()> {
        let metadata = fs::metadata(&self.0)?;
        if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
            let folder = self.0.display();
            return Err(io::Error::other(format!(
                "{folder} must be yours alone; run `chmod 700 {folder}`"
            )));
        }
        Ok(())
    }

    pub fn read(&self, kind: &str, key: Digest) -> Option<Vec<u8>> {
        self.path(kind, key).and_then(fs::read).ok()
    }

    /// Readers see the old content or the new, never a part.
    pub fn write(&self, kind: &str, key: Digest, content: &[u8]) -> io::Result<()> {
        self.unfinished(kind, content)?.persist(self.path(kind, key)?)?;
        Ok(())
    }

    /// What the file holds. If there is none, it is made with `content`; of two that try, one wins.
    pub fn read_or_create(&self, kind: &str, key: Digest, content: &[u8]) -> Option<Vec<u8>> {
        self.read(kind, key).or_else(|| {
            _ = self.unfinished(kind, content).ok()?.persist_noclobber(self.path(kind, key).ok()?);
            self.read(kind, key)
        })
    }

    fn unfinished(&self, kind: &str, content: &[u8]) -> io::Result<tempfile::NamedTempFile> {
        let mut file = tempfile::NamedTempFile::new_in(self.folder(kind)?)?;
        file.write_all(content)?;
        if !content.is_empty() {
            file.as_file().sync_data()?;
        }
        Ok(file)
    }
}
