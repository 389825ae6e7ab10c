//! The question that a fan-out with no execution mode asks.

use serde_json::{Value, json};

use crate::support::{Project, Ran, Terminal};

const PLAN: &str = r#"
    tasks:
      - {id: list, skill: mock-emit, inputs: {output: [{kind: x}, {kind: y}, {kind: x}]}}
      - {id: each, skill: mock-emit, foreach: "${list}", inputs: {output: "${item.kind}"}}
"#;
const QUESTION: &str = "`each` fans out over ${list} to 3 instances";
const KEY_QUESTION: &str = "Which bundle_key?";

#[track_caller]
fn check(answers: &[(&str, &str)], expected: Value) -> Ran {
    let project = Project::with_plan(PLAN);
    let mut terminal = Terminal::start(&project, &["run", "plan.yaml"]);
    for (question, answer) in answers {
        terminal.answer(question, answer);
    }
    let ran = terminal.finish().exits(0);

    let mut decision = ran.task("each")["execution_mode_decision"].take();
    let decision = decision.as_object_mut().unwrap();
    assert_eq!(decision.remove("source").unwrap(), "user_prompt");
    decision.remove("prompted_at").unwrap().as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    assert_eq!(json!(decision), expected);
    assert_eq!(ran.read("artefacts/each/1.txt"), "y");
    assert_eq!(ran.stderr.matches(QUESTION).count(), 1);
    ran
}

#[test]
fn the_answer_is_asked_for_once_and_recorded() {
    check(&[(QUESTION, "inline")], json!({"resolved_mode": "inline"}));
    check(&[(QUESTION, " SubAgents ")], json!({"resolved_mode": "subagents"}));
}

#[test]
fn an_answer_that_is_no_choice_is_asked_for_again() {
    let choices = "(inline | subagents | family-bundle)";
    check(&[(QUESTION, "fast"), (choices, ""), (choices, "i")], json!({"resolved_mode": "inline"}));
}

#[test]
fn a_bundle_key_may_be_mistyped_once() {
    check(
        &[(QUESTION, "family-bundle"), (KEY_QUESTION, "kind"), ("is not a ref", "${item.kind}")],
        json!({"resolved_mode": "family-bundle", "bundle_key": "${item.kind}"}),
    );
}

#[test]
fn two_bad_bundle_keys_fall_back_to_subagents() {
    check(
        &[(QUESTION, "family-bundle"), (KEY_QUESTION, "${item | x}"), ("unknown helper", "${a.}")],
        json!({"resolved_mode": "subagents"}),
    )
    .says("no valid bundle_key");
}

#[test]
fn leaving_the_question_pauses_the_run() {
    for (key, code) in [("\x03", 130), ("\x04", 3)] {
        let project = Project::with_plan(PLAN);
        let mut terminal = Terminal::start(&project, &["run", "plan.yaml"]);
        terminal.wait_for(QUESTION).wait_for("> ").press(key);
        let ran = terminal.finish().exits(code);
        assert_eq!(ran.task("list")["status"], "completed");
        assert_eq!(ran.task("each")["status"], "pending");
    }
}

#[test]
fn with_no_terminal_nothing_runs() {
    let project = Project::with_plan(PLAN);
    let ran = project.planbox_with_input(&["run", "plan.yaml", "--yes"], "inline\n");
    let ran = ran.exits(2).says("--mode subagents");
    assert_eq!(ran.report()["errors"][0]["code"], "execution_mode_gate_cannot_prompt");
    assert_eq!(ran.task("list")["status"], "skipped");

    project.planbox(&["check", "plan.yaml"]).exits(0).says("no execution mode");
    project.run(&["--only", "list"]).exits(0);
    assert_eq!(
        project.run(&["--mode", "subagents"]).exits(0).task("each")["execution_mode_decision"],
        json!({"resolved_mode": "subagents", "source": "override"})
    );
}
