//! The tasks that run after all others.

use super::lab::{Lab, assert_endings, value};
use crate::support::expect::assert_fits;

const NOTIFY: &str = "finally: [{id: notify, run: 'mark notify ${run.status}'}]";

#[test]
fn it_runs_last_after_a_success_a_failure_and_an_abort_and_hides_none() {
    for (work, code, status, failed, gave) in [
        ("run: mark work", 0, "completed", "[]", "'1'"),
        ("run: fail work", 1, "partial", "[work]", "null"),
        ("run: fail work, on_fail: abort_plan", 2, "aborted", "[work]", "null"),
    ] {
        let lab = Lab::new(&format!(
            "
            tasks:
              - {{id: ask, prompt: Hello}}
              - {{id: work, depends_on: [ask], {work}}}
            finally:
              - {{id: last, run: mark last}}
              - id: seen
                skill: mock-emit
                inputs: {{status: '${{run.status}}', failed: '${{run.failed}}', usage: '${{run.usage}}', work: '${{work}}'}}"
        ));
        let ran = lab.run(&[]).exits(code);
        assert_eq!(ran.result()["status"], status);
        assert_eq!(lab.marks(), ["work", "last"]);
        let usage = "{input_tokens: 100, output_tokens: 10}";
        assert_fits(
            &value(&ran, "seen"),
            &format!("{{status: {status}, failed: {failed}, usage: {usage}, work: {gave}}}"),
        );
    }
}

#[test]
fn it_waits_through_a_pause() {
    let lab =
        Lab::new(&format!("tasks: [{{id: ask, skill: ask, inputs: {{question: Go}}}}]\n{NOTIFY}"));
    let paused = lab.run(&[]).exits(3);
    assert_eq!(paused.task("notify")["status"], "pending");
    assert_eq!(lab.marks(), [""; 0]);
    lab.resume(&["--answer", &paused.answer("ask", "yes")]).exits(0);
    assert_eq!(lab.marks(), ["notify completed"]);
}

#[test]
fn it_does_not_run_for_a_refused_plan() {
    let lab = Lab::new(&format!("tasks: [{{id: a, skill: mock-emti}}]\n{NOTIFY}"));
    assert_endings(
        &lab.run(&[]).exits(2).report(),
        "{a: skipped refused, notify: skipped refused}",
    );
    assert_eq!(lab.marks(), [""; 0]);
}

#[test]
fn it_runs_again_after_a_resume_that_ran_a_task_and_after_no_other() {
    // Its inputs never change, so only the rule can make it run again.
    let lab = Lab::new("tasks: [{id: a, run: need go}]\nfinally: [{id: notify, run: mark notify}]");
    lab.run(&[]).exits(1);
    lab.resume(&[]).exits(1);
    assert_eq!(lab.count("notify"), 2);
    lab.mark("go").resume(&[]).exits(0);
    assert_eq!(lab.count("notify"), 3);
    assert_endings(&lab.resume(&[]).exits(0).report(), "{a: completed, notify: completed}");
    assert_eq!(lab.count("notify"), 3);
}

#[test]
fn it_is_never_reused() {
    let lab =
        Lab::new(&format!("defaults: {{reuse: true}}\ntasks: [{{id: a, run: mark a}}]\n{NOTIFY}"));
    lab.run(&[]).exits(0);
    lab.run(&["--reuse", "last"]).exits(0);
    assert_eq!(lab.marks(), ["a", "notify completed", "notify completed"]);
}

#[test]
fn its_failure_makes_a_run_partial_and_stops_no_other_such_task() {
    for policy in ["retry", "abort_plan"] {
        let lab = Lab::new(&format!(
            "
            tasks: [{{id: a, run: mark a}}]
            finally:
              - {{id: clean, run: flaky clean, on_fail: {policy}}}
              - {{id: notify, after: [clean], run: 'mark notify ${{run.status}}'}}"
        ));
        assert_fits(&lab.run(&[]).exits(1).result(), "{status: partial, failed_task_ids: [clean]}");
        assert_eq!(lab.marks(), ["a", "clean", "notify completed"]);
        lab.resume(&[]).exits(0);
        assert_eq!((lab.count("a"), lab.count("clean")), (1, 2));
    }
}

#[test]
fn it_may_have_a_condition_or_be_a_group_even_after_an_abort() {
    let lab = Lab::new(
        r#"
        tasks: [{id: a, run: fail a, on_fail: abort_plan}]
        finally:
          - {id: cheer, when: '${run.status} == "completed"', run: mark cheer}
          - id: alarm
            when: '"a" in ${run.failed}'
            tasks: [{id: page, run: 'mark page ${run.failed} ${tasks.a.status}'}]"#,
    );
    let report = lab.run(&[]).exits(2).report();
    assert_endings(&report, "{a: failed, cheer: skipped condition, alarm: completed}");
    assert_eq!(lab.marks(), ["a", "page a failed"]);
}
