//! The checks that need the whole plan.

mod refs;

use std::collections::HashMap;

use serde_json::Value;

use super::{Code, Diagnostics, Mode, Plan, Task, Template, Version};
use refs::Level;

pub fn all(plan: &Plan, lenient: bool, out: &mut Diagnostics) {
    level(&Level { plan, outer: None }, lenient, out);
}

fn level(here: &Level<'_>, lenient: bool, out: &mut Diagnostics) {
    let (plan, mut groups) = (here.plan, HashMap::new());
    here.check_closing_refs(out);
    for task in &plan.tasks {
        here.check_task(task, out);
        fan_out(plan, task, out);
        waits_for_finally(plan, task, out);
        if let Some(group) = &task.parallel_group {
            parallel_group(plan, task, groups.entry(group).or_insert(task), lenient, out);
        }
        // A sub-plan was checked as the file that it is.
        if let Some(body) = task.body.as_ref().filter(|body| body.sees_outside()) {
            level(&Level { plan: &body.plan, outer: Some((here, task)) }, lenient, out);
        }
    }
}

fn waits_for_finally(plan: &Plan, task: &Task, out: &mut Diagnostics) {
    let mut dependencies = task.dependencies().map(|index| &plan.tasks[index]);
    if let Some(last) = dependencies.find(|other| other.is_final && !task.is_final) {
        let message =
            format!("`{}` waits for `{}`, which runs after all other tasks", task.id, last.id);
        out.error(Code::CyclicDependency, &task.place.key("id"), message)
            .help("put both under `finally`, or neither");
    }
}

fn fan_out(plan: &Plan, task: &Task, out: &mut Diagnostics) {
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
    if plan.version == Version::One && could_overlap && !is_single && !task.overlaps {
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
    } else if task.depends_on != first.depends_on {
        let names = |task: &Task| {
            task.depends_on
                .iter()
                .map(|&index| &*plan.tasks[index].id)
                .collect::<Vec<_>>()
                .join(", ")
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
