//! `check`.

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::expect::assert_fits;

#[test]
fn it_gives_the_waves_and_runs_nothing() {
    let project = Project::with_plan(
        "
        tasks:
          - {id: sum, skill: mock-emit, inputs: {x: '${left}'}, depends_on: [right]}
          - {id: left, skill: mock-emit, inputs: {x: '${start}'}}
          - {id: right, skill: mock-emit, inputs: {}}
          - {id: start, skill: mock-emit, inputs: {}}
        ",
    );
    let ran = project.planbox(&["check", "plan.yaml", "--json", "--workspace", "out"]).exits(0);
    assert_eq!(
        serde_json::from_str::<Value>(&ran.stdout).unwrap(),
        json!({
            "status": "valid",
            "waves": [["right", "start"], ["left"], ["sum"]],
            "grants": [], "tiers": {}, "errors": [], "warnings": [],
        })
    );
    assert_eq!(std::fs::read_dir(&project.root).unwrap().count(), 1);
}

#[test]
fn what_only_a_run_needs_is_a_warning() {
    let project = Project::with_plan(
        "
        inputs: {topic: null}
        tasks:
          - {id: a, skill: prompt, inputs: {prompt: '${inputs.topic}'}, foreach: [1], model: big}
        ",
    );
    assert_fits(
        &project.planbox(&["check", "plan.yaml"]).exits(0).result(),
        "
        status: valid
        tiers: {big: …}
        warnings:
          - {code: missing_input}
          - {code: missing_grant, help: add --allow agent}
          - {code: execution_mode_gate_cannot_prompt}
          - {code: missing_tier}
        ",
    );
    assert_eq!(project.run(&[]).exits(2).report()["errors"].as_array().unwrap().len(), 4);
}

#[test]
fn an_unset_variable_that_a_task_names_is_a_warning() {
    let mut project = Project::with_plan(
        "
        tasks:
          - {id: a, skill: command, inputs: {argv: [env], pass_env: [SET, FIRST]}}
          - {id: b, skill: http, inputs: {url: 'http://127.0.0.1', env_headers: {X-Key: {env: SECOND}}}}
          - {id: c, skill: mock-emit, inputs: {}, expected_output_schema: command, schema_context: {argv: [env], pass_env: [THIRD]}}
          - {id: d, skill: mock-emit, inputs: {}, allow: ['env:*', 'env:SET', 'env:FOURTH']}
        ",
    );
    project.set_variable("SET", "");
    let check = ["check", "plan.yaml", "--allow=run:env", "--allow=net:127.0.0.1", "--allow=env:*"];
    assert_fits(
        &project.planbox(&check).exits(0).result(),
        "
        warnings:
          - {code: unset_variable, task: a, message: the variable FIRST is not set}
          - {code: unset_variable, task: b, message: …SECOND…}
          - {code: unset_variable, task: c, message: …THIRD…}
          - {code: unset_variable, task: d, message: …FOURTH…}
        ",
    );
}

#[test]
fn a_tasks_field_under_its_inputs_is_a_warning() {
    let project = Project::with_plan(
        "
        tasks:
          - id: a
            skill: mock-emit
            inputs:
              output: prose
              expected_output_schema: json_obj
              timeout: 5m
          - {id: b, skill: mock-emit, inputs: {id: x, timeout: never, depends_on: [a], in: {jobs: 1}}}
        ",
    );
    let warnings = "
        - {code: misplaced_field, line: 9, field: inputs.expected_output_schema, help: …move it out…}
        - {code: misplaced_field, line: 10, field: inputs.timeout}
        - {code: misplaced_field, line: 11, field: inputs.depends_on}
    ";
    assert_fits(&project.planbox(&["check", "plan.yaml"]).exits(0).result()["warnings"], warnings);
    let ran = project.run(&[]).exits(0).says("not the task's field");
    assert_fits(&ran.report()["warnings"], warnings);
}

#[test]
fn lenient_lets_odd_ids_and_uneven_groups_run() {
    let project = Project::with_plan(
        "
        tasks:
          - {id: Read-Me, skill: mock-emit, inputs: {output: hi}}
          - {id: a, skill: mock-emit, inputs: {}, parallel_group: g}
          - {id: b, skill: mock-emit, inputs: {output: '${Read-Me}!'}, parallel_group: g, depends_on: [Read-Me]}
        ",
    );
    let problems = "[{code: schema_violation, line: 5}, {code: parallel_group_mismatch, line: 7}]";
    let refused = project.planbox(&["check", "plan.yaml"]).exits(2).says("--lenient");
    assert_fits(&refused.result(), &format!("{{status: invalid, errors: {problems}}}"));
    let ran = project.run(&["--lenient"]).exits(0);
    assert_fits(&ran.report()["warnings"], problems);
    assert_eq!(ran.read("artefacts/b.txt"), "hi!");
}

#[test]
fn a_plan_may_come_through_a_pipe() {
    let plan =
        "{name: a, version: 1, project_root: ., tasks: [{id: a, skill: mock-emit, inputs: {}}]}";
    let ran = Project::new().planbox_with_input(&["check", "/dev/stdin"], plan);
    assert_eq!(ran.exits(0).result()["waves"], json!([["a"]]));
}
