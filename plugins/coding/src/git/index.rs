//! Trees and commits, made in the scratch folder and not in the user's index.

use std::sync::atomic::{AtomicU32, Ordering};

use planbox_sdk::process::Command;
use planbox_sdk::{Error, Result, context, files};

use super::{Change, git, output, printed};
use crate::added::Added;

/// The code of an error for which a killed run is to blame.
const LEFTOVER: &str = "leftover";

/// What a refusal means in a record that holds no look at the lock.
#[derive(Clone, Copy, PartialEq)]
enum Assumed {
    Locked,
    Free,
}

/// Runs `work` on a new path. A resume repeats the step that a kill interrupted, on the same path,
/// and may find a lock there. So each kill can cost one more path.
fn in_scratch<T>(work: impl Fn(&str) -> Result<T>) -> Result<T> {
    loop {
        match work(&new_path()) {
            Err(error) if error.code == LEFTOVER => {}
            result => return result,
        }
    }
}

/// One step of such work on `index`. Git clears up after its own failures, so if it refuses and
/// the index is locked, an earlier git was killed.
fn step(command: &Command, index: &str, assumes: Assumed) -> Result<String> {
    const FATAL: i32 = 128;
    let (finished, lock) = (command.run()?, format!("{index}.lock"));
    let is_locked = || match Added::LockCheck.applies() {
        true => files::stat(&lock).map(|found| found.is_some()),
        false => Ok(assumes == Assumed::Locked),
    };
    if finished.exit_code == Some(FATAL) && is_locked()? {
        return Err(Error::new(LEFTOVER, format!("a killed run left {lock}")));
    }
    printed(&finished)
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
        step(&on_index(index, &["read-tree", commit]), index, Assumed::Locked)?;
        let update = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        step(&on_index(index, &update).stdin(paths.join("\0") + "\0"), index, Assumed::Locked)?;
        Ok(step(&on_index(index, &["write-tree"]), index, Assumed::Locked)?.trim().to_owned())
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
    let message = message.replace(|c: char| c.is_control() && c != '\n', " ");
    in_scratch(|index| {
        step(&on_index(index, &["read-tree", "HEAD"]), index, Assumed::Locked)?;
        step(&on_index(index, &SET_ENTRIES).stdin(&entries), index, Assumed::Locked)?;
        let commit = on_index(index, &["commit", "--quiet", "--cleanup=whitespace", "--file=-"]);
        // A resume repeats a commit whose end was not recorded. Git refuses it, as the head has it all.
        if let Err(error) = step(&commit.stdin(&message), index, Assumed::Free)
            && !on_index(index, &["diff-index", "--cached", "--quiet", "HEAD"]).run()?.success()
        {
            return Err(error);
        }
        Ok(())
    })?;
    output(&git(&SET_ENTRIES).stdin(entries)).map(drop)
}
