//! What `check` finds in the new fields.

use serde_json::json;

use super::lab::{Lab, as_group_and_sub_plan, problem};
use crate::support::expect::{assert_fits, assert_fits_value};

/// The fields of the task `b`, which start on line 5, then the code, the line and part of the fix.
const MISTAKES: &[(&str, &str, usize, &str)] = &[
    ("run: args\nwhen: ${a.n} = 1", "invalid_condition", 6, "`==`"),
    ("run: args\nwhen: ${a.n} == 1 && true", "invalid_condition", 6, "`and`"),
    ("run: args\nwhen: ${a.n} == one", "invalid_condition", 6, "\"one\""),
    ("run: args\nwhen: 1 == 'one'", "invalid_condition", 6, "cannot be compared"),
    ("run: args\nwhen: ${a.n} == '${a.n}'", "invalid_condition", 6, "quotes"),
    ("run: args\nwhen: ${tasks.a.status} == 'done'", "invalid_condition", 6, "completed"),
    ("run: args\nwhen: ${aa.n} == 1", "unknown_task", 6, "`a`"),
    ("run: args\nwhen: ${a | flaten} == []", "unknown_helper", 6, "flatten"),
    ("run: args\nafter: [aa]", "unknown_task", 6, "`a`"),
    ("run: args\nafter: [b]", "cyclic_dependency", 4, "remove"),
    ("run: args ${a.n} | cat", "invalid_command", 5, "sh -c"),
    ("run: args && args", "invalid_command", 5, "sh -c"),
    ("run: args 'open", "invalid_command", 5, "close it"),
    ("run: NAME=1 args", "invalid_command", 5, "env"),
    ("run: args\nverify:\n  - args\n  - args > out", "invalid_command", 8, "sh -c"),
    ("run: args\nprompt: Hello", "schema_violation", 6, "two tasks"),
    ("run: args\ninputs: {argv: [args]}", "schema_violation", 6, "remove"),
    ("when: true", "schema_violation", 4, "`run`"),
    ("run: args\nrepeat: {max: 2}", "schema_violation", 6, "until"),
    ("run: args\nrepeat: {until: true, max: 1001}", "schema_violation", 6, "lower"),
    ("run: args\nrepeat:\n  max: 2\n  until: ${b} is 1", "invalid_condition", 8, "`==`"),
    ("run: args ${round}", "invalid_ref", 5, "repeat"),
    ("run: args ${index}", "invalid_ref", 5, "foreach"),
    ("run: args ${run.status}", "invalid_ref", 5, "finally"),
    ("run: args ${tasks.a.results}", "invalid_ref", 5, "status"),
    ("tasks: []", "schema_violation", 5, "at least one"),
    ("tasks:\n  - {id: a, run: args}", "schema_violation", 6, "rename"),
    ("tasks:\n  - {id: round, run: args}", "schema_violation", 6, "another"),
    ("tasks:\n  - {id: c, run: 'args ${tasks.b.status}'}", "cyclic_dependency", 4, "previous"),
    ("tasks:\n  - {id: c, skill: mock-emti}", "unknown_skill", 6, "mock-emit"),
    ("plan: missing.yaml", "sub_plan_invalid", 5, ""),
    ("plan: ${a}.yaml", "sub_plan_invalid", 5, "when"),
];

#[test]
fn each_mistake_has_its_file_its_line_and_its_fix() {
    let lab = Lab::new("");
    for file in ["plan.yaml", "parts/inner.yaml"] {
        lab.plan_at("plan.yaml", "tasks: [{id: outer, plan: parts/inner.yaml}]");
        for (fields, code, line, fix) in MISTAKES {
            let fields = fields.replace('\n', "\n    ");
            let first = "{id: a, skill: mock-emit, inputs: {n: 1}}";
            lab.plan_at(file, &format!("tasks:\n  - {first}\n  - id: b\n    {fields}"));
            eprintln!("in {file}: {fields}");
            let expected =
                json!([{ "code": code, "file": file, "line": line, "help": format!("…{fix}…") }]);
            assert_fits_value(&lab.check(2)["errors"], &expected);
        }
    }
}

