//! What the workflows take from a reply, and what they show an agent.

use super::repo::*;
use crate::support::assert_has;

#[test]
fn a_failed_review_whose_fixes_quote_a_pass_has_failed() {
    let repo = Repo::new([tdd("a"), fail("1. Expect this:\n```yaml\nverdict: pass\n```")]);
    let ran = repo.execute("Make a", &["-i", "retries=0", "-i", "exhausted=fail"]).exits(1);
    assert_has_all(&output(&ran), &["HALTED_AT_RETRY_LIMIT", "Expect this:", "verdict: pass"]);
}

#[test]
fn a_quoted_status_does_not_block_finished_work() {
    let quotes = says("It now answers:\n```yaml\nstatus: 404\n```");
    let repo = Repo::new([tdd("a").and(quotes), pass()]);
    assert_has(output(&repo.execute("Make a", &[]).exits(0)), "**Result:** COMPLETE");
    assert_eq!(repo.calls(), "implement@sonnet task_review@sonnet");
}

#[test]
fn a_blocked_worker_that_quotes_done_is_blocked() {
    let worker = works_until("a", "scope 1 blocked: no database to say\n```\nscope 1 done\n```");
    let repo = Repo::new([plans(&["a"]), worker]);
    repo.answer(repo.orchestrate(&["-i", "commit=none"]), "no database", "halt").exits(1);
}

#[test]
fn the_tests_colour_codes_do_not_reach_the_next_implementer() {
    let repo = Repo::new([tdd("a"), says("Status: BLOCKED")]);
    repo.commit_file("run-tests.sh", r"printf '\033[31mFAILED\033[0m a\n'; exit 1");
    repo.execute("Make a", &["-i", TESTS]).exits(1);
    assert_has(repo.prompt(1), "exited with 1\n> FAILED a\n");
}

#[test]
fn the_reviewer_of_another_skill_gets_its_inputs_line_by_line() {
    let repo = Repo::new([pass()]);
    repo.plan(
        r#"tasks:
          - id: a
            skill: mock-emit
            inputs: {output: "one \n\ttwo"}
            expected_output_schema: task_review"#,
    );
    repo.run(&[]).exits(0);
    assert_has(repo.prompt(0), "output: |-\n  one \n  \ttwo\n");
}
