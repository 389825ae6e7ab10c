//! Plans that a plugin runs through `tasks.run`.

use serde_json::json;

use crate::support::Project;
use crate::support::expect::{assert_fits, expect};
use crate::support::probe::output;

#[test]
fn each_call_is_a_plan_of_its_own_under_its_parents_folder() {
    // With one slot and one inline lane, a parent that held either would wait for ever.
    let ran = Project::new().expect(
        r#"
        tasks:
          - id: parent
            skill: probe
            inputs:
              steps:
                - tasks:
                    tasks:
                      - {id: review, skill: mock-emit, inputs: {attempts: [prose, {n: 1}]}}
                      - {id: parent, skill: mock-emit, inputs: {output: "$${review.n}!"}}
                    validation: [{task_output: "$${review}", schema: json_obj}]
                - tasks: {tasks: [{id: review, skill: probe, inputs: {steps: [context]}}]}
            model: small
            gives:
              - {status: completed, outputs: {review: {n: 1}, parent: 1!}}
              - {status: completed, outputs: {review: [[probe, review, 1, small, null]]}}
            expect:
              children:
                - tasks:
                    review: {retries: 1, artefact_path: runs/parent/children/1.1/artefacts/review.json}
                - tasks:
                    review: {artefact_path: runs/parent/children/1.2/artefacts/review.txt}
        "#,
        &["--jobs", "1"],
    );
    assert_eq!(ran.read("runs/parent/children/1.1/runs/review/return.json"), "{\"n\":1}\n");
}

#[test]
fn a_childs_failure_or_abort_ends_that_call_only() {
    expect(
        r#"
        tasks:
          - skill: probe
            inputs:
              steps:
                - tasks:
                    tasks:
                      - {id: a, skill: mock-emit, inputs: {output: ""}, on_fail: abort_plan}
                      - &fine {id: b, skill: mock-emit, inputs: {output: fine}}
                - tasks: {tasks: [{id: a, skill: mock-emit, inputs: {output: ""}}, *fine]}
            gives:
              - {status: aborted, outputs: {a: null, b: null}}
              - {status: partial, outputs: {a: null, b: fine}}
          - {depends_on: [t0]}
        "#,
    );
}

#[test]
fn a_child_plan_is_checked_like_any_other() {
    let ran = expect(
        r#"
        tasks:
          - id: a
            skill: probe
            inputs:
              steps:
                - check: &bad {tasks: [{id: b, skill: mock-emti, inputs: {x: "$${a}"}}]}
                - tasks: *bad
                - check: {tasks: [{id: b, skill: mock-emit, inputs: {}}]}
                - tasks: &asks {tasks: [{id: b, skill: mock-emit, inputs: {}, foreach: [1]}]}
                - check: *asks
            expect: {children: null}
        "#,
    );
    assert_fits(
        &output(&ran, "a"),
        "
        - ['…did you mean `mock-emit`?', '…unknown task `a`…']
        - {error: invalid, message: '…mock-emti…unknown task `a`…'}
        - []
        - {error: invalid, message: …no execution mode…}
        - […no execution mode…]
        ",
    );
}

#[test]
fn a_parents_time_out_stands_still_while_its_children_run() {
    let project = Project::new();
    // The parent needs only milliseconds of its own, and has a second try besides.
    project.expect(
        "tasks:
          - skill: probe
            timeout: 3s
            inputs: {steps: [{tasks: {tasks: [{id: a, skill: mock-emit, inputs: {sleep_ms: 3100}}]}}]}",
        &[],
    );
}

#[test]
fn more_waiting_parents_than_may_be_live_do_not_shut_out_their_children() {
    let items = Vec::from_iter(0..150);
    let child = json!({"tasks": [{"id": "a", "skill": "mock-emit", "inputs": {"n": "${item}"}}]});
    let result = |n| json!([{"status": "completed", "outputs": {"a": {"n": n}}}]);
    let plan = json!({"tasks": [{
        "skill": "probe",
        "foreach": items,
        "execution_mode": "subagents",
        "parallel_group": "g",
        "inputs": {"steps": [{"tasks": child}]},
        "gives": Vec::from_iter(items.iter().map(result)),
    }]});
    Project::new().expect(&plan.to_string(), &["--jobs", "2"]);
}
