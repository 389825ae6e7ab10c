//! What keeps a copy from being made, or changes from landing.

use super::site::*;
use crate::support::{assert_has, wait_until};

#[test]
fn a_missing_or_old_git_stops_the_run_before_any_task() {
    let site = Site::new(true);
    site.tasks([task("a", "count a")]);
    let without = site.command(&["run", "plan.yaml"]).env("PATH", &site.outside).spawn().unwrap();
    site.wait(without)
        .exits(2)
        .says("need git 2.32 or later, and `git` is not on the PATH; install it");
    site.script(site.home.join("bin/git"), "echo git version 2.9.5");
    site.run(&[]).exits(2).says("and this is `git version 2.9.5`; upgrade it");
    assert_eq!(site.count("a"), 0);
}

#[test]
fn a_setup_that_fails_or_has_no_grant_runs_no_task() {
    both_ways(|site| {
        let ran = site
            .tasks_and(
                [task("a", "count a")],
                "isolation: {setup: [sh, -c, 'echo no index; exit 3']}",
            )
            .run(&[])
            .exits(1);
        assert_has(reason(&ran, "a"), "exited with 3 in a copy");
        assert_has(reason(&ran, "a"), "no index");
        site.tasks_and([task("a", "count a")], "isolation: {setup: [make, all]}")
            .run(&[])
            .exits(2)
            .says("add --allow run:make");
        assert_eq!((site.count("a"), site.pool_of(&ran.workspace())), (0, None));
    });
}

#[test]
fn check_names_each_mistake_in_the_settings() {
    let site = Site::new(true);
    for (settings, error) in [
        ("{setup: make all}", "expected a list"),
        ("{cary: [a]}", "did you mean `carry`"),
        ("{setup_files: ['[a']}", "is not a glob"),
    ] {
        site.tasks_and([task("a", "true")], &format!("isolation: {settings}"));
        site.planbox(&["check", "plan.yaml"]).exits(2).says(error);
    }
}

#[test]
fn a_merge_in_progress_or_a_locked_index_pauses_the_landing_and_no_work_is_lost() {
    for (file, error) in [
        (".git/MERGE_HEAD", "a merge is in progress"),
        (".git/index.lock", "index.lock"),
        (".git/refs/heads/main.lock", "main.lock"),
    ] {
        let site = Site::new(true);
        site.tasks([task("a", "count a; echo new > b.txt; git commit -qam New; await go")]);
        let run = site.command(&["run", "plan.yaml"]).spawn().unwrap();
        wait_until("the task starts", || site.count("a") == 1);
        site.write(file, site.sh("git rev-parse HEAD"));
        assert_eq!(
            site.signal("go").wait(run).exits(3).says(error).report()["reason"],
            "cannot_land"
        );
        site.sh(&format!("rm {file}"));
        assert_eq!((site.status(), site.read("b.txt")), (String::new(), "b\n".into()));
        site.resume(&[]).exits(0);
        assert_eq!(
            (site.count("a"), site.log("main"), site.status()),
            (1, vec!["New".into()], String::new())
        );
    }
    let site = Site::new(true);
    site.write(".git/MERGE_HEAD", site.sh("git rev-parse HEAD"));
    site.tasks([task("a", "true")]).run(&[]).exits(2).says("finish it, or run `git merge --abort`");
}

#[test]
fn an_ignored_file_of_the_users_is_never_overwritten() {
    let site = Site::new(false);
    site.write("notes.log", "mine");
    let ran = site
        .tasks([task("a", "echo theirs > notes.log; git add -f notes.log; git commit -qm Notes")])
        .run(&[])
        .exits(1);
    assert_has(reason(&ran, "a"), "notes.log");
    assert_eq!((site.read("notes.log"), site.log("main").len()), ("mine".into(), 0));
}

#[test]
#[ignore = "needs user namespaces, for a small disk"]
fn a_full_disk_pauses_the_run_and_a_resume_lands_it_once() {
    let site = Site::new(true);
    site.tasks([task("a", "seq 400000 > big; git add big; git commit -qm Big; echo new >> b.txt")]);
    let script = r#"cp -a . ../whole; /bin/mount -t tmpfs -o size=8m none "$PWD"; cd "$PWD"; cp -a ../whole/. .
        cat /dev/zero > filler.log || true; "$0" run plan.yaml --workspace ../run > /dev/null || echo "exit $?"
        rm filler.log; git status --porcelain; "$0" resume ../run > /dev/null; git log --format=%s; cat b.txt; git status --porcelain"#;
    let mut shell = site.program("/usr/bin/unshare");
    shell.args(["-Urm", "sh", "-ec", script]);
    let ran = site
        .wait(shell.arg(env!("CARGO_BIN_EXE_planbox")).spawn().unwrap())
        .exits(0)
        .says("Make room");
    assert_eq!(ran.stdout, "exit 3\nBig\nStart\nb\nnew\n M b.txt\n");
}
