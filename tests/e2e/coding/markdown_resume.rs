//! `resume` of a Markdown plan whose file, or whose importer, has changed.

use super::repo::*;
use crate::support::fake_agent::Play;
use crate::support::{Ran, assert_has};

const TASK: &str = "implement@sonnet task_review@sonnet";

fn ids(ran: &Ran) -> Vec<String> {
    ran.report()["tasks"].as_object().unwrap().keys().cloned().collect()
}

/// The release that recorded it counted the items 1, 1.1, 1.2 and 2 as `task_1` to `task_4`. It
/// completed two of them, and the third's agent has asked a question.
fn paused_by_an_earlier_release(plays: impl IntoIterator<Item = Play>) -> Repo {
    Repo::recorded("checklist", plays)
}

const ANSWER: [&str; 5] = ["resume", "run", "--yes", "--answer", "q6ea41bf2d3=The small one"];

#[test]
fn a_run_that_an_earlier_release_numbered_repeats_no_task() {
    let repo = paused_by_an_earlier_release([tdd("c"), pass(), tdd("d"), pass(), pass()]);
    let ran = repo.planbox(&ANSWER).exits(0);
    assert_lacks(&ran.stderr, "runs again");
    assert_eq!(ids(&ran), ["approve", "task_1", "task_2", "task_3", "task_4", "review"]);
    assert_eq!(repo.calls(), format!("{TASK} {TASK} review-plan@sonnet"));
    assert_has_all(&repo.prompt(0), &["Add c", "The small one"]);
    assert_has(repo.prompt(2), "Add d");
    assert_has_all(&repo.prompt(4), &["Name it ${b}", "+code of a", "+code of d"]);
}

#[test]
fn an_edited_task_of_such_a_run_takes_the_id_of_no_other() {
    let repo = paused_by_an_earlier_release([tdd("c"), pass(), tdd("e"), pass(), pass()]);
    repo.commit_file("TODO.md", &repo.read("TODO.md").replace("Add d", "Add e"));
    let ran = repo.planbox(&ANSWER).exits(0);
    assert_eq!(ids(&ran), ["approve", "task_1", "task_2", "task_3", "task_2_new", "review"]);
    assert_eq!(repo.calls(), format!("{TASK} {TASK} review-plan@sonnet"));
    assert_has(repo.prompt(2), "Add e");
}

/// A run of `plan` that has completed its first task, and is blocked at its second.
fn blocked_at_b(plan: &str) -> Repo {
    let stuck = says("Status: BLOCKED\nBlockers: which b?");
    let repo = Repo::new([tdd("a"), pass(), stuck, tdd("b"), pass(), pass()]);
    repo.commit_file("plan.md", plan);
    repo.planbox(&["run", "plan.md", "--yes", "-i", "retries=1"]).exits(1);
    repo
}

#[track_caller]
fn assert_only_b_was_left(repo: &Repo) {
    assert_eq!(repo.calls(), format!("{TASK} implement@sonnet {TASK} review-plan@sonnet"));
    assert_has_all(&repo.prompt(5), &["Add a", "Add b", "+code of a"]);
}

#[test]
fn ticking_the_boxes_of_a_finished_task_does_not_run_it_again() {
    for plan in [
        "## Constraints\n- [ ] ASCII\n### Task 1: Add a\n- [ ] Test ${a}\n### Task 2: Add b\n",
        "## Tasks\n1. Add a\n2. Add b\n## Test Plan\n- [ ] a exists (task 1)\n",
        "- [ ] Add a\n  - [ ] Test a\n- [ ] Add b\n",
    ] {
        let repo = blocked_at_b(plan);
        let ticked = plan.replace("[ ]", "[x]").replace("[x] Add b", "[ ] Add b");
        repo.commit_file("plan.md", &ticked.replace('\n', "\r\n"));
        let ran = repo.planbox(&["resume"]).exits(0);
        assert_lacks(&ran.stderr, "runs again approve");
        assert_only_b_was_left(&repo);
    }
}

#[test]
fn a_ticked_task_stands_when_all_others_would_run_again() {
    let repo = blocked_at_b("- [ ] Add a\n- [ ] Add b\n");
    repo.commit_file("plan.md", "- [x] Add a\n- [ ] Add b\n\n## Approach\nSmall files.\n");
    repo.planbox(&["resume", "-i", "retries=2"]).exits(0);
    repo.planbox(&["resume"]).exits(0);
    assert_only_b_was_left(&repo);
    assert_has(repo.prompt(3), "Small files.");
}
