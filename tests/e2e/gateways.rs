//! The settings that gateways and reasoning models need, and `doctor --try`.

use serde_json::json;

use crate::support::fake_agent::{FakeAgent, claude};
use crate::support::model_server::{KEY, KEY_VARIABLE, ModelServer, Protocol, Reply};
use crate::support::{Project, assert_has};

fn refusal(message: &str) -> Reply {
    Reply::error(400, json!({ "message": message }))
}

#[test]
fn effort_and_extra_fields_reach_each_api() {
    let pointers = ["/output_config/effort", "/reasoning/effort", "/reasoning_effort"];
    for (protocol, pointer) in Protocol::ALL.into_iter().zip(pointers) {
        let server = ModelServer::replying([Reply::text("hello")]).lenient();
        let settings =
            "effort = 'high'\nextra_body = { reasoning = { summary = 'auto' }, stream = false }";
        Project::prompting()
            .with_tiers(&(server.tier("sonnet", protocol) + settings))
            .run(&[])
            .exits(0);
        let body = &server.requests()[0].body;
        assert_eq!(body.pointer(pointer), Some(&json!("high")));
        assert_eq!(
            (&body["reasoning"]["summary"], &body["stream"]),
            (&json!("auto"), &json!(false))
        );
    }
}

#[test]
fn headers_are_sent_and_their_values_are_stored_and_shown_nowhere() {
    let server = ModelServer::start(|request| {
        let values =
            ["authorization", "x-team", "x-pass"].map(|name| request.header(name).unwrap());
        Reply::error(403, json!({ "message": format!("Refused {}", values.join(" ")) }))
    });
    let table =
        server.tier("sonnet", Protocol::Anthropic).replace("api_key_env", "bearer_token_env");
    let headers = "headers.X-Team = 'team-blue'\nenv_headers.X-Pass = 'PASS'";
    let mut project = Project::prompting().with_tiers(&(table + headers));
    project.run(&[]).exits(2).says("PASS is not set");

    let ran = project.set_variable("PASS", "open-sesame").run(&[]).exits(1);
    assert_eq!(server.requests()[0].header("x-api-key"), None);
    assert!(ran.holds(&format!("Refused Bearer ${KEY_VARIABLE} [X-Team] $PASS")));
    let doctor = project.planbox(&["doctor", "--try"]).exits(1).stdout;
    for value in [KEY, "team-blue", "open-sesame"] {
        assert!(!ran.holds(value) && !doctor.contains(value), "{value}");
    }
}

#[test]
fn anthropics_token_variable_serves_where_there_is_no_key() {
    let server = ModelServer::replying([Reply::text("hello")]);
    let mut project = Project::prompting().with_tiers("");
    project
        .set_variable("ANTHROPIC_BASE_URL", &server.origin())
        .set_variable("ANTHROPIC_AUTH_TOKEN", KEY);
    project.run(&[]).exits(0);
    assert_eq!(server.requests()[0].header("authorization"), Some(&*format!("Bearer {KEY}")));
}

#[test]
fn what_a_server_refuses_is_left_out_and_asked_for_only_once() {
    let server = ModelServer::start(|request| {
        match (&request.body["max_tokens"], &request.body["stream"]) {
            (limit, _) if !limit.is_null() => refusal("Use 'max_completion_tokens' instead."),
            (_, stream) if *stream == true => refusal("You must be verified to stream this model."),
            _ => Reply::text("hello"),
        }
    });
    let project = Project::prompting_times(2).with_tiers(&server.tier("sonnet", Protocol::Chat));
    project.run(&["--jobs", "1"]).exits(0);
    assert_eq!(server.requests().len(), 4);
    assert_eq!(server.requests()[3].max_output_tokens, 20_000);
}

#[test]
fn doctor_calls_a_tier_only_when_it_is_told_to() {
    let server = ModelServer::replying([Reply::text("OK").model("really")]);
    let project = Project::prompting().with_tiers(&server.tier("sonnet", Protocol::Responses));
    project.planbox(&["doctor"]).exits(0);
    assert_eq!(server.requests().len(), 0);
    let found = project.planbox(&["doctor", "--try"]).exits(0).result();
    assert_eq!(
        (&found["tiers"]["sonnet"]["trial"], server.requests().len()),
        (&json!("answered by really"), 1)
    );
}

#[test]
fn a_claude_code_that_is_too_old_to_be_safe_gets_no_prompt() {
    let project = Project::prompting().with_tiers("");
    let agent = FakeAgent::install(&project, "claude", [claude::answer("hello")]);
    agent.set_version("2.1.247 (Claude Code)");
    assert_has(project.planbox(&["doctor"]).exits(1).stdout, "upgrade it to 2.1.248");
    project.run(&[]).exits(1).says("upgrade it to 2.1.248");
    assert_eq!(agent.calls().len(), 0);
}
