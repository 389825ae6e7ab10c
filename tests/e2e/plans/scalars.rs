//! A scalar keeps its spelling, or the run says that it does not.
//!
//! These write their plans as text, since `expect` would read them and write them again.

use serde_json::json;

use crate::support::expect::assert_fits;
use crate::support::{Project, repository};

const ID: &str = "123456789012345678901234567890";

/// Each is valid in YAML, and those before `007` in JSON too.
const SCALARS: [&str; 19] = [
    "3.10",
    "1234e56",
    ID,
    "-9223372036854775809",
    "18446744073709551615",
    "1e3",
    "1E+3",
    "-0",
    "0.10000000000000000000001",
    "100.0",
    "true",
    "007",
    "0x1F",
    "0o755",
    "1_000",
    "+4930123",
    ".5",
    "True",
    "0123e45",
];

fn in_json() -> Vec<&'static str> {
    SCALARS.into_iter().take_while(|&scalar| scalar != "007").collect()
}

/// A task `out` that writes each item of `list` within text.
fn each_in_text(list: &str) -> String {
    format!(
        "- {{id: each, skill: mock-emit, foreach: {list}, execution_mode: inline, inputs: {{output: '<${{item}}>'}}}}
- {{id: out, skill: template, inputs: {{template: '{{{{ all | join }}}}', values: {{all: '${{each}}'}}}}}}"
    )
}

fn joined(scalars: &[&str]) -> String {
    scalars.iter().map(|scalar| format!("<{scalar}>")).collect()
}

#[test]
fn the_input_3_10_gives_python3_10() {
    let project = Project::with_plan(
        "
        inputs: {python: 3.10}
        tasks: [{id: a, skill: mock-emit, inputs: {output: 'python${inputs.python}'}}]
        ",
    );
    let ran = project.run(&[]).exits(0);
    assert_eq!(ran.read("artefacts/a.txt"), "python3.10");
    assert_eq!(ran.report()["warnings"], json!([]));
    for (given, output) in [
        ("python=3.20", "python3.20"),
        ("python:=3.1", "python3.1"),
        (&format!("python:={ID}"), &*format!("python{ID}")),
    ] {
        let ran = project.run(&["-i", given]).exits(0);
        assert_eq!(ran.read("artefacts/a.txt"), output);
        assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    }
    project.run(&["-i", "python:=3.20"]).exits(0).says("-i python: `3.20` is read as 3.2");
}

#[test]
fn the_items_of_a_plans_list_keep_their_spelling() {
    let list = format!("[{}]", SCALARS.join(", "));
    for foreach in [&list, "'${inputs.list}'", "*list"] {
        let plan = format!("inputs: {{list: &list {list}}}\ntasks:\n{}", each_in_text(foreach));
        let ran = Project::with_plan(&plan).run(&[]).exits(0);
        assert_eq!(ran.read("artefacts/out.txt"), joined(&SCALARS), "{foreach}");
        assert_eq!(ran.report()["warnings"], json!([]));
    }
}

#[test]
fn an_outputs_scalars_keep_their_spelling_through_a_resume() {
    let yaml = format!("```yaml\nlist: [{}]\n```\n", SCALARS.join(", "));
    let json = format!("{{\"list\": [{}]}}", in_json().join(", "));
    let numbers = "json_schema, schema_context: {schema: {properties: {list: {items: {type: [number, boolean]}}}}}";
    for (text, validator, scalars) in [
        (&yaml, "null", &SCALARS[..]),
        (&yaml, "yaml_map", &SCALARS),
        (&json, "null", &in_json()),
        (&json, "json_obj", &in_json()),
        (&json, numbers, &in_json()),
    ] {
        let project = Project::with_plan(&format!(
            "tasks:
- {{id: a, skill: read-file, inputs: {{path: data}}, expected_output_schema: {validator}}}
- {{id: wait, skill: ask, inputs: {{question: Go on}}, depends_on: [a]}}
{}",
            each_in_text("'${a.list}', depends_on: [wait]")
        ));
        let paused = project.write("data", text).run(&[]).exits(3);
        let answer = format!("{}=yes", paused.report()["questions"][0]["id"].as_str().unwrap());
        let ran = project.planbox(&["resume", "last", "--answer", &answer]).exits(0);
        assert_eq!(ran.read("artefacts/out.txt"), joined(scalars), "{validator}: {text}");
    }
}

#[test]
fn a_commit_and_a_long_id_are_text_in_a_whole_ref_too() {
    let project = Project::with_plan(&format!(
        r#"
        tasks:
          - {{id: log, skill: mock-emit, inputs: {{output: "commit: 1234e56\nid: {ID}"}}}}
          - {{id: api, skill: mock-emit, inputs: {{output: '{{"id": {ID}}}'}}, expected_output_schema: json_obj}}
          - id: echo
            skill: command
            inputs: {{argv: [echo, "${{log.commit}}", "${{log.id}}", "${{api.id}}", {ID}]}}
        "#
    ));
    let ran = project.run(&["--allow=run:echo"]).exits(0);
    assert_eq!(ran.read("artefacts/echo.txt"), format!("1234e56 {ID} {ID} {ID}\n"));
    assert_eq!(ran.task("echo")["concerns"], json!(null));
}

