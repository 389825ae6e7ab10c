//! The user's work tree, as copies are made of it.

use std::collections::{BTreeMap, HashMap};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, bail};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::entry::{Change, Entry, Kind};
use super::folder::Folder;
use super::git::{self, Git};
use super::repository::{self, Head, Repository};
use crate::ids::ObjectId;
use crate::journal::Snapshot;

pub struct Project {
    pub git: Git,
    pub folder: Folder,
    /// The project's root, from the top of the work tree.
    pub prefix: PathBuf,
    /// `None` if the project is in no repository.
    pub repository: Option<Repository>,
    /// Submodules and other repositories within, by their paths from the top.
    nested: Mutex<BTreeMap<PathBuf, Arc<Repository>>>,
    /// The content that a filter, such as that for line endings, makes of what is committed.
    checked_out: OnceLock<HashMap<(PathBuf, ObjectId), ObjectId>>,
}

/// What a copy starts as.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Start {
    pub snapshot: Snapshot,
    pub branch: Option<String>,
    /// Of the repositories within.
    pub nested: BTreeMap<PathBuf, Head>,
}

/// The repository that `root` is part of, with its work tree. A folder that it ignores is no part.
pub fn repository_around(git: &Git, root: &Path) -> anyhow::Result<Option<(PathBuf, Repository)>> {
    let Some(top) = crate::paths::repository_around(root) else {
        return Ok(None);
    };
    let repository = Repository::open(git, top)?;
    let is_ignored =
        top != root && repository.git(&["check-ignore", "--"]).arg(root).answer()?.is_some();
    Ok((!is_ignored).then(|| (top.to_owned(), repository)))
}

impl Project {
    pub fn new(git: Git, folder: Folder, prefix: PathBuf, repository: Option<Repository>) -> Self {
        repository.iter().for_each(|it| folder.store.borrow(it.objects()));
        Self {
            git,
            folder,
            prefix,
            repository,
            nested: Mutex::default(),
            checked_out: OnceLock::new(),
        }
    }

    /// Fails while a merge or the like is in progress, since the files are then nobody's work.
    pub fn require_settled(&self) -> anyhow::Result<()> {
        match self.repository.as_ref().and_then(|it| repository::unfinished_operation(&it.git_dir))
        {
            Some(name) => bail!(
                "a {name} is in progress in the project; finish it, or run `git {name} --abort`"
            ),
            None => Ok(()),
        }
    }

    pub fn require_repository(&self) -> anyhow::Result<&Repository> {
        let fix =
            "the project is in no git repository; run `git init` there, and make a first commit";
        self.repository.as_ref().context(fix)
    }

    /// Gives the user's repository what `wanted` need from the store, beyond what `known` has.
    pub fn take_objects(
        &self,
        wanted: &[&ObjectId],
        known: Option<&ObjectId>,
    ) -> anyhow::Result<()> {
        let unpack = [
            "-c",
            "core.fsync=loose-object",
            "-c",
            "core.fsyncMethod=batch",
            "unpack-objects",
            "-q",
        ];
        self.require_repository()?
            .git(&unpack)
            .input(self.folder.store.pack(wanted, known, None)?)
            .run()
    }

    /// The project as it is now.
    pub fn start(&self) -> anyhow::Result<Start> {
        let _lock = self.folder.lock()?;
        let (mut head, mut tracked) = (Head { commit: None, branch: None }, Vec::new());
        if let Some(repository) = &self.repository {
            head = Head::read(|it| repository.git(it))?;
            tracked = repository.git(&["ls-files", "-z"]).paths()?;
        }
        let files = self.folder.store_files(tracked, &mut |path| {
            self.nested(path)?.git(&["ls-files", "-z"]).paths()
        })?;
        let mut nested = self.nested.lock().clone();
        nested.retain(|path, _| self.folder.top.join(path).join(".git").exists());
        let read = |(path, it): (PathBuf, Arc<Repository>)| {
            anyhow::Ok((path, Head::read(|args| it.git(args))?))
        };
        Ok(Start {
            snapshot: Snapshot { files, head: head.commit },
            branch: head.branch,
            nested: nested.into_iter().map(read).collect::<Result<_, _>>()?,
        })
    }

