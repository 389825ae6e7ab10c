//! The workspaces in `tests/recorded`, which earlier releases wrote, still open whole.

use serde_json::json;

use super::{copy, journal, prompts, shouting_model};
use crate::support::probe::output;
use crate::support::{Project, assert_has, repository};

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

#[test]
fn searches_that_the_first_release_recorded_step_by_step_replay_the_same() {
    let project = Project::new();
    copy(&repository().join("tests/recorded/1/searches"), &project, &project.root);
    // So that the answers can only come from the record.
    std::fs::remove_dir_all(project.root.join("src")).unwrap();
    assert_eq!(project.planbox(&["replay", "run"]).exits(0).result()["status"], "same");
}

/// Each was paused at a question, with all its other work done. See tests/recorded/1.1/README.md.
#[test]
fn runs_with_each_feature_of_plan_version_2_show_replay_and_resume() {
    for name in ["flow", "tools", "workers"] {
        let project = Project::new();
        let recorded = repository().join("tests/recorded/1.1").join(name);
        project.sh(&format!("cp -R '{}/.' .", recorded.display()));
        project.configure(&project.read("settings.toml"));
        project.planbox(&["show", "run", "--html", "page.html"]).exits(0);
        assert_eq!(project.planbox(&["replay", "run"]).exits(0).result()["status"], "same");
        assert_has(project.planbox(&["diff", "run"]).exits(0).stdout, "+edited");

        let answer = project.resume(&["run", "--local"]).exits(3).answer("end", "yes");
        let ran = project.resume(&["run", "--answer", &answer]).exits(0);
        assert_eq!(
            ran.result()["outputs"],
            json!({ "answer": "yes", "edited": ["a.txt", "b.txt"] })
        );
        let launches = journal(&ran.workspace()).into_iter().filter(|it| it["event"] == "effect");
        let before =
            journal(&recorded.join("run")).into_iter().filter(|it| it["event"] == "effect");
        assert_eq!(launches.count(), before.count() + 1, "{name} did more than take the answer");
    }
}
