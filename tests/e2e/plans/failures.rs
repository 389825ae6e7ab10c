//! Validation rules, retries, policies and what a failure does to other tasks.

use serde_json::json;

use crate::support::Project;
use crate::support::expect::{assert_fits, expect};
use crate::support::probe::output;

#[test]
fn a_failed_validation_is_retried_as_often_as_the_task_allows() {
    expect(
        r#"
        tasks:
          - inputs: {attempts: [prose, {a: 1}]}
            expected_output_schema: json_obj
            gives: {a: 1}
            expect:
              retries: 1
              validation: [{schema: json_obj, result: pass, errors: []}]
              attempts: [{failure: validation, errors: […], decision: retry}, {failure: null}]
          - inputs: {attempts: [prose, prose, {a: 1}]}
            expected_output_schema: json_obj
            expect:
              status: failed
              validation: [{result: fail, errors: […]}]
              attempts: [{decision: retry}, {decision: skip_dependents}]
          - inputs: {attempts: [prose, prose, {a: 1}]}
            expected_output_schema: json_obj
            retry_on_validation_fail: 2
            on_fail: skip_dependents
            expect: {retries: 2}
          - inputs: {attempts: [prose, {a: 1}]}
            expected_output_schema: json_obj
            on_fail: abort_plan
            expect: {retries: 1}
          - inputs: {attempts: [prose, {a: 1}]}
            expected_output_schema: json_obj
            retry_on_validation_fail: 0
            expect: {status: failed, retries: 0}
        expect: {status: partial, failed_task_ids: [t1, t4]}
        "#,
    );
}

#[test]
fn a_retry_is_told_what_was_wrong() {
    let ran = expect(
        "tasks:
          - {id: a, skill: probe, inputs: {steps: [context]},
             expected_output_schema: regex, schema_context: {pattern: REQUIRED}}",
    );
    let error = ran.task("a")["attempts"][0]["errors"][0].take();
    let feedback = json!(format!("STRICT OUTPUT REQUIRED…{}…", error.as_str().unwrap()));
    assert_fits(&output(&ran, "a"), &format!("[[probe, a, 2, sonnet, {feedback}]]"));
}

#[test]
fn rules_run_in_order_and_the_first_failure_goes_to_its_own_policy() {
    expect(
        r#"
        defaults: {retry_on_validation_fail: 0, execution_mode: inline}
        tasks:
          - id: passes
            inputs: {output: "```json\n{\"a\": 1}\n```"}
            expected_output_schema: json_obj
            gives: {a: 1}
            expect:
              artefact_path: artefacts/passes.json
              validation: [{schema: json_obj, result: pass}, {schema: regex, result: pass}]
          - id: stops
            inputs: {output: prose}
            expected_output_schema: json_obj
            expect: {status: failed, validation: [{schema: json_obj, result: fail}]}
          - id: replaced
            inputs: {output: {a: 1}}
            expected_output_schema: json_obj
            expect: {status: failed, reason: "Validation from json_obj…", validation: [{result: fail}]}
          - id: each
            foreach: [a, b]
            inputs: {output: a}
            expect: {status: failed, foreach_instances: [{status: completed}, {status: failed}]}
        validation:
          - {task_output: "${passes}", schema: regex, schema_context: {pattern: '^\{'}}
          - {task_output: "${stops}", schema: regex, schema_context: {pattern: x}, on_fail: abort_plan}
          - {task_output: "${replaced}", schema: json_obj, schema_context: {required_keys: [b]}, on_fail: probe}
          - {task_output: "${each.*}", schema: regex, schema_context: {pattern: "${item}"}}
        expect: {status: partial}
        "#,
    );
}

