//! Resume, reuse and replay of isolated instances.

use serde_json::json;

use super::site::*;
use crate::support::assert_has;

fn asks() -> serde_json::Value {
    let steps = json!([{ "run": ["sh", "-c", "count a; echo new >> b.txt"] }, { "ask": "Go?" }, { "read": "${project_root}/b.txt" }]);
    json!({ "id": "a", "skill": "probe", "inputs": { "steps": steps } })
}

#[test]
fn a_paused_instance_keeps_its_copy_and_starts_again_if_that_is_lost() {
    for (lost, runs) in [("none", 1), ("", 2), ("slots/*/tree/project/.git", 2), ("store", 2)] {
        both_ways(|site| {
            site.install("probe");
            site.write("loose", "x");
            let paused = site.tasks([asks()]).run(&[]).exits(3);
            assert_eq!(site.write("loose", "y").read("b.txt"), "b\n");
            site.sh(&format!(
                "rm -rf '{}'/{lost}",
                site.pool_of(&paused.workspace()).unwrap().display()
            ));
            let ran = site.resume(&["--answer", &paused.answer("a", "yes")]).exits(0);
            assert_eq!(ran.stderr.contains("its copy is lost or damaged"), runs == 2);
            assert_eq!((site.count("a"), site.read("b.txt")), (runs, "b\nnew\n".into()));
            assert_eq!(site.pool_of(&ran.workspace()), None);
        });
    }
}

/// Its first try commits, edits, and fails its check.
fn rejected(site: &Site) {
    let script =
        "n=$(count a); echo $n >> c; git add c; git commit -qm \"Try $n\"; echo $n >> b.txt";
    site.tasks([task("a", script).checked_by("grep 2 b.txt")]).run(&[]).exits(1);
    site.sh("echo user > a.txt; git commit -qam User");
}

#[test]
fn a_resume_goes_on_from_a_failed_instances_changes() {
    both_ways(|site| {
        rejected(&site);
        site.resume(&[]).exits(0);
        assert_eq!(
            (site.log("main").join(", "), site.read("b.txt")),
            ("User, Try 1, Try 2".into(), "b\n1\n2\n".into())
        );
    });
}

#[test]
fn redo_drops_them_and_a_landed_instance_that_runs_again_reverts_nothing() {
    let site = Site::new(true);
    rejected(&site);
    site.resume(&["--redo", "a"]).exits(0);
    assert_eq!(site.read("b.txt"), "b\n2\n");
    site.sh("git commit -qam Kept");
    site.resume(&["--redo", "a"]).exits(0);
    assert_eq!(site.read("b.txt"), "b\n2\n3\n");
}

#[test]
fn changes_that_no_longer_fit_are_named_and_left_out() {
    let site = Site::new(true);
    rejected(&site);
    site.write("b.txt", "user\n");
    assert_has(
        &site.resume(&[]).exits(0).task("a")["concerns"],
        "could not go on from its earlier changes: they conflict in `b.txt`; they are in changes/",
    );
    assert_eq!(site.read("b.txt"), "user\n2\n");
}

#[test]
fn accept_lands_them_once() {
    both_ways(|site| {
        rejected(&site);
        assert_eq!(site.resume(&["--accept", "a"]).exits(0).task("a")["changes"]["landed"], true);
        site.resume(&["last"]).exits(0);
        assert_eq!(
            (site.log("main").join(", "), site.read("b.txt"), site.count("a")),
            ("User, Try 1".into(), "b\n1\n".into(), 1)
        );
    });
}

#[test]
fn accept_lands_no_conflict_and_skips_no_recheck_and_no_grant() {
    for (change, error) in [
        ("echo user > b.txt", "conflict"),
        (": > forbidden", "fails it together"),
        ("sed -i 's/write:b.txt/write:x/' plan.yaml", "it changed b.txt"),
    ] {
        let site = Site::new(true);
        let edit = task("a", "echo new > b.txt")
            .checked_by("[ ! -e forbidden ]")
            .with(json!({ "allow": ["run:sh", "write:b.txt"] }));
        site.tasks_and([edit], "validation: [{task_output: '${a}', schema: json_obj}]")
            .run(&[])
            .exits(1);
        site.sh(change);
        assert_has(reason(&site.resume(&["--accept", "a"]).exits(1), "a"), error);
        assert_ne!(site.read("b.txt"), "new\n");
    }
}

#[test]
fn an_instance_is_reused_only_while_its_changes_are_still_there() {
    both_ways(|site| {
        let writes = json!({ "id": "w", "skill": "write-file", "inputs": { "path": "${project_root}/c", "content": "c" } });
        site.tasks([task("a", "count a; echo new > b.txt").with(json!({ "reuse": true })), writes])
            .run(&[])
            .exits(0);
        for _ in 0..2 {
            let ran = site.run(&["--reuse", "last"]).exits(0);
            assert!(
                ran.task("a")["reused_from"].is_string()
                    && ran.task("w")["reused_from"].is_string()
            );
            assert_has(site.planbox(&["diff", "a"]).exits(0).stdout, "+new");
        }
        site.sh("git checkout -q b.txt; rm c");
        site.run(&["--reuse", "last"]).exits(0).says("b.txt is not as it landed");
        assert_eq!(
            (site.count("a"), site.read("b.txt"), site.read("c")),
            (2, "new\n".into(), "c".into())
        );
        site.sh("git checkout -q b.txt");
        assert_eq!(site.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
        assert_eq!(site.read("b.txt"), "b\n");
    });
}
