//! Text on its way to a model and back: thinking, quotations, line ends and colour codes.

use serde_json::json;

use crate::support::fake_agent::{FakeAgent, Play, claude, codex};
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, Ran, assert_has};

/// Runs one prompt on each back end, whose model always gives `reply`.
fn on_each_back_end(reply: &str, check: impl Fn(Ran)) {
    for protocol in Protocol::ALL {
        let server = ModelServer::replying([Reply::text(reply)]);
        check(Project::prompting().with_tiers(&server.tier("sonnet", protocol)).run(&[]));
    }
    for (name, play) in [
        ("claude", claude::answer(reply)),
        ("codex", codex::answer(reply)),
        ("agent", Play::sh(&format!("printf %s '{reply}'"))),
    ] {
        let project = Project::prompting();
        let tier = FakeAgent::install(&project, name, [play]).tier("sonnet");
        check(project.with_tiers(&tier).run(&[]));
    }
}

#[test]
fn blocked_after_thinking_blocks() {
    for opening in ["<think>\n", ""] {
        on_each_back_end(&format!("{opening}No such file.\n</think>\n\nBLOCKED: no file"), |ran| {
            let task = ran.exits(1).task("ask");
            assert_eq!((&task["status"], &task["reason"]), (&json!("blocked"), &json!("no file")));
        });
    }
}

#[test]
fn thinking_that_never_ends_is_no_answer() {
    on_each_back_end("<think>It may be 4, or", |ran| {
        assert_has(ran.exits(1).task("ask"), "`<think>` block is never closed");
    });
}

#[test]
fn an_answer_that_mentions_thinking_stays_whole() {
    let answer = "Strip <think>a</think> from it.\n";
    on_each_back_end(answer, |ran| assert_eq!(ran.exits(0).read("artefacts/ask.txt"), answer));
}

#[test]
fn json_after_thinking_is_valid_and_a_tool_call_within_it_is_run() {
    let server = ModelServer::replying([
        Reply::text("<think>I must look").and_call("glob", json!({ "pattern": "*" })),
        Reply::text("<think>Use {braces}.</think>\n{\"n\": 1}"),
    ]);
    let project = Project::with_plan(
        "tasks: [{id: ask, skill: prompt, inputs: {prompt: Go}, expected_output_schema: json_obj}]",
    );
    let ran = project.use_model(&server).run(&[]).exits(0);
    assert_eq!(ran.read("artefacts/ask.json"), r#"{"n": 1}"#);
    assert_has(&server.requests()[1].results[0].content, "plan.yaml");
}

#[test]
fn an_answer_that_stops_for_tools_and_names_none_is_kept() {
    for (protocol, reason) in [(Protocol::Chat, "tool_calls"), (Protocol::Anthropic, "tool_use")] {
        let server = ModelServer::replying([Reply::text("hello").stop(reason)]);
        let ran = Project::prompting().with_tiers(&server.tier("sonnet", protocol)).run(&[]);
        assert_eq!(ran.exits(0).read("artefacts/ask.txt"), "hello");
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn a_diff_reaches_a_prompt_a_bundle_and_a_judge_line_by_line() {
    let server = ModelServer::start(|request| {
        Reply::text(match &request.prompt {
            prompt if prompt.starts_with("Judge") => "planbox-1 PASS",
            prompt if prompt.contains("several tasks") => {
                "BEGIN planbox-1 1\na\nEND planbox-1 1\nBEGIN planbox-1 2\nb\nEND planbox-1 2"
            }
            _ => "Fine",
        })
    });
    let project = Project::with_plan(
        r#"
        tasks:
          - id: one
            skill: prompt
            inputs: {prompt: Review, diff: "-a\n \n+\tb \r\n+\e[0m\n"}
            expected_output_schema: judge
            schema_context: {rubric: Any}
          - id: many
            skill: prompt
            foreach: [{key: a}, {key: a}]
            execution_mode: family-bundle
            bundle_key: '${item.key}'
            inputs: {prompt: Review, diff: "-a\n \n+\tb \r\n+\e[0m\n"}"#,
    );
    project.use_model(&server).run(&[]).exits(0);
    let requests = server.requests();
    assert_eq!(requests.len(), 3);
    for request in requests {
        let unindented = request.prompt.replace("\n      ", "\n  ");
        assert_has(unindented, "diff: |\n  -a\n   \n  +\tb \r\n  +\x1b[0m\n");
    }
}

#[test]
fn colour_codes_leave_feedback_and_tool_results_but_not_an_output() {
    let server = ModelServer::start(|request| match request.turn {
        0 => Reply::call("run", json!({ "argv": ["sh", "red.sh", "0"] })),
        _ => Reply::text("Done"),
    });
    let project = Project::with_plan(
        "tasks:
          - {id: print, skill: command, inputs: {argv: [sh, red.sh, 0]}}
          - id: ask
            skill: prompt
            inputs: {prompt: Go}
            retry_on_validation_fail: 1
            expected_output_schema: command
            schema_context: {argv: [sh, red.sh, 1]}",
    );
    project.write("red.sh", r"printf '\033[1;31merror\033[0m:\té'; exit $1");
    let ran = project.use_model(&server).run(&["--allow", "run:sh"]).exits(1);
    assert_eq!(ran.read("artefacts/print.txt"), "\x1b[1;31merror\x1b[0m:\té");
    let requests = server.requests();
    assert_eq!(requests[1].results[0].content, "exit code 0\nstdout:\nerror:\té");
    assert_has(&requests[2].prompt, "exited with 1\nerror:\té\n");
}