#[test]
fn the_standard_policies_retry_neither_a_crash_nor_a_block() {
    expect(
        r#"
        defaults: {retry_on_validation_fail: 1}
        tasks:
          - skill: probe
            inputs: {steps: [{read: none.txt}, must]}
            expect:
              status: failed
              reason: …none.txt…
              attempts: [{failure: crash, decision: run_again}, {decision: skip_dependents}]
          - skill: probe
            inputs: {steps: [{in_attempt: [1, [{panic: once}]]}, context]}
            expected_output_schema: regex
            schema_context: {pattern: STRICT}
            expect: {retries: 1, attempts: [{decision: run_again}, {decision: retry}, {failure: null}]}
          - skill: probe
            inputs: {blocked: no spec}
            expect: {status: blocked, reason: no spec, attempts: [{failure: blocked}]}
          - expected_output_schema: probe
            schema_context: {verdict: blocked}
            on_fail: skip_dependents
            expect: {status: blocked, reason: told to block, attempts: [{failure: blocked}]}
        expect: {status: partial, failed_task_ids: [t0, t2, t3]}
        "#,
    );
}

#[test]
fn a_policy_may_waive_a_rule_or_change_the_tier_but_not_invent_an_output() {
    expect(
        r#"
        defaults: {on_fail: {policy: probe, decision: accept}}
        tasks:
          - inputs: {output: prose}
            expected_output_schema: json_obj
            gives: prose
            expect: {concerns: [Validation from json_obj…], attempts: [{decision: accept}]}
          - id: second_rule
            inputs: {output: prose}
            expected_output_schema: json_obj
            retry_on_validation_fail: 0
            expect: {status: failed, validation: [{result: fail}, {schema: regex, result: fail}]}
          - inputs: {output: ""}
            expect: {status: failed, reason: "empty_output…there is no output"}
          - skill: probe
            inputs: {steps: [{panic: always}]}
            expect: {status: failed, reason: …there is no output}
          - inputs: {attempts: ["", done]}
            model: small
            on_fail: {policy: probe, decision: retry, tier: large}
            expect: {model: large, attempts: [{tier: small}, {tier: large}]}
          - inputs: {output: ""}
            on_fail: {policy: probe, steps: [{read: none.txt}, must]}
            expect: {status: failed, reason: "the policy …none.txt…empty_output"}
        validation: [{task_output: "${second_rule}", schema: regex, schema_context: {pattern: x}}]
        expect: {status: partial}
        "#,
    );
}

#[test]
fn backoff_retries_crashes_too_and_waits_longer_each_time() {
    let ran = expect(
        r#"
        defaults: {on_fail: {policy: backoff, retries: 2, initial_ms: 20, factor: 3}}
        tasks:
          - {id: waits, inputs: {attempts: ["", "", done]}, expect: {retries: 2}}
          - skill: probe
            inputs: {steps: [{panic: always}]}
            expect:
              status: failed
              attempts: [{decision: run_again}, {decision: retry}, {decision: retry}, {failure: crash}]
          - inputs: {attempts: ["", done]}
            on_fail: {policy: backoff, initial_ms: 86400000, max_ms: 1}
          - {skill: probe, inputs: {blocked: stuck}, expect: {status: blocked, retries: 0}}
        expect: {status: partial}
        "#,
    );
    let (start, end) = super::scheduling::span(&ran.task("waits"));
    assert!(end - start >= 20 + 60, "{start}..{end}");
}

#[test]
fn a_failure_skips_all_that_depend_on_it_and_nothing_else() {
    expect(
        r#"
        defaults: {execution_mode: inline}
        tasks:
          - {id: last, inputs: {x: "${next}", y: "${other}"}, expect: &skipped
              {status: skipped, reason: "…`bad`…", attempts: null, artefact_path: null}}
          - {id: bad, inputs: {output: ""}, expect: {status: failed}}
          - {id: next, depends_on: [bad], expect: *skipped}
          - {id: each, foreach: "${bad}", expect: *skipped}
          - {id: other}
          - {id: after_other, depends_on: [other]}
        expect: {status: partial, failed_task_ids: [bad]}
        "#,
    );
}

