//! What `pharaoh-execute-plan`, where the format comes from, says that an executor must do.
//! Its smoke fixture is in `smoke.rs`.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::expect::{assert_fits, assert_fits_value, expect};
use crate::support::model_server::{ModelServer, Reply};
use crate::support::{Project, Ran, assert_has, shared, yaml};

#[test]
fn the_worked_example_maps_two_features_to_files() {
    let feature =
        |name| format!(".. feat:: {name} tables\n   :id: FEAT_{name}\n\n   How to {name}.\n");
    let features = [feature("read"), feature("write")].join("\n");
    let reply = features.clone();
    let server = ModelServer::start(move |request| {
        let name =
            ["read", "write"].into_iter().find(|it| request.prompt.contains(&format!("FEAT_{it}")));
        Reply::text(name.map_or(reply.clone(), |name| format!("files: [src/{name}.py]")))
    });
    let project = Project::with_plan(
        "
        tasks:
          - id: feats
            skill: draft
            inputs: {docs_root: docs}
            outputs: {feats: list}
            expected_output_schema: rst_directive
          - id: map
            skill: locate
            foreach: ${feats.feats}
            inputs:
              feat_id: ${item.id}
              feat_title: ${item.title}
              feat_body: ${item.body}
            depends_on: [feats]
            parallel_group: map_files
            expected_output_schema: yaml_map
        ",
    );
    project
        .write("skills/draft/SKILL.md", "List features.")
        .write("skills/locate/SKILL.md", "Find files.");
    let ran = project.use_model(&server).run(&["--mode", "subagents"]).exits(0);

    assert_fits(
        &ran.report()["tasks"],
        "
        feats: {status: completed, wave: 1, validation: [{schema: rst_directive, result: pass}]}
        map:
          status: completed
          wave: 2
          foreach_instances:
            - {index: 0, status: completed, artefact_path: artefacts/map/0.yaml}
            - {index: 1, status: completed, artefact_path: artefacts/map/1.yaml}
        ",
    );
    assert_eq!(ran.read("artefacts/feats.rst").trim_end(), features.trim_end());
    assert_eq!(yaml(&ran.read("artefacts/map/1.yaml")), json!({"files": ["src/write.py"]}));
    assert_eq!(yaml(&ran.read("runs/map/0/return.json")), json!({"files": ["src/read.py"]}));
    let prompts = String::from_iter(server.requests().into_iter().map(|request| request.prompt));
    assert_has(prompts, "feat_id: FEAT_write\nfeat_title: write tables\nfeat_body: How to write.");
}

/// Asserts that a plan with these `tasks` beside a sound one runs none, and reports `error`.
#[track_caller]
fn assert_aborts(tasks: &str, args: &[&str], error: &str) -> Ran {
    let plan = format!("tasks:\n- {{id: sound, skill: mock-emit, inputs: {{}}}}\n{tasks}");
    let ran = Project::with_plan(&plan).run(args).exits(2);
    let (report, error) = (ran.report(), yaml(error));
    let reason = format!("{}: …", error["code"].as_str().unwrap());
    assert_fits_value(&report, &json!({"status": "aborted", "reason": reason, "errors": [error]}));
    assert_eq!(ran.result()["status"], "aborted");
    assert_eq!(fs::read_dir(ran.workspace().join("runs")).unwrap().count(), 0);
    ran
}

#[test]
fn invalid_yaml_aborts() {
    assert_aborts(
        "- {id: a]",
        &[],
        "{code: plan_invalid, line: 6, message: did not find expected…}",
    );
}

#[test]
fn a_schema_violation_aborts() {
    assert_aborts("extra: 1", &[], "{code: schema_violation, line: 6, field: extra}");
}

#[test]
fn another_project_root_aborts() {
    assert_aborts("", &["--project-root", "../outside"], "{code: project_root_mismatch, line: 3}");
}

#[test]
fn an_unknown_skill_aborts() {
    let error = "{code: unknown_skill, line: 6, task: a, help: 'did you mean `glob`?'}";
    let ran = assert_aborts("- {id: a, skill: glbo, inputs: {}}", &[], error);
    assert_eq!(ran.task("sound")["status"], "skipped");
}

#[test]
fn a_cycle_aborts_and_is_printed() {
    let tasks = "- {id: a, skill: mock-emit, inputs: {x: '${b}'}}\n\
                 - {id: b, skill: mock-emit, inputs: {}, depends_on: [a]}";
    assert_aborts(tasks, &[], "{code: cyclic_dependency, message: …a -> b -> a}")
        .says("a -> b -> a");
}

#[test]
fn a_ref_that_fails_at_run_time_blocks_and_goes_to_the_policy() {
    expect(
        r#"
        tasks:
          - {id: a}
          - {inputs: {x: "${a.x}"}, on_fail: abort_plan, expect: {status: blocked, reason: "unresolved_ref: ${a.x}…"}}
        expect: {status: aborted, failed_task_ids: [t1]}
        "#,
    );
}

