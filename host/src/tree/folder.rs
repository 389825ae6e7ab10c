//! A work tree that snapshots are taken of: the project's, or that of a copy.

use std::collections::{BTreeSet, HashSet};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::ensure;

use super::entry;
use super::files;
use super::git::Invocation;
use super::store::Store;
use crate::ids::ObjectId;
use crate::workspace::{self, JOURNAL};

pub struct Folder {
    pub store: Arc<Store>,
    pub top: PathBuf,
    /// planbox's own index of the files, by which it reads only those that have changed.
    pub index: PathBuf,
    /// Lock files are named after it.
    pub locks: PathBuf,
    /// Folders of runs, from the top. They are no part of the work.
    pub runs: Vec<PathBuf>,
}

impl Folder {
    /// Held while the files are read or written, so that no snapshot has half of a landing.
    pub fn lock(&self) -> io::Result<File> {
        files::lock(&self.locks.with_extension("files"))
    }

    /// A command on these files, with the store's settings.
    pub fn git(&self, arguments: &[&str]) -> Invocation {
        self.store.git(arguments).work_tree(&self.top).index(&self.index)
    }

    /// Stores the files that are not ignored, and also those of `tracked`. `on_repository` is told
    /// of each repository that is found within, and gives the files that it tracks.
    pub fn store_files(
        &self,
        tracked: Vec<PathBuf>,
        on_repository: &mut dyn FnMut(&Path) -> anyhow::Result<Vec<PathBuf>>,
    ) -> anyhow::Result<ObjectId> {
        let (changed, new) = rayon::join(
            || entry::read_changes(&self.git(&["diff-files", "-z"]).bytes()?),
            || self.git(&["ls-files", "-z", "--others", "--exclude-standard"]).paths(),
        );
        let (gone, changed): (Vec<_>, Vec<_>) =
            changed?.into_iter().partition(|it| it.new.is_none());
        let mut pending = self.without_runs(new?);
        if !tracked.is_empty() {
            let known = self.git(&["ls-files", "-z"]).paths()?;
            let known: HashSet<_> = known.iter().chain(&pending).collect();
            let missed = tracked.into_iter().filter(|path| !known.contains(path));
            let missed =
                Vec::from_iter(missed.filter(|it| files::is_reached_directly(&self.top.join(it))));
            pending.extend(missed);
        }

        let mut added = BTreeSet::from_iter(changed.into_iter().map(|change| change.path));
        while let Some(path) = pending.pop() {
            let whole = self.top.join(&path);
            match whole.symlink_metadata() {
                Ok(found) if !found.is_dir() => _ = added.insert(path),
                Ok(_) if whole.join(".git").exists() => {
                    let list =
                        self.store.git(&["ls-files", "-z", "--others", "--exclude-standard"]);
                    let mut within = BTreeSet::from_iter(list.work_tree(&whole).paths()?);
                    within.extend(on_repository(&path)?);
                    pending.extend(within.into_iter().map(|within| path.join(within)));
                }
                _ => {}
            }
        }
        if !gone.is_empty() {
            let remove = self.git(&["update-index", "-z", "--force-remove", "--stdin"]);
            remove.input_paths(gone.into_iter().map(|change| change.path)).run()?;
        }
        if !added.is_empty() {
            let add =
                self.git(&["update-index", "-z", "--add", "--remove", "--replace", "--stdin"]);
            add.input_paths(added).run()?;
        }
        self.git(&["write-tree", "--missing-ok"]).id()
    }

    /// Of what the last snapshot left out. A folder is followed by what it holds unless it is
    /// ignored as a whole.
    pub fn ignored(&self) -> anyhow::Result<Vec<PathBuf>> {
        self.git(&["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
            .paths()
    }

    /// The folders that the last snapshot has no file of, and that are not ignored.
    pub fn empty_folders(&self) -> anyhow::Result<Vec<PathBuf>> {
        let mut found = self
            .git(&["ls-files", "-z", "--others", "--exclude-standard", "--directory"])
            .paths()?;
        found.retain(|path| self.top.join(path).is_dir() && !self.is_of_a_run(path));
        Ok(found)
    }

    pub fn is_of_a_run(&self, path: &Path) -> bool {
        self.runs.iter().any(|runs| path.starts_with(runs))
            || workspace::is_workspace(&self.top.join(path))
    }

    fn without_runs(&self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let folders =
            paths.iter().filter(|path| path.ends_with(JOURNAL)).filter_map(|it| it.parent());
        let others = folders.filter(|folder| self.is_of_a_run(folder)).map(Path::to_owned);
        let runs = Vec::from_iter(others.chain(self.runs.iter().cloned()));
        paths.retain(|path| !runs.iter().any(|run| path.starts_with(run)));
        paths
    }
}

/// A program may have put a link, or a pointer to another repository, in place of a copy's own.
pub fn require_own_repository(git_dir: &Path) -> anyhow::Result<()> {
    let is_plain = |entry: walkdir::DirEntry| !entry.file_type().is_symlink();
    let written = ["HEAD", "index", "refs", "logs", "packed-refs"];
    ensure!(
        git_dir.canonicalize().is_ok_and(|real| real == git_dir && real.is_dir())
            && !git_dir.join("commondir").exists()
            && written.iter().flat_map(|part| files::walk(&git_dir.join(part))).all(is_plain),
        "the copy's .git was removed or replaced"
    );
    Ok(())
}
