//! A listing is whole, names what it left out, or fails.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::probe::{link, output};
use crate::support::{Project, Ran, assert_has};

fn plan(project: &Project, skill: &str, inputs: &Value) {
    let task = json!({ "id": "a", "skill": skill, "inputs": inputs });
    project.install("probe").plan(&format!("tasks: [{task}]"));
}

/// Runs one task where the folder `d/locked` and the file `d/locked.txt` cannot be read.
fn with_locks(skill: &str, inputs: Value) -> Ran {
    let project = Project::new();
    project.write("d/a.txt", "a").write("d/locked/b.txt", "a").write("d/locked.txt", "a");
    plan(&project, skill, &inputs);
    let set_modes = |mode| {
        for path in ["d/locked", "d/locked.txt"] {
            fs::set_permissions(project.root.join(path), Permissions::from_mode(mode)).unwrap();
        }
    };
    set_modes(0);
    let ran = project.run_unprivileged(&[]);
    set_modes(0o700);
    ran
}

#[test]
fn an_unreadable_folder_is_a_concern_of_every_search() {
    let files = json!(["d/a.txt", "d/locked.txt"]);
    for (skill, inputs, expected) in [
        ("glob", json!({ "pattern": "**/*.txt" }), files.clone()),
        ("probe", json!({ "steps": [{ "glob": "**/*.txt" }] }), json!([files])),
        (
            "grep",
            json!({ "pattern": "a", "path": "d" }),
            json!([{ "path": "d/a.txt", "line": 1, "text": "a" }]),
        ),
    ] {
        let ran = with_locks(skill, inputs).exits(0);
        assert_eq!(output(&ran, "a"), expected);
        let concerns = ran.task("a")["concerns"].to_string();
        assert_has(&concerns, "a folder was not searched: d/locked: Permission denied");
        assert_eq!(concerns.contains("a file was not searched: d/locked.txt"), skill == "grep");
    }
}

#[test]
fn a_search_fails_if_what_it_was_told_to_search_is_unreadable() {
    for (skill, inputs) in [
        ("glob", json!({ "pattern": "*", "path": "d/locked" })),
        ("grep", json!({ "pattern": "a", "path": "d/locked.txt" })),
        ("probe", json!({ "steps": [{ "glob": "d/locked/*" }, "must"] })),
    ] {
        with_locks(skill, inputs).exits(1).says("Permission denied");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_name_that_is_not_utf_8_is_a_concern_and_a_broken_link_is_none() {
    let project = Project::new();
    project.write("d/a", "").write(OsStr::from_bytes(b"d/caf\xe9"), "");
    link(&project, "d/loop", "loop");
    link(&project, "d/dangling", "absent");
    plan(&project, "glob", &json!({ "pattern": "d/*" }));
    let ran = project.run(&[]).exits(0);
    assert_eq!(output(&ran, "a"), json!(["d/a"]));
    let concern = "d/caf\u{fffd} was left out, since its name is not UTF-8";
    assert_eq!(ran.task("a")["concerns"], json!([concern]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_want_of_descriptors_fails_the_hosts_glob() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

    let project = Project::new();
    let steps = json!([{ "ask": "Starve?" }, { "glob": "d/*" }, { "ask": "Feed?" }]);
    plan(project.write("d/a", ""), "probe", &json!({ "steps": steps }));
    let mut terminal = crate::support::Terminal::start(&project, &["run", "plan.yaml"]);
    let (planbox, usual) =
        (Pid::from_raw(terminal.id().cast_signed()), getrlimit(Resource::Nofile));
    for (question, current) in [("Starve?", Some(0)), ("Feed?", usual.current)] {
        terminal.wait_for(question).wait_for("> ");
        prlimit(planbox, Resource::Nofile, Rlimit { current, ..usual }).unwrap();
        terminal.press("yes\n");
    }
    assert_has(&output(&terminal.finish().exits(0), "a")[1]["message"], "Too many open files");
}

#[test]
fn an_unreadable_ignore_file_is_a_concern() {
    let project = Project::new();
    plan(
        project.write("d/a.txt", "a").write("d/.gitignore", "a.txt"),
        "glob",
        &json!({ "pattern": "d/*.txt" }),
    );
    fs::set_permissions(project.root.join("d/.gitignore"), Permissions::from_mode(0o0)).unwrap();
    let ran = project.run_unprivileged(&[]).exits(0).says("an ignore file was not used");
    assert_eq!(output(&ran, "a"), json!(["d/a.txt"]));
}

#[test]
fn a_task_is_not_reused_on_files_that_could_not_all_be_listed() {
    let project =
        Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {}, reuse: {files: [d]}}]");
    project.write("d/a.txt", "a");
    fs::write(project.root.join(OsStr::from_bytes(b"d/caf\xe9")), "").unwrap();
    project.run(&[]).exits(0);
    let again = project.run(&["--reuse", "last"]).exits(0).says("cannot be listed whole");
    assert!(again.task("a")["reused_from"].is_null());
}
