//! The folder that attempts work in, and the processes that they start there.
//!
//! That is the project, or a private copy of it. Every snapshot and commit of a copy goes into the
//! run's `store`, and is merged there. Only `place`, `branch` and `project` write to the user's repository.

mod branch;
pub mod changes;
mod copy;
mod enclose;
mod entry;
mod files;
mod folder;
mod git;
mod ignored;
pub mod merge;
mod mounts;
mod place;
mod pool;
mod project;
mod repository;
mod setup;
mod store;
pub mod transfer;
mod write;

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tokio::sync::OnceCell;

pub use branch::Branch;
pub use copy::PrivateCopy;
pub use place::Place;
pub use pool::{Settings, check_namespace};
pub use setup::is_granted as is_setup_granted;

use crate::digest::Digest;
use crate::grant::{self, Grant, Grants, Permissions};
use crate::halt::Stop;
use crate::journal::Snapshot;
use crate::paths;
use crate::subprocess::{Processes, Spec, Supervisor};
use pool::Pool;

/// Files, programs, grants and `${project_root}` all take their root from here.
#[derive(Clone)]
pub struct Tree {
    scope: Arc<grant::Project>,
    run: Arc<Run>,
    /// `None` for the project itself.
    copy: Option<Arc<PrivateCopy>>,
    /// Whether programs run here, and not in a worker's copy of it.
    needs_setup: bool,
}

/// What the trees of one run share.
struct Run {
    supervisor: Supervisor,
    project: Arc<grant::Project>,
    settings: Settings,
    /// The user's, for `setup`.
    given: Vec<Grant>,
    /// Opened for the first copy, so that other runs need no git.
    pool: OnceCell<Arc<Pool>>,
}

impl Tree {
    /// The project itself.
    pub fn in_place(scope: Arc<grant::Project>, settings: Settings, given: Vec<Grant>) -> Self {
        let (supervisor, project) = (supervisor(&settings.workspace), Arc::clone(&scope));
        let run = Run { supervisor, project, settings, given, pool: OnceCell::new() };
        Self { scope, run: run.into(), copy: None, needs_setup: true }
    }

    #[must_use]
    pub fn in_copy(&self, copy: PrivateCopy) -> Self {
        let (project, top) = (&self.run.project, &copy.pool.project.folder.top);
        let moved = |path: &PathBuf| match path.strip_prefix(top) {
            Ok(inside) => paths::normalise(&copy.seen_at().join(inside)),
            Err(_) => path.clone(),
        };
        let plugin_folders = project.plugin_folders.iter().map(moved).collect();
        let scope = grant::Project { root: moved(&project.root), plugin_folders };
        Self {
            scope: scope.into(),
            run: Arc::clone(&self.run),
            copy: Some(copy.into()),
            needs_setup: true,
        }
    }

    /// For a copy that only keeps what workers have done.
    #[must_use]
    pub fn without_setup(self) -> Self {
        Self { needs_setup: false, ..self }
    }

    pub fn root(&self) -> &Path {
        &self.scope.root
    }

    pub fn copy(&self) -> Option<&Arc<PrivateCopy>> {
        self.copy.as_ref()
    }

    /// Where plugins are found. Writing there changes what later runs execute.
    pub fn plugin_folders(&self) -> &[PathBuf] {
        &self.scope.plugin_folders
    }

    /// Where a plugin's path leads, if no link is in the way.
    pub fn absolute(&self, path: &str) -> PathBuf {
        paths::normalise(&self.root().join(path))
    }

