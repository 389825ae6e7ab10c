//! `mount:` grants, for guests that open files through WASI.

use std::path::PathBuf;

use crate::capability::{Call, Fatal, Fault, Problem};
use crate::grant::{Denial, Grant, Paths};
use crate::journal::Kind;
use crate::paths;
use crate::workspace::{self, runs};

#[derive(Debug, serde::Serialize)]
pub struct Mount {
    pub folder: PathBuf,
    /// What the guest calls it: its absolute path, and its path from the project if it lies there.
    pub names: Vec<String>,
    pub writable: bool,
}

impl Call {
    /// The folders to open for this call. The journal notes that it cannot see what happens there.
    pub async fn mounts(&self) -> Result<Vec<Mount>, Fatal> {
        let mut mounts: Vec<Mount> = Vec::new();
        for grant in self.grants.held().filter(|grant| !grant.is_whole_kind()) {
            let Grant::Mount { folder, writable } = grant else { continue };
            let mount = self
                .mount(grant, folder, *writable)
                .map_err(|problem| Fatal::Crash(format!("cannot start: {}", problem.message)))?;
            match mounts.iter_mut().find(|known| known.folder == mount.folder) {
                Some(known) => known.writable |= mount.writable,
                None => mounts.push(mount),
            }
        }
        if !mounts.is_empty()
            && let Err(Fault::Fatal(fatal)) =
                self.effect(Kind::Mount, &mounts, |_| async { Ok(()) }).await
        {
            return Err(fatal);
        }
        Ok(mounts)
    }

    fn mount(&self, grant: &Grant, named: &Paths, writable: bool) -> Result<Mount, Problem> {
        let (host, project) = (self.host(), self.host().tree.root());
        let base = named.base(project);
        let folder =
            host.tree.resolve(&base).and_then(|it| host.tree.locate(&it).metadata().map(|_| it));
        let folder = folder.map_err(|error| Problem::failed(format!("{grant}: {error}")))?;
        // WASI opens the root with the host's authority, so a link there must be granted too.
        if folder != base {
            self.require(&Grant::Mount { folder: Paths::exactly(&folder, project), writable })?;
        }
        let overlaps = |other: &PathBuf| other.starts_with(&folder) || folder.starts_with(other);
        let holds = |other: &PathBuf| other.starts_with(&folder) && *other != folder;
        let own = [host.workspace.path().to_owned(), project.join(runs::FOLDER)];
        let reaches_own = own.iter().any(overlaps)
            || host.tree.plugin_folders().iter().any(holds)
            || folder.ancestors().any(workspace::is_workspace);
        let reaches_own =
            reaches_own || host.tree.original().is_some_and(|project| overlaps(&project.into()));
        if (host.private.iter().any(overlaps) && !host.tree.is_in_copy(&folder))
            || (writable && reaches_own)
        {
            let why =
                "it would reach planbox's own files or plugins; mount a folder that holds none";
            return Err(self.deny(Denial::outright(grant, why)));
        }
        let mut names = [base.as_path(), paths::shorten(&base, project)]
            .map(|name| name.display().to_string())
            .to_vec();
        names.dedup();
        Ok(Mount { folder, names, writable })
    }
}
