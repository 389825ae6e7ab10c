//! A plugin may do what it requests, the user grants and its task's `allow` leaves.

use serde_json::{Value, json};

use crate::support::listener::Listener;
use crate::support::probe::{
    DONE, Expect, allowing, assert_came_to, check, check_as, denied, gives, install_with, output,
};
use crate::support::{Project, assert_has};

fn write(path: &str) -> Value {
    json!({ "write": [path, "new"] })
}

#[test]
fn read_and_write_reach_what_their_globs_match() {
    let project = Project::new();
    project.write("../outside/a.md", "old").write("../outside/b.txt", "old");
    let cases = [
        (json!({ "read": "../outside/a.md" }), gives("old")),
        (json!({ "read": "../outside/b.txt" }), denied("it needs --allow read:/")),
        (json!({ "glob": "../outside/*" }), gives(["../outside/a.md"])),
        (write("../outside/a.md"), denied("it needs --allow write:/")),
        (write("src/a.rs"), DONE),
        (write("src/deep/a.rs"), denied("it needs --allow write:src/deep/a.rs")),
        (write("docs/deep/a.md"), DONE),
        (json!({ "remove": "docs/deep/a.md" }), DONE),
    ];
    check(&project, &allowing(&["read:../outside/*.md", "write:src/*.rs", "write:docs"]), &cases);
    assert_eq!(project.read("src/a.rs"), "new");
}

#[test]
fn run_starts_that_program_with_those_leading_arguments() {
    let cases = [
        (json!({ "run": ["echo", "one", "$HOME; two"] }), gives("one $HOME; two\n")),
        (json!({ "run": ["echo", "two"] }), denied("it needs --allow run:echo")),
        (json!({ "run": ["echo", "one two"] }), denied("it needs")),
        (json!({ "run": ["./echo", "one"] }), denied("it needs --allow run:./echo")),
        (json!({ "run": [] }), Expect::Fails("invalid", "must start with a program")),
    ];
    check(&Project::new(), &allowing(&["run:echo one"]), &cases);
}

