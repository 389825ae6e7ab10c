//! What later tasks know of a task.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::item::Item;
use crate::capability::Given;
use crate::journal::Line;
use crate::plan::{Output, Task};
use crate::report::Status;
use crate::yaml::Spellings;

/// A value, and how its scalars were written.
pub type Spelled<'a> = (Cow<'a, Value>, Spellings);

#[derive(Default)]
pub struct TaskResult {
    /// If it completed: one for each instance that did.
    pub outputs: OnceLock<Vec<Arc<Output>>>,
    /// Of its output, if it is what a loop repeats.
    pub text: OnceLock<String>,
    /// Once it has ended.
    pub ending: OnceLock<Ending>,
    pub given_to_helpers: Mutex<Given>,
}

pub struct Ending {
    pub status: Status,
    pub reason: Option<String>,
    pub latest: Latest,
    /// Of a fan-out that a ref could ask for them.
    pub items: Option<Results>,
}

/// When a task's work was last done, as lines of the journal.
#[derive(Debug, Clone, Copy)]
pub struct Latest {
    /// Of the instances that completed.
    pub completed: Line,
    /// Of those that may have changed things, its dependencies' included.
    pub changed: Line,
    /// The last line of any instance.
    pub ended: Line,
}

pub struct ItemResult {
    pub item: Item,
    pub status: Status,
    pub output: Option<Arc<Output>>,
    pub reason: Option<String>,
}

/// What `${tasks.ID.results}` gives. It is put together only if it is read.
pub struct Results(Vec<ItemResult>, OnceLock<(Value, Spellings)>);

impl TaskResult {
    /// What `${task.FIELDS}` gives. A task that did not complete gives null.
    pub fn read(&self, task: &Task, fields: &[String]) -> Result<Spelled<'_>, String> {
        let Some(outputs) = self.outputs.get() else { return Ok(Spelled::default()) };
        let mut each = outputs.iter().map(|output| read_output(task, output, fields));
        if task.foreach.is_none() {
            // There is none if the user skipped it.
            return each.next().unwrap_or_else(|| Ok(Spelled::default()));
        }
        let each = each.map(|read| read.map(|(value, spellings)| (value.into_owned(), spellings)));
        let (values, spellings): (Vec<_>, Vec<_>) = each.collect::<Result<_, _>>()?;
        Ok((Cow::Owned(values.into()), Spellings::list(spellings.into_iter())))
    }

    /// What `${tasks.ID.FIELDS}` gives.
    pub fn read_ending(&self, fields: &[String]) -> Result<Spelled<'_>, String> {
        let ending = self.ending.get().ok_or("that task has not ended")?;
        let (whole, fields) = match fields.split_first() {
            Some((first, rest)) if first == "results" => {
                let results = ending.items.as_ref().ok_or("--only leaves that task out")?;
                let (all, spellings) = results.whole();
                return follow(all, spellings, rest);
            }
            _ => (json!({ "status": ending.status, "reason": ending.reason }), fields),
        };
        Ok((Cow::Owned(Output::follow(&whole, fields)?.clone()), Spellings::None))
    }
}

/// What `${task}` gives for a task that has completed. Most callers never look at it.
#[derive(Debug)]
pub struct WholeOutput {
    pub outputs: Vec<Arc<Output>>,
    pub fans_out: bool,
}

impl WholeOutput {
    pub fn value(&self) -> Value {
        let mut each = self.outputs.iter().map(|output| output.value().clone());
        if self.fans_out { each.collect() } else { each.next().unwrap_or_default() }
    }
}

impl Results {
    pub fn new(items: Vec<ItemResult>) -> Self {
        Self(items, OnceLock::new())
    }

    fn whole(&self) -> &(Value, Spellings) {
        let entry = |ItemResult { item, status, output, reason }: &ItemResult| {
            let value = json!({
                "item": item.value,
                "index": item.position,
                "status": status,
                "output": output.as_ref().map(|output| output.value()),
                "reason": reason,
            });
            let output = output.iter().map(|it| ("output", it.spellings(&[], None).clone()));
            (value, Spellings::mapping(output.chain([("item", item.spellings.clone())])))
        };
        self.1.get_or_init(|| {
            let (values, spellings): (Vec<_>, Vec<_>) = self.0.iter().map(entry).unzip();
            (values.into(), Spellings::list(spellings.into_iter()))
        })
    }
}

/// Follows `fields` through an output of `task`.
pub fn read_output<'a>(
    task: &Task,
    output: &'a Output,
    fields: &[String],
) -> Result<Spelled<'a>, String> {
    if task.gives_other_outputs() && !fields.is_empty() {
        return output.reach(fields).map(|(value, spellings)| (Cow::Owned(value), spellings));
    }
    let (value, sole) = (output.get(fields, task.sole_output())?, task.sole_output());
    Ok((Cow::Borrowed(value), output.spellings(fields, sole).clone()))
}

pub fn follow<'a>(
    value: &'a Value,
    spellings: &Spellings,
    fields: &[String],
) -> Result<Spelled<'a>, String> {
    Ok((Cow::Borrowed(Output::follow(value, fields)?), spellings.follow(fields).clone()))
}
