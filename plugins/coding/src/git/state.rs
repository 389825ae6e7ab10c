//! The repository at one moment, and the care for what the user has not committed.

use planbox_sdk::{Error, Result, context, human};
use serde::{Deserialize, Serialize};

use super::{changed_paths, git, index, output};
use crate::wording;

/// Its size does not depend on what the files hold: git keeps that.
#[derive(Clone, Serialize, Deserialize)]
pub struct State {
    pub head: String,
    /// The head with the uncommitted files as they were.
    pub tree: String,
    /// Staged, changed, deleted or untracked.
    pub uncommitted: Vec<String>,
}

impl State {
    pub fn now() -> Result<Self> {
        let (head, uncommitted) = status()?;
        Self::of(head, uncommitted)
    }

    /// The state to start work from. Asks first about uncommitted files, apart from `known` ones.
    pub fn agreed(known: &[String]) -> Result<Self> {
        let (head, uncommitted) = status()?;
        if uncommitted.iter().all(|path| known.contains(path)) {
            return Self::of(head, uncommitted);
        }
        let question = format!(
            "These files have uncommitted changes: {}\n\
             Continue, and keep them out of every commit? Or halt, so that you can commit them?",
            wording::names(&uncommitted)
        );
        if human::choose(&question, &["continue", "halt"])? == "halt" {
            return Err(Error::failed(
                "halted for the uncommitted changes; commit them and resume",
            ));
        }
        // The user may have committed or edited before answering.
        Self::now()
    }

    /// As if the head were the earlier `commit`, so that all since then counts as work done.
    pub fn back_to(self, commit: String) -> Result<Self> {
        Self::of(commit, self.uncommitted)
    }

    fn of(head: String, uncommitted: Vec<String>) -> Result<Self> {
        Ok(Self { tree: index::tree_with(&head, &uncommitted)?, head, uncommitted })
    }

    /// Says which of its uncommitted files have been committed or discarded by `now`, if any.
    pub fn harm_done_by(&self, now: &Self) -> Result<Option<String>> {
        if self.uncommitted.is_empty() {
            return Ok(None);
        }
        let committed = changed_paths(&self.head, &now.head)?;
        let is_harmed =
            |path: &&String| committed.contains(path) || !now.uncommitted.contains(path);
        let harmed: Vec<_> = self.uncommitted.iter().filter(is_harmed).cloned().collect();
        Ok((!harmed.is_empty()).then(|| {
            format!(
                "your uncommitted changes to {} have been committed or discarded; \
                 `git show {}:PATH` gives each file as you left it",
                wording::names(&harmed),
                self.tree
            )
        }))
    }
}

/// The head, and the uncommitted files outside this run's workspace.
fn status() -> Result<(String, Vec<String>)> {
    let excluded = workspace_in_project()?.map(|inside| format!(":(exclude,literal){inside}"));
    let mut arguments = vec!["status", "--porcelain=v2", "-z", "--branch", "--no-ahead-behind"];
    arguments.extend(["--no-renames", "--untracked-files=all", "--", "."]);
    arguments.extend(excluded.as_deref());

    let (mut head, mut paths) = (None, Vec::new());
    for line in output(&git(&arguments))?.split('\0') {
        match line.split_once(' ') {
            Some(("#", header)) => {
                head = head.or(header.strip_prefix("branch.oid ").map(Into::into))
            }
            Some(("1", fields)) => paths.extend(fields.splitn(8, ' ').last().map(String::from)),
            Some(("?", path)) => paths.push(path.to_owned()),
            Some(("u", _)) => {
                return Err(Error::invalid("a merge has conflicts; finish or abort it first"));
            }
            _ => {}
        }
    }
    let head = head.filter(|head| head != "(initial)").ok_or_else(|| {
        Error::invalid("the repository has no commits yet; run `git commit --allow-empty -m Start`")
    })?;
    paths.sort();
    paths.dedup();
    Ok((head, paths))
}

/// Git is asked, so that a replay, which has another workspace, gets the same answer.
fn workspace_in_project() -> Result<Option<String>> {
    let workspace = context::workspace();
    let found = git(&["-C", &workspace, "rev-parse", "--show-toplevel", "--show-prefix"]).run()?;
    let places = found.stdout_text();
    let inside = places.split_once('\n').filter(|(top, _)| *top == context::project_root());
    Ok(inside.map(|(_, prefix)| prefix.trim_end_matches(['/', '\n']).to_owned()))
}
