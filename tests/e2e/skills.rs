//! The skills that read, write, search and render.

use serde_json::{Value, json};

use crate::support::{Project, Ran, assert_has};

fn project() -> Project {
    let project = Project::new();
    for (path, content) in [
        (".gitignore", "*.log\r\nbuild/\r\n"),
        (".env", "todo: secret"),
        ("a.md", "\u{feff}todo: Ωne\r\n"),
        ("a.log", "todo: ignored"),
        ("build/b.md", "todo: built"),
        ("docs/.gitignore", "!kept.log\n/draft.md\n"),
        ("docs/draft.md", "todo: draft"),
        ("docs/kept.log", "first\nTODO: kept"),
        ("docs/old/draft.md", "todo: old"),
        ("docs/binary.bin", "todo\0"),
    ] {
        project.write(path, content);
    }
    project
}

fn call(project: &Project, skill: &str, inputs: &Value, args: &[&str]) -> Ran {
    let inputs = inputs.as_object().unwrap().iter();
    let inputs: Vec<_> = inputs.map(|(key, value)| format!("-i{key}:={value}")).collect();
    let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
    project.planbox(&[&["call", skill], &inputs[..], args].concat())
}

#[track_caller]
fn check(skill: &str, inputs: Value, output: Value) {
    let ran = call(&project(), skill, &inputs, &[]).exits(0);
    assert_eq!(ran.result()["output"], output, "{inputs}");
}

#[test]
fn read_file_gives_text_but_no_secret() {
    check("read-file", json!({ "path": "a.md" }), json!("todo: Ωne\r\n"));
    let read = |path| call(&project(), "read-file", &json!({ "path": path }), &[]);
    read("absent.md").exits(1).says("absent.md");
    read(".env").exits(1).says("--allow read:.env");
}

#[test]
fn write_file_needs_its_grant() {
    let (project, inputs) = (project(), json!({ "path": "out/a.json", "content": { "n": 1 } }));
    call(&project, "write-file", &inputs, &[]).exits(2).says("--allow write:out/a.json");
    assert!(!project.root.join("out").exists());

    let ran = call(&project, "write-file", &inputs, &["--allow", "write:out/**"]).exits(0);
    assert_eq!(ran.result()["output"], json!({ "path": "out/a.json", "bytes": 13 }));
    assert_eq!(project.read("out/a.json"), "{\n  \"n\": 1\n}\n");
}

#[test]
fn glob_follows_nested_gitignore_files() {
    for (inputs, paths) in [
        (
            json!({ "pattern": "**/*.{md,log}" }),
            json!(["a.md", "docs/kept.log", "docs/old/draft.md"]),
        ),
        (json!({ "pattern": "**/*.md", "exclude": "old" }), json!(["a.md"])),
        (json!({ "pattern": "*", "path": "build" }), json!(["build/b.md"])),
        (json!({ "pattern": "*", "gitignore": false }), json!([".gitignore", "a.log", "a.md"])),
        (json!({ "pattern": "*.rs" }), json!([])),
    ] {
        check("glob", inputs, paths);
    }
}

#[test]
fn grep_searches_the_text_files_that_glob_would_list() {
    let top = json!({ "path": "a.md", "line": 1, "text": "todo: Ωne" });
    let kept = json!({ "path": "docs/kept.log", "line": 2, "text": "TODO: kept" });
    let old = json!({ "path": "docs/old/draft.md", "line": 1, "text": "todo: old" });
    for (inputs, matches) in [
        (json!({ "pattern": "^todo" }), json!([top, old])),
        (json!({ "pattern": "todo", "ignore_case": true, "glob": "*.log" }), json!([kept])),
        (json!({ "pattern": r"\p{Greek}\w+$" }), json!([top])),
        (json!({ "pattern": "^todo", "fixed": true }), json!([])),
    ] {
        check("grep", inputs, matches);
    }
    let ran =
        call(&project(), "grep", &json!({ "pattern": "todo", "max_matches": 1 }), &[]).exits(0);
    assert_eq!(ran.result()["output"], json!([top]));
    assert_has(&ran.task("call")["concerns"], "max_matches");
}

#[test]
fn template_renders_values_as_text() {
    let values = json!({ "name": "{{ 1 + 1 }}" });
    check(
        "template",
        json!({ "template": "Hi {{ name }}", "values": values }),
        json!("Hi {{ 1 + 1 }}"),
    );

    let project = project();
    project.write("page.j2", "\n{{ absent }}");
    call(&project, "template", &json!({ "file": "page.j2" }), &[]).exits(1).says("page.j2:2");
}
