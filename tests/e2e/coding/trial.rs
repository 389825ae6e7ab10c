//! The tests are tried in a copy before any model is paid, and run before the reviewer is.

use super::repo::*;
use crate::support::fake_agent::Play;
use crate::support::{Ran, assert_has};

/// Its tests need the ignored file `deps/lib.sh`, and copies have paths of their own.
fn with_ignored_dependency(plays: impl IntoIterator<Item = Play>, isolation: &str) -> Repo {
    let repo = Repo::new(plays);
    repo.write("deps/lib.sh", "true\n").write(".gitignore", "deps/\n");
    repo.write("tests/lib.sh", ". ./deps/lib.sh\n").write("plan.md", "- [ ] Add a\n");
    repo.sh("git add .; git commit -qm Start");
    repo.isolation(&format!("same_path = false\n{isolation}"));
    repo
}

/// How often the run's journal says that the tests ran in a copy.
fn runs_in_copies(ran: &Ran) -> usize {
    let marks = [r#""event":"effect""#, r#""run-tests.sh"]"#, r#""commit":"#];
    let journal = ran.read("journal.jsonl");
    journal.lines().filter(|line| marks.iter().all(|mark| line.contains(mark))).count()
}

#[test]
fn tests_that_pass_only_in_the_project_stop_the_task_until_the_copy_has_what_they_need() {
    let repo = with_ignored_dependency([tdd("a"), pass()], "");
    let said = output(&repo.execute("Make a", &["-i", TESTS]).exits(1));
    let parts = [
        "In the project: `sh run-tests.sh` exited with 0",
        "> FAILED tests/lib.sh",
        "The copy lacks these ignored paths: deps/\n",
        "[isolation]",
        "`setup`",
        "`carry`",
    ];
    assert_has_all(&said, &parts);
    assert_eq!(repo.calls(), "");

    repo.isolation("same_path = false\ncarry = ['deps/**']");
    assert_has(output(&repo.planbox(&["resume"]).exits(0)), "**Tests:** red at");
}

#[test]
fn a_markdown_plan_stops_before_it_asks_for_approval() {
    let repo = with_ignored_dependency([], "");
    for parallel in ["parallel=false", "parallel=true"] {
        let ran = repo.planbox(&["run", "plan.md", "-i", TESTS, "-i", parallel]).exits(1);
        assert_has(&ran.task("approve")["reason"], "lacks these ignored paths: deps/");
    }
}

#[test]
fn a_markdown_plan_tries_the_tests_once_for_all_its_tasks() {
    let repo = Repo::new([tdd("a"), pass(), tdd("b"), pass(), pass()]);
    repo.commit_file("plan.md", "- [ ] Add a\n- [ ] Add b\n");
    let ran = repo.planbox(&["run", "plan.md", "--yes", "-i", TESTS]).exits(0);
    assert_eq!(runs_in_copies(&ran), 1 + 2 * 2);
}

#[test]
fn a_failing_setup_stops_the_task() {
    let repo = with_ignored_dependency([], "setup = ['sh', '-c', 'echo no mirror >&2; exit 7']");
    assert_has_all(
        &output(&repo.execute("Make a", &["-i", TESTS]).exits(1)),
        &["setup", "no mirror"],
    );
    assert_eq!(repo.calls(), "");
}

#[test]
fn tests_that_fail_in_another_way_in_the_copy_stop_the_task() {
    let repo = with_ignored_dependency([], "");
    repo.commit_file("run-tests.sh", "test -e deps/lib.sh || exit 2; exit 1");
    let said = output(&repo.execute("Make a", &["-i", TESTS]).exits(1));
    assert_has_all(&said, &["project: `sh run-tests.sh` exited with 1", "exited with 2"]);
    assert_eq!(repo.calls(), "");
}

#[test]
fn an_uncommitted_test_runner_is_named() {
    let repo = Repo::new([]);
    repo.script("test.sh", "true");
    let paused =
        repo.execute("Make a", &["-i", "test_command=./test.sh", "--allow", "run:./test.sh"]);
    let said = output(&repo.answer(paused, "test.sh", "continue").exits(1));
    assert_has_all(
        &said,
        &["cannot run test_command", "commit those that the tests need: test.sh"],
    );
}

#[test]
fn tests_that_fail_alike_in_the_project_do_not_stop_the_task() {
    let repo = Repo::new([red("b").and(green("a")).and(green("b")).and(done()), pass()]);
    repo.commit_file("tests/a.sh", "test -e a.txt");
    assert_has(output(&repo.execute("Make a", &["-i", TESTS]).exits(0)), "**Tests:** red at");
}

#[test]
fn the_task_may_write_the_test_runner() {
    let runner = Play::sh("printf '#!/bin/sh\\nsh run-tests.sh\\n' > test.sh; chmod +x test.sh")
        .then("git add test.sh; git commit -qm 'chore: runner'");
    let repo = Repo::new([runner.and(tdd("a")), pass()]);
    let ran = repo.execute("Make a", &["-i", "test_command=./test.sh", "--allow", "run:./test.sh"]);
    assert_has(output(&ran.exits(0)), "**Tests:** red at");
}

#[test]
fn a_runner_that_changes_to_its_own_folder_does_not_hide_a_red_commit() {
    let forgets = red("a").and(green("b")).and(writes("a.txt", "never committed")).and(done());
    for (play, code, part) in [(forgets, 1, "fail in a clean checkout"), (tdd("a"), 0, "red at")] {
        let repo = Repo::new([play, pass()]);
        repo.script("test.sh", "cd \"$(dirname \"$0\")\" && exec sh run-tests.sh");
        repo.sh("git add test.sh; git commit -qm Start");
        let once = ["-i", "retries=0", "-i", "exhausted=fail", "--allow", "run:./test.sh"];
        let ran = repo.execute("Make a", &[&once[..], &["-i", "test_command=./test.sh"]].concat());
        assert_has(output(&ran.exits(code)), part);
    }
}

#[test]
fn no_reviewer_is_paid_for_work_whose_tests_fail() {
    let repo = Repo::new([red("a").and(green("b")).and(done()), green("a").and(done()), pass()]);
    repo.execute("Make a", &["-i", TESTS]).exits(0);
    assert_eq!(repo.calls(), "implement@sonnet implement@opus task_review@sonnet");
}

#[test]
fn a_task_in_a_copy_that_cannot_see_the_project_asks_before_it_pays() {
    let inputs = [
        "skill: execute-task, inputs: {arguments: Add a | Make a | none | none,",
        "skill: plan-and-execute, inputs: {goal: Make letters,",
    ];
    for task in inputs {
        let repo = with_ignored_dependency([], "");
        repo.commit_plan(&format!(
            "tasks: [{{id: a, isolate: true, {task} test_command: sh run-tests.sh}}}}]"
        ));
        let ran = repo.answer(repo.run(&[]), "set `setup`", "halt").exits(1);
        assert_has(&ran.task("a")["reason"], "FAILED tests/lib.sh");
        assert_eq!(repo.calls(), "");
    }
}
