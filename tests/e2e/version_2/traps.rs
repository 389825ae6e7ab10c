//! Nine traps that other engines' conditions and loops fall into, by number.

use serde_json::json;

use super::lab::{HOSTILE, Lab, assert_endings, ending, problem, reason, value};
use crate::support::assert_has;
use crate::support::expect::assert_fits;

/// Trap 1: a skip reaches past the join of an either-or.
#[test]
fn a_join_runs_after_either_branch_and_so_does_what_follows_it() {
    let lab = Lab::new(
        r#"
        inputs: {side: null}
        tasks:
          - {id: left, when: '${inputs.side} == "left"', run: args left}
          - {id: right, when: '${inputs.side} != "left"', run: args right}
          - {id: join, after: [left, right], skill: mock-emit, inputs: {output: ['${left}', '${right}']}}
          - {id: later, depends_on: [join], run: mark later}"#,
    );
    for (side, joined) in
        [("side=left", json!(["<left>", null])), ("side=right", json!([null, "<right>"]))]
    {
        assert_eq!(value(&lab.run(&["-i", side]).exits(0), "join"), joined);
    }
    assert_eq!(lab.marks(), ["later", "later"]);
}

/// Trap 2: one word for several kinds of skip.
#[test]
fn a_false_condition_skips_all_that_follows_with_causes_other_than_a_failures() {
    let lab = Lab::new(
        "tasks:
          - {id: gate, when: 1 > 2, run: mark gate}
          - {id: reads, run: 'mark ${gate}'}
          - {id: follows, depends_on: [reads], when: true, run: mark follows}
          - {id: work, run: need go}
          - {id: needs, depends_on: [work], run: args needs}",
    );
    let gated = "gate: skipped condition, reads: skipped skipped_dependency, \
                 follows: skipped skipped_dependency";
    let failed = lab.run(&[]).exits(1).report();
    assert_endings(&failed, &format!("{{{gated}, work: failed, needs: skipped dependency}}"));
    assert_eq!(failed["failed_task_ids"], json!(["work"]));

    let completed = lab.mark("go").run(&[]).exits(0).report();
    assert_endings(&completed, &format!("{{{gated}, work: completed, needs: completed}}"));
    assert_eq!(lab.marks(), ["go"]);
}

/// Trap 2.
#[test]
fn the_other_kinds_of_skip_have_causes_too() {
    let lab = Lab::new(
        "tasks:
          - {id: a, run: fail a, on_fail: abort_plan}
          - {id: b, after: [a], skill: mock-emit, inputs: {output: done}}",
    );
    assert_eq!(ending(&lab.run(&[]).exits(2).task("b")), "skipped aborted");
    assert_eq!(ending(&lab.resume(&["--skip", "a"]).exits(0).task("a")), "skipped user");
    assert_eq!(ending(&lab.run(&["--only", "b"]).exits(0).task("a")), "skipped left_out");
    lab.change("plan.yaml", "mock-emit", "mock-emti");
    assert_eq!(ending(&lab.run(&[]).exits(2).task("a")), "skipped refused");
}

/// Trap 3: a broken condition runs or skips its task in silence.
#[test]
fn a_malformed_condition_is_refused_before_any_task() {
    let lab = Lab::new("tasks: [{id: a, run: mark a}, {id: b, when: '${a} ==', run: mark b}]");
    assert_fits(&lab.run(&[]).exits(2).report()["errors"], "[{code: invalid_condition, task: b}]");
    assert_eq!(lab.marks(), [""; 0]);
}

/// Trap 3.
#[test]
fn a_condition_that_cannot_be_decided_blocks_its_task() {
    for condition in [
        "${data.text}",
        "${data.count}",
        "${data.none}",
        "${data.missing} == 1",
        "not ${data.missing}",
        r#"${data.count} == "1""#,
        "${data.text} != false",
        "1 in ${data.count}",
    ] {
        let lab = Lab::new(&format!(
            "tasks:
              - {{id: data, skill: mock-emit, inputs: {{text: 'false', count: 1, none: null}}}}
              - {{id: gate, when: '{condition}', run: mark gate}}
              - {{id: later, depends_on: [gate], run: mark later}}"
        ));
        let ran = lab.run(&[]).exits(1);
        assert_endings(
            &ran.report(),
            "{data: completed, gate: blocked, later: skipped dependency}",
        );
        assert_has(reason(&ran, "gate"), condition);
        assert_eq!(lab.marks(), [""; 0]);
    }
}

