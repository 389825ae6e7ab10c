//! Making one copy's changes on top of other work, file by file.
//!
//! Renames are not followed. So a merge only ever writes the paths that were checked against the
//! grants.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::entry::{Change, Entries, Entry};
use super::project::{Project, Start};
use super::store::Store;
use crate::ids::ObjectId;
use crate::journal::{Changes, Snapshot};

/// The result, or the files that conflict.
pub type Outcome<T> = anyhow::Result<Result<T, Vec<PathBuf>>>;

pub struct Merged {
    pub snapshot: Snapshot,
    /// The new id of each commit.
    pub commits: Vec<ObjectId>,
}

/// A commit, with what it changes from its first parent.
pub struct Commit {
    pub id: ObjectId,
    pub subject: String,
    pub is_merge: bool,
    pub changes: Vec<Change>,
}

pub fn merge(project: &Project, onto: &Snapshot, changes: &Changes) -> Outcome<Merged> {
    let store = &project.folder.store;
    let files = match onto.files == changes.start.files && store.has(&changes.end.files) {
        true => Ok(changes.end.files.clone()),
        false => merge_tree(store, Some(&onto.files), &store.changes(&changes.files)?)?,
    };
    let files = match files {
        Ok(files) => files,
        Err(conflicts) => return Ok(Err(conflicts)),
    };
    let made = commits(store, changes)?.context("the copy's history was rewritten")?;
    let (mut head, mut commits) = (onto.head.clone(), Vec::new());
    // Where nothing has come between, commits keep their ids.
    let is_unmoved = head == changes.start.head && !made.iter().any(|commit| commit.is_merge);
    for commit in made {
        let id = match is_unmoved {
            true => commit.id,
            false => match merge_tree(store, head.as_ref(), &commit.changes)? {
                Ok(tree) => commit_again(project, &commit.id, &tree, head.as_ref())?,
                Err(conflicts) => return Ok(Err(conflicts)),
            },
        };
        commits.push(head.insert(id).clone());
    }
    Ok(Ok(Merged { snapshot: Snapshot { files, head }, commits }))
}

/// Oldest first. `None` if they do not follow on from the head that the copy began with.
pub fn commits(
    store: &Store,
    Changes { start, end, .. }: &Changes,
) -> anyhow::Result<Option<Vec<Commit>>> {
    let (mut parent, mut commits) = (start.head.clone(), Vec::new());
    if let Some(head) = end.head.as_ref().filter(|_| end.head != start.head) {
        let list = store.git(&["rev-list", "--reverse", "--first-parent", "--format=%H %P%x09%s"]);
        let listed = list.arg(head).args(parent.iter().map(|id| format!("^{id}"))).line()? + "\t";
        for (ids, subject) in listed.lines().filter_map(|line| line.split_once('\t')) {
            let ids = Vec::from_iter(ids.split_whitespace());
            if ids.get(1).copied() != parent.as_ref().map(ObjectId::as_str) {
                return Ok(None);
            }
            let id = ObjectId::try_from(ids.first().copied().unwrap_or_default().to_owned())?;
            let changes = store.compare(parent.replace(id.clone()).as_ref(), &id)?;
            commits.push(Commit {
                id,
                subject: subject.trim_end().to_owned(),
                is_merge: ids.len() > 2,
                changes,
            });
        }
    }
    Ok((parent == end.head).then_some(commits))
}

fn merge_tree(store: &Store, onto: Option<&ObjectId>, changes: &[Change]) -> Outcome<ObjectId> {
    match merge_entries(store, &store.entries(onto)?, changes)? {
        Ok(changes) => store.changed(onto, &changes).map(Ok),
        Err(conflicts) => Ok(Err(conflicts)),
    }
}

/// What must change in `current`, so that it holds `changes` as well as its own.
pub fn merge_entries(store: &Store, current: &Entries, changes: &[Change]) -> Outcome<Vec<Change>> {
    let (mut merged, mut conflicts) = (Vec::new(), Vec::new());
    for Change { path, old, new } in changes {
        let now = current.get(path).cloned();
        let new = match (old, &now, new) {
            _ if now == *new => continue,
            _ if now == *old => Some(new.clone()),
            (Some(old), Some(now), Some(new)) => merge_file(store, [now, old, new])?.map(Some),
            _ => None,
        };
        match new {
            Some(new) => merged.push(Change { path: path.clone(), old: now, new }),
            None => conflicts.push(path.clone()),
        }
    }

    // One side may have a file where the other has a folder.
    let removed = Vec::from_iter(merged.iter().filter(|it| it.new.is_none()).map(|it| &it.path));
    for Change { path, .. } in merged.iter().filter(|it| it.old.is_none()) {
        let above = path.ancestors().skip(1).filter_map(|it| Some(current.get_key_value(it)?.0));
        let below =
            current.range(path.clone()..).map(|it| it.0).take_while(|it| it.starts_with(path));
        if above.chain(below).any(|other| !removed.contains(&other)) {
            conflicts.push(path.clone());
        }
    }
    Ok(if conflicts.is_empty() { Ok(merged) } else { Err(conflicts) })
}

