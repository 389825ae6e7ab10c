//! One private copy of the project.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::folder::{Folder, require_own_repository};
use super::git::Invocation;
use super::ignored::{self, Shared};
use super::pool::{OWNER, Pool};
use super::project::Start;
use super::repository::{self, Head};
use super::{files, mounts};
use crate::digest::Digest;
use crate::ids::ObjectId;
use crate::journal::Snapshot;
use crate::paths;
use crate::subprocess::Namespace;

/// In a slot: its [`Notes`]. Its time is when the copy was last made ready.
const NOTES: &str = "notes.json";

/// When it is dropped it goes back to its pool, unless it has an owner.
pub struct PrivateCopy {
    pub pool: Arc<Pool>,
    pub folder: Folder,
    pub namespace: Option<Arc<Namespace>>,
    pub start: Start,
    slot: PathBuf,
    notes: Mutex<Notes>,
}

/// What the next user of a slot must know, be it a later instance or a later launch.
#[derive(Clone, Serialize, Deserialize)]
struct Notes {
    start: Start,
    has_namespace: bool,
    shared: Vec<Shared>,
    empty_folders: Vec<PathBuf>,
    /// What the files were when they were last looked at.
    files: ObjectId,
    /// Of the files that `setup` last ran for.
    set_up_for: Option<Digest>,
}

/// What a copy takes its ignored files from.
pub struct Source<'a> {
    pub folder: &'a Folder,
    /// Its latest snapshot.
    pub files: &'a ObjectId,
    pub shared: Vec<Shared>,
}

impl PrivateCopy {
    pub fn new(pool: &Arc<Pool>, source: &Source<'_>, start: &Start) -> anyhow::Result<Self> {
        let fill = |slot: PathBuf| {
            Self::fill(pool, &slot, source, start).inspect_err(|_| paths::remove_folder(&slot))
        };
        let free = pool.free.lock().pop();
        // What a program has left in a used one may be beyond repair.
        free.and_then(|slot| fill(slot).ok()).map_or_else(|| fill(pool.new_slot()?), Ok)
    }

    /// The one that `owner` had in an earlier launch, unless it is lost or damaged.
    pub fn kept_for(pool: &Arc<Pool>, owner: Digest) -> Option<Self> {
        let slot = pool.slot_of(owner)?;
        let notes = read_notes(&slot).filter(|notes| notes.has_namespace == pool.has_namespace)?;
        // Left by a git that was killed.
        _ = fs::remove_file(slot.join("index.lock"));
        let mut copy = Self::at(pool, &slot, notes);
        let is_whole = copy.folder.top.is_dir() && copy.folder.index.is_file();
        let is_whole = is_whole && copy.folder.store.has(&copy.start.snapshot.files);
        (is_whole && copy.head().is_ok() && copy.mount().is_ok()).then_some(copy)
    }

    fn at(pool: &Arc<Pool>, slot: &Path, notes: Notes) -> Self {
        let project = &pool.project.folder;
        let folder = Folder {
            store: Arc::clone(&project.store),
            // Some tools take a project's name from its folder's.
            top: slot.join("tree").join(project.top.file_name().unwrap_or("project".as_ref())),
            index: slot.join("index"),
            locks: slot.join("lock"),
            runs: project.runs.clone(),
        };
        let (pool, slot, start) = (Arc::clone(pool), slot.to_owned(), notes.start.clone());
        Self { pool, folder, namespace: None, start, slot, notes: Mutex::new(notes) }
    }

