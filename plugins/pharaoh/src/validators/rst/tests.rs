use planbox_sdk::json;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use validator_common::testing::{fails, passes};

use super::*;

fn read(output: &str) -> Value {
    match RstDirective::check(output, RstDirective::deserialize(json!({})).unwrap()).unwrap() {
        Verdict::Pass { parsed, .. } => parsed.unwrap(),
        other => panic!("{output:?} gave {other:?}"),
    }
}

#[test]
fn a_directive_gives_its_parts_with_the_options_repeated() {
    let raw = ".. comp-req:: Größe: 5\n   :id: R_1\n   :tags:\n   :title: other\n\n   One.\n\n     Two.\n";
    let parsed = json!([{
        "directive": "comp-req",
        "title": "Größe: 5",
        "options": {"id": "R_1", "tags": "", "title": "other"},
        "body": "One.\n\n  Two.",
        "raw_rst": raw,
        "id": "R_1",
        "tags": "",
    }]);
    passes::<RstDirective>(json!({}), raw, parsed.clone());
    let saved = format!("\u{feff}# emit=rst\n```rst\n{raw}\n```").replace('\n', " \r\n");
    passes::<RstDirective>(json!({}), &saved, parsed);
}

#[test]
fn the_forms_that_sphinx_reads_pass() {
    for (output, field, value) in [
        (".. a:: T\n  :links: X,\n     Y", "/0/links", "X, Y"),
        (".. a:: T\n  :id: A\n.. b:: U\n\t:id: B", "/1/id", "B"),
        (".. a:: T\n  :id: A\n\n     Deeper.", "/0/body", "Deeper."),
        (".. a:: T\n\n  :ref:`x` says so.", "/0/body", ":ref:`x` says so."),
        (".. a:: T\n\n  .. b:: U\n     :id: B", "/0/body", ".. b:: U\n   :id: B"),
        (".. mermaid::\n  :caption: C\n\n  a --> b", "/0/caption", "C"),
        (".. py:function:: f()", "/0/directive", "py:function"),
    ] {
        assert_eq!(read(output).pointer(field), Some(&value.into()), "{output:?}");
    }
}

#[test]
fn each_fault_names_its_line() {
    for (output, errors) in [
        (
            "Sure!\nHere:\n\n.. a:: T\n\nDone.",
            &["line 1: `Sure!` is outside", "line 6: `Done.`"][..],
        ),
        ("```\n.. a: T\n```", &["line 2: `.. a: T` is outside"]),
        (".. a::T", &["line 1: `.. a::T` is outside"]),
        (".. a:: T\n:id: A", &["line 2: `:id: A` is outside"]),
        (".. a::\n  :id: A", &["line 1: `.. a::` needs a title"]),
        (".. a:: T\n  :id:A", &["line 2: `:id:A` is not an option"]),
        (".. a:: T\n  :id: A\n  Body.", &["line 3: `Body.` is not an option"]),
        (".. a:: T\n\n  :id: A", &["line 3: `:id: A` must follow"]),
        (".. a:: T\n  :id: A\n  :id: B", &["line 3: `:id: B` repeats"]),
        (".. a:: T\n   :id: A\n  :x: B", &["line 3: `:x: B` must be indented like line 2"]),
        (".. a:: T\n  :id: A\n   :x: B", &["line 3: `:x: B` must be indented like the option"]),
        (&"é".repeat(99), &["éé…` is outside"]),
    ] {
        fails::<RstDirective>(json!({}), output, errors);
    }
}

#[test]
fn the_plans_rules_hold_for_every_directive() {
    let rules = json!({
        "directive": "req",
        "required_options": ["id", "status"],
        "allowed_options": ["owner"],
        "parent_ids": ["F_1", "F_2"],
    });
    let good = ".. req:: T\n :id: A\n :status: x\n :owner: y\n :tags:\n :satisfies: F_2; F_1\n";
    passes::<RstDirective>(rules.clone(), good, read(good));
    fails::<RstDirective>(
        rules,
        &format!("{good}.. feat:: U\n :id: B\n :subsatisfies: F_1\n :satisfies: F_10, F_2"),
        &[
            "line 7: the directive must be `req`, not `feat`",
            "line 7: the option `:status:` is missing",
            "line 9: unknown option `subsatisfies`; allowed: id, status, owner, satisfies, tags",
            "line 10: the option `:satisfies:` must list `F_1`",
        ],
    );
    let tailored = json!({"parent_ids": ["F_1"], "parent_link": "realizes"});
    fails::<RstDirective>(tailored, good, &["line 1: the option `:realizes:` must list `F_1`"]);
}

const NAME: &str = "[a-z][a-z_-]{0,6}";
const TEXT: &str = "[a-zé日]([a-zé日:.`, ]{0,12}[a-zé日])?";

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(2),
        failure_persistence: None,
        ..ProptestConfig::with_cases(500)
    })]

    #[test]
    fn the_invariants_hold_for_any_text(
        text in r"(\.\. a::|\.\. |:id:|: |   |[:aé \t\r\n]){0,16}",
    ) {
        invariants::check(&text);
    }

    #[test]
    fn directives_read_back_in_any_layout(
        written in vec((NAME, TEXT, btree_map(NAME, TEXT, 0..4), vec(TEXT, 0..3)), 1..4),
        margin in select(&["", "  ", "\t"][..]),
        indent in select(&[" ", "   ", "    ", "\t"][..]),
        end in select(&["\n", "\r\n", " \n"][..]),
    ) {
        let mut lines = Vec::new();
        for (name, title, options, body) in &written {
            lines.push(format!(".. {name}:: {title}"));
            lines.extend(options.iter().map(|(name, value)| format!("{indent}:{name}: {value}")));
            lines.push(String::new());
            lines.extend(body.iter().map(|line| format!("{indent}{line}")));
        }
        let parsed = read(&lines.iter().flat_map(|line| [margin, line, end]).collect::<String>());
        let parsed = parsed.as_array().unwrap();

        prop_assert_eq!(parsed.len(), written.len());
        for (it, (name, title, options, body)) in parsed.iter().zip(&written) {
            prop_assert_eq!(
                json!([it["directive"], it["title"], it["options"], it["body"]]),
                json!([name, title, options, body.join("\n")])
            );
            prop_assert_eq!(read(it["raw_rst"].as_str().unwrap()), json!([it]));
        }
    }

    #[test]
    fn no_text_is_dropped_without_a_fault(
        text in "(\\.\\. a:: |\n :b: |[:.é\u{a0}\u{feff}]|[ \t\r]|\n|\n\n ){0,16}",
    ) {
        let (directives, faults) = parse::directives(&text);
        let ink = |text: &str| text.split_whitespace().collect::<String>();
        let kept: String = directives.iter().map(|it| ink(&it.raw)).collect();
        prop_assert!(kept == ink(&text) || !faults.is_empty());
        prop_assert!(faults.iter().all(|it| (1..=text.lines().count()).contains(&it.line)));
    }
}
