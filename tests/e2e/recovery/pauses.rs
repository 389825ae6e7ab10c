//! Questions with nobody to ask, budgets, a full disk and `cancel`.

use std::process::Child;

use serde_json::json;

use super::{files, journal, prompts};
use crate::support::model_server::{ModelServer, Reply};
use crate::support::probe::output;
use crate::support::{Project, assert_has, is_alive, wait_until};

#[test]
fn a_question_pauses_only_its_instance_and_each_answer_finds_its_asker() {
    let project = Project::probing(
        "tasks:
          - id: asks
            skill: probe
            foreach: [x, y, x]
            execution_mode: subagents
            parallel_group: all
            inputs: {steps: [ask: 'Name ${item}']}
          - {id: after, skill: mock-emit, inputs: {output: '${asks}'}}
          - {id: beside, skill: mock-emit, inputs: {output: done}}",
    );
    let paused = project.run(&[]).exits(3);
    assert_eq!(paused.task("beside")["status"], "completed");
    assert_eq!(paused.task("after")["status"], "pending");
    let [first, second, third] = [("asks[0]", "one"), ("asks[1]", "two"), ("asks[2]", "three")]
        .map(|(instance, text)| paused.answer(instance, text));

    // A new first item moves every index, and no id.
    project.edit("plan.yaml", "[x, y, x]", "[w, x, y, x]");
    let paused = project.resume(&["--answer", &third, "--answer", &first]).exits(3);
    assert_eq!(paused.result()["questions"].as_array().unwrap().len(), 2);
    assert_eq!(paused.answer("asks[2]", "two"), second);
    let zeroth = paused.answer("asks[0]", "zero");
    let ran = project.resume(&["--answer", &second, "--answer", &zeroth]).exits(0);
    assert_eq!(output(&ran, "after"), json!([["zero"], ["one"], ["two"], ["three"]]));
}

#[test]
fn a_question_holds_up_its_ancestors_and_later_siblings_but_frees_the_lane() {
    let project = Project::probing(
        "defaults: {execution_mode: inline}
tasks:
  - id: parent
    skill: probe
    foreach: [a, b]
    inputs:
      steps:
        - tasks: {tasks: [{id: review, skill: mock-emit, inputs: {output: first}}]}
        - tasks: {tasks: [{id: review, skill: ask, inputs: {question: 'Keep ${item}?'}}]}
  - {id: also_inline, skill: mock-emit, inputs: {output: done}}",
    );
    let paused = project.run(&[]).exits(3);
    assert_eq!(paused.result()["questions"].as_array().unwrap().len(), 1);
    assert_eq!(paused.task("also_inline")["status"], "completed");
    assert_eq!(paused.task("parent")["foreach_instances"][1]["attempts"], json!(null));

    let paused = project.resume(&["--answer", &paused.answer("parent[0]/review", "yes")]).exits(3);
    let ran = project.resume(&["--answer", &paused.answer("parent[1]/review", "no")]).exits(0);
    // Two calls may both have a `review`.
    for (call, text) in [("0/children/1.1", "first"), ("0/children/1.2", "yes")] {
        assert_eq!(ran.read(&format!("runs/parent/{call}/artefacts/review.txt")), text);
    }
    assert_eq!(ran.read("runs/parent/1/children/1.2/artefacts/review.txt"), "no");
}

#[test]
fn a_wrong_answer_is_refused_and_changes_nothing() {
    let project = Project::probing(
        "tasks: [{id: a, skill: probe, inputs: {steps: [choose: [Which, [x, y]]]}}]",
    );
    let paused = project.run(&[]).exits(3);
    let before = files(&paused.workspace());
    for (answer, message) in [
        (paused.answer("a", "z"), "use one of `x`, `y`"),
        ("q123=x".to_owned(), "no open question `q123`"),
        ("x".to_owned(), "write ID=TEXT"),
    ] {
        project.resume(&["--answer", &answer]).exits(2).says(message);
    }
    assert_eq!(files(&paused.workspace()), before);
    let ran = project.resume(&["--answer", &paused.answer("a", "Y")]).exits(0);
    assert_eq!(output(&ran, "a"), json!(["y"]));
}

