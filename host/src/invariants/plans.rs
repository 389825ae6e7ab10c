//! Plans and refs.

use serde_json::{Value, json};

use super::with_crlf;
use crate::plan::{
    self, Diagnostics, Names, Operand, Plan, Problem, Ref, Root, Settings, Template, Version,
};
use crate::yaml::Place;

const MAX_SIZE: u64 = 1 << 16;

/// Any text gives problems that lie within it, or a plan that can be scheduled.
pub fn plan(text: &str) {
    let mut out = Diagnostics::default();
    let document = plan::read(text, MAX_SIZE, &mut out);
    let plan = document.as_ref().map(|it| plan::parse(it, &Settings::default(), &mut out));
    if let Some(crlf) = with_crlf(text) {
        assert_eq!(plan::read(&crlf, MAX_SIZE, &mut Diagnostics::default()), document);
    }

    let problems = out.locate(&document.unwrap_or_default().value, Some(("plan.yaml", text)));
    for problem in &problems {
        assert!(text.get(problem.span.clone()).is_some(), "{problem:?}");
        let line = text[..problem.span.start].matches('\n').count() + 1;
        assert!(problem.line.is_none_or(|it| it == line), "{problem:?}");
    }
    if !problems.iter().any(Problem::is_error) {
        assert_can_be_scheduled(&plan.unwrap(), false);
    }
}

fn assert_can_be_scheduled(plan: &Plan, has_item: bool) {
    assert!(!plan.tasks.is_empty());
    for (index, task) in plan.tasks.iter().enumerate() {
        assert_eq!(plan.find(&task.id), Some(index));
        assert!(task.skill.is_some() != task.body.is_some(), "{task:?}");
        assert!(!task.id.contains(['/', '.', '@', '[']), "{task:?}");
        assert!(task.dependencies().all(|other| plan.tasks[other].wave < task.wave));
        assert!(task.is_final || task.dependencies().all(|other| !plan.tasks[other].is_final));
        let has_item = has_item || task.foreach.is_some();
        for path in task.refs().into_iter().flat_map(Ref::paths).filter(|path| path.up == 0) {
            match path.root {
                Root::Task(read) | Root::Ending(read) => {
                    assert!(task.reads.contains(&read), "{task:?}");
                }
                Root::Item | Root::Index => assert!(has_item, "{task:?}"),
                _ => {}
            }
        }
        if let Some(body) = &task.body {
            assert_can_be_scheduled(&body.plan, has_item && body.sees_outside());
        }
    }
}

/// Escaped text stays text. A ref means the same when it is written out again from its parts,
/// and when it stands within a longer string.
pub fn refs(text: &str) {
    let escaped = template(plan::literal(text.into()));
    assert_eq!(escaped.outline(), (json!({ "x": text }), Vec::new()));
    let (outline, unknown) = template(text.into()).outline();
    assert_eq!(outline["x"].is_null(), unknown == ["/x"]);

    let ids = [("a".to_owned(), 0)].into();
    let parse = |text: &str| Ref::parse(text, &Place::root(), &Names::new(Version::Two, &ids));
    let Ok(parsed) = parse(text) else { return };
    let again = parse(&write(&parsed)).unwrap();
    assert_eq!((&again.head, &again.calls), (&parsed.head, &parsed.calls));

    let plan = plan_with(format!("<${{{text}}}>").into());
    let [within] = plan.tasks[1].refs()[..] else { panic!("{:?}", plan.tasks[1].inputs) };
    assert_eq!((&within.head, &within.calls), (&parsed.head, &parsed.calls));
}

fn plan_with(input: Value) -> Plan {
    let task = |id, inputs| json!({ "id": id, "skill": "s", "inputs": inputs });
    let tasks = [task("a", json!({})), task("b", json!({ "x": input }))];
    plan::parse_child(&json!({ "version": 2, "tasks": tasks }), &mut Diagnostics::default())
}

fn template(input: Value) -> Template {
    plan_with(input).tasks.remove(1).inputs
}

fn write(parsed: &Ref) -> String {
    let operand = |operand: &Operand| match operand {
        Operand::Text(text) => json!(text).to_string(),
        Operand::Path(path) => {
            let root = match path.root {
                Root::Task(_) => "a",
                Root::Ending(_) => "tasks.a",
                Root::Item => "item",
                Root::Index => "index",
                Root::Round => "round",
                Root::Previous => "previous",
                Root::Run => "run",
                Root::Inputs => "inputs",
                Root::Workspace => "workspace",
                Root::ProjectRoot => "project_root",
            };
            path.fields.iter().fold(root.to_owned(), |path, field| format!("{path}.{field}"))
        }
    };
    // Only `heuristics.NAME(…)` can start with a string.
    let (head, calls) = match (&parsed.head, &parsed.calls[..]) {
        (Operand::Text(_), [first, rest @ ..]) => {
            (format!("heuristics.{}({})", first.helper, operand(&parsed.head)), rest)
        }
        (head, calls) => (operand(head), calls),
    };
    calls.iter().fold(head, |text, call| match &call.argument {
        Some(argument) => format!("{text}|{}({})", call.helper, operand(argument)),
        None => format!("{text}|{}", call.helper),
    })
}
