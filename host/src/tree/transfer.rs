//! Taking a copy to another machine and back, as git objects. Secret files stay at home.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};

use super::entry::Change;
use super::git::{self, Git};
use super::project::Start;
use super::{Place, PrivateCopy};
use crate::grant;
use crate::journal::Snapshot;

/// The only settings of the user's that a worker gets. None of them names a program.
const SHARED_SETTINGS: [&str; 4] = ["user.name", "user.email", "core.autocrlf", "core.eol"];

/// All that a worker must know of a project, apart from its files and commits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Outline {
    /// Of the work tree's folder.
    name: PathBuf,
    prefix: PathBuf,
    repository: Option<RepositoryOutline>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct RepositoryOutline {
    hash: String,
    settings: BTreeMap<String, String>,
    excludes: String,
    shallow: String,
}

/// A copy as a worker gets it.
pub struct Outgoing {
    pub snapshot: Snapshot,
    pub branch: Option<String>,
    withheld: Vec<Change>,
}

impl Outline {
    /// Makes an empty project like it in `folder`, unless that is there, and gives its root.
    pub fn make_in(
        &self,
        folder: &Path,
        environment: &BTreeMap<String, String>,
    ) -> anyhow::Result<PathBuf> {
        let inside = self.name.join(&self.prefix);
        ensure!(
            crate::paths::is_plain(&inside) && !grant::is_secret(&inside),
            "{} cannot be a project's folder",
            inside.display()
        );
        let (top, root) = (folder.join(&self.name), crate::paths::normalise(&folder.join(inside)));
        fs::create_dir_all(&root)?;
        let Some(RepositoryOutline { hash, settings, excludes, shallow }) = &self.repository else {
            return Ok(root);
        };
        let git = Git::find(environment, "")?;
        git.at(&top, &["init", "--quiet", "--template="])
            .arg(format!("--object-format={hash}"))
            .run()?;
        let shared = settings.iter().filter(|(key, _)| SHARED_SETTINGS.contains(&key.as_str()));
        // With this, git can commit although it lacks the content of secret files.
        let promise = ("remote.planbox.promisor", "true");
        for (key, value) in
            shared.map(|(key, value)| (key.as_str(), value.as_str())).chain([promise])
        {
            git.at(&top, &["config", "--", key, value]).run()?;
        }
        fs::create_dir_all(top.join(".git/info"))?;
        fs::write(top.join(".git/info/exclude"), excludes)?;
        if !shallow.is_empty() {
            fs::write(top.join(".git/shallow"), shallow)?;
        }
        Ok(root)
    }
}

impl Place {
    pub fn outline(&self) -> anyhow::Result<Outline> {
        let project = &self.pool.project;
        let repository = project.repository.as_ref().map(|it| {
            let setting = |key: &str| Some((key.to_owned(), it.setting(key)?.to_owned()));
            anyhow::Ok(RepositoryOutline {
                hash: it.hash.clone(),
                settings: SHARED_SETTINGS.into_iter().filter_map(setting).collect(),
                excludes: String::from_utf8_lossy(&it.excludes()?).into_owned(),
                shallow: fs::read_to_string(it.common_dir.join("shallow")).unwrap_or_default(),
            })
        });
        let name = project.folder.top.file_name().filter(|it| !grant::is_secret(it.as_ref()));
        Ok(Outline {
            name: name.unwrap_or("project".as_ref()).into(),
            prefix: project.prefix.clone(),
            repository: repository.transpose()?,
        })
    }

    pub fn outgoing(&self) -> anyhow::Result<Outgoing> {
        let Start { snapshot: Snapshot { files, head }, branch, .. } = self.now()?;
        let (files, withheld) = self.folder().store.without_secrets(&files)?;
        Ok(Outgoing { snapshot: Snapshot { files, head }, branch, withheld })
    }

