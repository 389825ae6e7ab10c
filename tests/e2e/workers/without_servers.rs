//! `runs_on` where there are no workers.

use crate::isolation::site::{Fields, Site, task};
use crate::support::{Project, assert_has};
use serde_json::json;

#[test]
fn local_isolates_the_task_and_is_remembered() {
    let site = Site::new(false);
    let remote =
        task("a", "echo 1 > b.txt; [ $(count tries) -gt 1 ]").with(json!({"runs_on": "linux"}));
    site.plan(&format!("defaults: {{retry_on_crash: 0}}\ntasks: [{remote}]"));
    let fix = if cfg!(feature = "workers") {
        "there is no `[workers]` table"
    } else {
        "cargo install --locked --path . --features workers"
    };
    site.run(&[]).exits(2).says("missing_workers").says(fix).says("--local");
    site.planbox(&["worker", "--label", "linux"]).exits(2).says(fix);
    site.run(&["--local"]).exits(1);
    assert_eq!(site.read("b.txt"), "b\n");
    assert_eq!(site.planbox(&["resume"]).exits(0).task("a")["changes"]["landed"], true);
}

#[test]
fn a_label_is_plain_and_needs_isolation() {
    for (fields, said) in [
        ("runs_on: 'a b'", "is no label"),
        ("runs_on: ''", "is no label"),
        ("runs_on: a, isolate: false", "cannot have `isolate: false`"),
    ] {
        let project = Project::with_plan(&format!(
            "tasks: [{{id: a, skill: mock-emit, inputs: {{}}, {fields}}}]"
        ));
        project.planbox(&["check", "plan.yaml"]).exits(2).says(said);
    }
}

#[test]
fn a_plugin_cannot_choose_workers_and_nor_can_an_untrusted_project() {
    let child = "{tasks: [{id: b, skill: mock-emit, inputs: {}, runs_on: linux}]}";
    let project = Project::with_plan(&format!(
        "tasks: [{{id: a, skill: probe, inputs: {{steps: [{{tasks: {child}}}]}}}}]"
    ));
    assert_has(
        project.install("probe").run(&[]).exits(0).read("artefacts/a.txt"),
        "can have no `runs_on`",
    );

    project.plan("tasks: [{id: a, skill: mock-emit, inputs: {}, runs_on: linux}]");
    project.write("planbox.toml", "[workers]\ntemporal = '127.0.0.1:1'\nstore = 'file:///tmp'");
    project.run(&[]).exits(2).says("missing_workers").says("planbox trust");
}
