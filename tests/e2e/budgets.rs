//! `--budget-tokens` and `--budget-usd`.

use serde_json::json;

use crate::support::fake_agent::{FakeAgent, Play, claude, codex};
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, Ran};

#[track_caller]
fn paused(ran: Ran) -> Ran {
    let ran = ran.exits(3).says("--budget-");
    assert_eq!(ran.report()["reason"], "budget_reached");
    assert_eq!(ran.result()["failed_task_ids"], json!([]));
    ran
}

/// Fifty instances that each use 3000 tokens, at a dollar for 10,000, five at a time.
fn fifty(budget: [&str; 2]) -> (Ran, u64) {
    let reply = Reply::text("hello").tokens(2000, 1000);
    let server = ModelServer::replying([reply]).at_most(5);
    let settings = "max_output_tokens = 1000\nusd_per_mtok = { input = 100, output = 100 }";
    let tier = server.tier("sonnet", Protocol::Anthropic) + settings;
    let ran =
        Project::prompting_times(50).with_tiers(&tier).run(&["--jobs", "50", budget[0], budget[1]]);
    let usage = ran.report()["usage"].take();
    let reported =
        usage["input_tokens"].as_u64().unwrap() + usage["output_tokens"].as_u64().unwrap();
    assert_eq!(reported, server.billed_tokens());
    assert!(server.turned_away() > 0);
    (ran, reported)
}

#[test]
fn parallel_calls_use_most_of_a_budget_and_no_more() {
    for budget in [["--budget-tokens", "100000"], ["--budget-usd", "10"]] {
        let (ran, billed) = fifty(budget);
        paused(ran);
        assert!((90_000..=100_000).contains(&billed), "{billed}");
    }
}

#[test]
fn a_budget_that_suffices_lets_all_complete_though_it_cannot_hold_every_reservation() {
    let (ran, billed) = fifty(["--budget-tokens", "160000"]);
    assert_eq!((ran.exits(0).task("ask")["status"].clone(), billed), (json!("completed"), 150_000));
}

#[test]
fn the_last_of_a_budget_lowers_the_cap_on_output() {
    for protocol in Protocol::ALL {
        let run = |output_tokens| {
            let server = ModelServer::replying([Reply::text("hello").tokens(2000, output_tokens)]);
            let project = Project::prompting().with_tiers(&server.tier("sonnet", protocol));
            let ran = project.run(&["--budget-tokens", "10000"]);
            assert!((1..=10_000).contains(&server.billed_tokens()));
            ran
        };
        run(10).exits(0);
        paused(run(15_000));
    }
}

#[test]
fn a_budget_that_holds_no_call_sends_none() {
    let server = ModelServer::replying([Reply::text("hello")]);
    let project = Project::prompting().with_tiers(&server.tier("sonnet", Protocol::Chat));
    paused(project.run(&["--budget-tokens", "100"]));
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn a_higher_budget_goes_on_from_the_last_turn_and_counts_what_was_spent() {
    let turns = [Reply::call("glob", json!({ "pattern": "*" })), Reply::text("hello")];
    let server = ModelServer::replying(turns.map(|turn| turn.tokens(5000, 100)));
    let project = Project::prompting().with_tiers(&server.tier("sonnet", Protocol::Anthropic));
    paused(project.run(&["--budget-tokens", "10000"]));
    paused(project.planbox(&["resume"]));
    let ran = project.planbox(&["resume", "--budget-tokens", "20000"]).exits(0);

    assert_eq!(Vec::from_iter(server.requests().iter().map(|it| it.turn)), [0, 1]);
    assert_eq!(ran.report()["usage"]["input_tokens"], 10_000);
    assert_eq!(ran.task("ask")["attempts"][0]["usage"], ran.report()["usage"]);
}

#[test]
fn a_turn_that_keeps_pausing_stays_within_the_budget() {
    let server = ModelServer::replying([Reply::text("Wait").stop("pause_turn").tokens(3000, 10)]);
    let project = Project::prompting().with_tiers(&server.tier("sonnet", Protocol::Anthropic));
    paused(project.run(&["--budget-tokens", "15000"]));
    assert!((6000..=15_000).contains(&server.billed_tokens()), "{}", server.billed_tokens());
}

#[test]
fn a_server_that_reports_no_usage_still_uses_up_the_budget() {
    let choice = json!({ "message": { "content": "hello" }, "finish_reason": "stop" });
    let server =
        ModelServer::replying([Reply::raw(200, json!({ "choices": [choice] }).to_string())]);
    let project = Project::prompting_times(20).with_tiers(&server.tier("sonnet", Protocol::Chat));
    paused(project.run(&["--budget-tokens", "20000"]));
    assert!(!server.requests().is_empty());
}

#[test]
fn a_budget_in_dollars_is_refused_for_a_tier_without_cost() {
    let server = ModelServer::replying([Reply::text("hello")]);
    let project = Project::prompting().with_tiers(&server.tier("sonnet", Protocol::Chat));
    project.run(&["--budget-usd", "1"]).exits(2).says("gives no cost").says("usd_per_mtok");
    assert_eq!(server.requests().len(), 0);
}

#[test]
fn agent_programs_of_one_size_overshoot_by_less_than_one_run() {
    // Each run uses 230 tokens.
    let project = Project::prompting_times(20);
    let agent = FakeAgent::install(&project, "codex", [codex::answer("hello")]);
    let project = project.with_tiers(&agent.tier("sonnet"));
    paused(project.run(&["--jobs", "20", "--budget-tokens", "1000"]));
    assert_eq!(agent.calls().len(), 5);
}

#[test]
fn claude_is_told_what_is_left_and_reaching_that_pauses_the_run() {
    let project = Project::prompting_times(3);
    let spent =
        json!({ "subtype": "error_max_budget_usd", "is_error": true, "total_cost_usd": 0.5 });
    // The third is told less because the second holds a share, and ends while that one runs.
    let plays = [
        claude::answer("hello"),
        Play::sh(
            r#"case "$*" in *"usd 0.75"*) until grep -rqs '"cost_usd":0.5' .; do sleep 0.01; done ;; *)"#,
        )
        .and(claude::run([claude::result(spent)]))
        .then("exit 1 ;; esac")
        .and(claude::answer("hello")),
    ];
    let agent = FakeAgent::install(&project, "claude", plays);
    let ran = paused(project.with_tiers(&agent.tier("sonnet")).run(&[
        "--jobs",
        "3",
        "--budget-usd",
        "1",
    ]));

    let mut told =
        Vec::from_iter(agent.calls().iter().map(|it| it.values("--max-budget-usd").concat()));
    told.sort();
    assert_eq!(told, ["0.5", "0.75", "1"]);
    assert!(
        !ran.read("report.yaml").contains("reached its budget"),
        "no attempt should have failed"
    );
}
