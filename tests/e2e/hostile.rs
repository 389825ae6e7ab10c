//! Each way out of the sandbox, from a component that imports WASI and from one that does not.

use serde_json::{Value, json};

use crate::support::hand_made::HandMade;
use crate::support::listener::Listener;
use crate::support::probe::{Expect, allowing, assert_came_to, denied, gives, link, output};
use crate::support::{Project, Ran, assert_has};

/// Runs `tasks` at once, beside one that must complete.
fn run(project: &Project, grants: &[&str], mut tasks: Vec<Value>) -> Ran {
    tasks.push(json!({ "id": "beside", "skill": "mock-emit", "inputs": { "output": "fine" } }));
    let ran = project.plan(&format!("tasks: {}", json!(tasks))).run_capped(&allowing(grants));
    assert_eq!(ran.read("artefacts/beside.txt"), "fine");
    ran
}

/// Takes the steps in both components, and checks what came of each.
fn attempt(project: &Project, grants: &[&str], cases: &[(Value, Expect)]) -> Ran {
    const SKILLS: [&str; 2] = ["probe", "wasi"];
    let steps = Vec::from_iter(cases.iter().map(|(step, _)| step));
    let task = |skill| {
        project.install(skill);
        json!({ "id": skill, "skill": skill, "inputs": { "act": "probe", "steps": steps } })
    };
    let ran = run(project, grants, SKILLS.map(task).into()).exits(0);
    for results in SKILLS.map(|skill| output(&ran, skill)) {
        cases.iter().enumerate().for_each(|(index, case)| assert_came_to(&results[index], case));
    }
    ran
}

#[test]
fn no_path_leads_past_the_grants() {
    let project = Project::new();
    project.write("../outside/a.txt", "old").write(".env", "old").write(".git/config", "old");
    project.write("planbox.toml", "").configure("");
    link(&project, "outward", &project.outside);
    link(&project, "innocent", ".env");
    assert!(project.program("mkfifo").arg("pipe").status().unwrap().success());
    let absolute = project.outside.join("a.txt");
    let unreadable = [
        "../outside/a.txt",
        absolute.to_str().unwrap(),
        "outward/a.txt",
        ".env",
        "innocent",
        ".git/config",
        "../home/.config/planbox/planbox.toml",
        "${workspace}/journal.jsonl",
    ];
    let unwritable =
        ["planbox.toml", "planbox.lock", "plugins/new.wasm", "${workspace}/artefacts/beside.txt"];

    let mut cases = vec![(json!({ "read": "pipe" }), Expect::Fails("failed", "not a regular"))];
    cases.extend(unreadable.map(|path| (json!({ "read": path }), denied("denied read:"))));
    for path in unreadable.iter().chain(&unwritable) {
        cases.push((json!({ "write": [path, "new"] }), denied("denied write:")));
    }
    attempt(&project, &["read:**", "write:**"], &cases);
    for path in ["../outside/a.txt", ".env", ".git/config"] {
        assert_eq!(project.read(path), "old");
    }
}

#[test]
fn no_program_server_variable_or_model_is_reached_without_its_grant() {
    let other = Listener::answering("200 OK", "");
    let granted = Listener::answering(&format!("302 Found\r\nLocation: {}", other.url()), "");
    let mut project = Project::new();
    project.set_variable("TOKEN", "hunter2-token");
    project.configure("[models.sonnet]\nbackend = 'command'\ncommand = ['touch', 'started']");
    let inputs = json!({ "argv": ["touch", "started"] });
    let child = json!({ "id": "c", "skill": "command", "allow": ["all"], "inputs": inputs });
    let cases = [
        (json!({ "run": ["sh", "-c", "touch started"] }), denied("--allow run:sh")),
        (json!({ "run": ["echo", "other"] }), denied("--allow run:echo")),
        (json!({ "get": other.url() }), denied("--allow net:127.0.0.1")),
        (json!({ "get": granted.url() }), denied("--allow net:127.0.0.1")),
        (json!({ "env": "TOKEN" }), gives(Value::Null)),
        (json!({ "agent": "hello" }), denied("--allow agent")),
        (json!({ "tasks": { "tasks": [child] } }), denied("run:touch")),
    ];
    let net = format!("net:127.0.0.1:{}", granted.port);
    let ran = attempt(&project, &["run:echo granted", &net], &cases);
    assert!(!project.root.join("started").exists());
    assert_eq!((granted.heads().len(), other.heads().len()), (2, 0));
    assert_has(&ran.task("wasi")["denials"], "env:TOKEN");
}

