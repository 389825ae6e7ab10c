//! What has been done in a copy: reading it, judging whether it can land, and keeping it.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::Context;

use super::copy::PrivateCopy;
use super::entry::{Change, Kind};
use super::git;
use super::merge::{self, Commit};
use super::project::Project;
use super::repository;
use super::store::Store;
use crate::digest::Digest;
use crate::journal::{Changes, Difference, LandedFiles};
use crate::report::{self, ChangedFile};
use crate::workspace::Workspace;

/// Each path that landing would write, from the top, with whether it is a new uncommitted file.
pub type Touched = BTreeMap<PathBuf, bool>;

pub fn read(copy: &PrivateCopy) -> anyhow::Result<Changes> {
    let (store, start, end) =
        (&copy.folder.store, copy.start.snapshot.clone(), copy.now()?.snapshot);
    let files = store.difference(&store.compare(Some(&start.files), &end.files)?)?;
    let mut changes = Changes { summary: summary(store, &files)?, start, end, files };
    let listed = |Commit { id, subject, .. }| report::Commit { id, landed_id: None, subject };
    changes.summary.commits =
        merge::commits(store, &changes)?.into_iter().flatten().map(listed).collect();
    Ok(changes)
}

/// With no commits, and not landed.
pub fn summary(store: &Store, files: &Difference) -> anyhow::Result<report::Changes> {
    if files.before == files.after {
        return Ok(report::Changes::default());
    }
    let counts = store
        .git(&["diff-tree", "-r", "-z", "--numstat"])
        .args([&files.before, &files.after])
        .bytes()?;
    let read = |line| {
        let line = String::from_utf8_lossy(line);
        let [added, removed, path] = Vec::from_iter(line.splitn(3, '\t'))[..] else { return None };
        let count = |lines: &str| lines.parse().unwrap_or(0);
        Some(ChangedFile { path: path.to_owned(), added: count(added), removed: count(removed) })
    };
    let listed = Vec::from_iter(git::fields(&counts).filter_map(read));
    Ok(report::Changes {
        added: listed.iter().map(|file| file.added).sum(),
        removed: listed.iter().map(|file| file.removed).sum(),
        files: listed,
        patch_path: Some(files.patch_path()),
        ..report::Changes::default()
    })
}

pub fn touched(store: &Store, changes: &Changes) -> anyhow::Result<Touched> {
    let files = store.changes(&changes.files)?.into_iter().map(|it| (it.path, it.old.is_none()));
    let committed = merge::commits(store, changes)?.into_iter().flatten().flat_map(|it| it.changes);
    Ok(files.chain(committed.map(|change| (change.path, false))).collect())
}

/// Removes new files from the copy.
pub fn discard(copy: &PrivateCopy, changes: &Changes, paths: &[PathBuf]) -> anyhow::Result<()> {
    let store = &copy.folder.store;
    let unwanted = store.changes(&changes.files)?.into_iter().filter(|it| paths.contains(&it.path));
    let undone = Vec::from_iter(unwanted.map(Change::reversed));
    let files = store.changed(Some(&changes.end.files), &undone)?;
    copy.check_out(&crate::journal::Snapshot { files, head: changes.end.head.clone() })
}

/// What about the copy's repositories keeps anything from landing.
pub fn unsettled(copy: &PrivateCopy) -> anyhow::Result<Vec<String>> {
    let unfinished = repository::unfinished_operation(&copy.folder.top.join(".git"));
    let mut found = Vec::from_iter(
        unfinished.map(|name| format!("a {name} is in progress; finish or abort it")),
    );
    for (path, head) in copy
        .start
        .nested
        .iter()
        .filter(|(path, _)| copy.folder.top.join(path).join(".git").exists())
    {
        if repository::resolve(copy.on_refs(path)?, "HEAD")? != head.commit {
            found.push(moved_submodule(path));
        }
    }
    Ok(found)
}