#[test]
fn a_fan_outs_outputs_and_a_bundles_key_keep_their_spelling() {
    let project = Project::with_plan(&format!(
        "tasks:
- {{id: a, skill: mock-emit, foreach: [3.1, 3.10], execution_mode: family-bundle, bundle_key: '${{item}}', inputs: {{output: 'v: ${{item}}'}}}}
{}",
        each_in_text("'${a.v}'")
    ));
    assert_eq!(project.run(&[]).exits(0).read("artefacts/out.txt"), "<3.1><3.10>");
}

#[test]
fn numbers_are_still_numbers() {
    let project = Project::with_plan(
        r#"
        inputs: {seconds: 1e2}
        tasks:
          - id: a
            skill: command
            inputs: {argv: [echo, '{"score": 0.90}'], timeout_s: "${inputs.seconds}", exit_codes: [0x0]}
            retry_on_validation_fail: +1
            on_fail: {policy: backoff, factor: 1.50}
            expected_output_schema: json_schema
            schema_context: {schema: {properties: {score: {type: number, minimum: 0.50, maximum: 1e30}}}}
          - id: b
            skill: template
            inputs: {template: "{{ 'high' if score > 0.5 }} {{ score * 10 }}", values: {score: "${a.score}"}}
        "#,
    );
    let ran = project.run(&["--allow=run:echo"]).exits(0);
    assert_eq!(ran.read("artefacts/b.txt"), "high 9.0");
    assert_eq!(ran.report()["warnings"], json!([]));
    assert_eq!(ran.task("a")["concerns"], json!(null));
}

#[test]
fn check_warns_where_a_plugin_would_get_another_spelling() {
    let project = Project::with_plan(
        "
        inputs: {python: 3.10}
        tasks:
          - {id: a, skill: template, inputs: {template: x, values: {v: '${inputs.python}'}}}
          - {id: b, skill: mock-emit, inputs: {v: '${item}'}, foreach: [3.9, 3.10], execution_mode: inline}
          - {id: c, skill: command, inputs: {argv: [chmod, 0o755]}}
          - {id: d, skill: mock-emit, inputs: {}, expected_output_schema: command, schema_context: {argv: [chmod, 0x1F]}}
          - {id: e, skill: mock-emit, inputs: {v: '3.10', w: 3.1}}
        ",
    );
    assert_fits(
        &project.planbox(&["check", "plan.yaml", "--allow=run:chmod"]).exits(0).result(),
        "
        warnings:
          - {code: spelling_lost, line: 6, field: inputs.values.v, message: '`3.10` is read as 3.1…', help: …in quotes…}
          - {code: spelling_lost, line: 7, field: inputs.v}
          - {code: spelling_lost, line: 8, message: '`0o755` is read as 493…'}
          - {code: spelling_lost, line: 9, field: 'schema_context.argv[1]'}
        ",
    );
}

#[test]
fn an_instance_that_gets_another_spelling_has_a_concern() {
    let project = Project::with_plan(
        "
        tasks:
          - {id: a, skill: mock-emit, inputs: {output: 'versions: [3.9, 3.10, 3.20]'}}
          - {id: whole, skill: mock-emit, inputs: {all: '${a.versions}', first: '${a.versions.0}'}}
          - {id: helped, skill: mock-emit, inputs: {output: 'v${item}'}, foreach: '${a.versions | unique}', execution_mode: inline}
        ",
    );
    let ran = project.run(&[]).exits(0);
    assert_fits(
        &ran.task("whole")["concerns"],
        "['input `all[1]`: `3.10` is read as 3.1 (and 1 more); …in quotes…']",
    );
    let helped = &ran.task("helped")["foreach_instances"][1];
    assert_fits(&helped["concerns"], "['input `output`: `3.10` is read as 3.1;…']");
}

#[test]
#[ignore = "needs node"]
fn the_javascript_sdk_rounds_no_integer() {
    let project = Project::new();
    let wire = std::fs::read(repository().join("plugins/sdk-js/wire.js")).unwrap();
    project.write("wire.mjs", wire).write(
        "main.mjs",
        "import { decode } from './wire.mjs'; console.log(JSON.stringify(decode(process.argv[2])));",
    );
    let json =
        r#"["\\","\"9007199254740993",9007199254740993,9007199254740991,0.1234567890123456]"#;
    let mut node = project.program("node");
    node.env("PATH", std::env::var_os("PATH").unwrap()).args(["main.mjs", json]);
    let ran = project.wait(node.spawn().unwrap()).exits(0);
    assert_eq!(ran.stdout.trim(), json.replace(",9007199254740993", r#","9007199254740993""#));
}