/// `None` if both sides changed the same lines, or it is no text.
fn merge_file(
    store: &Store,
    sides @ [now, old, new]: [&Entry; 3],
) -> anyhow::Result<Option<Entry>> {
    if !sides.iter().all(|entry| entry.is_file()) {
        return Ok(None);
    }
    let kind = if now.kind == old.kind { new.kind } else { now.kind };
    if now.id == old.id || new.id == old.id || now.id == new.id {
        return Ok(Some(Entry { kind, id: if now.id == old.id { new } else { now }.id.clone() }));
    }
    let folder = store.temporary_folder()?;
    let files = ["now", "old", "new"].map(|name| folder.path().join(name));
    files
        .iter()
        .zip(store.contents(&sides)?)
        .try_for_each(|(file, content)| fs::write(file, content))?;
    let merged = store.git(&["merge-file", "--stdout", "--quiet"]).args(files).output()?;
    merged.status.success().then(|| Ok(Entry { kind, id: store.add(merged.stdout)? })).transpose()
}

/// With the message, the author and the committer of `original`. If that was signed, so is this.
fn commit_again(
    project: &Project,
    original: &ObjectId,
    tree: &ObjectId,
    parent: Option<&ObjectId>,
) -> anyhow::Result<ObjectId> {
    let store = &project.folder.store;
    let raw = store.git(&["cat-file", "commit"]).arg(original).bytes()?;
    let end = raw.windows(2).position(|it| it == b"\n\n").unwrap_or(raw.len().saturating_sub(1));
    let (header, message) = (Vec::from_iter(raw[..end].split(|&byte| byte == b'\n')), &raw[end..]);
    let field =
        |name: &'static str| header.iter().copied().find(|line| line.starts_with(name.as_bytes()));
    if field("gpgsig").is_some() {
        let mut people = Vec::new();
        for (role, line) in [("AUTHOR", field("author ")), ("COMMITTER", field("committer "))] {
            let line = String::from_utf8_lossy(line.unwrap_or_default());
            let parts =
                line.split_once(' ').unwrap_or_default().1.splitn(3, ['<', '>']).map(str::trim);
            people.extend(
                ["NAME", "EMAIL", "DATE"]
                    .iter()
                    .zip(parts)
                    .map(|(it, value)| (format!("GIT_{role}_{it}"), value.to_owned())),
            );
        }
        let signed = commit_as_user(
            project,
            tree,
            parent,
            (message.get(2..).unwrap_or_default(), true),
            &people,
        );
        return signed.context("cannot sign a commit again after its rebase");
    }
    let mut commit = format!("tree {tree}").into_bytes();
    commit.extend(parent.into_iter().flat_map(|parent| format!("\nparent {parent}").into_bytes()));
    for line in ["author ", "committer ", "encoding "].into_iter().filter_map(field) {
        commit.extend([b"\n", line].concat());
    }
    commit.extend(message);
    store.git(&["hash-object", "-w", "-t", "commit", "--stdin"]).input(commit).id()
}

fn commit_as_user(
    project: &Project,
    tree: &ObjectId,
    parent: Option<&ObjectId>,
    (message, signs): (&[u8], bool),
    variables: &[(String, String)],
) -> anyhow::Result<ObjectId> {
    let commit =
        project.require_repository()?.git(&["commit-tree"]).args(signs.then_some("-S")).arg(tree);
    let commit = commit.args(parent.into_iter().flat_map(|parent| ["-p", parent.as_str()]));
    let commit = variables.iter().fold(commit, |commit, (name, value)| commit.env(name, value));
    project.folder.store.with_objects(commit, None).input(message).id()
}

/// A commit by the user of what `snapshot` has not committed, if there is anything. With `only`,
/// of just those paths.
pub fn commit_the_rest(
    project: &Project,
    Snapshot { files, head }: &Snapshot,
    only: Option<&[Change]>,
    message: &str,
) -> anyhow::Result<Option<ObjectId>> {
    let (store, head) = (&project.folder.store, head.as_ref().context("the branch has no commit")?);
    let Start { snapshot: clean, nested, .. } = project.start_at(head)?;
    let mut rest = store.compare(Some(&clean.files), files)?;
    rest.retain(|it| only.is_none_or(|only| only.iter().any(|own| own.path == it.path)));
    let committed = store.entries(Some(head))?;
    for Change { path, old, new } in &mut rest {
        ensure!(
            !nested.keys().any(|submodule| path.starts_with(submodule)),
            "{} lies in a submodule, so no branch of the project can hold its change; run without --branch",
            path.display()
        );
        *new = new.as_ref().map(|new| project.as_committed(path, new)).transpose()?;
        *old = committed.get(path).cloned();
    }
    rest.retain(|change| change.old != change.new);
    if rest.is_empty() {
        return Ok(None);
    }
    commit_by_user(project, &store.changed(Some(head), &rest)?, head, message).map(Some)
}

/// It is signed if the user's commits are.
pub fn commit_by_user(
    project: &Project,
    tree: &ObjectId,
    parent: &ObjectId,
    message: &str,
) -> anyhow::Result<ObjectId> {
    let setting = project.require_repository()?.git(&["config", "--type=bool", "commit.gpgsign"]);
    let signs = setting.answer()?.is_some_and(|value| value.starts_with(b"true"));
    commit_as_user(project, tree, Some(parent), (format!("{message}\n").as_bytes(), signs), &[])
}
