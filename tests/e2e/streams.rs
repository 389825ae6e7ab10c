//! Replies that come as streams, on each model API.

use serde_json::json;

use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, assert_has};

fn project(server: &ModelServer, protocol: Protocol, settings: &str) -> Project {
    Project::prompting().with_tiers(&(server.tier("sonnet", protocol) + settings))
}

#[test]
fn a_stream_shows_what_the_model_does_and_gives_what_one_piece_would() {
    let call = || {
        Reply::call("read", json!({ "path": "plan.yaml" }))
            .and_call("glob", json!({ "pattern": "*" }))
    };
    for protocol in Protocol::ALL {
        let run = |send: fn(Reply) -> Reply| {
            let replies = [call(), Reply::text("héllo\n\ndata: x").model("really")];
            let server = ModelServer::replying(replies.map(|it| send(it.tokens(100, 10))));
            let ran = project(&server, protocol, "").run(&["--events", "events"]).exits(0);
            assert_eq!(server.requests()[0].body["stream"], true);
            assert_eq!(ran.read("artefacts/ask.txt"), "héllo\n\ndata: x");
            assert_eq!(ran.task("ask")["answered_by"], json!(["sonnet", "really"]));
            let events = std::fs::read_to_string(ran.workspace().join("../../../events")).unwrap();
            (ran.report()["usage"].take(), events)
        };
        let ((streamed, events), (whole, _)) = (run(|it| it), run(Reply::in_one_piece));
        assert_eq!(streamed, whole);
        for doing in ["thinking", "calling read", "writing"] {
            assert_has(&events, &format!("sonnet is {doing}"));
        }
    }
}

#[test]
fn a_stream_that_does_not_reach_its_end_is_never_an_output() {
    let half = || Reply::text("half");
    for protocol in Protocol::ALL {
        for (reply, error) in [
            (half().then_close(), "broke off before its end"),
            (half().then_hang(), "was silent for 1s"),
            (half().then_error("overloaded_error", "Too busy"), "broke off its reply: Too busy"),
            (half().then_flood(format!(": {}\n", "x".repeat(1 << 16))), "over 64 MiB"),
            (Reply::events("data: {\"type\": \n\n"), "an event is not JSON"),
            (Reply::events("data: 1\n\ndata: []\n\ndata: [DONE]\n\n"), "broke off before its end"),
        ] {
            let server = ModelServer::replying([reply, Reply::text("hello")]);
            let patience = if error.contains("silent") { "idle_timeout = '1s'" } else { "" };
            project(&server, protocol, &format!("max_retries = 0\n{patience}"))
                .run(&[])
                .recovers_from(error);
        }
    }
}

#[test]
fn a_broken_stream_is_asked_for_again_and_its_input_is_counted() {
    let replies = [Reply::text("half").then_close(), Reply::text("hello")];
    let server = ModelServer::replying(replies.map(|reply| reply.tokens(100, 10)));
    let ran = project(&server, Protocol::Anthropic, "").run(&[]).exits(0);
    assert_eq!(ran.read("artefacts/ask.txt"), "hello");
    assert_eq!(ran.task("ask")["attempts"].as_array().unwrap().len(), 1);
    assert_eq!(ran.report()["usage"]["input_tokens"], 200);
}

#[test]
fn a_spent_quota_within_a_stream_pauses_the_run() {
    for protocol in Protocol::ALL {
        let server =
            ModelServer::replying([Reply::text("half").then_error("insufficient_quota", "Pay")]);
        project(&server, protocol, "").run(&[]).exits(3).says("out of quota");
    }
}

#[test]
fn calls_that_share_an_index_are_told_apart_by_their_ids() {
    let chunk = |delta, reason| {
        format!(
            "data: {}\r\n\r\n",
            json!({ "choices": [{ "delta": delta, "finish_reason": reason }] })
        )
    };
    let call = |id, path| {
        let function = json!({ "name": "read", "arguments": json!({ "path": path }).to_string() });
        chunk(json!({ "tool_calls": [{ "index": 0, "id": id, "function": function }] }), None)
    };
    let stream = [call("x", "a"), call("y", "b"), chunk(json!({}), Some("stop"))].concat();
    let server = ModelServer::replying([Reply::events(stream), Reply::text("hello")]).lenient();
    project(&server, Protocol::Chat, "").write("a", "first").write("b", "second").run(&[]).exits(0);
    let [first, second] = &server.requests()[1].results[..] else { panic!() };
    assert!(first.content.contains("first") && second.content.contains("second"));
}
