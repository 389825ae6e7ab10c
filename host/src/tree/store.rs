//! A run's own git repository, which holds every snapshot and commit of its copies.
//!
//! It borrows the project's objects, and has none of the user's settings. So no filter changes a
//! file on its way in or out, and nothing that a program has planted in a copy is run.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use parking_lot::Mutex;

use super::entry::{self, Change, Entries, Entry};
use super::git::{self, Git, Invocation};
use crate::grant;
use crate::ids::ObjectId;
use crate::journal::Difference;

const ATTRIBUTES: &str = "* -text -eol -filter -ident -working-tree-encoding\n";
const SETTINGS: &str = "[core]\ncompression = 1\nfileMode = true\n[checkout]\nworkers = 0\n";

pub struct Store {
    git: Git,
    pub folder: PathBuf,
    /// The object folders of the project and its submodules.
    borrowed: Mutex<Vec<PathBuf>>,
}

impl Store {
    /// Keeps what an earlier launch has put in `folder`. `excludes` is in the form of `.gitignore`.
    pub fn open(git: &Git, folder: PathBuf, hash: &str, excludes: &[u8]) -> anyhow::Result<Self> {
        for part in ["objects/pack", "refs", "info"] {
            fs::create_dir_all(folder.join(part))?;
        }
        fs::write(folder.join("HEAD"), "ref: refs/heads/none\n")?;
        fs::write(folder.join("config"), format_settings(hash) + SETTINGS)?;
        fs::write(folder.join("info/attributes"), ATTRIBUTES)?;
        fs::write(folder.join("info/exclude"), excludes)?;
        Ok(Self { git: git.clone(), folder, borrowed: Mutex::default() })
    }

    pub fn objects(&self) -> PathBuf {
        self.folder.join("objects")
    }

    pub fn borrow(&self, objects: PathBuf) {
        self.borrowed.lock().push(objects);
    }

    pub fn borrowed(&self) -> Vec<PathBuf> {
        self.borrowed.lock().clone()
    }

    pub fn git(&self, arguments: &[&str]) -> Invocation {
        self.with_objects(self.git.at(&self.folder, arguments), None)
            .env("GIT_DIR", &self.folder)
            .env("GIT_CONFIG_GLOBAL", "/dev/null")
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .env("GIT_CONFIG_COUNT", "0")
    }

    /// Makes `command` write its objects here, and find the borrowed ones and those of `more`.
    pub fn with_objects(&self, command: Invocation, more: Option<PathBuf>) -> Invocation {
        let folders = self.borrowed().into_iter().chain(more);
        let folders = Vec::from_iter(folders.map(|it| git::quoted(&it.to_string_lossy())));
        command
            .env("GIT_OBJECT_DIRECTORY", self.objects())
            .env("GIT_ALTERNATE_OBJECT_DIRECTORIES", folders.join(":"))
    }

    pub fn has(&self, id: &ObjectId) -> bool {
        self.git(&["cat-file", "-e"]).arg(id).run().is_ok()
    }

    pub fn content(&self, entry: &Entry) -> anyhow::Result<Vec<u8>> {
        self.git(&["cat-file", "blob"]).arg(&entry.id).bytes()
    }

    /// Of several files, with one process.
    pub fn contents(&self, entries: &[&Entry]) -> anyhow::Result<Vec<Vec<u8>>> {
        let ids: String = entries.iter().map(|entry| format!("{}\n", entry.id)).collect();
        let printed = self.git(&["cat-file", "--batch=%(objectsize)"]).input(ids).bytes()?;
        let mut rest = &printed[..];
        let mut next = || {
            let (size, after) = rest.split_at(rest.iter().position(|&byte| byte == b'\n')?);
            let (content, after) = after[1..].split_at_checked(git::line(size).parse().ok()?)?;
            rest = after.get(1..)?;
            Some(content.to_vec())
        };
        entries
            .iter()
            .map(|entry| next().with_context(|| format!("{} is lost", entry.id)))
            .collect()
    }

    pub fn add(&self, content: Vec<u8>) -> anyhow::Result<ObjectId> {
        self.git(&["hash-object", "-w", "--no-filters", "--stdin"]).input(content).id()
    }

