//! What git leaves in the scratch folder or in a copy when it is killed.

use super::repo::*;
use crate::support::{assert_has, wait_until};

/// Kills the call and two resumes, each once `git SUBCOMMAND` has done `half` of its work.
fn kill_three_times(repo: &Repo, call: &[&str], subcommand: &str, half: &str) {
    let git = repo.sh("command -v git");
    let reached = repo.outside.join("reached");
    let grant = format!("write:{}/**", repo.outside.display());
    let call = &[call, &["--allow", &grant]].concat()[..];
    // It hangs only where the real git has succeeded, and so has found nothing in its way.
    let script = format!(
        r#"case " $* " in *" {subcommand} "*) ;; *) exec {git} "$@" ;; esac
        {git} "$@" || exit
        {half}
        touch {}; exec sleep 600"#,
        reached.display()
    );
    let wrapper = repo.home.join("bin/git");
    repo.script(&wrapper, &script);
    for args in [call, &["resume"], &["resume"]] {
        let mut run = repo.command(args).spawn().unwrap();
        wait_until("git hangs", || reached.exists());
        run.kill().unwrap();
        run.wait().unwrap();
        std::fs::remove_file(&reached).unwrap();
    }
    std::fs::remove_file(wrapper).unwrap();
}

#[test]
fn kills_while_the_tests_run_in_a_copy_do_not_block_the_task() {
    let repo = Repo::new([tdd("a"), pass()]);
    // Only the task's own test starts `git describe`, so the trial is over by then.
    repo.commit_file(
        "run-tests.sh",
        "[ -e tests/a.sh ] || exit 0; git describe --always; sh tests/a.sh",
    );
    let call = ["call", "execute-task", "Add a | Make a | none | none", "-i", TESTS];
    kill_three_times(&repo, &call, "describe", "touch .git/index.lock; echo half > a.txt");
    assert_has(output(&repo.planbox(&["resume"]).exits(0)), "**Tests:** red at");
    assert_eq!(repo.calls(), "implement@sonnet task_review@sonnet");
}

#[test]
fn kills_that_leave_an_index_locked_do_not_stop_the_commit() {
    for subcommand in ["read-tree", "commit"] {
        let repo = Repo::new([plans(&["a"]), works(1, "a"), pass()]);
        let call = ["call", "plan-and-execute", "Make letters", "--yes", "-i", "commit=single"];
        let undo = if subcommand == "commit" { "git update-ref HEAD HEAD~;" } else { "" };
        let half = format!(r#"{undo} touch "$GIT_INDEX_FILE.lock""#);
        kill_three_times(&repo, &call, subcommand, &half);
        repo.planbox(&["resume"]).exits(0);
        assert_eq!((repo.log(), repo.status()), (vec!["Make the letters".into()], String::new()));
    }
}