/// Trap 3, the other way round: these are sound, and must be decided.
#[test]
fn a_sound_condition_is_decided_on_the_values_of_its_refs() {
    let cases = [
        (r#"${data.count} == 1.0 and "api" in ${data.areas}"#, true),
        (r#"${data.word} == "yes""#, true),
        ("${data.none} == null and ${data.count} != null", true),
        ("${data.none} == 0", false),
        ("not (${data.count} >= 1 or false)", false),
        ("true or false and false", true),
        ("false and ${data.missing}", false),
        ("2 in ${data.nested | flatten}", true),
        (r#""docs" not in ${data.areas}"#, true),
    ];
    let data = json!({ "count": 1, "areas": ["api"], "word": " yes\n", "none": null, "nested": [[1], [2]] });
    let mut tasks = vec![json!({ "id": "data", "skill": "mock-emit", "inputs": data })];
    for (index, (when, _)) in cases.iter().enumerate() {
        tasks.push(json!({ "id": format!("t{index}"), "skill": "mock-emit", "when": when }));
    }
    let ran = Lab::new(&format!("tasks: {}", json!(tasks))).run(&[]).exits(0);
    for (index, (when, holds)) in cases.into_iter().enumerate() {
        let expected = if holds { "completed" } else { "skipped condition" };
        assert_eq!(ending(&ran.task(&format!("t{index}"))), expected, "{when}");
    }
}

/// Trap 4: a value is pasted into the expression.
#[test]
fn no_value_changes_what_a_condition_means() {
    let lab = Lab::new(
        r#"
        tasks:
          - {id: secret, skill: mock-emit, inputs: {output: x}}
          - {id: values, skill: read-file, inputs: {path: values.json}, depends_on: [secret]}
          - {id: never, foreach: '${values}', when: '${item} == "x"', run: mark never}
          - {id: always, foreach: '${values}', when: '${item} != "x" and ${item} in ${values}', run: mark always}"#,
    );
    lab.write("values.json", json!(HOSTILE).to_string()).run(&[]).exits(0);
    assert_eq!(lab.marks(), ["always"; HOSTILE.len()]);
}

/// Trap 5: a model's prose steers the plan.
#[test]
fn comparing_a_models_whole_unvalidated_reply_gets_a_warning() {
    let compares = r#"{id: b, when: '${ask} == "YES"', run: args b}"#;
    let validated = "expected_output_schema: regex, schema_context: {pattern: '^(YES|NO)$'}";
    for (tasks, warns) in [
        (format!("{{id: ask, prompt: Ready}}, {compares}"), true),
        (
            r#"{id: ask, prompt: Ready, repeat: {until: '${ask} == "YES"', max: 2}}"#.to_owned(),
            true,
        ),
        (format!("{{id: ask, prompt: Ready, {validated}}}, {compares}"), false),
        (format!("{{id: ask, run: args YES}}, {compares}"), false),
    ] {
        let checked = Lab::new(&format!("tasks: [{tasks}]")).check(0);
        assert_eq!(problem(&checked["warnings"], "compares_prose").is_some(), warns, "{tasks}");
    }
}

/// Trap 6: a loop has no limit, or reaches it as if all were well.
#[test]
fn a_loop_needs_a_limit_and_fails_when_it_reaches_it() {
    let lab = Lab::new(
        r#"
        tasks:
          - {id: poll, run: mark poll, repeat: {until: '${poll} == "never"', max: 3}}
          - {id: later, depends_on: [poll], run: mark later}"#,
    );
    let ran = lab.run(&[]).exits(1);
    assert_endings(&ran.report(), "{poll: failed, later: skipped dependency}");
    assert_has(reason(&ran, "poll"), r#"${poll} == "never""#);
    assert_eq!(lab.marks(), ["poll"; 3]);

    let checked = lab.change("plan.yaml", ", max: 3", "").check(2);
    assert_fits(&checked["errors"], "[{code: schema_violation, line: 3, help: …max…}]");
}

/// Trap 7: what always runs also runs after a cancel. `finally.rs` has pauses and aborts.
#[test]
fn finally_does_not_run_at_a_cancel_but_after_the_resume() {
    let lab = Lab::new(
        "
        tasks: [{id: work, run: meet working go}]
        finally: [{id: notify, run: 'mark notify ${run.status}'}]",
    );
    let child = lab.start_until("working");
    lab.planbox(&["cancel"]).exits(0);
    assert_endings(&lab.wait(child).exits(130).report(), "{work: pending, notify: pending}");
    assert_eq!(lab.marks(), ["working"]);

    lab.mark("go").resume(&[]).exits(0);
    assert_eq!(lab.marks(), ["working", "go", "working", "notify completed"]);
}

/// Trap 8: a fan-out counts as a success although none of its items ran.
#[test]
fn skipped_items_give_no_entry_and_a_fan_out_with_no_others_is_skipped() {
    let lab = Lab::new(
        "tasks:
          - {id: some, foreach: [1, 2, 3], when: '${item} != 2', run: 'args ${index} ${item}'}
          - {id: none, foreach: [1, 2], when: '${item} > 2', run: mark none}
          - {id: empty, foreach: [], when: '${item} > 2', run: mark empty}
          - {id: seen, skill: mock-emit, inputs: {some: '${some}', empty: '${empty}'}}
          - {id: unseen, run: 'mark ${none}'}",
    );
    let ran = lab.run(&[]).exits(0);
    assert_endings(
        &ran.report(),
        "{some: completed, none: skipped condition, empty: completed, seen: completed,
          unseen: skipped skipped_dependency}",
    );
    assert_eq!(value(&ran, "seen"), json!({ "some": ["<0><1>", "<2><3>"], "empty": [] }));
    assert_eq!(ending(&ran.task("some")["foreach_instances"][1]), "skipped condition");
    assert_eq!(lab.marks(), [""; 0]);
}

/// Trap 9: YAML reads the start of a condition as its own syntax.
#[test]
fn a_condition_that_yaml_would_misread_is_refused_at_its_line() {
    let plan = |when: &str| {
        Lab::new(&format!(
            "tasks:
              - {{id: a, skill: mock-emit, inputs: {{ok: true, areas: [api]}}}}
              - id: b
                when: {when}
                run: mark b"
        ))
    };
    // A lone `!` is a tag to YAML, and dropping it would turn the condition round.
    for when in [r#""api" in ${a.areas}"#, "{a.ok} == true", "{{ a.ok }}", "!${a.ok}", "! ${a.ok}"]
    {
        eprintln!("with {when}");
        assert_fits(&plan(when).check(2)["errors"][0], "{line: 5, help: …}");
    }
    for when in [r#"'"api" in ${a.areas}'"#, "${a.ok}", "not ${a.ok} == false"] {
        assert_eq!(plan(when).run(&[]).exits(0).task("b")["status"], "completed", "{when}");
    }
}
