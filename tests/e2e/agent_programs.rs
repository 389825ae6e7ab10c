//! Claude Code, Codex and the `command` back end, against fakes that replay their known traps.

use serde_json::json;

use crate::support::fake_agent::{FakeAgent, Play, claude, codex};
use crate::support::model_server::{KEY, ModelServer, Protocol, Reply};
use crate::support::{Project, Ran, assert_has, is_alive, wait_until};

fn project(
    name: &str,
    plays: impl IntoIterator<Item = Play>,
    settings: &str,
) -> (Project, FakeAgent) {
    let project = Project::prompting();
    let agent = FakeAgent::install(&project, name, plays);
    (project.with_tiers(&(agent.tier("sonnet") + settings)), agent)
}

fn hello(name: &str) -> Play {
    match name {
        "claude" => claude::answer("hello"),
        "codex" => codex::answer("hello"),
        _ => Play::sh("echo hello"),
    }
}

#[track_caller]
fn check_succeeds(name: &str, play: Play) -> Ran {
    let (project, agent) = project(name, [play], "");
    let ran = project.run(&[]).exits(0);
    assert_eq!((ran.read("artefacts/ask.txt").trim_end(), agent.calls().len()), ("hello", 1));
    ran
}

#[track_caller]
fn check_fails(name: &str, play: Play, error: &str) -> Ran {
    project(name, [play, hello(name)], "").0.run(&[]).recovers_from(error)
}

#[test]
fn claude_is_the_default_and_gets_only_what_is_granted() {
    let (project, agent) = project("claude", [hello("claude")], "");
    let project = project.with_tiers("");
    project.run(&[]).exits(0);
    project.run(&["--allow", "write:src/**", "--allow", "run:git log"]).exits(0);

    let [bare, granted] = &agent.calls()[..] else { panic!() };
    assert_has(&bare.prompt, "Say hello");
    assert_eq!(bare.values("--model"), ["sonnet"]);
    assert_eq!(bare.values("--permission-mode"), ["dontAsk"]);
    assert_eq!(bare.values("--setting-sources"), ["user"], "a project's hooks must not load");
    assert_eq!(bare.values("--tools"), ["Read,Glob,Grep"]);
    assert_eq!(bare.values("--allowedTools"), [""; 0]);
    assert_eq!(granted.values("--tools"), ["Read,Glob,Grep,Edit,Write,Bash"]);
    assert_eq!(granted.values("--allowedTools"), ["Edit(/src/**),Bash(git log *)"]);
    for lifted in ["bypassPermissions", "--dangerously", "--bare", "IS_SANDBOX"] {
        assert!(!format!("{:?}{:?}", granted.arguments, granted.env).contains(lifted), "{lifted}");
    }
    for rule in ["Read(/**/.env*)", "Edit(/**/.git/**)", "Edit(/**/planbox.toml)"] {
        assert_has(granted.values("--disallowedTools")[0], rule);
    }
}

#[test]
fn claude_is_billed_for_its_subagents_by_its_last_result() {
    let early = claude::result(json!({ "result": "early", "total_cost_usd": 0.1 }));
    let events = [early, claude::says("hello"), claude::result(json!({ "result": "hello" }))];
    let expected = json!({
        "input_tokens": 200, "output_tokens": 30, "cache_read_tokens": 60, "cache_write_tokens": 30,
        "peak_context_tokens": 75, "cost_usd": 0.25,
    });
    assert_eq!(check_succeeds("claude", claude::run(events)).report()["usage"], expected);
}

#[test]
fn claudes_odd_successes_count() {
    let done = || claude::result(json!({ "result": "hello" }));
    let retry = json!({ "type": "system", "subtype": "api_retry", "error": "rate_limit" });
    for play in [
        claude::run([claude::says("hello"), claude::result(json!({ "result": "" }))]),
        claude::run([retry, json!({ "type": "unheard_of" }), done()]).then("echo not JSON"),
        Play::events([json!([claude::says("hello"), done()])]),
    ] {
        check_succeeds("claude", play);
    }
}

#[test]
fn claudes_denials_reach_the_report_however_it_ends() {
    let denied = json!([{ "tool_name": "Bash", "tool_input": { "command": "make install" } }]);
    let result = claude::result(json!({ "result": "hello", "permission_denials": denied }));
    assert_has(check_succeeds("claude", claude::run([result])).task("ask"), "Bash(make install)");

    let result =
        claude::result(json!({ "subtype": "error_max_turns", "permission_denials": denied }));
    let ran = check_fails("claude", claude::run([result]), "limit of turns");
    assert_has(&ran.task("ask")["denials"], "Bash(make install)");
}

