//! The commits of `plan-and-execute`: only this run's files, and each only once.

use std::process::Child;

use super::repo::*;
use super::scopes::roles;
use crate::support::fake_agent::Play;
use crate::support::{assert_has, wait_until};

#[test]
fn one_commit_holds_this_runs_files_and_neither_the_users_nor_the_verifiers() {
    let reshapes =
        Play::sh("rm run-tests.sh; mkdir run-tests.sh; touch 'run-tests.sh/*é'; ln -s a.txt link");
    let litters = writes("coverage.out", "x").and(pass());
    let repo = Repo::new([plans(&["a", "b"]), works(1, "a"), reshapes.and(works(2, "b")), litters]);
    repo.sh("echo staged >> notes.txt; git add notes.txt; echo mine > draft.txt");
    let paused = repo.answer(repo.orchestrate(&[]), "draft.txt, notes.txt", "continue");
    let paused = repo.answer(paused, "Commit the work", "yes");
    repo.answer(paused, "5 files changed", "single").exits(0);

    let commit = repo.sh("git -c core.quotepath=off show --no-renames --name-status --format=%B");
    let files = "A\ta.txt\nA\tb.txt\nA\tlink\nD\trun-tests.sh\nA\trun-tests.sh/*é";
    assert_eq!(commit, format!("Make the letters\n\n- Add a\n- Add b\n\n\n{files}"));
    assert_eq!(repo.status(), "M  notes.txt\n?? coverage.out\n?? draft.txt");
}

#[test]
fn each_scopes_commit_holds_a_shared_file_as_that_scope_left_it() {
    let second = writes("a.txt", "changed by b").and(works(2, "b"));
    let repo = Repo::new([plans(&["a", "b"]), works(1, "a"), second, pass()]);
    repo.orchestrate(&["-i", "commit=per-scope"]).exits(0);
    assert_eq!(repo.sh("git show HEAD~:a.txt HEAD:a.txt"), "code of a\nchanged by b");
    assert_eq!(repo.status(), "");
}

#[test]
fn a_file_that_the_user_changed_too_is_never_committed() {
    for (answer, committed) in [("others", "a.txt"), ("nothing", "")] {
        let worker =
            Play::sh("echo worker >> notes.txt").and(writes("b.txt", "b")).and(works(1, "a"));
        let repo = Repo::new([plans(&["a"]), worker, pass()]);
        repo.write("notes.txt", "mine\n");
        let paused = repo.answer(repo.orchestrate(&[]), "notes.txt", "continue");
        let paused = repo.answer(paused, "Commit the work", "yes");
        repo.write("b.txt", "edited while the run waited\n");
        let paused = repo.answer(paused, "3 files changed", "single");
        repo.answer(paused, "stay uncommitted: b.txt, notes.txt", answer).exits(0);
        assert_eq!(repo.sh("git diff --name-only :/Start HEAD"), committed);
        assert_eq!(repo.read("notes.txt"), "mine\nworker\n");
    }
}

#[test]
fn what_a_worker_has_committed_itself_is_not_undone() {
    let second = commits("Mine", "a.txt", "changed by b").and(works(2, "b"));
    let repo = Repo::new([plans(&["a", "b"]), works(1, "a"), second, pass()]);
    let ran = repo.orchestrate(&["-i", "commit=per-scope"]).exits(0);
    assert_has(&ran.task("call")["concerns"], "made commits of its own");
    assert_eq!(repo.log(), ["Mine", "Make the letters"]);
    assert_eq!(repo.sh("git show --name-only --format=; git status --porcelain"), "b.txt");
}

#[test]
fn a_commit_that_a_hook_refuses_can_be_retried() {
    let repo = Repo::new([plans(&["a"]), works(1, "a"), pass()]);
    repo.script(".git/hooks/pre-commit", "echo 'lint failed'; exit 1");
    let paused = repo.orchestrate(&["-i", "commit=single"]);
    assert_eq!(repo.status(), "?? a.txt");
    repo.sh("rm .git/hooks/pre-commit");
    repo.answer(paused, "lint failed", "retry").exits(0);
    assert_eq!((roles(&repo), repo.log().len()), ("planner worker verifier".into(), 1));
}

/// Hangs the first time that it is reached.
const HANG: &str = "if mkdir .git/reached 2>/dev/null; then sleep 600; fi";

fn kill_when_it_hangs(repo: &Repo, mut run: Child) {
    wait_until("it hangs", || repo.root.join(".git/reached").exists());
    run.kill().unwrap();
    run.wait().unwrap();
}

#[test]
fn killed_in_the_third_scope_and_again_in_a_commit_it_repeats_nothing() {
    let (start, end) =
        ([plans(&["a", "b", "c"]), works(1, "a"), works(2, "b")], [works(3, "c"), pass()]);
    let hangs = writes("half.txt", "begun").then(HANG);
    let repo = Repo::new(start.into_iter().chain([hangs]).chain(end));
    let call = ["call", "plan-and-execute", "Make letters", "--yes", "-i", "commit=per-scope"];
    kill_when_it_hangs(&repo, repo.command(&call).spawn().unwrap());

    // By this hook the commit is made, but the journal does not know.
    repo.sh("rm -r .git/reached");
    repo.script(".git/hooks/post-commit", HANG);
    kill_when_it_hangs(&repo, repo.command(&["resume"]).spawn().unwrap());
    assert_eq!(repo.log(), ["Add a"]);

    repo.planbox(&["resume"]).exits(0);
    assert_eq!(roles(&repo), "planner worker worker worker worker verifier");
    assert_has(repo.prompt(4), "# Scope 3: c");
    assert_eq!(repo.log(), ["Add a", "Add b", "Add c"]);
    assert_eq!(
        repo.sh("git show --name-only --format=; git status --porcelain"),
        "c.txt\nhalf.txt"
    );
}
