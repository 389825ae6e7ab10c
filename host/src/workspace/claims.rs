//! Whose each file in `artefacts/` is, so that no instance overwrites another's.

use std::collections::{HashMap, HashSet};
use std::io;
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::{ARTEFACTS, Workspace};
use crate::ids::InstancePath;

#[derive(Debug, Default)]
pub struct Claims {
    /// The names that tasks' outputs take, in lower case: `a.json`, `b/` and `b/*.txt`.
    reserved: HashSet<String>,
    /// A killed launch may have left files that its journal does not name.
    is_resume: bool,
    owners: Mutex<HashMap<PathBuf, Owner>>,
}

/// A declared instance, which shares its files with its children.
#[derive(Debug)]
enum Owner {
    Present {
        key: String,
    },
    /// An edit may since have replaced the instance, so any of its task may take the file over.
    Earlier {
        task: String,
    },
}

impl Claims {
    pub fn new(is_resume: bool) -> Self {
        Self { is_resume, ..Self::default() }
    }

    /// Keeps the names of a task's outputs free.
    pub fn reserve(&mut self, task: &str, extension: &str, fans_out: bool) {
        let (task, extension) = (task.to_lowercase(), extension.to_lowercase());
        if fans_out {
            self.reserved.extend([format!("{task}/"), format!("{task}/*.{extension}")]);
        } else {
            self.reserved.insert(format!("{task}.{extension}"));
        }
    }

    /// Notes that `task` wrote `artefact`, from the workspace, in an earlier launch or run.
    pub fn inherit(&self, artefact: PathBuf, task: &str) {
        self.owners.lock().entry(artefact).or_insert(Owner::Earlier { task: task.to_owned() });
    }

    /// Makes `artefact` the instance's own, or says why not. What an earlier launch left is kept.
    pub fn claim(
        &self,
        workspace: &Workspace,
        artefact: &Path,
        instance: &InstancePath,
    ) -> io::Result<Result<(), &'static str>> {
        const TAKEN: &str = "that artefact belongs to another instance";

        if self.is_reserved(artefact) {
            return Ok(Err("that name is reserved for a task's output"));
        }
        let (name, key) = (&instance.top().name, instance.owner());
        let found = workspace.path().join(artefact).symlink_metadata().ok();
        let mut owners = self.owners.lock();
        let is_free = match owners.get(artefact) {
            Some(Owner::Present { key: owner }) if *owner == key => return Ok(Ok(())),
            Some(Owner::Present { .. }) => false,
            _ if found.as_ref().is_some_and(|found| !found.is_file()) => false,
            Some(Owner::Earlier { task }) => *task == name.task,
            None => found.is_none() || self.is_resume,
        };
        if !is_free {
            return Ok(Err(TAKEN));
        }
        if found.is_some() {
            workspace.keep_aside(artefact)?;
        }
        owners.insert(artefact.to_owned(), Owner::Present { key });
        Ok(Ok(()))
    }

    pub fn is_reserved(&self, artefact: &Path) -> bool {
        let name = artefact.strip_prefix(ARTEFACTS).unwrap_or(artefact);
        let name = name.to_string_lossy().to_lowercase();
        let mut parts = name.split('/');
        let first = parts.next().unwrap_or_default();
        let pattern = match parts.next() {
            None => Some(format!("{first}/")),
            Some(second) => second
                .split_once('.')
                .filter(|(index, _)| index.parse::<usize>().is_ok())
                .map(|(_, extension)| format!("{first}/*.{extension}")),
        };
        self.reserved.contains(first) || pattern.is_some_and(|it| self.reserved.contains(&it))
    }
}