#[test]
fn claudes_failures_are_billed_and_never_an_output() {
    let error =
        |subtype: &str| json!({ "subtype": subtype, "is_error": true, "errors": ["it broke"] });
    for (changes, error) in [
        (json!({ "is_error": true, "result": "API Error: 500" }), "failed: API Error: 500"),
        (error("error_during_execution"), "failed: it broke"),
        (error("error_max_turns"), "limit of turns"),
        (error("error_max_budget_usd"), "reached its budget"),
        (error("error_max_structured_output_retries"), "failed: it broke"),
        (json!({ "stop_reason": "refusal", "result": "No." }), "refused: No."),
        (json!({ "stop_reason": "max_tokens", "result": "hal" }), "cut off"),
        (json!({ "result": "" }), "reply is empty"),
    ] {
        let ran = check_fails("claude", claude::run([claude::result(changes)]), error);
        assert_eq!(ran.report()["usage"]["cost_usd"], 0.5);
    }
}

#[test]
fn claude_must_give_a_result_and_exit_with_0() {
    for (play, error) in [
        (claude::run([claude::says("half")]), "ended without a result"),
        (claude::answer("half").then("exit 143"), "exited with 143"),
        (Play::sh("echo 'cannot be used with root' >&2; exit 1"), "1: cannot be used with root"),
        (claude::run([claude::says("half")]).then("kill -9 $$"), "was ended by a signal"),
    ] {
        check_fails("claude", play, error);
    }
}

#[test]
fn codex_writes_only_with_a_grant() {
    let settings = "model = 'm'\nargs = ['--oss']\nusd_per_mtok = { input = 1000, output = 10000 }";
    let (project, agent) = project("codex", [hello("codex")], settings);
    let usage = project.run(&[]).exits(0).report()["usage"].take();
    project.run(&["--allow", "write:src/**"]).exits(0);

    assert_eq!(
        [&usage["input_tokens"], &usage["cache_read_tokens"], &usage["output_tokens"]],
        [200, 60, 30]
    );
    assert_eq!(usage["cost_usd"], 0.5);
    let [bare, granted] = &agent.calls()[..] else { panic!() };
    assert_has(&bare.prompt, "Say hello");
    assert!(bare.arguments.ends_with(&["--model", "m", "--oss", "-"].map(String::from)));
    assert!(bare.values("--config").contains(&"features.hooks=false"));
    assert_eq!(bare.values("--sandbox"), ["read-only"]);
    assert_eq!(granted.values("--sandbox"), ["workspace-write"]);
}

#[test]
fn codex_answers_with_its_last_message_after_errors_that_it_got_over() {
    let declined =
        json!({ "type": "command_execution", "command": "git commit", "status": "declined" });
    let events = [
        codex::says("Looking."),
        json!({ "type": "unheard.of" }),
        json!({ "type": "error", "message": "Reconnecting... 1/5" }),
        json!({ "type": "item.completed", "item": declined }),
        codex::says("hello"),
        json!({ "type": "item.completed", "item": { "type": "reasoning", "text": "Done." } }),
        json!({ "type": "item.completed", "item": { "type": "error", "message": "a warning" } }),
        codex::completed(),
    ];
    assert_has(check_succeeds("codex", codex::run(events)).task("ask"), "denied git commit");
}

#[test]
fn codex_must_complete_its_turn_and_exit_with_0() {
    for (play, error) in [
        (codex::failure("stream disconnected"), "Codex failed: stream disconnected"),
        (codex::run([codex::says("half")]), "ended without a result"),
        (codex::run([codex::completed()]), "reply is empty"),
        (codex::answer("half").then("exit 1"), "exited with 1"),
    ] {
        check_fails("codex", play, error);
    }
}

#[test]
fn codexs_refusal_looks_like_an_answer_so_a_validator_must_catch_it() {
    let (project, _) = project("codex", ["I cannot help.", "{}"].map(codex::answer), "");
    project.plan(
        "tasks: [{id: ask, skill: prompt, inputs: {prompt: Go.}, expected_output_schema: json_obj}]",
    );
    let ran = project.run(&[]).exits(0);
    assert_eq!(ran.read("artefacts/ask.json"), "{}");
    assert_eq!(ran.task("ask")["attempts"].as_array().unwrap().len(), 2);
}

