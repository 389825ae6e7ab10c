//! Each static check. A problem is written `LINE CODE TASK FIELD: part of its message and help`,
//! with `-` for what it lacks and `?` after the code of a warning.

use super::*;

#[track_caller]
fn check_with(settings: &Settings, text: &str, expected: &[&str]) {
    let describe = |it: &Problem| {
        let [task, field] = [&it.task, &it.field].map(|part| part.as_deref().unwrap_or("-"));
        let line = it.line.map_or("-".to_owned(), |line| line.to_string());
        let (mark, help) = (if it.is_error() { "" } else { "?" }, it.help.as_deref().unwrap_or(""));
        format!("{line} {}{mark} {task} {field}: {}; {help}", it.code, it.message)
    };
    let found = Vec::from_iter(parse_text(text, settings).1.iter().map(describe));
    let matches = |(found, expected): (&String, &&str)| {
        let (place, part) = expected.split_once(": ").unwrap();
        found.starts_with(&format!("{place}: ")) && found.contains(part)
    };
    let agree = found.len() == expected.len() && found.iter().zip(expected).all(matches);
    assert!(agree, "{text}\nfound {found:#?}\nexpected {expected:#?}");
}

#[track_caller]
fn check(text: &str, expected: &[&str]) {
    check_with(&Settings::default(), text, expected);
}

/// One task on each line from line 5 on. Each has a skill, and inputs unless it names them.
fn tasks(tasks: &[&str]) -> String {
    let line = |fields: &&str| {
        let inputs = if fields.contains("inputs:") { "" } else { "inputs: {}, " };
        format!("- {{skill: s, {inputs}{fields}}}\n")
    };
    format!("{HEAD}tasks:\n{}", String::from_iter(tasks.iter().map(line)))
}

/// Each case is the further fields of task `b`, on line 6, and its one problem.
#[track_caller]
fn check_fields(cases: &[(&str, &str)]) {
    for (fields, expected) in cases {
        let plan = tasks(&["id: first, outputs: {files: list}", &format!("id: b, {fields}")]);
        check(&plan, &[&format!("6 {expected}")]);
    }
}

#[test]
fn text_that_is_not_one_yaml_mapping() {
    let cases = [
        ("", "1 schema_violation - -: must be a mapping, but this is empty"),
        ("- a", "1 schema_violation - -: this is a list"),
        ("name: éééééééééééé\ntasks:\n\t- a\nb: 1", "3 plan_invalid - -: spaces, not tabs"),
        ("name: x\nversion: a: b", "2 plan_invalid - -: needs quotes"),
        ("a: 1\nb: [${a}]", "2 plan_invalid - -: a ref needs quotes"),
        ("a: 1\nb: {c: ${a}/d}", "2 plan_invalid - -: a ref needs quotes"),
        ("a: 1\nb: !important c", "2 plan_invalid - -: read as a YAML tag"),
        ("a: 1\nb: .inf", "2 plan_invalid - -: put it in quotes"),
        ("a: 1\nb: *c", "2 plan_invalid - -: unknown anchor"),
        ("a: 1\nb: {<<: 1}", "2 plan_invalid - -: `<<` takes a mapping"),
        ("---\na: 1\n---\nb: 1", "3 plan_invalid - -: remove this `---`"),
        ("```yaml\na: 1\n```", "1 plan_invalid - -: remove the code fence"),
    ];
    for (text, expected) in cases {
        check(text, &[expected]);
    }
    check(&tasks(&["id: a, inputs: {x: 1,\n  x: 2}"]), &["6 plan_invalid a inputs.x: duplicate"]);
}

#[test]
fn a_given_number_that_may_be_a_rounded_id() {
    let inputs = Map::from_iter([("ids".to_owned(), json!([1.5, u64::MAX, 1.2345e29]))]);
    check_with(
        &Settings { inputs, ..Settings::default() },
        &(tasks(&["id: a"]) + "inputs: {ids: null}"),
        &["6 spelling_lost? - inputs.ids: holds 1.2345e+29, which may be rounded"],
    );
}