    fn fill(
        pool: &Arc<Pool>,
        slot: &Path,
        source: &Source<'_>,
        start: &Start,
    ) -> anyhow::Result<Self> {
        let (before, has_namespace) = (read_notes(slot), pool.has_namespace);
        let notes = Notes {
            start: start.clone(),
            has_namespace,
            shared: Vec::new(),
            empty_folders: Vec::new(),
            files: before.as_ref().map_or(&start.snapshot.files, |it| &it.files).clone(),
            set_up_for: before.as_ref().and_then(|it| it.set_up_for).filter(|_| !has_namespace),
        };
        let mut copy = Self::at(pool, slot, notes);
        // Until it is whole, it must not go back to the pool.
        fs::write(slot.join(OWNER), "")?;
        let top = copy.folder.top.clone();
        fs::create_dir_all(&top)?;
        let nested = before.iter().flat_map(|it| it.start.nested.keys());
        for git_dir in
            nested.map(|path| top.join(path)).chain([top.clone()]).map(|it| it.join(".git"))
        {
            if git_dir.symlink_metadata().is_ok() {
                require_own_repository(&git_dir).map(|()| paths::remove_folder(&git_dir))?;
            }
        }
        mounts::clear(slot);

        let (written, empty) = rayon::join(
            || copy.write_files(&start.snapshot.files, before.is_some(), has_namespace),
            || source.folder.empty_folders(),
        );
        written?;
        let differing = copy.folder.store.compare(Some(source.files), &start.snapshot.files)?;
        differing.iter().for_each(|it| {
            mark_newer(&top.join(&it.path), modified(&source.folder.top.join(&it.path)))
        });
        copy.notes.get_mut().empty_folders = empty?;
        copy.make_empty_folders()?;

        let (made, shared) = rayon::join(
            || copy.make_repositories(),
            || copy.take_ignored(source, before.is_none()),
        );
        copy.notes.get_mut().shared = made.and(shared)?;
        copy.mount()?;
        copy.save_notes()?;
        fs::remove_file(slot.join(OWNER))?;
        Ok(copy)
    }

    fn take_ignored(&self, source: &Source<'_>, is_new: bool) -> anyhow::Result<Vec<Shared>> {
        let (Pool { project, settings, has_namespace, .. }, top) = (&*self.pool, &self.folder.top);
        if *has_namespace {
            let mut shared = ignored::share(source.folder, top)?;
            let has_place = |it: &&Shared| {
                top.join(&it.path).is_dir() && files::is_reached_directly(&top.join(&it.path))
            };
            shared.extend(source.shared.iter().filter(has_place).cloned());
            shared.sort_by(|a, b| a.path.cmp(&b.path));
            return Ok(shared);
        }
        if is_new {
            // As in `.gitignore`, a glob with no slash before its end matches at any depth.
            let from_top = |glob: &String| match glob.trim_end_matches('/').contains('/') {
                true => format!(
                    "/{}",
                    project
                        .prefix
                        .join(glob.trim_start_matches("./").trim_start_matches('/'))
                        .display()
                ),
                false => glob.clone(),
            };
            let globs = Vec::from_iter(settings.isolation.carry.iter().flatten().map(from_top));
            let carried = ignored::carry(&project.folder, top, &globs)?;
            if settings.isolation.setup().is_none() {
                ignored::refuse_ways_back(top, &carried, &project.folder.top)?;
            }
        }
        Ok(Vec::new())
    }

    fn make_repositories(&self) -> anyhow::Result<()> {
        let (project, Start { snapshot, branch, nested }) = (&self.pool.project, &self.start);
        let (alternates, top) = (mounts::alternates(&self.pool)?, &self.folder.top);
        if let Some(repository) = &project.repository {
            let head = Head { commit: snapshot.head.clone(), branch: branch.clone() };
            repository.copy_to(
                &top.join(".git"),
                &head,
                &alternates,
                (self.pool.excludes.as_bytes(), self.pool.has_namespace),
            )?;
            // With what planbox's index knows of the files, `git status` need not read them all.
            files::copy(&self.folder.index, &top.join(".git/index"))?;
            self.reset_index(top, head.commit.as_ref())?;
        }
        for (path, head) in nested {
            project.nested(path)?.copy_to(
                &top.join(path).join(".git"),
                head,
                &alternates,
                (&[], self.pool.has_namespace),
            )?;
            self.reset_index(&top.join(path), head.commit.as_ref())?;
        }
        Ok(())
    }

    fn mount(&mut self) -> anyhow::Result<()> {
        if self.pool.has_namespace {
            let made = mounts::namespace(
                &self.pool,
                &self.slot,
                &self.folder.top,
                &self.notes.get_mut().shared,
            );
            let hint = "cannot show the copy at the project's path; set `same_path = false` under [isolation]";
            self.namespace = Some(made.context(hint)?.into());
        }
        Ok(())
    }

    /// The top of the work tree, as programs and plugins see it.
    pub fn seen_at(&self) -> &Path {
        if self.namespace.is_some() { &self.pool.project.folder.top } else { &self.folder.top }
    }

