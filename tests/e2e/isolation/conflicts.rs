//! Changes that pass alone, and not together.

use serde_json::json;

use super::site::*;
use crate::support::{assert_has, wait_until};

const AT_MOST_ONE: &str = "[ $(ls | grep -c '^flag') -le 1 ]";

fn each(task: serde_json::Value, count: usize) -> serde_json::Value {
    task.with(json!({ "foreach": Vec::from_iter(0..count), "parallel_group": "all" }))
}

fn sorted_attempts(entry: &serde_json::Value) -> Vec<String> {
    let mut all =
        Vec::from_iter(entry["foreach_instances"].as_array().unwrap().iter().map(attempts));
    all.sort();
    all
}

#[test]
fn two_edits_that_fail_a_check_together_never_both_land() {
    both_ways(|site| {
        let flag = each(task("flag", "meet 2; : > flag${item}").checked_by(AT_MOST_ONE), 2);
        let ran = site.tasks([flag]).run(&[]).exits(1);
        assert_eq!(sorted_attempts(&ran.task("flag")), ["conflict validation", "ok"]);
        assert_eq!(site.status().lines().count(), 1);
        assert_has(
            ran.task("flag"),
            "alone, but fails it together with what has changed meanwhile",
        );
        assert_eq!(site.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
    });
}

#[test]
fn a_rule_can_turn_its_recheck_off_or_on() {
    let site = Site::new(true);
    let rule = json!({ "task_output": "${flag}", "schema": "command", "recheck": false });
    let flag = each(task("flag", "meet 2; : > flag${item}").checked_by(AT_MOST_ONE), 2);
    site.tasks_and([flag], &format!("validation: [{rule}]")).run(&[]).exits(0);

    // Each has only its own baseline, which the other's edit breaks.
    let site = Site::new(true);
    let rule = |task, file| json!({ "task_output": task, "schema": "probe", "schema_context": { "unchanged": file }, "recheck": true });
    let rules = format!("validation: [{}, {}]", rule("${a}", "b.txt"), rule("${b}", "a.txt"));
    site.install("probe");
    let ran = site
        .tasks_and([task("a", "meet 2; echo >> a.txt"), task("b", "meet 2; echo >> b.txt")], &rules)
        .run(&[])
        .exits(0);
    let mut tried = ["a", "b"].map(|id| attempts(&ran.task(id)));
    tried.sort();
    assert_eq!(tried, ["conflict ok", "ok"]);
    assert_eq!(site.planbox(&["replay", "last"]).exits(0).result()["status"], "same");
}

#[test]
fn edits_of_the_same_line_all_land_and_each_after_one_conflict_at_most() {
    both_ways(|site| {
        let ran = site
            .tasks([each(task("add", "meet 6; echo ${item} >> b.txt; git commit -qam Add"), 6)])
            .run(&[])
            .exits(0);
        assert_eq!(site.sh("sort b.txt | tr -d '\\n'"), "012345b");
        assert_eq!((site.status(), site.log("main").len()), (String::new(), 6));
        assert_eq!(sorted_attempts(&ran.task("add")), [&["conflict ok"; 5][..], &["ok"]].concat());
        assert_eq!(ran.task("add")["retries"], 0);
    });
}

#[test]
fn the_attempt_after_a_conflict_is_told_the_files_and_its_earlier_diff() {
    let site = Site::new(true);
    let steps = json!([{ "write": ["b.txt", "by ${item}\n"] }, { "run": ["sh", "-c", "meet 2"] }, "context"]);
    site.install("probe");
    let ran = site
        .tasks([each(json!({ "id": "set", "skill": "probe", "inputs": { "steps": steps } }), 2)])
        .run(&[])
        .exits(0);
    let last = site.read("b.txt");
    let output = ran.read(&format!("artefacts/set/{}.txt", &last[3..4]));
    assert_has(&output, "made meanwhile, in `b.txt`");
    assert_has(&output, &format!("+{}", last.trim()));
}

/// Six edits, which all wait to land while another run seems to.
fn in_one_batch(flags: &str) -> (Site, crate::support::Ran) {
    in_one_batch_with(flags, false)
}

/// A validator that is given the output may also read the inputs.
fn in_one_batch_with(flags: &str, is_given_output: bool) -> (Site, crate::support::Ran) {
    let site = Site::new(true);
    let edit = task(
        "edit",
        &format!(
            "meet 6; case ${{item}} in {flags}) : > flag${{item}};; *) : > file${{item}};; esac"
        ),
    );
    let mut edit = each(edit.checked_by(&format!("count checks; {AT_MOST_ONE}")), 6);
    edit["schema_context"]["stdin"] = is_given_output.into();
    site.tasks([edit]);
    let holder = task("a", "count other; await moved; : > other")
        .checked_by("[ $(count held) = 1 ] || await go");
    site.write("other.log", json!({ "name": "other", "version": 1, "project_root": ".", "tasks": [holder.with(json!({ "isolate": true }))] }).to_string());
    let other = site.command(&["run", "other.log"]).spawn().unwrap();
    wait_until("the other run starts", || site.count("other") == 1);
    site.write("moved", "");
    site.signal("moved");
    wait_until("the other run rechecks", || site.count("held") == 2);

    let run = site.command(&["run", "plan.yaml", "--workspace", "../run"]).spawn().unwrap();
    let has_passed =
        |line: &&str| line.contains(r#""event":"effect""#) && line.contains("validator.command.0");
    let journal =
        || std::fs::read_to_string(site.root.join("../run/journal.jsonl")).unwrap_or_default();
    wait_until("all six have passed", || journal().lines().filter(has_passed).count() == 6);
    site.signal("go").wait(other).exits(0);
    let ran = site.wait(run);
    (site, ran)
}

#[test]
fn those_that_wait_share_a_recheck() {
    let (site, ran) = in_one_batch("none");
    ran.exits(0);
    // The last may only just have missed the batch.
    assert!([7, 8].contains(&site.count("checks")), "{}", site.count("checks"));
}

#[test]
fn equal_outputs_of_other_inputs_do_not_share_a_recheck() {
    let (site, ran) = in_one_batch_with("none", true);
    ran.exits(0);
    assert_eq!(site.count("checks"), 12);
}

#[test]
fn a_batch_that_fails_is_split_and_only_the_one_to_blame_fails() {
    let (site, ran) = in_one_batch("[12]");
    assert_eq!(
        sorted_attempts(&ran.exits(1).task("edit")),
        ["conflict validation", "ok", "ok", "ok", "ok", "ok"]
    );
    assert_eq!(site.sh("ls | grep -c '^file'; ls | grep -c '^flag'"), "4\n1");
}

#[test]
fn the_rules_of_child_tasks_are_rechecked_also_after_a_pause() {
    both_ways(|site| {
        let child = task("child", ": > flag_child").checked_by(AT_MOST_ONE);
        let steps = json!([{ "tasks": { "tasks": [child] } }, { "ask": "Go?" }]);
        site.install("probe");
        let paused = site
            .tasks([json!({ "id": "a", "skill": "probe", "inputs": { "steps": steps } })])
            .run(&[])
            .exits(3);
        site.write("flag_user", "");
        let ran = site.resume(&["--answer", &paused.answer("a", "yes")]).exits(3);
        assert!(attempts(&ran.task("a")).starts_with("conflict"));
        assert_eq!(site.status(), "?? flag_user");
    });
}

#[test]
fn after_three_further_attempts_the_policy_is_asked_and_no_accept_lands_a_conflict() {
    let site = Site::new(true);
    let policy = json!({ "on_fail": { "policy": "probe", "decision": "accept" } });
    site.install("probe");
    site.tasks([task("a", "echo task > b.txt; await go$(count a)").with(policy)]);
    let run = site.command(&["run", "plan.yaml"]).spawn().unwrap();
    for attempt in 1..=4 {
        wait_until("the attempt starts", || site.count("a") == attempt);
        site.write("b.txt", format!("user {attempt}"));
        site.signal(&format!("go{attempt}"));
    }
    assert_eq!(attempts(&site.wait(run).exits(1).task("a")), "conflict conflict conflict conflict");
    site.resume(&["--accept", "a"]).exits(2).says("--accept cannot let them count");
    assert_eq!(site.read("b.txt"), "user 4");
}

#[test]
fn two_runs_take_turns_to_land() {
    let site = Site::new(true);
    site.tasks_and(
        [task("a", "meet 2; : > flag${inputs.n}").checked_by(&format!("sleep 0.2; {AT_MOST_ONE}"))],
        "inputs: {n: 0}",
    );
    let runs = ["n=1", "n=2"]
        .map(|input| site.command(&["run", "plan.yaml", "-i", input]).spawn().unwrap());
    let mut codes = runs.map(|run| site.wait(run).code);
    codes.sort();
    assert_eq!((codes, site.status().lines().count()), ([Some(0), Some(1)], 1));
}
