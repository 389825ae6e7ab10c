//! The `acp` back end, against a script that does what no real agent can be made to do.

use serde_json::{Value, json};

use crate::support::{Project, Ran, assert_has, is_alive};

/// Opens a session, and leaves the prompt unanswered. It keeps all that it is sent.
const OPENING: &str = r#"echo $$ > pid
hear() { read -r line; printf '%s\n' "$line" >> heard; }
hear; echo 'A line of its log'; echo '{"id": 1, "result": {"protocolVersion": 1}}'
hear; echo '{"id": 2, "result": {"sessionId": "s"}}'
hear"#;

fn project(steps: &[String], settings: &str) -> Project {
    let tier = "[models.sonnet]\nbackend = 'acp'\ncommand = ['agent']\n";
    let project = Project::new().with_tiers(&format!("{tier}{settings}"));
    project.write("plan.yaml", "version: 2\ntasks: [{id: ask, prompt: Say hello}]");
    project.script(project.home.join("bin/agent"), &format!("{OPENING}\n{}", steps.join("\n")));
    project
}

fn sends(message: &Value) -> String {
    format!("cat <<'END'\n{message}\nEND")
}

fn update(update: &Value) -> String {
    sends(&json!({ "method": "session/update", "params": { "update": update } }))
}

fn says(text: &str) -> String {
    update(&json!({ "sessionUpdate": "agent_message_chunk", "content": { "text": text } }))
}

fn stops(reason: &str) -> String {
    sends(&json!({ "id": 3, "result": { "stopReason": reason } }))
}

fn asks(call: &Value, kinds: &[&str]) -> String {
    let options =
        Value::from_iter(kinds.iter().map(|kind| json!({ "kind": kind, "optionId": kind })));
    let params = json!({ "toolCall": call, "options": options });
    sends(&json!({ "id": 3, "method": "session/request_permission", "params": params })) + "\nhear"
}

fn heard(project: &Project) -> Vec<Value> {
    project.read("heard").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn answer(ran: &Ran) -> String {
    ran.read("artefacts/ask.txt")
}

#[test]
fn the_answer_is_what_follows_the_last_tool_call() {
    let call = update(&json!({ "sessionUpdate": "tool_call", "toolCallId": "a", "title": "Look" }));
    let unknown = sends(&json!({ "id": "x", "method": "fs/read_text_file" })) + "\nhear";
    let project = project(
        &[
            says("Looking"),
            call,
            unknown,
            says("hel"),
            says("lo"),
            stops("end_turn"),
            "sleep 600".into(),
        ],
        "",
    );
    assert_eq!(answer(&project.run(&[]).exits(0)), "hello");
    assert_eq!(heard(&project)[3]["error"]["code"], -32601);
    assert!(!is_alive(&project.read("pid")));
}

#[test]
fn only_what_is_clear_and_granted_is_allowed_and_only_once() {
    let at = |kind, path| json!({ "kind": kind, "locations": [{ "path": path }] });
    let run = |command| json!({ "kind": "execute", "rawInput": { "command": command } });
    let cases = [
        (at("read", "plan.yaml"), true),
        (at("read", ".env"), false),
        (at("read", "../outside/a"), false),
        (at("edit", "src/a"), true),
        (at("edit", "src/../a"), false),
        (at("delete", "src/link/a"), false),
        (json!({ "kind": "edit", "title": "Edit something" }), false),
        (run("git log -1 && git log"), true),
        (run("git log; git push"), false),
        (run("git log $(git push)"), false),
        (json!({ "kind": "fetch", "title": "Fetch a page" }), false),
        (json!({}), false),
    ];
    let kinds = ["allow_always", "allow_once", "reject_always", "reject_once"];
    let ask = |(id, (call, _)): (usize, &(Value, bool))| {
        let mut call = call.clone();
        call["toolCallId"] = id.into();
        asks(&call, &kinds)
    };
    let mut steps = Vec::from_iter(cases.iter().enumerate().map(ask));
    steps.extend([asks(&at("edit", "src/a"), &["allow_always"]), says("hello"), stops("end_turn")]);
    let project = project(&steps, "");
    project.write("src/a", "");
    std::os::unix::fs::symlink(&project.outside, project.root.join("src/link")).unwrap();
    let ran = project.run(&["--allow", "write:src/**", "--allow", "run:git log"]).exits(0);

    let replies = &heard(&project)[3..];
    for ((call, is_allowed), reply) in cases.iter().zip(replies) {
        let expected = if *is_allowed { "allow_once" } else { "reject_once" };
        assert_eq!(reply["result"]["outcome"]["optionId"], expected, "{call}");
    }
    assert_eq!(replies[cases.len()]["result"]["outcome"]["outcome"], "cancelled");
    for denied in ["write:a", "git push", "Edit something", "Fetch a page"] {
        assert_has(&ran.task("ask")["denials"], denied);
    }
}

#[test]
fn an_agent_that_does_not_finish_fails_its_attempt_and_leaves_no_process() {
    let error = sends(&json!({ "id": 3, "error": { "code": -32000, "message": "Who are you?" } }));
    for (step, reason) in [
        (stops("max_tokens"), "cut off"),
        (stops("max_turn_requests"), "limit of turns"),
        (stops("refusal"), "refused: half"),
        (stops("cancelled"), "stopped with `cancelled`"),
        (sends(&json!({ "id": 3, "result": 7 })), "does not say why"),
        (error, "Who are you?; log in"),
        ("echo it broke >&2; exit 3".into(), "exited with 3: it broke"),
        ("exec >&-; sleep 600".into(), "ended without a result"),
        ("sleep 600".into(), "ran past the tier's `timeout`"),
        ("cat /dev/zero".into(), "printed more than 256 MiB"),
    ] {
        let timeout = if reason.contains("timeout") { "timeout = '2s'" } else { "" };
        let project = project(&[says("half"), step], timeout);
        assert_has(&project.run(&[]).exits(1).task("ask")["reason"], reason);
        assert!(!is_alive(&project.read("pid")), "{reason}");
    }
}

#[test]
fn it_gets_a_server_only_if_all_its_tools_are_granted() {
    let servers = "[mcp.whole]\ncommand = ['cat', '-']\n[mcp.part]\ncommand = ['cat']";
    let project = project(&[says("hello"), stops("end_turn")], servers);
    let ran = project.run(&["--allow", "mcp:whole", "--allow", "mcp:part/one"]).exits(0);
    let [server] = &heard(&project)[1]["params"]["mcpServers"].as_array().unwrap().clone()[..]
    else {
        panic!()
    };
    assert_eq!((&server["name"], &server["args"]), (&json!("whole"), &json!(["-"])));
    assert_has(&ran.task("ask")["denials"], "needs the whole of `mcp:part`");
}
