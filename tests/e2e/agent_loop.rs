//! The agent loop's tools, grants and bounds, against a scripted model.

use serde_json::{Value, json};

use crate::support::model_server::{KEY, KEY_VARIABLE, ModelServer, Protocol, Reply, ToolResult};
use crate::support::{Project, Ran, assert_has};

const PLAN: &str = "tasks: [{id: a, skill: prompt, inputs: {prompt: Go.}}]";

/// A tool, its arguments, and the whole result or a part of the error.
type Step<'a> = (&'a str, Value, Result<&'a str, &'a str>);

/// A model that makes one call in each turn, and then says "Done".
fn calling(steps: &[Step]) -> ModelServer {
    let calls = steps.iter().map(|(tool, arguments, _)| Reply::call(tool, arguments.clone()));
    ModelServer::replying(calls.chain([Reply::text("Done")]))
}

fn results(server: &ModelServer) -> Vec<ToolResult> {
    server.requests().into_iter().flat_map(|request| request.results).collect()
}

#[track_caller]
fn assert_results(server: &ModelServer, steps: &[Step]) {
    let results = results(server);
    assert_eq!(results.len(), steps.len());
    for (result, (tool, arguments, expected)) in results.iter().zip(steps) {
        let is_right = match *expected {
            Ok(content) => !result.is_error && result.content == content,
            Err(part) => result.is_error && result.content.contains(part),
        };
        assert!(is_right, "{tool} {arguments}: expected {expected:?}, got {result:?}");
    }
}

#[track_caller]
fn check(project: &Project, args: &[&str], steps: &[Step]) -> Ran {
    let server = calling(steps);
    let ran = project.use_model(&server).run(args).exits(0);
    assert_results(&server, steps);
    assert_eq!(ran.read("artefacts/a.txt"), "Done");
    ran
}

#[test]
fn files_are_written_edited_and_read() {
    let project = Project::with_plan(PLAN);
    project.write("src/dos.txt", "\u{feff}one\r\ntwo\r\none\r\n").write("src/binary", b"\0\x01");
    let edit = |old, new| json!({ "path": "src/dos.txt", "old_string": old, "new_string": new });
    let steps = [
        ("write", json!({ "path": "src/new/a", "content": "x" }), Ok("Wrote src/new/a.")),
        ("edit", edit("one", "1"), Err("more than once")),
        ("edit", edit("three", "3"), Err("not in the file")),
        ("edit", edit("one\ntwo", "1\n2"), Ok("Edited src/dos.txt.")),
        ("read", json!({ "path": "src/dos.txt" }), Ok("1\t1\n2\t2\n3\tone\n")),
        ("read", json!({ "path": "src/dos.txt", "offset": 2, "limit": 1 }), Ok("2\t2\n")),
        ("read", json!({ "path": "src/binary" }), Err("not a text file")),
        ("read", json!({ "path": "absent" }), Err("not-found")),
    ];
    check(&project, &["--allow", "write:src/**"], &steps);
    assert_eq!(project.read("src/new/a"), "x");
    assert_eq!(project.read("src/dos.txt"), "\u{feff}1\r\n2\r\none\r\n");
}

#[test]
fn searches_leave_out_ignored_files_and_secrets() {
    let project = Project::with_plan(PLAN);
    project.write(".gitignore", "target/\n").write(".env", "needle");
    project.write("src/a.rs", "hay\nneedle\n").write("b.md", "NEEDLE");
    project.write("target/c.rs", "needle");
    let steps = [
        ("glob", json!({ "pattern": "**/*.rs" }), Ok("src/a.rs\n")),
        ("glob", json!({ "pattern": "*", "path": "target" }), Ok("target/c.rs\n")),
        ("glob", json!({ "pattern": "*.go" }), Ok("[Nothing matches.]")),
        ("grep", json!({ "pattern": "^ne+dle" }), Ok("src/a.rs:2:needle\n")),
        (
            "grep",
            json!({ "pattern": "needle", "glob": "*.md", "ignore_case": true }),
            Ok("b.md:1:NEEDLE\n"),
        ),
        ("grep", json!({ "pattern": "needle", "path": ".env" }), Err("denied")),
        ("grep", json!({ "pattern": "(" }), Err("`pattern`")),
    ];
    check(&project, &[], &steps);
}

#[test]
fn programs_run_without_a_shell() {
    let steps = [
        ("run", json!({ "argv": ["echo", "$HOME; *"] }), Ok("exit code 0\nstdout:\n$HOME; *")),
        ("run", json!({ "argv": ["cat"], "stdin": "in" }), Ok("exit code 0\nstdout:\nin")),
        ("run", json!({ "argv": ["cat", "absent"] }), Err("exit code 1\nstderr:\ncat: absent")),
        ("run", json!({ "argv": ["sleep", "600"], "timeout_s": 0.1 }), Err("timeout")),
    ];
    check(&Project::with_plan(PLAN), &["--allow", "run:*"], &steps);
}

