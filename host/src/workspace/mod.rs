//! A run's folder: its outputs, journal and report.

pub mod activity;
mod claims;
mod folder;
pub mod layout;
mod outputs;
pub mod runs;

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use cap_std::fs::OpenOptions;

pub use activity::Activity;
pub use claims::Claims;
pub use folder::Folder;
pub use outputs::Written;

use crate::{report, yaml};

pub const JOURNAL: &str = "journal.jsonl";
pub const REPORT: &str = "report.yaml";
pub const ARTEFACTS: &str = "artefacts";
pub const RUNS: &str = "runs";
pub const SCRATCH: &str = "scratch";
pub const CHANGES: &str = "changes";
/// How every journal starts.
pub const OPENING: [u8; 36] = *br#"{"event":"started","journal_version""#;
/// Asks a run that cannot be signalled to stop.
const CANCEL: &str = "cancel";

/// Commands that only look hold the lock for an instant, so a refusal is tried again.
const LOCK_TRIES: u32 = 10;
const LOCK_WAIT: Duration = Duration::from_millis(25);

/// A workspace that this process alone may write.
#[derive(Debug)]
pub struct Workspace {
    pub folder: Folder,
    /// The journal, which holds the lock. The system frees it however the process ends.
    pub journal: File,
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
        workspace.folder.prepare().with_context(unusable)?;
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
        let folder = Folder::open(path)?;
        let journal = folder.dir().open_with(JOURNAL, options.read(true).append(true))?.into_std();
        lock(&journal)?;
        Ok(Self { folder, journal })
    }

    /// Undoes [`create`](Self::create), for a run that never began.
    pub fn discard(&self) {
        let dir = self.folder.dir();
        // What cannot be removed only takes up room.
        _ = (dir.remove_file(JOURNAL), [ARTEFACTS, RUNS, SCRATCH].map(|it| dir.remove_dir(it)));
        if runs::folder_of(self.path()).is_some() {
            _ = fs::remove_dir(self.path());
        }
    }

    pub fn path(&self) -> &Path {
        &self.folder.path
    }

    /// An absolute path from the workspace, if it lies in `artefacts/`.
    pub fn artefact_at<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.strip_prefix(self.path()).ok().filter(|inside| inside.starts_with(ARTEFACTS))
    }

    /// Readers see the old report or the new one, never a part.
    pub fn write_report(&self, report: &report::Report<'_>) -> io::Result<()> {
        if !self.folder.is_in_place() {
            return Err(io::Error::other("the workspace was removed"));
        }
        let mut file = tempfile::NamedTempFile::new_in(self.path())?;
        let mut writer = BufWriter::with_capacity(1 << 16, file.as_file_mut());
        yaml::write(&mut writer, report)?;
        writer.flush()?;
        drop(writer);
        file.as_file().sync_data()?;
        file.persist(self.path().join(REPORT))?;
        Ok(())
    }

    /// Writes a file whose name follows from its content, so that it outlives a power cut.
    pub fn keep(&self, relative: &Path, content: &[u8]) -> io::Result<()> {
        let (dir, unfinished) = (self.folder.dir(), format!("{:016x}.part", rand::random::<u64>()));
        let folder = relative.parent().unwrap_or(relative);
        dir.create_dir_all(folder)?;
        let mut file = dir.create(folder.join(&unfinished))?;
        file.write_all(content).and_then(|()| file.sync_data())?;
        dir.rename(folder.join(unfinished), &dir, relative)?;
        dir.open(folder)?.sync_all()
    }

    /// Whether someone has [asked](ask_to_cancel) since the last look.
    pub fn take_cancel(&self) -> bool {
        self.folder.dir().remove_file(CANCEL).is_ok()
    }

    /// Makes an attempt's own folder.
    pub fn create_scratch(&self, relative: &Path) -> io::Result<()> {
        self.folder.dir().create_dir_all(relative)
    }

    /// What cannot be removed only takes up room.
    pub fn remove_scratch(&self, relative: &Path) {
        _ = self.folder.dir().remove_dir_all(relative);
    }

    /// Moves what is at `relative`, if anything, to `replaced/`.
    pub fn move_aside(&self, relative: &Path) -> io::Result<()> {
        self.folder.move_aside(relative)
    }

    /// Keeps a copy under `replaced/` of a file that is about to be replaced or removed.
    pub fn keep_aside(&self, relative: &Path) -> io::Result<()> {
        self.folder.keep_aside(relative)
    }
}

/// Locks a file or folder for as long as it is open. `WouldBlock` means that another holds it.
pub fn lock(file: &File) -> io::Result<()> {
    for _ in 1..LOCK_TRIES {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(LOCK_WAIT),
            _ => break,
        }
    }
    Ok(file.try_lock()?)
}

/// Whether `folder` is some run's workspace.
pub fn is_workspace(folder: &Path) -> bool {
    use std::io::Read;

    let path = folder.join(JOURNAL);
    let mut start = [0; OPENING.len()];
    path.is_file()
        && (folder.join(ARTEFACTS).is_dir() && folder.join(RUNS).is_dir()
            || File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
                && start == OPENING)
}

/// The patch that a journal names as `relative`.
pub fn read_patch(workspace: &Path, relative: &Path) -> io::Result<Vec<u8>> {
    let name = relative.file_name().filter(|name| relative == Path::new(CHANGES).join(name));
    name.ok_or(io::ErrorKind::InvalidInput)?;
    Folder::open(workspace)?.dir().read(relative)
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