    /// Of a tree or a commit. `None` has no files.
    pub fn entries(&self, tree: Option<&ObjectId>) -> anyhow::Result<Entries> {
        let Some(tree) = tree else { return Ok(Entries::new()) };
        entry::read_entries(&self.git(&["ls-tree", "-r", "-z", "--full-tree"]).arg(tree).bytes()?)
    }

    /// Between two trees or commits.
    pub fn compare(&self, old: Option<&ObjectId>, new: &ObjectId) -> anyhow::Result<Vec<Change>> {
        match old {
            Some(old) if old == new => Ok(Vec::new()),
            Some(old) => {
                entry::read_changes(&self.git(&["diff-tree", "-r", "-z"]).args([old, new]).bytes()?)
            }
            None => {
                let added = |(path, new)| Change { path, old: None, new: Some(new) };
                Ok(self.entries(Some(new))?.into_iter().map(added).collect())
            }
        }
    }

    pub fn changes(&self, files: &Difference) -> anyhow::Result<Vec<Change>> {
        self.compare(Some(&files.before), &files.after)
    }

    /// The tree of `base`, a tree or a commit, once `changes` are made.
    pub fn changed(&self, base: Option<&ObjectId>, changes: &[Change]) -> anyhow::Result<ObjectId> {
        let folder = self.temporary_folder()?;
        let git = |arguments| self.git(arguments).index(&folder.path().join("index"));
        if let Some(base) = base {
            git(&["read-tree"]).arg(base).run()?;
        }
        if !changes.is_empty() {
            git(&["update-index", "-z", "--index-info"]).input(entry::index_info(changes)).run()?;
        }
        git(&["write-tree", "--missing-ok"]).id()
    }

    /// The tree less its secret files, and their removals.
    pub fn without_secrets(&self, tree: &ObjectId) -> anyhow::Result<(ObjectId, Vec<Change>)> {
        let secrets =
            self.entries(Some(tree))?.into_iter().filter(|(path, _)| grant::is_secret(path));
        let removals =
            Vec::from_iter(secrets.map(|(path, old)| Change { path, old: Some(old), new: None }));
        Ok((
            if removals.is_empty() { tree.clone() } else { self.changed(Some(tree), &removals)? },
            removals,
        ))
    }

    pub fn difference(&self, changes: &[Change]) -> anyhow::Result<Difference> {
        let reversed = Vec::from_iter(changes.iter().cloned().map(Change::reversed));
        Ok(Difference {
            before: self.changed(None, &reversed)?,
            after: self.changed(None, changes)?,
        })
    }

    /// The objects that `wanted` need, and that `known` does not lead to. `more` is a folder of
    /// objects to look in too.
    pub fn pack(
        &self,
        wanted: &[&ObjectId],
        known: Option<&ObjectId>,
        more: Option<PathBuf>,
    ) -> anyhow::Result<Vec<u8>> {
        let known = known.map(|id| format!("^{id}\n"));
        let ids: String = wanted.iter().map(|id| format!("{id}\n")).chain(known).collect();
        let pack = self.git(&["pack-objects", "--quiet", "--revs", "--stdout"]);
        self.with_objects(pack, more).input(ids).bytes()
    }

    /// Git works out each id anew, so no object can pass for another.
    pub fn unpack(&self, pack: Vec<u8>) -> anyhow::Result<()> {
        self.git(&["unpack-objects", "-q"]).input(pack).run()
    }

    /// After this, the trees and their files outlive a power cut.
    pub fn sync(&self, trees: &[&ObjectId]) -> anyhow::Result<()> {
        let ids: String = trees.iter().map(|id| format!("{id}\n")).collect();
        let pack = self.git(&["pack-objects", "--quiet", "--revs"]);
        pack.arg(self.objects().join("pack/pack")).input(ids).run()
    }

    pub fn temporary_folder(&self) -> anyhow::Result<tempfile::TempDir> {
        Ok(tempfile::tempdir_in(&self.folder)?)
    }
}

/// The first settings of a repository whose objects are named by `hash`.
pub fn format_settings(hash: &str) -> String {
    match hash {
        "sha1" => "[core]\nrepositoryFormatVersion = 0\n".to_owned(),
        _ => format!("[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = {hash}\n"),
    }
}
