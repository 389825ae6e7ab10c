//! What `tdd_commits` believes: git and the test runner, never the agent.

use super::repo::*;
use crate::support::assert_has;
use crate::support::fake_agent::Play;

/// The report of a task whose implementer does `play`, and whose reviewer passes anything.
#[track_caller]
fn report(play: Play, text: &str, code: i32) -> String {
    let repo = Repo::new([play.and(done()), pass()]);
    let ran = repo.execute(text, &["-i", TESTS]).exits(code);
    // Work that `tdd_commits` has blocked is not reviewed.
    let review = if code == 0 { " task_review@sonnet" } else { "" };
    assert_eq!(repo.calls(), format!("implement@sonnet{review}"));
    output(&ran)
}

#[test]
fn the_report_quotes_the_red_run_and_the_repository_keeps_no_trace() {
    let scoped = commits("test(ui): a", "tests/a.sh", "echo; echo \"\tno a\"; test -e a.txt");
    let tidy = commits("refactor: a", "a.txt", "tidy");
    let repo = Repo::new([scoped.and(green("a")).and(tidy).and(done()), pass()]);
    let ran = repo.execute("Make a", &["-i", TESTS]).exits(0);
    let [red, green] =
        ["HEAD~2", "HEAD"].map(|it| repo.sh(&format!("git rev-parse --short=7 {it}")));
    let evidence = format!(
        "**Tests:** red at {red}, then green at {green}. The red run: \
         `sh run-tests.sh` exited with 1\n  >\n  >     no a\n  > FAILED tests/a.sh\n"
    );
    assert_has_all(&output(&ran), &[&evidence, "**Concerns:** None"]);
    assert_has(&ran.stdout, "output: |\n  ## Task:");
    assert_eq!(
        repo.sh("git worktree list | wc -l; git stash list; git status --porcelain").trim(),
        "1"
    );
}

#[test]
fn done_with_no_commits_is_blocked_whatever_earlier_tasks_committed() {
    let repo = Repo::new([writes("a.txt", "code").and(done()), pass()]);
    repo.sh("git commit -qm 'test: old' --allow-empty; git commit -qm 'feat: old' --allow-empty");
    let ran = repo.execute("Make a", &[]).exits(1);
    assert_eq!(repo.calls(), "implement@sonnet task_review@sonnet");
    assert_has_all(&output(&ran), &["**Result:** BLOCKED", "neither a `test:` nor a `feat:`"]);
    assert_eq!(repo.status(), "?? a.txt");
}

#[test]
fn a_test_that_never_failed_is_caught_and_can_be_mended() {
    let vacuous = commits("test: a", "tests/a.sh", "true").and(green("a")).and(done());
    let repo = Repo::new([vacuous, tdd("b"), pass()]);
    let ran = repo.execute("Make a", &["-i", TESTS]).exits(0);
    assert_eq!(repo.calls(), "implement@sonnet implement@opus task_review@sonnet");
    assert_has_all(&repo.prompt(1), &["The tests never failed", "exited with 0"]);
    assert_has_all(&output(&ran), &["**Retries used:** 1/3", "FAILED tests/b.sh"]);
}

#[test]
fn tests_that_are_red_at_the_head_are_caught_even_if_green_in_the_tree() {
    let forgets = red("a").and(green("b")).and(writes("a.txt", "never committed")).and(done());
    let repo = Repo::new([forgets, pass()]);
    let ran = repo.execute("Make a", &["-i", TESTS, "-i", "retries=0", "-i", "exhausted=fail"]);
    let issues = ["HALTED_AT_RETRY_LIMIT", "fail in a clean checkout", "> FAILED tests/a.sh"];
    assert_has_all(&output(&ran.exits(1)), &issues);
    repo.sh("sh run-tests.sh");
}

#[test]
fn one_commit_or_the_wrong_order_is_a_concern() {
    let only_feat = report(green("a"), "Make a", 0);
    assert_has_all(&only_feat, &["but no `test:` commit", "**Tests:** green at"]);
    let only_test = red("a").and(commits("fix: a", "a.txt", "code"));
    assert_has(report(only_test, "Make a", 0), "but no `feat:` commit");

    let repo = Repo::new([green("a").and(red("a")).and(done()), pass()]);
    assert_has(output(&repo.execute("Make a", &[]).exits(0)), "comes before the `test:` commit");
}

#[test]
fn a_task_that_only_verifies_needs_no_commit_unless_it_changed_something() {
    let text = "Look around\n- Files: none";
    assert_has(report(Play::default(), text, 0), "**Concerns:** the task only verifies");
    assert_has(report(writes("a.txt", "code"), text, 1), "**Result:** BLOCKED");
}

#[test]
fn a_weakened_test_and_loose_changes_are_concerns() {
    let cheats = red("a").and(commits("feat: a", "tests/a.sh", "true")).and(writes("loose", "x"));
    let concerns = ["after their `test:` commit: tests/a.sh", "left uncommitted: loose"];
    assert_has_all(&report(cheats, "Make a", 0), &concerns);
}

#[test]
fn a_rewritten_history_is_blocked() {
    let amends = Play::sh("git commit -q --amend -m 'test: mine now'").and(green("a"));
    assert_has_all(&report(amends, "Make a", 1), &["**Result:** BLOCKED", "history was rewritten"]);
}

#[test]
fn a_missing_test_runner_costs_no_agent() {
    let repo = Repo::new([]);
    let ran = repo.execute("Make a", &["-i", "test_command=absent -q", "--allow", "run:absent"]);
    assert_has(output(&ran.exits(1)), "cannot run test_command");
    assert_eq!(repo.calls(), "");
}

#[test]
fn a_test_runner_that_the_task_did_not_write_costs_no_retry() {
    let repo = Repo::new([tdd("a")]);
    let ran = repo.execute("Make a", &["-i", "test_command=./absent", "--allow", "run:./absent"]);
    assert_has_all(&output(&ran.exits(1)), &["cannot run test_command", "0/3"]);
}
