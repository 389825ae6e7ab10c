//! `replay` has no effect, and tries new validators and policies on old outputs.

use std::fs;

use serde_json::{Value, json};

use super::{files, shouting_model};
use crate::support::{Project, assert_has};

fn replay(project: &Project, exit: i32) -> Value {
    project.planbox(&["replay", "last"]).exits(exit).result()
}

#[test]
fn it_needs_no_model_program_or_file_and_changes_nothing() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks:
          - id: a
            skill: probe
            inputs:
              steps:
                - read: in
                - agent: $LAST
                - write: [out, $LAST]
                - run: [touch, touched]
                - tasks: {tasks: [{id: child, skill: probe, inputs: {steps: [agent: deep]}}]}
          - {id: b, skill: mock-emit, inputs: {attempts: [bad, a: '${a}']}, expected_output_schema: json_obj}",
    );
    project.write("in", "hi").use_model(&server);
    project.run(&["--allow", "write:out", "--allow", "run:touch"]).exits(0);
    drop(server);
    ["in", "out", "touched"]
        .iter()
        .for_each(|path| fs::remove_file(project.root.join(path)).unwrap());

    let before = files(&project.root);
    let same = json!({
        "status": "same",
        "instances": 2,
        "first_difference": null,
        "differences": 0,
        "changed_verdicts": [],
        "not_replayable": [],
    });
    assert_eq!(replay(&project, 0), same);
    assert_eq!(replay(project.configure(""), 0), same);
    assert_eq!(files(&project.root), before);
}

#[test]
fn a_stricter_validator_lists_the_outputs_that_it_would_reject() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks:
          - id: say
            skill: probe
            foreach: [yes, no, yet, never]
            inputs: {steps: [agent: '${item}']}
            expected_output_schema: regex
            schema_context: {pattern: '[A-Z]'}",
    );
    project.use_model(&server).run(&["--mode", "inline"]).exits(0);
    drop(server);

    let replayed = replay(project.edit("plan.yaml", "[A-Z]", "YE"), 1);
    let changed = replayed["changed_verdicts"].as_array().unwrap();
    assert_eq!(Vec::from_iter(changed.iter().map(|it| &it["instance"])), ["say[1]", "say[3]"]);
    assert_has(&changed[0]["message"], "`regex` passed it, and now fails it");
    assert_eq!(replayed["differences"], 0);
}

#[test]
fn another_policy_lists_the_decisions_that_change() {
    let project = Project::probing(
        "tasks: [{id: a, skill: mock-emit, inputs: {attempts: [bad, n: 1]}, expected_output_schema: json_obj}]",
    );
    project.run(&[]).exits(0);
    project.edit("plan.yaml", "id: a,", "id: a, on_fail: {policy: probe, decision: accept},");
    let message = "the policy's decision was retry, and is now accept";
    let expected = json!([{ "instance": "a", "attempt": 1, "message": message }]);
    assert_eq!(replay(&project, 1)["changed_verdicts"], expected);
}

#[test]
fn it_names_the_first_difference() {
    let project = Project::probing(
        "tasks:
          - {id: a, skill: mock-emit, inputs: {output: one, steps: [read: f]}}
          - {id: b, skill: mock-emit, depends_on: [a], inputs: {output: two}}",
    );
    project.run(&[]).exits(0);
    let replayed = replay(project.edit("plan.yaml", "two", "three"), 1);
    let message = r#"its input `output` differs at byte 1: it was "two" and is "three""#;
    let expected = json!({ "instance": "b", "message": message });
    assert_eq!(replayed["first_difference"], expected);

    let replayed = replay(project.edit("plan.yaml", "mock-emit", "probe"), 1);
    assert_eq!(replayed["differences"], 2);
    let message = r#"`probe` asks for effect 1 (read "f"), past the end of the record"#;
    assert_eq!(replayed["first_difference"]["message"], message);
}

#[test]
fn it_shows_where_two_long_texts_differ() {
    let (server, long) = (shouting_model(), "word ".repeat(2000));
    let project = Project::with_plan(&format!(
        "tasks:
          - {{id: a, skill: mock-emit, inputs: {{output: {long}one}}}}
          - id: b
            skill: prompt
            inputs: {{prompt: {long}}}
            expected_output_schema: regex
            schema_context: {{pattern: WORD}}"
    ));
    project.use_model(&server).run(&[]).exits(0);
    let message = |project| replay(project, 1)["first_difference"]["message"].take();
    let found = message(project.edit("plan.yaml", "one}", "two}"));
    assert_has(
        found.as_str().unwrap(),
        r#"at byte 10000: it was "word word word word one" and is "word word word word two""#,
    );

    // The prompt tells of the validator.
    let found =
        message(project.edit("plan.yaml", "two}", "one}").edit("plan.yaml", "WORD", "WOR+D"));
    ["they differ at byte", "WORD", "WOR+D"].iter().for_each(|part| assert_has(&found, part));
}
