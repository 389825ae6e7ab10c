//! The `depends_on` of an imported plan's tasks.

use std::collections::BTreeSet;

use coding_text::plan::{self, Task};

use super::import::APPROVE;

pub struct Order<'a> {
    /// For each task, the ids of those that it waits for.
    pub dependencies: Vec<Vec<&'a str>>,
    /// The tasks that no other waits for.
    pub last: Vec<&'a str>,
}

impl<'a> Order<'a> {
    /// All tasks share one work tree, so none may start while another is blocked or asks.
    pub fn serial(tasks: &'a [Task]) -> Self {
        let (mut dependencies, mut previous) = (Vec::new(), APPROVE);
        for task in tasks {
            let to_do = |number: &String| tasks.iter().find(|other| other.number == *number);
            let stated = task.depends_on.iter().filter_map(to_do);
            let mut after: Vec<_> = stated.map(|other| other.id.as_str()).collect();
            if !after.contains(&previous) {
                after.push(previous);
            }
            dependencies.push(after);
            previous = &task.id;
        }
        Self { dependencies, last: vec![previous] }
    }

    pub fn parallel(tasks: &'a [Task]) -> Self {
        let waits = plan::waits(tasks);
        let id = |position: usize| tasks[position].id.as_str();
        let ids = |positions: &Vec<usize>| match positions.is_empty() {
            true => vec![APPROVE],
            false => positions.iter().copied().map(id).collect(),
        };
        let awaited: BTreeSet<_> = waits.iter().flatten().collect();
        let last = (0..tasks.len()).filter(|position| !awaited.contains(position));
        Self { dependencies: waits.iter().map(ids).collect(), last: last.map(id).collect() }
    }
}