    /// The objects that lead from `known` to `wanted`. What is not here of `known` is passed over.
    /// A secret file's content is left out of each commit, but not out of `wanted`'s files.
    pub fn pack(&self, wanted: &Snapshot, known: Option<&Snapshot>) -> anyhow::Result<Vec<u8>> {
        if known == Some(wanted) {
            return Ok(Vec::new());
        }
        let store = &self.folder().store;
        let head = known.and_then(|it| it.head.as_ref());
        let left_out = (known.map(|it| format!("^{}\n", it.files)).into_iter())
            .chain(head.map(|head| format!("^{head}\n^{head}^{{tree}}\n")))
            .collect::<String>();
        let list = |id| {
            let list = store.git(&[
                "rev-list",
                "--objects",
                "--ignore-missing",
                "--missing=allow-any",
                "--stdin",
            ]);
            list.input(format!("{id}\n{left_out}")).bytes()
        };
        let mut objects = list(&wanted.files)?;
        if let Some(new) = wanted.head.as_ref().filter(|&new| Some(new) != head) {
            let is_sent = |line: &&[u8]| {
                let path =
                    line.trim_ascii_end().splitn(2, |&byte| byte == b' ').nth(1).map(git::path);
                // A secret folder's tree holds only names, and git cannot read a commit without it.
                self.pool.settings.lacks_secrets
                    || path.is_none_or(|path| !grant::is_secret(&path) || self.is_tree(line))
            };
            objects.extend(
                list(new)?.split_inclusive(|&byte| byte == b'\n').filter(is_sent).flatten(),
            );
        }
        store.git(&["pack-objects", "--quiet", "--stdout"]).input(objects).bytes()
    }

    fn is_tree(&self, listed: &[u8]) -> bool {
        let id = git::line(listed.split(|&byte| byte == b' ').next().unwrap_or_default());
        self.folder().store.git(&["cat-file", "-t", &id]).line().is_ok_and(|kind| kind == "tree")
    }

    /// Git works out each id anew, so no object can pass for another.
    pub fn unpack(&self, pack: Vec<u8>) -> anyhow::Result<()> {
        /// A smaller one is stored as loose objects, since each pack slows every later command.
        const LARGE_BYTES: usize = 1 << 20;
        let store = &self.folder().store;
        match pack.len() {
            0 => Ok(()),
            1..LARGE_BYTES => store.unpack(pack),
            _ => store.git(&["index-pack", "--stdin"]).input(pack).run(),
        }
    }

    /// Fails unless all of its files are here.
    pub fn require_files(&self, snapshot: &Snapshot) -> anyhow::Result<()> {
        self.folder().store.git(&["rev-list", "--objects", "--quiet"]).arg(&snapshot.files).run()
    }

    /// A copy that holds `snapshot`, whose objects are here.
    pub fn copy_of(
        &self,
        snapshot: Snapshot,
        branch: Option<String>,
    ) -> anyhow::Result<PrivateCopy> {
        let start = Start { snapshot, branch, nested: BTreeMap::new() };
        self.copy_as(&start, &start.snapshot.files)
    }

    /// Makes this copy, which is as `present` has it, hold what a worker has returned.
    pub fn take_back(&self, present: Outgoing, returned: &Snapshot) -> anyhow::Result<()> {
        let (store, mut snapshot) = (&self.folder().store, returned.clone());
        if !present.withheld.is_empty() {
            let written = store.entries(Some(&returned.files))?;
            let both = present
                .withheld
                .iter()
                .find(|it| written.get(&it.path).is_some_and(|new| Some(new) != it.old.as_ref()));
            if let Some(Change { path, .. }) = both {
                anyhow::bail!(
                    "it has written {}, a secret file that workers do not get",
                    path.display()
                );
            }
            let restored = Vec::from_iter(present.withheld.into_iter().map(Change::reversed));
            snapshot.files = store.changed(Some(&returned.files), &restored)?;
        }
        self.own_copy()?.check_out(&snapshot).context("its files cannot be checked out")
    }
}
