//! A plugin that misbehaves fails its own task, with the limit named, and nothing else.
//! Every run here has a cap on its memory, CPU time and descriptors.

use serde_json::{Value, json};

use crate::support::listener::Listener;
use crate::support::probe::{self, Expect, allowing, component_bytes, gives, install_with};
use crate::support::{Project, Ran, assert_has, yaml};

fn project(limits: &str) -> Project {
    let project = Project::new();
    project.install("unruly").configure(&format!("[limits]\n{limits}"));
    project
}

/// Runs `task` as `it`, beside a task that must complete, with one that waits for `it`.
#[track_caller]
fn run_beside_others(project: &Project, mut task: Value, more: &str) -> Ran {
    task["id"] = "it".into();
    let beside = "{id: beside, skill: mock-emit, inputs: {output: fine}}";
    let after = "{id: after, skill: mock-emit, depends_on: [it], inputs: {output: fine}}";
    let ran = project.plan(&format!("tasks: [{task}, {beside}, {after}]\n{more}")).run_capped(&[]);
    assert_eq!(ran.task("beside")["status"], "completed", "{}", ran.stderr);
    assert_eq!(ran.read("artefacts/beside.txt"), "fine");
    ran
}

fn skill(act: &str, count: impl Into<Value>) -> Value {
    json!({ "skill": "unruly", "inputs": { "act": act, "count": count.into() } })
}

#[track_caller]
fn assert_contained(ran: Ran, status: &str, reason: &str) -> Ran {
    let ran = ran.exits(1);
    assert_eq!(ran.task("it")["status"], status);
    assert_has(ran.task("it")["reason"].as_str().unwrap(), reason);
    assert_eq!(ran.task("after")["status"], "skipped");
    assert!(!ran.workspace().join("artefacts/it.txt").exists());
    assert!(!ran.workspace().join("runs/it/return.json").exists());
    ran
}

/// Under `limit`, `act` completes with a count of `obeys` and fails with one of `breaks`.
#[track_caller]
fn check(limit: &str, act: &str, obeys: u64, breaks: impl Into<Value>, reason: &str) {
    let project = project(limit);
    run_beside_others(&project, skill(act, obeys), "").exits(0);
    assert_contained(run_beside_others(&project, skill(act, breaks), ""), "failed", reason);
}

const ENDLESS: Value = Value::Null;

#[test]
fn memory() {
    let reason = "`unruly` used more than 16.0 MiB of memory (limits.memory)";
    check("memory = '16 MiB'", "allocate", 8 << 20, 17 << 20, reason);
}

#[test]
fn memory_is_limited_by_default() {
    let reason = "used more than 512.0 MiB of memory (limits.memory)";
    check("", "allocate", 64 << 20, ENDLESS, reason);
}

#[test]
fn cpu_time() {
    let reason = "`unruly` used more than 500ms of CPU time (limits.cpu_time)";
    check("cpu_time = '500ms'", "spin", 1_000_000, ENDLESS, reason);
}

#[test]
fn waiting_is_not_cpu_time() {
    run_beside_others(&project("cpu_time = '500ms'"), skill("sleep", 700), "").exits(0);
}

#[test]
fn timeout() {
    let reason = "`unruly` timed out after 2s (the task's `timeout`, or limits.timeout)";
    check("timeout = '2s'", "sleep", 1, ENDLESS, reason);
}

#[test]
fn a_tasks_timeout_ends_a_plugin_that_never_calls_the_host() {
    let mut task = skill("spin", ENDLESS);
    task["timeout"] = "200ms".into();
    let ran = run_beside_others(&project(""), task, "");
    assert_contained(ran, "failed", "timed out after 200ms");
}

#[test]
fn output_size() {
    let reason = "`unruly` returned more than 1.0 KiB (limits.output_size)";
    check("output_size = '1 KiB'", "output", 1024, 1025, reason);
}

#[test]
fn a_flood_of_output_is_refused_before_it_is_copied() {
    let limits = "output_size = '1 KiB'\nfile_size = '1 KiB'";
    check(
        limits,
        "output",
        1,
        100 << 20,
        "handed over more than 1.0 KiB at once (limits.output_size)",
    );
}

