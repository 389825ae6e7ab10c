//! `planbox mcp`, through rmcp's client.

use std::fs;

use serde_json::{Value, json};

use crate::support::mcp_client::McpClient;
use crate::support::{Project, assert_has, wait_until};

const ASKING: &str = "
    inputs: {name: world}
    tasks:
      - {id: first, skill: mock-emit, inputs: {output: {n: 1}}}
      - id: word
        skill: ask
        depends_on: [first]
        inputs: {question: Which?, choices: [Hello, Goodbye]}
      - {id: greet, skill: mock-emit, inputs: {output: '${word}, ${inputs.name}'}}";
const WRITING: &str = "tasks: [{id: a, skill: write-file, inputs: {path: made, content: x}}]";

/// Starts `plan.yaml`, and follows it until it ends or asks.
fn run_plan(client: &McpClient) -> Value {
    client.follow(&client.call("start", json!({ "plan": "plan.yaml" }))["run"])
}

fn answer(status: &Value, text: &str) -> Value {
    json!({ "run": status["run"], "question": status["questions"][0]["id"], "answer": text })
}

#[test]
fn a_client_starts_a_run_sees_its_progress_answers_its_question_and_gets_its_result() {
    let project = Project::with_plan(ASKING);
    let client = McpClient::start(&project, &[]);
    let started = client.call("start", json!({ "plan": "plan.yaml", "inputs": { "name": "you" } }));
    let waiting = client.follow(&started["run"]);

    assert_eq!(waiting["status"], "waiting");
    assert_eq!(waiting["tasks"], json!({ "completed": 1, "waiting": 1, "pending": 1 }));
    assert_eq!(waiting["questions"][0]["text"], "Which?");
    let progress = client.progress();
    assert!(
        progress.iter().all(|it| ["test:", "first:", "word:"].iter().any(|of| it.starts_with(of)))
    );

    client.refuses("answer", answer(&waiting, "Hi"), "use one of `Hello`, `Goodbye`");
    client.call("answer", answer(&waiting, "Hello"));
    let ended = client.follow(&started["run"]);
    assert_eq!((&ended["status"], &ended["output"]), (&json!("completed"), &json!("Hello, you")));
    let first = client.call("follow", json!({ "run": "last", "task": "first" }));
    assert_eq!(first["output"], json!({ "n": 1 }));

    // One launch, so the answer reached the instance that was waiting.
    let journal = ended["report_path"].as_str().unwrap().replace("report.yaml", "journal.jsonl");
    assert_eq!(project.read(journal).matches("journal_version").count(), 1);
    assert_eq!(client.leave(), Some(0));
}

#[test]
fn it_offers_its_tools_and_says_how_to_use_them() {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emt, inputs: {}}]");
    let client = McpClient::start(&project, &[]);
    let tools = client.runtime.block_on(client.service.list_all_tools()).unwrap();
    let names: Vec<_> = tools.iter().map(|tool| tool.name.as_ref()).collect();
    assert_eq!(names, ["answer", "cancel", "check", "follow", "list_plugins", "resume", "start"]);
    let skill = project.planbox(&["mcp", "--print-skill"]).exits(0).stdout;
    assert_has(&skill, client.service.peer_info().unwrap().instructions.as_ref().unwrap());
    names.iter().for_each(|name| assert_has(&skill, &format!("`{name}`")));

    let checked = client.call("check", json!({ "plan": "plan.yaml" }));
    assert_eq!(checked["errors"][0]["code"], "unknown_skill");
    assert_eq!(checked["errors"][0]["line"], 4);
    assert_has(client.call("list_plugins", json!({})), "json_schema");
    let glob = client.call("list_plugins", json!({ "names": ["glob"] }));
    assert_eq!(glob["plugins"][0]["input_schema"]["required"], json!(["pattern"]));
}

