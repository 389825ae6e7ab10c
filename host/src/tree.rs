//! The folder that attempts work in, and the processes that they start there.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::digest::Digest;
use crate::grant::{self, Grants, Permissions};
use crate::paths;
use crate::subprocess::{Processes, Supervisor};

/// Files, programs, grants and `${project_root}` all take their root from here.
pub struct Tree {
    scope: Arc<grant::Project>,
    supervisor: Supervisor,
}

impl Tree {
    /// The project itself, for the run in `workspace`.
    pub fn in_place(scope: Arc<grant::Project>, workspace: &Path) -> Self {
        Self { scope, supervisor: supervisor(workspace) }
    }

    pub fn root(&self) -> &Path {
        &self.scope.root
    }

    /// Where plugins are found. Writing there changes what later runs execute.
    pub fn plugin_folders(&self) -> &[PathBuf] {
        &self.scope.plugin_folders
    }

    /// Where a plugin's path leads, if no link is in the way.
    pub fn absolute(&self, path: &str) -> PathBuf {
        paths::normalise(&self.root().join(path))
    }

    /// What `permissions` allow here.
    pub fn grants(&self, permissions: Permissions) -> Grants {
        permissions.at(Arc::clone(&self.scope))
    }

    /// A new set, for the programs of one request.
    pub fn processes(&self) -> Processes {
        self.supervisor.processes()
    }

    /// Ends every process, refuses new ones, and returns when none is left.
    pub async fn close(&self) {
        self.supervisor.shutdown().await;
    }
}

/// Ends the processes that a killed launch of the run in `workspace` left behind, and counts them.
pub async fn end_stray_processes(workspace: &Path) -> usize {
    supervisor(workspace).end_leftovers().await
}

/// Marks processes by their run's workspace, which is the same when the run is resumed.
fn supervisor(workspace: &Path) -> Supervisor {
    Supervisor::new(Digest::of(workspace.as_os_str().as_encoded_bytes()).short(32))
}
