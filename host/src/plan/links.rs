//! Which tasks a task waits for, and which of them must complete.

use std::collections::BTreeSet;

use super::names::Link;
use super::{Path, Ref, Root, TaskIndex};

#[derive(Debug, Default)]
pub struct Links {
    pub depends_on: BTreeSet<Link>,
    pub reads: BTreeSet<Link>,
    /// They need only have ended.
    pub after: BTreeSet<Link>,
}

impl Links {
    /// For a task with these fields and refs. A group also has the links that its tasks have to
    /// the tasks outside it.
    pub fn of(mut own: Self, refs: &[&Ref], is_final: bool, inner: Self) -> Self {
        for &Path { root, up, .. } in refs.iter().flat_map(|found| found.paths()) {
            let (Root::Task(index) | Root::Ending(index)) = root else { continue };
            own.reads.insert(Link { up, index });
            own.after.extend(matches!(root, Root::Ending(_)).then_some(Link { up, index }));
        }
        let needed = BTreeSet::from_iter(own.needs().chain(inner.needs()));
        own.after.extend(inner.after.difference(&needed));
        own.reads.extend(inner.reads);
        own.depends_on.extend(inner.depends_on);
        if is_final {
            own.after.extend(&own.reads);
        }
        own.after.retain(|link| !own.depends_on.contains(link));
        own
    }

    /// Adds those of `task` that leave its group, as the group sees them.
    pub fn add_outer(&mut self, task: &Self) {
        let outer = |link: &Link| Some(Link { up: link.up.checked_sub(1)?, ..*link });
        let needed =
            BTreeSet::from_iter(self.needs().chain(task.needs().filter_map(|it| outer(&it))));
        self.depends_on.extend(task.depends_on.iter().filter_map(outer));
        self.reads.extend(task.reads.iter().filter_map(outer));
        self.after.extend(task.after.iter().filter_map(outer));
        self.after.retain(|link| !needed.contains(link));
    }

    fn needs(&self) -> impl Iterator<Item = Link> {
        self.depends_on.iter().chain(self.reads.difference(&self.after)).copied()
    }
}

/// The tasks of the same plan, sorted.
pub fn local(links: &BTreeSet<Link>) -> Vec<TaskIndex> {
    links.iter().filter(|link| link.up == 0).map(|link| link.index).collect()
}
