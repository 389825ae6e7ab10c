//! Conditions and commands.

use serde_json::{Value, json};

use crate::plan::{self, Diagnostics, Plan, Problem, Template, Undecided};
use crate::text;

/// A condition that is accepted is decided by its refs' values alone, and `not` reverses it.
pub fn condition(text: &str) {
    let read = |when: &str| accepted(json!({ "when": when, "run": "x" }))?.tasks.pop()?.when;
    let Some(condition) = read(text) else { return };
    let opposite = read(&format!("not ({text})"));

    let values = [json!(null), json!(true), json!(1), json!(" é"), json!([1]), json!({ "é": 1 })];
    for start in 0..values.len() {
        let mut known = vec![None; condition.refs.len()];
        let result = loop {
            match condition.holds(&known) {
                Err(Undecided::Needs(at)) => {
                    let value = values[(start + at * start) % values.len()].clone();
                    assert_eq!(known[at].replace(value), None, "it asks twice");
                }
                result => break result,
            }
        };
        // One more level may be too deep.
        if let Some(opposite) = &opposite {
            assert_eq!(opposite.holds(&known).map(|holds| !holds), result);
        }
    }
}

/// Quoted text is one argument. A command means the same once each of its words is quoted.
pub fn command(text: &str) {
    let words = |run: &str| {
        let inputs = accepted(json!({ "run": run }))?.tasks.pop()?.inputs;
        let Template::Mapping(fields) = &inputs else { panic!("{inputs:?}") };
        let (words, unknown) = fields[0].1.outline();
        unknown.is_empty().then(|| serde_json::from_value::<Vec<String>>(words).unwrap())
    };
    let quoted = |words: &[String]| {
        let line = Vec::from_iter(words.iter().map(|word| text::shell_word(word))).join(" ");
        plan::literal(format!("x {line}").into()).as_str().unwrap().to_owned()
    };
    for arguments in [vec![text.to_owned()]].into_iter().chain(words(text)) {
        assert_eq!(words(&quoted(&arguments)).unwrap()[1..], arguments);
    }
}

/// A plan whose second task has these fields, unless that is an error.
fn accepted(mut task: Value) -> Option<Plan> {
    task["id"] = "b".into();
    let document = json!({ "version": 2, "tasks": [{ "id": "a", "skill": "s" }, task] });
    let mut out = Diagnostics::default();
    let plan = plan::parse_child(&document, &mut out);
    (!out.locate(&document, None).iter().any(Problem::is_error)).then_some(plan)
}
