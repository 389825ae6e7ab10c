//! Warns where two instances may edit the same files at the same time.

use std::collections::HashSet;

use super::TaskPlugins;
use crate::plan::{Code, Diagnostics, Mode, Plan, Task, TaskIndex};

/// Where a task's edits go, at worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Edits {
    None,
    InCopy,
    InPlace,
}

/// For the tasks of one list.
pub fn warn(plan: &Plan, plugins: &[TaskPlugins], out: &mut Diagnostics) {
    let edits = plan.tasks.iter().zip(plugins).map(|(task, plugins)| edits(task, plugins));
    let mut editors = Vec::from_iter(edits.enumerate().filter(|(_, it)| *it != Edits::None));
    editors.sort_by_key(|&(index, _)| plan.tasks[index].wave);

    // One that edits in place must follow all before it. So a later one need only follow that.
    let mut rivals: Vec<(TaskIndex, Edits)> = Vec::new();
    for (index, edits) in editors {
        let (task, is_in_place) = (&plan.tasks[index], edits == Edits::InPlace);
        let exposed = rivals.iter().take(if is_in_place { rivals.len() } else { 1 });
        let mut exposed = exposed.filter(|(_, other)| is_in_place || *other == Edits::InPlace);
        let mut warn = |field, message: String, help| {
            out.error(Code::OverlappingWrites, &task.place.key(field), message)
                .as_warning()
                .help(help);
        };
        if is_in_place && task.foreach.is_some() && task.overlaps && !is_inline(task) {
            let message = "these instances may edit the same files at the same time".to_owned();
            warn(
                "foreach",
                message,
                "add `isolate: true` or `jobs: 1`, or an `allow` with no `write:`",
            );
        } else if let Some(&(other, _)) =
            exposed.find(|(other, _)| can_overlap(plan, *other, index))
        {
            let (first, second) = (&plan.tasks[other].id, &task.id);
            let message =
                format!("`{first}` and `{second}` may edit the same files at the same time");
            warn(
                "id",
                message,
                "isolate both, order them with `depends_on`, or give one an `allow` with no `write:`",
            );
        }
        if is_in_place {
            rivals.clear();
        }
        rivals.push((index, edits));
    }
}

fn edits(task: &Task, plugins: &TaskPlugins) -> Edits {
    let inner = plugins.inner_tasks(task);
    let own = if plugins.edits_files { Edits::InPlace } else { Edits::None };
    let worst = inner.map(|(task, plugins)| edits(task, plugins)).fold(own, Ord::max);
    if task.is_isolated { worst.min(Edits::InCopy) } else { worst }
}

fn is_inline(task: &Task) -> bool {
    task.dispatch.as_ref().is_some_and(|dispatch| dispatch.mode == Mode::Inline)
}

/// `later` is in no earlier wave than `earlier`.
fn can_overlap(plan: &Plan, earlier: TaskIndex, later: TaskIndex) -> bool {
    let (first, second) = (&plan.tasks[earlier], &plan.tasks[later]);
    let (mut pending, mut seen) = (vec![later], HashSet::new());
    while let Some(task) = pending.pop() {
        let before = plan.tasks[task].dependencies();
        pending.extend(before.filter(|&it| plan.tasks[it].wave >= first.wave && seen.insert(it)));
    }
    let take_turns = is_inline(first) && is_inline(second);
    !seen.contains(&earlier) && first.is_final == second.is_final && !take_turns
}
