//! `--branch`.

use serde_json::json;

use super::site::*;
use crate::support::{Ran, assert_has};

const BRANCH: [&str; 2] = ["--branch", "result"];

fn direct(id: &str, script: &str) -> serde_json::Value {
    task(id, script).with(json!({ "isolate": false }))
}

#[test]
fn the_result_is_a_branch_and_the_checkout_stays_as_it_is() {
    both_ways(|site| {
        site.sh("echo staged > a.txt; git add a.txt; echo loose > b.txt; : > new");
        let first = direct(
            "first",
            "[ ! -e new ]; echo first >> b.txt; : > c; git add c; git commit -qm Own",
        );
        let each = json!({ "depends_on": ["first"], "foreach": [1, 2], "parallel_group": "all" });
        let bad = task("bad", ": > bad").checked_by("false");
        site.tasks([first, task("each", "meet 2; cp b.txt copy${item}").with(each), bad])
            .run(&BRANCH)
            .exits(1);

        let mut log = site.log("result");
        log[2..].sort();
        assert_eq!(
            log,
            [
                "Own",
                "Apply the edits of first",
                "Apply the edits of each[0]",
                "Apply the edits of each[1]"
            ]
        );
        assert_eq!(
            site.sh("git show result:copy2; git ls-tree --name-only result | grep -c bad || true"),
            "b\nfirst\n0"
        );
        assert_eq!(
            (site.status(), site.log("HEAD").len()),
            ("M  a.txt\n M b.txt\n?? new".into(), 0)
        );
        assert_eq!(site.sh("git branch --show-current; git fsck --no-dangling 2>&1"), "main");
    });
}

#[test]
fn several_runs_go_at_once() {
    let site = Site::new(true);
    site.tasks([direct("a", "meet 2; git branch --show-current > b.txt")]);
    let runs = ["x", "y"]
        .map(|name| site.command(&["run", "plan.yaml", "--branch", name]).spawn().unwrap());
    runs.into_iter().for_each(|run| _ = site.wait(run).exits(0));
    assert_eq!(site.sh("git show x:b.txt y:b.txt; cat b.txt"), "x\ny\nb");
}

#[test]
fn a_branch_that_cannot_be_made_is_refused_before_any_task() {
    let site = Site::new(true);
    site.tasks([task("a", "count a")]);
    site.run(&["--branch", "main"]).exits(2).says("the branch `main` exists");
    site.run(&["--branch", "main/x"]).exits(2).says("the branch `main/x` beside `main`");
    site.run(&["--branch", "a b"]).exits(2).says("cannot name a branch");
    site.sh("git config user.useConfigOnly true; rm ~/.gitconfig");
    site.run(&BRANCH).exits(2).says("set `user.name` and `user.email`");
    assert_eq!(site.sh("git branch"), "* main");
    site.sh("rm -rf .git");
    site.run(&BRANCH).exits(2).says("in no git repository");
    assert_eq!(
        (site.count("a"), site.planbox(&["show", "--list", "--json"]).result()),
        (0, json!([]))
    );
}

fn paused(site: &Site) -> Ran {
    let steps = json!([{ "run": ["sh", "-c", "count b; echo b >> c"] }, { "ask": "Go?" }]);
    let asks = json!({ "id": "b", "skill": "probe", "isolate": false, "depends_on": ["a"], "inputs": { "steps": steps } });
    site.install("probe");
    site.tasks([direct("a", "count a; echo a >> c"), asks]).run(&BRANCH).exits(3)
}

#[test]
fn a_resume_goes_on_with_the_branch_even_if_its_copy_is_lost() {
    for is_lost in [false, true] {
        both_ways(|site| {
            let paused = paused(&site);
            if is_lost {
                site.sh(&format!(
                    "rm -rf '{}'",
                    site.pool_of(&paused.workspace()).unwrap().display()
                ));
            }
            site.resume(&["--branch", "other"]).exits(2).says("leave out --branch");
            site.resume(&["--answer", &paused.answer("b", "yes")]).exits(0);
            assert_eq!(site.sh("git show result:c; [ ! -e c ]"), "a\nb");
            assert_eq!((site.count("a"), site.count("b")), (1, 1 + usize::from(is_lost)));
        });
    }
}

#[test]
fn a_branch_that_the_user_has_checked_out_or_moved_is_left_alone() {
    let site = Site::new(true);
    let answer = paused(&site).answer("b", "yes");
    site.sh("git switch -q result");
    assert_has(
        site.resume(&["--answer", &answer]).exits(3).stderr,
        "the branch `result` is checked out",
    );
    assert_eq!(site.status(), "");
    site.sh("git commit -q --allow-empty -m User; git switch -q main");
    site.resume(&[]).exits(2).says("has moved since the run paused");
    site.sh("git branch -f result result~");
    site.resume(&[]).exits(0);
    assert_eq!(site.sh("git show result:c"), "a\nb");
}
