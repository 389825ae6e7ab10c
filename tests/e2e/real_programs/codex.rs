//! Codex.

use std::fs;

use serde_json::json;

use super::Program::Codex;
use super::{Setup, WITH_SCHEMA, answer, exec, hello, reason};
use crate::support::model_server::{KEY, Reply};
use crate::support::real_agents::offline;
use crate::support::{assert_has, wait_until};

fn list_tools() -> Reply {
    Reply::custom_call("exec", "text(ALL_TOOLS.map((tool) => tool.name).join())")
}

fn configure(setup: &Setup, more: &str) {
    let path = setup.home.join(".codex/config.toml");
    setup.write(&path, setup.read(&path) + more);
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_can_start_no_subagent() {
    offline(|agents| {
        let setup = Setup::new(agents, Codex, [list_tools(), hello()]);
        setup.run(&[]).exits(0);
        assert!(setup.has_sent("apply_patch") && !setup.has_sent("spawn_agent"));

        setup.settings("args = ['--config', 'agents.enabled=true']").run(&[]).exits(0);
        assert!(setup.has_sent("spawn_agent"));
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_server_that_is_down_fails_the_attempt() {
    offline(|agents| {
        let setup = Setup::new(agents, Codex, [hello()]);
        let path = setup.home.join(".codex/config.toml");
        setup.write(&path, setup.read(&path).replace(&setup.server.url(), "http://127.0.0.1:1/v1"));
        assert_has(reason(setup.run(&[])), "Connection failed");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_long_wait_or_a_spent_plan_pauses_the_run() {
    offline(|agents| {
        let slow =
            |wait| Reply::error(429, json!({ "message": "Slow down" })).header("retry-after", wait);
        let spent = Reply::error(
            429,
            json!({ "type": "usage_limit_reached", "resets_at": 2_209_075_200_u64 }),
        );
        for (reply, said) in [(slow("3600"), "told to wait"), (spent, "until 2040-01-02")] {
            let setup = Setup::new(agents, Codex, [reply]);
            setup.settings("idle_timeout = '2s'").run(&[]).exits(3).says("out of quota").says(said);
        }
        assert_eq!(answer(Setup::new(agents, Codex, [slow("1"), hello()]).run(&[])), "hello");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn args_can_set_its_sandbox_and_a_mistake_in_them_is_shown() {
    offline(|agents| {
        let setup = Setup::new(agents, Codex, [Codex.sh("touch made"), hello()]);
        setup.settings("args = ['--sandbox', 'workspace-write']").run(&[]).exits(0);
        assert!(setup.root.join("made").exists());
        assert_has(
            reason(setup.settings("args = ['--sandbx']").run(&[])),
            "error: unexpected argument",
        );
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_refused_patch_is_reported() {
    offline(|agents| {
        let patch = json!("*** Begin Patch\n*** Add File: made\n+new\n*** End Patch");
        let setup = Setup::new(agents, Codex, [exec("apply_patch", &patch), hello()]);
        assert_has(&setup.run(&[]).exits(0).task("ask")["denials"], "denied a patch");
        assert!(!setup.root.join("made").exists());
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_has_the_granted_mcp_tools_and_none_of_the_users() {
    offline(|agents| {
        let echo = exec("mcp__ours__echo", &json!({ "message": "ping" }));
        let setup = Setup::new(agents, Codex, [list_tools(), echo, hello()]);
        agents.install(&setup, "mcp-server-everything");
        configure(&setup, "[mcp_servers.theirs]\ncommand = 'mcp-server-everything'");
        setup
            .settings("[mcp.ours]\ncommand = ['mcp-server-everything']")
            .run_with(&["mcp:ours/echo"])
            .exits(0);

        let [tools, echoed] = &setup.results()[..] else { panic!("{:?}", setup.results()) };
        assert_eq!((tools.matches("mcp__").count(), tools.contains("mcp__ours__echo")), (1, true));
        assert_has(echoed, "Echo: ping");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_gets_the_tiers_key_and_its_commands_do_not() {
    offline(|agents| {
        let mut setup = Setup::new(agents, Codex, [Codex.sh("env"), hello()]);
        setup.set_variable("TEAM_KEY", "sk-of-the-team");
        setup.settings("api_key_env = 'TEAM_KEY'\neffort = 'high'").run(&[]).exits(0);

        let request = &setup.requests()[0];
        assert_eq!(request.header("authorization"), Some("Bearer sk-of-the-team"));
        assert_eq!(request.body["reasoning"]["effort"], "high");
        assert!(
            setup.has_sent("PLANBOX_TASK=ask")
                && !setup.has_sent("sk-of-the-team")
                && !setup.has_sent(KEY)
        );
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn an_interrupt_leaves_no_folder_behind() {
    offline(|agents| {
        let setup = Setup::new(agents, Codex, [Codex.sh("touch ready; sleep 600"), Reply::hang()]);
        let outside = format!("write:{}/**", setup.outside.display());
        let args = ["run", "plan.yaml", "--allow", "write:**", "--allow", &outside];
        let run = setup.command(&args).spawn().unwrap();
        wait_until("its command runs", || setup.root.join("ready").exists());
        assert!(setup.root.join(".codex").exists() && setup.outside.join(".git").exists());

        let planbox = rustix::process::Pid::from_child(&run);
        rustix::process::kill_process(planbox, rustix::process::Signal::INT).unwrap();
        setup.wait(run).exits(130);
        let mut left =
            Vec::from_iter(fs::read_dir(&setup.root).unwrap().map(|it| it.unwrap().file_name()));
        left.sort();
        assert_eq!(left, [".pharaoh", "plan.yaml", "ready"]);
        assert_eq!(fs::read_dir(&setup.outside).unwrap().count(), 0);
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_commits_only_with_a_grant_that_names_git() {
    offline(|agents| {
        let commit = || Codex.sh("git commit --allow-empty -qm Mine");
        let setup = Setup::new(agents, Codex, [commit(), hello(), commit(), hello()]);
        setup.sh("git init -q --template=");
        setup.run_with(&["write:**"]).exits(0);
        assert_eq!(setup.sh("git log --all --format=%s"), "");
        setup.run_with(&["write:**", "write:.git/**"]).exits(0);
        assert_eq!(setup.sh("git log --all --format=%s"), "Mine");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_gets_the_projects_instructions_once_or_not_at_all() {
    offline(|agents| {
        let setup = Setup::new(agents, Codex, [hello()]);
        setup.write("AGENTS.md", "RULE-ONE").write("CLAUDE.md", "RULE-TWO");
        setup.task("prompt: Go, project_instructions: false").run(&[]).exits(0);
        assert!(!setup.has_sent("RULE-"));

        setup.task("prompt: Go").run(&[]).exits(0);
        assert_eq!(setup.requests()[1].body.to_string().matches("RULE-").count(), 2);
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_is_held_to_the_tasks_schema_unless_the_vendor_refuses_that() {
    offline(|agents| {
        let setup = Setup::new(agents, Codex, [Reply::text(r#"{"planbox_reply": {"n": 1}}"#)]);
        assert_eq!(
            setup.task(WITH_SCHEMA).run(&[]).exits(0).read("artefacts/ask.json"),
            r#"{"n": 1}"#
        );
        assert_has(&setup.requests()[0].body["text"]["format"]["schema"], "planbox_reply");

        let setup = Setup::scripted(agents, Codex, |request| match request.body["text"]["format"]
            .is_null()
        {
            true => Reply::text(r#"{"n": 2}"#),
            false => Reply::error(400, json!({ "message": "Invalid schema for response_format" })),
        });
        let ran = setup.task(WITH_SCHEMA).run(&[]).exits(0);
        assert_eq!(ran.read("artefacts/ask.json"), r#"{"n": 2}"#);
        assert_eq!(ran.task("ask")["attempts"].as_array().unwrap().len(), 1);
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn doctor_gives_its_version_and_says_why_a_trial_fails() {
    offline(|agents| {
        let setup =
            Setup::new(agents, Codex, [Reply::error(400, json!({ "message": "No such model" }))]);
        assert_eq!(
            setup.planbox(&["doctor"]).exits(0).result()["tiers"]["opus"]["version"],
            "0.177.3"
        );
        let found = setup.planbox(&["doctor", "--try"]).exits(1).result();
        assert_has(&found["tiers"]["opus"]["missing"], "No such model");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn it_can_drive_planbox_with_the_settings_that_the_manual_gives() {
    offline(|agents| {
        let start = exec("mcp__planbox__start", &json!({ "plan": "plan.yaml" }));
        let setup = Setup::new(agents, Codex, [start, hello()]);
        setup.task("skill: template, inputs: {template: made}");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_planbox"), setup.home.join("bin/planbox"))
            .unwrap();
        let manual = fs::read_to_string(crate::support::repository().join("docs/mcp.md")).unwrap();
        let table =
            manual.split("```").find_map(|block| block.strip_prefix("toml\n# ~/.codex")).unwrap();
        configure(&setup, &format!("# {table}"));

        let mut codex = setup.program("codex");
        setup
            .wait(codex.args(["exec", "--skip-git-repo-check", "Run it"]).spawn().unwrap())
            .exits(0);
        assert_has(&setup.results()[0], ".pharaoh/runs");
    });
}

#[test]
#[ignore = "needs .ci/agents"]
fn a_name_in_a_prompt_runs_no_skill() {
    offline(|agents| {
        let setup = Setup::new(agents, Codex, [hello()]);
        for name in ["named", "other", "unwanted"] {
            let skill = format!("---\nname: {name}\ndescription: Works.\n---\nSTEPS-{name}");
            setup.write(format!(".agents/skills/{name}/SKILL.md"), skill);
        }
        configure(&setup, "skills.config = [{name = 'unwanted', enabled = false}]");
        setup.task("prompt: 'It sets $named.'").run(&[]).exits(0);
        assert!(setup.has_sent("other/SKILL.md") && !setup.has_sent("STEPS-"));
        assert!(!setup.has_sent("unwanted/SKILL.md"));
    });
}