#[test]
fn the_user_can_be_asked() {
    let question = json!({ "question": "Which?", "choices": ["red", "blue"] });
    let steps = [("ask", question, Ok("The user answered: blue"))];
    let server = calling(&steps);
    Project::with_plan(PLAN).use_model(&server).run_typing(&[], &["blue"]).exits(0);
    assert_results(&server, &steps);
}

#[test]
fn a_malformed_call_goes_back_to_the_model() {
    let steps = [
        ("browse", json!({}), Err("no tool `browse`; yours are [read, glob, grep, write, edit,")),
        ("read", json!(r#"{"path": "#), Err("one valid JSON object")),
        ("read", json!({ "file": "a" }), Err("unknown field `file`")),
        ("run", json!({ "argv": "ls -l" }), Err("expected a sequence")),
        ("run", json!({ "argv": [] }), Err("must start with a program")),
    ];
    check(&Project::with_plan(PLAN), &[], &steps);
}

#[test]
fn each_call_beyond_the_grants_is_denied_and_reported() {
    let steps = [
        ("read", json!({ "path": ".env" }), Err("denied")),
        ("write", json!({ "path": "made", "content": "x" }), Err("denied")),
        ("run", json!({ "argv": ["touch", "made"] }), Err("denied")),
    ];
    for protocol in Protocol::ALL {
        let server = calling(&steps);
        let mut project = Project::with_plan("tasks: [{id: a, skill: tidy, inputs: {}}]");
        project.set_variable(KEY_VARIABLE, KEY).configure(&server.tier("sonnet", protocol));
        project.write("skills/tidy/SKILL.md", "Tidy up.").write(".env", "TOKEN=hunter2");
        let ran =
            project.run(&["--allow=agent", "--allow=write:src/**", "--allow=run:git"]).exits(0);

        assert_results(&server, &steps);
        let denials = ran.task("a")["denials"].take();
        let grants: Vec<_> = denials.as_array().unwrap().iter().map(|it| &it["grant"]).collect();
        assert_eq!(grants, ["read:.env", "write:made", "run:touch"]);
        assert!(!project.root.join("made").exists());
        assert!(!format!("{:?}", server.requests()).contains("hunter2"));
    }
}

#[test]
fn allowed_tools_bound_a_skill_even_when_all_is_granted() {
    let project = Project::with_plan("tasks: [{id: a, skill: tidy, inputs: {}}]");
    project.write("skills/tidy/SKILL.md", "---\nallowed-tools: Read, Bash(echo hi:*)\n---\nTidy.");
    let steps = [
        ("run", json!({ "argv": ["echo", "hi", "you"] }), Ok("exit code 0\nstdout:\nhi you")),
        ("run", json!({ "argv": ["echo", "bye"] }), Err("denied")),
        ("write", json!({ "path": "made", "content": "x" }), Err("denied")),
    ];
    check(&project, &["--allow", "all"], &steps);
}

#[test]
fn each_result_is_bounded_and_says_so() {
    let project = Project::with_plan(PLAN);
    project.write("long", "line\n".repeat(20_000)).write("wide", "x".repeat(100_000));
    let calls = Reply::call("read", json!({ "path": "long" }))
        .and_call("read", json!({ "path": "wide" }))
        .and_call("grep", json!({ "pattern": "line", "path": "long" }))
        .and_call("run", json!({ "argv": ["cat", "long"] }));
    let server = ModelServer::replying([calls, Reply::text("Done")]);
    project.use_model(&server).run(&["--allow", "run:cat"]).exits(0);

    let notes = ["Go on with offset 3111.", "98000 bytes left out", "Narrow the", "bytes left out"];
    let results: [_; 4] = results(&server).try_into().unwrap();
    for (result, note) in results.into_iter().zip(notes) {
        assert!(result.content.len() < 30_100);
        assert_has(result.content, note);
    }
}

#[test]
fn turns_and_context_are_bounded() {
    let read = || Reply::call("read", json!({ "path": "notes" }));
    for (max_turns, reply, turns, cause) in [
        (3, read(), 3, "did not finish in 3 turns"),
        (9, read().tokens(150_000, 1), 1, "about 150001 tokens of context and may use 150000"),
        // The file's 1,000 bytes would not fit, so they are not sent.
        (9, read().tokens(149_900, 1), 1, "about 150152 tokens"),
    ] {
        let server = ModelServer::replying([reply]);
        let project =
            Project::with_plan(&PLAN.replace("Go.", &format!("Go, max_turns: {max_turns}")));
        project.use_model(&server).write("notes", "x".repeat(1_000)).run(&[]).exits(1).says(cause);
        assert_eq!(server.requests().last().unwrap().turn + 1, turns);
    }
}
