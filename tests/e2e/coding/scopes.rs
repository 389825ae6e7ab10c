//! Each branch of `plan-and-execute`, up to its commits.

use serde_json::json;

use super::repo::*;
use crate::support::assert_has;

const NO_COMMIT: [&str; 2] = ["-i", "commit=none"];

/// The calls so far by their role alone, having checked that each was on the task's tier.
#[track_caller]
pub fn roles(repo: &Repo) -> String {
    repo.calls().replace("@sonnet", "").replace("scope-", "")
}

#[test]
fn with_no_terminal_each_question_pauses_the_run_and_an_answer_continues_it() {
    let asks = says(r#"{"questions": ["Which case?"]}"#);
    let repo = Repo::new([asks, plans(&["a", "b"]), works(1, "a"), works(2, "b"), pass()]);
    let paused = repo.planbox(&["call", "plan-and-execute"]);
    let paused = repo.answer(paused, "What is the goal?", "Make letters");
    let paused = repo.answer(paused, "Which case?", "Lower");
    assert_has_all(&paused.read("artefacts/plan.md"), &["Answer: Lower", "Write b.txt"]);
    let paused = repo.answer(paused, "## Scope 2: b (about 20000 tokens)", "yes");
    assert_eq!(roles(&repo), "planner planner");
    let paused = repo.answer(paused, "Commit the work", "yes");
    assert!(repo.log().is_empty());
    let ran = repo.answer(paused, "2 files changed", "per-scope").exits(0);

    assert_eq!(roles(&repo), "planner planner worker worker verifier");
    assert_has_all(
        &repo.prompt(0),
        &["Make letters", "50000", "80000", "more and smaller", "migration"],
    );
    assert_has(repo.prompt(1), "Question: Which case?\nAnswer: Lower");
    assert_has_all(
        &repo.prompt(3),
        &["# Scope 2: b", "Answer: Lower", "<summary>Add a<", "+code of a"],
    );
    assert_has_all(&repo.prompt(4), &["<acceptance>b.txt exists<", "+code of a", "+code of b"]);
    assert_eq!((repo.log(), repo.status()), (vec!["Add a".into(), "Add b".into()], String::new()));
    let baton = format!("**Baton:** {}/artefacts/baton.xml\n", ran.workspace().display());
    assert_has_all(&output(&ran), &["- a: Add a\n- b: Add b\n", "PASS after 0 fix rounds", &baton]);
}

#[test]
fn nothing_runs_without_approval() {
    let repo = Repo::new([plans(&["a"])]);
    let paused = repo.planbox(&["call", "plan-and-execute", "Make letters"]);
    repo.answer(paused, "Go ahead?", "no").exits(1).says("the plan was not approved");
    assert_eq!((roles(&repo), repo.status()), ("planner".into(), String::new()));
}

#[test]
fn a_file_or_an_issue_is_ingested() {
    for source in ["source=issue.md", "source=#57"] {
        let repo = Repo::new([plans(&["a"]), works(1, "a"), pass()]);
        repo.commit_file("issue.md", "\u{feff}We need ${a}.\r\n");
        repo.script(
            repo.home.join("bin/gh"),
            r#"[ "$*" = "issue view 57" ] && echo 'We need ${a}.'"#,
        );
        let call = ["call", "plan-and-execute", "--yes", "--allow", "run:gh", "-i", source];
        let ran = repo.answer(repo.planbox(&call), "Commit the work", "no").exits(0);
        assert_eq!(roles(&repo), "planner worker verifier");
        assert_has_all(
            &repo.prompt(0),
            &["Plan only how", "<document>\nWe need ${a}.\n</document>"],
        );
        assert_has(ran.read("artefacts/plan.md"), "artefacts/source.md");
        assert_eq!(ran.read("artefacts/source.md"), "We need ${a}.\n");
        assert_eq!(repo.status(), "?? a.txt");
    }
}

#[test]
fn a_scope_above_the_ceiling_or_a_reply_with_no_plan_goes_back_before_any_worker() {
    let mut large = strategy(&["all"]);
    large["scopes"][0]["tokens"] = json!(30_001);
    let large = says(&large.to_string());
    let sizes = ["-i", "commit=none", "-i", "target_tokens=25000", "-i", "ceiling_tokens:=30000"];
    let repo = Repo::new([large.clone(), says("Sure!"), plans(&["a"]), works(1, "a"), pass()]);
    repo.orchestrate(&sizes).exits(0);
    assert_eq!(roles(&repo), "planner planner planner worker verifier");
    assert_has(repo.prompt(1), "ceiling of 30000 tokens must be split: `all` (30001)");
    assert_has(repo.prompt(2), "no JSON object");

    let repo = Repo::new(vec![large; 4]);
    repo.orchestrate(&sizes).exits(1).says("no plan that can be used");
    assert_eq!(roles(&repo), "planner planner planner planner");
}

#[test]
fn an_incomplete_scopes_remainder_is_the_next_scope() {
    let partway = works_until("a", "scope 1 incomplete: the capitals");
    let repo = Repo::new([plans(&["a", "b"]), partway, works(2, "caps"), works(3, "b"), pass()]);
    let ran = repo.orchestrate(&NO_COMMIT).exits(0);
    assert_eq!(roles(&repo), "planner worker worker worker verifier");
    let rest = ["# Scope 2: a-rest", "what is left: the capitals", "Acceptance: a.txt exists"];
    assert_has_all(&repo.prompt(2), &rest);
    assert_has_all(&ran.read("artefacts/baton.xml"), &["<agent-2-a-rest>", "<agent-3-b>"]);
}

#[test]
fn a_scope_that_never_completes_is_not_split_for_ever() {
    let partway = (1..=4).map(|number| says(&format!("scope {number} incomplete: more")));
    let repo = Repo::new([plans(&["a"])].into_iter().chain(partway));
    repo.answer(repo.orchestrate(&NO_COMMIT), "split too often", "halt").exits(1);
    assert_eq!(roles(&repo), "planner worker worker worker worker");
}

#[test]
fn a_scope_that_overran_sends_the_rest_back_to_the_planner() {
    for (tag, reason) in [
        ("<size-vs-plan>larger</size-vs-plan>", "larger than planned. Split every"),
        ("<approx-context-used>~90K</approx-context-used>", "above the ceiling. Split every"),
        ("<approx-context-used>~60K</approx-context-used>", "above the target. Look at"),
    ] {
        let overruns = works_until("a", &format!("{tag}\nscope 1 done"));
        let split = [plans(&["c", "d"]), works(2, "c"), works(3, "d"), pass()];
        let repo = Repo::new([plans(&["a", "b"]), overruns].into_iter().chain(split));
        let ran = repo.orchestrate(&NO_COMMIT).exits(0);
        assert_eq!(roles(&repo), "planner worker planner worker worker verifier");
        assert_has_all(&repo.prompt(2), &[reason, "<summary>Add a<", r#""task": "Write b.txt""#]);
        assert_has_all(&repo.prompt(5), &["<agent-3-d>", "- b.txt exists"]);
        let is_flagged = ran.read("artefacts/baton.xml").contains("above the ceiling");
        assert_eq!(is_flagged, tag.contains("90K"));
    }
}

#[test]
fn the_planner_is_called_back_at_most_five_times() {
    let larger =
        |number| says(&format!("<size-vs-plan>larger</size-vs-plan>\nscope {number} done"));
    let rounds = (1..=6).flat_map(|number| [plans(&["a", "b"]), larger(number)]);
    let repo = Repo::new(rounds.chain([larger(7), pass()]));
    let ran = repo.orchestrate(&NO_COMMIT).exits(0);
    assert_eq!(roles(&repo), format!("{}worker verifier", "planner worker ".repeat(6)));
    assert_has(&ran.task("call")["concerns"], "still overran");
}

#[test]
fn a_blocked_scope_stops_the_chain_until_it_is_fixed() {
    let stuck = works_until("a", "scope 1 blocked: no ink");
    let repo = Repo::new([plans(&["a", "b"]), stuck, works(1, "ink"), works(2, "b"), pass()]);
    let paused = repo.orchestrate(&NO_COMMIT);
    assert_eq!(roles(&repo), "planner worker");
    assert_has(paused.read("artefacts/baton.xml"), "<concerns>Blocked: no ink<");
    let ran = repo.answer(paused, "scope 1 (a) is blocked: no ink", "fix").exits(0);
    assert_eq!(roles(&repo), "planner worker fixer worker verifier");
    assert_has_all(&repo.prompt(2), &["<problem>\nno ink\n", "+code of a"]);
    assert_has(ran.read("artefacts/baton.xml"), "<anchors>a.txt\nink.txt<");
}

#[test]
fn a_worker_with_no_acknowledgement_is_blocked_and_the_user_may_halt() {
    let silent = works_until("a", "All done!");
    let repo = Repo::new([plans(&["a", "b"]), silent.clone(), silent]);
    let paused = repo.orchestrate(&["-i", "commit=single"]);
    let ran = repo.answer(paused, "did not end with `scope 1 done`", "halt").exits(1);
    assert_eq!(roles(&repo), "planner worker worker");
    assert_has(output(&ran), "artefacts/baton.xml");
    assert_eq!((repo.log().len(), repo.status()), (0, "?? a.txt".into()));
}

#[test]
fn a_red_run_fails_whatever_the_verifier_says() {
    let leaves_red = writes("tests/b.sh", "test -e b.txt").and(works(1, "a"));
    let repo = Repo::new([plans(&["a"]), leaves_red, pass(), works(2, "b"), pass()]);
    let ran = repo.orchestrate(&["-i", "commit=per-scope", "-i", TESTS]).exits(0);
    assert_eq!(roles(&repo), "planner worker verifier fixer verifier");
    assert_has(repo.prompt(2), "> FAILED tests/b.sh");
    assert_has_all(&repo.prompt(3), &["The tests fail", "> FAILED tests/b.sh", "<agent-1-a>"]);
    assert_has(output(&ran), "PASS after 1 fix round\n");
    assert_eq!(repo.log(), ["Add a", "Add b"]);
}

#[test]
fn after_two_fix_rounds_the_task_stops_with_what_is_left_and_commits_nothing() {
    let rounds = [fail("FIRST"), works(2, "b"), fail("SECOND"), works(3, "c"), fail("THIRD")];
    let repo = Repo::new([plans(&["a"]), works(1, "a")].into_iter().chain(rounds));
    let ran = repo.orchestrate(&["-i", "commit=single"]).exits(1);
    assert_eq!(roles(&repo), "planner worker verifier fixer verifier fixer verifier");
    assert_has(repo.prompt(3), "<problem>\nFIRST\n");
    assert_has(repo.prompt(5), "<problem>\nSECOND\n");
    assert_has(output(&ran), "after 2 fix rounds:\nTHIRD");
    assert!(repo.log().is_empty());
}

#[test]
fn a_verifier_with_no_verdict_passes_nothing() {
    let repo = Repo::new([plans(&["a"]), works(1, "a"), says("Fine"), says("Fine"), pass()]);
    let paused = repo.orchestrate(&["-i", "commit=single"]);
    assert!(repo.log().is_empty());
    repo.answer(paused, "gave no verdict", "retry").exits(0);
    assert_eq!(roles(&repo), "planner worker verifier verifier verifier");
    assert_eq!(repo.log(), ["Make the letters"]);
}
