//! A plugin that needs the work tree to itself keeps other such runs out.

use std::process::Child;

use serde_json::json;

use crate::support::probe::{install_with, output};
use crate::support::{Project, is_alive, wait_until};

const MANIFEST: &str = "[skills.probe]\nrequests = ['run:*', 'read:*']\nexclusive_work_tree = true
[skills.modest-probe]";

/// A work tree with the plugin at its top and in `sub/`, and a plan in each.
fn work_tree(first: &str, second: &str) -> Project {
    let project = Project::with_plan(&format!("tasks: [{{id: a, {first}}}]"));
    let plan =
        format!("{{name: second, version: 1, project_root: ., tasks: [{{id: b, {second}}}]}}");
    project.write(".git/HEAD", "").write("sub/plan.yaml", plan).configure("allow = ['run:wait']");
    install_with(&project, "plugins/probe", "probe", MANIFEST);
    install_with(&project, "sub/plugins/probe", "probe", MANIFEST);
    project
}

/// Starts a run that holds the work tree until `go` exists, and gives its program's id.
fn held(second: &str) -> (Project, Child, String) {
    let project = work_tree("skill: probe, inputs: {steps: [run: [wait]]}", second);
    let wait = "echo $$ > pid.new; mv pid.new pid; until [ -e go ]; do sleep 0.02; done";
    project.script(project.home.join("bin/wait"), wait);
    let first = project.command(&["run", "plan.yaml", "--workspace", "first"]).spawn().unwrap();
    wait_until("the program starts", || project.root.join("pid").exists());
    let program = project.read("pid");
    (project, first, program)
}

#[test]
fn a_second_run_is_refused_from_any_folder_and_others_go_on() {
    let (project, first, _) = held("skill: probe, inputs: {}");
    let holder = format!("the run {}/first needs the work tree", project.root.display());
    project.planbox(&["run", "sub/plan.yaml"]).exits(2).says(&holder);
    project.planbox(&["call", "probe"]).exits(2).says(&holder);
    assert_eq!(project.planbox(&["show", "--list", "--json"]).exits(0).result(), json!([]));
    project.planbox(&["call", "modest-probe"]).exits(0);
    project.planbox(&["check", "sub/plan.yaml"]).exits(0);

    project.write("go", "").wait(first).exits(0);
    project.planbox(&["run", "sub/plan.yaml"]).exits(0);
}

#[test]
fn a_child_task_pauses_the_second_run() {
    let child = "{tasks: {tasks: [{id: child, skill: probe, inputs: {}}]}}";
    let (project, first, _) = held(&format!("skill: modest-probe, inputs: {{steps: [{child}]}}"));
    let paused =
        project.planbox(&["run", "sub/plan.yaml"]).exits(3).says("first needs the work tree");
    assert_eq!(paused.report()["reason"], "work_tree_busy");

    project.write("go", "").wait(first).exits(0);
    let ran = project.resume(&["--project-root", "sub"]).exits(0);
    assert_eq!(output(&ran, "b")[0]["status"], "completed");
}

#[test]
fn a_killed_run_holds_nothing_and_its_programs_are_ended() {
    let (project, mut first, program) = held("skill: probe, inputs: {}");
    first.kill().unwrap();
    first.wait().unwrap();
    project.planbox(&["run", "sub/plan.yaml"]).exits(0);
    assert!(!is_alive(&program));
    project.write("go", "").resume(&["first"]).exits(0).says("has used the work tree");
}

#[test]
fn a_paused_instance_goes_on_only_if_no_other_run_came_between() {
    for (comes_between, seen) in [(false, "before".len()), (true, "after".len())] {
        let steps = "skill: probe, inputs: {steps: [stat: state, ask: Go?]}";
        let project = work_tree(steps, "skill: probe, inputs: {}");
        let answer = project.write("state", "before").run(&[]).exits(3).answer("a", "yes");
        project.write("state", "after");
        if comes_between {
            project.planbox(&["run", "sub/plan.yaml"]).exits(0);
        }
        let ran = project.resume(&["--answer", &answer]).exits(0);
        assert_eq!(output(&ran, "a"), json!([seen, "yes"]));
        assert_eq!(ran.stderr.contains("has used the work tree"), comes_between);
        assert_eq!(project.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
    }
}
