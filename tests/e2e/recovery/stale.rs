//! No result stands once what it was made from has changed, or else the user is told.

use std::fs;

use serde_json::json;

use super::{journal, prompts, shouting_model};
use crate::support::model_server::Protocol;
use crate::support::probe::{component_bytes, install_with, output};
use crate::support::{Project, Ran, assert_has, wait_until};

impl Ran {
    #[track_caller]
    fn says_no(self, part: &str) -> Self {
        assert!(!self.stderr.contains(part), "{part:?} is in:\n{}", self.stderr);
        self
    }
}

#[test]
fn what_depends_on_a_task_that_ran_again_runs_again() {
    let project = Project::probing(
        "tasks:
          - {id: a, skill: write-file, inputs: {path: f, content: good}}
          - {id: t, skill: command, depends_on: [a], inputs: {argv: [grep, good, f]}}
          - {id: by_ref, skill: command, inputs: {argv: [grep, good, '${a.path}']}}
          - {id: wait, skill: probe, depends_on: [t, by_ref], inputs: {steps: [ask: Go]}}",
    );
    let paused = project.run(&["--allow", "write:f", "--allow", "run:grep"]).exits(3);
    // The same length, so that the output of `a` stays the same.
    project.edit("plan.yaml", "content: good", "content: evil");
    let ran = project.resume(&["--answer", &paused.answer("wait", "y")]).exits(1);
    assert_eq!(ran.result()["failed_task_ids"], json!(["t", "by_ref"]));
    ran.says("t: it depends on `a`, which ran again");
}

#[test]
fn a_dependent_still_runs_again_when_its_turn_comes_in_a_later_launch() {
    let project = Project::probing(
        "tasks:
          - {id: a, skill: mock-emit, inputs: {output: one}}
          - {id: t, skill: probe, depends_on: [a], inputs: {steps: [stat: f]}}",
    );
    project.run(&[]).exits(0);
    project.edit("plan.yaml", "one", "two").write("f", "abc").resume(&["--only", "a"]).exits(0);
    let ran = project.resume(&["--only", "a", "--only", "t"]).exits(0);
    assert_eq!(output(&ran, "t"), json!([3]));
    project.resume(&[]).exits(0).says_no("ran again");
}

#[test]
fn a_mended_file_is_read_again() {
    let project = Project::with_plan(
        "tasks:
          - {id: source, skill: read-file, inputs: {path: page.j2}}
          - {id: page, skill: template, inputs: {template: '${source}', values: {name: Ann}}}",
    );
    project.write("page.j2", "Hello {{ name").run(&[]).exits(1);
    project.resume(&[]).exits(1).says_no("has changed");
    let ran = project.write("page.j2", "Hello {{ name }}").resume(&[]).exits(0);
    assert_eq!(ran.says("source: page.j2 has changed").read("artefacts/page.txt"), "Hello Ann");
}

#[test]
fn a_paused_instance_does_not_go_on_with_what_a_file_used_to_hold() {
    let project =
        Project::probing("tasks: [{id: a, skill: probe, inputs: {steps: [read: f, ask: Ready]}}]");
    let answer = project.write("f", "old").run(&[]).exits(3).answer("a", "y");
    let ran = project.write("f", "new").resume(&["--answer", &answer]).exits(0);
    assert_eq!(output(&ran, "a"), json!(["new", "y"]));
}

#[test]
fn an_edit_is_remembered_until_its_reader_has_run() {
    let project = Project::probing(
        "tasks:
          - {id: other, skill: mock-emit, inputs: {output: x}}
          - {id: reads, skill: probe, inputs: {steps: [read: f, read: missing]}}",
    );
    project.write("f", "old").run(&[]).exits(0);
    project.write("missing", "here").resume(&["--only", "other"]).exits(0);
    let ran = project.resume(&["--only", "reads"]).exits(0);
    assert_eq!(output(&ran, "reads"), json!(["old", "here"]));
}

#[test]
fn a_file_or_folder_under_reuse_counts_on_resume() {
    let project = Project::probing(
        "tasks: [{id: a, skill: probe, reuse: {files: [src]}, inputs: {steps: [glob: 'src/**/*.c']}}]",
    );
    project.write("src/a.c", "1").run(&[]).exits(0);
    project.write("src/a.c", "2").resume(&[]).exits(0).says("a: src/a.c has changed");
    let ran = project.write("src/deep/b.c", "3").resume(&[]).exits(0);
    assert_eq!(output(&ran, "a"), json!([["src/a.c", "src/deep/b.c"]]));
    project.resume(&[]).exits(0).says_no("has changed");
}

#[test]
fn the_runs_own_edits_never_count() {
    let project = Project::probing(
        "tasks:
          - {id: reads, skill: probe, inputs: {steps: [read: f, read: g]}}
          - {id: edits, skill: probe, depends_on: [reads], inputs: {steps: [write: [f, new], run: [cp, f, g]]}}",
    );
    project.write("f", "old").write("g", "old");
    project.run(&["--allow", "write:f", "--allow", "run:cp"]).exits(0);
    for _ in 0..2 {
        let ran = project.resume(&[]).exits(0).says_no("has changed");
        assert_eq!(output(&ran, "reads"), json!(["old", "old"]));
    }
}

