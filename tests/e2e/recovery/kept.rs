//! The workspaces in `tests/recorded`, which earlier releases wrote, still open whole.

use serde_json::json;

use super::{copy, prompts, shouting_model};
use crate::support::probe::output;
use crate::support::{Project, repository};

#[test]
fn a_paused_run_of_format_1_replays_resumes_and_is_reused() {
    let (project, recorded) = (Project::new(), repository().join("tests/recorded/1/project"));
    copy(&recorded, &project, &project.root);
    // Its own copy of the plugin, since one that has changed would run again.
    project
        .write("plugins/probe.wasm", std::fs::read(recorded.join("plugins/probe.wasm")).unwrap());
    assert_eq!(project.planbox(&["replay", "run"]).exits(0).result()["status"], "same");

    // Nothing is granted and no model is set up, so all but the answer comes from the record.
    let answer = project.resume(&["run"]).exits(3).answer("parent", "yes");
    let ran = project.resume(&["run", "--answer", &answer]).exits(0);
    let notes = project.read("notes.txt");
    assert_eq!(ran.read("artefacts/study/1.txt"), json!([notes, null, "b\n", "done"]).to_string());
    assert_eq!(ran.read("artefacts/copy-a.txt"), notes);
    assert_eq!(ran.task("flaky")["attempts"][0]["failure"], "crash");
    let child = json!({ "status": "completed", "outputs": { "child": [notes.len()] } });
    assert_eq!(output(&ran, "parent"), json!([child, "yes"]));

    let reused = project.run(&["--reuse", "run", "--only", "flaky"]).exits(0);
    assert_eq!(reused.task("flaky")["reused_from"], ran.workspace().to_str().unwrap());
}

#[test]
fn a_prompt_plan_that_the_first_release_paused_repeats_no_finished_task() {
    let (project, server) = (Project::new(), shouting_model());
    copy(&repository().join("tests/recorded/1/prompts"), &project, &project.root);
    let paused = project.use_model(&server).resume(&["run"]).exits(3);
    let ran = project.resume(&["run", "--answer", &paused.answer("approve", "yes")]).exits(0);

    let asked = prompts(&server);
    assert_eq!(asked.len(), 1, "{asked:?}");
    assert!(asked[0].contains("Publish"), "{asked:?}");
    assert!(!paused.stderr.contains("changed") && !ran.stderr.contains("changed"));
    assert_eq!(ran.read("artefacts/titles/1.txt").trim(), "recorded reply");
}
