//! What a run's isolated instances have changed, as patches.

use std::collections::HashMap;

use anyhow::Context;

use super::Run;
use super::instance::Instance;
use crate::history::PastInstance;
use crate::ids::InstanceName;
use crate::report::Changes;
use crate::workspace;

pub struct Patch {
    pub instance: String,
    pub has_landed: bool,
    pub content: Vec<u8>,
}

impl Run {
    /// Those of an instance that was skipped or left out later count, until one completes in its place.
    pub fn holds_unlanded_changes(&self) -> bool {
        let instance =
            |past: &'_ PastInstance| InstanceName::new(&past.started.task, past.started.index);
        let completed = self.history.instances(None).filter(|past| past.is_completed());
        let completed =
            HashMap::<_, _>::from_iter(completed.map(|past| (instance(past), past.line)));
        let standing = self.history.every_top_instance().filter_map(|past| {
            let own_name = instance(past);
            let is_replaced = completed.get(&own_name).is_some_and(|&line| line != past.line);
            (!is_replaced).then(|| Instance {
                run: self,
                past,
                name: own_name.to_string(),
                own_name,
            })
        });
        let found = changed(standing.collect());
        found.iter().any(|(_, changes)| !changes.landed && !changes.is_empty())
    }

    /// Of what `name` stands for, or of the whole run. Those that landed come first, in the order
    /// in which they did.
    pub fn patches(&self, name: Option<&str>) -> anyhow::Result<Vec<Patch>> {
        let mut found = changed(match name {
            Some(name) => self.find(name)?.1,
            None => self.tasks().flat_map(|task| task.instances).collect(),
        });
        let order: HashMap<_, _> = self.history.landed.iter().zip(0..).collect();
        found.sort_by_key(|(it, changes)| {
            (!changes.landed, order.get(&it.past.line).copied(), it.past.line)
        });

        let patch = |(instance, changes): (Instance<'_>, &Changes)| {
            let path = changes.patch_path.as_ref()?;
            let lost = || format!("the patch of `{}`, {}, is lost", instance.name, path.display());
            let content = workspace::read_patch(&self.path, path).with_context(lost);
            Some(content.map(|content| Patch {
                instance: instance.name,
                has_landed: changes.landed,
                content,
            }))
        };
        found.into_iter().filter_map(patch).collect()
    }
}

/// The outermost isolated instances among these, and within them.
fn changed(mut pending: Vec<Instance<'_>>) -> Vec<(Instance<'_>, &Changes)> {
    let mut found = Vec::new();
    while let Some(instance) = pending.pop() {
        match instance.changes() {
            // Those of its child tasks are part of them.
            Some(changes) => found.push((instance, changes)),
            None => pending.extend(instance.children()),
        }
    }
    found
}