#[test]
fn a_failed_run_says_why_and_resumes_once_it_is_mended() {
    let task = "{id: a, skill: mock-emit, expected_output_schema: json_obj, inputs: {output: ";
    let project = Project::with_plan(&format!("tasks: [{task}prose}}}}]"));
    let client = McpClient::start(&project, &[]);
    let failed = run_plan(&client);
    assert_eq!(
        (&failed["status"], &failed["failures"][0]["task"]),
        (&json!("partial"), &json!("a"))
    );
    assert_has(&failed["failures"][0]["reason"], "JSON");

    project.plan("tasks: [{id: a}]");
    client.refuses("resume", json!({ "run": "last" }), "needs the field `skill`");
    project.plan(&format!("tasks: [{task}{{ok: true}}}}}}]"));
    client.call("resume", json!({ "run": "last" }));
    assert_eq!(client.follow(&failed["run"])["output"], json!({ "ok": true }));
}

#[test]
fn the_mode_gate_is_a_question_too() {
    let project = Project::with_plan(
        "tasks: [{id: a, skill: mock-emit, foreach: [x, y], inputs: {output: '${item}'}}]",
    );
    let client = McpClient::start(&project, &[]);
    let waiting = run_plan(&client);
    client.call("answer", answer(&waiting, "inline"));
    assert_eq!(client.follow(&waiting["run"])["output"], json!(["x", "y"]));
}

#[test]
fn cancelling_one_run_ends_its_processes_and_leaves_the_others() {
    let project = Project::with_plan(ASKING);
    let client = McpClient::start(&project, &["--allow", "run:sh", "--allow", "write:pid"]);
    let (kept, stopped_from_outside) = (run_plan(&client), run_plan(&client));
    let sleeper = "{name: nap, version: 1, project_root: ., tasks: [{id: a, skill: command,
                     inputs: {argv: [sh, -c, 'echo $$ > pid; exec sleep 600']}}]}";
    project.write("pid", "");
    let run = &client.call("start", json!({ "plan_text": sleeper }))["run"];
    wait_until("the command runs", || project.read("pid").ends_with('\n'));
    assert_eq!(
        client.call("follow", json!({ "run": run, "wait_seconds": 0 }))["status"],
        "running"
    );
    client.refuses("resume", json!({ "run": run }), "it is running");

    assert_eq!(client.call("cancel", json!({ "run": run }))["reason"], "interrupted");
    let alive = project.program("sh").args(["-c", "kill -0 $(cat pid)"]).output().unwrap();
    assert!(!alive.status.success());

    let workspace = format!(".pharaoh/runs/{}", stopped_from_outside["run"].as_str().unwrap());
    project.planbox(&["cancel", &workspace]).exits(0);
    assert_eq!(client.follow(&stopped_from_outside["run"])["status"], "paused");
    assert_eq!(client.follow(&kept["run"])["status"], "waiting");
}

#[test]
fn a_run_pauses_when_its_client_goes_and_the_next_server_takes_it_up() {
    let project = Project::with_plan(ASKING);
    let client = McpClient::start(&project, &[]);
    let waiting = run_plan(&client);
    assert_eq!(client.leave(), Some(0));

    let client = McpClient::start(&project, &[]);
    assert_eq!(client.follow(&waiting["run"])["status"], "paused");
    client.call("answer", answer(&waiting, "Goodbye"));
    assert_eq!(client.follow(&waiting["run"])["output"], "Goodbye, world");
}

#[test]
fn it_answers_a_run_that_paused_at_the_command_line() {
    let project = Project::with_plan(ASKING);
    project.run(&[]).exits(3);
    let client = McpClient::start(&project, &[]);
    let paused = client.follow(&json!("last"));
    assert_eq!(paused["questions"][0]["task"], "word");
    client.call("answer", answer(&paused, "Hello"));
    assert_eq!(client.follow(&paused["run"])["output"], "Hello, world");
}

