//! `plugin test`: cases that are written by hand, updated, or taken from a run.

use serde_json::{Value, json};

use crate::support::listener::Listener;
use crate::support::model_server::{ModelServer, Reply};
use crate::support::probe::{install_with, link};
use crate::support::{Project, Ran, assert_has, repository, yaml};

const CASES: &str = "plugins/mine/tests/cases.yaml";
const SKILL: &str = "[skills.mine]\nrequests = ['read:*', 'write:*', 'run:*', 'net:*', 'agent']";

/// The `probe` component, under this manifest.
fn with(manifest: &str) -> Project {
    let project = Project::new();
    install_with(&project, "plugins/mine", "probe", manifest);
    project
}

fn test(project: &Project, cases: impl AsRef<[u8]>) -> Ran {
    project.write(CASES, cases).plugin("test mine")
}

/// Gives the case that `--from` wrote for the task `a`.
fn recorded(project: &Project) -> Value {
    yaml(&project.read("plugins/mine/tests/from-a.yaml"))[0].take()
}

#[test]
fn a_failing_case_shows_a_diff_and_the_log_and_the_others_still_run() {
    let cases = "
- name: wrong
  inputs: {steps: [{log: looked}, {read: a.txt}]}
  files: {a.txt: new}
  expect: {output: [null, old]}
- {name: right, inputs: {blocked: no key}, expect: {blocked: no key}}";
    let project = with(SKILL);
    let ran = test(&project, cases).exits(1).says("FAILED").says("looked");
    assert_eq!(ran.says("-- old").says("+- new").stdout, "1 passed, 1 failed\n");
    assert_eq!(project.plugin("test mine --case right").exits(0).stdout, "1 passed, 0 failed\n");
    project.plugin("test mine --case other").exits(2).says("no case's name holds `other`");
}

#[test]
fn a_case_passes_only_on_what_it_expects() {
    let project = with(SKILL);
    for (case, said) in [
        ("inputs: {}", "it expects nothing yet"),
        ("inputs: {steps: [{log: a}, {panic: b}]}, expect: {log: a}", "+error: trapped"),
        ("inputs: {blocked: no key}, expect: {concerns: []}", "+blocked: no key"),
        ("inputs: {steps: [{panic: b}]}, expect: {error: ''}", "+error: trapped"),
        ("inputs: {}, expect: {files: {a.txt: text}}", "+  a.txt: null"),
    ] {
        test(&project, format!("- {{name: a, {case}}}")).exits(1).says(said);
    }
}

#[test]
fn update_changes_only_the_expectations_that_fail() {
    let right = "# Mine.\n- name: right\n  expect: {output: []}  # still\n\n";
    let wrong = "- name: wrong\n  inputs: {blocked: no key}\n";
    let project = with(SKILL);
    project.write(CASES, format!("{right}{wrong}  expect: {{output: 1}}\n"));
    let ran = project.plugin("test mine --update").exits(0);
    assert_eq!(ran.stdout, "1 passed, 0 failed, 1 updated\n");
    assert_eq!(project.read(CASES), format!("{right}{wrong}  expect:\n    blocked: no key\n"));
    project.plugin("test mine").exits(0);
}

#[test]
fn cases_may_be_saved_in_any_usual_way() {
    let clean = "- name: é\n  inputs:\n    blocked: no key\n  expect:\n    blocked: other\n";
    let project = with(SKILL);
    for saved in [
        clean.replace('\n', "\r\n"),
        format!("\u{feff}{clean}"),
        format!("# Title\n\n---\n{}", clean.trim_end()),
    ] {
        test(&project, saved).exits(1).says("+blocked: no key");
        project.plugin("test mine --update").exits(0);
        assert_eq!(project.plugin("test mine").exits(0).stdout, "1 passed, 0 failed\n");
    }
}

#[test]
fn a_mistake_in_a_case_is_named_before_any_runs() {
    let project = with(SKILL);
    project.plugin("test mine").exits(2).says("there are no cases");
    test(&project, "name: a").exits(2).says("a list of cases");
    for (mistake, said) in [
        ("inptus: {}", "inptus"),
        ("inputs: [a]", "`inputs`"),
        ("inputs: {}, inputs: {}", "twice"),
        ("output: a", "a skill takes no `output`"),
        ("role: policy", "there is the skill `mine`"),
        ("expect: {ouptut: a}", "did you mean `output`?"),
        ("effects: [{proces: git}]", "did you mean `process`?"),
        ("effects: [{process: git, reply: {stout: a}}]", "did you mean `stdout`?"),
    ] {
        let cases = format!("- {{name: good, expect: {{output: []}}}}\n- {{name: bad, {mistake}}}");
        let ran = test(&project, cases).exits(2).says("cases.yaml").says(said);
        assert!(!ran.stderr.contains("good"), "{}", ran.stderr);
    }
}

