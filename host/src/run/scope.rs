//! What the first name of a ref stands for, within the groups and loops around it.

use std::borrow::Cow;

use serde_json::Value;

use super::item::Item;
use super::job::Job;
use super::running_plan::{Round, RunningPlan, Setting};
use super::task_result::{Spelled, TaskResult, follow, read_output};
use crate::ids::Origin;
use crate::plan::{Path, Root, Task, TaskIndex};
use crate::yaml::Spellings;

/// Where a ref stands.
#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub job: &'a Job,
    /// `None` before the task has instances.
    pub item: Option<&'a Item>,
}

impl<'a> Scope<'a> {
    pub fn read(self, path: &Path) -> Result<Spelled<'a>, String> {
        let (run, fields) = (self.job.run(), &path.fields[..]);
        let plain = |value: Value| Ok((Cow::Owned(value), Spellings::None));
        match path.root {
            Root::Workspace => plain(run.record.workspace.path().to_string_lossy().into()),
            Root::ProjectRoot => {
                plain(self.job.workplace().host.tree.root().to_string_lossy().into())
            }
            Root::Task(index) => {
                self.task(path, index).and_then(|(task, result)| result.read(task, fields))
            }
            Root::Ending(index) => self.task(path, index)?.1.read_ending(fields),
            Root::Item => {
                self.item().and_then(|(item, value)| follow(value, &item.spellings, fields))
            }
            Root::Index => plain(self.item()?.0.position.into()),
            Root::Round => plain(self.round()?.0.into()),
            Root::Previous => match self.round()? {
                (_, task, Round { previous: Some(output), .. }) => {
                    read_output(task, output, fields)
                }
                _ => plain(Value::Null),
            },
            Root::Run => {
                let summary = self.levels().find_map(|level| level.job.plan.summary.get());
                follow(summary.ok_or("the run has not ended")?, &Spellings::None, fields)
            }
            Root::Inputs => self.inputs(fields),
        }
    }

    /// The JSON of what `path` gives, if that is a task's whole output and a long list.
    pub fn long_list(self, path: &Path) -> Option<(&'a str, &'a Spellings)> {
        let Root::Task(index) = path.root else { return None };
        let (task, result) = self.task(path, index).ok()?;
        let is_whole = path.fields.is_empty() && task.foreach.is_none();
        result.outputs.get().filter(|_| is_whole)?.first()?.long_list()
    }

    /// Whether a null there says that there is nothing, and so may stand as empty text.
    pub fn may_be_absent(self, path: &Path) -> bool {
        match path.root {
            Root::Task(index) => {
                self.task(path, index).is_ok_and(|(_, it)| it.outputs.get().is_none())
            }
            Root::Ending(_) | Root::Previous => true,
            _ => false,
        }
    }

    /// Itself, and that of each group or loop around it in its file.
    fn levels(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |level| {
            let (job, (setting, _)) = level.around()?;
            job.task()
                .body
                .as_ref()?
                .sees_outside()
                .then_some(Self { job, item: Some(&setting.item) })
        })
    }

    fn around(self) -> Option<(&'a Job, (&'a Setting, &'a Round))> {
        Some((&self.job.plan.caller.as_ref()?.job, self.job.plan.body()?))
    }

    fn task(self, path: &Path, index: TaskIndex) -> Result<(&'a Task, &'a TaskResult), String> {
        let RunningPlan { plan, results, .. } =
            &*self.levels().nth(path.up).ok_or("there is no such task")?.job.plan;
        Ok((&plan.tasks[index], &results[index]))
    }

    fn item(self) -> Result<(&'a Item, &'a Value), String> {
        let mut items = self.levels().filter_map(|level| level.item);
        Ok(items.find_map(|item| Some((item, item.value.as_ref()?))).ok_or("there is no item")?)
    }

    /// Its number, and the loop.
    fn round(self) -> Result<(usize, &'a Task, &'a Round), String> {
        let in_loop = |level: Self| {
            let Origin::Round(number) = level.job.plan.caller.as_ref()?.id.origin else {
                return None;
            };
            level.around().map(|(job, (_, round))| (number, job.task(), round))
        };
        Ok(self.levels().find_map(in_loop).ok_or("there is no loop")?)
    }

    fn inputs(self, fields: &[String]) -> Result<Spelled<'a>, String> {
        let file = self.levels().last().unwrap_or(self);
        let plan = &file.job.plan.plan;
        match (file.around(), fields) {
            (Some((_, (Setting { inputs, .. }, _))), _) => follow(&inputs.0, &inputs.1, fields),
            (None, []) => {
                Ok((Cow::Owned(plan.inputs.clone().into()), plan.input_spellings.clone()))
            }
            (None, [name, rest @ ..]) => {
                let input = plan.inputs.get(name).ok_or("there is no such input")?;
                follow(input, plan.input_spellings.field(name), rest)
            }
        }
    }
}