#[test]
fn top_level_fields() {
    let plan = tasks(&["id: a"]);
    let changed = [
        ("name: test", "", "2 schema_violation - -: needs the field `name`"),
        ("version: 1", "version: 3", "2 schema_violation - version: reads `version: 1`"),
        ("version: 1", "version: u64", r#"2 schema_violation - version: "u64", expected a whole"#),
        ("root: .", "root: ${inputs.x}/y", "3 invalid_ref - project_root: gives no folder"),
    ];
    for (old, new, expected) in changed {
        check(&plan.replace(old, new), &[expected]);
    }
    let added = [
        ("Defaults: {}", "schema_violation - Defaults: did you mean `defaults`?"),
        ("defaults: []", "schema_violation - defaults: must be a mapping"),
        ("defaults: {timout: 1s}", "schema_violation - defaults.timout: did you mean `timeout`?"),
        ("defaults: {bundle_key: '${item}'}", "schema_violation - defaults.bundle_key: only to"),
        ("defaults: {model: '${a}'}", "invalid_ref - defaults.model: cannot hold a ref"),
        ("workspace_dir: ${project_root}/out", "invalid_ref - workspace_dir: cannot hold a ref"),
        ("inputs: {x: null}", "missing_input - inputs.x: `-i x=VALUE`"),
    ];
    for (line, expected) in added {
        check(&format!("{plan}{line}"), &[&format!("6 {expected}")]);
    }
    check(&format!("{HEAD}tasks: []"), &["4 schema_violation - tasks: has no tasks"]);
    check(&format!("{HEAD}tasks: {{a: 1}}"), &["4 schema_violation - tasks: expected a list"]);
}

#[test]
fn an_input_that_the_plan_does_not_declare() {
    let inputs = Map::from_iter([("foldr".to_owned(), json!(1))]);
    check_with(
        &Settings { inputs, ..Settings::default() },
        &(tasks(&["id: a"]) + "inputs: {folder: .}"),
        &["- unknown_input - -: did you mean `folder`?"],
    );
}

#[test]
fn task_fields() {
    check(&format!("{HEAD}tasks:\n- a"), &["5 schema_violation - tasks[0]: must be a mapping"]);
    check(
        &format!("{HEAD}tasks:\n- id: a"),
        &["5 schema_violation a -: `inputs: {}`", "5 schema_violation a -: the field `skill`"],
    );
    check(&format!("{HEAD}tasks:\n- id: a\n  skill: s\n  inputs:"), &[]);
    check_fields(&[
        ("depends: []", "schema_violation b depends: did you mean `depends_on`?"),
        ("depends_on: first", "schema_violation b depends_on: expected a list, such as `[a, b]`"),
        ("depends_on: [frist]", "unknown_task b depends_on[0]: did you mean `first`?"),
        ("inputs: []", "schema_violation b inputs: found a list, expected a mapping"),
        ("execution_mode: sequence", "schema_violation b execution_mode: value `sequence`"),
        ("retry_on_validation_fail: -1", "schema_violation b retry_on_validation_fail: 0 or more"),
        ("jobs: 0", "schema_violation b jobs: 1 or more"),
        ("timeout: 90", "schema_violation b timeout: a number and a unit"),
        ("on_fail: {retries: 1}", "schema_violation b on_fail: its name under `policy`"),
        ("reuse: always", "schema_violation b reuse: expected `true`, `false` or"),
        ("schema_context: {}", "schema_violation b schema_context: add `expected_output_schema`"),
        ("jobs: 2", "schema_violation? b jobs: no effect without `foreach`"),
        ("max_failed: 2", "schema_violation? b max_failed: no effect without `foreach`"),
        ("model: '${first}'", "invalid_ref b model: cannot hold a ref"),
        ("allow: [agent, 'run:${first}']", "invalid_ref b allow[1]: cannot hold a ref"),
        ("reuse: {files: ['${frist}']}", "unknown_task b reuse.files[0]: did you mean `first`?"),
    ]);
}

#[test]
fn fan_outs() {
    let bundled = "foreach: [1], execution_mode: family-bundle";
    check_fields(&[
        ("foreach: first", "schema_violation b foreach: must be a list or one ref"),
        ("foreach: '${first} ${first}'", "schema_violation b foreach: this is text"),
        ("foreach: '${frist}'", "unknown_task b foreach: did you mean `first`?"),
        ("foreach: '${first'", "invalid_ref b foreach: no closing `}`"),
        ("foreach: ['${item}']", "invalid_ref b foreach[0]: has no item"),
        ("foreach: [1, 2], execution_mode: subagents", "runs_in_order? b foreach: parallel_group"),
        ("execution_mode: family-bundle", "schema_violation b execution_mode: needs `foreach`"),
        (bundled, "schema_violation b execution_mode: needs a `bundle_key`"),
        (&format!("{bundled}, bundle_key: kind"), "invalid_ref b bundle_key: is not a ref"),
        (&format!("{bundled}, bundle_key: '${{itme}}'"), "unknown_task b bundle_key: `item`?"),
        ("foreach: [1], bundle_key: '${item}'", "schema_violation b bundle_key: applies only to"),
    ]);
}

#[test]
fn refs_in_inputs() {
    let cases = [
        ("${frist.files}", "unknown_task", "did you mean `first`?"),
        ("${HOME}", "unknown_task", "`$${` writes a literal `${`"),
        ("${first.}", "invalid_ref", "expected a field's name"),
        ("at ${first + 1}", "invalid_ref", "at `+ 1`"),
        ("at ${first", "invalid_ref", "no closing `}`"),
        ("${item.id}", "invalid_ref", "a task with `foreach`"),
        ("${first | f(item)}", "invalid_ref", "has no item"),
        ("${inputs.x}", "unknown_input", "unknown input `x`"),
        ("${first.file}", "undeclared_output?", "did you mean `files`?"),
        ("at ${frist}", "invalid_ref?", "stays text; did you mean `first`?"),
    ];
    for (text, code, part) in cases {
        let fields = format!("inputs: {{x: [1, '{text}']}}");
        check_fields(&[(&fields, &format!("{code} b inputs.x[1]: {part}"))]);
    }
}

#[test]
fn validation_rules() {
    let cases = [
        (
            "task_output: '${frist}', schema: v",
            "unknown_task - validation[0].task_output: `first`?",
        ),
        ("task_output: first, schema: v", "invalid_ref - validation[0].task_output: `${task}`"),
        ("task_output: '${first.x}', schema: v", "invalid_ref - validation[0].task_output: whole"),
        ("task_output: '${first}'", "schema_violation - validation[0]: the field `schema`"),
        (
            "task_output: '${first}', schema: v, schema_context: {x: '${frist}'}",
            "unknown_task - validation[0].schema_context.x: `first`?",
        ),
    ];
    for (rule, expected) in cases {
        let plan = format!("{}validation:\n- {{{rule}}}", tasks(&["id: first"]));
        check(&plan, &[&format!("7 {expected}")]);
    }
}

#[test]
fn a_cycle_is_listed_once_without_the_tasks_that_only_wait_for_it() {
    check(
        &tasks(&[
            "id: tail, depends_on: [a]",
            "id: a, depends_on: [b]",
            "id: b, inputs: {x: '${c}'}",
            "id: c, foreach: '${a}'",
            "id: own, depends_on: [own]",
        ]),
        &["6 cyclic_dependency a id: a -> b -> c -> a", "9 cyclic_dependency own id: own -> own"],
    );
}

#[test]
fn lenient_tolerates_odd_ids_and_uneven_groups() {
    let plan = tasks(&[
        "id: Read-Me",
        "id: a, parallel_group: g",
        "id: b, parallel_group: g, depends_on: [Read-Me], inputs: {x: '${Read-Me}'}",
    ]);
    check(
        &plan,
        &[
            "5 schema_violation Read-Me id: pass --lenient",
            "7 parallel_group_mismatch b parallel_group: pass --lenient",
        ],
    );
    check_with(
        &Settings { lenient: true, ..Settings::default() },
        &plan,
        &[
            "5 schema_violation? Read-Me id: does not match",
            "7 parallel_group_mismatch? b parallel_group: `a` has [] and `b` has [Read-Me]",
        ],
    );
}

#[test]
fn lenient_tolerates_nothing_else() {
    let lenient = Settings { lenient: true, ..Settings::default() };
    let long = "a".repeat(129);
    let unsafe_ids = ["..", "a/b", "a.txt", "", &long].map(|id| (id, "cannot name a file"));
    let reserved = Version::One.reserved().iter().map(|&id| (id, "is reserved"));
    for (id, fault) in unsafe_ids.into_iter().chain(reserved) {
        let expected = format!("5 schema_violation {id} id: {fault}");
        check_with(&lenient, &tasks(&[&format!("id: '{id}'")]), &[&expected]);
    }
    check_with(
        &lenient,
        &tasks(&["id: a, parallel_group: g", "id: A, parallel_group: g, inputs: {x: '${a}'}"]),
        &[
            "6 schema_violation A id: duplicate task id",
            "6 schema_violation? A id: does not match",
            "6 parallel_group_mismatch A parallel_group: in the same parallel_group",
        ],
    );
}

#[test]
fn all_problems_come_at_once_and_on_their_lines_with_any_line_end() {
    let plan = "name: café ☕
version: 3
project_root: .
tasks:
  - id: draft
    skil: s
    inputs:
      deep:
        - é
        - ${reveiw}
    timeout: soon
  - id: review
    skill: s
    inputs: {}
    depends_on:
      - draft
      - review
";
    for line_end in ["\n", "\r\n"] {
        check(
            &plan.replace('\n', line_end),
            &[
                "2 schema_violation - version: not supported",
                "5 schema_violation draft -: add one of `skill`",
                "6 schema_violation draft skil: did you mean `skill`?",
                "10 unknown_task draft inputs.deep[1]: did you mean `review`?",
                "11 schema_violation draft timeout: not a length of time",
                "12 cyclic_dependency review id: review -> review",
            ],
        );
    }
}
