//! The shortest way through the engine.

use serde_json::json;

use crate::support::{Project, yaml};

#[test]
fn later_tasks_receive_an_output_verbatim() {
    let ran = Project::with_plan(
        r#"
        tasks:
          - {id: one, skill: mock-emit, inputs: {output: "a ${b}\n  c"}}
          - {id: two, skill: mock-emit, inputs: {got: "${one}"}}
          - {id: three, skill: mock-emit, inputs: {got: "${one.output}"}}
        "#,
    )
    .run(&[])
    .exits(0);

    assert_eq!(ran.report()["status"], "completed");
    for id in ["one", "two", "three"] {
        assert_eq!(ran.task(id)["status"], "completed");
        assert_eq!(ran.task(id)["artefact_path"], format!("artefacts/{id}.txt"));
    }
    assert_eq!(ran.read("artefacts/one.txt"), "a ${b}\n  c");
    assert_eq!(yaml(&ran.read("runs/one/return.json")), json!({"output": "a ${b}\n  c"}));
    for id in ["two", "three"] {
        assert_eq!(yaml(&ran.read(&format!("artefacts/{id}.txt"))), json!({"got": "a ${b}\n  c"}));
    }
}
