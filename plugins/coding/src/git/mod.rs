//! The project's repository. Nothing here changes a file in the work tree.

mod author;
mod copy;
mod history;
mod index;
mod state;

use anstream::adapter::strip_str;
use planbox_sdk::process::{Command, Finished};
use planbox_sdk::{Error, Result, context};

pub use author::{require_identity, require_signing};
pub use copy::{Place, ignored_outside_copies, is_ignored, place};
pub use history::{
    Change, Commit, ancestor, changed_paths, changes, commits_since, latest_stamps, patch, short,
};
pub use index::commit;
pub use state::State;

fn git(arguments: &[&str]) -> Command {
    // Otherwise even `status` locks the user's index, and a kill could leave that lock behind.
    Command::new(["git"].iter().chain(arguments).copied()).env("GIT_OPTIONAL_LOCKS", "0")
}

/// All that `command` prints. Any other ending than success is an error.
fn output(command: &Command) -> Result<String> {
    printed(&command.run()?)
}

fn printed(finished: &Finished) -> Result<String> {
    if !finished.success() {
        // A hook may write in colour.
        let said = strip_str(&(finished.stderr_text() + &finished.stdout_text())).to_string();
        return Err(Error::failed(format!("git failed: {}", said.trim())));
    }
    if finished.truncated {
        return Err(Error::new("limit", "git printed too much; raise limits.output_size"));
    }
    Ok(finished.stdout_text())
}

/// Fails unless the project is the top of a work tree whose repository programs can write.
pub fn require_repository() -> Result<()> {
    let root = context::project_root();
    let found = git(&["rev-parse", "--show-toplevel", "--git-common-dir"]).run()?;
    let places = found.stdout_text();
    let Some((top, store)) = places.trim_end().split_once('\n').filter(|_| found.success()) else {
        return Err(Error::invalid(format!(
            "{root} is not a git repository; run `git init` there and make a first commit ({})",
            found.stderr_text().trim()
        )));
    };
    if top != root {
        return Err(Error::invalid(format!(
            "the project must be the top of its repository; run planbox in {top}"
        )));
    }
    // A linked work tree keeps its history outside the project, where programs are confined.
    let trial = git(&["hash-object", "-w", "--stdin"]).stdin(context::scratch());
    if store.starts_with('/') && !trial.run()?.success() {
        return Err(Error::new(
            "denied",
            format!("the repository lies outside the project; add --allow 'write:{store}'"),
        ));
    }
    Ok(())
}
