//! A plan as a diagram's source. Nodes are numbered, so the plan's own words are only ever labels.

use crate::plan::{Plan, Task, TaskIndex};

/// A dotted edge only orders two tasks; along a solid one an output flows.
struct Edge {
    from: TaskIndex,
    to: TaskIndex,
    is_dotted: bool,
}

fn edges(plan: &Plan) -> impl Iterator<Item = Edge> {
    plan.tasks.iter().enumerate().flat_map(|(to, task)| {
        let only_after = task.after.iter().filter(|from| task.reads.binary_search(from).is_err());
        let solid = task.reads.iter().map(move |&from| Edge { from, to, is_dotted: false });
        solid.chain(only_after.map(move |&from| Edge { from, to, is_dotted: true }))
    })
}

fn skill(task: &Task) -> &str {
    task.skill.as_ref().map_or("", |skill| &skill.name)
}

pub fn mermaid(plan: &Plan) -> String {
    let nodes = plan.tasks.iter().enumerate().map(|(index, task)| {
        let label = format!("\"{}<br>{}\"", mermaid_text(&task.id), mermaid_text(skill(task)));
        match task.foreach {
            Some(_) => format!("    t{index}[[{label}]]\n"),
            None => format!("    t{index}[{label}]\n"),
        }
    });
    let edges = edges(plan).map(|Edge { from, to, is_dotted }| {
        format!("    t{from} {} t{to}\n", if is_dotted { "-.->" } else { "-->" })
    });
    format!("flowchart TD\n{}", nodes.chain(edges).collect::<String>())
}

/// A label may hold HTML, Markdown and directives, so all that could start one becomes an entity.
fn mermaid_text(text: &str) -> String {
    let before = std::iter::once(' ').chain(text.chars());
    let shown = |(c, before): (char, char)| match c {
        _ if c.is_alphanumeric() || c == ' ' => c.to_string(),
        '_' | '-' if before.is_alphanumeric() => c.to_string(),
        _ => format!("#{};", u32::from(c)),
    };
    text.chars().zip(before).map(shown).collect()
}

pub fn dot(plan: &Plan) -> String {
    let nodes = plan.tasks.iter().enumerate().map(|(index, task)| {
        let border = if task.foreach.is_some() { ", peripheries=2" } else { "" };
        let (id, skill) = (dot_text(&task.id), dot_text(skill(task)));
        format!("    t{index} [label=\"{id}\\n{skill}\"{border}];\n")
    });
    let edges = edges(plan).map(|Edge { from, to, is_dotted }| {
        format!("    t{from} -> t{to}{};\n", if is_dotted { " [style=dotted]" } else { "" })
    });
    let body: String = nodes.chain(edges).collect();
    format!("digraph plan {{\n    node [shape=box, style=rounded];\n{body}}}\n")
}

fn dot_text(text: &str) -> String {
    let shown = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '&' => "&amp;".to_owned(),
        _ if c.is_control() => " ".to_owned(),
        _ => c.to_string(),
    };
    text.chars().map(shown).collect()
}
