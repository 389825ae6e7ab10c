//! `after`, the refs that tell how a task ended, and a plan's `outputs`.

use serde_json::json;

use super::lab::{Lab, assert_endings, reason, value};
use crate::support::expect::assert_fits;

#[test]
fn after_waits_for_any_ending_and_hides_no_failure() {
    let lab = Lab::new(
        "tasks:
          - id: join
            after: [good, bad, stuck, gated]
            skill: mock-emit
            inputs: {output: ['${good}', '${bad}', '${bad.field}', '${stuck}', '${gated}']}
          - {id: last, after: [bad, join], run: mark last}
          - {id: good, run: args good}
          - {id: bad, run: fail bad}
          - {id: stuck, run: 'args ${good.missing}'}
          - {id: gated, when: false, run: mark gated}",
    );
    let ran = lab.run(&[]).exits(1);
    assert_eq!(value(&ran, "join"), json!(["<good>", null, null, null, null]));
    assert_eq!(lab.marks(), ["bad", "last"]);
    assert_fits(&ran.result(), "{status: partial, failed_task_ids: [bad, stuck]}");
}

#[test]
fn a_status_or_a_reason_can_be_read_without_after() {
    let lab = Lab::new(
        r#"
        tasks:
          - id: seen
            skill: mock-emit
            inputs:
              statuses: ['${tasks.good.status}', '${tasks.bad.status}', '${tasks.stuck.status}', '${tasks.gated.status}']
              reasons: ['${tasks.good.reason}', '${tasks.bad.reason}']
          - {id: undo, when: '${tasks.bad.status} == "failed"', run: mark undo}
          - {id: cheer, when: '${tasks.bad.status} == "completed"', run: mark cheer}
          - {id: good, run: args good}
          - {id: bad, run: fail bad}
          - {id: stuck, run: 'args ${good.missing}'}
          - {id: gated, when: false, run: mark gated}"#,
    );
    let ran = lab.run(&[]).exits(1);
    let statuses = ["completed", "failed", "blocked", "skipped"];
    let expected = json!({ "statuses": statuses, "reasons": [null, reason(&ran, "bad")] });
    assert_eq!(value(&ran, "seen"), expected);
    assert_eq!(lab.marks(), ["bad", "undo"]);
}

#[test]
fn results_pair_every_item_with_its_own_ending() {
    let lab = Lab::new(
        r#"
        tasks:
          - {id: each, foreach: [bad, gated, good], when: '${item} != "gated"', run: 'need ${item}'}
          - {id: seen, skill: mock-emit, inputs: {output: '${tasks.each.results}'}}
          - id: retry
            foreach: ${tasks.each.results}
            when: ${item.status} == "failed"
            run: mark retry ${item.item} ${index}"#,
    );
    assert_fits(
        &value(&lab.mark("good").run(&[]).exits(1), "seen"),
        "
        - {item: bad, index: 0, status: failed, output: null, reason: …exited with 1…}
        - {item: gated, index: 1, status: skipped, output: null}
        - {item: good, index: 2, status: completed, output: ok, reason: null}
        ",
    );
    assert_eq!(lab.marks(), ["good", "retry bad 0"]);
}

#[test]
fn the_index_is_a_number_that_tells_equal_items_apart() {
    let lab = Lab::new(
        "
        tasks:
          - {id: each, foreach: [x, x, x], when: '${index} > 0', skill: mock-emit, inputs: {at: '${index}'}}
        outputs: {places: '${each.at}'}",
    );
    assert_eq!(lab.run(&[]).exits(0).result()["outputs"], json!({ "places": [1, 2] }));
}

#[test]
fn null_is_empty_text_only_where_it_stands_for_what_did_not_happen() {
    let lab = Lab::new(
        "tasks:
          - {id: data, skill: mock-emit, inputs: {none: null}}
          - {id: gated, when: false, run: mark gated}
          - {id: absent, after: [gated], run: 'args ${gated} (${gated}) ${tasks.data.reason}'}
          - {id: alone, run: 'args ${data.none}'}
          - {id: within, prompt: 'Say ${data.none}.'}
          - {id: completed_after, after: [data], run: 'args (${data.none})'}",
    );
    let ran = lab.run(&[]).exits(1);
    assert_eq!(value(&ran, "absent"), "<><()><>");
    assert_endings(
        &ran.report(),
        "{data: completed, gated: skipped condition, absent: completed, alone: blocked,
          within: blocked, completed_after: blocked}",
    );
    assert_eq!(lab.prompts(), [""; 0]);
}

#[test]
fn outputs_are_printed_reported_and_shown() {
    let lab = Lab::new(
        "
        inputs: {name: world}
        tasks: [{id: a, skill: mock-emit, inputs: {count: 2, lists: [[1], [2]]}}]
        outputs:
          count: ${a.count}
          flat: ${a.lists | flatten}
          text: ${a.count} for ${inputs.name}
          status: ${tasks.a.status}",
    );
    let ran = lab.run(&[]).exits(0);
    let expected =
        json!({ "count": 2, "flat": [1, 2], "text": "2 for world", "status": "completed" });
    for told in [ran.result(), ran.report(), lab.show(&[])] {
        assert_eq!(told["outputs"], expected);
    }
}

#[test]
fn an_output_that_has_no_value_fails_only_a_run_that_would_have_completed() {
    let lab = Lab::new("tasks: [{id: a, run: need go}]\noutputs: {count: '${a.missing}'}");
    assert_eq!(lab.run(&[]).exits(1).result()["status"], "partial");
    let report = lab.mark("go").run(&[]).exits(1).report();
    assert_fits(&report, "{status: failed, reason: …missing…, tasks: {a: {status: completed}}}");
}