#[test]
fn a_failed_instance_fails_its_task_unless_max_failed_allows_it() {
    expect(
        r#"
        defaults: {execution_mode: inline, retry_on_validation_fail: 0}
        tasks:
          - id: strict
            foreach: [a, "", c]
            inputs: {output: "${item}"}
            gives: [a, c]
            expect:
              status: failed
              reason: "1 of 3 …[1]: empty_output"
              foreach_instances: &rest [{status: completed}, {index: 1, status: failed}, {status: completed}]
          - {inputs: {x: "${strict}"}, expect: {status: skipped}}
          - id: tolerant
            foreach: [a, "", c]
            inputs: {output: "${item}"}
            max_failed: 1
            expect: {reason: max_failed allows…, foreach_instances: *rest}
          - {inputs: {output: "${tolerant}"}, gives: [a, c]}
          - id: too_many
            foreach: [{x: ""}, {}, {x: c}]
            inputs: {output: "${item.x}"}
            max_failed: 1
            expect: {status: failed, reason: 2 of 3…}
          - {id: all, foreach: [""], inputs: {output: "${item}"}, max_failed: 1}
          - {inputs: {output: "${all}"}, gives: []}
        expect: {status: partial, failed_task_ids: [strict, too_many]}
        "#,
    );
}

#[test]
fn abort_plan_starts_nothing_new() {
    let plan = r#"
        defaults: {execution_mode: inline}
        tasks:
          - {id: before, inputs: {output: kept}, gives: kept}
          - id: each
            foreach: [a, "", c]
            inputs: {output: "${item}"}
            on_fail: abort_plan
            max_failed: 5
            expect:
              status: failed
              foreach_instances:
                - {status: completed}
                - {status: failed, attempts: [{decision: retry}, {decision: abort_plan}]}
                - {status: skipped, attempts: null}
          - {id: independent, expect: {status: skipped, reason: "`each` aborted the plan"}}
          - {depends_on: [each], expect: {status: skipped}}
        expect: {status: aborted, reason: "abort_plan: `each`…", failed_task_ids: [each]}
    "#;
    expect(plan);
}

#[test]
fn abort_plan_lets_a_running_attempt_finish_but_not_be_retried() {
    let project = Project::new();
    // Waits until the journal, which is written as each instance ends, holds that text.
    project
        .script("await", "until grep -q \"$2\" \"$1/journal.jsonl\"; do sleep 0.01; done; echo ok");
    let plan = r#"
        defaults: {execution_mode: subagents}
        tasks:
          - id: running
            skill: command
            inputs: {argv: [sh, await, "${workspace}", '"skipped"']}
            gives: "ok\n"
          - id: backing_off
            inputs: {output: ""}
            on_fail: {policy: backoff, initial_ms: 86400000, max_ms: 86400000}
            expect: {status: failed, reason: "empty_output; …aborted before a retry", attempts: [{}]}
          - id: aborts
            skill: probe
            inputs: {blocked: stop}
            on_fail: abort_plan
            expect: {status: blocked}
          - {depends_on: [aborts], expect: {status: skipped}}
          - {depends_on: [running], expect: {status: skipped, reason: "`aborts` aborted the plan"}}
        expect: {status: aborted}
    "#;
    project.expect(plan, &["--allow", "run:sh"]);
}

#[test]
fn a_time_out_is_a_crash_and_a_task_may_set_its_own() {
    expect(
        r#"
        defaults: {timeout: 50ms, execution_mode: subagents}
        tasks:
          - inputs: {sleep_ms: 86400000}
            expect:
              status: failed
              reason: …50ms…timeout…
              attempts: [{failure: crash, decision: run_again}, {failure: crash}]
          - {inputs: {sleep_ms: 100}, timeout: 1h, expect: {attempts: [{failure: null}]}}
        expect: {status: partial}
        "#,
    );
}