    /// A copy with an owner outlives a pause or a kill.
    pub fn set_owner(&self, owner: Option<Digest>) -> std::io::Result<()> {
        let file = self.slot.join(OWNER);
        owner.map_or_else(|| fs::remove_file(&file), |owner| fs::write(&file, owner.hex()))
    }

    /// The folders that a copy of this one shares, with what has been written to them here.
    pub fn shared(&self) -> Vec<Shared> {
        let mut shared = self.notes.lock().shared.clone();
        shared
            .iter_mut()
            .enumerate()
            .for_each(|(number, it)| it.layers.insert(0, mounts::written(&self.slot, number)));
        shared
    }

    /// A command on the refs of the repository at `path`. It has the copy's settings, so it must
    /// be one that touches no file of the work tree, for which a filter could be run.
    pub fn on_refs(&self, path: &Path) -> anyhow::Result<impl Fn(&[&str]) -> Invocation> {
        let git_dir = paths::normalise(&self.folder.top.join(path).join(".git"));
        require_own_repository(&git_dir)?;
        Ok(move |arguments: &[&str]| {
            let command = self.pool.project.git.at(&git_dir, arguments).env("GIT_DIR", &git_dir);
            self.folder.store.with_objects(command, Some(git_dir.join("objects")))
        })
    }

    /// A command on the index that programs use in `work_tree`.
    pub fn on_index(&self, work_tree: &Path, arguments: &[&str]) -> Invocation {
        let (store, git_dir) = (&self.folder.store, work_tree.join(".git"));
        let command = store.git(arguments).work_tree(work_tree).index(&git_dir.join("index"));
        store.with_objects(command, Some(git_dir.join("objects")))
    }

    pub fn head(&self) -> anyhow::Result<Head> {
        if self.pool.project.repository.is_none() {
            return Ok(Head { commit: None, branch: None });
        }
        Head::read(self.on_refs(Path::new(""))?)
    }

    /// The commit that `name` stands for here. It is in the store afterwards.
    pub fn commit(&self, name: &str) -> anyhow::Result<Option<ObjectId>> {
        let commit = repository::resolve(self.on_refs(Path::new(""))?, name)?;
        commit.iter().try_for_each(|commit| self.store_commit(commit)).map(|()| commit)
    }

    fn store_commit(&self, commit: &ObjectId) -> anyhow::Result<()> {
        let (store, known) = (&self.folder.store, self.start.snapshot.head.as_ref());
        if Some(commit) == known {
            return Ok(());
        }
        store.unpack(store.pack(&[commit], known, Some(self.folder.top.join(".git/objects")))?)
    }

    /// The copy as it is now.
    pub fn now(&self) -> anyhow::Result<Start> {
        let (_lock, Head { commit: head, branch }) = (self.folder.lock()?, self.head()?);
        let mut committed = Vec::new();
        if let Some(head) = &head {
            self.store_commit(head)?;
            committed = self.folder.store.compare(self.start.snapshot.head.as_ref(), head)?;
        }
        let committed = committed.into_iter().map(|change| change.path).collect();
        let files = self.folder.store_files(committed, &mut |_| Ok(Vec::new()))?;
        self.notes.lock().files = files.clone();
        Ok(Start { snapshot: Snapshot { files, head }, branch, nested: self.start.nested.clone() })
    }

    /// Makes it hold `snapshot` and nothing else, apart from ignored files.
    pub fn check_out(&self, snapshot: &Snapshot) -> anyhow::Result<()> {
        let now = self.now()?.snapshot;
        let _lock = self.folder.lock()?;
        if now.files != snapshot.files {
            self.write_files(&snapshot.files, false, false)?;
            self.make_empty_folders()?;
        }
        if now.head != snapshot.head {
            let git = self.on_refs(Path::new(""))?;
            match &snapshot.head {
                Some(head) => git(&["update-ref", "HEAD"]).arg(head).run()?,
                None => git(&["update-ref", "-d", "HEAD"]).run()?,
            }
            self.reset_index(&self.folder.top, snapshot.head.as_ref())?;
        }
        Ok(())
    }

