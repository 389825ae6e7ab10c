//! Groups, and what sub-plans have in common with them.

use serde_json::json;

use super::lab::{Lab, as_group_and_sub_plan, assert_endings, ending, reason, value};
use crate::support::model_server::Request;
use crate::support::{assert_has, wait_until};

#[test]
fn its_value_maps_each_inner_id_to_that_tasks_value() {
    let plan = "tasks: [{id: work, BODY}, {id: later, run: 'args ${work.data.n} ${work.each}'}]";
    let tasks = "
        - {id: data, skill: mock-emit, inputs: {n: 1}}
        - {id: each, foreach: [x, y], run: 'args ${item}'}
        - {id: gated, when: '${data.n} == 2', run: mark gated}";
    as_group_and_sub_plan(plan, tasks, |lab| {
        let ran = lab.run(&[]).exits(0);
        let expected = json!({ "data": { "n": 1 }, "each": ["<x>", "<y>"], "gated": null });
        assert_eq!(value(&ran, "work"), expected);
        assert_eq!(value(&ran, "later"), "<1><<x>><<y>>");

        let [only] = ran.task("work")["children"].as_array().unwrap().clone().try_into().unwrap();
        assert_eq!(only["status"], "completed");
        assert_endings(&only, "{data: completed, each: completed, gated: skipped condition}");
    });
}

#[test]
fn a_groups_tasks_read_outer_tasks_and_inputs_and_the_innermost_item() {
    let lab = Lab::new(
        "
        inputs: {name: in}
        tasks:
          - id: work
            foreach: [a, b]
            tasks:
              - {id: own, run: 'args ${inputs.name} ${outer} ${item} ${index}'}
              - id: deeper
                foreach: ['${item}1', '${item}2']
                tasks: [{id: leaf, run: 'args ${item} ${index} ${tasks.own.status}'}]
          - {id: outer, skill: mock-emit, inputs: {output: out}}
        outputs: {own: '${work.own}', second: '${work.deeper.1.leaf}'}",
    );
    let expected = json!({
        "own": ["<in><out><a><0>", "<in><out><b><1>"],
        "second": ["<a2><1><completed>", "<b2><1><completed>"],
    });
    assert_eq!(lab.run(&[]).exits(0).result()["outputs"], expected);
}

#[test]
fn a_fast_item_ends_while_a_slow_one_is_still_in_its_first_task() {
    let lab = Lab::new(
        r#"
        tasks:
          - id: work
            foreach: [slow, fast]
            tasks:
              - {id: first, run: 'meet "${item} began" ${item}'}
              - {id: second, depends_on: [first], run: 'mark ${item} ended'}"#,
    );
    let child = lab.mark("fast").start_until("slow began");
    wait_until("an item ends", || lab.show(&[])["tasks"][0]["counts"]["completed"] == 1);
    let status = |name: &str| lab.show(&[name])["instances"][0]["status"].take();
    let (fast, slow) = (status("work[1]"), status("work[0]/first"));
    lab.mark("slow");
    lab.wait(child).exits(0);
    assert_eq!((fast, slow), (json!("completed"), json!("running")));
    assert_eq!(lab.marks()[4..], ["slow", "slow ended"]);
}

#[test]
fn a_waiting_group_holds_no_job() {
    let plan = "tasks: [{id: work, foreach: [1, 2, 3], BODY}]";
    as_group_and_sub_plan(plan, "[{id: deeper, tasks: [{id: a, run: mark a}]}]", |lab| {
        lab.run(&["--jobs", "1"]).exits(0);
        assert_eq!(lab.count("a"), 3);
    });
}

#[test]
fn a_status_within_a_group_is_that_of_the_same_item() {
    let lab = Lab::new(
        "tasks:
          - id: work
            foreach: [good, bad]
            tasks:
              - {id: try, run: 'need ${item}'}
              - {id: tell, run: 'mark ${item} ${tasks.try.status}'}",
    );
    let instances = lab.mark("good").run(&[]).exits(1).task("work")["foreach_instances"].take();
    assert_eq!([ending(&instances[0]), ending(&instances[1])], ["completed", "failed"]);
    assert_eq!((lab.count("good completed"), lab.count("bad failed")), (1, 1));
}

#[test]
fn a_group_is_skipped_whole_by_its_condition_or_by_what_its_tasks_need() {
    let lab = Lab::new(
        "tasks:
          - {id: gated, when: false, tasks: [{id: a, run: mark a}]}
          - {id: bad, run: need never}
          - {id: needs, tasks: [{id: b, run: mark b}, {id: c, run: 'mark ${bad}'}]}
          - {id: joins, tasks: [{id: d, after: [bad], run: 'mark d ${tasks.gated.status}'}]}",
    );
    assert_endings(
        &lab.run(&[]).exits(1).report(),
        "{gated: skipped condition, bad: failed, needs: skipped dependency, joins: completed}",
    );
    assert_eq!(lab.marks(), ["d skipped"]);
}

const SECOND_IS_FLAKY: &str = "
    - {id: first, run: mark first}
    - {id: second, depends_on: [first], run: flaky second}
    - {id: third, depends_on: [second], run: mark third}";

