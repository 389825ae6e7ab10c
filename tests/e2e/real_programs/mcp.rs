//! The reference MCP server, over both transports.

use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::json;

use super::Program::Claude;
use super::{Setup, hello, reason};
use crate::support::model_server::{KEY, ModelServer, Protocol, Reply, Request};
use crate::support::real_agents::{Agents, offline};
use crate::support::{Project, assert_has, wait_until};

const SERVER: &str = "mcp-server-everything";
const SKILL: &str =
    "---\nname: add\ndescription: Adds.\nallowed-tools: mcp__ours__get-sum\n---\nAdd.";

struct Listening(Child);

impl Drop for Listening {
    fn drop(&mut self) {
        _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Runs `test` with a table for each transport. The namespace has every port free.
fn over_both_transports(agents: &Agents, project: &Project, test: impl Fn(&str)) {
    agents.install(project, SERVER);
    project.write("skills/add/SKILL.md", SKILL);
    project.write("plan.yaml", "version: 2\ntasks: [{id: ask, skill: add}]");
    test(&format!("[mcp.ours]\ncommand = ['{SERVER}']"));

    let mut server = project.program(SERVER);
    server.arg("streamableHttp").env("PORT", "3001").stdout(Stdio::null()).stderr(Stdio::null());
    let _server = Listening(server.spawn().unwrap());
    wait_until("the server listens", || TcpStream::connect("127.0.0.1:3001").is_ok());
    test("[mcp.ours]\nurl = 'http://127.0.0.1:3001/mcp'");
}

/// Calls the tool that the skill requests, and then one that it does not.
fn adder(request: &Request) -> Reply {
    match request.turn {
        0 => Reply::call("mcp__ours__get-sum", json!({ "a": 20, "b": 22 })),
        1 => Reply::call("mcp__ours__echo", json!({ "message": "ping" })),
        _ => hello(),
    }
}

#[track_caller]
fn assert_adds_and_is_denied(project: &Project, server: &ModelServer) {
    let ran = project.run(&["--allow", "mcp:ours"]).exits(0);
    let [.., summed, denied] = &server.requests()[..] else { panic!() };
    assert_has(&summed.results[0].content, "is 42");
    assert!(denied.results[0].is_error);
    assert_has(&ran.task("ask")["denials"], "echo");
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_prompt_skill_calls_a_tool_through_the_agent_loop() {
    offline(|agents| {
        let (project, server) = (Project::new(), ModelServer::start(adder));
        over_both_transports(agents, &project, |table| {
            project.configure(&format!(
                "allow = ['agent']\n{}{table}",
                server.tier("sonnet", Protocol::Chat)
            ));
            assert_adds_and_is_denied(&project, &server);
        });
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_prompt_skill_calls_a_tool_through_claude_code() {
    offline(|agents| {
        let setup = Setup::scripted(agents, Claude, adder);
        over_both_transports(agents, &setup, |table| {
            assert_adds_and_is_denied(setup.settings(table), &setup.server);
        });
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn claude_codes_server_gets_its_variables_and_not_the_key() {
    offline(|agents| {
        let mut setup =
            Setup::new(agents, Claude, [Reply::call("mcp__ours__get-env", json!({})), hello()]);
        agents.install(&setup, SERVER);
        setup.set_variable("TICKET_TOKEN", "token-of-tickets");
        setup.settings(&format!("[mcp.ours]\ncommand = ['{SERVER}']\npass_env = ['TICKET_TOKEN']"));
        setup.run_with(&["mcp:ours"]).exits(0);
        assert!(setup.has_sent("token-of-tickets") && !setup.has_sent(KEY));

        setup.settings("[mcp.ours]\ncommand = ['false']");
        assert_has(
            reason(setup.run_with(&["mcp:ours"])),
            "cannot start or reach the MCP server `ours`",
        );
    });
}