    /// The repository at `path` within the work tree.
    pub fn nested(&self, path: &Path) -> anyhow::Result<Arc<Repository>> {
        let (mut nested, path) = (self.nested.lock(), path.components().collect::<PathBuf>());
        if let Some(known) = nested.get(&path) {
            return Ok(Arc::clone(known));
        }
        let found = Arc::new(Repository::open(&self.git, &self.folder.top.join(&path))?);
        self.folder.store.borrow(found.objects());
        nested.insert(path, Arc::clone(&found));
        Ok(found)
    }

    /// A clean checkout of `commit`, with the submodules that the project has.
    pub fn start_at(&self, commit: &ObjectId) -> anyhow::Result<Start> {
        let (store, checked_out) = (&self.folder.store, self.checked_out()?);
        let (mut changes, mut nested) = (Vec::new(), BTreeMap::new());
        let mut pending = vec![(PathBuf::new(), commit.clone())];
        while let Some((folder, commit)) = pending.pop() {
            for (path, entry) in store.entries(Some(&commit))? {
                let key = (folder.join(path), entry.id.clone());
                let filtered = checked_out.get(&key).map(|id| Entry { id: id.clone(), ..entry });
                let (path, id) = key;
                if entry.kind == Kind::Submodule {
                    if self.nested.lock().contains_key(&path) && store.has(&id) {
                        nested
                            .insert(path.clone(), Head { commit: Some(id.clone()), branch: None });
                        pending.push((path.clone(), id));
                    }
                    changes.push(Change { path, old: Some(entry), new: None });
                } else if filtered.is_some() || !folder.as_os_str().is_empty() {
                    changes.push(Change { path, old: None, new: filtered.or(Some(entry)) });
                }
            }
        }
        let snapshot =
            Snapshot { files: store.changed(Some(commit), &changes)?, head: Some(commit.clone()) };
        Ok(Start { snapshot, branch: None, nested })
    }

    /// Stores what `git add` would make of this file.
    pub fn as_committed(&self, path: &Path, entry: &Entry) -> anyhow::Result<Entry> {
        let Some(repository) = self.repository.as_ref().filter(|_| entry.is_file()) else {
            return Ok(entry.clone());
        };
        let store = &self.folder.store;
        let hash = repository.git(&["hash-object", "-w", "--stdin", "--path"]).arg(path);
        let id = store.with_objects(hash, None).input(store.content(entry)?).id()?;
        Ok(Entry { id, kind: entry.kind })
    }

    fn checked_out(&self) -> anyhow::Result<&HashMap<(PathBuf, ObjectId), ObjectId>> {
        if let Some(known) = self.checked_out.get() {
            return Ok(known);
        }
        let Snapshot { files, head } = self.start()?.snapshot;
        let mut differing = self.folder.store.compare(head.as_ref(), &files)?;
        differing
            .retain(|it| it.old.iter().chain(&it.new).filter(|entry| entry.is_file()).count() == 2);
        let mut found = HashMap::new();
        if let Some(repository) = self.repository.as_ref().filter(|_| !differing.is_empty()) {
            let line = |it: &Change| match it.path.to_str() {
                Some(text) => (git::quoted(text) + "\n").into_bytes(),
                None => [it.path.as_os_str().as_bytes(), b"\n"].concat(),
            };
            let paths = Vec::from_iter(differing.iter().flat_map(line));
            let ids = repository.git(&["hash-object", "--stdin-paths"]).input(paths).line()?;
            for (Change { path, old, new }, id) in differing.into_iter().zip(ids.lines()) {
                let clean = old.zip(new).filter(|(old, _)| old.id.as_str() == id);
                found.extend(clean.map(|(old, new)| ((path, old.id), new.id)));
            }
        }
        Ok(self.checked_out.get_or_init(|| found))
    }
}
