//! The files that git ignores, which tests need all the same.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::bail;
use serde::{Deserialize, Serialize};

use super::files;
use super::folder::Folder;
use crate::text;

/// A smaller folder is copied. A shared one is a mount, which programs cannot remove.
const MAX_COPIED_FILES: usize = 200;
const MAX_COPIED_BYTES: u64 = 8 << 20;
/// Paths of the project stand in small text files, such as scripts and `.pth` files.
const MAX_SEARCHED_BYTES: u64 = 1 << 20;
const INCLUDE_FILE: &str = ".worktreeinclude";

/// A folder that a copy shares with its source, and changes only for itself.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shared {
    /// From the top.
    pub path: PathBuf,
    /// Where its files lie. The first wins.
    pub layers: Vec<PathBuf>,
}

/// For a copy with a namespace: copies the small things that `source` ignores to `top`, and gives
/// the folders to share.
pub fn share(source: &Folder, top: &Path) -> anyhow::Result<Vec<Shared>> {
    let (mut pending, mut shared) = (source.ignored()?, Vec::new());
    pending.sort();
    let partly = Vec::from_iter(
        pending.windows(2).filter(|it| it[1].starts_with(&it[0])).map(|it| it[0].clone()),
    );
    pending.reverse();
    while let Some(path) = pending.pop() {
        let path: PathBuf = path.components().collect();
        let (from, to) = (source.top.join(&path), top.join(&path));
        let is_taken = to.symlink_metadata().is_ok_and(|found| !found.is_dir());
        if source.is_of_a_run(&path) || is_taken || !files::is_reached_directly(&to) {
            continue;
        }
        if partly.contains(&path) {
            fs::create_dir_all(to)?;
        } else if source.runs.iter().any(|runs| runs.starts_with(&path)) {
            fs::create_dir_all(to)?;
            pending.extend(fs::read_dir(from)?.flatten().map(|entry| path.join(entry.file_name())));
        } else if fs::read_dir(&to).is_ok_and(|mut entries| entries.next().is_some()) {
            // The copy's commit has files there, which nothing may hide.
        } else if is_large_folder(&from) {
            fs::create_dir_all(to)?;
            shared.push(Shared { path, layers: vec![from] });
        } else {
            files::copy(&from, &to)?;
        }
    }
    Ok(shared)
}

fn is_large_folder(path: &Path) -> bool {
    let mut bytes = 0;
    files::walk(path).enumerate().skip(1).any(|(count, entry)| {
        bytes += entry.metadata().map_or(0, |found| found.len());
        count > MAX_COPIED_FILES || bytes > MAX_COPIED_BYTES
    })
}

/// For a copy with no namespace: copies what `patterns` and `.worktreeinclude` name among the
/// ignored files of `source`, and gives their paths.
pub fn carry(source: &Folder, top: &Path, patterns: &[String]) -> anyhow::Result<Vec<PathBuf>> {
    let mut arguments = Vec::from_iter(patterns.iter().map(|it| format!("--exclude={it}")));
    if source.top.join(INCLUDE_FILE).is_file() {
        arguments.push(format!("--exclude-from={INCLUDE_FILE}"));
    }
    if arguments.is_empty() {
        return Ok(Vec::new());
    }
    let mut paths =
        source.git(&["ls-files", "-z", "--others", "--ignored"]).args(arguments).paths()?;
    paths.retain(|path| !source.runs.iter().any(|runs| path.starts_with(runs)));
    for path in &paths {
        let to = top.join(path);
        let is_direct = crate::paths::resolve(&to).is_ok_and(|real| real == to);
        if is_direct && to.symlink_metadata().is_err() {
            fs::create_dir_all(to.parent().unwrap_or(top))?;
            files::copy(&source.top.join(path), &to)?;
        }
    }
    Ok(paths)
}

/// A carried file that holds the project's path would make tests run the project's code.
pub fn refuse_ways_back(top: &Path, carried: &[PathBuf], project: &Path) -> anyhow::Result<()> {
    let below = format!("{}/", project.display());
    let names_project = |text: &str| {
        let mut after = text.split(below.trim_end_matches('/')).skip(1);
        after.any(|rest| !rest.starts_with(|c: char| c.is_alphanumeric() || "-_.".contains(c)))
    };
    for path in carried {
        let leads_back = match fs::read_link(top.join(path)) {
            Ok(target) => target.starts_with(project),
            Err(_) => text::read_bytes(&top.join(path), MAX_SEARCHED_BYTES, "")
                .is_ok_and(|bytes| str::from_utf8(&bytes).is_ok_and(names_project)),
        };
        if leads_back {
            bail!(
                "the carried file {} holds the project's path, so tests in a copy would run the \
                 project's code; have `setup` under [isolation] make it in each copy",
                path.display()
            );
        }
    }
    Ok(())
}
