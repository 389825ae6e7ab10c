mod checks;
mod refs;

use proptest::prelude::*;
use serde_json::json;

use super::*;

const HEAD: &str = "name: test\nversion: 1\nproject_root: .\n";

fn parse_text(text: &str, settings: &Settings) -> (Plan, Vec<Problem>) {
    let mut out = Diagnostics::default();
    let document = read(text, 1 << 20, &mut out);
    let plan = document.as_ref().map(|document| parse(document, settings, &mut out));
    (
        plan.unwrap_or_default(),
        out.locate(&document.unwrap_or_default().value, Some(("plan.yaml", text))),
    )
}

/// Parses a plan that has no errors, and whose tasks start on line 5.
#[track_caller]
fn sound(body: &str, settings: &Settings) -> Plan {
    let (plan, problems) = parse_text(&format!("{HEAD}{body}"), settings);
    assert!(!problems.iter().any(Problem::is_error), "{problems:#?}");
    plan
}

#[test]
fn a_wave_follows_the_latest_dependency_of_any_kind() {
    let plan = sound(
        "tasks:
        - {id: e, skill: s, inputs: {}, expected_output_schema: v, schema_context: {x: '${d}'}}
        - {id: d, skill: s, inputs: {x: '${a | f(c.key)}'}}
        - {id: c, skill: s, inputs: {}, foreach: ['${b}']}
        - {id: b, skill: s, inputs: {}, depends_on: [a]}
        - {id: a, skill: s, inputs: {}}
        - {id: f, skill: s, inputs: {x: [{y: 'in ${a}'}]}}",
        &Settings::default(),
    );
    assert_eq!(Vec::from_iter(plan.tasks.iter().map(|task| task.wave)), [5, 4, 3, 2, 1, 2]);
}

#[test]
fn the_mode_is_the_override_else_the_tasks_else_the_plans_else_asked_for() {
    use {Mode::*, ModeSource::*};
    let (list, own) = ("foreach: [1]", "foreach: [1], execution_mode: inline");
    let bundles = "execution_mode: family-bundle, bundle_key: '${item}'";
    let cases = [
        (Some(Subagents), bundles, own, Some((Subagents, Override))),
        (None, "execution_mode: subagents", own, Some((Inline, TaskLevel))),
        (None, "execution_mode: subagents", list, Some((Subagents, PlanDefault))),
        (None, bundles, list, Some((FamilyBundle, PlanDefault))),
        (None, bundles, "", Some((Subagents, PlanDefault))),
        (None, "execution_mode: ask", "", Some((Inline, PlanDefault))),
        (None, "execution_mode: inline", "foreach: [1], execution_mode: ask", None),
        (None, "", list, None),
    ];
    for (mode, defaults, fields, expected) in cases {
        let body = format!(
            "defaults: {{{defaults}}}\ntasks: [{{id: a, skill: s, inputs: {{}}, {fields}}}]"
        );
        let plan = sound(&body, &Settings { mode, ..Settings::default() });
        let dispatch = plan.tasks[0].dispatch.as_ref();
        assert_eq!(dispatch.map(|it| (it.mode, it.source)), expected, "{body}");
        assert!(dispatch.is_none_or(|it| it.bundle_key.is_some() == (it.mode == FamilyBundle)));
    }
}

#[test]
fn a_task_takes_the_defaults_that_it_does_not_override() {
    let plan = sound(
        "defaults: {model: m, timeout: 90s, retry_on_validation_fail: 3, on_fail: p}\ntasks:
        - {id: a, skill: s, inputs: {}}
        - {id: b, skill: s, inputs: {}, model: n, timeout: 2m, retry_on_validation_fail: 0, on_fail: q}",
        &Settings::default(),
    );
    let settings = plan.tasks.iter().map(|task| {
        let (model, timeout) = (task.model.as_ref().unwrap(), task.timeout.unwrap());
        (&*model.name, timeout.as_secs(), task.retries, &*task.on_fail.plugin.name)
    });
    assert_eq!(Vec::from_iter(settings), [("m", 90, 3, "p"), ("n", 120, 0, "q")]);
}

