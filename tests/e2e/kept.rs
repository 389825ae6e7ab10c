//! Components that were built for an earlier release still run. See tests/kept/README.md.

use serde_json::json;

use crate::support::Project;

#[test]
fn every_import_and_export_of_wit_1_0_still_works() {
    let project = Project::new();
    project
        .describe_tour(&["wit-1.0"])
        .copy_in("tests/kept/1.0/tour.wasm", "plugins/tour/plugin.wasm");
    assert_eq!(project.plugin("test tour").exits(0).stdout, "33 passed, 0 failed\n");
}

#[test]
fn what_wit_1_1_adds_still_works() {
    let project = Project::new();
    project
        .describe_tour(&["wit-1.0", "wit-1.1"])
        .copy_in("tests/kept/1.1/tour.wasm", "plugins/tour/plugin.wasm");
    assert_eq!(project.plugin("test tour").exits(0).stdout, "38 passed, 0 failed\n");
}

#[test]
fn components_of_wit_1_0_still_describe_themselves_and_run_in_a_plan() {
    let project = Project::with_plan(
        r#"
        inputs: {title: Still Here}
        tasks:
          - id: a
            skill: tour
            inputs: {act: say, on: "${inputs.title | slug}"}
            expected_output_schema: tour
            on_fail: {policy: tour, decision: accept}"#,
    );
    let ran = project.copy_in("tests/kept/1.0", "plugins").run(&[]).exits(0);
    assert_eq!(ran.read("artefacts/a.txt"), "still-here");
    assert_eq!(ran.task("a")["validation"][0]["errors"], json!(["one", "two"]));
}
