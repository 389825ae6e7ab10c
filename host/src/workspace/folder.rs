//! The handle on a workspace's folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use cap_std::fs::{Dir, MetadataExt};

use super::{ARTEFACTS, RUNS, runs};
use crate::paths;
use parking_lot::Mutex;

const REPLACED: &str = "replaced";

/// Clones share the handle, so that all follow when a removed folder is made again.
#[derive(Debug, Clone)]
pub struct Folder {
    pub path: PathBuf,
    dir: Arc<Mutex<Arc<Dir>>>,
}

impl Folder {
    pub fn open(path: &Path) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        Ok(Self { path, dir: Arc::new(Mutex::new(dir.into())) })
    }

    pub fn dir(&self) -> Arc<Dir> {
        Arc::clone(&self.dir.lock())
    }

    /// Whether its path still leads to it.
    pub fn is_in_place(&self) -> bool {
        use std::os::unix::fs::MetadataExt as _;

        let both = fs::metadata(&self.path).ok().zip(self.dir().dir_metadata().ok());
        both.is_some_and(|(found, own)| (found.dev(), found.ino()) == (own.dev(), own.ino()))
    }

    /// Makes it private, with the folders that every workspace has.
    pub fn prepare(&self) -> io::Result<()> {
        fs::set_permissions(&self.path, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        [ARTEFACTS, RUNS].iter().try_for_each(|folder| self.dir().create_dir_all(folder))
    }

    /// Goes on in a new folder at its path.
    pub fn make_again(&self) -> io::Result<()> {
        // A link would let a confined program choose where planbox writes.
        if paths::resolve(&self.path)? != self.path || super::is_running(&self.path) {
            return Err(io::Error::other("a link or another run has taken its place"));
        }
        fs::create_dir_all(&self.path)?;
        *self.dir.lock() = Dir::open_ambient_dir(&self.path, cap_std::ambient_authority())?.into();
        if let Some(all) = runs::folder_of(&self.path) {
            runs::hide_from_git(&Dir::open_ambient_dir(all, cap_std::ambient_authority())?)?;
        }
        self.prepare()
    }

    /// After this, its entries and the way to it outlive a power cut.
    pub fn sync(&self) {
        for folder in self.path.ancestors() {
            // Not every folder can be opened, and not every file system syncs folders.
            _ = fs::File::open(folder).and_then(|folder| folder.sync_all());
        }
    }

    /// Moves what is at `relative`, if anything, to `replaced/`.
    pub fn move_aside(&self, relative: &Path) -> io::Result<()> {
        let dir = self.dir();
        if dir.symlink_metadata(relative).is_err() {
            return Ok(());
        }
        dir.rename(relative, &dir, place_aside(&dir, relative)?)
    }

    /// Keeps a copy under `replaced/` of a file that is about to be replaced or removed.
    pub fn keep_aside(&self, relative: &Path) -> io::Result<()> {
        let dir = self.dir();
        dir.copy(relative, &dir, place_aside(&dir, relative)?).map(drop)
    }
}

fn place_aside(dir: &Dir, relative: &Path) -> io::Result<PathBuf> {
    let mut places =
        (1..).map(|round: u32| Path::new(REPLACED).join(round.to_string()).join(relative));
    let is_free = |place: &PathBuf| {
        dir.symlink_metadata(place).is_err_and(|error| error.kind() != io::ErrorKind::NotADirectory)
    };
    let place = places.find(is_free).unwrap_or_default();
    place.parent().map_or(Ok(()), |parent| dir.create_dir_all(parent)).map(|()| place)
}
