//! opencode, over ACP.

use serde_json::json;

use super::Program::Opencode;
use super::{Setup, answer, hello, reason};
use crate::support::assert_has;
use crate::support::model_server::Reply;
use crate::support::real_agents::offline;

fn write(path: &str) -> Reply {
    Reply::call("write", json!({ "filePath": path, "content": "new" }))
}

#[test]
#[ignore = "needs .ci/agents"]
fn its_requests_are_answered_from_the_grants() {
    offline(|agents| {
        let replies =
            [write("src/a"), Opencode.sh("touch b && touch c"), hello(), write("other"), hello()];
        let setup = Setup::new(agents, Opencode, replies);
        let grants = ["write:src/**", "run:touch"];
        assert_eq!(answer(setup.run_with(&grants)), "hello");
        assert!(["src/a", "b", "c"].iter().all(|path| setup.root.join(path).exists()));

        let ran = setup.run_with(&grants);
        assert_has(&ran.task("ask")["denials"], "write:other");
        assert_has(reason(ran), "refused a tool call");
        assert!(!setup.root.join("other").exists());
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_gets_the_model_the_instructions_and_a_whole_mcp_server() {
    offline(|agents| {
        let setup = Setup::new(
            agents,
            Opencode,
            [Reply::call("ours_echo", json!({ "message": "ping" })), hello()],
        );
        agents.install(&setup, "mcp-server-everything");
        setup.write("CLAUDE.md", "RULE-ONE");
        setup.settings(
            "model = 'anthropic/claude-haiku-4-5'\n[mcp.ours]\ncommand = ['mcp-server-everything']",
        );
        let ran = setup.task("prompt: /init").run_with(&["mcp:ours"]).exits(0);

        assert_eq!(setup.results(), ["Echo: ping"]);
        assert_eq!(setup.requests()[0].model, "claude-haiku-4-5");
        assert_has(&setup.requests()[0].prompt, "RULE-ONE\n\nYour task:\n\n/init");
        assert_eq!(ran.task("ask")["answered_by"], json!(["anthropic/claude-haiku-4-5"]));
        assert!(ran.report()["usage"]["cost_usd"].as_f64() > Some(0.0));
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_spent_quota_pauses_the_run_and_doctor_gives_its_version() {
    offline(|agents| {
        let spent =
            json!({ "type": "invalid_request_error", "message": "Your credit balance is too low" });
        let setup = Setup::new(agents, Opencode, [Reply::error(400, spent)]);
        setup.run(&[]).exits(3).says("out of quota");
        assert_eq!(
            setup.planbox(&["doctor"]).exits(0).result()["tiers"]["opus"]["version"],
            "OpenCode 1.19.5"
        );
    });
}
