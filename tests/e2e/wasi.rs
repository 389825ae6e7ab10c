//! A component that imports WASI loads, and gets nothing from it that was not granted.

use std::time::SystemTime;

use serde_json::{Value, json};

use crate::support::listener::Listener;
use crate::support::probe::{allowing, install_with, link, output};
use crate::support::{Project, Ran, assert_has};

fn run(project: &Project, grants: &[&str], inputs: Value) -> Ran {
    let beside = "{id: beside, skill: mock-emit, inputs: {output: fine}}";
    let plan = format!("tasks: [{{id: it, skill: wasi, inputs: {inputs}}}, {beside}]");
    let ran = project.install("wasi").plan(&plan).run_capped(&allowing(grants));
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
    let hoard = |count| json!({ "act": "hoard", "path": "in.txt", "count": count });
    let reason = "held more than 128 files and other handles open (limits.handles)";
    assert_fails(&project, &["mount:data"], hoard(150), reason);
    project.configure("[limits]\nhandles = 160");
    assert_eq!(ask(&project, &["mount:data"], hoard(150)), json!({ "ok": 150 }));
}

#[test]
fn a_pipe_under_a_mount_is_not_opened() {
    let project = Project::new();
    project.write("data/in.txt", "");
    assert!(project.program("mkfifo").arg("data/pipe").status().unwrap().success());
    let read = json!({ "act": "read", "path": "pipe" });
    assert_has(&ask(&project, &["mount:data"], read)["error"], "not-permitted");
}

#[test]
fn it_can_make_no_link() {
    let project = Project::new();
    project.write("data/in.txt", "");
    let tried = ask(&project, &["mount:data:rw"], json!({ "act": "link", "path": "in.txt" }));
    for kind in ["symbolic", "hard"] {
        assert_has(&tried[kind]["error"], "not-permitted");
    }
    assert_eq!(project.root.join("data").read_dir().unwrap().count(), 1);
}

#[test]
fn writing_under_a_mount_is_limited() {
    let growing = ["write", "stream", "append", "resize"];
    for (limit, ways, reason) in [
        ("file_size = 3000", &growing[..], "made a file larger than 2.9 KiB (limits.file_size)"),
        ("write_size = 8000", &growing, "wrote more than 7.8 KiB (limits.write_size)"),
        (
            "write_size = 16384",
            &["files", "folders"],
            "wrote more than 16.0 KiB (limits.write_size)",
        ),
    ] {
        let project = Project::new();
        project.write("data/in.txt", "").install("wasi").configure(&format!("[limits]\n{limit}"));
        let task = |by, count| {
            let inputs = json!({ "act": "fill", "by": by, "count": count });
            json!({ "id": format!("{by}_{count}"), "skill": "wasi", "inputs": inputs })
        };
        let tasks = Vec::from_iter(ways.iter().flat_map(|by| [task(by, 3), task(by, 100)]));
        project.plan(&format!("tasks: {}", json!(tasks)));
        let ran = project.run_capped(&allowing(&["mount:data:rw"])).exits(1);
        for by in ways {
            assert_eq!(output(&ran, &format!("{by}_3")), json!({ "ok": null }), "{by}");
            assert_has(&ran.task(&format!("{by}_100"))["attempts"][0]["errors"], reason);
        }
    }
}

#[test]
fn random_bytes_are_limited() {
    let (project, draw) = (Project::new(), |count| json!({ "act": "random", "count": count }));
    assert_eq!(ask(&project, &[], draw(1000_u64)), 1000);
    assert_fails(&project, &[], draw(1 << 40), "exceeds limit 1048576");
}

#[test]
fn waiting_on_the_clock_ends_with_the_time_out() {
    let project =
        Project::with_plan("tasks: [{id: it, skill: wasi, timeout: 100ms, inputs: {act: wait}}]");
    assert_has(
        &project.install("wasi").run(&[]).exits(1).task("it")["reason"],
        "timed out after 100ms",
    );
}
