//! A run's folder: its outputs, journal and report.

pub mod history;
pub mod journal;
mod outputs;
pub mod report;
pub mod runs;

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use cap_std::fs::{Dir, OpenOptions};

pub use outputs::{Layout, Written};

use crate::yaml;

pub const JOURNAL: &str = "journal.jsonl";
pub const REPORT: &str = "report.yaml";
pub const ARTEFACTS: &str = "artefacts";
pub const RUNS: &str = "runs";
pub const SCRATCH: &str = "scratch";
/// Asks a run that cannot be signalled to stop.
const CANCEL: &str = "cancel";
const REPLACED: &str = "replaced";

/// Commands that only look hold the lock for an instant, so a refusal is tried again.
const LOCK_TRIES: u32 = 10;
const LOCK_WAIT: Duration = Duration::from_millis(25);

/// A workspace that this process alone may write.
#[derive(Debug)]
pub struct Workspace {
    path: PathBuf,
    dir: Dir,
    /// The journal, which holds the lock. The system frees it however the process ends.
    journal: File,
}

impl Workspace {
    /// Takes a folder that is new or empty.
    pub fn create(path: &Path) -> anyhow::Result<Self> {
        let unusable = || {
            format!(
                "cannot use {} as the workspace; choose another with --workspace",
                path.display()
            )
        };
        let taken = || {
            let advice = if is_workspace(path) {
                "holds an earlier run; use `planbox resume`, or"
            } else {
                "is not empty;"
            };
            format!(
                "the workspace {} {advice} choose a new or empty folder with --workspace",
                path.display()
            )
        };
        fs::create_dir_all(path).with_context(unusable)?;
        ensure!(fs::read_dir(path).with_context(unusable)?.next().is_none(), taken());
        let workspace = match Self::lock(path, OpenOptions::new().create_new(true)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => bail!(taken()),
            result => result.with_context(unusable)?,
        };
        fs::set_permissions(path, fs::Permissions::from_mode(0o700)).with_context(unusable)?;
        [ARTEFACTS, RUNS]
            .iter()
            .try_for_each(|folder| workspace.dir.create_dir(folder))
            .with_context(unusable)?;
        Ok(workspace)
    }

    /// One that is removed when the folder is dropped.
    pub fn temporary() -> anyhow::Result<(tempfile::TempDir, Self)> {
        let folder = tempfile::tempdir().context("cannot make a temporary folder; set TMPDIR")?;
        let workspace = Self::create(folder.path())?;
        Ok((folder, workspace))
    }

    /// Takes an earlier run's folder, and changes nothing in it.
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        match Self::lock(path, &mut OpenOptions::new()) {
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                bail!(
                    "another planbox is running in {}; wait for it, or stop it with `planbox cancel`",
                    path.display()
                )
            }
            result => result.with_context(|| format!("cannot open the run in {}", path.display())),
        }
    }

    fn lock(path: &Path, options: &mut OpenOptions) -> io::Result<Self> {
        let path = path.canonicalize()?;
        let dir = Dir::open_ambient_dir(&path, cap_std::ambient_authority())?;
        let journal = dir.open_with(JOURNAL, options.read(true).append(true))?.into_std();
        for _ in 1..LOCK_TRIES {
            match journal.try_lock() {
                Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_WAIT),
                _ => break,
            }
        }
        journal.try_lock()?;
        Ok(Self { path, dir, journal })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Readers see the old report or the new one, never a part.
    pub fn write_report(&self, report: &report::Report<'_>) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        let mut writer = BufWriter::with_capacity(1 << 16, file.as_file_mut());
        yaml::write(&mut writer, report)?;
        writer.flush()?;
        drop(writer);
        file.as_file().sync_data()?;
        file.persist(self.path.join(REPORT))?;
        Ok(())
    }

    /// Whether someone has [asked](ask_to_cancel) since the last look.
    pub fn take_cancel(&self) -> bool {
        self.dir.remove_file(CANCEL).is_ok()
    }

    /// Makes an attempt's own folder.
    pub fn create_scratch(&self, relative: &Path) -> io::Result<()> {
        self.dir.create_dir_all(relative)
    }

    /// What cannot be removed only takes up room.
    pub fn remove_scratch(&self, relative: &Path) {
        _ = self.dir.remove_dir_all(relative);
    }

    /// Moves what is at `relative`, if anything, to `replaced/`.
    pub fn move_aside(&self, relative: &Path) -> io::Result<()> {
        if self.dir.symlink_metadata(relative).is_err() {
            return Ok(());
        }
        self.dir.rename(relative, &self.dir, self.place_aside(relative)?)
    }

    /// Keeps a copy under `replaced/` of a file that is about to be replaced or removed.
    pub fn keep_aside(&self, relative: &Path) -> io::Result<()> {
        self.dir.copy(relative, &self.dir, self.place_aside(relative)?).map(drop)
    }

    fn place_aside(&self, relative: &Path) -> io::Result<PathBuf> {
        let mut places =
            (1..).map(|round: u32| Path::new(REPLACED).join(round.to_string()).join(relative));
        let is_free = |place: &PathBuf| {
            self.dir
                .symlink_metadata(place)
                .err()
                .is_some_and(|error| error.kind() != io::ErrorKind::NotADirectory)
        };
        let place = places.find(is_free).unwrap_or_default();
        place.parent().map_or(Ok(()), |parent| self.dir.create_dir_all(parent)).map(|()| place)
    }
}

/// Whether `folder` is some run's workspace.
pub fn is_workspace(folder: &Path) -> bool {
    use std::io::Read;

    let path = folder.join(JOURNAL);
    let mut start = [0; journal::OPENING.len()];
    path.is_file()
        && (folder.join(ARTEFACTS).is_dir() && folder.join(RUNS).is_dir()
            || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == journal::OPENING)
}

/// Asks the run in `folder` to stop, or takes that back.
pub fn ask_to_cancel(folder: &Path, is_meant: bool) {
    let path = folder.join(CANCEL);
    // The asker goes by whether the run ends.
    _ = if is_meant { File::create_new(path).map(drop) } else { fs::remove_file(path) };
}

/// Whether some process holds the workspace now.
pub fn is_running(folder: &Path) -> bool {
    File::open(folder.join(JOURNAL))
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
