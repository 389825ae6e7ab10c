//! `call`.

use serde_json::json;

use crate::support::Project;
use crate::support::expect::assert_fits;

#[test]
fn it_runs_one_skill_on_inputs_that_hold_no_refs() {
    let args = ["call", "mock-emit", "${call} $${x}", "-i", "n:=[1]", "-i", "text=no: 1"];
    let ran = Project::new().planbox(&args).exits(0);
    let output = json!({"n": [1], "text": "no: 1", "arguments": "${call} $${x}"});
    assert_eq!(ran.result()["output"], output);
    assert_fits(&ran.report(), "{plan_name: mock-emit, tasks: {call: {status: completed}}}");
}

#[test]
fn the_output_of_a_blocked_task_is_its_reason() {
    let project = Project::new();
    let call = |input| project.install("probe").planbox(&["call", "probe", "-i", input]).exits(1);
    assert_fits(
        &call("blocked=no spec").result(),
        "{status: partial, failed_task_ids: [call], output: no spec}",
    );
    assert_eq!(call(r#"steps:=[{"panic": "no"}]"#).result().get("output"), Some(&json!(null)));
}

#[test]
fn a_mistaken_skill_or_input_is_named() {
    let project = Project::new();
    project.planbox(&["call", "gerp"]).exits(2).says("did you mean `grep`?");
    project.planbox(&["call", "read-file", "-i", "pth=a"]).exits(2).says("did you mean `path`?");
}
