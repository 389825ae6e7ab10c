//! The checks that need the whole plan.

use std::collections::HashMap;

use serde_json::Value;

use super::{Code, Diagnostics, Mode, Plan, Ref, Root, Task, Template};
use crate::text;

pub fn all(plan: &Plan, lenient: bool, out: &mut Diagnostics) {
    let mut groups = HashMap::new();
    for task in &plan.tasks {
        refs(plan, task, out);
        fan_out(task, out);
        if let Some(group) = &task.parallel_group {
            parallel_group(plan, task, groups.entry(group).or_insert(task), lenient, out);
        }
    }
}

fn refs(plan: &Plan, task: &Task, out: &mut Diagnostics) {
    let mut in_foreach = Vec::new();
    task.foreach.iter().for_each(|list| list.collect_refs(&mut in_foreach));
    let without_item = if task.foreach.is_some() { in_foreach } else { task.refs() };
    for found in
        without_item.into_iter().filter(|found| found.paths().any(|path| path.root == Root::Item))
    {
        out.error(Code::InvalidRef, &found.place, format!("`{found}` has no item to read here"))
            .help("`item` exists only in the other fields of a task with `foreach`");
    }
    for found in task.refs() {
        fields(plan, found, out);
    }
}

fn fields(plan: &Plan, found: &Ref, out: &mut Diagnostics) {
    for (root, field) in found.paths().filter_map(|path| Some((path.root, path.fields.first()?))) {
        match root {
            Root::Inputs if !plan.inputs.contains_key(field) => {
                out.unknown(
                    Code::UnknownInput,
                    &found.place,
                    ("input", field),
                    plan.inputs.keys().map(String::as_str),
                );
            }
            Root::Task(index) if field != "output" => {
                let producer = &plan.tasks[index];
                if let Some(declared) =
                    producer.outputs.as_ref().filter(|declared| !declared.contains(field))
                {
                    let message =
                        format!("`{}` does not list `{field}` under `outputs`", producer.id);
                    out.error(Code::UndeclaredOutput, &found.place, message)
                        .as_warning()
                        .help(text::suggest(field, declared.iter().map(String::as_str)));
                }
            }
            _ => {}
        }
    }
}

fn fan_out(task: &Task, out: &mut Diagnostics) {
    let Some(list) = &task.foreach else {
        let unused = [("max_failed", task.max_failed > 0), ("jobs", task.jobs.is_some())];
        for (field, _) in unused.into_iter().filter(|&(_, is_set)| is_set) {
            out.error(
                Code::SchemaViolation,
                &task.place.key(field),
                format!("`{field}` has no effect without `foreach`"),
            )
            .as_warning();
        }
        return;
    };
    let is_single = matches!(list, Template::Literal(Value::Array(items)) if items.len() < 2);
    let could_overlap =
        task.dispatch.as_ref().is_some_and(|dispatch| dispatch.mode != Mode::Inline);
    if could_overlap && !is_single && task.parallel_group.is_none() {
        out.error(
            Code::RunsInOrder,
            &task.place.key("foreach"),
            "these instances run one after another",
        )
        .as_warning()
        .help("give the task a `parallel_group` to run them at the same time");
    }
}

fn parallel_group(plan: &Plan, task: &Task, first: &Task, lenient: bool, out: &mut Diagnostics) {
    let place = task.place.key("parallel_group");
    let group = task.parallel_group.as_deref().unwrap_or_default();
    let mut dependencies = task.dependencies().map(|index| &plan.tasks[index]);
    if let Some(member) = dependencies.find(|other| other.parallel_group == task.parallel_group) {
        let message = format!(
            "`{}` depends on `{}`, which is in the same parallel_group `{group}`",
            task.id, member.id
        );
        out.error(Code::ParallelGroupMismatch, &place, message)
            .help("move one of them to another group");
    } else if task.after != first.after {
        let names = |task: &Task| {
            task.after.iter().map(|&index| &*plan.tasks[index].id).collect::<Vec<_>>().join(", ")
        };
        let message = format!(
            "the members of parallel_group `{group}` differ in `depends_on`: `{}` has [{}] and `{}` has [{}]",
            first.id,
            names(first),
            task.id,
            names(task),
        );
        out.error(Code::ParallelGroupMismatch, &place, message)
            .help("give them the same `depends_on` or different groups, or pass --lenient")
            .tolerated_if(lenient);
    }
}
