//! What overlaps, and what does not.
//!
//! To show that instances overlap, each waits for the others: without overlap they time out. To
//! show that they do not, each takes a moment, and the report's times are compared.

use serde_json::Value;

use crate::support::expect::assert_fits;
use crate::support::{Project, Ran};

/// Runs `plan` where `sh meet PLACE COUNT` ends once that many have come to that place.
#[track_caller]
pub fn with_meetings(plan: &str, args: &[&str]) -> Ran {
    let project = Project::new();
    project
        .configure("allow = ['run:sh']\nlimits.timeout = '60s'")
        .write("meet", "echo >> $1; until [ $(wc -l < $1) -ge $2 ]; do sleep 0.01; done; echo met");
    project.expect(plan, args)
}

/// When a task or instance started and finished, in milliseconds.
pub fn span(entry: &Value) -> (i64, i64) {
    let time = |key: &str| entry[key].as_str().unwrap().parse::<jiff::Timestamp>().unwrap();
    (time("started_at").as_millisecond(), time("finished_at").as_millisecond())
}

/// Of every instance of these tasks, in order.
pub fn spans(ran: &Ran, tasks: &[&str]) -> Vec<(i64, i64)> {
    let of_task = |task: Value| match task["foreach_instances"].as_array() {
        Some(instances) => instances.iter().map(span).collect(),
        None => vec![span(&task)],
    };
    tasks.iter().flat_map(|id| of_task(ran.task(id))).collect()
}

#[track_caller]
pub fn assert_in_order(spans: &[(i64, i64)]) {
    assert!(spans.len() > 1 && spans.windows(2).all(|pair| pair[0].1 <= pair[1].0), "{spans:?}");
}

fn most_at_once(spans: &[(i64, i64)]) -> usize {
    let running_at =
        |time| spans.iter().filter(|(start, end)| (start..end).contains(&time)).count();
    spans.iter().map(|(start, _)| running_at(start)).max().unwrap()
}

#[test]
fn a_task_waits_for_its_own_dependencies_and_not_for_its_wave() {
    with_meetings(
        r#"
        defaults: {execution_mode: subagents}
        tasks:
          - {id: slow, skill: command, inputs: {argv: [sh, meet, here, "2"]}, expect: {wave: 1, attempts: [{}]}}
          - {id: third, skill: command, inputs: {argv: [sh, meet, here, "2"]}, depends_on: [second], expect: {wave: 3}}
          - {id: second, inputs: {x: "${first}"}, expect: {wave: 2}}
          - {id: first, expect: {wave: 1}}
        "#,
        &[],
    );
}

#[test]
fn inline_tasks_take_turns_in_plan_order_while_others_go_on() {
    let ran = with_meetings(
        r#"
        tasks:
          - {id: a, foreach: [1, 2], execution_mode: inline, parallel_group: g, inputs: {sleep_ms: 20}}
          - {id: b, depends_on: [a], inputs: {sleep_ms: 20}, expect: {execution_mode: inline}}
          - {id: c, depends_on: [a], skill: command, inputs: {argv: [sh, meet, here, "2"]}}
          - {id: d, depends_on: [a], inputs: {sleep_ms: 20}}
          - execution_mode: subagents
            skill: command
            inputs: {argv: [sh, meet, here, "2"]}
            expect: {attempts: [{}]}
        "#,
        &[],
    );
    assert_in_order(&spans(&ran, &["a", "b", "c", "d"]));
}

#[test]
fn subagents_overlap_only_with_a_parallel_group_and_up_to_the_tasks_jobs() {
    let ran = with_meetings(
        r#"
        defaults: {execution_mode: subagents}
        tasks:
          - id: together
            foreach: [1, 2, 3]
            parallel_group: g
            skill: command
            inputs: {argv: [sh, meet, all, "3"]}
            expect: {parallel_group: g, foreach_instances: [&once {attempts: [{}]}, *once, *once]}
          - id: pairs
            foreach: [x, x, y, y, z, z]
            parallel_group: g
            jobs: 2
            skill: command
            inputs: {argv: [sh, meet, "${item}", "2"]}
          - {id: in_order, foreach: [30, 20, 10], inputs: {sleep_ms: "${item}"}}
        expect: {warnings: [{code: runs_in_order, task: in_order}]}
        "#,
        &[],
    );
    assert_eq!(most_at_once(&spans(&ran, &["pairs"])), 2);
    assert_in_order(&spans(&ran, &["in_order"]));
}

#[test]
fn jobs_limits_the_whole_run() {
    let plan = r#"
        defaults: {execution_mode: subagents}
        tasks:
          - {id: a, foreach: [1, 2, 3], parallel_group: g, jobs: 9, inputs: {sleep_ms: 30}}
          - {id: b, foreach: [1, 2, 3], parallel_group: g, inputs: {sleep_ms: 30}}
          - {id: c, inputs: {sleep_ms: 30}}
    "#;
    let project = Project::new();
    project.configure("jobs = 1");
    for (args, jobs) in [(&[][..], 1), (&["--jobs", "2"], 2)] {
        assert!(most_at_once(&spans(&project.expect(plan, args), &["a", "b", "c"])) <= jobs);
    }
}

#[test]
fn the_report_says_who_chose_each_mode() {
    let project = Project::new();
    let plan = r#"
        defaults: {execution_mode: subagents}
        tasks:
          - {id: own, foreach: [1], execution_mode: family-bundle, bundle_key: "${item}"}
          - {id: default, foreach: [1]}
          - {id: single}
    "#;
    assert_fits(
        &project.expect(plan, &[]).report()["tasks"],
        "own: {execution_mode_decision: {resolved_mode: family-bundle, source: task_level, bundle_key: '${item}'}}
default: {execution_mode_decision: {resolved_mode: subagents, source: plan_default}}
single: {execution_mode: subagents, execution_mode_decision: null}",
    );
    assert_fits(
        &project.expect(plan, &["--mode", "inline"]).report()["tasks"],
        "own: &it {execution_mode_decision: {resolved_mode: inline, source: override, bundle_key: null}}
default: *it
single: {execution_mode: inline}",
    );
}

#[test]
fn only_ignores_depends_on_but_not_a_ref() {
    let project = Project::new();
    project.expect(
        r#"
        tasks:
          - {id: build, inputs: {output: ""}, expect: &out {status: skipped, reason: --only leaves it out}}
          - {id: test, depends_on: [build], inputs: {output: ok}}
          - {id: sum, inputs: {output: "${test}"}, gives: ok}
          - {id: ship, depends_on: [sum], expect: *out}
        expect: {failed_task_ids: []}
        "#,
        &["--only", "sum", "--only", "test"],
    );
    for (id, error) in [
        ("sum", "[{code: task_left_out, task: sum, help: …--only test…--reuse}]"),
        ("tset", "[{code: unknown_task, help: 'did you mean `test`?'}]"),
    ] {
        assert_fits(&project.run(&["--only", id]).exits(2).report()["errors"], error);
    }
}
