//! The `family-bundle` mode.

use super::scheduling::{assert_in_order, spans, with_meetings};
use crate::support::expect::expect;

#[test]
fn each_key_is_one_call_and_only_failed_items_run_again() {
    expect(
        r#"
        defaults: {execution_mode: family-bundle, bundle_key: "${item.kind}"}
        tasks:
          - id: a
            skill: probe
            foreach: [{kind: x, want: "."}, {kind: 7, want: "."}, {kind: x, want: '"attempt": ?2'}]
            expected_output_schema: regex
            schema_context: {pattern: "${item.want}"}
            gives:
              - [{key: x, members: ["a[0]", "a[2]"], attempt: 1}]
              - [{key: "7", members: ["a[1]"], attempt: 1}]
              - [{key: x, members: ["a[2]"], attempt: 2}]
            expect: {foreach_instances: [{retries: 0}, {retries: 0}, {retries: 1}]}
          - {id: single, expect: {execution_mode: subagents}}
          - {foreach: [], expect: {foreach_instances: []}}
        "#,
    );
}

#[test]
fn an_items_failure_is_its_own_and_a_trap_is_the_whole_bundles() {
    expect(
        r#"
        defaults: {execution_mode: family-bundle, bundle_key: "${item.kind}"}
        tasks:
          - skill: probe
            foreach:
              - {kind: errs, steps: [{read: none.txt}, must]}
              - {kind: errs}
              - {kind: errs, steps: []}
              - {kind: traps, steps: [{panic: always}]}
              - {kind: traps, steps: []}
            inputs: {steps: "${item.steps}"}
            expect:
              status: failed
              foreach_instances:
                - &crashed {status: failed, attempts: [{decision: run_again}, {failure: crash}]}
                - {status: blocked}
                - {status: completed, attempts: [{}]}
                - *crashed
                - *crashed
          - foreach: [{kind: [x]}]
            expect: {status: blocked, reason: "unresolved_ref: ${item.kind}…is a list"}
        expect: {status: partial}
        "#,
    );
}

#[test]
fn without_the_export_a_keys_items_run_in_order() {
    let ran = with_meetings(
        r#"
        defaults: {execution_mode: family-bundle, bundle_key: "${item.kind}"}
        tasks:
          - id: grouped
            skill: command
            foreach: [{kind: x, at: one}, {kind: x, at: two}, {kind: y, at: one}, {kind: y, at: two}]
            parallel_group: g
            inputs: {argv: [sh, meet, "${item.at}", "2"]}
          - {id: alone, foreach: [{kind: x}, {kind: y}, {kind: x}], inputs: {sleep_ms: 20}}
        "#,
        &[],
    );
    spans(&ran, &["grouped"]).chunks(2).for_each(assert_in_order);
    let alone = spans(&ran, &["alone"]);
    assert_in_order(&[alone[0], alone[2], alone[1]]);
}
