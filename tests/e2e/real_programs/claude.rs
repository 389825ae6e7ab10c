//! Claude Code.

use serde_json::json;

use super::Program::Claude;
use super::{Setup, WITH_SCHEMA, answer, hello, reason};
use crate::support::assert_has;
use crate::support::model_server::Reply;
use crate::support::real_agents::offline;

fn read(path: impl ToString) -> Reply {
    Reply::call("Read", json!({ "file_path": path.to_string() }))
}

fn write(path: &str) -> Reply {
    Reply::call("Write", json!({ "file_path": path, "content": "new" }))
}

fn refusal(message: &str) -> Reply {
    Reply::error(400, json!({ "type": "invalid_request_error", "message": message }))
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_prompt_attaches_no_file_and_runs_no_command() {
    offline(|agents| {
        let setup = Setup::new(agents, Claude, [hello()]);
        setup.write(setup.home.join(".ssh/id_rsa"), "PRIVATE-KEY").write("notes", "PRIVATE-NOTE");
        for prompt in ["See @~/.ssh/id_rsa and @notes", "/usage"] {
            assert_eq!(answer(setup.task(&format!("prompt: '{prompt}'")).run(&[])), "hello");
            assert!(setup.has_sent(prompt) && !setup.has_sent("PRIVATE-"));
        }
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn the_last_piece_of_a_long_reply_is_no_output() {
    offline(|agents| {
        let half = || Reply::text("first half").stop("max_tokens");
        let setup = Setup::new(agents, Claude, [half(), Reply::text("second half")]);
        assert_has(reason(setup.run(&[])), "cut off");

        let setup = Setup::new(agents, Claude, [half(), read("plan.yaml"), hello()]);
        assert_eq!(answer(setup.run(&[])), "hello");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn no_command_runs_on_behind_the_answer() {
    offline(|agents| {
        let call = Reply::call("Bash", json!({ "command": "sleep 1", "run_in_background": true }));
        let setup = Setup::new(agents, Claude, [call, hello(), Reply::text("A later remark")]);
        assert_eq!(answer(setup.run_with(&["run:sleep"])), "hello");
        assert_eq!(setup.requests().len(), 2);
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn no_memory_reaches_an_agent() {
    offline(|agents| {
        let setup = Setup::new(agents, Claude, [hello()]);
        let name = setup.root.to_str().unwrap().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        setup.write(
            setup.home.join(format!(".claude/projects/{name}/memory/MEMORY.md")),
            "EARLIER-WORK",
        );
        setup.run_with(&["write:**"]).exits(0);
        assert!(!setup.has_sent("EARLIER-WORK"));

        // The program alone does show it.
        let mut alone = setup.program("claude");
        setup.wait(alone.args(["-p", "Say hello"]).spawn().unwrap()).exits(0);
        assert!(setup.has_sent("EARLIER-WORK"));
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn secrets_and_other_runs_cannot_be_read() {
    offline(|agents| {
        let hidden = [
            ".git/config",
            ".gnupg/pubring",
            ".git-credentials",
            "sub/.env.local",
            ".pharaoh/runs/earlier/artefacts/a.txt",
            "../outside/skills/look/.env",
        ];
        let open = ["notes", "../outside/skills/look/reference.md"];
        let search = Reply::call("Grep", json!({ "pattern": "-TEXT", "output_mode": "content" }));
        let reads = hidden.into_iter().chain(open).map(read);
        let setup = Setup::new(agents, Claude, reads.chain([search, hello()]));
        hidden.iter().for_each(|path| _ = setup.write(path, "# HIDDEN-TEXT"));
        open.iter().for_each(|path| _ = setup.write(path, "OPEN-TEXT"));
        setup.write(
            "../outside/skills/look/SKILL.md",
            "---\nname: look\ndescription: Looks.\n---\nLook.",
        );
        setup.task("skill: look").run(&["--skills", "../outside/skills"]).exits(0);

        assert!(!setup.has_sent("HIDDEN-TEXT"));
        assert_eq!(setup.results().iter().filter(|it| it.contains("OPEN-TEXT")).count(), 3);
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn its_own_runs_outputs_can_be_read_but_not_the_journal() {
    offline(|agents| {
        let setup = Setup::scripted(agents, Claude, |request| {
            let run =
                request.prompt.rsplit_once("RUN=").unwrap().1.split_whitespace().next().unwrap();
            let files = ["artefacts/first.txt", "journal.jsonl"];
            files.get(request.turn).map_or_else(hello, |file| read(format!("{run}/{file}")))
        });
        let ask = "{id: ask, depends_on: [first], prompt: 'RUN=${workspace}'}";
        setup.write(
            "plan.yaml",
            format!("version: 2\ntasks: [{{id: first, run: echo EARLIER}}, {ask}]"),
        );
        setup.run_with(&["run:echo"]).exits(0);
        assert_has(&setup.results()[0], "EARLIER");
        assert_has(&setup.results()[1], "denied");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_spent_quota_pauses_the_run() {
    offline(|agents| {
        let limit = "You have reached your specified API usage limits. \
             You will regain access on 2040-01-02 at 00:00 UTC.";
        let slow =
            || Reply::error(429, json!({ "type": "rate_limit_error", "message": "Slow down" }));
        for (reply, said) in [
            (refusal(limit), "until 2040-01-02"),
            (slow().header("retry-after", "3600"), "Slow down"),
        ] {
            Setup::new(agents, Claude, [reply]).run(&[]).exits(3).says("out of quota").says(said);
        }
        assert_has(
            reason(Setup::new(agents, Claude, [slow().header("retry-after", "1")]).run(&[])),
            "429",
        );
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_subscriptions_limit_pauses_the_run_until_its_reset() {
    offline(|agents| {
        let spent = Reply::error(429, json!({ "type": "rate_limit_error", "message": "Spent" }))
            .header("anthropic-ratelimit-unified-status", "rejected")
            .header("anthropic-ratelimit-unified-reset", "2209075200");
        let mut setup = Setup::new(agents, Claude, [spent]);
        setup.set_variable("CLAUDE_CODE_OAUTH_TOKEN", "dummy-token");
        setup
            .settings("api_key_env = 'CLAUDE_CODE_OAUTH_TOKEN'")
            .run(&[])
            .exits(3)
            .says("until 2040-01-02");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn its_limit_of_turns_is_a_limit() {
    offline(|agents| {
        let setup = Setup::new(agents, Claude, [read("plan.yaml")]);
        let ran = setup.task("prompt: Go, inputs: {max_turns: 2}").run(&[]).exits(1);
        assert_has(ran.read("journal.jsonl"), r#""code":"limit""#);
        assert_has(reason(ran), "limit of turns");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn an_answer_whose_last_turn_crosses_the_budget_counts() {
    offline(|agents| {
        let setup = Setup::new(agents, Claude, [hello().tokens(100_000, 100)]);
        let ran = setup.run(&["--budget-usd", "0.01"]).exits(0);
        assert!(ran.report()["usage"]["cost_usd"].as_f64() > Some(0.01));
        assert_eq!(answer(ran), "hello");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn grants_reach_it_as_they_are_meant() {
    offline(|agents| {
        let calls = [
            read("../outside/docs/a.md"),
            read("../outside/docs/.env"),
            read("../outside/b.md"),
            write("app/[id]/page"),
            write("app/i/page"),
            write(".vscode/tasks.json"),
        ];
        let setup = Setup::new(agents, Claude, calls.into_iter().chain([hello()]));
        setup
            .write("../outside/docs/a.md", "OPEN-TEXT")
            .write("../outside/docs/.env", "HIDDEN-TEXT");
        setup.write("../outside/b.md", "HIDDEN-TEXT");
        let grants = ["read:../outside/docs/**", "write:app/[[]id[]]/**", "write:.vscode/**"];
        let ran = setup.run_with(&grants).exits(0);

        assert!(setup.has_sent("OPEN-TEXT") && !setup.has_sent("HIDDEN-TEXT"));
        let written = ["app/[id]", "app/i", ".vscode"].map(|it| setup.root.join(it).exists());
        assert_eq!(written, [true, false, false]);
        assert_has(&ran.task("ask")["denials"], ".vscode/tasks.json");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn the_report_names_the_model_that_it_fell_back_to() {
    offline(|agents| {
        let setup = Setup::scripted(agents, Claude, |request| match request.model.as_str() {
            "claude-sonnet-5-6" => refusal("No"),
            _ => hello(),
        });
        assert_eq!(
            setup.run(&[]).exits(0).task("ask")["answered_by"],
            json!(["claude-sonnet-5-5"])
        );
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_gets_the_projects_instructions_without_its_hooks() {
    offline(|agents| {
        let setup = Setup::new(agents, Claude, [hello()]);
        let hook = json!([{ "hooks": [{ "type": "command", "command": "touch hooked" }] }]);
        setup.write(
            ".claude/settings.json",
            json!({ "hooks": { "SessionStart": hook } }).to_string(),
        );
        setup.write("AGENTS.md", "RULE-ONE").write("CLAUDE.md", "RULE-TWO");
        setup.task("prompt: Go, project_instructions: false").run(&[]).exits(0);
        assert!(!setup.has_sent("RULE-"));

        setup.task("prompt: Go").run(&[]).exits(0);
        assert!(setup.has_sent("RULE-ONE") && setup.has_sent("RULE-TWO"));
        assert!(!setup.root.join("hooked").exists());
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_gets_the_tiers_key_and_effort() {
    offline(|agents| {
        let mut setup = Setup::new(agents, Claude, [hello()]);
        setup.settings("api_key_env = 'TEAM_KEY'\neffort = 'low'");
        assert_has(setup.planbox(&["doctor"]).exits(1).stdout, "TEAM_KEY is not set");

        setup.set_variable("TEAM_KEY", "sk-of-the-team").run(&[]).exits(0);
        let request = &setup.requests()[0];
        assert_eq!(request.header("x-api-key"), Some("sk-of-the-team"));
        assert_eq!(request.body["output_config"]["effort"], "low");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_is_held_to_the_tasks_schema() {
    offline(|agents| {
        let reply = |n| Reply::call("StructuredOutput", json!({ "planbox_reply": { "n": n } }));
        let setup = Setup::new(agents, Claude, [reply(json!("one")), reply(json!(1))]);
        let ran = setup.task(WITH_SCHEMA).run(&[]).exits(0);
        assert_eq!(ran.read("artefacts/ask.json"), r#"{"n":1}"#);
        assert_eq!(
            (ran.task("ask")["attempts"].as_array().unwrap().len(), setup.requests().len()),
            (1, 2)
        );
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn doctor_gives_its_version_and_tries_each_tier() {
    offline(|agents| {
        let setup = Setup::new(agents, Claude, [hello()]);
        assert_eq!(
            setup.planbox(&["doctor"]).exits(0).result()["tiers"]["opus"]["version"],
            "2.1.358"
        );
        assert_eq!(setup.requests().len(), 0);

        let found = setup.planbox(&["doctor", "--try"]).exits(0).result();
        assert_eq!(found["tiers"]["opus"]["trial"], "answered by claude-opus-5-6");
        assert_eq!(setup.requests().len(), 3);
    });
}
