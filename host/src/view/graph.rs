//! A plan as a diagram's source. Nodes are numbered, so the plan's own words are only ever labels.

use crate::plan::{BodyKind, Plan, Task, TaskIndex};

struct Edge {
    from: TaskIndex,
    to: TaskIndex,
    kind: EdgeKind,
}

#[derive(Clone, Copy)]
enum EdgeKind {
    Output,
    Order,
    /// The earlier task need only have ended.
    After,
}

fn edges(plan: &Plan) -> impl Iterator<Item = Edge> {
    plan.tasks.iter().enumerate().flat_map(|(to, task)| {
        let is_read = |from: &TaskIndex| task.reads.binary_search(from).is_ok();
        let read = task.reads.iter().filter(|from| task.after.binary_search(from).is_err());
        let ordered = task.depends_on.iter().filter(move |from| !is_read(from));
        let edge = move |kind| move |&from| Edge { from, to, kind };
        (read.map(edge(EdgeKind::Output)))
            .chain(ordered.map(edge(EdgeKind::Order)))
            .chain(task.after.iter().map(edge(EdgeKind::After)))
    })
}

/// Its lines, each made safe by `text`.
fn label(task: &Task, text: fn(&str) -> String) -> Vec<String> {
    let repeat = task.body.iter().flat_map(|body| &body.plan.repeat);
    let lines = ([task.id.clone(), task.work()].into_iter())
        .chain(task.when.iter().map(|when| format!("when {when}")))
        .chain(repeat.map(|repeat| format!("until {}", repeat.until)))
        .chain(task.is_final.then(|| "finally".to_owned()));
    lines.map(|line| text(&line)).collect()
}

/// The group or sub-plan that is drawn within it.
fn inner(task: &Task) -> Option<&Plan> {
    let body = task.body.as_ref()?;
    match body.kind {
        BodyKind::Repeated => inner(body.plan.tasks.first()?),
        BodyKind::Group | BodyKind::SubPlan(_) => Some(&body.plan),
    }
}

fn indented(lines: Vec<String>) -> impl Iterator<Item = String> {
    lines.into_iter().map(|line| format!("    {line}"))
}

fn joined(lines: Vec<String>) -> String {
    indented(lines).map(|line| line + "\n").collect()
}

pub fn mermaid(plan: &Plan) -> String {
    format!("flowchart TD\n{}", joined(mermaid_lines(plan, "t")))
}

/// Each node's name starts with `prefix`.
fn mermaid_lines(plan: &Plan, prefix: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, task) in plan.tasks.iter().enumerate() {
        let (node, label) = (format!("{prefix}{index}"), label(task, mermaid_text));
        match (inner(task), task.foreach.is_some()) {
            (Some(inner), fans_out) => {
                let each = if fans_out { ", for each item" } else { "" };
                lines.push(format!("subgraph {node}[\"{}{each}\"]", label.join(", ")));
                lines.extend(indented(mermaid_lines(inner, &format!("{node}_"))));
                lines.push("end".to_owned());
            }
            (None, true) => lines.push(format!("{node}[[\"{}\"]]", label.join("<br>"))),
            (None, false) => lines.push(format!("{node}[\"{}\"]", label.join("<br>"))),
        }
    }
    lines.extend(edges(plan).map(|Edge { from, to, kind }| {
        let arrow = match kind {
            EdgeKind::Output => "-->",
            EdgeKind::Order => "-.->",
            EdgeKind::After => "-.->|after|",
        };
        format!("{prefix}{from} {arrow} {prefix}{to}")
    }));
    lines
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
    let body = joined(dot_lines(plan, "t"));
    format!("digraph plan {{\n    node [shape=box, style=rounded];\n{body}}}\n")
}

/// An edge cannot end at a cluster, so a task is a node within its own.
fn dot_lines(plan: &Plan, prefix: &str) -> Vec<String> {
    let mut lines = Vec::new();
    for (index, task) in plan.tasks.iter().enumerate() {
        let (node, label) = (format!("{prefix}{index}"), label(task, dot_text).join("\\n"));
        let border = if task.foreach.is_some() { ", peripheries=2" } else { "" };
        let own = format!("{node} [label=\"{label}\"{border}];");
        match inner(task) {
            Some(inner) => {
                lines.push(format!("subgraph cluster_{node} {{"));
                lines.extend(indented([vec![own], dot_lines(inner, &format!("{node}_"))].concat()));
                lines.push("}".to_owned());
            }
            None => lines.push(own),
        }
    }
    lines.extend(edges(plan).map(|Edge { from, to, kind }| {
        let style = match kind {
            EdgeKind::Output => "",
            EdgeKind::Order => " [style=dotted]",
            EdgeKind::After => " [style=dotted, label=after]",
        };
        format!("{prefix}{from} -> {prefix}{to}{style};")
    }));
    lines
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
