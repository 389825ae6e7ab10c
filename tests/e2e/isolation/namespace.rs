//! What only some kernels give.

use serde_json::json;

use super::site::*;
use crate::support::assert_has;
use crate::support::probe::output;

/// With an ignored folder that is too large to copy.
fn with_packages() -> Site {
    let site = Site::new(true);
    (0..300).for_each(|number| _ = site.write(format!("cache/{number}"), "old\n"));
    site.write("small.log", "small\n");
    site
}

#[test]
#[ignore = "needs user namespaces"]
fn a_copy_is_at_the_projects_path_and_its_ignored_files_are_its_own() {
    let site = with_packages();
    assert_has(&site.planbox(&["doctor"]).result()["isolation"], "at the project's own path");
    let script = format!(
        "[ $PWD = '{}' ]; cat cache/1 small.log; echo new > cache/1; rm small.log cache/2",
        site.root.display()
    );
    let steps = json!([{ "run": ["sh", "-ec", script] }, { "read": "cache/1" }, { "stat": "cache/2" }, { "write": ["cache/3", "plugin"] },
        { "run": ["sh", "-c", "cat cache/3"] }, { "run_at": ["HEAD", ["sh", "-c", "cat cache/1 cache/4"]] }]);
    site.install("probe");
    let ran = site
        .tasks([
            json!({ "id": "a", "skill": "probe", "foreach": [1, 2], "inputs": { "steps": steps } }),
        ])
        .run(&[])
        .exits(0);
    for instance in ["a/0", "a/1"] {
        assert_eq!(
            output(&ran, instance),
            json!(["old\nsmall\n", "new\n", null, null, "plugin", "new\nold\n"])
        );
    }
    assert_eq!(
        ran.task("a")["foreach_instances"][1]["concerns"],
        json!(["it wrote to ignored paths, which never land: `cache`"])
    );
    assert_eq!(site.sh("cat cache/1 cache/2 cache/3 small.log"), "old\nold\nold\nsmall");
}

#[test]
#[ignore = "needs user namespaces"]
fn a_recheck_and_a_resume_see_what_the_instance_wrote_to_ignored_paths() {
    let site = with_packages();
    let steps =
        json!([{ "write": ["cache/package", "x"] }, { "write": ["b.txt", "x"] }, { "ask": "Go?" }]);
    let task = json!({ "id": "a", "skill": "probe", "inputs": { "steps": steps } });
    site.install("probe");
    let paused =
        site.tasks([task.checked_by("count checks; [ -e cache/package ]")]).run(&[]).exits(3);
    site.write("moved", "");
    site.resume(&["--answer", &paused.answer("a", "yes")]).exits(0);
    assert_eq!((site.count("checks"), site.root.join("cache/package").exists()), (2, false));
}

#[test]
#[ignore = "needs Landlock"]
fn with_a_path_of_its_own_a_program_cannot_read_the_project() {
    let site = Site::new(false);
    assert_has(&site.planbox(&["doctor"]).result()["isolation"], "a path of its own");
    let check = format!("cat '{}/b.txt'", site.root.display());
    let ran = site.tasks([task("a", "echo new > b.txt").checked_by(&check)]).run(&[]).exits(1);
    assert_has(
        reason(&ran, "a"),
        "in the real project; a copy needs an environment of its own, which `setup`",
    );
}
