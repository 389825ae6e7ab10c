//! `import` and `run` on a Markdown plan.

use serde_json::json;

use super::repo::*;
use crate::support::assert_has;
use crate::support::fake_agent::Play;

const PLAN: &str = "\
# Letters

## 1. Approach

One ${file} each.

## 4. Test Plan

- `a.txt` exists (task 1)
- `b.txt` exists
  too (Task 2)

## 5. Tasks

1. **[model: haiku]** Add a
   - Depends on: —
2. **[Model:
   Opus]** Add b [model: haiku]
   - **Depends on:** None
";

fn with_plan(plays: impl IntoIterator<Item = Play>) -> Repo {
    let repo = Repo::new(plays);
    repo.write("docs/letters-plan.md", PLAN);
    repo.write("docs/letters-prd.md", "## Functional Requirements\n- FR-1: letters\n");
    repo.sh("git add .; git commit -qm Start");
    repo
}

const RUN: [&str; 2] = ["run", "docs/letters-plan.md"];

#[test]
fn a_plan_is_approved_run_one_task_at_a_time_and_reviewed_whole() {
    let repo = with_plan([tdd("a"), pass(), tdd("b"), pass(), pass()]);
    let paused = repo.planbox(&[&RUN[..], &["-i", TESTS]].concat());
    assert_eq!(repo.calls(), "");
    let ran =
        repo.answer(paused, "- task_1 [haiku] Add a\n- task_2 [opus] Add b\n", "yes").exits(0);

    let calls =
        "implement@haiku task_review@sonnet implement@opus task_review@sonnet review-plan@sonnet";
    assert_eq!(repo.calls(), calls);
    assert_has_all(&repo.prompt(2), &["One ${file} each.", "FR-1", "`b.txt` exists\n  too"]);
    assert_lacks(&repo.prompt(2), "`a.txt` exists");
    assert_lacks(&repo.prompt(3), "+code of a");
    assert_has_all(&repo.prompt(4), &["Add a", "Add b", "+code of a", "+code of b", "FR-1"]);
    assert_has(ran.read("artefacts/task_2.txt"), "FAILED tests/b.sh");
    assert_eq!(ran.read("artefacts/review.txt"), "The review of 4 files in 4 commits passed.");
    assert_eq!(repo.log(), ["test: a", "feat: a", "test: b", "feat: b"]);

    repo.planbox(&["replay", "last"]).exits(0);
    assert_eq!(repo.calls(), calls);
}

#[test]
fn a_plan_that_is_not_approved_runs_nothing() {
    let repo = with_plan([]);
    let ran = repo.answer(repo.planbox(&RUN), "2 tasks", "no").exits(1).says("not approved");
    assert_eq!((repo.calls(), &ran.task("task_1")["status"]), (String::new(), &json!("skipped")));
}

#[test]
fn the_imported_plan_is_an_ordinary_one_whose_model_counts() {
    let repo = with_plan([tdd("b"), pass()]);
    repo.planbox(&["check", RUN[1]]).exits(0);
    let imported = repo.planbox(&["import", RUN[1]]).exits(0);
    let outline = imported.result()["tasks"].as_array().unwrap().clone();
    let outline = outline.iter().map(|it| json!([it["id"], it["model"], it["depends_on"]]));
    let expected = json!([
        ["approve", null, null],
        ["task_1", "haiku", ["approve"]],
        ["task_2", "opus", ["task_1"]],
        ["review", null, ["task_2"]],
    ]);
    assert_eq!(outline.collect::<serde_json::Value>(), expected);

    let edited = imported.stdout.replace("  model: opus", "  model: sonnet");
    repo.write(repo.outside.join("plan.yaml"), edited);
    repo.planbox(&["run", "../outside/plan.yaml", "--only", "task_2"]).exits(0);
    assert_eq!(repo.calls(), "implement@sonnet task_review@sonnet");
}

