//! Plans, flags and workspaces that cannot be used.

use serde_json::Value;

use super::workspace::{ONE_TASK, files};
use crate::support::Project;
use crate::support::expect::assert_fits;

#[test]
fn every_problem_is_shown_at_once_on_its_line() {
    let project = Project::with_plan(
        r#"
        tasks:
          - id: draft
            skill: read-file
            inputs: {pth: a.md}
            expected_output_schema: json_ob
            on_fail: {policy: backoff, retries: many}
          - id: review
            skill: regex
            inputs:
              text: ${darft}
              words: ${draft | flaten}
        validation:
          - {task_output: "${draft}", schema: regex, on_fail: abort}
        "#,
    );
    let errors = "
        - {line: 7, code: invalid_input, task: draft, field: inputs, message: …path…required…}
        - {line: 7, code: invalid_input, field: inputs.pth, help: 'did you mean `path`?'}
        - {line: 8, code: unknown_validator, help: 'did you mean `json_obj`?'}
        - {line: 9, code: invalid_input, field: on_fail.retries}
        - {line: 11, code: unknown_skill, help: '`regex` is a validator, not a skill'}
        - {line: 13, code: unknown_task, file: plan.yaml, task: review, field: inputs.text}
        - {line: 14, code: unknown_helper, help: 'did you mean `flatten`?'}
        - {line: 16, code: invalid_input, message: …pattern…required…}
        - {line: 16, code: unknown_policy, help: 'did you mean `abort_plan`?'}
    ";
    let ran = project.run(&[]).exits(2).says("plan.yaml:13:13").says("text: ${darft}");
    assert_fits(&ran.report()["errors"], errors);
    assert!(!ran.stderr.contains('\x1b'));
    assert_fits(&project.planbox(&["check", "plan.yaml"]).exits(2).result()["errors"], errors);
}

#[test]
fn a_file_that_is_no_plan_is_refused_with_a_report() {
    let project = Project::new();
    let aliases = (b'a'..=b'y').map(|it| (it as char, (it + 1) as char));
    let aliases =
        aliases.map(|(last, next)| format!("{next}: &{next} [*{last}, *{last}, *{last}]\n"));
    for (content, said) in [
        (Vec::new(), "this is empty"),
        (b"Some notes.".into(), "must be a mapping"),
        (b"name: caf\xe9".into(), "save it as UTF-8"),
        (b"\0asm\x01\0\0\0".into(), "control characters"),
        ("[".repeat(1000).into(), "plan_invalid"),
        (format!("a: &a x\n{}", String::from_iter(aliases)).into(), "plan_invalid"),
    ] {
        let ran = project.write("plan.yaml", content).run(&[]).exits(2).says(said);
        assert_eq!(ran.report()["status"], "aborted");
    }
}

#[test]
fn wrong_usage_names_the_cause_and_writes_nothing() {
    let project = Project::with_plan(ONE_TASK);
    project.write("notes/a.txt", "mine");
    let before = files(&project.root);
    for (args, said) in [
        ("none.yaml", "none.yaml does not exist"),
        ("notes", "notes is a folder"),
        ("plan.yaml --jobs 0", "--jobs"),
        ("plan.yaml --mode ask", "inline, subagents"),
        ("plan.yaml --skills none", "/none is not a folder"),
        ("plan.yaml --project-root none", "--project-root none is not a folder"),
        ("plan.yaml --config none.toml", "none.toml"),
        ("plan.yaml --workspace notes", "is not empty; choose a new or empty folder"),
        ("plan.yaml --workspace notes/a.txt", "choose another with --workspace"),
        ("plan.yaml --workspace notes/a.txt/out", "choose another with --workspace"),
        ("plan.yaml --workspace .", "is the project itself"),
        ("plan.yaml --workspace plugins/out", "among plugins"),
    ] {
        let args = Vec::from_iter(["run"].into_iter().chain(args.split(' ')));
        assert_eq!(project.planbox(&args).exits(2).says(said).result(), Value::Null);
    }
    assert_eq!(files(&project.root), before);

    project.write(".pharaoh", "a file where the runs would go");
    project.run(&[]).exits(2).says("cannot make a workspace").says("--workspace");
}

#[test]
fn an_earlier_runs_workspace_is_never_overwritten() {
    let project = Project::with_plan(&format!("workspace_dir: out\n{ONE_TASK}"));
    let workspace = project.run(&[]).exits(0).workspace();
    let before = files(&workspace);
    project.run(&[]).exits(2).says("holds an earlier run").says("planbox resume");
    project.write("plan.yaml", "[").run(&["--workspace", "out"]).exits(2).says("earlier run");
    assert_eq!(files(&workspace), before);
}
