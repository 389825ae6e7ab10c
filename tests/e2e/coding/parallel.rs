//! Markdown plans under `-i parallel=true`.

use std::iter::repeat_n;

use serde_json::{Value, json};

use super::repo::*;
use crate::support::fake_agent::Play;
use crate::support::{Ran, assert_has};

/// Agents come in any order, so each reads its task's name from its prompt. Reviewers pass all.
/// An implementer does `first`, and then commits a test and the code for `$name`.
fn with_plan(plan: &str, first: &str) -> Repo {
    let play = Play::sh(&format!(
        r#"[ "$PLANBOX_PLUGIN" = implement ] || {{ echo 'Verdict: PASS'; exit; }}
        name=$(sed -n 's/^# Task: .*Add \([a-z0-9]*\).*/\1/p' "$here/prompt")
        meet() {{ : > "$home/$name"; until [ -e "$home/$1" ]; do sleep 0.02; done; }}
        mkdir -p tests
        {first}
        echo "test -e $name.txt" >> "tests/$name.sh"; git add tests; git commit -qm "test: $name"
        echo "code of $name" > "$name.txt"; git add -- . ':!draft.txt'; git commit -qm "feat: $name"
        echo 'Status: DONE'"#
    ));
    let repo = Repo::new(repeat_n(play, 40));
    repo.commit_file("plan.md", plan);
    repo
}

fn run(repo: &Repo, args: &[&str]) -> Ran {
    let run = ["run", "plan.md", "--yes", "-j", "16", "-i", "parallel=true", "-i", TESTS];
    repo.planbox(&[&run, args].concat())
}

fn implementers(repo: &Repo) -> usize {
    repo.calls().matches("implement@").count()
}

/// The history is linear, and holds a `test:` and then a `feat:` commit for each of `names`.
#[track_caller]
fn assert_landed(repo: &Repo, names: &[&str]) {
    let log = repo.log();
    let mut pairs: Vec<_> = log.chunks(2).map(|pair| pair.join(", ")).collect();
    pairs.sort();
    let expected: Vec<_> = names.iter().map(|it| format!("test: {it}, feat: {it}")).collect();
    assert_eq!(pairs, expected);
    assert_eq!(repo.sh("git rev-list --merges HEAD; git status --porcelain; sh run-tests.sh"), "");
}

#[test]
fn independent_tasks_work_at_once_and_a_dependent_sees_their_commits() {
    let plan = "- [ ] [P] Add a\n- [ ] [P] Add b\n- [ ] Add c\n";
    let first = "case $name in a) meet b ;; b) meet a ;; c) cat a.txt b.txt > seen || exit ;; esac";
    let repo = with_plan(plan, first);
    let ran = run(&repo, &[]).exits(0);
    assert_landed(&repo, &["a", "b", "c"]);
    assert_eq!(repo.read("seen"), "code of a\ncode of b\n");
    assert_has(ran.read("artefacts/approve.txt"), "Add c (after task_1, task_2)");
    assert_has(ran.read("artefacts/task_2.txt"), "**Changed files:** b.txt, tests/b.sh\n");
    assert_eq!(ran.read("artefacts/review.txt"), "The review of 7 files in 6 commits passed.");

    let calls = repo.calls();
    repo.planbox(&["replay", "last"]).exits(0);
    assert_eq!(repo.calls(), calls);
}

#[test]
fn eight_tasks_land_with_a_linear_history_beside_the_users_edits() {
    let names = ["a", "b", "c", "d", "e", "f", "g", "h"];
    let plan = names.map(|name| format!("- [ ] Add {name}\n  - Depends on: none\n")).concat();
    let repo = with_plan(&plan, "");
    repo.write("draft.txt", "mine");
    repo.answer(run(&repo, &[]), "draft.txt", "continue").exits(0);
    assert_eq!(
        repo.sh("git status --porcelain; cat draft.txt; rm draft.txt"),
        "?? draft.txt\nmine"
    );
    assert_landed(&repo, &names);
    assert_eq!(implementers(&repo), names.len());
}