#[test]
fn paid_work_is_only_named_and_runs_again_with_redo() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks:
          - {id: paid, skill: probe, inputs: {steps: [read: f, agent: $LAST]}}
          - {id: next, skill: mock-emit, inputs: {output: '${paid}'}}",
    );
    project.write("f", "old").use_model(&server).run(&[]).exits(0);
    let ran = project.write("f", "new").resume(&[]).exits(0);
    ran.says("f has changed since `paid` used it").says("--redo paid");
    assert_eq!(prompts(&server), ["old"]);

    let ran = project.resume(&["--redo", "paid"]).exits(0);
    assert_eq!(output(&ran, "next"), json!(["new", "NEW"]));
    project.resume(&[]).exits(0);
    assert_eq!(prompts(&server), ["new", "old"]);
    project.resume(&["--redo", "pad"]).exits(2).says("did you mean `paid`");
}

#[test]
fn redo_takes_one_instance_and_never_reuses_it() {
    let server = shouting_model();
    let project = Project::probing(
        "tasks: [{id: a, skill: probe, foreach: [x, y], inputs: {steps: [agent: '${item}']}}]",
    );
    project.use_model(&server).run(&["--mode", "inline"]).exits(0);
    project.run(&["--mode", "inline", "--reuse", "last"]).exits(0);
    project.resume(&["--redo", "a[1]"]).exits(0);
    assert_eq!(prompts(&server), ["x", "y", "y"]);
}

#[test]
fn after_a_kill_an_edited_file_is_only_named() {
    let project = Project::probing(
        "tasks:
          - {id: reads, skill: probe, inputs: {steps: [read: own, read: f]}}
          - {id: edits, skill: probe, depends_on: [reads], inputs: {steps: [write: [own, new]]}}
          - {id: waits, skill: probe, depends_on: [edits], inputs: {steps: [sleep_ms: 600000]}}",
    );
    project.write("f", "old").write("own", "old");
    let run = ["run", "plan.yaml", "--workspace", "run", "--allow", "write:own"];
    let mut child = project.command(&run).spawn().unwrap();
    let ended = || {
        journal(&project.root.join("run"))
            .into_iter()
            .filter(|it| it["event"] == "instance_ended")
            .count()
    };
    wait_until("two instances have ended", || ended() == 2);
    child.kill().unwrap();
    project.wait(child);

    project.write("f", "new").edit("plan.yaml", "600000", "0");
    let ran = project.resume(&["run"]).exits(0).says("f has changed since `reads` used it");
    assert_eq!(output(&ran.says_no("own has changed"), "reads"), json!(["old", "old"]));
}

#[test]
fn a_helper_looks_again_after_a_failure_or_an_edit() {
    let project = Project::probing(
        "inputs: {steps: [stat: f, read: f, must]}
tasks: [{id: a, skill: mock-emit, inputs: {output: '${inputs.steps | probe}'}}]",
    );
    project.run(&[]).exits(1);
    assert_eq!(output(&project.write("f", "one").resume(&[]).exits(0), "a"), json!([3, "one"]));
    assert_eq!(output(&project.write("f", "four").resume(&[]).exits(0), "a"), json!([4, "four"]));
}

fn is_reused(project: &Project) -> bool {
    project.run(&["--reuse", "last"]).exits(0).task("a")["reused_from"].is_string()
}

#[test]
fn reuse_notices_a_change_within_a_folder_and_trusts_no_entry_that_matches_nothing() {
    let project = Project::with_plan(
        "tasks: [{id: a, skill: command, reuse: {files: [src]}, inputs: {argv: [echo, hi]}}]",
    );
    project.configure("allow = ['run:echo']").write("src/deep/a.c", "1").run(&[]).exits(0);
    assert!(is_reused(&project));
    assert!(!is_reused(project.write("src/deep/a.c", "2")));

    let ran = project.edit("plan.yaml", "[src]", "[src, 'scr/**']").run(&[]).exits(0);
    assert_has(&ran.task("a")["concerns"][0], "`scr/**` under its task's `reuse` matches no file");
    assert!(!is_reused(&project));
}

#[test]
fn reuse_notices_another_address_and_another_agent_loop() {
    let (first, second) = (shouting_model(), shouting_model());
    let project = Project::probing("tasks: [{id: a, skill: probe, inputs: {steps: [agent: hi]}}]");
    project.use_model(&first).run(&[]).exits(0);
    assert!(is_reused(&project));
    project.configure(&format!("allow = ['agent']\n{}", second.tier("sonnet", Protocol::Chat)));
    assert!(!is_reused(&project));
    assert!(is_reused(&project));

    install_with(&project, "plugins/loop", "probe", "[skills.agent-loop]");
    let ran = project.run(&["--reuse", "last"]).exits(0).says("its skill agent-loop has changed");
    assert_eq!(output(&ran, "a"), json!(["[]"]));
}

#[test]
fn a_plugin_that_takes_a_built_ins_place_is_a_change() {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {output: x}}]");
    project.run(&[]).exits(0);
    project.write("plugins/own/plugin.wasm", component_bytes("probe"));
    project.write("plugins/own/plugin.toml", "manifest_version = 1\n[skills.mock-emit]");
    project.resume(&[]).exits(0).says("a: its skill mock-emit has changed");
    fs::remove_dir_all(project.root.join("plugins")).unwrap();
    assert_eq!(project.resume(&[]).exits(0).read("artefacts/a.txt"), "x");
}
