//! Which run `last` stands for.

use std::path::Path;

use planbox::{Event, Runner, Status};
use serde_json::json;

use crate::support::mcp_client::McpClient;
use crate::support::model_server::{ModelServer, Protocol, Reply};
use crate::support::{Project, Ran, assert_has};

const ASKING: &str = "tasks:
  - {id: first, skill: mock-emit, inputs: {output: x}}
  - {id: go, skill: ask, depends_on: [first], inputs: {question: Go?}}";

fn name(ran: &Ran) -> String {
    ran.workspace().file_name().unwrap().to_str().unwrap().to_owned()
}

/// A call, another plan with the same name, and a refused run of the plan itself.
fn other_runs(project: &Project) {
    project.planbox(&["call", "mock-emit", "-i", "output=x"]).exits(0);
    let other = "{name: test, version: 1, project_root: ., \
                 tasks: [{id: a, skill: mock-emit, inputs: {output: x}}]}";
    project.write("other.yaml", other).planbox(&["run", "other.yaml"]).exits(0);
    project.run(&["--only", "unknown"]).exits(2);
}

#[test]
fn reuse_takes_this_plans_newest_run_that_has_results() {
    let project = Project::with_plan("tasks: [{id: a, skill: prompt, inputs: {prompt: hello}}]");
    let server = ModelServer::replying([Reply::text("HELLO").tokens(100, 10)]);
    project.configure(&format!("allow = ['agent']\n{}", server.tier("sonnet", Protocol::Chat)));
    let first = project.run(&["--reuse", "last"]).exits(0).says("nothing is reused");
    other_runs(&project);
    let taken = format!("reusing .pharaoh/runs/{} (", name(&first));
    project.planbox(&["check", "plan.yaml", "--reuse", "last"]).exits(0).says(&taken);
    let second = project.run(&["--reuse", "last"]).exits(0).says(&taken);

    other_runs(&project);
    let client = McpClient::start(&project, &[]);
    let started = client.call("start", json!({ "plan": "plan.yaml", "reuse": "last" }));
    let ended = client.follow(&started["run"]);
    assert_eq!(ended["status"], "completed");
    assert_has(&ended["notes"], &format!("reusing .pharaoh/runs/{} (", name(&second)));

    std::fs::rename(project.root.join("plan.yaml"), project.root.join("renamed.yaml")).unwrap();
    project.planbox(&["run", "renamed.yaml", "--reuse", "last"]).exits(0);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn resume_takes_the_newest_unfinished_run() {
    let project = Project::with_plan(ASKING);
    let (older, newer) = (project.run(&[]).exits(3), project.run(&[]).exits(3));
    other_runs(&project);
    for paused in [newer, older] {
        let taken = format!("resuming .pharaoh/runs/{} (the newest unfinished run)", name(&paused));
        let answer = project.resume(&[]).exits(3).says(&taken).answer("go", "yes");
        assert_eq!(project.resume(&["--answer", &answer]).exits(0).workspace(), paused.workspace());
    }
    project.resume(&[]).exits(0).says("no run is unfinished");
}

#[test]
fn so_do_the_server_and_the_api() {
    let project = Project::with_plan(ASKING);
    let (older, newer) = (project.run(&[]).exits(3), project.run(&[]).exits(3));
    other_runs(&project);
    let question = |ran: &Ran| ran.result()["questions"][0]["id"].as_str().unwrap().to_owned();

    let client = McpClient::start(&project, &[]);
    let answer = json!({ "run": "last", "question": question(&newer), "answer": "yes" });
    let answered = client.call("answer", answer);
    assert_eq!(answered["run"], name(&newer));
    assert_eq!(client.follow(&answered["run"])["status"], "completed");

    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/planbox");
    std::os::unix::fs::symlink(cache, project.home.join("cache")).unwrap();
    let runner = Runner::resume("last").project_root(&project.root).home(&project.home);
    let mut run =
        runner.environment([("LANG", "C")]).answer(question(&older), "yes").start().unwrap();
    let notice =
        run.find_map(|it| if let Event::Notice { text, .. } = it { Some(text) } else { None });
    assert_has(notice.unwrap(), &format!("{} (the newest unfinished run)", name(&older)));
    assert_eq!(run.wait().unwrap().status, Status::Completed);
}
