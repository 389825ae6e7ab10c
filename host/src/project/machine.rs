//! What planbox takes from the process that it runs in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Context;

use crate::config::{self, UserDirs};
use crate::digest::Digest;
use crate::event::{Event, Observer};
use crate::grant::Grant;
use crate::history::runs::{self, Wanted};
use crate::journal::{Portable, Secrecy};
use crate::{paths, workspace};

#[derive(Debug, Clone)]
pub struct Machine {
    pub current_dir: PathBuf,
    pub environment: BTreeMap<String, String>,
    pub user: UserDirs,
    /// Whether the process is there for one run alone, so that a signal may stop it.
    pub owns_process: bool,
}

impl Machine {
    pub fn current() -> anyhow::Result<Self> {
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Ok(Self {
            current_dir: std::env::current_dir()
                .and_then(|dir| dir.canonicalize())
                .context("the current folder is gone; change to another")?,
            environment: variables.collect(),
            user: UserDirs::find()?,
            owns_process: true,
        })
    }

    /// Whether `folder` lies in the current folder, or in the git work tree around it.
    pub fn is_near(&self, folder: &Path) -> bool {
        folder.starts_with(work_tree_around(&self.current_dir))
    }

    /// The project whose runs are meant: the one that is named, or else the nearest one.
    pub fn project_of_runs(&self, named: Option<&Path>) -> anyhow::Result<PathBuf> {
        if let Some(project) = named {
            return self.folder(project, "--project-root");
        }
        let has_runs = |folder: &&Path| !workspace::runs::folders(folder).is_empty();
        let is_project = |folder: &&Path| {
            has_runs(folder)
                || [config::FILE_NAME, ".git"].iter().any(|it| folder.join(it).exists())
        };
        Ok(self.current_dir.ancestors().find(is_project).unwrap_or(&self.current_dir).to_owned())
    }

    /// The workspace that the user means: a path, or else a bare name or `last` for a run of
    /// `project` or of the nearest project around the current folder.
    pub fn find_run(
        &self,
        run: &Path,
        project: Option<&Path>,
        wanted: Wanted,
    ) -> anyhow::Result<PathBuf> {
        if run != Path::new(runs::LAST) {
            let path = self.current_dir.join(run);
            let named =
                || workspace::runs::named(&self.project_of_runs(project).ok()?, run.to_str()?);
            return Ok(if workspace::is_workspace(&path) { path } else { named().unwrap_or(path) });
        }
        let found = match project {
            Some(project) => runs::last(&self.folder(project, "--project-root")?, wanted),
            None => self.current_dir.ancestors().find_map(|folder| runs::last(folder, wanted)),
        };
        found.with_context(|| {
            format!(
                "there is no run in {}; name the run's workspace, or pass --project-root",
                workspace::runs::FOLDER
            )
        })
    }

    /// Also tells `observer` which run `last` stands for.
    pub fn find_run_to_resume(
        &self,
        run: &Path,
        project: Option<&Path>,
        observer: &dyn Observer,
    ) -> anyhow::Result<PathBuf> {
        let found = self.find_run(run, project, Wanted::Unfinished)?;
        if run == Path::new(runs::LAST) {
            let text = runs::describe_resumed(&found, paths::shorten(&found, &self.current_dir));
            observer.observe(Event::Notice { text });
        }
        Ok(found)
    }

    /// An existing folder that the user named with `flag`.
    pub fn folder(&self, path: &Path, flag: &str) -> anyhow::Result<PathBuf> {
        let folder =
            self.current_dir.join(path).canonicalize().ok().filter(|folder| folder.is_dir());
        folder.with_context(|| {
            format!("{flag} {} is not a folder; correct it, or create the folder", path.display())
        })
    }

    /// For the record of a run. It hides the granted variables before any plugin has read one.
    pub fn portable(&self, root: &Path, workspace: &Path, allow: &[Grant]) -> Portable {
        self.portable_with(self.salt(), root, workspace, allow)
    }

    /// All that share a `salt` can put back each other's secrets, where they have the same.
    pub fn portable_with(
        &self,
        salt: Vec<u8>,
        root: &Path,
        workspace: &Path,
        allow: &[Grant],
    ) -> Portable {
        let portable = Portable::with_secrets(root, workspace, self.environment.clone(), salt);
        for grant in allow {
            if let Grant::Env(name) = grant
                && let Some(value) = self.environment.get(name)
            {
                portable.hide(name, value, Secrecy::Variable);
            }
        }
        portable
    }

    /// The user's own random bytes, for the checks of recorded secrets. If they cannot be kept, a
    /// resume only repeats the work whose record holds a secret.
    fn salt(&self) -> Vec<u8> {
        let new: [u8; 32] = rand::random();
        self.user.state.read_or_create("salt", Digest::of("salt"), &new).unwrap_or(new.to_vec())
    }
}

/// The git work tree around `folder`, or else that folder.
pub fn work_tree_around(folder: &Path) -> &Path {
    crate::paths::repository_around(folder).unwrap_or(folder)
}
