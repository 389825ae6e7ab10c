//! Refs in `allow`.

use serde_json::json;

use super::site::*;
use crate::support::probe::output;
use crate::support::{Project, assert_has};

/// Which of `paths` a task with this `allow` can write, for the input `value`.
fn writable(allow: &str, value: serde_json::Value, paths: &[&str]) -> Vec<String> {
    let steps = Vec::from_iter(paths.iter().map(|path| json!({ "write": [path, "x"] })));
    let task =
        json!({ "id": "a", "skill": "probe", "allow": [allow], "inputs": { "steps": steps } });
    let project =
        Project::with_plan(&format!("inputs: {}\ntasks: [{task}]", json!({ "value": value })));
    let results = output(&project.install("probe").run(&["--allow", "write:**"]).exits(0), "a");
    let written = paths.iter().zip(results.as_array().unwrap()).filter(|(_, it)| it.is_null());
    written.map(|(path, _)| path.to_string()).collect()
}

#[test]
fn a_value_is_a_path_and_never_a_glob() {
    let paths = ["i.tsx", "[id].tsx", "*", "a", "b", "{a,b}", "src/a", "src/b/c.py", "src/b/c.txt"];
    for value in ["[id].tsx", "*", "{a,b}", "a"] {
        assert_eq!(writable("write:${inputs.value}", value.into(), &paths), [value]);
    }
    assert_eq!(writable("write:${inputs.value}", "**".into(), &paths), [""; 0]);
    assert_eq!(writable("write:${inputs.value}", json!(["a", "src/a"]), &paths), ["a", "src/a"]);
    assert_eq!(writable("Write:src/${inputs.value}/*.py", "b".into(), &paths), ["src/b/c.py"]);
}

#[test]
fn a_value_that_names_no_path_blocks_its_instance() {
    let site = Site::new(true);
    let each =
        json!({ "foreach": ["", "../a.txt", null], "allow": ["run:sh", "write:src/${item}"] });
    let instances = site.tasks([task("a", "count ran").with(each)]).run(&[]).exits(1).task("a")["foreach_instances"].take();
    for (index, why) in
        ["must name a path in `allow`, but is empty", "cannot hold `..`", "must be a path"]
            .iter()
            .enumerate()
    {
        assert_has(&instances[index]["reason"], why);
    }
    assert_eq!(site.count("ran"), 0);
}

#[test]
fn check_refuses_a_ref_in_any_other_grant_and_one_that_names_nothing() {
    let site = Site::new(true);
    for (grant, error) in [
        ("run:${inputs.x}", "except in the path of a `read:` or a `write:`"),
        ("write:${HOME}/x", "names no task"),
        ("write:${item}", "foreach"),
    ] {
        site.tasks_and(
            [task("a", "true").with(json!({ "allow": ["run:sh", grant] }))],
            "inputs: {x: y}",
        );
        site.planbox(&["check", "plan.yaml"]).exits(2).says(error);
    }
}