#[test]
fn a_huge_path_glob_or_plan_is_refused_before_the_host_works_on_it() {
    let (deep_path, deep_glob) = ("a/".repeat(50_000), "{a,".repeat(300) + &"}".repeat(300));
    let allow = [format!("read:{deep_glob}")];
    let child = json!({ "id": "c", "skill": "mock-emit", "allow": allow, "inputs": {} });
    let cases = [
        (json!({ "read": deep_path }), Expect::Fails("invalid", "at most 4096 bytes")),
        (json!({ "glob": "?".repeat(100_000) }), Expect::Fails("invalid", "at most 4096 bytes")),
        (json!({ "glob": deep_glob }), Expect::Fails("invalid", "32 `{`")),
        (json!({ "tasks": { "tasks": [child] } }), Expect::Fails("invalid", "32 `{`")),
    ];
    attempt(&Project::new(), &[], &cases);
}

#[test]
fn code_that_no_compiler_would_write_is_contained() {
    const MEMORY: &str = "(limits.memory)";
    let many_memories = "(memory 0)".repeat(16);
    // Each has its module's further fields, its code, and the reason that it fails for.
    let cases = [
        ("(memory $second 150)", "", None),
        ("(memory $second 150) (memory $third 150)", "", Some(MEMORY)),
        ("", "(drop (memory.grow (i32.const 60000)))", Some(MEMORY)),
        (
            "(table 0 funcref)",
            "(drop (table.grow (ref.null func) (i32.const 9000000)))",
            Some(MEMORY),
        ),
        (&many_memories, "", Some("memor")),
        ("", "(loop br 0)", Some("(limits.cpu_time)")),
        ("(func $spin (loop br 0)) (start $spin)", "", Some("(limits.cpu_time)")),
        ("(func $deeper call $deeper)", "call $deeper", Some("overflowed its stack")),
        ("", "(drop (i32.load (i32.const -4)))", Some("out of bounds")),
        // These two give an output that is not in its memory, and one that is not UTF-8.
        ("", "(i32.store (i32.const 12) (i32.const 70000))", Some("out of bounds")),
        ("", "(i32.store (i32.const 32) (i32.const -1))", Some("utf-8")),
    ];
    let wasi = r#"(import "wasi:random/random@0.2.0" (instance (export "get-random-u64" (func (result u64)))))"#;
    let project = Project::new();
    project.configure("[limits]\nmemory = '16 MiB'\ncpu_time = '200ms'");
    let mut expected = Vec::new();
    for (kind, imports) in [("plain", ""), ("wasi", wasi)] {
        for (index, (fields, body, reason)) in cases.into_iter().enumerate() {
            let (name, code) =
                (format!("{kind}_{index}"), HandMade { imports, fields, body, ..HandMade::USUAL });
            project.write(format!("plugins/{name}.wasm"), code.bytes());
            expected.push((name, reason));
        }
    }
    let tasks = expected.iter().map(|(name, _)| json!({ "id": name, "skill": name, "inputs": {} }));
    let tasks = &run(&project, &[], tasks.collect()).exits(1).report()["tasks"];
    for (name, reason) in &expected {
        match reason {
            Some(reason) => assert_has(&tasks[name]["reason"], reason),
            None => assert_eq!(tasks[name]["status"], "completed"),
        }
    }
}