#[test]
fn an_inner_failure_fails_it_and_a_resume_keeps_its_completed_tasks() {
    let plan = "tasks: [{id: work, BODY}, {id: later, depends_on: [work], run: mark later}]";
    as_group_and_sub_plan(plan, SECOND_IS_FLAKY, |lab| {
        let ran = lab.run(&[]).exits(1);
        assert_endings(&ran.report(), "{work: failed, later: skipped dependency}");
        assert_has(reason(&ran, "work"), "second");
        let inner = "{first: completed, second: failed, third: skipped dependency}";
        assert_endings(&ran.task("work")["children"][0], inner);

        lab.resume(&[]).exits(0);
        assert_eq!(lab.marks(), ["first", "second", "second", "third", "later"]);
    });
}

#[test]
fn a_retry_keeps_its_completed_tasks() {
    for retry in ["retry_on_crash: 1", "on_fail: {policy: backoff, initial_ms: 1}"] {
        as_group_and_sub_plan(
            &format!("tasks: [{{id: work, {retry}, BODY}}]"),
            SECOND_IS_FLAKY,
            |lab| {
                lab.run(&[]).exits(0);
                assert_eq!(lab.marks(), ["first", "second", "second", "third"]);
            },
        );
    }
}

#[test]
fn an_abort_within_it_aborts_the_run() {
    let plan = "
        tasks:
          - {id: work, retry_on_crash: 1, BODY}
          - {id: later, after: [work], run: mark later}
        finally: [{id: notify, run: 'mark ${run.status}'}]";
    let tasks = "[{id: a, run: fail a, on_fail: abort_plan}, {id: b, after: [a], run: mark b}]";
    as_group_and_sub_plan(plan, tasks, |lab| {
        let report = lab.run(&[]).exits(2).report();
        assert_endings(&report, "{work: failed, later: skipped aborted, notify: completed}");
        assert_eq!(lab.marks(), ["a", "aborted"]);
    });
}

#[test]
fn a_question_within_it_pauses_only_its_own_item() {
    let tasks = r#"
        - {id: before, run: mark before}
        - {id: confirm, depends_on: [before], skill: ask, inputs: {question: Go}}
        - {id: act, when: '${confirm} == "yes"', run: mark act}"#;
    let plan = "tasks: [{id: work, foreach: [x, y], BODY}]\noutputs: {acted: '${work.act}'}";
    as_group_and_sub_plan(plan, tasks, |lab| {
        let paused = lab.run(&[]).exits(3);
        let no = paused.answer("work[0]/confirm", "no");
        lab.resume(&["--answer", &paused.answer("work[1]/confirm", "yes")]).exits(3);
        assert_eq!(lab.count("act"), 1);
        let ran = lab.resume(&["--answer", &no]).exits(0);
        assert_eq!(ran.result()["outputs"], json!({ "acted": [null, "1"] }));
        assert_eq!(lab.marks(), ["before", "before", "act"]);
    });
}

#[test]
fn its_model_is_a_default_for_its_tasks() {
    let tasks = "[{id: a, prompt: First}, {id: b, depends_on: [a], prompt: Second, model: sonnet}]";
    as_group_and_sub_plan("tasks: [{id: work, model: opus, BODY}]", tasks, |lab| {
        let ran = lab.run(&[]).exits(0);
        let models = Vec::from_iter(lab.model.requests().into_iter().map(|it| it.model));
        assert_eq!(models, ["opus", "sonnet"]);
        for usage in [&ran.report()["usage"], &ran.task("work")["usage"]] {
            assert_eq!(usage["input_tokens"], 200);
        }
    });
}

#[test]
fn its_timeout_is_a_default_for_its_tasks_and_no_limit_on_the_whole() {
    let tasks = "
        - {id: slow, skill: mock-emit, inputs: {sleep_ms: 600000}}
        - {id: later, after: [slow], timeout: 1h, skill: mock-emit, inputs: {sleep_ms: 1100}}";
    as_group_and_sub_plan("tasks: [{id: work, timeout: 1s, BODY}]", tasks, |lab| {
        let work = lab.run(&[]).exits(1).task("work");
        assert_endings(&work["children"][0], "{slow: failed, later: completed}");
    });
}

#[test]
fn its_allow_narrows_its_tasks_whatever_they_allow_themselves() {
    let tasks = "
        - id: write
          foreach: [kept, other]
          allow: ['write:**']
          skill: write-file
          inputs: {path: '${item}', content: x}";
    as_group_and_sub_plan("tasks: [{id: work, allow: ['write:kept'], BODY}]", tasks, |lab| {
        lab.run(&[]).exits(1);
        assert_eq!(["kept", "other"].map(|it| lab.root.join(it).exists()), [true, false]);
    });
}

#[test]
fn after_a_rejection_its_tasks_run_again_and_are_told_why() {
    let plan = "tasks: [{id: work, verify: flaky check, BODY}]";
    as_group_and_sub_plan(plan, "[{id: ask, prompt: Mend it}]", |lab| {
        let ran = lab.run(&[]).exits(0);
        let told = |it: &Request| it.prompt.contains("`flaky` exited with 1");
        assert_eq!(Vec::from_iter(lab.model.requests().iter().map(told)), [false, true]);
        assert_eq!(ran.task("work")["attempts"].as_array().unwrap().len(), 2);
        lab.planbox(&["replay", "last"]).exits(0);

        lab.change("plan.yaml", "flaky check", "need check").run(&["--reuse", "last"]).exits(0);
        lab.planbox(&["replay", "last"]).exits(0);
    });
}