#[test]
fn a_mistake_in_a_sub_plan_is_shown_once_with_that_files_text() {
    let lab = Lab::new("tasks: [{id: a, plan: inner.yaml}, {id: b, plan: inner.yaml}]");
    lab.plan_at("inner.yaml", "tasks:\n  - id: c\n    run: args one | cat");
    let refused = lab.run(&[]).exits(2).says("inner.yaml:4").says("run: args one | cat");
    assert_fits(&refused.report()["errors"], "[{code: invalid_command, task: c, field: run}]");

    lab.plan_at("inner.yaml", "tasks:\n  - id: c\n    run: a: b");
    assert_fits(&lab.check(2)["errors"], "[{code: plan_invalid, file: inner.yaml, line: 4}]");
}

#[test]
fn refs_and_inputs_must_fit_what_a_group_or_a_sub_plan_takes_and_gives() {
    let lab = Lab::new(
        "
        tasks:
          - {id: group, tasks: [{id: hidden, run: args}]}
          - {id: a, run: 'args ${hidden}'}
          - {id: b, run: 'args ${group.hiden}'}
          - {id: c, plan: inner.yaml}
          - {id: d, plan: inner.yaml, inputs: {name: x, nmae: x}}
          - {id: e, run: 'args ${d.say}'}
          - {id: f, depends_on: [last], run: args}
        finally: [{id: last, run: args}]
        outputs: {n: '${gruop}'}",
    );
    lab.plan_at(
        "inner.yaml",
        "
        inputs: {name: null}
        tasks: [{id: say, run: args, depends_on: [group]}]
        outputs: {said: '${say}'}",
    );
    assert_fits(
        &lab.check(2)["errors"],
        "
        - {code: unknown_task, line: 4, help: …group.hidden…}
        - {code: invalid_ref, line: 5, help: …hidden…}
        - {code: invalid_input, line: 6, help: …name…}
        - {code: unknown_input, line: 7, help: …name…}
        - {code: invalid_ref, line: 8, help: …said…}
        - {code: cyclic_dependency, line: 9, help: …finally…}
        - {code: unknown_task, line: 11, help: …group…}
        - {code: unknown_task, file: inner.yaml, line: 3}
        ",
    );
}

#[test]
fn version_1_has_none_of_the_new_fields() {
    let lab = Lab::new("");
    for field in ["when: true", "after: []", "verify: args", "repeat: {until: true, max: 1}"] {
        lab.plan(&format!("tasks: [{{id: a, skill: mock-emit, inputs: {{}}, {field}}}]"));
        assert_fits(&lab.check(2)["errors"], "[{code: schema_violation, help: '…version: 2…'}]");
    }
    lab.plan("tasks: [{id: run, skill: mock-emit, inputs: {output: 'at ${index}'}}]");
    assert_eq!(lab.run(&[]).exits(0).read("artefacts/run.txt"), "at ${index}");
}

#[test]
fn inner_tasks_have_their_inputs_grants_and_tiers_checked_before_any_task_runs() {
    let plan = "tasks: [{id: first, skill: write-file, inputs: {path: made, content: x}}, {id: work, BODY}]";
    for (task, code) in [
        ("{id: a, skill: read-file, inputs: {}}", "invalid_input"),
        ("{id: a, run: args}", "missing_grant"),
        ("{id: a, skill: mock-emit, verify: args}", "missing_grant"),
        ("{id: a, prompt: Hello, model: huge}", "missing_tier"),
    ] {
        as_group_and_sub_plan(plan, &format!("[{task}]"), |lab| {
            let report =
                lab.configure("allow = ['agent', 'write:made']").run(&[]).exits(2).report();
            assert!(problem(&report["errors"], code).is_some(), "no {code} in {report:#}");
            assert!(!lab.root.join("made").exists());
        });
    }
}

#[test]
fn a_circle_of_files_is_an_error_where_it_closes() {
    let lab = Lab::new("tasks: [{id: a, plan: parts/one.yaml}]");
    lab.plan_at("parts/one.yaml", "tasks: [{id: a, plan: two.yaml}]");
    for back in ["two.yaml", "./one.yaml", "../plan.yaml"] {
        lab.plan_at("parts/two.yaml", &format!("tasks: [{{id: a, plan: {back}}}]"));
        assert_fits(
            &lab.check(2)["errors"],
            "[{code: sub_plan_invalid, file: parts/two.yaml, line: 2, help: …circle…}]",
        );
    }
}

#[test]
fn eight_levels_run_and_nine_are_refused() {
    let nested = |depth: usize| {
        let wrap = |inner: String, level: usize| format!("{{id: g{level}, tasks: [{inner}]}}");
        let task = (0..depth).fold("{id: a, run: mark a}".to_owned(), wrap);
        Lab::new(&format!("tasks: [{task}]"))
    };
    let lab = nested(8);
    lab.run(&[]).exits(0);
    assert_eq!(lab.marks(), ["a"]);
    assert_fits(&nested(9).check(2)["errors"], "[{code: plan_invalid, message: …8 deep}]");
}