    /// Where this process finds the file that plugins and programs know as `path`. That must have
    /// no link in it.
    pub fn locate<'a>(&self, path: &'a Path) -> Cow<'a, Path> {
        let copy = self.copy.as_ref().filter(|it| path.starts_with(it.seen_at()));
        let copy = copy.filter(|_| !path.starts_with(&self.run.settings.workspace));
        copy.and_then(|it| it.namespace.as_ref()).map_or(path.into(), |it| it.locate(path).into())
    }

    /// Follows the links in an absolute path, whose last parts need not exist.
    pub fn resolve(&self, path: &Path) -> io::Result<PathBuf> {
        match self.copy.as_ref().and_then(|copy| copy.namespace.as_ref()) {
            Some(_) => paths::resolve_elsewhere(path, |path| self.locate(path).into_owned()),
            None => paths::resolve(path),
        }
    }

    /// For a copy with a path of its own: the real work tree, which must stay out of reach.
    pub fn original(&self) -> Option<&Path> {
        let copy = self.copy.as_ref().filter(|copy| copy.namespace.is_none())?;
        Some(&copy.pool.project.folder.top)
    }

    /// Whether `path` lies in a copy, even if that lies among planbox's own folders.
    pub fn is_in_copy(&self, path: &Path) -> bool {
        self.original().is_some() && self.copy.iter().any(|copy| path.starts_with(copy.seen_at()))
    }

    /// What `permissions` allow here.
    pub fn grants(&self, permissions: Permissions) -> Grants {
        permissions.at(Arc::clone(&self.scope))
    }

    /// A new set, for the programs of one request.
    pub fn processes(&self) -> Processes {
        self.run.supervisor.processes()
    }

    /// Makes a program run in this tree. In a copy, that keeps it from the real project.
    pub fn admit(&self, mut spec: Spec) -> Spec {
        if let Some(copy) = &self.copy {
            enclose::enclose(copy, &mut spec);
        }
        spec
    }

    /// Does work that blocks with this tree's files and repository.
    pub async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Place) -> anyhow::Result<T> + Send + 'static,
    ) -> anyhow::Result<T> {
        let (settings, run) = (self.run.settings.clone(), self.run.supervisor.id().to_owned());
        let open = || async {
            tokio::task::spawn_blocking(move || Pool::open(settings, &run).map(Arc::new)).await?
        };
        let place = Place {
            pool: Arc::clone(self.run.pool.get_or_try_init(open).await?),
            copy: self.copy.clone(),
        };
        tokio::task::spawn_blocking(move || work(&place)).await?
    }

    /// A copy that `make` makes from this tree, once `setup` has run there.
    pub async fn copied(
        &self,
        make: impl FnOnce(&Place) -> anyhow::Result<PrivateCopy> + Send + 'static,
    ) -> anyhow::Result<Self> {
        let tree = self.in_copy(self.with(make).await?);
        tree.set_up().await.map(|()| tree)
    }

    /// Makes a copy hold `snapshot`, and runs `setup` if that has changed its files.
    pub async fn check_out(&self, snapshot: Snapshot) -> anyhow::Result<()> {
        self.with(move |place| place.own_copy()?.check_out(&snapshot)).await?;
        self.set_up().await
    }

    /// Runs `setup` in a copy, unless it has run for the files that are there now.
    pub async fn set_up(&self) -> anyhow::Result<()> {
        match self.copy.as_ref().filter(|_| self.needs_setup) {
            Some(copy) => setup::run(copy, self.root(), &self.run.given, &self.processes()).await,
            None => Ok(()),
        }
    }

    /// Ends every process, refuses new ones, and returns when none is left.
    pub async fn close(&self) {
        self.run.supervisor.shutdown().await;
    }

    /// Removes the run's copies. One that `is_paused` keeps those of unfinished instances.
    pub async fn remove_copies(&self, is_paused: bool) {
        let run = Arc::clone(&self.run);
        let remove = move || match run.pool.get() {
            _ if !is_paused => pool::remove(&run.settings.cache, run.supervisor.id()),
            Some(pool) => pool.suspend(),
            None => {}
        };
        _ = tokio::task::spawn_blocking(remove).await;
    }
}

/// Ends the processes that a killed launch of the run in `workspace` left behind, and counts them.
pub async fn end_stray_processes(workspace: &Path) -> usize {
    supervisor(workspace).end_leftovers().await
}

/// What went wrong, unless that is a full disk. That is never a task's fault, and pauses the run.
pub fn unless_disk_full(error: &anyhow::Error) -> Result<String, Stop> {
    let signs = [
        "No space left on device",
        "Out of diskspace",
        "Disk quota exceeded",
        "File too large",
        "SIGXFSZ",
    ];
    let text = format!("{error:#}");
    if signs.iter().any(|sign| text.contains(sign)) {
        Err(Stop::storage_fault(text))
    } else {
        Ok(text)
    }
}

/// Marks processes by their run's workspace, which is the same when the run is resumed.
fn supervisor(workspace: &Path) -> Supervisor {
    Supervisor::new(Digest::of(workspace.as_os_str().as_encoded_bytes()).short(32))
}
