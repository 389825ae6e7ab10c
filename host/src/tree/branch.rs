//! The branch that gets the work of a run with `--branch`.

use std::path::Path;

use anyhow::{Context, bail, ensure};

use super::merge;
use super::project::Project;
use super::repository::{self, Repository};
use crate::ids::ObjectId;

pub struct Branch {
    name: String,
    /// Where this run has left it.
    pub commit: ObjectId,
}

impl Branch {
    /// Checks that the run could make it at the head, and commit there. It is made when it is
    /// [created](Self::create).
    pub fn new(project: &Project, name: &str) -> anyhow::Result<Self> {
        let repository = project.require_repository()?;
        let is_valid =
            repository.git(&["check-ref-format"]).arg(full_name(name)).answer()?.is_some();
        ensure!(
            is_valid && !name.starts_with('-') && name != "HEAD",
            "`{name}` cannot name a branch; choose another"
        );
        ensure!(
            find(repository, name)?.is_none(),
            "the branch `{name}` exists; choose another name, or delete it"
        );
        let names = repository.git(&["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"]);
        let names = String::from_utf8_lossy(&names.answer()?.unwrap_or_default()).into_owned();
        let nests =
            |other: &&str| Path::new(name).starts_with(other) || Path::new(other).starts_with(name);
        if let Some(other) = names.lines().find(nests) {
            bail!("git cannot have the branch `{name}` beside `{other}`; choose another name");
        }
        let head = repository::resolve(|it| repository.git(it), "HEAD")?;
        let commit = head.context("the repository has no commit to branch from; make one first")?;
        let trial = merge::commit_by_user(
            project,
            &project.folder.store.changed(None, &[])?,
            &commit,
            "Trial",
        );
        trial.context(
            "planbox cannot commit here; set `user.name` and `user.email`, and check signing",
        )?;
        Ok(Self { name: name.to_owned(), commit })
    }

    /// For a resume.
    pub fn existing(project: &Project, name: &str) -> anyhow::Result<Self> {
        let commit = find(project.require_repository()?, name)?;
        let commit = commit.with_context(|| {
            format!("the run's branch `{name}` is gone; make it again, or start a new run")
        })?;
        Ok(Self { name: name.to_owned(), commit })
    }

    pub fn full_name(&self) -> String {
        full_name(&self.name)
    }

    pub fn create(&self, project: &Project) -> anyhow::Result<()> {
        self.set(project, &self.commit, "")
    }

    /// Whether `commit` has all that the branch has.
    pub fn leads_to(&self, project: &Project, commit: &ObjectId) -> bool {
        let store = &project.folder.store;
        store.git(&["merge-base", "--is-ancestor"]).args([&self.commit, commit]).run().is_ok()
    }

    /// Fails if the user has moved it or checked it out.
    pub fn move_to(&mut self, project: &Project, commit: &ObjectId) -> anyhow::Result<()> {
        if *commit == self.commit {
            return Ok(());
        }
        let work_trees =
            project.require_repository()?.git(&["worktree", "list", "--porcelain"]).line()?;
        ensure!(
            !work_trees.lines().any(|line| line.strip_prefix("branch ") == Some(&self.full_name())),
            "the branch `{}` is checked out; switch to another",
            self.name
        );
        project.take_objects(&[commit], Some(&self.commit))?;
        self.set(project, commit, self.commit.as_str())?;
        self.commit = commit.clone();
        Ok(())
    }

    fn set(&self, project: &Project, new: &ObjectId, old: &str) -> anyhow::Result<()> {
        let update = project.require_repository()?.git(&["update-ref", "-m", "planbox"]);
        update.args([&self.full_name(), new.as_str(), old]).run()
    }
}

fn full_name(name: &str) -> String {
    format!("refs/heads/{name}")
}

fn find(repository: &Repository, name: &str) -> anyhow::Result<Option<ObjectId>> {
    repository::resolve(|it| repository.git(it), &full_name(name))
}
