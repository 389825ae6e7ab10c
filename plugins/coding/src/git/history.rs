//! Commits, and what differs between two trees.

use std::fmt;

use planbox_sdk::{Error, Result};

use super::{git, output};
use crate::added;

/// So that a diff leaves an agent room to work.
const MAX_PATCH_BYTES: usize = 60_000;

pub struct Commit {
    pub id: String,
    pub subject: String,
}

/// One file as it is in the later of two trees.
#[derive(Clone)]
pub struct Change {
    pub path: String,
    /// All zeros, as `object` is, for a file that is gone.
    pub(super) mode: String,
    pub(super) object: String,
}

impl Commit {
    /// Whether the subject starts as in `test:`, `test(ui):` or `test!:`.
    pub fn is(&self, kind: &str) -> bool {
        let Some((head, _)) = self.subject.split_once(':') else { return false };
        let head = head.trim_end_matches('!');
        let unscoped = head.split_once('(').filter(|(_, scope)| scope.ends_with(')'));
        unscoped.map_or(head, |(name, _)| name).eq_ignore_ascii_case(kind)
    }

    /// The files that it changed.
    pub fn paths(&self) -> Result<Vec<String>> {
        changed_paths(&format!("{}^", self.id), &self.id)
    }

    /// The files that have lost or changed a line since this commit.
    pub fn paths_cut_since(&self) -> Result<Vec<String>> {
        let counts = output(&git(&["diff-tree", "-r", "-z", "--numstat", &self.id, "HEAD"]))?;
        let cut = counts.split('\0').filter_map(|line| {
            let (removed, path) = line.split_once('\t')?.1.split_once('\t')?;
            (removed != "0").then(|| path.to_owned())
        });
        Ok(cut.collect())
    }
}

impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", short(&self.id), self.subject)
    }
}

pub fn short(id: &str) -> &str {
    id.get(..7).unwrap_or(id)
}

/// Oldest first. It is an error if the head no longer descends from `base`.
pub fn commits_since(base: &str) -> Result<Vec<Commit>> {
    let range = format!("{base}...HEAD");
    let order = ["--reverse", "--topo-order", "--left-right"];
    let format = ["--format=%m%H %s", "--end-of-options", &range, "--"];
    let listed = output(&git(&[&["rev-list"][..], &order, &format].concat()))?;
    if listed.lines().any(|line| line.starts_with('<')) {
        return Err(Error::invalid(format!(
            "the history was rewritten: the head no longer descends from {}; see `git reflog`",
            short(base)
        )));
    }
    let commits = listed.lines().filter_map(|line| line.strip_prefix('>')?.split_once(' '));
    Ok(commits.map(|(id, subject)| Commit { id: id.into(), subject: subject.into() }).collect())
}

/// What a rebase keeps of each of the last `count` commits: its author's date and its subject.
/// Newest first.
pub fn latest_stamps(count: usize) -> Result<Vec<String>> {
    let count = format!("--max-count={count}");
    let list = git(&["rev-list", "--first-parent", &count, "--format=>%at %s", "HEAD", "--"]);
    Ok(output(&list)?.lines().filter_map(|line| line.strip_prefix('>')).map(Into::into).collect())
}

/// The commit that lies `distance` commits before the head.
pub fn ancestor(distance: usize) -> Result<String> {
    Ok(output(&git(&["rev-parse", "--verify", &format!("HEAD~{distance}")]))?.trim().to_owned())
}

pub fn changes(from: &str, to: &str) -> Result<Vec<Change>> {
    if from == to {
        return Ok(Vec::new());
    }
    let listed = output(&git(&["diff-tree", "-r", "-z", "--end-of-options", from, to]))?;
    let fields: Vec<_> = listed.split_terminator('\0').collect();
    let change = |pair: &[&str]| match pair[0].split(' ').collect::<Vec<_>>()[..] {
        [_, mode, _, object, _] => {
            Ok(Change { path: pair[1].into(), mode: mode.into(), object: object.into() })
        }
        _ => Err(Error::failed(format!("cannot read this line of git diff-tree: {}", pair[0]))),
    };
    fields.chunks_exact(2).map(change).collect()
}

pub fn changed_paths(from: &str, to: &str) -> Result<Vec<String>> {
    Ok(changes(from, to)?.into_iter().map(|change| change.path).collect())
}

/// The diff for a prompt: of `paths`, or of everything if there are none.
pub fn patch(from: &str, to: &str, paths: &[&str]) -> Result<String> {
    let options =
        ["--literal-pathspecs", "diff-tree", "-p", "-M", "--end-of-options", from, to, "--"];
    let finished = git(&[&options, paths].concat()).run()?;
    if !finished.success() && !finished.truncated {
        return Err(Error::failed(format!("git failed: {}", finished.stderr_text().trim())));
    }
    Ok(match finished.stdout.get(..MAX_PATCH_BYTES) {
        Some(start) => format!(
            "{}\n[The diff is cut here. Read the changed files for the rest.]",
            String::from_utf8_lossy(start)
        ),
        None => {
            let text = finished.stdout_text();
            added::prompt_text(text.trim_end(), text.trim_end_matches('\n')).to_owned()
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kind_may_have_a_scope() {
        let is_test =
            |subject: &str| Commit { id: String::new(), subject: subject.into() }.is("test");
        assert!(["test: a", "Test(ui): a", "test!: a", "test(a)!: b: c"].into_iter().all(is_test));
        assert!(!["tests: a", "test a", "feat: test: a", "test(a: b"].into_iter().any(is_test));
    }
}