#[test]
fn output_size_holds_for_what_a_server_sends() {
    let [small, large] = [100, 1025].map(|size| Listener::answering("200 OK", &"x".repeat(size)));
    let cases = [
        (json!({ "get": small.url() }), gives("x".repeat(100))),
        (json!({ "get": large.url() }), Expect::Fails("limit", "(limits.output_size)")),
    ];
    probe::check(&project("output_size = '1 KiB'"), &allowing(&["net:127.0.0.1"]), &cases);
}

#[test]
fn log_size() {
    let project = project("log_size = 10000");
    let ran = run_beside_others(&project, skill("log", 10), "").exits(0);
    assert_eq!(ran.read("runs/it/attempt-1.log").len(), 10_000);
    assert_eq!(ran.task("it")["concerns"], Value::Null);

    let ran = run_beside_others(&project, skill("log", 5000), "").exits(0);
    assert_eq!(ran.read("runs/it/attempt-1.log").len(), 10_000);
    let concern = "`unruly` logged more than 9.8 KiB, and the rest was dropped (limits.log_size)";
    assert_eq!(ran.task("it")["concerns"], json!([concern]));
}

#[test]
fn logging_without_end_uses_up_cpu_time() {
    check("cpu_time = '500ms'\nlog_size = 10", "log", 1, ENDLESS, "(limits.cpu_time)");
}

#[test]
fn file_size() {
    let reason = "would be larger than 1.0 KiB (limits.file_size)";
    check("file_size = '1 KiB'", "write_file", 1024, 1025, reason);

    let project = project("file_size = 4");
    project.write("four", "1234").write("five", "12345");
    let cases = [
        (json!({ "read": "four" }), gives("1234")),
        (json!({ "read": "five" }), Expect::Fails("limit", "larger than 4 B (limits.file_size)")),
    ];
    probe::check(&project, &[], &cases);
}

#[test]
fn write_size() {
    let reason = "`unruly` wrote more than 48.8 KiB (limits.write_size)";
    check("write_size = 50000", "write_files", 5, ENDLESS, reason);
}

#[test]
fn effects() {
    let reason = "`unruly` reached outside its sandbox more than 20 times (limits.effects)";
    check("effects = 20", "stat", 20, 21, reason);
}

#[test]
fn journal_size() {
    let reason = "`unruly` read and sent more than 4.0 KiB (limits.journal_size)";
    check("journal_size = '4 KiB'", "stat", 10, ENDLESS, reason);
}

#[test]
fn child_depth() {
    let reason = "child tasks may be at most 2 deep (limits.child_depth)";
    check("child_depth = 2", "nest", 2, 3, reason);
}

#[test]
fn child_tasks() {
    let project = project("child_tasks = 3");
    project.install("probe");
    let child = |id| json!({ "id": id, "skill": "mock-emit", "inputs": { "output": "x" } });
    let parent = |second: Value| {
        let plans = [json!([child("a"), child("b")]), second];
        let steps = plans.map(|tasks| json!({ "tasks": { "tasks": tasks } }));
        run_beside_others(&project, json!({ "skill": "probe", "inputs": { "steps": steps } }), "")
    };
    parent(json!([child("c")])).exits(0);
    let reason = "`probe` ran more than 3 child tasks (limits.child_tasks)";
    assert_contained(parent(json!([child("c"), child("d")])), "failed", reason);
}

#[test]
fn instances() {
    let project = project("instances = 4");
    let fan_out = |items: Vec<u32>| json!({ "skill": "mock-emit", "foreach": items, "execution_mode": "inline", "depends_on": ["beside"], "inputs": { "output": "x" } });
    run_beside_others(&project, fan_out(vec![1, 2]), "").exits(0);
    let ran = run_beside_others(&project, fan_out(vec![1, 2, 3, 4]), "");
    assert_contained(ran, "blocked", "more than 4 instances (limits.instances)");
}

#[test]
fn plan_size() {
    let project = project("plan_size = '1 KiB'");
    let plan = |size| emitting(&"x".repeat(size));
    project.plan(&plan(500)).run_capped(&[]).exits(0);
    project
        .plan(&plan(1000))
        .run_capped(&[])
        .exits(2)
        .says("larger than 1.0 KiB (limits.plan_size)");
}

