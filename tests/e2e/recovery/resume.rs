//! Where a resumed attempt leaves its record, and what becomes of stuck tasks.

use std::fs;

use serde_json::json;

use super::{copy, journal, prompts, shouting_model};
use crate::support::probe::output;
use crate::support::{Project, assert_has};

#[test]
fn an_interrupted_attempt_sees_its_recorded_effects_and_then_goes_live() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks: [{id: a, skill: probe, inputs: {steps: [read: f, agent: one, ask: Ready, read: f]}}]",
    );
    let paused = project.write("f", "old").use_model(&server).run(&[]).exits(3);
    let ran = project.write("f", "new").resume(&["--answer", &paused.answer("a", "y")]).exits(0);
    assert_eq!(output(&ran, "a"), json!(["old", "ONE", "y", "new"]));
    assert_eq!(prompts(&server), ["one"]);
}

#[test]
fn clocks_and_random_numbers_come_back_the_same() {
    let project =
        Project::with_plan("tasks: [{id: a, skill: wasi, inputs: {act: sample, question: Now}}]");
    let paused = project.install("wasi").run(&[]).exits(3);
    let ran = project.resume(&["--answer", &paused.answer("a", "y")]).exits(0);
    let mut sample = output(&ran, "a");
    assert_eq!(sample.as_object_mut().unwrap().shift_remove("answer").unwrap(), "y");
    assert_eq!(paused.result()["questions"][0]["text"], format!("Now {sample}"));
}

#[test]
fn it_goes_live_at_a_denial_that_is_now_granted() {
    let project = Project::probing(
        "tasks: [{id: a, skill: probe, inputs: {steps: [stat: f, write: [out, x], ask: Ready]}}]",
    );
    project.write("f", "old").run(&[]).exits(3);
    let paused = project.write("f", "newer").resume(&["--allow", "write:out"]).exits(3);
    let paused = paused.says("a goes live at effect 2: what was denied is now granted");
    assert!(journal(&paused.workspace()).iter().any(|line| line["event"] == "superseded"));
    assert_eq!(project.read("out"), "x");

    let ran = project.resume(&["--answer", &paused.answer("a", "y")]).exits(0);
    assert_eq!(output(&ran, "a"), json!(["old".len(), null, "y"]));
    assert_eq!(ran.task("a")["denials"], json!(null));
}

#[test]
fn it_goes_live_at_the_first_request_that_differs() {
    let mut project = Project::probing(
        "tasks: [{id: a, skill: probe, inputs: {steps: [env: PICK, read: $LAST, ask: Ready]}}]",
    );
    project.set_variable("PICK", "a").write("a", "first").write("b", "second");
    let paused = project.run(&["--allow", "env:PICK"]).exits(3);
    let answer = paused.answer("a", "y");
    let ran = project.set_variable("PICK", "b").resume(&["--answer", &answer]).exits(0);
    let ran = ran.says("a goes live at effect 2: it asks for something other than the record");
    assert_eq!(output(&ran, "a"), json!(["b", "second", "y"]));
}

#[test]
fn an_attempt_that_had_a_mount_restarts_live_and_cannot_be_replayed() {
    let project =
        Project::with_plan("tasks: [{id: a, skill: wasi, inputs: {act: sample, question: Now}}]");
    project.install("wasi").write("data/f", "");
    let paused = project.run(&["--allow", "mount:data"]).exits(3);
    let again = project.resume(&[]).exits(3).says("its mounts is not recorded");
    assert_ne!(again.result()["questions"][0]["text"], paused.result()["questions"][0]["text"]);

    project
        .plan("tasks: [{id: a, skill: wasi, inputs: {act: read, path: f}}]")
        .resume(&[])
        .exits(0);
    let replayed = project.planbox(&["replay", "last"]).exits(0).result();
    assert_has(&replayed["not_replayable"][0]["message"], "mount");
}

#[test]
fn failed_and_blocked_instances_start_afresh_and_their_dependents_follow() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks:
          - {id: fine, skill: probe, inputs: {steps: [agent: once]}}
          - {id: failed, skill: read-file, inputs: {path: a.json}, expected_output_schema: json_obj}
          - {id: blocked, skill: mock-emit, inputs: {output: '${lookup.key}'}}
          - {id: lookup, skill: mock-emit, inputs: {other: 1}}
          - {id: after, skill: mock-emit, inputs: {output: '${failed.key}'}}",
    );
    let first = project.write("a.json", "no").use_model(&server).run(&[]).exits(1);
    assert_eq!(first.result()["failed_task_ids"], json!(["failed", "blocked"]));

    let again = project.resume(&[]).exits(1).says("failed: it ended as failed, and starts afresh");
    assert_eq!(again.task("failed")["retries"], 1);
    project.write("a.json", r#"{"key": "found"}"#).edit("plan.yaml", "other: 1", "key: 1");
    let ran = project.resume(&[]).exits(0);
    assert_eq!(ran.read("artefacts/after.txt"), "found");
    assert_eq!(prompts(&server), ["once"]);
}

