//! Trees, commits and checkouts, made in the scratch folder and not in the user's index.

use std::sync::atomic::{AtomicU32, Ordering};

use planbox_sdk::process::Command;
use planbox_sdk::{Result, context};

use super::{Change, git, output};

/// Runs `work` on a new path. A run that was killed in the middle of it may have left a lock or
/// half a folder there, so a failure gets one more try on another.
fn in_scratch<T>(work: impl Fn(&str) -> Result<T>) -> Result<T> {
    work(&new_path()).or_else(|_| work(&new_path()))
}

fn new_path() -> String {
    static USED: AtomicU32 = AtomicU32::new(0);
    format!("{}/{}-{}", context::scratch(), context::name(), USED.fetch_add(1, Ordering::Relaxed))
}

fn on_index(index: &str, arguments: &[&str]) -> Command {
    git(arguments).env("GIT_INDEX_FILE", index)
}

/// Stores the tree of `commit`, with `paths` as they are in the work tree.
pub(super) fn tree_with(commit: &str, paths: &[String]) -> Result<String> {
    if paths.is_empty() {
        return Ok(commit.to_owned());
    }
    in_scratch(|index| {
        output(&on_index(index, &["read-tree", commit]))?;
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        output(&on_index(index, &update).stdin(paths.join("\0") + "\0"))?;
        Ok(output(&on_index(index, &["write-tree"]))?.trim().to_owned())
    })
}

/// Commits `changes` and nothing else, whatever is staged. Of two for one path, the later counts.
pub fn commit(changes: &[Change], message: &str) -> Result<()> {
    const SET_ENTRIES: [&str; 3] = ["update-index", "-z", "--index-info"];
    if changes.is_empty() {
        return Ok(());
    }
    let entry = |Change { path, mode, object }: &Change| format!("{mode} {object}\t{path}\0");
    let entries: String = changes.iter().map(entry).collect();
    let index = in_scratch(|index| {
        output(&on_index(index, &["read-tree", "HEAD"]))?;
        output(&on_index(index, &SET_ENTRIES).stdin(&entries))?;
        Ok(index.to_owned())
    })?;
    let message = message.replace(|c: char| c.is_control() && c != '\n', " ");
    let commit = on_index(&index, &["commit", "--quiet", "--cleanup=whitespace", "--file=-"]);
    // A resume repeats a commit whose end was not recorded. Git refuses it, as the head has it all.
    if let Err(error) = output(&commit.stdin(message))
        && !on_index(&index, &["diff-index", "--cached", "--quiet", "HEAD"]).run()?.success()
    {
        return Err(error);
    }
    output(&git(&SET_ENTRIES).stdin(entries)).map(drop)
}

/// A throw-away work tree of `commit`. As a clone it leaves no trace in the user's repository.
pub fn check_out(commit: &str) -> Result<String> {
    in_scratch(|folder| {
        output(&git(&[
            "clone",
            "--quiet",
            "--shared",
            "--no-checkout",
            "--template=",
            ".",
            folder,
        ]))?;
        output(&git(&["-C", folder, "checkout", "--quiet", "--detach", commit]))?;
        Ok(folder.to_owned())
    })
}
