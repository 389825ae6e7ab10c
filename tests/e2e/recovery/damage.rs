//! A damaged or newer journal is refused with the place named, and nothing is changed.

use std::fs;

use super::{copy, files};
use crate::support::Project;

#[test]
fn damage_is_refused_by_each_command() {
    let project = Project::with_plan("tasks: [{id: a, skill: read-file, inputs: {path: large}}]");
    let sound = project.write("large", "x".repeat(5000)).run(&[]).exits(0).workspace();
    let text = project.read(sound.join("journal.jsonl"));
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let blob = files(&sound).into_keys().find(|path| path.starts_with("blobs")).unwrap();
    let (journal, blob) = ("journal.jsonl", blob.to_str().unwrap());
    let cases = [
        (journal, text.replacen("\"tier\":\"sonnet\"", "\"tier\":\"sonnot\"", 1), "line 3 of"),
        (journal, [&lines[..1], &lines[2..]].concat().concat(), "line 2 of"),
        (journal, [&lines[..3], &["\0\0\0\n"], &lines[3..]].concat().concat(), "line 4 of"),
        (
            journal,
            text.replace("\"journal_version\":1", "\"journal_version\":2"),
            "upgrade planbox",
        ),
        (journal, String::new(), "stopped before it began"),
        (blob, "\"other\"".to_owned(), "is missing or changed"),
    ];
    let damaged = project.root.join("damaged");
    for (path, content, message) in cases {
        copy(&sound, &project, &damaged);
        let before = files(&project.write(damaged.join(path), content).root.join("damaged"));
        for command in [&["resume"][..], &["replay"], &["run", "plan.yaml", "--reuse"]] {
            project.planbox(&[command, &["damaged"]].concat()).exits(2).says(message);
        }
        assert_eq!(files(&damaged), before);
        fs::remove_dir_all(&damaged).unwrap();
    }
}

#[test]
fn a_large_value_is_stored_once() {
    let project = Project::with_plan(
        "tasks:
          - {id: large, skill: read-file, inputs: {path: large}}
          - {id: uses, skill: mock-emit, foreach: [1, 2, 3], inputs: {output: x, text: '${large}'}}",
    );
    let large = "0123456789".repeat(1000);
    let ran = project.write("large", &large).run(&["--mode", "inline"]).exits(0);
    assert!(!ran.read("journal.jsonl").contains(&large));
    let blobs = files(&ran.workspace().join("blobs"));
    let copies = blobs.values().filter(|blob| **blob == format!("\"{large}\""));
    assert_eq!(copies.count(), 1);
    assert_eq!(blobs.len(), 2, "the other is the answer to the read");
}
