//! `--branch`: the whole run works in one copy, whose commits go to a new branch.

use anyhow::{Context, ensure};

use crate::digest::Digest;
use crate::history::History;
use crate::tree::{Branch, Place, PrivateCopy, Tree};

pub struct OnBranch {
    pub tree: Tree,
    pub branch: Branch,
    /// Whether the copy is an earlier launch's, with all that unfinished instances did there.
    pub is_kept: bool,
}

pub fn owner() -> Digest {
    Digest::of("--branch")
}

/// Makes the branch, unless the run in `history` has.
pub async fn open(
    project: &Tree,
    name: &str,
    history: Option<&History>,
) -> anyhow::Result<OnBranch> {
    let (name, is_resume) = (name.to_owned(), history.is_some());
    let has_begun = history.is_some_and(|history| history.instances(None).next().is_some());
    let find = move |place: &Place| {
        let kept = is_resume.then(|| PrivateCopy::kept_for(&place.pool, owner())).flatten();
        let (project, is_kept) = (&place.pool.project, kept.is_some());
        let existing = (has_begun || is_kept).then(|| Branch::existing(project, &name));
        let (branch, is_new) = match existing {
            Some(existing) if has_begun || existing.is_ok() => (existing?, false),
            _ => (Branch::new(project, &name)?, true),
        };
        let copy = match kept {
            Some(copy) => copy,
            None => place.copy_at(branch.commit.as_str(), Some(branch.full_name()))?,
        };
        ensure!(
            copy.commit("HEAD")?.is_some_and(|head| branch.leads_to(project, &head)),
            "the branch `{name}` has moved since the run paused; put it back, or start a new run"
        );
        Ok((copy, branch, is_kept, is_new))
    };
    let (copy, branch, is_kept, is_new) =
        project.with(find).await.context("cannot run with --branch")?;
    let tree = project.in_copy(copy);
    tree.set_up().await?;
    let keep = move |place: &Place| {
        place.own_copy()?.set_owner(Some(owner()))?;
        if is_new {
            branch.create(&place.pool.project)?;
        }
        Ok(branch)
    };
    Ok(OnBranch { branch: tree.with(keep).await?, tree, is_kept })
}