#[test]
fn a_stuck_task_holds_up_only_its_dependents_and_resume_finishes_it() {
    let plan =
        "## Tasks\n1. Add a\n2. Add b\n   - Depends on: 1\n3. Add c\n   - Depends on: None\n";
    let stuck = r#"[ $name != a ] || [ -e "$home/mended" ] || { echo 'Status: BLOCKED'; exit; }"#;
    let repo = with_plan(plan, stuck);
    let ran = run(&repo, &[]).exits(1);
    let statuses = ["task_1", "task_2", "task_3", "review"].map(|id| ran.task(id)["status"].take());
    assert_eq!(Value::from(statuses), json!(["blocked", "skipped", "completed", "skipped"]));
    assert_landed(&repo, &["c"]);

    repo.write(repo.home.join("bin/agent.files/mended"), "");
    repo.planbox(&["resume"]).exits(0);
    assert_landed(&repo, &["a", "b", "c"]);
    assert_eq!(implementers(&repo), 4);
}

#[test]
fn after_a_conflict_the_next_implementer_is_told_of_it() {
    let repo = with_plan(
        "- [ ] [P] Add a\n- [ ] [P] Add b\n",
        "case $name in a) meet b ;; b) meet a ;; esac; echo $name >> notes.txt",
    );
    run(&repo, &[]).exits(0);
    assert_landed(&repo, &["a", "b"]);
    assert!(["first\na\nb\n", "first\nb\na\n"].contains(&&*repo.read("notes.txt")));
    let mut prompts = repo.agent.calls().into_iter().map(|call| call.prompt);
    let last = prompts.rfind(|prompt| prompt.starts_with("You implement")).unwrap();
    assert_has_all(&last, &["to build on:\nNone", "notes.txt"]);
    assert_eq!(implementers(&repo), 3);
}

#[test]
fn two_tasks_whose_tests_fail_together_do_not_both_land() {
    // Each forbids the other's file, and gives up once it sees that file.
    let first = r#"other=$(echo $name | tr ab ba); meet $other
        [ ! -e $other.txt ] || { echo 'Status: BLOCKED'; exit; }
        echo "test ! -e $other.txt" > tests/only-$name.sh"#;
    let repo = with_plan("- [ ] [P] Add a\n- [ ] [P] Add b\n", first);
    run(&repo, &[]).exits(1);
    assert_landed(&repo, &[if repo.root.join("a.txt").exists() { "a" } else { "b" }]);
    assert_has(repo.agent.calls().pop().unwrap().prompt, "fail once this is merged");
}

#[test]
fn a_run_can_turn_parallel_on_resume_and_repeats_no_task() {
    let stuck = r#"[ $name != b ] || [ -e "$home/mended" ] || { echo 'Status: BLOCKED'; exit; }"#;
    let repo = with_plan("- [ ] Add a\n- [ ] [P] Add b\n- [ ] [P] Add c\n", stuck);
    let ran = repo.planbox(&["run", "plan.md", "--yes", "-i", TESTS]).exits(1);
    assert_eq!(ran.task("task_3")["status"], "skipped");
    repo.write(repo.home.join("bin/agent.files/mended"), "");
    repo.planbox(&["resume", "-i", "parallel=true"]).exits(0);
    assert_landed(&repo, &["a", "b", "c"]);
    assert_eq!(implementers(&repo), 4);
}

#[test]
fn a_parallel_plan_runs_on_a_branch() {
    let repo = with_plan("- [ ] [P] Add a\n- [ ] [P] Add b\n", "");
    run(&repo, &["--branch", "letters"]).exits(0);
    assert_landed(&repo, &[]);
    repo.sh("git checkout -q letters");
    assert_landed(&repo, &["a", "b"]);
}

#[test]
fn parallel_must_be_true_or_false() {
    let repo = with_plan("- [ ] Add a\n", "");
    repo.planbox(&["check", "plan.md", "-i", "parallel=4"]).exits(2).says("give `true` or `false`");
    for value in ["parallel=True", "parallel:=true", "parallel=false"] {
        repo.planbox(&["check", "plan.md", "-i", value]).exits(0);
    }
}
