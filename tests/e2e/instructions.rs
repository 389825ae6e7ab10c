//! `AGENTS.md` and `CLAUDE.md`, as the agent loop gets them.

use std::os::unix::fs::symlink;

use serde_json::json;

use crate::support::model_server::{ModelServer, Reply};
use crate::support::{Project, assert_has};

fn project(plan: &str) -> (Project, ModelServer) {
    let (project, server) = (Project::new(), ModelServer::start(|_| Reply::text("Done.")));
    project.use_model(&server).write("plan.yaml", format!("version: 2\n{plan}"));
    project.write("AGENTS.md", "Use tabs.\nBe brief.\n");
    (project, server)
}

/// The first line of each prompt whose agent was told to use tabs.
fn told(server: &ModelServer) -> Vec<String> {
    let requests = server.requests().into_iter().filter(|it| it.system.contains("Use tabs."));
    let mut told = Vec::from_iter(requests.map(|it| it.prompt.lines().next().unwrap().to_owned()));
    told.sort();
    told
}

#[test]
fn each_text_is_given_once_however_it_is_saved() {
    let (project, server) = project("tasks: [{id: a, prompt: Go}]");
    project.write("CLAUDE.md", "\u{feff}Use tabs.\r\nBe brief.\r\n").run(&[]).exits(0);
    std::fs::remove_file(project.root.join("CLAUDE.md")).unwrap();
    project.write("claude.md", "Sign off.").run(&[]).exits(0);
    let [same, other] = server.requests().try_into().unwrap();
    assert_eq!(same.system.matches("Use tabs.").count(), 1);
    assert_has(&other.system, "AGENTS.md:\n\nUse tabs.\nBe brief.");
    assert_has(&other.system, "claude.md:\n\nSign off.");
}

#[test]
fn a_task_a_group_and_an_agent_with_no_tools_leave_them_out() {
    let (project, server) = project(
        "tasks:
  - {id: a, prompt: plain}
  - {id: b, prompt: declined, project_instructions: false}
  - {id: c, prompt: no tools, inputs: {tools: []}}
  - id: d
    project_instructions: false
    tasks: [{id: e, prompt: inherited}, {id: f, prompt: own, project_instructions: true}]",
    );
    project.run(&[]).exits(0);
    assert_eq!((told(&server), server.requests().len()), (vec!["own".into(), "plain".into()], 5));
}

#[test]
fn a_judge_is_not_given_them() {
    let (project, server) = project(
        "tasks:
  - id: a
    prompt: work
    retry_on_validation_fail: 0
    expected_output_schema: judge
    schema_context: {rubric: It is good.}",
    );
    project.run(&[]).exits(1);
    assert!(server.requests().len() > 1);
    assert_eq!(told(&server), ["work"]);
}

#[test]
fn a_link_to_a_secret_or_out_of_the_project_is_not_followed() {
    for target in [".env", "../outside/notes.md"] {
        let (project, server) = project("tasks: [{id: a, prompt: Go}]");
        project.write(target, "TOKEN=hunter2hunter2");
        symlink(target, project.root.join("CLAUDE.md")).unwrap();
        let ran = project.run(&["--allow", "read:.env"]).exits(0);
        assert_has(&ran.task("a")["concerns"][0], "was not given CLAUDE.md");
        assert!(!server.requests()[0].body.to_string().contains("hunter2"));
    }
}

#[test]
fn reuse_runs_an_agent_again_once_they_change_and_replay_does_not_mind() {
    let (project, server) = project(
        "tasks: [{id: a, prompt: told}, {id: b, prompt: untold, project_instructions: false}]",
    );
    project.run(&[]).exits(0);
    project.run(&["--reuse", "last"]).exits(0);
    assert_eq!(server.requests().len(), 2);
    project.write("AGENTS.md", "Use tabs. Always.").planbox(&["replay", "last"]).exits(0);
    let ran = project.run(&["--reuse", "last"]).exits(0);
    assert_eq!((told(&server).len(), server.requests().len()), (2, 3));
    assert_eq!(ran.task("a")["reused_from"], json!(null));
}