/// A plan of one task, which takes four levels.
fn emitting(output: &str) -> String {
    format!("tasks: [{{id: a, skill: mock-emit, inputs: {{output: {output}}}}}]")
}

fn nested(depth: usize) -> String {
    "[".repeat(depth) + &"]".repeat(depth)
}

#[test]
fn plan_depth() {
    let project = project("plan_depth = 20");
    let run = |depth| project.plan(&emitting(&nested(depth))).run_capped(&[]);
    run(16).exits(0);
    run(17).exits(2).says("the plan is nested more than 20 deep (limits.plan_depth)");
    run(200_000).exits(2).says("nested more than 128 deep").says("limits.plan_depth");
}

#[test]
fn a_child_plan_has_the_limits_of_a_plan() {
    let project = project("");
    install_with(
        &project,
        "plugins/own",
        "probe",
        "[limits]\nplan_size = 200\nplan_depth = 6\n[skills.own]",
    );
    let check = |output: &str| json!({ "check": yaml(&emitting(output)) });
    let cases = [
        (check(&nested(2)), gives(json!([]))),
        (
            check(&nested(3)),
            gives(["the child plan is nested more than 6 deep (limits.plan_depth)"]),
        ),
        (
            check(&"x".repeat(200)),
            gives(["the child plan is larger than 200 B (limits.plan_size)"]),
        ),
    ];
    probe::check_as(&project, json!({ "skill": "own" }), &[], &cases);
}

#[test]
fn aliases_count_as_written_out() {
    let project = project("");
    let run = |anchors: &str| project.plan(&emitting(&format!("[{anchors}]"))).run_capped(&[]);
    let repeated = |value: &str, times| format!("&a {value}{}", ", *a".repeat(times));
    let (text, list) = ("x".repeat(100_000), format!("[{}]", "0,".repeat(10_000)));
    run(&repeated(&text, 3)).exits(0);
    for value in [text, list] {
        run(&repeated(&value, 10_000)).exits(2).says("larger than limits.plan_size");
    }
    let tenfold = |n| format!(", &a{n} [{}]", format!("*a{}, ", n - 1).repeat(10));
    let laughs = "&a0 ha".to_owned() + &String::from_iter((1..10).map(tenfold));
    run(&laughs).exits(2).says("its aliases expand it over 100 times").says("limits.plan_size");
}

#[test]
fn component_size() {
    let size = component_bytes("unruly").len();
    let plan = "tasks: [{id: a, skill: unruly, inputs: {act: behave}}]";
    project(&format!("component_size = {size}")).plan(plan).run_capped(&[]).exits(0);
    let project = project(&format!("component_size = {}", size - 1));
    project
        .plan(plan)
        .run_capped(&[])
        .exits(2)
        .says("unruly.wasm is larger than")
        .says("(limits.component_size)");
}

#[test]
fn compile_time() {
    let plan = "tasks: [{id: a, skill: unruly, inputs: {act: behave}}]";
    project("compile_time = '10m'").plan(plan).run_capped(&[]).exits(0);
    let mut project = project("compile_time = '1ms'");
    project.set_variable("XDG_CACHE_HOME", &project.home.join("empty").to_string_lossy());
    let said = "it takes longer than 1ms to compile (limits.compile_time)";
    project.plan(plan).run_capped(&[]).exits(2).says(said);
}

#[test]
fn a_manifest_can_lower_a_limit_but_not_raise_one() {
    let project = project("memory = '16 MiB'");
    let limits = "[limits]\nmemory = '1 GiB'\noutput_size = 10\n[skills.unruly]";
    install_with(&project, "plugins/own", "unruly", limits);
    let ran = run_beside_others(&project, skill("allocate", 17 << 20), "");
    assert_contained(ran, "failed", "more than 16.0 MiB")
        .says("asks for higher limits than it gets");
    let ran = run_beside_others(&project, skill("output", 11), "");
    assert_contained(ran, "failed", "returned more than 10 B");
}

#[test]
fn a_mistake_in_a_limit_is_named() {
    for (limit, said) in [
        ("memroy = 1", "unknown field `memroy`"),
        ("cpu_time = 30", "write a number and a unit"),
        ("memory = 'lots'", "memory = 'lots'"),
        ("effects = -1", "effects = -1"),
    ] {
        project(limit).planbox(&["doctor"]).exits(2).says("planbox.toml").says(said);
    }
}

