//! The ref grammar, interpolation, and what refs read of an output.

use super::super::refs::RefError;
use super::*;

fn parse_ref(text: &str) -> Result<Ref, RefError> {
    Ref::parse(text, &Place::root(), &Names::new(Version::One, &[("a".to_owned(), 0)].into()))
}

fn show(found: &Ref) -> String {
    let operand = |operand: &Operand| match operand {
        Operand::Path(Path { root, fields, .. }) => format!("{root:?}[{}]", fields.join(" ")),
        Operand::Text(text) => format!("<{text}>"),
    };
    found.calls.iter().fold(operand(&found.head), |value, call| match &call.argument {
        Some(argument) => format!("{}({value}, {})", call.helper, operand(argument)),
        None => format!("{}({value})", call.helper),
    })
}

#[test]
fn every_form_of_ref() {
    let cases = [
        ("a", "Task(0)[]"),
        (" a.b.0.c-d.é ", "Task(0)[b 0 c-d é]"),
        ("item.id", "Item[id]"),
        ("inputs.folder", "Inputs[folder]"),
        ("workspace", "Workspace[]"),
        ("project_root", "ProjectRoot[]"),
        ("a|f | g", "g(f(Task(0)[]))"),
        ("a.b | f( item.stem )", "f(Task(0)[b], Item[stem])"),
        (r#"a | f("x | \"y\")}")"#, r#"f(Task(0)[], <x | "y")}>)"#),
        ("heuristics.f(item.file)", "f(Item[file])"),
        (r#"heuristics.f("a.py") | g"#, "g(f(<a.py>))"),
    ];
    for (text, expected) in cases {
        assert_eq!(show(&parse_ref(text).unwrap()), expected);
    }
}

#[test]
fn what_is_no_ref() {
    let cases = [
        ("", "expected a task id"),
        ("a.b.c.d.e.f", "at most 4 fields deep"),
        ("a.*", "expected a field's name at `*`"),
        ("a[0]", "at `[0]`"),
        ("a |", "expected a helper's name at the end"),
        ("a | f()", "expected a path"),
        ("a | f('x')", "a string in double quotes"),
        (r#"a | f("x)"#, "a string in double quotes"),
        ("a | f(item, item)", "expected `)`"),
        ("a | f(${item})", "expected a path"),
        ("a | f(heuristics.g(item))", "cannot be an argument"),
        ("heuristics.f", "expected `(`"),
        ("workspace.x", "has no fields"),
    ];
    for (text, part) in cases {
        let error = parse_ref(text).unwrap_err();
        assert!(matches!(&error, RefError::Syntax(cause) if cause.contains(part)), "{error:?}");
    }
    assert_eq!(parse_ref("a | f(b)"), Err(RefError::UnknownTask("b".to_owned())));
}

fn template(value: Value) -> Template {
    let plan = sound("tasks: [{id: a, skill: s, inputs: {}}]", &Settings::default());
    let mut out = Diagnostics::default();
    let template =
        Template::new(value, &Place::root(), &Names::new(plan.version, &plan.by_id), &mut out);
    assert!(!out.has_errors(), "{out:?}");
    template
}

#[test]
fn within_text_only_known_roots_start_a_ref() {
    let cases = [
        ("${a}", "whole Task(0)[]"),
        (r#"${a | f("}")}"#, "whole f(Task(0)[], <}>)"),
        ("${workspace}/x", "‹Workspace[]›/x"),
        ("${a}${item.n}\n", "‹Task(0)[]›‹Item[n]›\n"),
        ("cd ${HOME:-/} && ${inputs.x}", "cd ${HOME:-/} && ‹Inputs[x]›"),
        ("${{ a }} ${ $a {a}", "${{ a }} ${ $a {a}"),
        ("$${a}", "${a}"),
        ("$$ $${a} ${a}", "$$ ${a} ‹Task(0)[]›"),
    ];
    let part = |part: Part| match part {
        Part::Text(text) => text,
        Part::Ref(found) => format!("‹{}›", show(&found)),
    };
    for (text, expected) in cases {
        let shown = match template(text.into()) {
            Template::Ref(whole) => format!("whole {}", show(&whole)),
            Template::Interpolated(parts) => parts.into_iter().map(part).collect(),
            other => other.outline().0.as_str().unwrap().to_owned(),
        };
        assert_eq!(shown, expected);
    }
}

#[test]
fn an_outline_points_at_what_is_not_known_yet() {
    assert_eq!(
        template(json!({"a/b": [1, "${a}"], "c": "x${a}", "d": "$${a}"})).outline(),
        (
            json!({"a/b": [1, null], "c": null, "d": "${a}"}),
            vec!["/a~1b/1".to_owned(), "/c".to_owned()]
        )
    );
}

proptest! {
    #![proptest_config(crate::seeded(500))]

    #[test]
    fn escaped_text_comes_back_as_it_was(text in r#"(\$|\$\{|\{|\}|a|item|"| ){0,10}"#) {
        let value = json!({ "x": [text] });
        prop_assert_eq!(template(literal(value.clone())).outline(), (value, Vec::new()));
    }
}

fn get(output: &Output, path: &str) -> Result<Value, String> {
    let fields = Vec::from_iter(path.split_terminator('.').map(str::to_owned));
    output.get(&fields, Some("sole")).cloned()
}

#[test]
fn what_refs_read_of_an_output() {
    let cases = [
        (" {\"a\": [1, 2]}\n", "", json!({"a": [1, 2]})),
        (r#"{"a": [1, {"b": 2}]}"#, "a.1.b", json!(2)),
        ("42\n", "", json!("42\n")),
        (r#""quoted""#, "", json!(r#""quoted""#)),
        ("[not JSON]", "", json!("[not JSON]")),
        ("a: 1", "", json!("a: 1")),
        ("a: 1", "a", json!(1)),
        ("```yaml\r\na: [1]\r\n```\r\n", "a", json!([1])),
        ("````json\n{\"a\": 1}\n````", "a", json!(1)),
        ("text", "output", json!("text")),
        (r#"{"a": 1}"#, "output", json!({"a": 1})),
        (r#"{"output": 1}"#, "output", json!(1)),
        ("[1, 2]", "sole", json!([1, 2])),
        ("[1, 2]", "sole.1", json!(2)),
    ];
    for (text, path, expected) in cases {
        assert_eq!(get(&Output::bind(text, None), path), Ok(expected), "{text} at {path}");
    }
    assert_eq!(get(&Output::bind("[1]", Some(json!({"a": 2}))), "a"), Ok(json!(2)));
}

#[test]
fn what_refs_cannot_read_of_an_output() {
    let cases = [
        (r#"{"files": 1}"#, "file", "no field `file`; did you mean `files`?"),
        (r#"{"a": 1}"#, "sole", "no field `sole`"),
        ("[1]", "other", "the value is a list"),
        ("[1]", "1", "only 1 item"),
        ("prose", "a", "the value is text"),
        ("a: 1\na: 2", "a", "the value is text"),
        ("Here:\n```\na: 1\n```", "a", "the value is text"),
    ];
    for (text, path, part) in cases {
        let error = get(&Output::bind(text, None), path).unwrap_err();
        assert!(error.contains(part), "{error}");
    }
}
