//! The three model APIs, against a server that refuses what the vendors refuse.

use serde_json::json;

use crate::support::model_server::Protocol::{Anthropic, Chat, Responses};
use crate::support::model_server::{KEY, KEY_VARIABLE, ModelServer, Protocol, Reply};
use crate::support::{Project, Ran, assert_has};

fn project(server: &ModelServer, protocol: Protocol, settings: &str) -> Project {
    Project::prompting().with_tiers(&(server.tier("sonnet", protocol) + settings))
}

/// `reply` fails its attempt with `error`, is not sent for again, and spoils nothing else.
#[track_caller]
fn check_fails(protocol: Protocol, reply: Reply, error: &str) -> Ran {
    let server = ModelServer::replying([reply, Reply::text("hello")]);
    let project = project(&server, protocol, "");
    let ran = project.run(&["--allow", "write:*.txt"]).recovers_from(error);
    assert_eq!(Vec::from_iter(server.requests().iter().map(|it| it.turn)), [0, 0]);
    assert!(!project.root.join("written.txt").exists());
    ran
}

/// `reply` is retried within the attempt, and fails it only when the retries are used up.
#[track_caller]
fn check_retried(reply: Reply, error: &str) {
    let reply = reply.header("retry-after-ms", "1");
    let server = ModelServer::replying([reply.clone(), reply.clone(), reply, Reply::text("hello")]);
    project(&server, Anthropic, "max_retries = 1").run(&[]).recovers_from(error);
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn a_tool_loop_keeps_the_history_as_it_was_and_counts_every_turn() {
    for protocol in Protocol::ALL {
        let server = ModelServer::start(|request| {
            let reply = match request.turn {
                0 => Reply::text("Looking.")
                    .and_call("read", json!({ "path": "note.txt" }))
                    .and_call("read", json!({ "path": "absent.txt" })),
                1 => Reply::call("glob", json!({ "pattern": "*.txt" })),
                _ => Reply::text("hello"),
            };
            reply.tokens(1000 + 100 * request.turn as u64, 50).cached(400)
        });
        let prices = "usd_per_mtok = { input = 1000, output = 2000, cache_read = 500 }";
        let project = project(&server, protocol, prices);
        let ran = project.write("note.txt", "walrus").run(&[]).exits(0);

        assert_eq!(ran.read("artefacts/ask.txt"), "hello");
        let requests = server.requests();
        assert_has(&requests[0].prompt, "Say hello");
        assert_has(&requests[1].results[0].content, "walrus");
        assert_eq!(Vec::from_iter(requests[1].results.iter().map(|it| it.is_error)), [false, true]);
        let usage = ran.report()["usage"].take();
        let counts = ["input_tokens", "cache_read_tokens", "output_tokens", "peak_context_tokens"];
        assert_eq!(counts.map(|name| usage[name].clone()), [3300, 1200, 150, 1250]);
        assert!((usage["cost_usd"].as_f64().unwrap() - (2.1 + 0.6 + 0.3)).abs() < 1e-9);
        assert_eq!(ran.task("ask")["usage"], usage);
    }
}

#[test]
fn anthropic_is_asked_to_cache_the_system_prompt_and_the_latest_turn() {
    let server = ModelServer::replying([Reply::call("glob", json!({})), Reply::text("hello")]);
    project(&server, Anthropic, "").run(&[]).exits(0);
    let body = &server.requests()[1].body;
    for block in [&body["system"][0], &body["messages"][2]["content"][0]] {
        assert_eq!(block["cache_control"], json!({ "type": "ephemeral" }));
    }
}

#[test]
fn anthropics_cache_writes_count_as_input_at_their_own_price() {
    let usage = json!({
        "input_tokens": 1, "cache_read_input_tokens": 20, "cache_creation_input_tokens": 400,
        "output_tokens": 3,
    });
    let content = json!([{ "type": "text", "text": "hello" }]);
    let body = json!({ "content": content, "stop_reason": "end_turn", "usage": usage });
    let server = ModelServer::replying([Reply::raw(200, body.to_string())]);
    let prices = "usd_per_mtok = { input = 1e6, output = 1e7 }";
    let usage = project(&server, Anthropic, prices).run(&[]).exits(0).report()["usage"].take();
    assert_eq!([&usage["input_tokens"], &usage["cache_write_tokens"]], [421, 400]);
    assert_eq!(usage["cost_usd"], 1.0 + 2.0 + 500.0 + 30.0);
}

#[test]
fn arguments_that_are_not_json_go_back_to_the_model() {
    for protocol in [Responses, Chat] {
        let server =
            ModelServer::replying([Reply::call("read", json!("{\"pa")), Reply::text("hello")]);
        project(&server, protocol, "").run(&[]).exits(0);
        let result = &server.requests()[1].results[0];
        assert!(result.is_error && result.content.contains("JSON"), "{result:?}");
    }
}

#[test]
fn a_reply_that_stopped_short_is_billed_but_neither_kept_nor_acted_on() {
    for (protocol, stop, error) in [
        (Anthropic, "max_tokens", "cut off at the output limit"),
        (Anthropic, "model_context_window_exceeded", "context window is full"),
        (Anthropic, "refusal", "refused: some words"),
        (Anthropic, "schema_enforcement_failed", "stopped with `schema_enforcement_failed`"),
        (Anthropic, "a_new_reason", "stopped with `a_new_reason`"),
        (Responses, "max_output_tokens", "cut off at the output limit"),
        (Responses, "reasoning_deadline_exceeded", "cut off: reasoning_deadline_exceeded"),
        (Responses, "content_filter", "refused: a content filter"),
        (Responses, "refusal", "refused: some words"),
        (Responses, "failed", "failed: some words"),
        (Responses, "cancelled", "stopped with `cancelled`"),
        (Chat, "length", "cut off at the output limit"),
        (Chat, "content_filter", "refused: a content filter"),
        (Chat, "refusal", "refused: some words"),
        (Chat, "function_call", "stopped with `function_call`"),
    ] {
        let write = json!({ "path": "written.txt", "content": "x" });
        let reply = Reply::text("some words").and_call("write", write).stop(stop).tokens(700, 9);
        let ran = check_fails(protocol, reply, error);
        assert_has(&ran.task("ask")["attempts"][0], r#""input_tokens":700,"output_tokens":9"#);
    }
}

#[test]
fn other_ways_to_finish_a_turn() {
    let glob = || Reply::call("glob", json!({ "pattern": "*" }));
    for (protocol, replies) in [
        (Anthropic, vec![Reply::text("hello").stop("stop_sequence")]),
        (Anthropic, vec![Reply::text("hel").stop("pause_turn"), Reply::text("lo")]),
        (Anthropic, vec![Reply::text("Wait").stop("pause_turn"), glob(), Reply::text("hello")]),
        (Chat, vec![glob().stop("stop"), Reply::text("hello")]),
    ] {
        let server = ModelServer::replying(replies.clone());
        let ran = project(&server, protocol, "").run(&[]).exits(0);
        assert_eq!(ran.read("artefacts/ask.txt"), "hello");
        assert_eq!(server.requests().len(), replies.len());
    }
}

#[test]
fn a_turn_cannot_pause_for_ever() {
    let mut replies = vec![Reply::text("Wait").stop("pause_turn").tokens(10, 1); 9];
    replies.push(Reply::text("hello"));
    let server = ModelServer::replying(replies);
    project(&server, Anthropic, "").run(&[]).recovers_from("paused more than 8 times");
}

#[test]
fn passing_faults_are_retried() {
    for status in [408, 409, 429, 500, 502, 503, 504, 529] {
        check_retried(Reply::status(status), &format!("answered {status}: scripted failure"));
    }
    check_retried(Reply::status(400).header("x-should-retry", "true"), "answered 400");
}

#[test]
fn a_retry_needs_no_word_from_the_server() {
    for fault in [Reply::status(429), Reply::close(), Reply::break_off()] {
        let server = ModelServer::replying([fault, Reply::text("hello")]);
        let ran = project(&server, Chat, "").run(&[]).exits(0);
        assert_eq!(ran.task("ask")["attempts"].as_array().unwrap().len(), 1);
        assert_eq!(server.requests().len(), 2);
    }
}

#[test]
fn lasting_faults_are_not_retried() {
    for status in [400, 401, 403, 404, 413, 422] {
        check_fails(
            Anthropic,
            Reply::status(status),
            &format!("answered {status}: scripted failure"),
        );
    }
    check_fails(Anthropic, Reply::status(529).header("x-should-retry", "false"), "answered 529");
    check_fails(Anthropic, Reply::status(503).header("retry-after", "3600"), "answered 503");
    let too_long = json!({ "type": "exceed_context_size_error", "message": "too many tokens" });
    check_fails(Chat, Reply::error(400, too_long), "too many tokens");
}

#[test]
fn nonsense_fails_one_attempt() {
    for protocol in Protocol::ALL {
        check_fails(protocol, Reply::raw(200, "<html>Sign in</html>"), "not JSON: <html>Sign in");
        check_fails(protocol, Reply::raw(200, "[1]"), "makes no sense");
        check_fails(protocol, Reply::text(" "), "reply is empty");
        check_fails(protocol, Reply::error(200, json!({ "message": "it died" })), "it died");
    }
    check_fails(Anthropic, Reply::text(" ").stop("tool_use"), "reply is empty");
    check_fails(Chat, Reply::text(" ").stop("tool_calls"), "reply is empty");
    let unparsed = Reply::text(r#"<tool_call>{"name": "read"}</tool_call>"#).stop("tool_calls");
    check_fails(Chat, unparsed, "left a tool call in the text");
    // No stream was asked for, so the words before its error are not read either.
    let stream = "event: content_block_delta\ndata: {}\n\nevent: error\ndata: {}\n\n";
    check_fails(Anthropic, Reply::raw(200, stream), "not JSON");
    check_fails(Chat, Reply::raw(200, " ".repeat(33 << 20)), "over 32 MiB");
}

#[test]
fn a_server_that_drops_the_connection_fails_one_attempt() {
    for reply in [Reply::close(), Reply::break_off()] {
        let server = ModelServer::replying([reply, Reply::text("hello")]);
        project(&server, Chat, "max_retries = 0").run(&[]).recovers_from("broke");
    }
}

#[test]
fn a_server_that_hangs_fails_its_own_attempts_only() {
    let [hanging, sound] =
        [Reply::hang(), Reply::text("hello")].map(|it| ModelServer::replying([it]));
    let settings = format!("max_retries = 0\ntimeout = '50ms'\n{}", sound.tier("opus", Chat));
    let project = project(&hanging, Chat, &settings);
    project.plan(
        "tasks:
              - {id: a, skill: prompt, inputs: {prompt: Go.}}
              - {id: b, skill: prompt, inputs: {prompt: Go.}, model: opus}",
    );
    let ran = project.run(&[]).exits(1);
    for attempt in [0, 1] {
        assert_has(&ran.task("a")["attempts"][attempt]["errors"], "gave no answer in 50ms");
    }
    assert_eq!(ran.read("artefacts/b.txt"), "hello");
}

#[test]
fn fifty_calls_get_through_a_server_that_takes_five() {
    let server = ModelServer::replying([Reply::text("hello")]).at_most(5);
    let project = Project::prompting_times(50).with_tiers(&server.tier("sonnet", Anthropic));
    let ran = project.run(&["--jobs", "50"]).exits(0);

    assert_eq!(ran.task("ask")["status"], "completed");
    assert_eq!(server.requests().len(), 50);
    assert!(server.turned_away() > 0);
    for instance in ran.task("ask")["foreach_instances"].as_array().unwrap() {
        assert_eq!(instance["attempts"].as_array().unwrap().len(), 1, "{instance}");
    }
}

#[test]
fn a_key_follows_no_redirect() {
    let elsewhere = ModelServer::replying([Reply::text("hello")]);
    let redirect = Reply::status(307).header("location", &format!("{}/messages", elsewhere.url()));
    check_fails(Anthropic, redirect, "redirects elsewhere; correct `base_url`");
    assert_eq!(elsewhere.requests().len(), 0);
}

#[test]
fn a_key_that_the_server_quotes_is_stored_and_shown_nowhere() {
    let server = ModelServer::replying([Reply::text(format!("your key is {KEY}"))]);
    for (key, code, said) in
        [("sk-wrong-0123456789", 1, "Incorrect API key"), (KEY, 0, "your key is")]
    {
        let mut project = project(&server, Responses, "");
        let ran = project.set_variable(KEY_VARIABLE, key).run(&[]).exits(code);
        assert!(ran.holds(said) && !ran.holds(key));
    }
}

#[test]
fn with_no_configuration_the_anthropic_key_is_enough() {
    let server = ModelServer::replying([Reply::text("hello")]);
    let mut project = Project::prompting().with_tiers("");
    project
        .set_variable("ANTHROPIC_API_KEY", KEY)
        .set_variable("ANTHROPIC_BASE_URL", &server.url());
    project.run(&[]).exits(0);
    assert_has(&server.requests()[0].model, "claude-sonnet");
}

#[test]
fn what_is_missing_stops_the_run_before_any_task() {
    let server = ModelServer::replying([Reply::text("hello")]);
    for (tiers, fix) in [
        (server.tier("sonnet", Chat) + "api_key_env = 'UNSET'", "UNSET is not set; set it"),
        (server.tier("haiku", Chat), "add [models.sonnet] to planbox.toml"),
        ("[models.sonnet]\nbackend = 'codex'".into(), "`codex` is not on the PATH; install it"),
        (String::new(), "set ANTHROPIC_API_KEY"),
    ] {
        let project = Project::new().with_tiers(&tiers);
        project.plan(
            "tasks:
              - {id: first, skill: write-file, inputs: {path: ran.txt, content: x}}
              - {id: ask, skill: prompt, inputs: {prompt: '${first}'}}",
        );
        project.run(&["--allow", "write:ran.txt"]).exits(2).says(fix);
        assert!(!project.root.join("ran.txt").exists());
    }
    assert_eq!(server.requests().len(), 0);
}