#[test]
fn the_expected_schema_runs_first_unless_a_rule_names_it() {
    let plan = sound(
        "tasks:
        - {id: a, skill: s, inputs: {}, expected_output_schema: v, on_fail: own}
        - {id: b, skill: s, inputs: {}, expected_output_schema: v, schema_context: {x: 1, y: 1}}\n\
        validation:
        - {task_output: '${a}', schema: w}
        - {task_output: '${b.output}', schema: w}
        - {task_output: '${b.*}', schema: v, schema_context: {y: 2}, on_fail: {policy: p, n: 1}}",
        &Settings::default(),
    );
    let describe = |it: &Configured| format!("{}{}", it.plugin.name, it.config.outline().0);
    let rules = |task: &Task| {
        Vec::from_iter(task.rules.iter().map(|it| [&it.validator, &it.on_fail].map(describe)))
    };
    assert_eq!(rules(&plan.tasks[0]), [["v{}", "own{}"], ["w{}", "retry{}"]]);
    assert_eq!(rules(&plan.tasks[1]), [["w{}", "retry{}"], [r#"v{"x":1,"y":2}"#, r#"p{"n":1}"#]]);
}

#[test]
fn given_inputs_replace_defaults() {
    let inputs = Map::from_iter([("b".to_owned(), json!([1])), ("c".to_owned(), json!("x"))]);
    let plan = sound(
        "inputs: {a: 1, b: 2, c: null}\ntasks: [{id: a, skill: s, inputs: {}}]",
        &Settings { inputs, ..Settings::default() },
    );
    assert_eq!(json!(plan.inputs), json!({"a": 1, "b": [1], "c": "x"}));
}

/// Uses every field, so that damage to it reaches every check.
const WHOLE: &str = r#"name: é
version: 1
project_root: ${inputs.root}
inputs: {root: .}
defaults: &d {execution_mode: family-bundle, bundle_key: "${item.k}", timeout: 9s}
tasks:
  - {id: a, skill: s, inputs: {<<: *d, x: "é ${workspace}/$${y}"}, outputs: {f: list}}
  - id: b
    skill: s
    foreach: ${a.f | g("}") | h(a.0)}
    depends_on: [a]
    parallel_group: g
    on_fail: {policy: p, n: "${heuristics.f(item)}"}
    reuse: {files: [x]}
    inputs:
validation:
  - {task_output: "${b.*}", schema: v}
"#;

fn damaged() -> impl Strategy<Value = String> {
    let piece = r#"|\$\{|[]\[{}()|.:,"'\\*&!#?é😀\t\r\n -]{1,3}|a|b|item|null|---|\n  - |.{1,4}"#;
    prop::collection::vec((0..WHOLE.len(), 0..6_usize, piece), 1..4).prop_map(|edits| {
        edits.into_iter().fold(WHOLE.to_owned(), |mut text, (at, length, piece)| {
            let range = text.floor_char_boundary(at)..text.floor_char_boundary(at + length);
            text.replace_range(range, &piece);
            text
        })
    })
}

proptest! {
    #![proptest_config(crate::seeded(2000))]

    #[test]
    fn any_text_gives_a_plan_or_problems_that_lie_within_it(
        text in prop_oneof![9 => damaged(), 1 => any::<String>()],
    ) {
        let (plan, problems) = parse_text(&text, &Settings::default());
        for problem in &problems {
            prop_assert!(text.get(problem.span.clone()).is_some(), "{problem:?}");
        }
        if !problems.iter().any(Problem::is_error) {
            prop_assert!(!plan.tasks.is_empty());
            for task in &plan.tasks {
                prop_assert!(task.dependencies().all(|other| plan.tasks[other].wave < task.wave));
            }
        }
    }
}
