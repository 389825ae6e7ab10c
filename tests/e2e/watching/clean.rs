//! `clean`.

use super::{name_of, start_asking};
use crate::isolation::site::{Fields, Site, task};
use crate::support::{Project, Terminal, assert_has};

fn names(project: &Project) -> Vec<String> {
    let listed = project.planbox(&["show", "--list", "--json"]).result();
    listed.as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap().to_owned()).collect()
}

fn with_runs(count: usize) -> (Project, Vec<String>) {
    let project = Project::with_plan("tasks: [{id: a, skill: mock-emit, inputs: {}}]");
    (0..count).for_each(|_| _ = project.run(&[]).exits(0));
    let names = names(&project);
    (project, names)
}

#[test]
fn it_removes_only_what_was_chosen_and_agreed_to() {
    let (project, all) = with_runs(3);
    let clean = |args: &[&str]| project.planbox(&[&["clean"], args].concat());
    assert_has(clean(&["--dry-run", "--yes"]).exits(0).stdout, "in 3 runs");
    clean(&[]).exits(2).says("pass --yes");
    assert_has(clean(&["--older-than", "1D", "--yes"]).exits(0).stdout, "No run to remove");
    for bad in ["7", "soon", "1 month"] {
        clean(&["--older-than", bad, "--yes"]).exits(2).says("such as 12h");
    }
    let mut terminal = Terminal::start(&project, &["clean"]);
    terminal.answer("Remove", "no");
    terminal.finish().exits(0);
    assert_eq!(names(&project), all);

    let said = clean(&["--keep", "1", "--older-than", "1ms", "--yes"]).exits(0).stdout;
    [&format!("removed {}", all[2]), "KiB in 2 runs."].iter().for_each(|it| assert_has(&said, it));
    assert_eq!(names(&project), all[..1]);
    assert!(!project.root.join(".pharaoh/runs").join(&all[1]).exists());
}

#[test]
fn it_spares_a_run_that_is_going_paused_or_crashed() {
    let (lab, mut run, _) = start_asking();
    let clean = || lab.planbox(&["clean", "--yes"]).exits(0).stdout;
    assert_has(clean(), "it is running");
    run.kill().unwrap();
    lab.mark("go").wait(run);
    assert_has(clean(), "it crashed");
    lab.planbox(&["resume"]).exits(3);
    assert_has(clean(), "it is paused");
    assert_eq!(names(&lab).len(), 1);
}

#[test]
fn it_spares_changes_that_did_not_land() {
    let site = Site::new(false);
    site.tasks([task("lands", "echo 1 > b.txt")]).run(&[]).exits(0);
    let kept = name_of(
        &site.tasks([task("fails", "echo 2 > b.txt").checked_by("false")]).run(&[]).exits(1),
    );
    let said = site.planbox(&["clean", "--yes"]).exits(0).stdout;
    assert_has(said, &format!("spared {kept}: it holds changes that did not land"));
    assert_eq!(names(&site), [kept]);
}

#[test]
fn it_leaves_a_damaged_run_and_whatever_is_no_run() {
    let (project, all) = with_runs(2);
    let runs = project.root.join(".pharaoh/runs");
    project
        .write(runs.join(&all[0]).join("journal.jsonl"), "garbage\n")
        .write(runs.join("notes/a.txt"), "a");
    std::fs::rename(runs.join(&all[1]), project.outside.join("run")).unwrap();
    std::os::unix::fs::symlink(project.outside.join("run"), runs.join("linked")).unwrap();
    assert_has(project.planbox(&["clean", "--yes"]).exits(0).stdout, "its record cannot be read");
    assert!(runs.join(&all[0]).exists() && runs.join("notes/a.txt").exists());
    assert!(project.outside.join("run/journal.jsonl").exists());
}

#[test]
fn changes_that_did_not_land_are_spared_until_their_task_completes() {
    for (flags, said) in [
        (&["--only", "other"][..], "changes that did not land"),
        (&["--skip", "fails"], "changes that did not land"),
        (&[], "in 1 run"),
    ] {
        let site = Site::new(false);
        let is_mended = format!("[ -e {}/mended ]", site.outside.display());
        let fails = task("fails", "echo 2 > b.txt").checked_by(&is_mended);
        site.tasks([fails, task("other", "true")]).run(&[]).exits(1);
        site.signal("mended").resume(flags);
        assert_has(site.planbox(&["clean", "--yes"]).stdout, said);
    }
}

#[test]
fn it_spares_a_run_that_has_lost_a_blob() {
    let output = "x".repeat(100_000);
    let project = Project::with_plan(&format!(
        "tasks: [{{id: a, skill: mock-emit, inputs: {{output: {output}}}}}]"
    ));
    std::fs::remove_dir_all(project.run(&[]).exits(0).workspace().join("blobs")).unwrap();
    assert_has(project.planbox(&["clean", "--yes"]).exits(0).stdout, "its record cannot be read");
}

#[test]
fn it_leaves_the_runs_of_another_project() {
    let (project, all) = with_runs(1);
    project.write("inner/planbox.toml", "").write("linked/.pharaoh/keep", "");
    let runs = project.root.join(".pharaoh/runs");
    std::os::unix::fs::symlink(runs, project.root.join("linked/.pharaoh/runs")).unwrap();
    for folder in ["inner", "linked"] {
        let mut clean = project.command(&["clean", "--yes"]);
        let ran = project.wait(clean.current_dir(project.root.join(folder)).spawn().unwrap());
        assert_has(ran.exits(0).stdout, "No run to remove");
    }
    assert_eq!(names(&project), all);
}
