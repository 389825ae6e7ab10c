//! What `planbox ui` refuses, and what it serves.

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::{name_of, overview, start_asking};
use crate::support::ui::Ui;
use crate::support::{Project, assert_has, wait_until};

#[track_caller]
fn assert_refused((status, body): (u16, String), expected: u16, cause: &str) {
    assert_eq!(status, expected, "{body}");
    assert_has(body, cause);
}

#[test]
fn every_request_needs_the_token_and_its_own_host_and_origin() {
    let (project, ran) = Project::troubled_run(&[]);
    let (ui, run) = (Ui::start(&project), format!("/runs/{}", name_of(&ran)));
    assert!(ui.host.starts_with("127.0.0.1:"));
    let mut requests = Vec::from(
        ["/", "/runs", &run, &format!("{run}/instances/2"), "/x"].map(|it| ui.head("GET", it)),
    );
    requests
        .extend(["answer", "cancel", "resume"].map(|it| ui.head("POST", &format!("{run}/{it}"))));
    for head in requests {
        for token in ["", "0", &ui.token[1..]] {
            assert_refused(ui.raw(&head.replace(&ui.token, token), "{}"), 401, "the token");
        }
        for host in [
            "example.com",
            "127.0.0.1.example.com",
            "localhost.example.com:80",
            "127.0.0.1@example.com",
        ] {
            assert_refused(ui.raw(&head.replace(&ui.host, host), "{}"), 403, "Host");
        }
        for origin in ["http://example.com", "null", "http://127.0.0.1:1"] {
            assert_refused(ui.raw(&format!("{head}\r\norigin: {origin}"), "{}"), 403, "Origin");
        }
    }
    assert_eq!(ran.read("journal.jsonl").matches(r#""event":"started""#).count(), 1);
    let page = format!(
        "GET /?token={} HTTP/1.1\r\nhost: localhost:9\r\norigin: http://localhost:9",
        ui.token
    );
    assert_eq!(ui.raw(&page, "").0, 200);
    assert_ne!(Ui::start(&project).token, ui.token);
}

#[test]
fn nothing_outside_the_projects_runs_is_served() {
    let elsewhere = Project::troubled_run(&[]).1;
    let (project, _) = Project::troubled_run(&["--workspace", "out"]);
    let runs = project.root.join(".pharaoh/runs");
    fs::create_dir_all(runs.join("half")).unwrap();
    symlink(elsewhere.workspace(), runs.join("linked")).unwrap();
    symlink(elsewhere.workspace().join("journal.jsonl"), runs.join("half/journal.jsonl")).unwrap();
    let ui = Ui::start(&project);
    let absolute = elsewhere.workspace().display().to_string().replace('/', "%2F");
    for name in ["linked", "half", "..%2F..%2Fout", "..", &absolute] {
        assert_refused(ui.get(&format!("/runs/{name}")), 400, "has no run");
        assert_refused(ui.post(&format!("/runs/{name}/resume"), json!({})), 400, "has no run");
    }
    assert_eq!(ui.get("/plan.yaml").0, 404);
    assert_eq!(ui.json("/runs"), json!([]));
}

#[test]
fn a_damaged_or_deleted_run_spoils_only_its_own_row() {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {}}]");
    let [good, damaged, deleted] = [(); 3].map(|()| project.run(&[]).exits(0));
    let (ui, names) = (Ui::start(&project), [&good, &damaged, &deleted].map(name_of));
    names.iter().for_each(|name| _ = ui.json(&format!("/runs/{name}")));
    ui.json("/runs");
    project.write(damaged.workspace().join("journal.jsonl"), "garbage\n");
    fs::remove_dir_all(deleted.workspace()).unwrap();

    let listed = ui.json("/runs");
    let rows = Vec::from_iter(
        listed.as_array().unwrap().iter().map(|it| json!([it["name"], it["status"]])),
    );
    assert_eq!(rows, [json!([names[1], null]), json!([names[0], "completed"])]);
    assert_refused(ui.get(&format!("/runs/{}", names[1])), 400, "it is no journal");
    assert_refused(ui.get(&format!("/runs/{}", names[2])), 400, "it may have been removed");
    assert_eq!(ui.json(&format!("/runs/{}", names[0]))["run"]["status"], "completed");
}

#[test]
fn it_can_give_no_grant() {
    let project = Project::new();
    project.write("plan.yaml", "version: 2\ntasks: [{id: a, run: 'false'}]");
    let ran = project.run(&["--allow", "run:false"]).exits(1);
    let (ui, resume) = (Ui::start(&project), format!("/runs/{}/resume", name_of(&ran)));
    project.write("plan.yaml", "version: 2\ntasks: [{id: a, run: touch made}]");
    for flags in
        [json!({"allow": ["run:touch"]}), json!({"yes": true}), json!({"config": "a.toml"})]
    {
        assert_refused(ui.post(&resume, flags), 422, "unknown field");
    }
    assert_refused(ui.post(&resume, json!({})), 400, "--allow run:touch");

    // As if the run had come with a cloned project.
    project.write("plan.yaml", "version: 2\ntasks: [{id: a, run: 'false'}]");
    fs::remove_dir_all(project.home.join(".local/state/planbox/runs")).unwrap();
    assert_refused(ui.post(&resume, json!({})), 400, "its remembered flags do not count");
    assert!(!project.root.join("made").exists());
}

#[test]
fn a_running_run_gives_only_the_rows_that_may_have_changed() {
    let (lab, run, id) = start_asking();
    let ui = Ui::start(&lab);
    let path = format!("/runs/{}", ui.json("/runs")[0]["name"].as_str().unwrap());
    assert_eq!(ui.post(&format!("{path}/answer"), json!({"id": id, "text": "red"})).0, 200);
    wait_until("paint has ended", || overview(&lab)["tasks"][2]["status"] == "completed");
    let whole = ui.json(&path);
    let since = |data: &serde_json::Value| {
        format!("{path}?since={}", data["cursor"].to_string().replace('"', "%22"))
    };
    wait_until("activity shows", || ui.json(&since(&whole))["rows"][0]["activity"].is_string());
    let news = ui.json(&since(&whole));
    assert_eq!((news["rows"].as_array().unwrap().len(), &news["row_count"]), (1, &json!(3)));
    assert_has(&news["rows"][0]["activity"], "meet begun go");
    lab.mark("go").wait(run).exits(0);
    assert_eq!(ui.json(&since(&ui.json(&since(&news)))), json!(null));
}

#[test]
fn it_opens_a_browser_and_names_a_port_that_is_taken() {
    let project = Project::new();
    project.script(project.home.join("bin/xdg-open"), "echo \"$1\" > opening; mv opening opened");
    let ui = Ui::start_with(&project, &[]);
    wait_until("the browser starts", || project.root.join("opened").exists());
    assert_eq!(project.read("opened").trim(), ui.address);
    let port = ui.host.rsplit(':').next().unwrap();
    project
        .planbox(&["ui", "--no-open", "--port", port])
        .exits(2)
        .says("choose another with --port");
}