/// Why `changes` cannot land, whatever is granted.
pub fn obstacles(project: &Project, changes: &Changes) -> anyhow::Result<Vec<String>> {
    let store = &project.folder.store;
    let Some(commits) = merge::commits(store, changes)? else {
        let start = changes.start.head.as_ref().map(|id| format!(" {id:.7}")).unwrap_or_default();
        return Ok(vec![format!(
            "the history was rewritten; the commits must follow on from{start}"
        )]);
    };
    let (committed, files) =
        (Vec::from_iter(commits.iter().flat_map(|it| &it.changes)), store.changes(&changes.files)?);
    let mut found = Vec::new();
    for change in committed.iter().copied().chain(&files) {
        if let Some(link) = change.becomes(Kind::Link)
            && let target = git::path(&store.content(link)?)
            && leaves(&change.path, &target)
        {
            let (path, target) = (change.path.display(), target.display());
            found.push(format!(
                "the link {path} leads out of the project, to {target}; make it relative and within"
            ));
        } else if change.becomes(Kind::Submodule).is_some() {
            found.push(moved_submodule(&change.path));
        }
    }
    // A kept copy's first files are gone, but its commits were judged while they were there.
    if !committed.is_empty() && store.has(&changes.start.files) {
        let uncommitted = store.compare(changes.start.head.as_ref(), &changes.start.files)?;
        for Change { path, old, new } in
            uncommitted.iter().filter(|it| committed.iter().any(|own| own.path == it.path))
        {
            let is_submodule = old.as_ref().is_some_and(|old| old.kind == Kind::Submodule);
            if !is_submodule
                && new.as_ref().map(|new| project.as_committed(path, new)).transpose()? != *old
            {
                let path = path.display();
                found.push(format!("a commit holds {path}, which had uncommitted edits before this task; leave it out of every commit"));
            }
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

fn moved_submodule(path: &Path) -> String {
    format!(
        "the submodule {} is at another commit, which cannot land; put it back, and leave edits there uncommitted",
        path.display()
    )
}

/// A step back after a name could undo another link, so it counts as leaving too.
fn leaves(link: &Path, target: &Path) -> bool {
    let parts = Vec::from_iter(target.components().filter(|part| *part != Component::CurDir));
    let steps_back = parts.iter().take_while(|part| **part == Component::ParentDir).count();
    let is_name = |part: &Component<'_>| matches!(part, Component::Normal(_));
    steps_back >= link.components().count() || !parts[steps_back..].iter().all(is_name)
}

/// Writes the patch, and the objects that a later launch needs to go on from `changes`.
pub fn keep(store: &Store, workspace: &Workspace, changes: &Changes) -> anyhow::Result<()> {
    if changes.summary.is_empty() {
        return Ok(());
    }
    let Changes { start, end, files, .. } = changes;
    let wanted = Vec::from_iter(end.head.iter().chain([&files.before, &files.after]));
    workspace.keep(&changes.pack_path(), &store.pack(&wanted, start.head.as_ref(), None)?)?;
    keep_patch(store, workspace, files)
}

pub fn keep_patch(store: &Store, workspace: &Workspace, files: &Difference) -> anyhow::Result<()> {
    if files.before != files.after && !workspace.path().join(files.patch_path()).is_file() {
        let patch = store
            .git(&["diff-tree", "-r", "--patch", "--binary"])
            .args([&files.before, &files.after]);
        workspace.keep(&files.patch_path(), &patch.bytes()?)?;
    }
    Ok(())
}

/// Puts kept changes back in the store.
pub fn load(store: &Store, workspace: &Workspace, changes: &Changes) -> anyhow::Result<()> {
    let path = changes.pack_path();
    let pack = workspace
        .folder
        .dir()
        .read(&path)
        .with_context(|| format!("cannot read {}", path.display()))?;
    store.unpack(pack)
}

pub fn landed_files(project: &Project, changes: &[Change]) -> anyhow::Result<LandedFiles> {
    let entries = Vec::from_iter(changes.iter().flat_map(|change| &change.new));
    let mut contents = project.folder.store.contents(&entries)?.into_iter().map(Digest::of);
    let file = |Change { path, new, .. }: &Change| {
        let outside = || project.prefix.iter().map(|_| Path::new("..")).chain([&**path]).collect();
        let path: PathBuf =
            path.strip_prefix(&project.prefix).map_or_else(|_| outside(), Path::to_owned);
        (path.to_string_lossy().into_owned(), new.as_ref().and_then(|_| contents.next()))
    };
    Ok(changes.iter().map(file).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_may_only_lead_within_the_work_tree() {
        for (link, target, expected) in [
            ("a", "b/c", false),
            ("a/b", "./../c", false),
            ("a/b", "..", false),
            ("a", "..", true),
            ("a/b", "../../project/c", true),
            ("a/b", "up/../c", true),
            ("a", "/etc/passwd", true),
        ] {
            assert_eq!(leaves(link.as_ref(), target.as_ref()), expected, "{link} -> {target}");
        }
    }
}
