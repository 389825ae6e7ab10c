//! Finds where an isolated group, sub-plan or loop would land edits that have passed no check.

use super::TaskPlugins;
use crate::plan::{Code, Diagnostics, Plan, Task};

type Member<'a> = (&'a Task, &'a TaskPlugins);

/// For the tasks of one list.
pub fn check(plan: &Plan, plugins: &[TaskPlugins], out: &mut Diagnostics) {
    for owner in plan.tasks.iter().zip(plugins).filter(|(task, _)| task.is_isolated) {
        within(owner).for_each(|member| excused_failures(owner.0, member, out));
        let is_loop = owner.0.body.as_ref().is_some_and(|body| body.plan.repeat.is_some());
        if is_loop && !has_rule(owner) {
            let message = "`until` is not read again once this loop's edits are merged with others";
            out.error(Code::UncheckedEdits, &owner.0.place.key("repeat"), message)
                .as_warning()
                .help("add a `verify`, which runs on the merged files too");
        }
    }
}

fn excused_failures(owner: &Task, member: Member<'_>, out: &mut Diagnostics) {
    let (task, _) = member;
    if task.foreach.is_some() && task.max_failed > 0 && writes_in_place(member) {
        let message = format!("the edits of items that fail here would land with `{}`", owner.id);
        out.error(Code::UncheckedEdits, &task.place.key("max_failed"), message)
            .help(format!("give `{}` its own `isolate: true`", task.id));
    } else if !task.is_isolated {
        within(member).for_each(|inner| excused_failures(owner, inner, out));
    }
}

fn writes_in_place(member: Member<'_>) -> bool {
    !member.0.is_isolated && may_write(member)
}

fn may_write(member: Member<'_>) -> bool {
    member.1.may_write || within(member).any(may_write)
}

fn has_rule(member: Member<'_>) -> bool {
    !member.0.rules.is_empty() || within(member).any(has_rule)
}

fn within<'a>((task, plugins): Member<'a>) -> impl Iterator<Item = Member<'a>> {
    plugins.inner_tasks(task)
}