#[test]
fn each_case_has_a_fresh_copy_of_its_fixture() {
    let project = with(SKILL);
    let case = "
- name: edits
  fixture: tree
  inputs: {steps: [{read: in/a.txt}, {write: [in/a.txt, new]}, {stat: left}, {write: [left, x]}]}
  expect: {output: [old, null, null, null], files: {in/a.txt: new}}";
    project.write("plugins/mine/tests/tree/in/a.txt", "old");
    assert_eq!(test(&project, case.repeat(2)).exits(0).stdout, "2 passed, 0 failed\n");
    assert_eq!(project.read("plugins/mine/tests/tree/in/a.txt"), "old");

    link(&project, "plugins/mine/tests/tree/out", &project.outside);
    project.plugin("test mine").exits(2).says("a fixture holds files and folders");
}

#[test]
fn neither_a_case_nor_a_manifest_reaches_outside_the_cases_project() {
    let project = Project::new();
    let (kept, grants) = (project.outside.join("kept.txt"), project.outside.join("**"));
    let grants = json!(["read", "write"].map(|kind| format!("{kind}:{}", grants.display())));
    install_with(&project, "plugins/mine", "probe", &format!("[skills.mine]\nrequests = {grants}"));
    project.write(&kept, "old").configure("allow = ['all']");
    for step in [json!({ "read": kept }), json!({ "write": [kept, "new"] })] {
        let inputs = json!({ "steps": [step, "must"] });
        let case = json!({ "name": "a", "inputs": inputs, "allow": grants, "expect": { "error": "denied" } });
        test(&project, json!([case]).to_string()).exits(0);
    }
    for files in [json!({ kept.to_str().unwrap(): "new" }), json!({ "../a.txt": "new" })] {
        let cases = json!([{ "name": "a", "files": files }]);
        test(&project, cases.to_string()).exits(2).says("lies outside the case's project");
    }
    assert_eq!(project.read(kept), "old");
}

