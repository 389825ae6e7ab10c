//! Large values, which are stored in pieces or left unparsed, and behave as small ones do.

use std::fs;

use serde_json::{Value, json};

use crate::support::probe::output;
use crate::support::{Project, assert_has};

#[test]
fn what_all_items_hold_is_stored_once_and_still_compared_whole() {
    let project = Project::with_plan(
        r#"
        defaults: {execution_mode: subagents}
        tasks:
          - {id: text, skill: read-file, inputs: {path: large.txt}}
          - {id: list, skill: read-file, inputs: {path: list.json}}
          - id: each
            skill: mock-emit
            foreach: ${list}
            inputs: {output: done, text: "${item.n}: ${text}!", nested: {own: "${item}", all: "${list}"}}"#,
    );
    let list = Vec::from_iter((0..20).map(|n| json!({"n": n, "filler": "f".repeat(500)})));
    let text = format!("{}\"${{a}}\" in {}", "é".repeat(5000), project.root.display());
    project.write("large.txt", &text).write("list.json", json!(list).to_string());
    let ran = project.run(&[]).exits(0);
    // Of each file: as it was read, as an output, and as a piece.
    assert!(fs::read_dir(ran.workspace().join("blobs")).unwrap().count() <= 6);
    assert_has(project.planbox(&["show", "last", "each[7]"]).exits(0).stdout, "7: ééé");
    project.planbox(&["replay", "last"]).exits(0);

    project.run(&["--reuse", "last"]).exits(0).says("22 instances reused");
    fs::remove_dir_all(ran.workspace()).unwrap();
    project.run(&["--reuse", "last"]).exits(0).says("22 instances reused");
    project.write("large.txt", text + ".").run(&["--reuse", "last"]).says("1 instance reused");
}

#[test]
fn a_long_list_passes_through_refs_as_a_short_one_does() {
    for count in [2, 3000] {
        let project = Project::with_plan(
            r#"
            tasks:
              - {id: list, skill: read-file, inputs: {path: list.json}}
              - {id: copy, skill: write-file, inputs: {path: copy.json, content: "${list}"}}
              - {id: part, skill: mock-emit, inputs: {output: ["${list.1.price}!", "${list.1.id}"]}}"#,
        );
        let id = "123456789012345678901234567890";
        let note = format!("${{a}} {} {}", project.root.display(), "n".repeat(400));
        let item =
            format!(r#"{{"id": {id}, "price": 1.50, "note": "{note}", "tags": [[], {{}}]}}"#);
        project.write("list.json", format!("[\n{}\n]", vec![item; count].join(",\n")));
        let ran = project.run(&["--allow", "write:copy.json"]).exits(0);

        let list =
            json!(vec![json!({"id": id, "price": 1.5, "note": note, "tags": [[], {}]}); count]);
        assert!(project.read("copy.json") == format!("{list:#}\n"));
        assert!(ran.read("runs/list/return.json") == format!("{}\n", json!({"output": list})));
        assert_eq!(output(&ran, "part"), json!(["1.50!", id]));
        let blobs = fs::read_dir(ran.workspace().join("blobs")).into_iter().flatten();
        for blob in blobs.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()) {
            serde_json::from_str::<Value>(&blob).unwrap();
            assert!(!blob.contains(project.root.to_str().unwrap()));
        }
        project.planbox(&["replay", "last"]).exits(0);
    }
}
