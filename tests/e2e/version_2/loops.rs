//! `repeat`.

use serde_json::json;

use super::lab::{Lab, assert_endings, reason, value};
use crate::support::assert_has;

#[test]
fn a_task_repeats_until_its_own_value_fits_even_in_the_last_round() {
    for (wanted, max) in [(1, 5), (3, 5), (3, 3)] {
        let lab = Lab::new(&format!(
            r#"tasks: [{{id: poll, run: mark poll, repeat: {{until: '${{poll}} == "{wanted}"', max: {max}}}}}]"#
        ));
        assert_eq!(value(&lab.run(&[]).exits(0), "poll"), wanted.to_string());
        assert_eq!(lab.count("poll"), wanted);
    }
}

#[test]
fn rounds_count_from_one_and_previous_starts_as_null() {
    let lab = Lab::new(
        "tasks:
          - id: text
            repeat: {until: '${round} == 3', max: 5}
            run: args ${round} ${previous}
          - id: whole
            repeat: {until: '${previous} != null', max: 5}
            skill: mock-emit
            inputs: {round: '${round}', previous: '${previous}'}",
    );
    let ran = lab.run(&[]).exits(0);
    assert_eq!(value(&ran, "text"), "<3><<2><<1><>>>");
    assert_eq!(
        value(&ran, "whole"),
        json!({ "round": 2, "previous": { "round": 1, "previous": null } })
    );
}

#[test]
fn a_field_of_previous_is_null_in_the_first_round_too() {
    let lab = Lab::new(
        "tasks:
          - id: refine
            repeat: {until: '${round} == 3', max: 3}
            tasks: [{id: draft, prompt: 'v${round}(${previous.draft})'}]",
    );
    assert_eq!(value(&lab.run(&[]).exits(0), "refine"), json!({ "draft": "V3(V2(V1()))" }));
}

#[test]
fn each_round_of_a_group_decides_its_conditions_anew_and_is_reported() {
    let lab = Lab::new(
        "tasks:
          - id: mend
            repeat: {until: '${test.exit_code} == 0', max: 5}
            tasks:
              - {id: test, run: flaky test, inputs: {exit_codes: [0, 1], format: result}}
              - {id: fix, when: '${test.exit_code} != 0', run: mark fix}
              - {id: tell, run: 'mark ${round} ${tasks.fix.status}'}",
    );
    let ran = lab.run(&[]).exits(0);
    assert_eq!(lab.marks(), ["test", "fix", "1 completed", "test", "2 skipped"]);
    assert_eq!(value(&ran, "mend")["fix"], json!(null));

    let rounds = ran.task("mend")["children"].as_array().unwrap().clone();
    let [first, second] = rounds.try_into().unwrap();
    assert_endings(&first, "{test: completed, fix: completed, tell: completed}");
    assert_endings(&second, "{test: completed, fix: skipped condition, tell: completed}");
}

#[test]
fn a_sub_plan_repeats_with_new_inputs() {
    let lab = Lab::new(
        "tasks:
          - {id: step, plan: step.yaml, inputs: {n: '${round}'}, repeat: {until: '${step.n} == 2', max: 5}}",
    );
    lab.plan_at(
        "step.yaml",
        "
        inputs: {n: null}
        tasks: [{id: a, run: 'mark ${inputs.n}'}]
        outputs: {n: '${inputs.n}'}",
    );
    assert_eq!(value(&lab.run(&[]).exits(0), "step"), json!({ "n": 2 }));
    assert_eq!(lab.marks(), ["1", "2"]);
}

#[test]
fn each_item_has_its_own_rounds() {
    let lab = Lab::new(
        "
        tasks:
          - {id: each, foreach: [1, 9, 3], max_failed: 1, run: 'mark ${item}', repeat: {until: '${round} == ${item}', max: 4}}
        outputs: {each: '${each}'}",
    );
    assert_eq!(lab.run(&[]).exits(0).result()["outputs"], json!({ "each": ["1", "3"] }));
    assert_eq!(["1", "9", "3"].map(|item| lab.count(item)), [1, 4, 3]);
}

#[test]
fn a_loop_within_a_loop_starts_again_in_each_outer_round() {
    let lab = Lab::new(
        "tasks:
          - id: outer
            repeat: {until: '${round} == 2', max: 2}
            tasks:
              - {id: begin, run: 'mark outer ${round}'}
              - {id: inner, depends_on: [begin], run: 'mark ${round}', repeat: {until: '${round} == 2', max: 2}}",
    );
    lab.run(&[]).exits(0);
    assert_eq!(lab.marks(), ["outer 1", "1", "2", "outer 2", "1", "2"]);
}

#[test]
fn a_failure_ends_the_loop_and_a_resume_goes_on_in_that_round() {
    let lab = Lab::new(
        "tasks:
          - id: work
            repeat: {until: '${round} == 3', max: 5}
            tasks:
              - {id: step, run: 'mark ${round}'}
              - {id: stumble, depends_on: [step], when: '${round} == 2', run: flaky stumble}",
    );
    assert_has(reason(&lab.run(&[]).exits(1), "work"), "stumble");
    assert_eq!(lab.marks(), ["1", "2", "stumble"]);
    lab.resume(&[]).exits(0);
    assert_eq!(lab.marks(), ["1", "2", "stumble", "stumble", "3"]);
}

#[test]
fn an_until_that_cannot_be_decided_blocks_the_task_after_one_round() {
    let lab =
        Lab::new("tasks: [{id: poll, run: mark poll, repeat: {until: '${poll} == 3', max: 5}}]");
    let ran = lab.run(&[]).exits(1);
    assert_endings(&ran.report(), "{poll: blocked}");
    assert_has(reason(&ran, "poll"), "${poll} == 3");
    assert_eq!(lab.marks(), ["poll"]);
}

#[test]
fn rounds_are_not_held_to_the_limit_on_attempts() {
    let lab = Lab::new(
        "tasks:
          - {id: count, skill: mock-emit, inputs: {n: '${round}'}, repeat: {until: '${count.n} == 60', max: 1000}}",
    );
    assert_eq!(value(&lab.run(&[]).exits(0), "count"), json!({ "n": 60 }));
}