/// Each way to crash, and what the report then says. `TIGHT` keeps them quick.
const CRASHES: [(&str, Option<u32>, &str); 7] = [
    ("panic", None, "its log ends: told to panic"),
    ("fail", None, "`unruly` failed: told to fail"),
    ("recurse", None, "overflowed its stack"),
    ("recurse_with_large_frames", None, "overflow"),
    ("spin", None, "(limits.cpu_time)"),
    ("allocate", None, "(limits.memory)"),
    ("output", Some(10 << 20), "(limits.output_size)"),
];
const TIGHT: &str =
    "cpu_time = '500ms'\nmemory = '64 MiB'\noutput_size = '1 MiB'\nfile_size = '1 MiB'";

#[test]
fn a_skill_that_crashes_runs_once_more_and_then_fails() {
    let project = project(TIGHT);
    for (act, count, reason) in CRASHES {
        let ran = run_beside_others(&project, skill(act, count), "");
        let attempts = &assert_contained(ran, "failed", reason).task("it")["attempts"];
        let decisions: Vec<_> =
            attempts.as_array().unwrap().iter().map(|it| &it["decision"]).collect();
        assert_eq!(decisions, ["run_again", "skip_dependents"], "{act}");
    }
}

#[test]
fn a_validator_that_crashes_lets_nothing_through() {
    let project = project(TIGHT);
    let judged = |act, count: Option<u32>| {
        let mut task = skill("behave", ENDLESS);
        task["expected_output_schema"] = "unruly".into();
        task["schema_context"] = json!({ "act": act, "count": count });
        run_beside_others(&project, task, "")
    };
    judged("behave", None).exits(0);
    for (act, count, reason) in CRASHES {
        let ran = assert_contained(judged(act, count), "failed", reason);
        assert_eq!(ran.task("it")["attempts"][0]["failure"], "validator-error", "{act}");
    }
}

fn rejected_under_policy(project: &Project, act: &str, count: Option<u32>) -> Ran {
    let mut task = skill("behave", ENDLESS);
    task["expected_output_schema"] = "unruly".into();
    task["schema_context"] = json!({ "act": "errors", "count": 1 });
    task["on_fail"] = json!({ "policy": "unruly", "act": act, "count": count });
    run_beside_others(project, task, "")
}

#[test]
fn a_policy_that_crashes_lets_nothing_through() {
    let project = project(TIGHT);
    rejected_under_policy(&project, "behave", None).exits(0);
    for (act, count, reason) in CRASHES {
        assert_contained(rejected_under_policy(&project, act, count), "failed", reason);
    }
}

#[test]
fn a_policy_cannot_retry_for_ever() {
    let ran = rejected_under_policy(&project(""), "retry", None);
    let ran = assert_contained(ran, "failed", "asked for more than 50 attempts");
    assert_eq!(ran.task("it")["attempts"].as_array().unwrap().len(), 50);
}

#[test]
fn a_helper_that_crashes_blocks_its_task() {
    let project = project(TIGHT);
    for (act, count, reason) in CRASHES {
        let task =
            json!({ "skill": "mock-emit", "inputs": { "output": "${inputs.order | unruly}" } });
        let inputs = format!("inputs: {}", json!({ "order": { "act": act, "count": count } }));
        assert_contained(run_beside_others(&project, task, &inputs), "blocked", reason);
    }
}

#[test]
fn floods_of_concerns_and_errors_are_cut_short_in_the_report() {
    let project = project("");
    let ran = run_beside_others(&project, skill("concerns", 5000), "").exits(0);
    assert_eq!(ran.task("it")["concerns"].as_array().unwrap().len(), 100);

    let mut task = skill("behave", ENDLESS);
    task["expected_output_schema"] = "unruly".into();
    task["schema_context"] = json!({ "act": "errors", "count": 150 });
    task["retry_on_validation_fail"] = 0.into();
    let ran = assert_contained(run_beside_others(&project, task, ""), "failed", "eeee");
    let errors = &ran.task("it")["validation"][0]["errors"];
    assert_eq!(errors[0].as_str().unwrap(), "e".repeat(16 << 10) + "…");
    assert_eq!((&errors[100], &errors[101]), (&json!("and 50 more"), &Value::Null));
}
