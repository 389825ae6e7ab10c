//! A component that imports WASI loads, and gets nothing from it that was not granted.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::listener::Listener;
use crate::support::probe::{allowing, install_with, link, output};
use crate::support::{Project, Ran, assert_has};

fn run(project: &Project, grants: &[&str], inputs: Value) -> Ran {
    let beside = "{id: beside, skill: mock-emit, inputs: {output: fine}}";
    let plan = format!("tasks: [{{id: it, skill: wasi, inputs: {inputs}}}, {beside}]");
    let ran = project.install("wasi").plan(&plan).run(&allowing(grants));
    assert_eq!(ran.task("beside")["status"], "completed", "{}", ran.stderr);
    ran
}

#[track_caller]
fn ask(project: &Project, grants: &[&str], inputs: Value) -> Value {
    output(&run(project, grants, inputs).exits(0), "it")
}

#[track_caller]
fn assert_fails(project: &Project, grants: &[&str], inputs: Value, reason: &str) {
    assert_has(&run(project, grants, inputs).exits(1).task("it")["reason"], reason);
}

#[test]
fn exiting_is_a_failure_whatever_the_code() {
    for (success, reason) in [(true, "exited with code 0"), (false, "exited with code 1")] {
        assert_fails(&Project::new(), &[], json!({ "act": "exit", "success": success }), reason);
    }
}

#[test]
fn standard_output_goes_to_the_log_up_to_its_limit() {
    let project = Project::new();
    project.configure("[limits]\nlog_size = 2500");
    let ran = run(&project, &[], json!({ "act": "print", "lines": 2000 })).exits(0);
    assert_eq!(output(&ran, "it"), json!({ "ok": null }));
    assert_eq!(ran.read("runs/it/attempt-1.log").len(), 2500);
    assert_has(&ran.task("it")["concerns"], "(limits.log_size)");
    assert!(!ran.stdout.contains("xxx"));
}

#[test]
fn it_sees_no_variable_argument_input_or_folder() {
    let mut project = Project::new();
    project.set_variable("TOKEN", "hunter2-token").install("wasi");
    let ran =
        project.planbox_with_input(&["call", "wasi", "-i", "act=look", "--allow", "all"], "typed");
    let nothing = json!({ "variables": [], "arguments": [], "stdin": [], "preopens": [] });
    assert_eq!(ran.exits(0).result()["output"], nothing);
}

#[test]
fn clocks_tell_the_time_and_random_bytes_differ_between_runs() {
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as u64;
    let (project, before) = (Project::new(), now());
    let [first, second] = [(); 2].map(|()| ask(&project, &[], json!({ "act": "sample" })));
    assert!((before..=now()).contains(&first["wall_ms"].as_u64().unwrap()));
    assert_ne!(first["random"], second["random"]);
}

#[test]
fn sockets_and_wasi_http_are_refused_even_with_a_net_grant() {
    let (project, listener) = (Project::new(), Listener::answering("200 OK", ""));
    install_with(&project, "plugins/online", "wasi", "[skills.wasi]\nrequests = ['net:*']");
    let (grants, port) = (["net:127.0.0.1"], listener.port);
    let tried = ask(&project, &grants, json!({ "act": "connect", "port": port }));
    assert_has(&tried["tcp"]["error"], "access-denied");
    assert_has(&tried["udp"]["error"], "access-denied");
    assert_has(&tried["lookup"]["error"], "permanent-resolver-failure");
    assert_fails(&project, &grants, json!({ "act": "http", "port": port }), "denied `wasi:http/");
    assert_eq!(listener.heads(), [""; 0]);
}

#[test]
fn a_mount_opens_one_folder_and_nothing_beyond_it() {
    let project = Project::new();
    project.write("data/in.txt", "inside").write("beside.txt", "beyond");
    link(&project, "data/out", "../beside.txt");
    let ask = |inputs| ask(&project, &["mount:data"], inputs);
    let preopens = json!([project.root.join("data"), "data"]);
    assert_eq!(ask(json!({ "act": "look" }))["preopens"], preopens);
    assert_eq!(ask(json!({ "act": "read", "path": "in.txt" })), json!({ "ok": "inside" }));
    for path in [json!("../beside.txt"), json!("out"), json!(project.root.join("beside.txt"))] {
        assert_has(&ask(json!({ "act": "read", "path": path }))["error"], "not-permitted");
    }
}

#[test]
fn a_mount_is_read_only_without_rw() {
    let project = Project::new();
    project.write("data/in.txt", "old");
    let write = json!({ "act": "write", "path": "in.txt", "text": "new" });
    assert_has(&ask(&project, &["mount:data"], write.clone())["error"], "not-permitted");
    assert_eq!(project.read("data/in.txt"), "old");
    assert_eq!(ask(&project, &["mount:data:rw"], write), json!({ "ok": 3 }));
    assert_eq!(project.read("data/in.txt"), "new");
}

#[test]
fn a_mount_that_would_reach_too_far_is_refused() {
    let project = Project::new();
    link(&project, "linked", &project.outside);
    project.configure("").write(".claude/settings.json", "{}");
    let home = format!("mount:{}", project.home.display());
    for (grant, reason) in [
        ("mount:.:rw", "it would reach planbox's own files or plugins"),
        ("mount:.claude:rw", "it would reach planbox's own files or plugins"),
        (&home, "it would reach planbox's own files or plugins"),
        ("mount:linked", "it needs --allow mount:/"),
        ("mount:missing", "mount:missing: No such file"),
    ] {
        assert_fails(&project, &[grant], json!({ "act": "look" }), reason);
    }
}

#[test]
fn open_files_are_limited() {
    let project = Project::new();
    project.write("data/in.txt", "inside");
    let hoard = json!({ "act": "hoard", "path": "in.txt" });
    assert_fails(
        &project,
        &["mount:data"],
        hoard,
        "held more than 1024 files and other handles open",
    );
}

#[test]
fn a_pipe_under_a_mount_holds_up_only_its_own_task() {
    let project = Project::new();
    project.write("data/in.txt", "").configure("[limits]\ntimeout = '2s'");
    assert!(project.program("mkfifo").arg("data/pipe").status().unwrap().success());
    assert_fails(&project, &["mount:data"], json!({ "act": "read", "path": "pipe" }), "timed out");
}
