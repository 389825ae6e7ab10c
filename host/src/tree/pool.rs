//! The folder that holds one run's store and copies.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;
use rayon::prelude::*;

use super::files;
use super::folder::Folder;
use super::git::Git;
use super::project::{Project, repository_around};
use super::store::Store;
use crate::config::{Isolation, PrivateDir};
use crate::digest::Digest;
use crate::paths;
use crate::subprocess::{Mount, Namespace};
use crate::workspace::{JOURNAL, runs};

const KIND: &str = "copies";
/// In a pool: a link to its run's workspace.
const WORKSPACE: &str = "workspace";
/// In a pool: the system's start, while some of its files may not be on disk.
const UNSYNCED: &str = "unsynced";
const SLOTS: &str = "slots";
/// In a slot: it holds an instance's unfinished work.
pub const OWNER: &str = "owner";
/// The name that a landing's file has until it is whole.
pub const UNFINISHED_FILE: &str = ".planbox-landing.part";

/// What the copies of one run are made from.
#[derive(Clone)]
pub struct Settings {
    pub root: PathBuf,
    pub workspace: PathBuf,
    pub cache: PrivateDir,
    pub environment: BTreeMap<String, String>,
    pub isolation: Isolation,
    /// On a worker: commits name secret files whose content was not sent.
    pub lacks_secrets: bool,
}

pub struct Pool {
    pub settings: Settings,
    pub project: Project,
    pub folder: PathBuf,
    /// Whether programs see a copy at the project's path.
    pub has_namespace: bool,
    /// The lines of a `.gitignore` for the folders of runs.
    pub excludes: String,
    /// Folders that each hold a copy which nobody uses.
    pub free: Mutex<Vec<PathBuf>>,
    /// Keeps other runs from taking the pool for abandoned.
    _lock: File,
}

impl Pool {
    /// Takes over the copies that an earlier launch kept. `run` is the same in each launch.
    pub fn open(settings: Settings, run: &str) -> anyhow::Result<Self> {
        let git = Git::find(&settings.environment, run)?;
        let (top, repository) = repository_around(&git, &settings.root)?.unzip();
        let top = top.unwrap_or_else(|| settings.root.clone());
        let all = home(&settings.cache, &top)?;
        let folder = all.join(run);
        let lock = claim(&all, &folder, &settings.workspace)?;

        let runs = [settings.root.join(runs::FOLDER), settings.workspace.clone()];
        let runs =
            Vec::from_iter(runs.iter().flat_map(|it| it.strip_prefix(&top)).map(Path::to_owned));
        let line = |path: &PathBuf| format!("/{}/\n", paths::escape(&path.to_string_lossy()));
        let excludes = String::from_iter(runs.iter().map(line)) + UNFINISHED_FILE;
        let users = repository.as_ref().map(|it| it.excludes()).transpose()?.unwrap_or_default();
        let hash = repository.as_ref().map_or("sha1", |it| &it.hash);
        let store = Store::open(
            &git,
            folder.join("store"),
            hash,
            &[&users, excludes.as_bytes()].join(&b'\n'),
        )?;
        if let Some(repository) = &repository {
            files::copy(&repository.common_dir.join("shallow"), &store.folder.join("shallow"))?;
        }

        let locks =
            all.join(format!("locks/{}", Digest::of(top.as_os_str().as_encoded_bytes()).short(32)));
        let prefix = settings.root.strip_prefix(&top)?.to_owned();
        let work_tree =
            Folder { store: Arc::new(store), top, index: folder.join("index"), locks, runs };
        let project = Project::new(git, work_tree, prefix, repository);
        // This finds the submodules, whose objects a kept copy needs.
        project.start()?;
        let has_namespace =
            settings.isolation.same_path != Some(false) && try_namespace(&folder).is_ok();
        Ok(Self {
            settings,
            project,
            folder,
            has_namespace,
            excludes,
            free: Mutex::default(),
            _lock: lock,
        })
    }

    /// A folder for one more copy.
    pub fn new_slot(&self) -> anyhow::Result<PathBuf> {
        Ok(tempfile::Builder::new().prefix("").tempdir_in(self.folder.join(SLOTS))?.keep())
    }

    /// The folder of the copy that `owner` has.
    pub fn slot_of(&self, owner: Digest) -> Option<PathBuf> {
        let has_owner =
            |slot: &PathBuf| fs::read_to_string(slot.join(OWNER)).is_ok_and(|it| it == owner.hex());
        slots(&self.folder).into_iter().find(has_owner)
    }