    fn reset_index(&self, work_tree: &Path, commit: Option<&ObjectId>) -> anyhow::Result<()> {
        let Some(commit) = commit else {
            return self.on_index(work_tree, &["read-tree", "--empty"]).run();
        };
        self.on_index(work_tree, &["read-tree", "--reset"]).arg(commit).run()?;
        if !self.pool.settings.lacks_secrets {
            return Ok(());
        }
        // Otherwise git would take them for deleted, and a commit would delete them.
        let mut absent = self.on_index(work_tree, &["ls-files", "-z"]).paths()?;
        absent.retain(|path| crate::grant::is_secret(path));
        if absent.is_empty() {
            return Ok(());
        }
        self.on_index(work_tree, &["update-index", "-z", "--skip-worktree", "--stdin"])
            .input_paths(absent)
            .run()
    }

    /// If it `cleans`, files that planbox's index lacks are removed, and perhaps `ignored` ones.
    fn write_files(&self, files: &ObjectId, cleans: bool, ignored: bool) -> anyhow::Result<()> {
        let before = std::mem::replace(&mut self.notes.lock().files, files.clone());
        let changed = self.folder.store.compare(Some(&before), files)?;
        let changed = changed.into_iter().map(|change| self.folder.top.join(change.path));
        let times = Vec::from_iter(changed.map(|path| (modified(&path), path)));
        self.folder.git(&["read-tree", "--reset", "-u"]).arg(files).run()?;
        if cleans {
            self.folder.git(&["clean", "--quiet", "-ffd"]).args(ignored.then_some("-x")).run()?;
        }
        times.into_iter().for_each(|(before, path)| mark_newer(&path, before));
        Ok(())
    }

    fn make_empty_folders(&self) -> std::io::Result<()> {
        let folders = self.notes.lock().empty_folders.clone();
        let folders = folders.iter().map(|path| paths::normalise(&self.folder.top.join(path)));
        let mut missing =
            folders.filter(|it| files::is_reached_directly(it) && it.symlink_metadata().is_err());
        missing.try_for_each(fs::create_dir)
    }

    pub fn set_up_for(&self) -> Option<Digest> {
        self.notes.lock().set_up_for
    }

    pub fn note_setup(&self, files: Option<Digest>) -> anyhow::Result<()> {
        self.notes.lock().set_up_for = files;
        self.save_notes()
    }

    /// The ignored files and folders that have been written since the copy was made ready.
    pub fn changed_ignored(&self) -> anyhow::Result<Vec<PathBuf>> {
        let (ready, shared) = (modified(&self.slot.join(NOTES)), self.shared());
        let is_written = |folder: &Path| {
            files::walk(folder).any(|it| !it.file_type().is_dir() && modified(it.path()) >= ready)
        };
        let mut found = self.folder.ignored()?;
        found.retain(|path| {
            !self.folder.is_of_a_run(path) && is_written(&self.folder.top.join(path))
        });
        found.extend(shared.into_iter().filter(|it| is_written(&it.layers[0])).map(|it| it.path));
        found.sort();
        found.dedup_by(|within, outer| within.starts_with(outer));
        Ok(found)
    }

    fn save_notes(&self) -> anyhow::Result<()> {
        Ok(fs::write(self.slot.join(NOTES), serde_json::to_vec(&*self.notes.lock())?)?)
    }
}

impl Drop for PrivateCopy {
    fn drop(&mut self) {
        self.namespace = None;
        if self.slot.is_dir() && !self.slot.join(OWNER).exists() && self.save_notes().is_ok() {
            self.pool.free.lock().push(self.slot.clone());
        }
    }
}

fn read_notes(slot: &Path) -> Option<Notes> {
    serde_json::from_slice(&fs::read(slot.join(NOTES)).ok()?).ok()
}

fn modified(path: &Path) -> Option<std::time::SystemTime> {
    path.symlink_metadata().and_then(|found| found.modified()).ok()
}

/// Python takes a file for unchanged if it has the same size and the same second as `before`.
fn mark_newer(path: &Path, before: Option<std::time::SystemTime>) {
    let is_plain =
        path.symlink_metadata().is_ok_and(|it| it.is_file()) && files::is_reached_directly(path);
    let earliest = before.map(|before| before + Duration::from_secs(1));
    if let Some(earliest) = earliest.filter(|_| is_plain && modified(path) < earliest) {
        _ = File::open(path).and_then(|file| file.set_modified(earliest));
    }
}
