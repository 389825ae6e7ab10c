//! An exhausted quota pauses the run, or with `--wait-for-quota` only delays it.

use jiff::Timestamp;
use serde_json::json;

use crate::support::fake_agent::{FakeAgent, Play, claude, codex};
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, Ran};

/// One at a time, so that the second item would start after the first has met the quota.
#[track_caller]
fn check_pauses(project: &Project, notice: &str) -> Ran {
    let ran = project.run(&["--jobs", "1"]).exits(3).says(notice);
    assert_eq!(ran.report()["reason"], "quota_exhausted");
    assert_eq!(ran.task("ask")["status"], "pending");
    assert_eq!(ran.result()["failed_task_ids"], json!([]));
    ran
}

#[test]
fn an_api_that_is_out_of_money_is_asked_once() {
    let coded = |code: &str| Reply::error(429, json!({ "code": code, "message": "pay up" }));
    let own_limit = "You have reached your specified API usage limits. \
                     You will regain access on 2040-01-01 at 00:00 UTC.";
    for (reply, notice) in [
        (
            Reply::error(
                429,
                json!({ "details": { "error_code": "enforced_spend_limit_reached" } }),
            ),
            "429",
        ),
        (Reply::error(429, json!({ "type": "insufficient_quota" })), "429"),
        (coded("credit_balance_exhausted"), "pay up"),
        (coded("organization_spend_limit_exceeded"), "pay up"),
        (coded("project_spend_limit_exceeded"), "pay up"),
        (coded("organization_usage_limit_exceeded"), "pay up"),
        (Reply::error(400, json!({ "message": own_limit })), "until 2040-01-01T00:00:00Z"),
        (Reply::status(402), "402"),
        (Reply::status(429).header("retry-after", "3600"), "out of quota until"),
    ] {
        let server = ModelServer::replying([reply]);
        let tier = server.tier("sonnet", Protocol::Anthropic);
        check_pauses(&Project::prompting_times(2).with_tiers(&tier), notice);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn an_agent_programs_limit_notice_pauses_the_run() {
    let notice = |text: &str| claude::result(json!({ "is_error": true, "result": text }));
    let info = json!({ "status": "rejected", "resetsAt": 2_208_988_800_u64 });
    let rejected = json!({ "type": "rate_limit_event", "rate_limit_info": info });
    let until = "until 2040-01-01T00:00:00Z";
    for (name, play, notice) in [
        ("claude", claude::run([rejected, notice("You've hit your limit")]).then("exit 1"), until),
        ("claude", claude::run([notice("Claude AI usage limit reached|2208988800")]), until),
        ("claude", claude::run([notice("You're out of extra usage")]), "out of extra usage"),
        (
            "codex",
            codex::failure("You've hit your usage limit. Try again at Jan 1st, 2040 1:59 AM."),
            until,
        ),
        ("codex", codex::failure("Quota exceeded. Check your plan."), "Check your plan"),
        ("mine", Play::sh("echo back at 2040-01-01T00:00:00Z >&2; exit 75"), until),
    ] {
        let mut project = Project::prompting_times(2);
        let agent = FakeAgent::install(project.set_variable("TZ", "EET-2"), name, [play]);
        let project = project.with_tiers(&agent.tier("sonnet"));
        check_pauses(&project, notice);
        assert_eq!(agent.calls().len(), 1);
    }
}

#[test]
fn a_resumed_run_has_spent_no_attempt_on_the_quota() {
    let server = ModelServer::replying([Reply::status(402), Reply::text("hello")]);
    let project = Project::prompting().with_tiers(&server.tier("sonnet", Protocol::Chat));
    check_pauses(&project, "402");
    let ran = project.planbox(&["resume"]).exits(0);
    assert_eq!(ran.task("ask")["attempts"].as_array().unwrap().len(), 1);
}

#[test]
fn an_answer_that_only_sounds_like_a_notice_is_an_answer() {
    let project = Project::prompting();
    let agent = FakeAgent::install(&project, "claude", [claude::answer("You've hit your target")]);
    project.with_tiers(&agent.tier("sonnet")).run(&[]).exits(0);
}

#[test]
fn waiting_lasts_until_the_reset_and_uses_no_attempt() {
    let reset = std::sync::OnceLock::new();
    let server = ModelServer::start(move |_| {
        let is_first = reset.get().is_none();
        let reset = *reset.get_or_init(|| Timestamp::now().as_second() + 2);
        if is_first || Timestamp::now().as_second() < reset {
            Reply::error(429, json!({ "type": "usage_limit_reached", "resets_at": reset }))
        } else {
            Reply::text("hello")
        }
    });
    let project = Project::prompting().with_tiers(&server.tier("sonnet", Protocol::Responses));
    let ran = project.run(&["--wait-for-quota"]).exits(0).says("out of quota until");
    assert_eq!(ran.task("ask")["attempts"].as_array().unwrap().len(), 1);
    assert_eq!(server.requests().len(), 2);
}

#[test]
fn an_agent_program_is_started_again_after_the_wait() {
    let project = Project::prompting();
    let plays = [Play::sh("echo 2001-01-01T00:00:00Z >&2; exit 75"), Play::sh("echo hello")];
    let agent = FakeAgent::install(&project, "mine", plays);
    let ran = project.with_tiers(&agent.tier("sonnet")).run(&["--wait-for-quota"]).exits(0);
    assert_eq!(ran.task("ask")["attempts"].as_array().unwrap().len(), 1);
    assert_eq!(ran.read("artefacts/ask.txt").trim_end(), "hello");
}
