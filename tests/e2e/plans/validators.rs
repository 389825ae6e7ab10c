//! The built-in validators: what each lets through, binds and stores.

use serde_json::{Value, json};

use crate::support::{Project, yaml};

enum Verdict {
    /// The value as YAML, and the text that is stored.
    Passes(&'static str, &'static str),
    /// Part of the reason.
    Fails(&'static str),
}
use Verdict::{Fails, Passes};

/// Each case is a `schema_context`, an output and its verdict. One plan holds them all.
#[track_caller]
fn check(validator: &str, extension: &str, cases: &[(&str, &str, Verdict)]) {
    let task = |(context, output, verdict): &(&str, &str, Verdict)| {
        let mut task = match verdict {
            Passes(value, _) => json!({ "gives": yaml(value) }),
            Fails(why) => json!({"expect": {
                "status": "failed",
                "reason": format!("…{why}…"),
                "artefact_path": null,
                "attempts": [{"failure": "validation"}],
            }}),
        };
        task["inputs"] = json!({ "output": output });
        task["expected_output_schema"] = validator.into();
        task["schema_context"] = yaml(context);
        task
    };
    let plan = json!({
        "defaults": {"retry_on_validation_fail": 0},
        "tasks": cases.iter().map(task).collect::<Value>(),
        "expect": {"status": "partial"},
    });
    let project = Project::new();
    project.write("schemas/list.yaml", "type: array\nitems: {$ref: item.json}");
    project.write("schemas/item.json", r#"{"type": "integer"}"#);
    let ran = project.expect(&plan.to_string(), &[]);
    for (index, (.., verdict)) in cases.iter().enumerate() {
        let path = format!("artefacts/t{index}.{extension}");
        match verdict {
            Passes(_, stored) => assert_eq!(ran.read(&path).trim_end(), *stored),
            Fails(_) => assert!(!ran.workspace().join(path).exists()),
        }
    }
}

#[test]
fn json_obj() {
    let (object, closed) = (r#"{"a": 1}"#, "{required_keys: [a], allowed_unknown_keys: false}");
    let cases = [
        ("{}", object, Passes(object, object)),
        ("{}", "# emit=json\r\n```json\r\n{\"a\": 1}\r\n```\r\n", Passes(object, object)),
        ("{}", "{}", Passes("{}", "{}")),
        (closed, object, Passes(object, object)),
        ("{}", "[1]", Fails("object")),
        ("{}", "Here it is:\n{\"a\": 1}", Fails("line 1")),
        ("{}", "{\"a\": 1}\nDone!", Fails("line 2")),
        ("{}", r#"{"a": 1, "a": 2}"#, Fails("`a`")),
        (closed, "{}", Fails("`a`")),
        (closed, r#"{"a": 1, "b": 2}"#, Fails("`b`")),
    ];
    check("json_obj", "json", &cases);
}

#[test]
fn json_schema() {
    let (inline, file) = ("{schema: {required: [days]}}", "{file: schemas/list.yaml}");
    let cases = [
        (inline, "```\n{\"days\": 2}\n```", Passes("{days: 2}", r#"{"days": 2}"#)),
        ("{schema: {type: number}}", "7", Passes("7", "7")),
        (file, "[1, 2]", Passes("[1, 2]", "[1, 2]")),
        (inline, "{}", Fails("days")),
        (inline, "days: 2", Fails("JSON")),
        (file, r#"[1, "x", null]"#, Fails("`/1`…`/2`")),
    ];
    check("json_schema", "json", &cases);
}

#[test]
fn yaml_map() {
    let keyed = "{required_top_level_key: F, required_sub_keys: [files], allowed_sub_keys: [note]}";
    let cases = [
        ("{}", "```yaml\na: no\n```", Passes("{a: 'no'}", "a: no")),
        (keyed, "F: {files: []}", Passes("{F: {files: []}}", "F: {files: []}")),
        ("{}", "- a", Fails("mapping")),
        ("{}", "Here is the result:\na: 1", Fails("Here is the result")),
        (keyed, "G: {files: []}", Fails("`F`")),
        (keyed, "F: {note: x}", Fails("`files`")),
        (keyed, "F: {files: [], other: x}", Fails("`other`")),
    ];
    check("yaml_map", "yaml", &cases);
}

#[test]
fn regex() {
    let status = "{pattern: '^ok$', forbidden: todo, multiline: true, ignore_case: true}";
    let cases = [
        (status, "a\r\nOK\r\n", Passes(r#""a\r\nOK\r\n""#, "a\r\nOK")),
        ("{pattern: '1'}", "[1]", Passes("[1]", "[1]")),
        (status, "not ok", Fails("^ok$")),
        (status, "ok\nTODO", Fails("todo")),
    ];
    check("regex", "txt", &cases);
}

#[test]
fn rst_directive() {
    const TEXT: &str = ".. comp-req:: Title\n  :id: R1\n  :tags:\n\n  Body.";
    const VALUE: &str = r#"
        - {directive: comp-req, title: Title, options: {id: R1, tags: ""}, body: Body., id: R1, tags: "",
           raw_rst: ".. comp-req:: Title\n  :id: R1\n  :tags:\n\n  Body.\n"}
    "#;
    let cases: &[(_, &str, _)] = &[
        ("{}", TEXT, Passes(VALUE, TEXT)),
        ("{directive: comp-req}", &format!("```rst\n# emit=rst\n{TEXT}\n```"), Passes(VALUE, TEXT)),
        ("{}", &format!("Sure!\n\n{TEXT}"), Fails("line 1")),
        ("{}", &format!("{TEXT}\n\nAnything else?"), Fails("line 7")),
        ("{directive: feat}", TEXT, Fails("feat")),
        ("{required_options: [status]}", TEXT, Fails("status")),
    ];
    check("rst_directive", "rst", cases);
}

#[test]
fn codelinks_comment() {
    const TEXT: &str = "// @Export, IMPL_1, impl, [F1, F2]";
    let value = "[{title: Export, id: IMPL_1, type: impl, links: [F1, F2]}]";
    let style = "oneline_style: {start_sequence: '!', needs_fields: [{name: id}]}";
    let cases = [
        ("{}", TEXT, Passes(value, TEXT)),
        (style, "# !A", Passes("[{id: A}]", "# !A")),
        ("{}", "@Only a title", Fails("id")),
        ("{}", "Add this:\n@Export, IMPL_1", Fails("line 1")),
    ];
    check("codelinks_comment", "txt", &cases);
}
