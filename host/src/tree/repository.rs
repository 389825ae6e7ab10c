//! One of the user's repositories: the project's, or one within it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Context;

use super::git::{self, Git, Invocation};
use super::{files, store};
use crate::ids::ObjectId;

/// Settings that describe the repository's own files, and would be wrong in a copy.
const NOT_COPIED: [&str; 10] = [
    "core.repositoryformatversion",
    "core.bare",
    "core.worktree",
    "core.fsmonitor",
    "core.sparsecheckout",
    "core.splitindex",
    "extensions.",
    "index.",
    "include.",
    "includeif.",
];
/// These are copied from the user's own settings too, where they may depend on the project's path.
const IDENTITY: [&str; 5] = ["user.", "author.", "committer.", "commit.", "gpg."];

pub struct Repository {
    git: Git,
    work_tree: PathBuf,
    pub git_dir: PathBuf,
    /// What linked work trees share.
    pub common_dir: PathBuf,
    pub hash: String,
    /// Each with its scope. A later one wins.
    settings: Vec<(String, String, String)>,
}

/// Where a repository stands.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Head {
    pub commit: Option<ObjectId>,
    /// As in `refs/heads/main`. `None` if the head is detached.
    pub branch: Option<String>,
}

impl Repository {
    pub fn open(git: &Git, work_tree: &Path) -> anyhow::Result<Self> {
        let about =
            ["--path-format=absolute", "--git-dir", "--git-common-dir", "--show-object-format"];
        let found = git.at(work_tree, &["rev-parse"]).args(about).line();
        let found =
            found.with_context(|| format!("cannot open the repository {}", work_tree.display()))?;
        let [git_dir, common_dir, hash] = Vec::from_iter(found.lines())[..] else {
            anyhow::bail!("the path of the repository {work_tree:?} has a line break; rename it")
        };
        let listed = git.at(work_tree, &["config", "--list", "--show-scope", "-z"]).bytes()?;
        let listed = Vec::from_iter(git::fields(&listed).map(String::from_utf8_lossy));
        let settings = listed.as_chunks().0.iter().map(|[scope, setting]| {
            let (key, value) = setting.split_once('\n').unwrap_or((setting, "true"));
            (scope.to_string(), key.to_owned(), value.to_owned())
        });
        Ok(Self {
            git: git.clone(),
            work_tree: work_tree.to_owned(),
            git_dir: git_dir.into(),
            common_dir: common_dir.into(),
            hash: hash.to_owned(),
            settings: settings.collect(),
        })
    }

    /// With the user's settings.
    pub fn git(&self, arguments: &[&str]) -> Invocation {
        self.git.at(&self.work_tree, arguments)
    }

    pub fn setting(&self, key: &str) -> Option<&str> {
        self.settings.iter().rfind(|(_, found, _)| found == key).map(|(.., value)| value.as_str())
    }

    pub fn objects(&self) -> PathBuf {
        self.common_dir.join("objects")
    }

    /// What it ignores besides what its `.gitignore` files say.
    pub fn excludes(&self) -> anyhow::Result<Vec<u8>> {
        let users = self.git(&["config", "--type=path", "core.excludesFile"]).answer()?;
        let users = users.map(|path| self.work_tree.join(git::line(&path)));
        let files = users.into_iter().chain([self.common_dir.join("info/exclude")]);
        Ok(files.flat_map(fs::read).collect::<Vec<_>>().join(&b'\n'))
    }