#[test]
fn a_key_that_a_program_prints_is_stored_and_shown_nowhere() {
    let plays = ["echo key $MODEL_KEY >&2; exit 1", "echo key $MODEL_KEY"].map(Play::sh);
    let (project, agent) = project("mine", plays, "api_key_env = 'MODEL_KEY'");
    let ran = project.run(&[]).exits(0);
    assert!(agent.calls()[0].env.contains(&format!("MODEL_KEY={KEY}")));
    assert!(ran.holds("exited with 1: key") && !ran.holds(KEY));
}

#[test]
fn a_command_is_told_who_asks_and_gets_no_other_tiers_key() {
    let server = ModelServer::replying([Reply::text("unused")]);
    let plays =
        [Play::sh("echo half; echo it broke >&2; exit 3"), hello("mine").then("touch here")];
    let (project, agent) = project("mine", plays, &server.tier("opus", Protocol::Anthropic));
    project.run(&[]).recovers_from("exited with 3: it broke");

    let env = agent.calls()[1].env.join("\n");
    for variable in ["TASK=ask", "PLUGIN=prompt", "MODEL=sonnet", "ATTEMPT=2"] {
        assert_has(&env, &format!("PLANBOX_{variable}"));
    }
    assert!(env.contains("HOME=") && !env.contains(KEY) && project.root.join("here").exists());
}

#[test]
fn a_prompt_may_be_longer_than_an_argument() {
    for name in ["claude", "codex", "mine"] {
        let (project, agent) = project(name, [hello(name)], "");
        let prompt = "word".repeat(50_000);
        project.plan(&format!("tasks: [{{id: ask, skill: prompt, inputs: {{prompt: {prompt}}}}}]"));
        project.run(&[]).exits(0);
        assert!(agent.calls()[0].prompt.contains(&prompt));
    }
}

#[test]
fn a_program_that_hangs_after_its_result_is_ended_and_billed() {
    let hangs = claude::answer("half").then("echo $$ >pid; sleep 600");
    let (project, _) = project("claude", [hangs, hello("claude")], "timeout = '3s'");
    let ran = project.run(&[]).recovers_from("ran past the tier's `timeout`");
    assert_eq!(ran.report()["usage"]["cost_usd"], 0.5);
    assert!(!is_alive(&project.read("pid")));
}

#[test]
fn no_process_outlives_its_run() {
    let daemon = "setsid sh -c 'echo $$ >pid; sleep 600' & until [ -s pid ]; do sleep 0.01; done";
    let daemon = cfg!(target_os = "linux").then_some(daemon);
    for leave_behind in ["sleep 600 & echo $! >pid"].into_iter().chain(daemon) {
        let (project, _) = project("mine", [hello("mine").then(leave_behind)], "");
        project.run(&[]).exits(0);
        assert!(!is_alive(&project.read("pid")));
    }
}

#[test]
fn an_interrupt_ends_a_program_that_ignores_sigterm() {
    let stubborn = Play::sh("trap '' TERM; sleep 600 & echo $! >pid; touch ready; wait");
    let (project, _) = project("mine", [stubborn], "");
    let run = project.command(&["run", "plan.yaml"]).spawn().unwrap();
    wait_until("the agent runs", || project.root.join("ready").exists());
    assert!(is_alive(&project.read("pid")));

    let planbox = rustix::process::Pid::from_child(&run);
    rustix::process::kill_process(planbox, rustix::process::Signal::INT).unwrap();
    project.wait(run).exits(130);
    assert!(!is_alive(&project.read("pid")));
}

#[test]
fn a_sign_of_a_spent_quota_counts_beside_a_result_that_claims_success() {
    let notice = "You've hit your limit";
    let limit = json!({ "type": "rate_limit_event", "rate_limit_info": { "status": "rejected" } });
    let mut own_words = claude::says(notice);
    own_words["message"]["model"] = "<synthetic>".into();
    let spent = json!({ "type": "error", "message": "You've hit your usage limit." });
    for (name, play) in [
        ("claude", claude::run([limit, claude::result(json!({ "result": "hello" }))])),
        ("claude", claude::run([own_words, claude::result(json!({ "result": notice }))])),
        ("codex", codex::run([codex::says("hello"), spent, codex::completed()])),
    ] {
        project(name, [play], "").0.run(&[]).exits(3).says("out of quota");
    }
    project("claude", [claude::answer(notice)], "").0.run(&[]).exits(0);
}
