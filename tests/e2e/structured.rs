//! Holding a model API's reply to its task's JSON Schema.

use serde_json::{Value, json};

use crate::support::model_server::{ModelServer, Protocol, Reply, Request};
use crate::support::{Project, assert_has};

fn project(server: &ModelServer, protocol: Protocol, inputs: &str) -> Project {
    let project = Project::prompting().with_tiers(&server.tier("sonnet", protocol));
    let task = format!(
        "id: ask, foreach: [a, b], jobs: 1, prompt: Count, inputs: {inputs}, \
         expected_output_schema: json_schema, \
         schema_context: {{schema: {{type: object, properties: {{n: {{maximum: 5}}}}}}}}"
    );
    project.write(
        "plan.yaml",
        format!("version: 2\ntasks: [{{{task}}}]\noutputs: {{all: '${{ask}}'}}"),
    );
    project
}

fn schema(request: &Request) -> Option<&Value> {
    let places = ["/output_config/format", "/text/format", "/response_format/json_schema"];
    places.iter().find_map(|place| request.body.pointer(place)?.get("schema"))
}

fn held(reply: Value) -> Reply {
    Reply::text(json!({ "planbox_reply": reply }).to_string())
}

#[test]
fn the_schema_goes_to_the_vendor_and_the_validator_still_judges() {
    for protocol in Protocol::ALL {
        let server = ModelServer::replying([held(json!({ "n": 9 })), held(json!({ "n": 1 }))]);
        let project = project(&server, protocol, "{tools: []}");
        let ran = project.run(&[]).exits(0);
        assert_eq!(ran.result()["outputs"]["all"], json!([{ "n": 1 }, { "n": 1 }]));
        assert_eq!(server.requests().len(), 3);
        assert_has(schema(&server.requests()[0]).unwrap(), r#"{"maximum":5}"#);
        project.planbox(&["replay", "last"]).exits(0);
    }
}

#[test]
fn a_model_that_is_held_can_still_say_that_it_is_blocked() {
    let server = ModelServer::replying([held(json!("BLOCKED: nothing to count"))]);
    let task = project(&server, Protocol::Anthropic, "{}").run(&[]).exits(1).task("ask");
    assert_eq!(task["status"], "blocked");
}

#[test]
fn a_schema_that_the_vendor_refuses_is_left_to_the_prompt() {
    for protocol in Protocol::ALL {
        let server = ModelServer::start(|request| match schema(request) {
            Some(_) => Reply::error(400, json!({ "message": "`maximum` is not supported" })),
            None => Reply::text(r#"{"n": 1}"#),
        });
        project(&server, protocol, "{tools: []}").run(&[]).exits(0);
        let [_, plain, _] = &server.requests()[..] else { panic!("{:?}", server.requests()) };
        assert!(plain.prompt.contains("maximum") && !plain.system.contains("planbox_reply"));
    }
}

#[test]
fn chat_completions_holds_no_model_that_has_tools() {
    let server = ModelServer::replying([Reply::text(r#"{"n": 1}"#)]);
    project(&server, Protocol::Chat, "{}").run(&[]).exits(0);
    assert_eq!(schema(&server.requests()[0]), None);
}
