//! What reaches the project, and how.

use serde_json::json;

use super::site::*;
use crate::support::{assert_has, wait_until};

#[test]
fn of_five_edits_four_land_and_the_bad_one_is_only_in_the_diff() {
    both_ways(|site| {
        site.sh("mkdir src; for n in 1 2 3 4 5; do echo old > src/$n; done; git add .; git commit -qm Five");
        let edit =
            task("edit", "meet 5; [ ${item} = src/3 ] && echo BAD > ${item} || echo new > ${item}");
        let grants =
            json!(["run:sh", "write:${item}", format!("write:{}/**", site.outside.display())]);
        let files = ["src/1", "src/2", "src/3", "src/4", "src/5"];
        let each = json!({ "foreach": files, "parallel_group": "files", "allow": grants });
        let ran = site.tasks([edit.with(each).checked_by("! grep -r BAD src")]).run(&[]).exits(1);

        assert_eq!(site.status(), " M src/1\n M src/2\n M src/4\n M src/5");
        let instances = ran.task("edit")["foreach_instances"].take();
        let mut changes = json!({ "landed": false, "added": 1, "removed": 1, "commits": [] });
        changes["files"] = json!([{ "path": "src/3", "added": 1, "removed": 1 }]);
        changes["patch_path"] = instances[2]["changes"]["patch_path"].clone();
        assert_eq!(instances[2]["changes"], changes);
        assert_eq!(
            (attempts(&instances[3]), &instances[3]["changes"]["landed"]),
            ("ok".into(), &json!(true))
        );
        assert_has(
            site.planbox(&["show", "edit[2]"]).exits(0).stdout,
            "changes not landed 1 file, +1 -1",
        );
        assert_eq!(site.pool_of(&ran.workspace()), None);

        let bad = site.planbox(&["diff", "edit[2]"]).exits(0).stdout;
        assert!(
            bad.starts_with("# edit[2]: not landed\n") && bad.ends_with("-old\n+BAD\n"),
            "{bad}"
        );
        site.write("all.log", site.planbox(&["diff"]).exits(0).stdout);
        assert_eq!(
            site.sh("git checkout -q .; git apply all.log; cat src/*"),
            "new\nnew\nBAD\nnew\nnew"
        );
    });
}

#[test]
fn commits_land_in_order_with_their_authors_and_the_users_work_stays() {
    both_ways(|site| {
        site.sh("echo stashed > b.txt; git stash -q; echo staged > b.txt; git add b.txt; echo edited >> b.txt; echo x > new");
        let work = |name: &str| {
            let commit = |kind| {
                format!(
                    "echo {kind} >> {name}; git add {name}; git commit -qm '{kind}: {name}' --author 'Bo <bo@example.com>'"
                )
            };
            task(
                name,
                &format!(
                    "meet 2; {}; {}; echo loose > {name}.txt; git stash list > {name}.stash",
                    commit("test"),
                    commit("feat")
                ),
            )
        };
        let ran = site.tasks([work("x"), work("y")]).run(&[]).exits(0);

        let log = site.log("--no-merges").join(", ");
        assert!(
            ["test: x, feat: x, test: y, feat: y", "test: y, feat: y, test: x, feat: x"]
                .contains(&&*log),
            "{log}"
        );
        assert_eq!(site.sh("git log -4 --format=%an | sort -u; git rev-list --count HEAD; git fsck --no-dangling 2>&1"), "Bo\n5");
        assert_eq!(site.status(), "MM b.txt\n?? new\n?? x.stash\n?? x.txt\n?? y.stash\n?? y.txt");
        assert_eq!(
            site.sh("git show :b.txt stash:b.txt; cat b.txt x.stash"),
            "staged\nstashed\nstaged\nedited"
        );
        for name in ["x", "y"] {
            let landed =
                ran.task(name)["changes"]["commits"][1]["landed_id"].as_str().unwrap().to_owned();
            assert_eq!(site.sh(&format!("git log --format=%H --grep 'feat: {name}'")), landed);
            assert_has(
                site.planbox(&["show", name]).stdout,
                &format!("{} feat: {name}", &landed[..7]),
            );
        }
    });
}

#[test]
fn a_dependent_sees_its_dependencys_changes_and_validators_writes_are_undone() {
    both_ways(|site| {
        let first =
            task("first", "echo one > b.txt").checked_by("echo junk > b.txt; echo junk > junk");
        let second = task(
            "second",
            "[ ! -e junk ]; cat b.txt > c.txt; [ $(count second) = 1 ] || echo again >> c.txt",
        )
        .checked_by("echo junk > junk; grep again c.txt")
        .with(json!({ "depends_on": ["first"], "retry_on_validation_fail": 1 }));
        assert_eq!(
            attempts(&site.tasks([first, second]).run(&[]).exits(0).task("second")),
            "validation ok"
        );
        assert_eq!(
            (site.status(), site.read("c.txt")),
            (" M b.txt\n?? c.txt".into(), "one\nagain\n".into())
        );
    });
}

#[test]
fn a_retry_goes_on_in_its_copy_unless_it_is_fresh() {
    for (fresh, expected) in [(false, "b\n1\n2\n"), (true, "b\n2\n")] {
        let site = Site::new(true);
        let policy =
            json!({ "on_fail": { "policy": "probe", "decision": "retry", "fresh": fresh } });
        site.install("probe");
        site.tasks([task("a", "count a >> b.txt").checked_by("grep 2 b.txt").with(policy)])
            .run(&[])
            .exits(0);
        assert_eq!(site.read("b.txt"), expected);
    }
}