#[test]
fn effects_come_from_the_script_and_never_happen() {
    let (project, listener) = (with(SKILL), Listener::answering("200 OK", "real"));
    let made = project.outside.join("made");
    let steps = json!([{ "run": ["touch", made] }, { "get": format!("http://127.0.0.1:{}", listener.port) }]);
    let with_effects = |effects: &str, output: &str| {
        let case =
            format!("inputs: {{steps: {steps}}}, effects: {effects}, expect: {{output: {output}}}");
        test(&project, format!("- {{name: a, {case}}}"))
    };
    with_effects("[{process: touch, reply: a}, {http: 127.0.0.1, reply: b}]", "[a, b]").exits(0);
    with_effects(
        "[{process: touch}, {http: ~, error: {code: timeout, message: slow}}]",
        "['', {error: timeout, message: slow}]",
    )
    .exits(0);
    for (effects, said) in [
        ("[]", "add that to `effects`"),
        ("[{process: git}]", r#"not for `process: "git"`"#),
        ("[{process: ~}, {http: ~}, {agent: ~}]", "it never asked for `agent"),
        ("[{process: ~, reply: {exit_code: a}}]", "is not valid"),
    ] {
        with_effects(effects, "['', '']").exits(1).says(said);
        project.plugin("test mine --update").exits(1);
    }
    assert!(!made.exists() && listener.heads().is_empty());
}

#[test]
fn a_bad_output_of_a_run_becomes_a_validators_regression_test() {
    let project = with("[validators.mine]");
    project.plan("tasks: [{id: a, skill: mock-emit, inputs: {output: \"bad\\n\\toutput \"}}]");
    project.run(&[]).exits(0);
    project
        .plugin("test mine --from last a")
        .exits(1)
        .says("-verdict: fail")
        .says("+verdict: pass");
    let case = recorded(&project);
    assert_eq!(case["output"], "bad\n\toutput ");

    // The file may have been edited since.
    project.plugin("test mine --from last a --update").exits(0).says("from-a.2.yaml");
    assert_eq!(recorded(&project), case);
}

#[test]
fn a_recorded_validator_keeps_its_configuration_baseline_and_files() {
    let project = with("[validators.mine]");
    project.write("notes.txt", "old").install("probe").plan(
        "
        inputs: {file: notes.txt}
        tasks:
          - id: a
            skill: probe
            inputs: {steps: [{write: [notes.txt, new]}]}
            expected_output_schema: mine
            schema_context: {unchanged: '${inputs.file}'}",
    );
    project.run(&["--allow", "write:notes.txt"]).exits(1);
    project.plugin("test mine --from last a").exits(0);
    let case = recorded(&project);
    assert_eq!(case["config"], json!({ "unchanged": "notes.txt", "baseline": "old" }));
    assert_eq!(case["files"], json!({ "notes.txt": "new" }));
    assert_eq!(case["expect"], json!({ "verdict": "fail" }));
}

#[test]
fn a_recorded_skill_runs_again_without_its_files_program_server_or_model() {
    let (project, listener) = (with(SKILL), Listener::answering("200 OK", "served"));
    let server = ModelServer::replying([Reply::text("thought")]);
    let steps = json!([
        { "glob": "in/*" },
        { "read": "in/a.txt" },
        { "write": ["$SCRATCH/b.txt", "$LAST"] },
        { "read": "$SCRATCH/b.txt" },
        { "run": ["echo", "ran"] },
        { "get": format!("http://127.0.0.1:{}", listener.port) },
        { "agent": "Think." },
        { "approve": "All of it" },
        { "tasks": { "tasks": [{ "id": "b", "skill": "mock-emit", "inputs": { "output": "child" } }] } },
        "context",
    ]);
    project.use_model(&server).write("in/a.txt", "é").write("in/b.txt", "unread");
    project.plan(&format!("tasks: [{{id: a, skill: mine, inputs: {{steps: {steps}}}}}]"));
    project.run(&["--allow", "run:echo", "--allow", "net:127.0.0.1", "--yes"]).exits(0);

    std::fs::remove_dir_all(project.root.join("in")).unwrap();
    project.configure("").plugin("test mine --from last a").exits(0);
    let case = recorded(&project);
    assert_eq!(case["files"], json!({ "in/a.txt": "é", "in/b.txt": "" }));
    assert_has(&case["expect"]["output"], r#""é","ran\n","served","thought",true"#);
    assert!(!case.to_string().contains(project.root.to_str().unwrap()), "{case}");
    assert_eq!(listener.heads().len(), 1);
}

#[test]
fn a_recorded_case_has_the_files_that_were_found_and_tells_of_a_search() {
    let project = Project::new();
    let component = std::fs::read(repository().join("plugins/dist/skill-search.wasm")).unwrap();
    project.write("in/a.txt", "a").write("plugins/mine/plugin.wasm", component);
    let record = |skill: &str, inputs: &str| {
        project
            .write("plugins/mine/plugin.toml", format!("manifest_version = 1\n[skills.{skill}]"))
            .plan(&format!("tasks: [{{id: a, skill: {skill}, inputs: {inputs}}}]"));
        project.run(&[]).exits(0);
        project.plugin("test mine --from last a")
    };
    record("glob", "{pattern: 'in/*'}").exits(0);
    assert_eq!(recorded(&project)["files"], json!({ "in/a.txt": "" }));
    std::fs::remove_dir_all(project.root.join("plugins/mine/tests")).unwrap();
    record("grep", "{pattern: a, path: in}").says("does not record the files that a search");
}

#[test]
fn a_recorded_case_holds_no_secret() {
    let mut project = with("[skills.mine]\nrequests = ['env:TOKEN', 'run:echo']");
    project.set_variable("TOKEN", "hunter2-token");
    project.plan(
        "tasks: [{id: a, skill: mine, inputs: {steps: [{env: TOKEN}, {run: [echo, $LAST]}]}}]",
    );
    project.run(&["--allow", "all"]).exits(0);
    project.plugin("test mine --from last a").exits(1).says("TOKEN");
    assert!(!recorded(&project).to_string().contains("hunter2"));
}

#[test]
fn a_recorded_policy_sees_the_failure_of_the_chosen_attempt() {
    let project = with("[policies.mine]");
    project.plan(
        "tasks: [{id: a, skill: mock-emit, inputs: {output: prose}, expected_output_schema: json_obj,
        retry_on_validation_fail: 2}]",
    );
    project.run(&[]).exits(1);
    project.plugin("test mine --from last a --attempt 2 --update").exits(0);
    let case = recorded(&project);
    let Value::Object(mut failure) = case["failure"].clone() else { panic!("{case}") };
    assert_has(failure.remove("errors").unwrap(), "JSON");
    let rest =
        "{kind: validation, source: json_obj, retries_used: 1, retries_allowed: 2, output: prose}";
    assert_eq!(Value::Object(failure), yaml(rest));
    assert_eq!(case["expect"]["reason"], "Validation from json_obj with 0 denials");
}

#[test]
fn what_a_run_does_not_hold_is_refused_and_writes_no_case() {
    let project = with("[skills.mine]\n[policies.mine]\n[helpers.mine]");
    project.plugin("test mine --from last draft").exits(2).says("there is no run");
    project.plan("tasks: [{id: draft, skill: mock-emit, inputs: {output: a}}]").run(&[]).exits(0);
    for (rest, said) in [
        ("darft", "did you mean `draft`?"),
        ("draft --attempt 2", "has 1 attempt"),
        ("draft --attempt 0", "has 1 attempt"),
        ("draft", "pass --name or --role"),
        ("draft --role skill", "the task's skill is not `mine`"),
        ("draft --role policy", "did not fail"),
        ("draft --role helper", "write its case by hand"),
    ] {
        project.plugin(&format!("test mine --from last {rest}")).exits(2).says(said);
    }
    assert!(!project.root.join("plugins/mine/tests").exists());
}