    /// Makes `git_dir` a repository with this one's settings, hooks and refs, but with no index.
    /// It finds its objects in `alternates`, and also ignores `excludes`. Its setting
    /// `planbox.samePath` tells programs that it is a copy, and of which kind.
    pub fn copy_to(
        &self,
        git_dir: &Path,
        head: &Head,
        alternates: &[PathBuf],
        (excludes, is_same_path): (&[u8], bool),
    ) -> anyhow::Result<()> {
        for folder in ["objects/info", "refs/heads", "refs/tags", "info", "hooks"] {
            fs::create_dir_all(git_dir.join(folder))?;
        }
        let hooks = fs::read_dir(self.common_dir.join("hooks")).into_iter().flatten().flatten();
        let hooks = hooks.map(|it| Path::new("hooks").join(it.file_name()));
        let hooks = hooks.filter(|path| path.extension().is_none_or(|it| it != "sample"));
        for part in hooks.chain(["shallow", "info/attributes"].map(PathBuf::from)) {
            files::copy(&self.common_dir.join(&part), &git_dir.join(part))?;
        }
        let own = fs::read(self.common_dir.join("info/exclude")).unwrap_or_default();
        fs::write(git_dir.join("info/exclude"), [&own, excludes].join(&b'\n'))?;
        let alternates = alternates.iter().map(|it| git::quoted(&it.to_string_lossy()) + "\n");
        fs::write(git_dir.join("objects/info/alternates"), String::from_iter(alternates))?;
        fs::write(git_dir.join("config"), self.settings_for_a_copy(is_same_path))?;

        let refs = self.git(&["for-each-ref", "--format=%(objectname) %(refname)"]).line()?;
        let own = head.commit.as_ref().zip(head.branch.as_ref());
        let is_copied = |name| name != "refs/stash" && head.branch.as_deref() != Some(name);
        let refs =
            refs.lines().filter_map(|line| line.split_once(' ')).filter(|it| is_copied(it.1));
        let refs = refs.chain(own.map(|(commit, branch)| (commit.as_str(), branch.as_str())));
        let refs = String::from_iter(refs.map(|(id, name)| format!("{id} {name}\n")));
        fs::write(git_dir.join("packed-refs"), refs)?;
        let branch = head.branch.as_ref().map(|branch| format!("ref: {branch}"));
        let head = branch.or(head.commit.as_ref().map(ToString::to_string)).unwrap_or_default();
        Ok(fs::write(git_dir.join("HEAD"), head + "\n")?)
    }

    fn settings_for_a_copy(&self, is_same_path: bool) -> String {
        let starts_with = |key: &str, any: &[&str]| any.iter().any(|start| key.starts_with(start));
        let copied = self.settings.iter().filter_map(|(scope, key, value)| {
            let is_own = ["local", "worktree"].contains(&scope.as_str());
            let is_copied =
                (is_own || starts_with(key, &IDENTITY)) && !starts_with(key, &NOT_COPIED);
            let (section, name) = key.rsplit_once('.').filter(|_| is_copied)?;
            let within = |(section, within)| format!("{section} {}", git::quoted(within));
            let section = section.split_once('.').map_or(section.to_owned(), within);
            Some(format!("[{section}]\n{name} = {}\n", git::quoted(value)))
        });
        let own = format!(
            "[gc]\nauto = 0\n[maintenance]\nauto = false\n[planbox]\nsamePath = {is_same_path}\n"
        );
        store::format_settings(&self.hash) + &String::from_iter(copied) + &own
    }
}

impl Head {
    /// `git` runs a command in the repository.
    pub fn read(git: impl Fn(&[&str]) -> Invocation) -> anyhow::Result<Self> {
        let branch = git(&["symbolic-ref", "--quiet", "HEAD"]).answer()?;
        Ok(Self { commit: resolve(&git, "HEAD")?, branch: branch.map(|it| git::line(&it)) })
    }
}

/// The commit that `name` stands for, if there is one.
pub fn resolve(
    git: impl Fn(&[&str]) -> Invocation,
    name: &str,
) -> anyhow::Result<Option<ObjectId>> {
    let found = git(&["rev-parse", "--quiet", "--verify", "--end-of-options"]);
    let found = found.arg(format!("{name}^{{commit}}")).answer()?;
    Ok(found.map(|id| git::line(&id).try_into()).transpose()?)
}

/// What has been begun in `git_dir` and not finished, such as `merge`.
pub fn unfinished_operation(git_dir: &Path) -> Option<&'static str> {
    let signs = [
        ("MERGE_HEAD", "merge"),
        ("rebase-merge", "rebase"),
        ("rebase-apply", "rebase"),
        ("CHERRY_PICK_HEAD", "cherry-pick"),
        ("REVERT_HEAD", "revert"),
    ];
    signs.into_iter().find(|(sign, _)| git_dir.join(sign).exists()).map(|(_, name)| name)
}