#[test]
fn bytes_modes_links_and_folders_land_exactly() {
    both_ways(|site| {
        site.write(".gitattributes", "* text=auto eol=crlf ident\n").write("dir/x", "x");
        site.sh("git add . 2>/dev/null; git commit -qm More; chmod 600 a.txt");
        let script = r#"printf 'a\r\nb\n$Id$' > mixed; printf '\0\377' > 'bin ary'; chmod +x a.txt; ln -s a.txt link
            rm -r dir b.txt; echo file > dir; mkdir b.txt; echo in > b.txt/in; printf x > "$(printf 'odd\n\377')""#;
        site.tasks([task("a", script)]).run(&[]).exits(0);
        assert_eq!(site.read("mixed"), "a\r\nb\n$Id$");
        assert_eq!(std::fs::read(site.root.join("bin ary")).unwrap(), [0, 255]);
        assert_eq!(
            site.sh("ls -l a.txt | cut -c1-10; cat dir b.txt/in odd*; head -1 link"),
            "-rwx------\nfile\nin\nx1"
        );
    });
}

#[test]
fn what_the_user_edits_meanwhile_is_merged_and_never_overwritten() {
    // The second edit comes during the recheck, after the merge.
    for (line, expected, tried) in [
        (8, "task\n2\n3\nfirst\n5\n6\n7\nuser\n", "ok"),
        (1, "user\n2\n3\nfirst\n5\n6\n7\n8\nagain\n", "conflict ok"),
    ] {
        let site = Site::new(true);
        let edit = task(
            "a",
            "[ $(count a) = 2 ] && echo again >> a.txt || { sed -i 1s/.*/task/ a.txt; await first; }",
        );
        site.tasks([edit.checked_by("[ $(count check) != 2 ] || await second")]);
        let run = site.command(&["run", "plan.yaml"]).spawn().unwrap();
        wait_until("the task starts", || site.count("a") == 1);
        site.sh("sed -i 4s/.*/first/ a.txt");
        site.signal("first");
        wait_until("the recheck starts", || site.count("check") == 2);
        site.sh(&format!("sed -i {line}s/.*/user/ a.txt"));
        assert_eq!(attempts(&site.signal("second").wait(run).exits(0).task("a")), tried);
        assert_eq!(site.read("a.txt"), expected);
    }
}

#[test]
fn the_users_own_edit_is_not_undone_for_being_the_same_as_the_tasks() {
    let site = Site::new(true);
    let edit = task("a", "count a; rm b.txt; sed -i 1s/.*/task/ a.txt; await first");
    site.tasks([
        edit.checked_by("[ $(count check) = 1 ] || { await second; [ $(count again) = 1 ]; }")
    ]);
    let run = site.command(&["run", "plan.yaml"]).spawn().unwrap();
    wait_until("the task starts", || site.count("a") == 1);
    site.sh("sed -i 4s/.*/first/ a.txt");
    site.signal("first");
    wait_until("the recheck starts", || site.count("check") == 2);
    site.sh("rm b.txt; sed -i 1s/.*/user/ a.txt");
    site.signal("second").wait(run).exits(1);
    assert!(!site.root.join("b.txt").exists());
}

#[test]
fn a_change_that_the_user_stages_meanwhile_stays_staged() {
    let site = Site::new(true);
    site.tasks([task("a", "count a; sed -i 1s/.*/task/ a.txt; git commit -qam Task; await go")]);
    let run = site.command(&["run", "plan.yaml"]).spawn().unwrap();
    wait_until("the task starts", || site.count("a") == 1);
    site.sh("sed -i 8s/.*/user/ a.txt; git add a.txt");
    site.signal("go").wait(run).exits(0);
    assert_eq!(site.status(), "M  a.txt");
    assert_eq!(
        site.sh("git diff --cached -U0 | tail -2; git show HEAD:a.txt | head -1"),
        "-8\n+user\ntask"
    );
}

#[test]
fn copying_waits_for_a_task_that_writes_the_project_directly() {
    let site = Site::new(true);
    let direct = task("direct", "echo half > b.txt; count began; sleep 0.5; echo whole > b.txt");
    let gate = json!({ "id": "gate", "skill": "mock-emit", "inputs": { "output": "x", "sleep_ms": 200 }, "isolate": false });
    let copy = task("copy", "cp b.txt seen").with(json!({ "depends_on": ["gate"] }));
    site.tasks([direct.with(json!({ "isolate": false })), gate, copy]).run(&[]).exits(0);
    assert_ne!(site.read("seen"), "half\n");
}

#[test]
fn children_share_their_callers_copy_and_an_isolated_one_lands_in_it() {
    both_ways(|site| {
        let inner = task("inner", "cat shared > inner").with(json!({ "isolate": true }));
        let steps = json!([{ "tasks": { "tasks": [task("shared", "echo child > shared"), inner] } }, { "read": "inner" }]);
        let parent = json!({ "id": "parent", "skill": "probe", "inputs": { "steps": steps } });
        site.install("probe");
        site.tasks([parent.clone().checked_by("false")]).run(&["-j", "1"]).exits(1);
        assert_eq!(site.status(), "");
        for isolate in [true, false] {
            site.sh("rm -f shared inner");
            site.tasks([parent.clone().with(json!({ "isolate": isolate }))])
                .run(&["-j", "1"])
                .exits(0);
            assert_eq!(site.read("inner"), "child\n");
        }
    });
}
