//! Where a run writes, and what.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::expect::{assert_fits, expect};
use crate::support::{Project, yaml};

pub const ONE_TASK: &str = "tasks: [{id: a, skill: mock-emit, inputs: {output: hi}}]";

/// Every file below `folder`, with its content.
pub fn files(folder: &Path) -> BTreeMap<PathBuf, String> {
    let (mut found, mut left) = (BTreeMap::new(), vec![folder.to_owned()]);
    while let Some(path) = left.pop() {
        if path.is_dir() {
            left.extend(fs::read_dir(path).unwrap().map(|entry| entry.unwrap().path()));
        } else {
            let content = fs::read_to_string(&path).unwrap();
            found.insert(path.strip_prefix(folder).unwrap().to_owned(), content);
        }
    }
    found
}

fn keys(mapping: &Value) -> String {
    Vec::from_iter(mapping.as_object().unwrap().keys().map(String::as_str)).join(" ")
}

#[test]
fn each_completed_instance_has_an_artefact_and_a_return_file() {
    let ran = expect(
        r#"
        tasks:
          - {id: text, inputs: {output: "a\r\nb"}}
          - {id: object, inputs: {output: "a: 1"}, expected_output_schema: yaml_map}
          - {id: each, foreach: [[1], {}, ""], execution_mode: inline, max_failed: 1, inputs: {output: "${item}"}}
        "#,
    );
    let mut found = files(&ran.workspace());
    let journal = found.remove(Path::new("journal.jsonl")).unwrap();
    assert_eq!(yaml(journal.lines().next().unwrap())["journal_version"], 1);
    found.remove(Path::new("report.yaml")).unwrap();
    assert_eq!(
        json!(found),
        json!({
            "artefacts/text.txt": "a\r\nb",
            "artefacts/object.yaml": "a: 1",
            "artefacts/each/0.txt": "[1]",
            "artefacts/each/1.txt": "{}",
            "runs/text/return.json": "{\"output\":\"a\\r\\nb\"}\n",
            "runs/object/return.json": "{\"a\":1}\n",
            "runs/each/0/return.json": "{\"output\":[1]}\n",
            "runs/each/1/return.json": "{\"output\":{}}\n",
        })
    );
}

#[test]
fn the_report_has_its_fields_and_the_tasks_in_plan_order() {
    let ran = expect(
        r#"
        tasks:
          - id: z
            skill: probe
            inputs: {steps: [{concern: unsure}, {log: noted}]}
            depends_on: [a]
            expect:
              concerns: [unsure]
              attempts: [{tier: sonnet, log_path: runs/z/attempt-1.log}]
              plugins: {skill/probe: "sha256:…", policy/retry: "sha256:…"}
          - {id: a, foreach: [1], execution_mode: inline}
        expect: {report_version: 1, plan_name: test, plan_version: 1, reason: null}
        "#,
    );
    let report = ran.report();
    assert_eq!(
        keys(&report),
        "report_version plan_name plan_version started_at finished_at status reason errors \
         warnings failed_task_ids reporting_errors usage tasks"
    );
    assert_eq!(keys(&report["tasks"]), "z a");
    assert_eq!(
        keys(&report["tasks"]["z"]),
        "status started_at finished_at wave execution_mode retries model validation artefact_path \
         concerns attempts plugins"
    );
    assert_eq!(
        keys(&report["tasks"]["a"]["foreach_instances"][0]),
        "index status started_at finished_at retries model validation artefact_path attempts plugins"
    );
    assert_eq!(ran.read("runs/z/attempt-1.log"), "noted\n");
}

#[test]
fn standard_output_is_the_result_and_nothing_else() {
    let project = Project::with_plan(ONE_TASK);
    let result = |folder: &str| {
        json!({
            "status": "completed",
            "report_path": project.root.join(folder).join("report.yaml"),
            "artefacts_dir": project.root.join(folder).join("artefacts"),
            "failed_task_ids": [],
            "reporting_errors": [],
        })
    };
    assert_eq!(project.run(&["--workspace", "one"]).exits(0).result(), result("one"));
    let json = project.run(&["--workspace", "two", "--json"]).exits(0).stdout;
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap(), result("two"));
}

#[test]
fn runs_that_start_together_get_folders_of_their_own_which_git_ignores() {
    let project = Project::with_plan(ONE_TASK);
    let git = |args: &[&str]| project.wait(project.program("git").args(args).spawn().unwrap());
    git(&["init"]).exits(0);
    let started = [(); 3].map(|()| project.command(&["run", "plan.yaml"]).spawn().unwrap());
    let mut folders = started.map(|child| project.wait(child).exits(0).workspace());
    folders.sort();
    assert!(folders[0] != folders[1] && folders[1] != folders[2]);
    let pattern = format!("{}/.pharaoh/runs/test-2…", project.root.display());
    folders.iter().for_each(|folder| assert_fits(&json!(folder), &pattern));
    assert_eq!(git(&["status", "--porcelain"]).stdout, "?? plan.yaml\n");
}

#[test]
fn the_flag_wins_over_workspace_dir_which_a_refused_plan_leaves_alone() {
    let project = Project::with_plan(&format!("workspace_dir: out/a\n{ONE_TASK}"));
    let refused = project.run(&["--only", "none"]).exits(2).workspace();
    assert!(refused.starts_with(project.root.join(".pharaoh/runs")));
    let flagged = project.run(&["--only", "none", "--workspace", "../outside"]).exits(2);
    assert_eq!(flagged.workspace(), project.outside);
    assert_eq!(project.run(&["--workspace", "b"]).exits(0).workspace(), project.root.join("b"));
    assert_eq!(project.run(&[]).exits(0).workspace(), project.root.join("out/a"));
}

#[test]
fn the_project_root_must_be_near_or_named() {
    let project = Project::new();
    let plan = |root: &str| format!("name: test\nversion: 1\nproject_root: {root}\n{ONE_TASK}");
    let root_of = |args: &[&str]| {
        let workspace = project.planbox(&[&["run"], args].concat()).exits(0).workspace();
        workspace.ancestors().nth(3).unwrap().to_owned()
    };
    project.write("plans/up.yaml", plan("..")).write("../outside/own.yaml", plan("."));
    project.write("plan.yaml", plan("../outside")).write("gone.yaml", plan("none"));
    std::os::unix::fs::symlink(&project.outside, project.root.join("link")).unwrap();
    project.write("linked.yaml", plan("link"));

    assert_eq!(root_of(&["plans/up.yaml"]), project.root);
    for (plan, said) in [
        ("plan.yaml", "--project-root /"),
        ("linked.yaml", "outside"),
        ("gone.yaml", "not a folder"),
    ] {
        let ran = project.planbox(&["run", plan]).exits(2).says(said);
        assert_fits(&ran.report(), "errors: [{code: project_root_mismatch, line: 3}]");
    }
    assert!(!project.outside.join(".pharaoh").exists());
    assert_eq!(root_of(&["../outside/own.yaml"]), project.outside);
    assert_eq!(root_of(&["plan.yaml", "--project-root", "link"]), project.outside);
    project.write("../.git/HEAD", "");
    assert_eq!(root_of(&["plan.yaml"]), project.outside);
}