#[test]
fn only_runs_one_task_or_the_review() {
    let repo = with_plan([tdd("b"), pass(), fail("Add a too")]);
    let only = |args: &[&str]| repo.planbox(&[&RUN[..], &["--only"], args].concat());
    only(&["task_2"]).exits(0);
    only(&["review"]).exits(1).says("add -i base=COMMIT");
    only(&["review", "-i", "base=HEAD~2"]).exits(1).says("Add a too");
    assert_eq!(repo.calls(), "implement@opus task_review@sonnet review-plan@sonnet");
    assert_has(repo.prompt(2), "+code of b");
}

#[test]
fn a_blocked_task_stops_the_run_and_editing_it_undoes_no_other() {
    let stuck = says("Status: BLOCKED\nBlockers: which b?");
    let repo = with_plan([tdd("a"), pass(), stuck, tdd("b"), pass(), pass()]);
    let ran = repo.planbox(&[&RUN[..], &["--yes"]].concat()).exits(1);
    assert_eq!(
        [&ran.task("task_2")["status"], &ran.task("review")["status"]],
        ["blocked", "skipped"]
    );

    repo.commit_file(RUN[1], &PLAN.replace("Add b", "Add a small b"));
    repo.planbox(&["resume"]).exits(0);
    let calls = "implement@haiku task_review@sonnet implement@opus \
                 implement@opus task_review@sonnet review-plan@sonnet";
    assert_eq!(repo.calls(), calls);
    assert_has(repo.prompt(3), "Add a small b");
    assert_has_all(&repo.prompt(5), &["+code of a", "+code of b"]);
}

#[test]
fn an_uncommitted_checklist_is_asked_about_once_and_its_ticked_items_are_left_out() {
    let repo = Repo::new([tdd("b"), pass(), tdd("c"), pass(), pass()]);
    repo.write(
        "TODO.MD",
        "\u{feff}- [x] Add a\r\n- [ ] Add b\r\n  - Depends on: 1\r\n- [ ] Add c\r\n",
    );
    let ran =
        repo.answer(repo.planbox(&["run", "TODO.MD", "--yes"]), "TODO.MD", "continue").exits(0);
    let report = ran.report();
    let ids = Vec::from_iter(report["tasks"].as_object().unwrap().keys());
    assert_eq!(ids, ["approve", "task_2", "task_3", "review"]);
    assert_eq!(repo.status(), "?? TODO.MD");
}

#[test]
fn every_command_names_the_open_items_that_are_in_no_task() {
    let repo = Repo::new([]);
    repo.commit_file("plan.md", "## Tasks\r\n1. Add a\r\n## Later\r\n- [ ] b\r\n- [ ] c\r\n");
    let warning = "plan.md:4: this open item is in no task";
    repo.planbox(&["import", "plan.md"]).exits(0).says(warning).says("also line 5");
    let checked = repo.planbox(&["check", "plan.md"]).exits(0).says(warning).result();
    assert_eq!(checked["warnings"][0]["code"], "import_warning");
    let paused = repo.planbox(&["run", "plan.md", "--quiet"]).exits(3).says(warning);
    assert_has(&paused.report()["warnings"][0]["message"], warning);
    repo.planbox(&["resume"]).exits(3).says(warning);

    repo.write("plan.md", "## Tasks\n- [x] Add a\n## Later\n- [ ] b\n");
    repo.planbox(&["import", "plan.md"]).exits(2).says("every task is ticked").says(warning);
}

#[test]
fn any_number_of_lost_items_is_named() {
    let repo = Repo::new([]);
    repo.write("plan.md", format!("## Tasks\n1. Add a\n## Later\n{}", "- [ ] b\n".repeat(500)));
    let stderr = repo.planbox(&["import", "plan.md"]).exits(0).stderr;
    let named = stderr.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok());
    assert_eq!(named.collect::<Vec<usize>>(), Vec::from_iter(4..504));
}
