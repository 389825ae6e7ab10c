//! The pharaoh skills that need no model. No test here configures one.

use std::fs;

use serde_json::{Value, json};

use crate::support::probe::output;
use crate::support::{Project, Ran, assert_has, shared, yaml};

/// Each check, the input that names its settings, and upstream's name for that file.
const CHECKS: [(&str, &str, &str); 3] = [
    ("id-convention-check", "id_conventions_path", "input-id-conventions.yaml"),
    ("link-completeness-check", "artefact_catalog_path", "input-artefact-catalog.yaml"),
    ("status-lifecycle-check", "workflow_path", "input-workflows.yaml"),
];

/// Runs the tasks `t0`, `t1`…, each a skill without its `pharaoh-` and the inputs for it.
fn run(project: &Project, tasks: &[(&str, Value)], args: &[&str]) -> Ran {
    let tasks = tasks.iter().enumerate().map(|(n, (skill, inputs))| {
        json!({"id": format!("t{n}"), "skill": format!("pharaoh-{skill}"), "inputs": inputs})
    });
    project.plan(&format!("tasks: {}", Value::from_iter(tasks))).run(args)
}

fn checks_of(settings: [&str; 3], needs: &str) -> Vec<(&'static str, Value)> {
    let checks = CHECKS.into_iter().zip(settings);
    checks
        .map(|((skill, input, _), path)| (skill, json!({input: path, "needs_json_path": needs})))
        .collect()
}

#[test]
#[ignore = "reads ../shared/data"]
fn the_checks_give_the_expected_output_for_every_upstream_fixture() {
    let skills = shared("data/pharaoh/skills");
    let (mut tasks, mut fixtures) = (Vec::new(), Vec::new());
    for (skill, input, file) in CHECKS {
        for entry in skills.join(format!("pharaoh-{skill}/fixtures")).read_dir().unwrap() {
            let folder = entry.unwrap().path();
            let needs = folder.join("input-needs.json");
            let mut inputs = json!({input: folder.join(file), "needs_json_path": needs});
            // Only a fixture's name and its README give this input.
            if folder.to_str().unwrap().ends_with("-enforcing") {
                inputs["enforce"] = true.into();
            }
            tasks.push((skill, inputs));
            fixtures.push(folder);
        }
    }
    assert_eq!(fixtures.len(), 10);

    // With upstream's SKILL.md files in reach, as in a real project.
    let (folder, grant) = (skills.to_str().unwrap(), format!("read:{}", skills.display()));
    let ran = run(&Project::new(), &tasks, &["--skills", folder, "--allow", &grant]).exits(0);
    for (n, fixture) in fixtures.iter().enumerate() {
        let expected = yaml(&fs::read_to_string(fixture.join("expected-output.json")).unwrap());
        assert_eq!(output(&ran, &format!("t{n}")), expected, "{}", fixture.display());
    }
}

const SETTINGS: [&str; 3] = ["ids.yaml", "catalog.yaml", "workflow.yaml"];

/// A small corpus with one fault for each check. `save` stands for an editor.
fn corpus(save: fn(&str) -> String) -> Project {
    let needs = json!({"current_version": "1", "versions": {"1": {"needs": {
        "GOAL_brew": {"id": "GOAL_brew", "type": "goal", "status": "agreed"},
        "R_boil_01": {"id": "R_boil_01", "type": "req", "status": "new", "serves": ["GOAL_brew"]},
        "R_pour": {"id": "R_pour", "type": "req", "status": "agreed", "serves": []},
    }}}});
    let project = Project::new();
    for (path, text) in [
        ("needs.json", &*format!("{needs:#}")),
        ("ids.yaml", "id_regex: 'GOAL_.+'\nid_regex_by_type:\n  req: 'R_[a-z]+_\\d\\d'\n"),
        ("catalog.yaml", "req:\n  required_links: [serves]\n"),
        ("workflow.yaml", "initial_state: new\nlifecycle_states: [new, agreed, done]\n"),
    ] {
        project.write(path, save(text));
    }
    project
}