#[test]
fn a_validators_own_error_is_a_failed_validation() {
    expect(
        "
        tasks:
          - expected_output_schema: json_schema
            schema_context: {file: none.json}
            expect:
              status: failed
              artefact_path: null
              validation: [{result: fail, errors: […none.json…]}]
              attempts: [{failure: validator-error, decision: retry}, {failure: validator-error}]
        expect: {status: partial}
        ",
    );
}

#[test]
fn an_empty_output_is_a_failed_validation() {
    expect(
        r#"
        tasks:
          - inputs: {attempts: ["", " \n"]}
            expect:
              status: failed
              attempts: [&empty {failure: validation, errors: [empty_output]}, *empty]
        expect: {status: partial}
        "#,
    );
}

#[test]
fn a_skill_that_fails_runs_once_more() {
    expect(
        "
        defaults: {retry_on_validation_fail: 0}
        tasks:
          - {skill: probe, inputs: {steps: [{in_attempt: [1, [{panic: once}]]}]}, expect: {attempts: [{}, {}]}}
          - {skill: probe, inputs: {steps: [{panic: twice}]}, expect: {status: failed, attempts: [{}, {}]}}
        expect: {status: partial}
        ",
    );
}

#[test]
fn an_output_that_is_damaged_during_the_run_fails_the_plan() {
    let project = Project::new();
    project.write(
        "damage",
        "cd \"$1\"; : > artefacts/emptied.txt; rm runs/each/1/return.json
         echo other > artefacts/changed.txt; echo '{' > runs/garbled/return.json; echo done",
    );
    let plan = r#"
        defaults: {execution_mode: inline}
        tasks:
          - {id: emptied, expect: &lost {status: reporting_error}}
          - id: each
            foreach: [1, 2]
            expect: {status: reporting_error, foreach_instances: [{status: completed}, *lost]}
          - {id: changed, expect: *lost}
          - {id: garbled, expect: *lost}
          - {id: fails, inputs: {output: ""}, expect: {status: failed}}
          - skill: command
            inputs: {argv: [sh, damage, "${workspace}"]}
            depends_on: [emptied, each, changed, garbled]
        expect:
          status: failed
          reason: missing_task_output
          failed_task_ids: [emptied, each, changed, garbled, fails]
          reporting_errors:
            - {task_id: emptied, foreach_index: null, expected_path: artefacts/emptied.txt, reason: empty}
            - {task_id: each, foreach_index: 1, expected_path: runs/each/1/return.json, reason: missing}
            - {task_id: changed, reason: changed}
            - {task_id: garbled, reason: unparseable}
    "#;
    let ran = project.expect(plan, &["--allow", "run:sh"]);
    assert_eq!(ran.result()["reporting_errors"], ran.report()["reporting_errors"]);
}

#[test]
fn the_audit_does_not_override_an_abort() {
    Project::new().expect(
        r#"
        tasks:
          - {id: a, expect: {status: reporting_error}}
          - id: b
            skill: probe
            inputs: {steps: [{run: [rm, "${workspace}/artefacts/a.txt"]}], blocked: stop}
            on_fail: abort_plan
            expect: {status: blocked}
        expect: {status: aborted, reporting_errors: [{task_id: a, reason: missing}]}
        "#,
        &["--allow", "run:rm"],
    );
}

#[test]
#[ignore = "needs ../shared"]
fn plans_from_upstreams_templates_are_checked() {
    let check = |name: &str, args: &[&str]| {
        let project = Project::new();
        let text = fs::read_to_string(shared(&format!("data/plans-yaml/{name}.yaml"))).unwrap();
        let plan = yaml(&text);
        let skills =
            plan["tasks"].as_array().unwrap().iter().map(|it| it["skill"].as_str().unwrap());
        for skill in BTreeSet::from_iter(skills) {
            project.write(format!("skills/{skill}/SKILL.md"), "A stand-in.");
        }
        project.write("plan.yaml", text.replace("/tmp/fixture", project.root.to_str().unwrap()));
        project.planbox(&[&["check", "plan.yaml"], args].concat())
    };
    let group_lines = |problems: &Value| {
        let problems = problems.as_array().unwrap().iter();
        let uneven = problems.filter(|problem| problem["code"] == "parallel_group_mismatch");
        Vec::from_iter(uneven.map(|problem| problem["line"].as_u64().unwrap()))
    };

    assert_eq!(check("module-1file", &[]).exits(0).result()["status"], "valid");
    for (name, lines) in [("module-2files", [118, 130]), ("project-full", [269, 283])] {
        let refused =
            check(name, &[]).exits(2).says(&format!("plan.yaml:{}:", lines[0])).says("--lenient");
        assert_eq!(refused.result()["errors"].as_array().unwrap().len(), lines.len());
        assert_eq!(group_lines(&refused.result()["errors"]), lines);
        assert_eq!(group_lines(&check(name, &["--lenient"]).exits(0).result()["warnings"]), lines);
    }
}