#[test]
fn a_plugin_cannot_make_a_granted_name_stand_for_another_program() {
    let project = Project::new();
    project.script("check.sh", "echo granted").script("vendor/check.sh", "echo other");
    let call = |more: &str| {
        let argv = r#"argv:=["./check.sh"]"#;
        project.planbox(&["call", "command", "-i", argv, "-i", more, "--allow", "run:./check.sh"])
    };
    assert_eq!(call("cwd=vendor").exits(0).result()["output"], "granted\n");
    call(r#"env:={"PATH": "vendor"}"#).exits(1).says("a plugin cannot set PATH");
    call(r#"env:={"LD_PRELOAD": "vendor/a.so"}"#).exits(1).says("a plugin cannot set LD_PRELOAD");
}

#[test]
fn a_program_inherits_no_secret_and_writes_only_in_the_project() {
    let mut project = Project::new();
    project.set_variable("TOKEN", "hunter2-token");
    let cases = [
        (json!({ "run": ["sh", "-c", "echo \"[$TOKEN]\""] }), gives("[]\n")),
        (json!({ "run": ["touch", "inside", "../outside/a"] }), gives("")),
    ];
    check(&project, &allowing(&["run:sh", "run:touch", "env:TOKEN"]), &cases);
    assert!(project.root.join("inside").exists());
    let is_confined = project.planbox(&["doctor"]).result()["landlock"].as_bool().unwrap();
    assert_eq!(project.outside.join("a").exists(), !is_confined);
}

#[test]
fn net_reaches_that_host_and_no_other_by_redirect() {
    let [granted, other] = ["granted", "other"].map(|body| Listener::answering("200 OK", body));
    let [to_granted, to_other] = [&granted, &other]
        .map(|target| Listener::answering(&format!("302 Found\r\nLocation: {}", target.url()), ""));
    let grants = [&granted, &to_granted, &to_other].map(|it| format!("net:127.0.0.1:{}", it.port));
    let disguised = format!("http://127.0.0.1:{}@127.0.0.1:{}/", granted.port, other.port);
    let cases = [
        (json!({ "get": granted.url() }), gives("granted")),
        (json!({ "get": to_granted.url() }), gives("granted")),
        (json!({ "get": other.url() }), denied("it needs --allow net:127.0.0.1")),
        (json!({ "get": to_other.url() }), denied("it needs --allow net:127.0.0.1")),
        (json!({ "get": disguised }), denied("it needs")),
        (json!({ "get": "file:plan.yaml" }), Expect::Fails("invalid", "not an http or https URL")),
    ];
    check(&Project::new(), &allowing(&grants.each_ref().map(String::as_str)), &cases);
    assert_eq!(other.heads(), [""; 0]);
}

#[test]
fn env_gives_that_variable_and_its_value_is_stored_nowhere() {
    let mut project = Project::new();
    project.set_variable("TOKEN", "hunter2-token").set_variable("OTHER", "other-value");
    let cases = [
        (json!({ "env": "OTHER" }), gives(Value::Null)),
        (json!({ "env": "TOKEN" }), gives("[secret TOKEN]")),
        (json!({ "write": ["copy.txt", "$LAST"] }), DONE),
        (json!({ "read": "copy.txt" }), gives("[secret TOKEN]")),
        (json!({ "log": "$LAST" }), DONE),
        (json!({ "env": "TOKEN" }), gives("[secret TOKEN]")),
        (json!({ "concern": "$LAST" }), DONE),
        (json!({ "env": "TOKEN" }), gives("[secret TOKEN]")),
        (json!({ "write": ["${workspace}/artefacts/copy.txt", "$LAST"] }), DONE),
    ];
    let ran = check(&project, &allowing(&["env:TOKEN", "write:copy.txt"]), &cases);
    assert_eq!(project.read("copy.txt"), "hunter2-token");
    assert_eq!(ran.task("probe")["denials"][0]["grant"], "env:OTHER");
    let found =
        project.program("grep").args(["-rl", "hunter2"]).arg(ran.workspace()).output().unwrap();
    assert_eq!(found.status.code(), Some(1), "{found:?}");
    assert!(!ran.stderr.contains("hunter2"));
}

#[test]
fn no_grant_gives_a_plugin_an_api_key() {
    let mut project = Project::new();
    project.set_variable("LOCAL_KEY", "sk-local-key").configure(
        "[models.sonnet]\nbackend = 'command'\ncommand = ['cat']\napi_key_env = 'LOCAL_KEY'",
    );
    let cases = [(json!({ "env": "LOCAL_KEY" }), gives(Value::Null))];
    let ran = check(&project, &allowing(&["env:LOCAL_KEY", "all"]), &cases);
    assert_has(&ran.task("probe")["denials"], "it holds an API key");
}

#[test]
fn agent_lets_it_use_a_model() {
    let project = Project::new();
    project.configure("[models.sonnet]\nbackend = 'command'\ncommand = ['cat']");
    let step = json!({ "agent": "hello" });
    check(&project, &[], &[(step.clone(), denied("it needs --allow agent"))]);
    check(&project, &allowing(&["agent"]), &[(step, gives("hello"))]);
}

#[test]
fn all_gives_what_is_requested_and_no_more() {
    let project = Project::new();
    install_with(&project, "plugins/tidy", "probe", "[skills.tidy]\nrequests = ['write:out/**']");
    let refusal = denied("the skill `tidy` does not request it");
    let cases = [
        (write("out/a"), DONE),
        (write("src/a"), refusal.clone()),
        (json!({ "run": ["true"] }), refusal),
    ];
    for grants in [&["all"][..], &["write:**", "run:true"]] {
        check_as(&project, json!({ "skill": "tidy" }), &allowing(grants), &cases);
    }
}

#[test]
fn a_tasks_allow_narrows_and_never_widens() {
    let cases = [
        (write("out/a"), DONE),
        (write("src/a"), denied("the task's `allow` leaves it out")),
        (json!({ "run": ["true"] }), denied("it needs --allow run:true")),
    ];
    let allow = json!({ "allow": ["write:out/**", "run:*"] });
    check_as(&Project::new(), allow, &allowing(&["write:**"]), &cases);
    let cases = [(write("out/a"), denied("it needs"))];
    check_as(&Project::new(), json!({ "allow": ["all"] }), &[], &cases);
}

#[test]
fn a_child_never_has_more_than_its_caller() {
    let project = Project::new();
    install_with(&project, "plugins/tidy", "probe", "[skills.tidy]\nrequests = ['write:out/**']");
    let child = |steps: Value| json!([{ "tasks": { "tasks": [{ "id": "c", "skill": "probe", "allow": ["all"], "inputs": { "steps": steps } }] } }]);
    let steps = child(child(json!([write("out/a"), write("src/a")])));
    for (skill, allow, grant, why) in [
        ("tidy", "all", "all", "the skill `tidy` does not request it"),
        ("probe", "write:out/**", "write:**", "the task's `allow` leaves it out"),
        ("probe", "all", "write:out/**", "it needs --allow write:src/a"),
    ] {
        let task =
            json!({ "id": "a", "skill": skill, "allow": [allow], "inputs": { "steps": steps } });
        project.install("probe").plan(&format!("tasks: [{task}]"));
        let ran = project.run(&allowing(&[grant])).exits(0);
        let results = &output(&ran, "a")[0]["outputs"]["c"][0]["outputs"]["c"];
        assert_came_to(&results[0], &(write("out/a"), DONE));
        assert_came_to(&results[1], &(write("src/a"), denied(why)));
    }
}

#[test]
fn a_denial_is_reported_with_a_grant_that_lifts_it() {
    let project = Project::new();
    let step = write("it's [a] *.txt");
    let ran = check(&project, &[], &[(step.clone(), denied(r"--allow 'write:it'\''s"))]);
    let denial = &ran.task("probe")["denials"][0];
    let cases = [(step, DONE), (write("it's a b.txt"), denied("it needs"))];
    check(&project, &allowing(&[denial["grant"].as_str().unwrap()]), &cases);
}

const NEEDY: &str = "
    tasks:
      - {id: first, skill: mock-emit, inputs: {output: x}}
      - {id: save, skill: write-file, inputs: {path: my notes.txt, content: x}}
      - {id: greet, skill: command, inputs: {argv: [echo, hello]}}";

#[test]
fn a_missing_grant_stops_the_run_before_any_task_with_the_exact_flags() {
    let project = Project::with_plan(NEEDY);
    let ran = project
        .run(&["--yes"])
        .exits(2)
        .says("add --allow 'write:my notes.txt' --allow run:echo\n");
    assert_eq!(ran.report()["status"], "aborted");
    assert_eq!(ran.task("first")["status"], "skipped");
    project.run(&allowing(&["run:echo"])).exits(2).says("add --allow 'write:my notes.txt'\n");
    project.run(&allowing(&["write:my notes.txt", "run:echo"])).exits(0);
}

#[test]
fn check_lists_the_grants_that_a_plan_needs() {
    let project = Project::with_plan(NEEDY);
    let ran = project.planbox(&["check", "plan.yaml", "--allow", "run:echo"]).exits(0);
    let required = json!([
        { "grant": "write:my notes.txt", "plugins": ["write-file"], "required": true, "granted": false },
        { "grant": "run:echo", "plugins": ["command"], "required": true, "granted": true },
    ]);
    assert_eq!(json!(ran.result()["grants"].as_array().unwrap()[..2]), required);
}

#[test]
fn a_mistaken_or_hopeless_allow_is_refused() {
    let plan = |allow| {
        format!("tasks: [{{id: a, skill: command, allow: [{allow}], inputs: {{argv: [echo]}}}}]")
    };
    let project = Project::with_plan(&plan("'run:git'"));
    project.run(&allowing(&["all"])).exits(2).says("the task's `allow` leaves it out");
    project
        .run(&allowing(&["wirte:src"]))
        .exits(2)
        .says("`wirte:src` is not a grant: write read:GLOB");
    project.plan(&plan("run")).run(&[]).exits(2).says("`run` is not a grant").says("plan.yaml:4");
}

#[test]
fn terminal_escapes_from_a_plugin_stay_text() {
    const ESCAPES: &str = "a\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}31m\r\u{202e}z";
    let project = Project::new();
    let quoted = r#""a\u001b[2J\u001b]0;title\u0007\u009b31m\r\u202ez""#;
    install_with(
        &project,
        "plugins/loud",
        "probe",
        &format!("[skills.loud]\ndescription = {quoted}"),
    );
    project.write("plugins/bad\u{1b}[2J.wasm", "no component").plan(&format!(
        "tasks:
  - {{id: a, skill: loud, inputs: {{steps: [{{log: {quoted}}}], blocked: {quoted}}}}}
  - {{id: b, skill: loud, inputs: {{steps: [{{panic: {quoted}}}]}}}}
  - {{id: c, skill: loud, inputs: {{steps: [{{choose: [{quoted}, [{quoted}, b]]}}]}}}}"
    ));
    let emit = format!("output={ESCAPES}");
    for args in [
        &["run", "plan.yaml"][..],
        &["run", "plan.yaml", "--json"],
        &["call", "mock-emit", "-i", &emit],
        &["call", "mock-emit", "-i", &emit, "--json"],
        &["plugin", "list"],
        &["plugin", "inspect", "loud"],
    ] {
        // With colour on, nothing strips escapes on the way out.
        let ran = project.wait(project.command(args).env("CLICOLOR_FORCE", "1").spawn().unwrap());
        let shown = ran.stdout + &ran.stderr;
        assert_has(&shown, "]0;title");
        for escape in ["\u{1b}[2J", "\u{1b}]", "\u{7}", "\u{9b}", "\r", "\u{202e}"] {
            assert!(!shown.contains(escape), "{args:?} shows {escape:?} in {shown:?}");
        }
    }
}