#[test]
fn each_check_finds_its_fault_however_the_files_were_saved() {
    let mut tasks = checks_of(SETTINGS, "needs.json");
    tasks[2].1["enforce"] = true.into();
    let expected = yaml(
        r"
        - needs_checked: 3
          violations:
          - {need_id: R_pour, type: req, expected_regex: 'R_[a-z]+_\d\d', reason: does not match}
          overall: fail
        - needs_checked: 3
          coverage_by_link_type: {serves: {required: true, covered: 1, missing: 1}}
          uncovered_needs: [R_pour]
          unresolved_targets: []
          overall: fail
        - needs_by_status: {new: 1, agreed: 2, done: 0}
          draft_count: 1
          enforce: true
          overall: fail
          blockers: [1 needs still in new status; release gate requires zero drafts, R_boil_01]
          notes: []",
    );
    for save in [str::to_owned, |text: &str| format!("\u{feff}\r\n{}", text.replace('\n', "\r\n"))]
    {
        let project = corpus(save);
        project.write("skills/pharaoh-id-convention-check/SKILL.md", "Ask a model.");
        let ran = run(&project, &tasks, &[]).exits(0);
        assert_eq!(json!(["t0", "t1", "t2"].map(|task| output(&ran, task))), expected);
    }
}

#[test]
fn a_file_that_cannot_be_used_never_passes_a_check() {
    for (settings, needs, cause) in [
        (SETTINGS, "gone.json", "gone.json"),
        (SETTINGS, "other.json", "it needs a `needs` mapping"),
        (["broken.yaml"; 3], "needs.json", "broken.yaml is not valid"),
    ] {
        let project = corpus(str::to_owned);
        project.write("other.json", "{}").write("broken.yaml", "a: [");
        let ran = run(&project, &checks_of(settings, needs), &[]).exits(1);
        assert_eq!(ran.task("t0")["status"], "blocked");
        assert_has(ran.task("t0"), cause);
        for (task, overall) in [("t1", "error"), ("t2", "fail")] {
            assert_eq!(output(&ran, task)["overall"], overall);
            assert_has(output(&ran, task), cause);
        }
    }
}

#[test]
fn allocated_ids_avoid_those_of_the_corpus() {
    let requests = json!([{"stem": "boil", "count": 2, "prefix": "R_"}]);
    let tasks = ["needs.json", "gone.json"]
        .map(|file| ("id-allocate", json!({"requests": requests, "existing_ids_file": file})));
    let ran = run(&corpus(str::to_owned), &tasks, &[]).exits(1);
    assert_eq!(output(&ran, "t0"), json!(["R_boil_02", "R_boil_03"]));
    assert_eq!(ran.task("t1")["status"], "blocked");
}

#[test]
fn a_draft_is_covered_only_by_a_review_on_disk_that_says_something() {
    let project = Project::new();
    let map = "map: {one: pharaoh-req-review, two: [pharaoh-req-review, pharaoh-diagram-review]}";
    for (path, text) in [
        ("map.yaml", map),
        ("runs/good/A_draft.json", r#"{"draft_skill": "one"}"#),
        ("runs/good/deep/A_review.json", r#"{"ok": true}"#),
        ("runs/bad/return.json", r#"{"draft_skill": "two", "emitted": ["B", {"id": "C"}]}"#),
        ("runs/bad/B_review.json", "{}"),
        ("runs/bad/B_diagram_review.json", r#"{"ok": true}"#),
        ("runs/bad/C_review.json", r#"{"ok": true}"#),
    ] {
        project.write(path, text);
    }
    let tasks = ["runs/good", "runs"].map(|runs| {
        let inputs = json!({"runs_path": runs, "self_review_map_path": "map.yaml"});
        ("self-review-coverage-check", inputs)
    });
    let ran = run(&project, &tasks, &[]).exits(0);

    assert_eq!(output(&ran, "t0"), json!({"passed": true, "uncovered": []}));
    let expected = "
        passed: false
        uncovered:
        - {artefact_id: B, draft_skill: two, expected_review_skill: pharaoh-req-review,
           reason: review JSON is empty}
        - {artefact_id: C, draft_skill: two, expected_review_skill: pharaoh-diagram-review,
           reason: no matching *_diagram_review.json found}";
    assert_eq!(output(&ran, "t1"), yaml(expected));
}
