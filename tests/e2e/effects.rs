//! The skills `command`, `http` and `ask`, and the validator `command`.

use serde_json::{Value, json};

use crate::support::listener::Listener;
use crate::support::{Project, assert_has, yaml};

const ALL: &[&str] = &["--allow", "all"];

fn task(skill: &str, inputs: Value) -> Project {
    let task = json!({ "id": "a", "skill": skill, "inputs": inputs });
    let mut project = Project::with_plan(&format!("tasks: [{task}]"));
    project.set_variable("TOKEN", "hunter2").write("sub/file", "in sub");
    project
}

fn shell(script: &str) -> Project {
    task("command", json!({ "argv": ["sh", "-c", script] }))
}

#[test]
fn command_gives_what_the_program_printed() {
    let quiet = r#"{"exit_code":1,"stdout":"","stderr":"","truncated":false}"#;
    for (inputs, output) in [
        (json!({ "argv": ["echo", "$HOME; *", 5] }), "$HOME; * 5\n"),
        (json!({ "argv": ["cat", "file"], "cwd": "sub" }), "in sub"),
        (json!({ "argv": ["cat"], "stdin": { "n": 1 } }), r#"{"n":1}"#),
        (json!({ "argv": ["cat"], "stdin": " a\n", "format": "trimmed" }), "a"),
        (json!({ "argv": ["cat"], "stdin": "a\nb\n", "format": "lines" }), r#"["a","b"]"#),
        (json!({ "argv": ["false"], "exit_codes": [0, 1] }), quiet),
        (json!({ "argv": ["sh", "-c", "echo $A-$TOKEN"], "env": { "A": 1 } }), "1-\n"),
        (
            json!({ "argv": ["sh", "-c", "echo $TOKEN | wc -c"], "pass_env": ["TOKEN"], "format": "trimmed" }),
            "8",
        ),
    ] {
        assert_eq!(task("command", inputs).run(ALL).exits(0).read("artefacts/a.txt"), output);
    }
}

#[test]
fn command_fails_with_the_cause() {
    for (inputs, cause) in [
        (json!({ "argv": ["sh", "-c", "echo why >&2; exit 3"] }), "`sh` exited with 3\\nwhy"),
        (json!({ "argv": ["sh", "-c", "kill -9 $$"] }), "ended by a signal"),
        (json!({ "argv": ["no-such-program"] }), "no-such-program"),
        (json!({ "argv": ["sleep", 600], "timeout_s": 0.1 }), "did not end within 0.1s"),
        (json!({ "argv": ["env"], "pass_env": ["UNSET"] }), "UNSET is not set"),
    ] {
        assert_has(&task("command", inputs).run(ALL).exits(1).task("a")["reason"], cause);
    }
}

#[test]
fn what_a_program_prints_is_held_to_the_output_limit() {
    let prints = |bytes: u32| {
        let project = shell(&format!(r"head -c {bytes} /dev/zero | tr '\0' a"));
        project.configure("[limits]\noutput_size = 1000");
        project.run(ALL)
    };
    prints(1000).exits(0);
    assert_has(&prints(1001).exits(1).task("a")["reason"], "more than planbox keeps");
}

#[test]
fn a_failure_says_when_the_end_of_the_output_was_not_kept() {
    let project = shell(r"head -c 5000 /dev/zero | tr '\0' a; exit 1");
    project.configure("[limits]\noutput_size = 2000");
    assert_has(&project.run(ALL).exits(1).task("a")["reason"], "so the end is missing");
}

/// NUL is the worst case: it takes six bytes in the journal.
#[test]
#[ignore = "takes half a minute"]
fn a_program_that_floods_meets_the_default_output_limit() {
    let flood = task("command", json!({ "argv": ["head", "-c", 100_000_000, "/dev/zero"] }));
    assert_has(&flood.run(ALL).exits(1).task("a")["reason"], "more than planbox keeps");
}

#[test]
fn a_missing_grant_stops_the_run_before_any_task() {
    for (skill, inputs, flags) in [
        ("command", json!({ "argv": ["env"], "pass_env": ["TOKEN"] }), "run:env --allow env:TOKEN"),
        ("http", json!({ "url": "http://127.0.0.1/a" }), "net:127.0.0.1"),
    ] {
        task(skill, inputs).run(&[]).exits(2).says(&format!("add --allow {flags}"));
    }
}

#[test]
fn a_grant_with_arguments_allows_those_alone() {
    let project = task("command", json!({ "argv": ["echo", "hi", "you"] }));
    project.run(&["--allow", "run:echo hi"]).exits(0);
    let ran = project.run(&["--allow", "run:echo bye"]).exits(1);
    assert_eq!(ran.task("a")["denials"][0]["request"], "run:echo hi you");
    project.run(&["--allow", "run:cat hi"]).exits(2);
}

#[test]
#[ignore = "needs a kernel with Landlock"]
fn a_confined_program_writes_only_where_it_may() {
    let project = shell(r#"touch inside "$TMPDIR/scratch" && touch ../outside/made"#);
    project.run(&["--allow", "run:sh"]).exits(1).says("Permission denied");
    assert!(project.root.join("inside").exists() && !project.outside.join("made").exists());

    let grant = format!("write:{}/**", project.outside.display());
    project.run(&["--allow", "run:sh", "--allow", &grant]).exits(0);
}

#[test]
#[ignore = "needs a kernel with Landlock's TCP rules, and bash"]
fn a_confined_program_connects_only_under_a_net_grant() {
    let listener = Listener::answering("200 OK", "");
    let script = format!(": > /dev/tcp/127.0.0.1/{}", listener.port);
    let project = task("command", json!({ "argv": ["/bin/bash", "-c", script] }));
    project.run(&["--allow", "run:*"]).exits(1).says("Permission denied");
    project.run(&["--allow", "run:*", "--allow", "net:127.0.0.1"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn no_child_process_outlives_its_run() {
    let child = "sh -c 'echo $$ >> pids; exec sleep 600' > /dev/null 2>&1 &";
    let started = "until [ -s pids ]; do sleep 0.01; done";
    for (script, timeout, code) in [
        (format!("{child} {started}"), "10m", 0),
        (format!("setsid {child} {started}"), "10m", 0),
        // The second attempt ends at once.
        (format!("[ ! -s pids ] || exit 1; trap '' TERM; {child} wait"), "2s", 1),
    ] {
        let inputs = json!({ "argv": ["sh", "-c", script] });
        let task = json!({ "id": "a", "skill": "command", "inputs": inputs, "timeout": timeout });
        let project = Project::with_plan(&format!("tasks: [{task}]"));
        project.run(ALL).exits(code);
        for pid in project.read("pids").lines() {
            assert!(!crate::support::is_alive(pid), "{script}");
        }
    }
}

#[test]
fn the_command_validator_passes_on_exit_0_alone() {
    let project = Project::with_plan(
        r#"
        tasks:
          - id: a
            skill: mock-emit
            inputs: {attempts: [bad, good]}
            expected_output_schema: command
            schema_context: {argv: [./check]}
        "#,
    );
    let ran = project.script("check", "grep good || { echo not good; exit 4; }").run(ALL).exits(0);
    assert_eq!(ran.read("artefacts/a.txt"), "good");
    assert_eq!(
        ran.task("a")["attempts"][0]["errors"],
        json!(["`./check` exited with 4\nnot good"])
    );

    std::fs::remove_file(project.root.join("check")).unwrap();
    assert_eq!(project.run(ALL).exits(1).task("a")["attempts"][0]["failure"], "validator-error");
}

#[test]
fn a_rejection_quotes_both_ends_of_a_long_output_at_any_allowed_size() {
    let checked_with = |setting: &str| {
        let project = Project::with_plan(&format!(
            "tasks: [{{id: a, skill: mock-emit, inputs: {{output: x}}, \
             expected_output_schema: command, schema_context: {{argv: [./check], {setting}}}}}]"
        ));
        let script = r"echo first; head -c 50000 /dev/zero | tr '\0' '#'; echo; echo last; exit 1";
        project.script("check", script).run(ALL)
    };
    for (setting, size) in [("", 8_000), ("quote_bytes: 100", 100), ("quote_bytes: 16000", 16_000)]
    {
        let task = checked_with(setting).exits(1).task("a");
        let error = task["attempts"][0]["errors"][0].as_str().unwrap();
        assert!(error.starts_with("`./check` exited with 1\nfirst\n#"), "{error}");
        assert!(error.ends_with("#\nlast"), "{error}");
        assert_has(error, &format!("\n[… {} bytes left out …]\n", 50_011 - size));
    }
    checked_with("quote_bytes: 16001").exits(2).says("quote_bytes");
}

fn fetch(server: &Listener, mut inputs: Value) -> Project {
    inputs["url"] = format!("{}a", server.url()).into();
    task("http", inputs)
}

fn allow(server: &Listener) -> String {
    format!("--allow=net:127.0.0.1:{}", server.port)
}

#[test]
fn http_sends_what_it_is_given_and_keeps_no_secret() {
    let server = Listener::answering("200 OK", "made");
    let project = fetch(
        &server,
        json!({
            "query": { "q": "a&b" },
            "headers": { "X-Count": 2 },
            "env_headers": { "Authorization": { "prefix": "Bearer ", "env": "TOKEN" } },
            "json": { "n": 1 },
        }),
    );
    project.run(&[&allow(&server)]).exits(2).says("--allow env:TOKEN");
    let ran = project.run(&[&allow(&server), "--allow=env:TOKEN"]).exits(0);

    assert_eq!(ran.read("artefacts/a.txt"), "made");
    let [request] = server.requests().try_into().unwrap();
    for part in [
        "POST /a?q=a%26b HTTP",
        "x-count: 2\r\n",
        "authorization: Bearer hunter2\r\n",
        "content-type: application/json\r\n",
    ] {
        assert_has(&request.head, part);
    }
    assert_eq!(request.body, r#"{"n":1}"#);
    assert!(!ran.holds("hunter2"));
}

#[test]
fn http_fails_on_a_status_that_is_not_listed() {
    let server = Listener::answering("404 Not Found", "no such page");
    let ran = fetch(&server, json!({})).run(ALL).exits(1);
    assert_has(&ran.task("a")["reason"], "gave status 404\\nno such page");

    let ran = fetch(&server, json!({ "statuses": [404], "format": "result" })).run(ALL).exits(0);
    let headers = json!({ "connection": "close", "content-length": "12" });
    assert_eq!(
        yaml(&ran.read("artefacts/a.txt")),
        json!({ "status": 404, "headers": headers, "body": "no such page" })
    );
}

#[test]
fn http_follows_a_redirect_only_to_a_granted_host() {
    let second = Listener::answering("200 OK", "moved here");
    let first = Listener::answering(&format!("302 Found\r\nlocation: {}b", second.url()), "");
    let project = fetch(&first, json!({ "headers": { "X-Key": "for the first" } }));

    let ran = project.run(&[&allow(&first)]).exits(1);
    assert_eq!(ran.task("a")["denials"][0]["request"], format!("net:127.0.0.1:{}", second.port));
    assert_eq!(second.requests().len(), 0);

    let ran = project.run(&[&allow(&first), &allow(&second)]).exits(0);
    assert_eq!(ran.read("artefacts/a.txt"), "moved here");
    assert!(!second.heads()[0].contains("for the first"));
}

#[test]
fn ask_gives_the_answer_or_pauses() {
    let project = task("ask", json!({ "question": "How many?", "choices": [1, "all"] }));
    assert_eq!(project.run_typing(&[], &["7", "all"]).exits(0).read("artefacts/a.txt"), "all");

    let question = project.run(&["--yes"]).exits(3).result()["questions"][0].take();
    assert_eq!(question["text"], "How many?");
    assert_eq!(question["choices"], json!(["1", "all"]));
}
