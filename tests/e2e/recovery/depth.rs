//! Whatever depth of JSON a run accepts, its record can be read back.

use serde_json::json;

use crate::support::Project;

fn nested(depth: usize) -> String {
    "[".repeat(depth) + "1" + &"]".repeat(depth)
}

#[track_caller]
fn assert_reads_back(project: &Project) {
    project.planbox(&["show", "--json"]).exits(0);
    project.planbox(&["show", "--html", "run.html"]).exits(0);
    assert_eq!(project.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
    project.resume(&[]).exits(0);
    project.run(&["--reuse", "last"]).exits(0).says(" reused");
}

#[test]
fn outputs_parsed_values_and_inputs() {
    // The padding makes the input a blob, and the brackets around the ref make it deeper still.
    let project = Project::with_plan(&format!(
        "tasks:
          - id: deep
            skill: read-file
            inputs: {{path: deep.json}}
          - {{id: inline, skill: mock-emit, inputs: {{output: x, value: '${{deep}}'}}}}
          - {{id: blob, skill: mock-emit, inputs: {{output: x, value: [{}, '${{deep}}']}}}}",
        "x".repeat(5000)
    ));
    for depth in [123, 124] {
        project.write("deep.json", format!("{{\"a\":{}}}", nested(depth))).run(&[]).exits(0);
        assert_reads_back(&project);
    }
}

#[test]
fn an_input_that_is_too_deep_for_its_skill_fails_that_task_alone() {
    let project = Project::with_plan(
        "tasks:
          - {id: deep, skill: read-file, inputs: {path: deep.json}}
          - {id: uses, skill: mock-emit, inputs: {output: x, value: [[[['${deep}']]]]}}",
    );
    let ran = project.write("deep.json", nested(127)).run(&[]).exits(1).says("recursion limit");
    assert_eq!(ran.result()["failed_task_ids"], json!(["uses"]));
    project.planbox(&["show", "last", "uses"]).exits(0);
    assert_eq!(project.resume(&[]).exits(1).read("artefacts/deep.txt"), nested(127));
}

#[test]
fn the_reports_of_children_of_children() {
    let inputs = (0..19).fold(json!({ "steps": [] }), |inputs, _| {
        let child = json!({ "id": "child", "skill": "probe", "inputs": inputs });
        json!({ "steps": [{ "tasks": { "tasks": [child] } }, "must"] })
    });
    let project =
        Project::probing(&format!("tasks: [{{id: top, skill: probe, inputs: {inputs}}}]"));
    project.configure("[limits]\nchild_depth = 30\nplan_depth = 128\n").run(&[]).exits(0);
    assert_reads_back(&project);
}
