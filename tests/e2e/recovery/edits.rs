//! Resuming after the plan or a plugin was changed.

use serde_json::json;

use super::{files, prompts, shouting_model};
use crate::support::Project;
use crate::support::probe::{install_with, output};

#[test]
fn what_changed_runs_again_with_whatever_gets_other_inputs() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks:
          - {id: name, skill: mock-emit, inputs: {output: ann}}
          - {id: same, skill: mock-emit, inputs: {output: bob, note: 1}}
          - {id: greet, skill: probe, inputs: {steps: [agent: 'hi ${name}']}}
          - {id: stays, skill: probe, inputs: {steps: [agent: 'hi ${same}']}}
          - {id: gone, skill: mock-emit, inputs: {output: old}}",
    );
    project.use_model(&server).run(&[]).exits(0);
    project.edit("plan.yaml", "ann", "cy").edit("plan.yaml", "note: 1", "note: 2");
    let ran = project.edit("plan.yaml", "id: gone", "id: added").resume(&[]).exits(0);

    assert_eq!(prompts(&server), ["hi ann", "hi bob", "hi cy"]);
    assert_eq!(output(&ran, "greet"), json!(["HI CY"]));
    let ran = ran.says("name: its input `output` has changed");
    let ran = ran.says("greet: its input `steps` has changed");
    assert!(!ran.stderr.contains("stays: its"), "{}", ran.stderr);
    assert_eq!(ran.read("replaced/1/artefacts/name.txt"), "ann");
    assert_eq!(ran.read("replaced/1/artefacts/gone.txt"), "old");
    assert!(!ran.workspace().join("artefacts/gone.txt").exists());
}

#[test]
fn a_changed_plugin_runs_again_also_where_a_child_task_used_it() {
    let project = Project::probing(
        "tasks:
          - {id: direct, skill: mine, inputs: {steps: [read: f]}}
          - id: parent
            skill: probe
            inputs: {steps: [tasks: {tasks: [{id: c, skill: mine, inputs: {steps: [read: f]}}]}]}
          - {id: other, skill: probe, inputs: {steps: [stat: f]}}",
    );
    install_with(&project, "plugins/mine", "probe", "[skills.mine]");
    project.write("f", "older").run(&[]).exits(0);
    install_with(&project, "plugins/mine", "probe", "[skills.mine]\nrequests = ['read:*']");
    let ran = project.write("f", "new").resume(&[]).exits(0);
    let ran = ran.says("direct: its skill mine has changed");
    assert_eq!(output(&ran, "direct"), json!(["new"]));
    assert_eq!(output(&ran, "parent")[0]["outputs"]["c"], json!(["new"]));
    assert_eq!(output(&ran, "other"), json!(["older".len()]));
}

#[test]
fn a_shorter_or_reordered_list_keeps_each_items_result() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks: [{id: a, skill: probe, foreach: [x, y, z], inputs: {steps: [agent: '${item}']}}]",
    );
    project.use_model(&server).run(&["--mode", "inline"]).exits(0);
    let ran = project.edit("plan.yaml", "[x, y, z]", "[z, x]").resume(&[]).exits(0);
    let artefacts = files(&ran.workspace().join("artefacts/a"));
    assert_eq!(Vec::from_iter(artefacts.values()), [r#"["Z"]"#, r#"["X"]"#]);
    assert_eq!(prompts(&server), ["x", "y", "z"]);
}

#[test]
fn a_refused_resume_leaves_the_run_as_it_was() {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {output: x}}]");
    let workspace = project.run(&[]).exits(0).workspace();
    let before = files(&workspace);
    project.edit("plan.yaml", "mock-emit", "mock-omit").resume(&[]).exits(2).says("mock-emit");
    project.resume(&["plan.yaml"]).exits(2).says("is not a run");
    assert_eq!(files(&workspace), before);
    Project::new().resume(&[]).exits(2).says("no run");
}
