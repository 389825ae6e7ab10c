//! The coding workflows in a private copy of the project.

use super::repo::*;
use crate::support::assert_has;
use crate::support::fake_agent::Play;

const EXECUTE: &str = "tasks:
  - id: a
    skill: execute-task
    isolate: true
    inputs: {arguments: Add a | Make a | none | none, test_command: sh run-tests.sh}";

const LETTERS: &str = "tasks:
  - id: a
    skill: plan-and-execute
    isolate: true
    inputs: {goal: Make letters, commit: per-scope, test_command: sh run-tests.sh}";

fn two_scopes() -> Repo {
    Repo::new([plans(&["a", "b"]), works(1, "a"), works(2, "b"), pass()])
}

#[test]
fn kept_work_still_counts_after_it_was_rebased() {
    let stuck = red("a").and(writes("a.txt", "half")).and(says("Status: BLOCKED"));
    let repo = Repo::new([stuck, green("a").and(done()), pass()]);
    repo.commit_plan(EXECUTE);
    // Such a copy asks about failing tests, but must not take the kept red commit for those.
    repo.isolation("same_path = false");
    repo.run(&[]).exits(1);
    assert_eq!((repo.log(), repo.status()), (vec![], String::new()));

    repo.sh("echo x > x.txt; git add x.txt; git commit -qm 'feat: another'");
    let ran = repo.planbox(&["resume"]).exits(0);
    assert_has_all(&repo.prompt(1), &[" test: a\n", "stage or commit: None"]);
    assert_lacks(&repo.prompt(1), "feat: another");
    let report = ["**Changed files:** a.txt, tests/a.sh\n**Concerns:** None", "**Tests:** red at"];
    assert_has_all(&ran.read("artefacts/a.txt"), &report);
    assert_eq!(repo.log(), ["feat: another", "test: a", "feat: a"]);
}

#[test]
fn implement_alone_keeps_its_commits_on_a_retry_and_loses_them_on_a_fresh_one() {
    let mends = commits("fix: a", "a.txt", "better").and(done());
    let policies: [(_, Play, _); 2] = [
        ("retry", mends, " feat: a\n"),
        ("{policy: probe, decision: retry, fresh: true}", tdd("a"), "to build on:\nNone"),
    ];
    for (policy, second, commits) in policies {
        let repo = Repo::new([tdd("a"), fail("Say more"), second, pass()]);
        repo.install("probe");
        repo.sh("git add plugins");
        repo.commit_plan(&format!(
            "tasks: [{{id: a, skill: implement, isolate: true, inputs: {{title: Add a, text: a}}}}]\n\
             validation: [{{task_output: '${{a}}', schema: task_review, on_fail: {policy}}}]"
        ));
        repo.run(&[]).exits(0);
        assert_has(repo.prompt(2), commits);
        assert_eq!(repo.log()[..2], ["test: a", "feat: a"]);
    }
}

#[test]
fn plan_and_execute_lands_its_commits() {
    let repo = two_scopes();
    repo.commit_plan(LETTERS);
    let paused = repo.run(&[]);
    repo.sh("echo x > x.txt; git add x.txt; git commit -qm Meanwhile");
    repo.answer(paused, "Write a.txt", "yes").exits(0);
    assert_eq!(repo.log(), ["Meanwhile", "Add a", "Add b"]);
    assert_eq!((repo.status(), repo.read("b.txt")), (String::new(), "code of b\n".into()));
}

#[test]
fn a_halted_plan_and_execute_leaves_the_project_as_it_was() {
    let repo = Repo::new([plans(&["a"]), works_until("a", "scope 1 blocked: no database")]);
    repo.commit_plan(LETTERS);
    let ran = repo.answer(repo.run(&["--yes"]), "no database", "halt").exits(1);
    assert_has(&ran.task("a")["reason"], "`planbox diff` shows the work");
    assert_eq!(repo.status(), "");
    assert_has(repo.planbox(&["diff"]).exits(0).stdout, "+code of a");
}

#[test]
fn plan_and_execute_works_on_a_branch() {
    let repo = two_scopes();
    repo.write("notes.txt", "mine\n");
    repo.orchestrate(&["--branch", "letters", "-i", "commit=per-scope", "-i", TESTS]).exits(0);
    assert_eq!((repo.log(), repo.status()), (vec![], " M notes.txt".into()));
    assert_eq!(repo.sh("git log --reverse --format=%s HEAD..letters"), "Add a\nAdd b");
}
