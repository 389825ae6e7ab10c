//! Plans give the same reports when all that crosses the boundary travels as JSON.

mod wire;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value;

use super::{Control, Earlier, Manager, Order};
use crate::check::{PlanRequest, Source};
use crate::config::UserDirs;
use crate::event::Silent;
use crate::journal::{Authority, Flags};
use crate::project::Machine;
use crate::report::PlanStatus;
use crate::run::{Route, direct};
use crate::yaml;

/// Between them they use every call of the port.
const PLANS: [&str; 3] = [
    // Files, programs, an agent, a baseline, a crash, a child task, and a question.
    include_str!("../../../tests/recorded/1/project/plan.yaml"),
    "{name: retries, version: 1, project_root: ., defaults: {execution_mode: subagents}, tasks: [
      {id: bundled, skill: probe, foreach: [{k: a}, {k: b}, {k: a}], execution_mode: family-bundle,
       bundle_key: '${item.k}', inputs: {steps: [log: one, read: notes.txt]}},
      {id: retried, skill: probe, inputs: {steps: [agent: Try]}, expected_output_schema: probe,
       schema_context: {steps: [in_attempt: [1, [panic: once]]]}},
      {id: waived, skill: probe, inputs: {}},
      {id: rejected, skill: probe, inputs: {steps: [check: {tasks: []}, run: [denied]]},
       expected_output_schema: probe, schema_context: {verdict: fail}}],
      validation: [
      {task_output: '${waived}', schema: probe, schema_context: {verdict: fail},
       on_fail: {policy: probe, decision: accept}},
      {task_output: '${waived}', schema: probe}]}",
    "{name: quota, version: 1, project_root: ., tasks: [
      {id: waits, skill: probe, inputs: {steps: [read: big.txt, agent: Spent]}}]}",
];

const CONFIG: &str = r#"allow = ["agent", "run:echo"]
[models.sonnet]
backend = "command"
command = ["sh", "-c", "grep -q Spent && mkdir spent && exit 75; echo answered"]
"#;

/// Runs `plan` in a new project, and resumes it while it pauses. Gives the report of each launch.
async fn reports(home: &Path, plan: &str, route: Route) -> Vec<Value> {
    let root = home.join("project");
    _ = fs::remove_dir_all(&root);
    fs::create_dir_all(root.join("plugins")).unwrap();
    let probe = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/components/dist/test-probe.wasm");
    fs::copy(probe, root.join("plugins/probe.wasm")).unwrap();
    let big = "kept as a blob\n".repeat(1000);
    for (name, text) in [("plan.yaml", plan), ("notes.txt", "A note"), ("big.txt", &big)] {
        fs::write(root.join(name), text).unwrap();
    }
    fs::write(home.join("planbox.toml"), CONFIG).unwrap();

    let machine = Machine {
        current_dir: root.clone(),
        environment: [("PATH".into(), "/usr/bin:/bin".into())].into(),
        user: UserDirs::within(home),
        owns_process: false,
    };
    let authority = Authority { config: Some(home.join("planbox.toml")), ..Authority::default() };
    let mut order = Order::Run(PlanRequest {
        source: Source::File("plan.yaml".into()),
        project_root: None,
        workspace: Some("run".into()),
        flags: Flags { authority, ..Flags::default() },
    });
    let (manager, mut reports) = (Manager { route, ..Manager::new(machine.clone()) }, Vec::new());
    while reports.len() < 2 {
        let ended = manager.run(order, &Control::new(Silent.into(), Arc::default())).await.unwrap();
        let text = fs::read_to_string(ended.report_path()).unwrap();
        reports.push(without_times(yaml::read(&text, u64::MAX).unwrap().value));
        if ended.status != PlanStatus::Paused {
            break;
        }
        let answers = ended.questions.into_iter().flatten().map(|it| (it.id, "yes".into()));
        let earlier = Earlier::lock(&machine, &ended.workspace, None, Flags::default(), &Silent);
        order = Order::Resume(earlier.unwrap().into(), answers.collect());
    }
    reports
}

fn without_times(value: Value) -> Value {
    let is_time = |key: &str| key.ends_with("_at") || key == "duration_ms";
    match value {
        Value::Object(fields) => (fields.into_iter())
            .filter(|(key, _)| !is_time(key))
            .map(|(key, field)| (key, without_times(field)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_times).collect(),
        other => other,
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn reports_are_the_same_when_all_that_crosses_the_boundary_is_serialised() {
    let home = tempfile::tempdir().unwrap();
    let (home, mut statuses) = (home.path().canonicalize().unwrap(), Vec::new());
    for plan in PLANS {
        let expected = reports(&home, plan, direct).await;
        assert_eq!(reports(&home, plan, wire::route).await, expected);
        statuses.extend(expected.iter().map(|report| report["status"].clone()));
    }
    assert_eq!(statuses, ["paused", "completed", "partial", "paused", "completed"]);
    assert_eq!(
        Vec::from_iter(wire::CROSSED.lock().clone()).join(" "),
        "ask await_quota check_children claim execute load record report reserve run_children \
         settle sync"
    );
}