#[test]
fn small_files_that_name_each_other_often_meet_the_limit_on_size() {
    let lab = Lab::new("tasks: [{id: a, plan: 0.yaml}]");
    for level in 0..7 {
        let tasks = (0..20)
            .map(|n| json!({ "id": format!("t{n}"), "plan": format!("{}.yaml", level + 1) }));
        lab.plan_at(&format!("{level}.yaml"), &format!("tasks: {}", json!(Vec::from_iter(tasks))));
    }
    lab.plan_at("7.yaml", "tasks: [{id: a, skill: mock-emit}]");
    let checked = lab.settings("[limits]\nplan_size = '64 KiB'").check(2);
    assert_fits(problem(&checked["errors"], "sub_plan_invalid").unwrap(), "{help: …plan_size…}");
}

#[test]
fn a_condition_too_deep_to_read_is_refused() {
    let when = format!("{}true{}", "(".repeat(100_000), ")".repeat(100_000));
    let checked = Lab::new(&format!("tasks: [{{id: a, run: args, when: {when}}}]")).check(2);
    assert_fits(&checked["errors"], "[{code: invalid_condition, message: …32 deep}]");
}

#[test]
fn writers_that_can_overlap_get_a_warning_unless_both_are_isolated() {
    for (tasks, warns) in [
        ("{id: a, prompt: x}, {id: b, prompt: x}", true),
        ("{id: a, prompt: x}, {id: b, skill: write-file, inputs: {path: f, content: x}}", true),
        ("{id: a, prompt: x, isolate: true}, {id: b, prompt: x}", true),
        ("{id: a, prompt: x, foreach: [1, 2]}", true),
        ("{id: g, foreach: [1, 2], tasks: [{id: a, prompt: x}]}", true),
        ("{id: a, prompt: x, isolate: true}, {id: b, prompt: x, isolate: true}", false),
        ("{id: g, foreach: [1, 2], isolate: true, tasks: [{id: a, prompt: x}]}", false),
        ("{id: a, prompt: x}, {id: b, prompt: x, after: [a]}", false),
        ("{id: a, prompt: x, foreach: [1, 2], jobs: 1}", false),
        ("{id: a, prompt: x}, {id: b, prompt: x, allow: [agent]}", false),
    ] {
        let checked = Lab::new(&format!("tasks: [{tasks}]")).check(0);
        assert_eq!(problem(&checked["warnings"], "overlapping_writes").is_some(), warns, "{tasks}");
    }
}

#[test]
fn a_command_that_expects_a_shell_or_feeds_one_a_value_gets_a_warning() {
    for run in ["args *.py", "args $HOME", "sh -c 'echo ${inputs.name}'"] {
        let lab = Lab::new(&format!("inputs: {{name: x}}\ntasks:\n  - id: a\n    run: {run}"));
        assert_fits(&lab.check(0)["warnings"], "[{code: invalid_command, line: 5, help: …sh -c…}]");
    }
}

#[test]
fn what_would_do_nothing_in_silence_is_named_with_its_fix() {
    for (task, kind, code, help) in [
        ("run: mark a, when: ", "errors", "schema_violation", "give it a value"),
        ("run: mark a, verify: []", "errors", "schema_violation", "give it a value"),
        ("run: mark a, verify: [mark, -q]", "errors", "schema_violation", "`verify: pytest -q`"),
        ("run: mark a, if: true", "errors", "schema_violation", "`when`"),
        ("run: mark a, needs: [b]", "errors", "schema_violation", "`depends_on`"),
        ("run: mark a, verify: pytset -q", "warnings", "missing_program", "install it"),
        (
            r#"run: mark a, when: '${run.status} == "failed"'"#,
            "warnings",
            "invalid_condition",
            "!= \"completed\"",
        ),
    ] {
        let lab =
            Lab::new(&format!("tasks: [{{id: b, run: mark b}}]\nfinally: [{{id: a, {task}}}]"));
        let found = lab.check(if kind == "errors" { 2 } else { 0 });
        let found = problem(&found[kind], code).unwrap_or_else(|| panic!("{found}"));
        assert!(found["help"].as_str().unwrap().contains(help), "{task}: {found}");
    }
}