#[test]
fn grants_come_from_the_server_alone() {
    let project = Project::with_plan(WRITING);
    project.write("planbox.toml", "allow = ['all']");
    let client = McpClient::start(&project, &[]);
    client.refuses("start", json!({ "plan": "plan.yaml" }), "--allow write:made");
    for name in ["allow", "config", "skills", "project_root", "workspace", "budget_usd", "yes"] {
        client.refuses("start", json!({ "plan": "plan.yaml", name: "all" }), "unknown field");
        client.refuses("resume", json!({ "run": "last", name: "all" }), "unknown field");
    }
    assert!(!project.root.join("made").exists() && !project.root.join(".pharaoh").exists());

    let client = McpClient::start(&project, &["--allow", "write:made"]);
    assert_eq!(run_plan(&client)["status"], "completed");
    assert_eq!(project.read("made"), "x");
}

#[test]
fn no_plan_input_or_path_leads_out_of_the_project() {
    let project = Project::new();
    let outside = project.outside.to_str().unwrap();
    let plan = |top: &str| {
        let task = "{id: a, skill: mock-emit, inputs: {output: '${project_root}'}}";
        format!("name: a\nversion: 1\n{top}\ntasks: [{task}]")
    };
    project.write("../outside/plan.yaml", plan(&format!("project_root: {:?}", project.root)));
    project.write("up.yaml", plan("project_root: ..")).write(".env.yaml", "key: secret");
    project.write("input.yaml", plan("project_root: ${inputs.at}\ninputs: {at: .}"));
    std::os::unix::fs::symlink(outside, project.root.join("link")).unwrap();

    let client = McpClient::start(&project, &[]);
    for (arguments, why) in [
        (json!({ "plan": "../outside/plan.yaml" }), "no file in the project"),
        (json!({ "plan": format!("{outside}/plan.yaml") }), "no file in the project"),
        (json!({ "plan": "link/plan.yaml" }), "no file in the project"),
        (json!({ "plan": ".env.yaml" }), "that is no secret"),
        (json!({ "plan": "up.yaml" }), "the plan's project root is"),
        (
            json!({ "plan": "input.yaml", "inputs": { "at": outside } }),
            "the plan's project root is",
        ),
        (json!({ "plan": "input.yaml", "reuse": outside }), "has no run"),
        (json!({}), "exactly one of"),
    ] {
        client.refuses("start", arguments, why);
    }

    let text = plan(&format!("project_root: {outside}\nworkspace_dir: {outside}/run"));
    let ended = client.follow(&client.call("start", json!({ "plan_text": text }))["run"]);
    assert_eq!(ended["output"], json!(project.root));
    assert!(!project.outside.join("run").exists());
}

#[test]
fn a_resume_gains_nothing_from_what_a_run_remembers() {
    let project = Project::with_plan(ASKING);
    let elsewhere = project.outside.join("run");
    project.run(&["--workspace", elsewhere.to_str().unwrap()]).exits(3);
    project.run(&["--allow", "run:sh"]).exits(3);
    let client = McpClient::start(&project, &[]);

    let paused = client.follow(&json!("last"));
    client.refuses("resume", json!({ "run": "last" }), "was started with --allow run:sh");
    client.refuses("answer", answer(&paused, "Hello"), "was started with --allow run:sh");

    let root = format!("project_root: {:?}", project.root);
    let foreign = project.read("plan.yaml").replace("project_root: .", &root);
    fs::write(project.outside.join("plan.yaml"), foreign).unwrap();
    project.planbox(&["run", "../outside/plan.yaml"]).exits(3);
    client.refuses("resume", json!({ "run": "last" }), "plan lies outside the project");

    std::os::unix::fs::symlink(&elsewhere, project.root.join(".pharaoh/runs/link")).unwrap();
    for run in [json!(elsewhere), json!("../../../outside/run"), json!("link"), json!("")] {
        for tool in ["follow", "resume", "cancel"] {
            client.refuses(tool, json!({ "run": run }), "has no run");
        }
    }
}

#[test]
fn it_answers_a_run_that_another_process_drives() {
    let (lab, run, _) = crate::watching::start_asking();
    let client = McpClient::start(&lab, &[]);
    let waiting = client.follow(&json!("last"));
    assert_eq!(waiting["status"], "waiting");
    let answered = client.call("answer", answer(&waiting, "red"));
    assert_ne!(answered["status"], "waiting");
    lab.mark("go").wait(run).exits(0);
}
