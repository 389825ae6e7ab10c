//! Tasks that run another file.

use serde_json::json;

use super::lab::{HOSTILE, Lab, commit, value};
use crate::support::expect::assert_fits;
use crate::support::probe::link;

const GREET: &str = "
    inputs: {name: null, greeting: Hello}
    tasks: [{id: say, run: 'args ${inputs.greeting} ${inputs.name}'}]
    outputs: {said: '${say}'}";

#[test]
fn it_takes_inputs_and_gives_its_outputs_each_time_it_is_used() {
    let lab = Lab::new(
        "
        inputs: {greeting: unseen}
        tasks:
          - {id: say, plan: greet.yaml, inputs: {name: you}}
          - {id: each, foreach: [a, b], plan: greet.yaml, inputs: {name: '${item}', greeting: '${say.said}'}}
        outputs: {say: '${say}', each: '${each.said}'}",
    );
    let expected = json!({
        "say": { "said": "<Hello><you>" },
        "each": ["<<Hello><you>><a>", "<<Hello><you>><b>"],
    });
    assert_eq!(lab.plan_at("greet.yaml", GREET).run(&[]).exits(0).result()["outputs"], expected);
}

#[test]
fn a_value_that_it_is_given_stays_a_value() {
    let lab = Lab::new(
        "
        tasks:
          - {id: values, skill: read-file, inputs: {path: values.json}}
          - {id: each, foreach: '${values}', plan: greet.yaml, inputs: {name: '${item}'}}
        outputs: {said: '${each.said}'}",
    );
    lab.plan_at("greet.yaml", GREET).write("values.json", json!(HOSTILE).to_string());
    let said = HOSTILE.map(|it| format!("<Hello><{it}>"));
    assert_eq!(lab.run(&[]).exits(0).result()["outputs"], json!({ "said": said }));
}

#[test]
fn its_path_starts_at_the_file_that_names_it_and_it_keeps_the_callers_root() {
    let lab = Lab::new("tasks: [{id: outer, plan: parts/middle.yaml}]");
    let leaf = json!({
        "version": 2, "project_root": ".",
        "tasks": [{ "id": "read", "skill": "read-file", "inputs": { "path": "where" } }],
    });
    lab.plan_at("parts/middle.yaml", "tasks: [{id: middle, plan: deep/leaf.json}]");
    lab.write("parts/deep/leaf.json", leaf.to_string());
    lab.write("where", "root").write("parts/deep/where", "beside");
    assert_eq!(value(&lab.run(&[]).exits(0), "outer"), json!({ "middle": { "read": "root" } }));
}

#[test]
fn it_has_its_own_files_version() {
    let lab = Lab::new("tasks: [{id: old, plan: old.yaml}]");
    lab.write(
        "old.yaml",
        "{name: old, version: 1, project_root: ., tasks: [{id: run, skill: command, inputs: {argv: [flaky, a]}}]}",
    );
    assert_eq!(value(&lab.run(&[]).exits(0), "old"), json!({ "run": "ok" }));
    assert_eq!(lab.count("a"), 2);
}

#[test]
fn its_finally_runs_when_it_ends_and_tells_of_its_own_tasks() {
    let lab = Lab::new(
        "tasks:
          - {id: other, run: fail other}
          - {id: inner, after: [other], plan: inner.yaml}
          - {id: later, after: [inner], run: mark later}",
    );
    lab.plan_at(
        "inner.yaml",
        "
        tasks: [{id: a, run: fail a}]
        finally: [{id: clean, run: 'mark clean ${run.status} ${run.failed}'}]",
    );
    assert_eq!(lab.run(&[]).exits(1).result()["failed_task_ids"], json!(["other", "inner"]));
    assert_eq!(lab.marks(), ["other", "a", "clean partial a", "later"]);
}

#[test]
fn an_output_that_has_no_value_fails_its_task() {
    let lab = Lab::new("tasks: [{id: inner, plan: inner.yaml}]");
    lab.plan_at("inner.yaml", "tasks: [{id: a, skill: mock-emit}]\noutputs: {n: '${a.missing}'}");
    let ran = lab.run(&[]).exits(1);
    assert_eq!(ran.result()["failed_task_ids"], json!(["inner"]));
    assert_fits(&ran.task("inner"), "{reason: …missing…}");
}

#[test]
fn it_may_be_saved_with_crlf_and_a_byte_order_mark() {
    let lab = Lab::new("tasks: [{id: inner, plan: inner.yaml}]");
    let text = "\u{feff}version: 2\ntasks:\n  - id: a\n    when: 1 == 1\n    run: |\n      args é \\\n        b\n";
    lab.write("inner.yaml", text.replace('\n', "\r\n"));
    assert_eq!(value(&lab.run(&[]).exits(0), "inner"), json!({ "a": "<é><b>" }));

    let checked = lab.change("inner.yaml", "==", "=").check(2);
    assert_fits(&checked["errors"], "[{code: invalid_condition, file: inner.yaml, line: 4}]");
}

#[test]
fn it_may_lie_in_the_work_tree_but_not_beyond() {
    let lab = Lab::new("");
    let inner = "tasks: [{id: a, run: mark a}]";
    lab.plan_at("common/inner.yaml", inner).plan_at("../outside/inner.yaml", inner);
    commit(&lab, "Start");
    let outside = lab.outside.join("inner.yaml");
    link(&lab, "plans/link.yaml", &outside);
    let run = |path: &str| {
        lab.plan_at("plans/top.yaml", &format!("tasks: [{{id: inner, plan: '{path}'}}]"));
        lab.planbox(&["run", "plans/top.yaml"])
    };
    for path in ["../../outside/inner.yaml", outside.to_str().unwrap(), "link.yaml", "../common"] {
        assert_fits(&run(path).exits(2).report()["errors"], "[{code: sub_plan_invalid, line: 2}]");
    }
    run("../common/inner.yaml").exits(0);
    assert_eq!(lab.marks(), ["a"]);
}
