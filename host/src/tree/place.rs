//! The project or a copy, as what copies are made of and changes land in.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use cap_std::fs::Dir;

use super::copy::{PrivateCopy, Source};
use super::entry::{self, Change};
use super::folder::Folder;
use super::git::Invocation;
use super::merge::{self, Outcome};
use super::pool::Pool;
use super::project::Start;
use super::write::Replacement;
use super::{repository, write};
use crate::ids::ObjectId;
use crate::journal::{Snapshot, Update};

/// An editor's `git status` holds the index's lock for a moment.
const INDEX_TRIES: u32 = 20;
const INDEX_WAIT: Duration = Duration::from_millis(50);

/// Every method blocks.
#[derive(Clone)]
pub struct Place {
    pub pool: Arc<Pool>,
    /// `None` for the project.
    pub copy: Option<Arc<PrivateCopy>>,
}

impl Place {
    pub fn folder(&self) -> &Folder {
        self.copy.as_ref().map_or(&self.pool.project.folder, |copy| &copy.folder)
    }

    pub fn own_copy(&self) -> anyhow::Result<&PrivateCopy> {
        self.copy.as_deref().context("planbox has a bug: it took the project for a copy")
    }

    /// Held from a merge until it has landed, so that runs take turns. `None` if another has it.
    pub fn try_lock(&self) -> anyhow::Result<Option<File>> {
        let file = File::create(self.folder().locks.with_extension("landing"))?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => Ok(None),
            locked => Ok(locked.map(|()| Some(file))?),
        }
    }

    /// Fails while a merge or the like is in progress.
    pub fn now(&self) -> anyhow::Result<Start> {
        match &self.copy {
            Some(copy) => copy.now(),
            None => self.pool.project.require_settled().and_then(|()| self.pool.project.start()),
        }
    }

    /// A copy of it as it is.
    pub fn copy(&self) -> anyhow::Result<PrivateCopy> {
        let now = self.now()?;
        self.copy_as(&now, &now.snapshot.files)
    }

    /// A copy at the commit that `name` stands for, with no uncommitted file.
    pub fn copy_at(&self, name: &str, branch: Option<String>) -> anyhow::Result<PrivateCopy> {
        let project = &self.pool.project;
        let repository = project.require_repository()?;
        let (commit, now) = match &self.copy {
            Some(copy) => (copy.commit(name)?, copy.now()?),
            None => (repository::resolve(|it| repository.git(it), name)?, project.start()?),
        };
        let commit = commit.with_context(|| format!("`{name}` names no commit; make one first"))?;
        let mut start = Start { branch, ..project.start_at(&commit)? };
        if self.pool.settings.lacks_secrets {
            start.snapshot.files = project.folder.store.without_secrets(&start.snapshot.files)?.0;
        }
        self.copy_as(&start, &now.snapshot.files)
    }

    pub(super) fn copy_as(&self, start: &Start, files: &ObjectId) -> anyhow::Result<PrivateCopy> {
        let shared = self.copy.as_ref().map(|copy| copy.shared()).unwrap_or_default();
        PrivateCopy::new(&self.pool, &Source { folder: self.folder(), files, shared }, start)
    }

    /// Works out what takes it from `now` to `merged`, and readies all that this needs. What the
    /// user has staged stays staged.
    pub fn prepare(&self, now: &Snapshot, merged: &Snapshot) -> Outcome<Update> {
        let (store, mut index) = (&self.folder().store, Vec::new());
        if let Some(head) = merged.head.as_ref().filter(|_| merged.head != now.head) {
            match merge::merge_entries(
                store,
                &self.staged()?,
                &store.compare(now.head.as_ref(), head)?,
            )? {
                Ok(changes) => index = changes,
                Err(conflicts) => return Ok(Err(conflicts)),
            }
        }
        let files = store.difference(&store.compare(Some(&now.files), &merged.files)?)?;
        let (old_head, new_head) = (now.head.clone(), merged.head.clone());
        let update = Update { files, index: store.difference(&index)?, old_head, new_head };
        if self.copy.is_none() {
            let Update { files, index, .. } = &update;
            store.sync(&[&files.before, &files.after, &index.before, &index.after])?;
            if let Some(head) = update.moved_head() {
                self.pool.project.take_objects(&[head, &index.after], now.head.as_ref())?;
            }
        }
        Ok(Ok(update))
    }

    /// Writes the files, then the index, then the head. If someone has changed any of those
    /// meanwhile, or on an error, it undoes what it wrote.
    pub fn apply(&self, update: &Update, message: &str) -> Outcome<()> {
        let _lock = self.folder().lock()?;
        let store = &self.folder().store;
        let (files, index) =
            (write::load(store, store.changes(&update.files)?)?, store.changes(&update.index)?);
        // Nothing is undone here: what looks like a write of its own is someone else's.
        let overtaken = self.overtaken(update, &files, &index)?;
        if !overtaken.is_empty() {
            return Ok(Err(overtaken));
        }
        let applied = self.write(update, (&files, &index), message);
        if !matches!(applied, Ok(Ok(()))) {
            let undone = self.undo(update);
            return applied.and_then(|overtaken| undone.map(|()| overtaken));
        }
        applied
    }

    /// For an update that a kill interrupted: gives whether it was made, and else undoes it.
    pub fn settle(&self, update: &Update) -> anyhow::Result<bool> {
        let (_lock, store, top) = (self.folder().lock()?, &self.folder().store, self.top()?);
        // Without its files nothing can be undone, and a merge takes in those that were written.
        let is_known = store.has(&update.files.before) && store.has(&update.files.after);
        let is_made = match update.moved_head() {
            Some(head) => self.has_been_at(head)?,
            None if is_known => {
                let files = write::load(store, store.changes(&update.files)?)?;
                files.iter().all(|file| file.is_made(&top).is_ok_and(|is_made| is_made))
            }
            None => false,
        };
        if !is_made && is_known {
            self.undo(update)?;
        }
        Ok(is_made)
    }

    /// What no longer is as `update` expects.
    fn overtaken(
        &self,
        update: &Update,
        files: &[Replacement],
        index: &[Change],
    ) -> anyhow::Result<Vec<PathBuf>> {
        let (top, mut overtaken) = (self.top()?, Vec::new());
        for file in files {
            overtaken.extend((!file.is_due(&top)?).then(|| file.path.clone()));
        }
        if update.moved_head().is_some() {
            let staged = self.staged()?;
            let restaged = index.iter().filter(|it| staged.get(&it.path) != it.old.as_ref());
            overtaken.extend(restaged.map(|change| change.path.clone()));
            overtaken.extend((self.head()? != update.old_head).then(|| PathBuf::from("HEAD")));
        }
        Ok(overtaken)
    }

    fn write(
        &self,
        update: &Update,
        (files, index): (&[Replacement], &[Change]),
        message: &str,
    ) -> Outcome<()> {
        let top = self.top()?;
        for file in files {
            if !file.make(&top).with_context(|| format!("cannot write {}", file.path.display()))? {
                return Ok(Err(vec![file.path.clone()]));
            }
        }
        if self.copy.is_none() {
            write::sync_folders(&top, files).context("cannot sync the project's folders")?;
        }
        if let Some(head) = update.moved_head() {
            self.stage(index)?;
            let old = update.old_head.as_ref().map_or("", ObjectId::as_str);
            let arguments =
                ["update-ref", "--create-reflog", "-m", message, "HEAD", head.as_str(), old];
            self.on_refs(&arguments)?.run()?;
        }
        Ok(Ok(()))
    }

    /// Whatever has been changed again since stays as it is.
    fn undo(&self, update: &Update) -> anyhow::Result<()> {
        let (store, top) = (&self.folder().store, self.top()?);
        let reversed = |difference| {
            anyhow::Ok(Vec::from_iter(store.changes(difference)?.into_iter().map(Change::reversed)))
        };
        for file in write::load(store, reversed(&update.files)?)? {
            file.make(&top).with_context(|| format!("cannot put {} back", file.path.display()))?;
        }
        if update.moved_head().is_some() {
            let (staged, mut index) = (self.staged()?, reversed(&update.index)?);
            index.retain(|change| staged.get(&change.path) == change.old.as_ref());
            self.stage(&index)?;
        }
        Ok(())
    }

    fn top(&self) -> std::io::Result<Dir> {
        Dir::open_ambient_dir(&self.folder().top, cap_std::ambient_authority())
    }

    fn head(&self) -> anyhow::Result<Option<ObjectId>> {
        let found = self.on_refs(&["rev-parse", "--quiet", "--verify", "HEAD"])?.answer()?;
        Ok(found.map(|id| super::git::line(&id).try_into()).transpose()?)
    }

    /// The user may have gone on from it since, or amended it.
    fn has_been_at(&self, commit: &ObjectId) -> anyhow::Result<bool> {
        let is_behind =
            self.on_refs(&["merge-base", "--is-ancestor", commit.as_str(), "HEAD"])?.run().is_ok();
        let log = self.on_refs(&["rev-list", "--walk-reflogs", "HEAD"])?.line().unwrap_or_default();
        Ok(is_behind || log.contains(commit.as_str()))
    }

    fn staged(&self) -> anyhow::Result<entry::Entries> {
        entry::read_entries(&self.on_index(&["ls-files", "--stage", "-z"])?.bytes()?)
    }

    fn stage(&self, changes: &[Change]) -> anyhow::Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let stage = || {
            self.on_index(&["update-index", "-z", "--index-info"])?
                .input(entry::index_info(changes))
                .run()
        };
        for _ in 1..INDEX_TRIES {
            if stage().is_ok() {
                return Ok(());
            }
            std::thread::sleep(INDEX_WAIT);
        }
        stage()
    }

    fn on_refs(&self, arguments: &[&str]) -> anyhow::Result<Invocation> {
        match &self.copy {
            Some(copy) => Ok(copy.on_refs(Path::new(""))?(arguments)),
            None => Ok(self.pool.project.require_repository()?.git(arguments)),
        }
    }

    fn on_index(&self, arguments: &[&str]) -> anyhow::Result<Invocation> {
        match &self.copy {
            Some(copy) => Ok(copy.on_index(&copy.folder.top, arguments)),
            None => self.on_refs(arguments),
        }
    }
}
