//! No key, granted variable or secret file is stored, and other runs cannot be read.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::files;
use crate::support::Project;
use crate::support::model_server::{KEY, KEY_VARIABLE, ModelServer, Protocol, Reply};
use crate::support::probe::output;

const TOKEN: &str = "tok-\"93b1e7\"-secret";
const PASSWORD: &str = "PASSWORD=correct-horse-battery";

#[test]
fn secrets_are_recorded_by_name_and_read_again_on_resume() {
    let server = ModelServer::start(|request| Reply::text(format!("{} {KEY}", request.prompt)));
    let mut project = Project::probing(
        "tasks:
          - id: a
            skill: probe
            inputs:
              steps:
                - env: TOKEN
                - agent: $LAST
                - env: TOKEN
                - run: [echo, $LAST]
                - write: ['${workspace}/artefacts/copy.txt', $LAST]
                - env: TOKEN
                - log: $LAST
                - env: TOKEN
                - concern: $LAST
                - env: TOKEN
                - ask: Is it $LAST
                - env: TOKEN
                - write: [out, $LAST]
          - id: b
            skill: mock-emit
            inputs: {output: fine}
            expected_output_schema: probe
            schema_context: {steps: [read: .env, run: [echo, $LAST]]}",
    );
    let grants = "allow = ['agent', 'env:TOKEN', 'read:.env', 'run:echo', 'write:out']";
    project.configure(&format!("{grants}\n{}", server.tier("sonnet", Protocol::Anthropic)));
    project.write(".env", PASSWORD);
    project.set_variable("TOKEN", TOKEN).set_variable(KEY_VARIABLE, KEY);
    let paused = project.run(&[]).exits(3);
    let ran = project.resume(&["--answer", &paused.answer("a", "y")]).exits(0);

    assert_eq!(project.read("out"), TOKEN);
    assert_eq!(server.requests().len(), 1);
    assert_eq!(output(&ran, "a")[0], "[secret TOKEN in JSON]");
    let shown = [&paused, &ran].map(|ran| format!("{}{}", ran.stdout, ran.stderr));
    for text in files(&ran.workspace()).values().chain(&shown) {
        for secret in ["93b1e7", KEY, "correct-horse"] {
            assert!(!text.contains(secret), "{secret} is in:\n{text}");
        }
    }
}

#[test]
fn a_workspace_is_its_owners_and_does_not_exist_for_later_runs() {
    let project = Project::probing("tasks: [{id: a, skill: mock-emit, inputs: {output: x}}]");
    let earlier = project.run(&["--workspace", "earlier"]).exits(0).workspace();
    assert_eq!(earlier.metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let steps = "[read: earlier/artefacts/a.txt, stat: earlier/report.yaml, glob: '**/a.txt']";
    project.plan(&format!("tasks: [{{id: b, skill: probe, inputs: {{steps: {steps}}}}}]"));
    let hidden = output(&project.run(&[]).exits(0), "b");
    assert_eq!(json!([hidden[0]["error"], hidden[1], hidden[2]]), json!(["not-found", null, []]));
    let named = output(&project.run(&["--allow", "read:earlier/**"]).exits(0), "b");
    assert_eq!(json!([named[0], named[2]]), json!(["x", ["earlier/artefacts/a.txt"]]));
}