#[test]
fn what_was_spent_still_counts_against_a_higher_budget() {
    let server = ModelServer::replying([Reply::text("ok").tokens(1000, 10)]);
    let project = Project::probing(
        "tasks:
          - id: a
            skill: probe
            foreach: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, z]
            execution_mode: inline
            inputs: {steps: [agent: '${item}']}",
    );
    project.use_model(&server).run(&["--budget-tokens", "15000"]).exits(3);
    let paid = server.requests().len();
    assert!((1..26).contains(&paid), "{paid}");

    let remembered = project.resume(&[]).exits(3);
    assert_eq!(server.requests().len(), paid);
    assert_eq!(remembered.report()["usage"]["input_tokens"], 1000 * paid);
    let ran = project.resume(&["--budget-tokens", "100000"]).exits(0);
    assert_eq!(ran.report()["usage"]["input_tokens"], 26_000);
    assert_eq!(prompts(&server), Vec::from_iter(('a'..='z').map(String::from)));
}

#[test]
fn a_full_disk_pauses_the_run_and_never_reaches_a_plugin() {
    let large = "x".repeat(200_000);
    let steps = "[read: large.txt, write: ['${workspace}/artefacts/copy.txt', $LAST]]";
    for (task, artefact) in [
        ("skill: read-file, inputs: {path: large.txt}".to_owned(), "a.txt"),
        (format!("skill: probe, inputs: {{steps: {steps}}}"), "copy.txt"),
    ] {
        let project = Project::probing(&format!("tasks: [{{id: a, {task}}}]"));
        // Fills the compile cache, which the limit would also hit.
        project.write("large.txt", &large).planbox(&["check", "plan.yaml"]).exits(0);
        let mut limited = project.program("/bin/sh");
        limited.args([
            "-c",
            "ulimit -f 100; exec \"$0\" run plan.yaml",
            env!("CARGO_BIN_EXE_planbox"),
        ]);
        let paused = project.wait(limited.spawn().unwrap()).exits(3).says("File too large");
        assert_eq!(paused.report()["status"], "paused");
        assert_eq!(paused.task("a")["status"], "pending");

        let ran = project.resume(&[]).exits(0);
        assert_eq!(ran.task("a")["attempts"].as_array().unwrap().len(), 1);
        assert_eq!(ran.read(&format!("artefacts/{artefact}")), large);
    }
}

/// Starts a run whose program waits until the file `go` exists, and gives that program's id.
fn start_waiting(project: &Project) -> (Child, String) {
    let wait = "[ -e go ] || { echo $$ > pid.new; mv pid.new pid; exec sleep 600; }; echo went";
    project.plan("tasks: [{id: a, skill: command, inputs: {argv: [wait]}}]");
    project.script(project.home.join("bin/wait"), wait);
    let child = project.command(&["run", "plan.yaml", "--allow", "run:wait"]).spawn().unwrap();
    wait_until("the program starts", || project.root.join("pid").exists());
    (child, project.read("pid").trim().to_owned())
}

#[test]
fn cancel_stops_a_run_with_its_processes_and_leaves_it_resumable() {
    let project = Project::new();
    let (child, program) = start_waiting(&project);
    project.resume(&[]).exits(2).says("another planbox is running");

    assert_has(project.planbox(&["cancel"]).exits(0).stdout, "planbox resume");
    assert!(!is_alive(&program));
    assert_eq!(project.wait(child).exits(130).report()["reason"], "interrupted");
    assert_has(project.planbox(&["cancel"]).exits(0).stdout, "is not running");
    let ran = project.write("go", "").resume(&[]).exits(0);
    assert_eq!(ran.read("artefacts/a.txt").trim(), "went");
}

#[test]
fn after_a_kill_no_lock_is_stale_and_an_effect_with_no_end_runs_again() {
    let project = Project::new();
    let (mut child, program) = start_waiting(&project);
    child.kill().unwrap();
    child.wait().unwrap();

    let ran = project.write("go", "").resume(&[]).exits(0);
    assert!(!is_alive(&program));
    assert_has(&ran.task("a")["concerns"], "no recorded end, so it ran again");
    let attempts = journal(&ran.workspace()).into_iter().filter(|line| line["event"] == "attempt");
    assert_eq!(attempts.count(), 1);
}