    /// For a run that has paused: keeps the copies that have an owner, and what a landing needs.
    pub fn suspend(&self) {
        let (owned, free): (Vec<_>, Vec<_>) =
            slots(&self.folder).into_iter().partition(|it| it.join(OWNER).exists());
        free.par_iter().for_each(|slot| paths::remove_folder(slot));
        if owned.is_empty() {
            return paths::remove_folder(&self.folder);
        }
        #[cfg(target_os = "linux")]
        if File::open(&self.folder).is_ok_and(|folder| rustix::fs::syncfs(folder).is_ok()) {
            _ = fs::remove_file(self.folder.join(UNSYNCED));
        }
    }
}

/// Removes all that a run has, whether or not this launch has opened it.
pub fn remove(cache: &PrivateDir, run: &str) {
    for folder in [cache, &PrivateDir::temporary()].iter().flat_map(|it| it.existing(KIND)) {
        slots(&folder.join(run)).par_iter().for_each(|slot| paths::remove_folder(slot));
        paths::remove_folder(&folder.join(run));
    }
}

/// Fails with why programs cannot see a copy of `root` at its own path.
pub fn check_namespace(cache: &PrivateDir, root: &Path) -> anyhow::Result<()> {
    try_namespace(&home(cache, root)?)
}

fn try_namespace(folder: &Path) -> anyhow::Result<()> {
    let trial = tempfile::tempdir_in(folder)?.keep();
    let [at, lower, upper, work] = ["at", "lower", "upper", "work"].map(|name| trial.join(name));
    [&at, &lower, &upper, &work].into_iter().try_for_each(fs::create_dir)?;
    let read_only = Mount::Bind { at: at.clone(), from: at.clone(), is_writable: false };
    let made = Namespace::new(&[Mount::Overlay { at, lower: vec![lower], upper, work }, read_only])
        .map(drop);
    paths::remove_folder(&trial);
    Ok(made?)
}

/// The folder of all runs' pools. It must lie outside the work tree that is copied.
fn home(cache: &PrivateDir, top: &Path) -> anyhow::Result<PathBuf> {
    let places = [cache.clone(), PrivateDir::temporary()];
    let home = places.iter().filter(|it| !it.is_within(top)).find_map(|it| it.folder(KIND).ok());
    home.context("there is no place for copies; set XDG_CACHE_HOME to a folder outside the project")
}

/// Also removes the pools of runs that were deleted, and what this one cannot trust.
fn claim(all: &Path, folder: &Path, workspace: &Path) -> anyhow::Result<File> {
    fs::create_dir_all(all.join("locks"))?;
    let _turn = files::lock(&all.join("locks/pools"))?;
    for other in fs::read_dir(all)?.flatten().map(|entry| entry.path()) {
        let run = other.join(WORKSPACE);
        let is_abandoned = run.is_symlink() && run.join(JOURNAL).try_exists().is_ok_and(|it| !it);
        if is_abandoned && File::open(&other).is_ok_and(|it| it.try_lock().is_ok()) {
            paths::remove_folder(&other);
        }
    }

    let boot = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    let may_be_torn = fs::read_to_string(folder.join(UNSYNCED)).is_ok_and(|then| then != boot);
    let stale = slots(folder).into_iter().filter(|slot| may_be_torn || !slot.join(OWNER).exists());
    let objects = fs::read_dir(folder.join("store/objects")).into_iter().flatten().flatten();
    let loose = objects.map(|it| it.path()).filter(|it| may_be_torn && !it.ends_with("pack"));
    stale.chain(loose).for_each(|path| paths::remove_folder(&path));
    for file in ["index", "index.lock", WORKSPACE] {
        _ = fs::remove_file(folder.join(file));
    }

    fs::create_dir_all(folder.join(SLOTS))?;
    std::os::unix::fs::symlink(workspace, folder.join(WORKSPACE))?;
    fs::write(folder.join(UNSYNCED), boot)?;
    File::open(folder.join(UNSYNCED))?.sync_all()?;
    let lock = File::open(folder)?;
    lock.lock_shared()?;
    Ok(lock)
}

fn slots(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder.join(SLOTS)).into_iter().flatten().flatten().map(|it| it.path()).collect()
}
