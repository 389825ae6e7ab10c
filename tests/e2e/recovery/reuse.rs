//! `--reuse`, and what `check` says of it.

use std::fs::{self, File};

use serde_json::json;

use super::{prompts, shouting_model};
use crate::support::probe::output;
use crate::support::{Project, Ran, assert_has};

impl Project {
    fn rerun(&self, args: &[&str]) -> Ran {
        self.run(&[&["--reuse", "last"], args].concat()).exits(0)
    }
}

/// The instances that were not reused.
fn fresh(ran: &Ran) -> Vec<String> {
    let mut fresh = Vec::new();
    for (id, task) in ran.report()["tasks"].as_object().unwrap() {
        match task["foreach_instances"].as_array() {
            Some(instances) => fresh.extend(
                (instances.iter().filter(|instance| instance["reused_from"].is_null()))
                    .map(|instance| format!("{id}[{}]", instance["index"])),
            ),
            None => fresh.extend(task["reused_from"].is_null().then(|| id.clone())),
        }
    }
    fresh
}

const NOTHING: [&str; 0] = [];

#[test]
fn one_changed_file_of_100_runs_its_instance_and_what_depends_on_it() {
    let project = Project::with_plan(
        "defaults: {execution_mode: subagents}
tasks:
  - {id: files, skill: glob, inputs: {pattern: 'in/*'}}
  - {id: read, skill: read-file, foreach: '${files}', parallel_group: g, inputs: {path: '${item}'}}
  - {id: each, skill: mock-emit, foreach: '${read}', inputs: {output: 'saw ${item}'}}
  - {id: all, skill: mock-emit, inputs: {output: '${each}'}}
  - {id: names, skill: mock-emit, inputs: {output: '${files}'}}",
    );
    (100..200)
        .for_each(|number| _ = project.write(format!("in/{number}"), format!("old {number}")));
    // With no earlier run it is a plain run.
    assert_eq!(fresh(&project.rerun(&[])).len(), 203);

    let path = project.root.join("in/142");
    let modified = path.metadata().unwrap().modified().unwrap();
    project.write(&path, "new 142");
    File::options().write(true).open(&path).unwrap().set_modified(modified).unwrap();
    let forecast = project.planbox(&["check", "plan.yaml", "--reuse", "last"]).exits(0).result();
    assert_eq!(
        forecast["reuse"],
        json!({
            "reused_instances": 101,
            "would_run": [{ "instance": "read[42]", "message": "in/142 has changed" }],
            "undecided_tasks": ["each", "all"],
        })
    );
    let ran = project.rerun(&[]);
    assert_eq!(fresh(&ran), ["read[42]", "each[42]", "all"]);
    assert_eq!(output(&ran, "all")[42], "saw new 142");

    let ran = project.write("in/000", "first").rerun(&[]);
    assert_eq!(fresh(&ran), ["files", "read[0]", "each[0]", "all", "names"]);
    assert_eq!(ran.read("artefacts/each/43.txt"), "saw new 142");
}

#[test]
fn a_task_that_gives_the_same_output_again_leaves_its_dependents_alone() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks:
          - {id: a, skill: mock-emit, inputs: {output: same}, reuse: false}
          - {id: b, skill: probe, inputs: {steps: [agent: '${a}']}}",
    );
    project.use_model(&server).rerun(&[]);
    let ran = project.rerun(&[]);
    assert_eq!(fresh(&ran), ["a"]);
    assert_eq!(prompts(&server), ["same"]);
    assert_eq!(ran.report()["usage"]["input_tokens"], 0);
}

#[test]
fn each_thing_that_an_instance_saw_or_left_is_checked() {
    let project = Project::probing(
        "tasks:
          - {id: stat, skill: probe, inputs: {steps: [stat: later]}}
          - {id: glob, skill: probe, inputs: {steps: [glob: '*.md']}}
          - {id: wrote, skill: probe, inputs: {steps: [write: [out/made, x], read: out/made]}}
          - {id: removed, skill: probe, inputs: {steps: [remove: out/junk]}}
          - {id: judged, skill: mock-emit, inputs: {n: 1}, expected_output_schema: probe, schema_context: {steps: [read: rules]}}
          - {id: tier, skill: mock-emit, inputs: {n: 1}, model: haiku}
          - {id: checked, skill: mock-emit, inputs: {n: 1}}",
    );
    project.configure("allow = ['write:out/**']").write("out/junk", "").write("rules", "1");
    project.rerun(&[]);
    assert_eq!(fresh(&project.rerun(&[])), NOTHING);

    for path in ["later", "new.md", "out/made", "out/junk", "rules"] {
        project.write(path, "changed");
    }
    project.edit("plan.yaml", "haiku", "opus");
    project.edit("plan.yaml", "id: checked,", "id: checked, expected_output_schema: json_obj,");
    let ran = project.rerun(&[]);
    assert_eq!(fresh(&ran), ["stat", "glob", "wrote", "removed", "judged", "tier", "checked"]);
    assert_eq!(project.read("out/made"), "x");
}

#[test]
fn what_the_host_cannot_see_is_reused_only_on_the_tasks_word() {
    let project = Project::with_plan(
        "tasks:
          - {id: plain, skill: command, inputs: {argv: [cat, f]}}
          - {id: always, skill: command, inputs: {argv: [cat, f]}, reuse: true}
          - {id: watched, skill: command, inputs: {argv: [cat, f]}, reuse: {files: ['f*']}}",
    );
    project.configure("allow = ['run:cat']").write("f", "old").rerun(&[]);
    let ran = project.rerun(&[]).says("the host cannot check its process effects");
    assert_eq!(fresh(&ran), ["plain"]);
    let ran = project.write("f", "new").rerun(&[]);
    assert_eq!(fresh(&ran), ["plain", "watched"]);
    assert_eq!(ran.read("artefacts/always.txt"), "old");
}

#[test]
fn the_run_that_was_reused_can_be_deleted() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks:
          - id: a
            skill: probe
            inputs:
              steps:
                - read: large
                - write: ['${workspace}/artefacts/extra.txt', $LAST]
                - tasks: {tasks: [{id: child, skill: probe, inputs: {steps: [agent: hi]}}]}",
    );
    let large = "x".repeat(10_000);
    let first = project.write("large", &large).use_model(&server).rerun(&[]).workspace();
    let second = project.rerun(&[]);
    fs::remove_dir_all(first).unwrap();

    assert_eq!(second.read("artefacts/extra.txt"), large);
    assert_has(second.read("runs/a/children/1.1/artefacts/child.txt"), "HI");
    project.resume(&[]).exits(0);
    assert_eq!(project.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
    let third = project.rerun(&[]);
    assert_eq!((fresh(&third), third.read("artefacts/extra.txt")), (vec![], large));
    assert_eq!(prompts(&server), ["hi"]);
}

#[test]
fn only_takes_what_it_leaves_out_from_the_reused_run() {
    let project = Project::with_plan(
        "tasks:
          - {id: a, skill: read-file, inputs: {path: f}}
          - {id: b, skill: mock-emit, inputs: {output: 'got ${a}'}}",
    );
    project.write("f", "old").rerun(&[]);
    let ran = project.write("f", "new").edit("plan.yaml", "got", "has").rerun(&["--only", "b"]);
    assert_eq!(ran.read("artefacts/b.txt"), "has old");
}