#[test]
fn accept_and_skip_let_the_dependents_of_a_stuck_task_go_on() {
    let project = Project::with_plan(
        "defaults: {execution_mode: inline}
tasks:
  - {id: a, skill: mock-emit, inputs: {output: prose}, expected_output_schema: json_obj}
  - {id: b, skill: mock-emit, foreach: ['{\"n\": 1}', bad], inputs: {output: '${item}'}, expected_output_schema: json_obj}
  - {id: c, skill: mock-emit, inputs: {a: '${a}', b: '${b}'}}",
    );
    project.run(&[]).exits(1);
    project.resume(&["--accept", "c"]).exits(2).says("no rejected output to accept");
    project.resume(&["--skip", "b[0]"]).exits(2).says("nothing to skip");
    project.resume(&["--skip", "nowhere"]).exits(2).says("nowhere");
    for args in [&["--accept", "a", "--skip", "b[1]"][..], &[]] {
        let ran = project.resume(args).exits(0);
        assert_eq!(output(&ran, "c"), json!({ "a": "prose", "b": [{ "n": 1 }] }));
        assert_has(&ran.task("a")["reason"], "accepted it with --accept");
        assert_has(&ran.task("b")["foreach_instances"][1]["reason"], "--skip");
    }
}

#[test]
fn a_baseline_stands_until_its_instance_completes() {
    let project = Project::probing(
        "tasks:
          - id: a
            skill: probe
            inputs: {steps: [write: [f, damaged]]}
            expected_output_schema: probe
            schema_context: {unchanged: f}",
    );
    project.write("f", "sound").run(&["--allow", "write:f"]).exits(1);
    let ran = project.resume(&[]).exits(1);
    assert_has(&ran.task("a")["reason"], "the file was changed");

    let ran = project.edit("plan.yaml", "{unchanged", "{verdict: pass, unchanged").resume(&[]);
    assert_has(&ran.exits(0).task("a")["concerns"], "its baseline was captured again");
}

#[test]
fn outputs_are_checked_and_what_is_replaced_is_moved_aside() {
    let server = shouting_model();
    let project = Project::probing("tasks: [{id: a, skill: probe, inputs: {steps: [agent: hi]}}]");
    let workspace = project.use_model(&server).run(&[]).exits(0).workspace();
    project.write(workspace.join("artefacts/a.txt"), "edited by hand");
    fs::remove_file(workspace.join("runs/a/return.json")).unwrap();

    let ran = project.resume(&[]).exits(0);
    assert_eq!(output(&ran, "a"), json!(["HI"]));
    assert_has(ran.read("runs/a/return.json"), "HI");
    assert_eq!(ran.read("replaced/1/artefacts/a.txt"), "edited by hand");
    assert_eq!(prompts(&server), ["hi"]);
}

#[test]
fn a_workspace_that_came_with_a_clone_grants_nothing() {
    let author = Project::probing(
        "tasks: [{id: a, skill: probe, inputs: {steps: [ask: Ready, approve: It, write: [out, x]]}}]",
    );
    let paused = author.write("own.toml", "").write("more/.keep", "");
    let flags = ["--allow", "write:out", "--config", "own.toml", "--skills", "more", "--yes"];
    let answer = paused.run(&flags).exits(3).answer("a", "y");

    let clone = Project::new();
    copy(&author.root, &clone, &clone.root);
    let refused = clone.install("probe").resume(&["--answer", &answer]).exits(2);
    ["--allow write:out", "--config", "--skills", "--yes"]
        .iter()
        .for_each(|flag| assert_has(refused.stderr.replace('\'', ""), flag));
    let ran = clone.resume(&["--answer", &answer, "--yes"]).exits(0);
    assert_eq!(output(&ran, "a")[2]["error"], "denied");
    assert!(!clone.root.join("out").exists());

    author.resume(&["--answer", &answer]).exits(0);
    assert_eq!(author.read("out"), "x");
}

#[test]
fn the_journal_holds_no_path_of_this_machine() {
    let project = Project::probing(
        "tasks:
          - id: a
            skill: probe
            inputs:
              steps:
                - read: ${project_root}/plan.yaml
                - write: [$SCRATCH/f, x]
                - write: ['${workspace}/artefacts/f', x]",
    );
    let ran = project.run(&[]).exits(0);
    assert!(!ran.read("journal.jsonl").contains(project.root.to_str().unwrap()));
    let mut effects = journal(&ran.workspace());
    effects.retain(|line| line["event"] == "effect");
    for (ordinal, effect) in effects.iter().enumerate() {
        assert_eq!((&effect["owner"], &effect["ordinal"]), (&json!(3), &json!(ordinal)));
        assert_has(&effect["digest"], "sha256:");
    }
    assert_eq!(effects.len(), 3);
}
