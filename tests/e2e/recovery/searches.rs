//! What the record keeps of a search, and when a recorded one still stands.

use serde_json::json;

use super::journal;
use crate::support::Project;
use crate::support::probe::output;

const SEARCH: &str = "
  - {id: todos, skill: grep, inputs: {pattern: TODO, path: src}}
  - {id: names, skill: glob, inputs: {pattern: '**/*.rs'}}";

fn project(more: &str) -> Project {
    let project = Project::with_plan(&format!("tasks:{SEARCH}\n{more}"));
    project.write("src/a.rs", "TODO: a\n").write("src/b.rs", "never recorded\n");
    project
}

#[test]
fn the_record_holds_what_was_found_and_no_file() {
    let project = project("");
    project.write("src/video.bin", b"TODO\0".repeat(1 << 20));
    let ran = project.run(&[]).exits(0);
    assert_eq!(output(&ran, "todos"), json!([{"path": "src/a.rs", "line": 1, "text": "TODO: a"}]));
    let effects = journal(&ran.workspace()).into_iter().filter(|line| line["event"] == "effect");
    let mut kinds = Vec::from_iter(effects.map(|line| line["kind"].to_string()));
    kinds.sort();
    assert_eq!(kinds, [r#""find""#, r#""search""#]);
    assert!(!ran.holds("never recorded") && !ran.workspace().join("blobs").exists());
}

#[test]
fn a_search_is_reused_exactly_while_it_finds_the_same() {
    let project = project("");
    project.run(&[]).exits(0);
    let reused = || {
        let ran = project.run(&["--reuse", "last"]).exits(0);
        ["todos", "names"].map(|id| ran.task(id)["reused_from"].is_string())
    };
    project.write("src/b.rs", "still no match\n");
    assert_eq!(reused(), [true, true]);
    project.write("src/b.rs", "TODO: b\n");
    assert_eq!(reused(), [false, true]);
    project.write("src/c.rs", "");
    assert_eq!(reused(), [true, false]);
    project.write(".gitignore", "a.rs\n");
    assert_eq!(reused(), [false, false]);
}

#[test]
fn a_resume_searches_again_after_the_users_edit_but_not_after_the_runs_own() {
    let mend = "  - {id: mend, skill: write-file, depends_on: [todos], inputs: {path: src/a.rs, content: done}}";
    for (more, after_edit) in [("", json!(["src/a.rs", "src/b.rs"])), (mend, json!(["src/b.rs"]))] {
        let project = project(more);
        project.run(&["--allow", "write:src/**"]).exits(0);
        let found = || {
            let lines = output(&project.resume(&["last"]).exits(0), "todos");
            json!(Vec::from_iter(lines.as_array().unwrap().iter().map(|line| &line["path"])))
        };
        assert_eq!(found(), json!(["src/a.rs"]));
        project.write("src/b.rs", "TODO: b\n");
        assert_eq!(found(), after_edit);
    }
}

#[test]
fn a_secret_file_is_searched_only_under_its_grant_and_stays_out_of_the_record() {
    let project = Project::with_plan("tasks: [{id: a, skill: grep, inputs: {pattern: '^KEY'}}]");
    project.write(".env", "KEY=a-long-secret\n");
    assert_eq!(output(&project.run(&[]).exits(0), "a"), json!([]));
    let granted = project.run(&["--allow", "read:.env"]).exits(0);
    assert!(!granted.read("journal.jsonl").contains("a-long-secret"));
}

#[test]
fn the_runs_artefacts_can_be_searched() {
    let project = project(
        "  - {id: again, skill: grep, depends_on: [names], inputs: {pattern: b.rs, path: '${workspace}/artefacts', glob: 'names.*'}}",
    );
    let ran = project.run(&[]).exits(0);
    assert_eq!(output(&ran, "again").as_array().unwrap().len(), 1);
}
