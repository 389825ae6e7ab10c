//! Runs that the first release paused stay on their record, and pay for no agent twice.

use super::repo::*;
use crate::support::assert_has;

/// It was paused after the first of two scopes, with the second worker blocked.
#[test]
fn plan_and_execute_does_not_plan_afresh() {
    let repo = Repo::recorded("scopes", [works(2, "b"), pass()]);
    // The record names the tree that holds the first worker's file.
    repo.sh("echo 'code of a' > a.txt; git add a.txt; git write-tree; git reset -q");
    let ran = repo.planbox(&["resume", "run", "--yes", "--answer", "q2a20ba0b87=fix"]).exits(0);
    assert_eq!(repo.calls(), "scope-fixer@sonnet scope-verifier@sonnet");
    assert_has(repo.prompt(0), "which b?");
    assert_eq!(repo.log(), ["Add a", "Add b"]);
    assert_lacks(&ran.stderr, "differs");
}

/// Its review failed once, and the second implementer has asked a question.
#[test]
fn execute_task_keeps_its_attempts_over_two_resumes() {
    let asks = says("Status: NEEDS_CONTEXT\nQuestions: In which words?");
    let mends = commits("fix: a", "a.txt", "more").and(done());
    let repo = Repo::recorded("task", [asks, mends, pass()]);
    let paused = repo.planbox(&["resume", "run", "--answer", "q7feba22500=A line"]).exits(3);
    let answer = format!("{}=Any", paused.result()["questions"][0]["id"].as_str().unwrap());
    let ran = repo.planbox(&["resume", "run", "--answer", &answer]).exits(0);
    assert_eq!(repo.calls(), "implement@sonnet implement@sonnet task_review@sonnet");
    assert_has_all(&repo.prompt(1), &["Say more", "Answer: A line", "Answer: Any"]);
    assert_has_all(&output(&ran), &["**Retries used:** 1/3", "**Tests:** red at"]);
}
