//! Gives refs their values. A resolved value is never searched for refs again.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::helper;
use super::item::Item;
use super::job::Job;
use crate::halt::Stop;
use crate::ids::InstancePath;
use crate::plan::{Operand, Output, Part, Path, Ref, Root, Template, kind_of};
use crate::yaml::Spellings;

#[derive(Debug)]
pub enum Unresolved {
    /// The message for the report.
    Ref(String),
    Stop(Stop),
}

impl From<Stop> for Unresolved {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

pub fn unresolved(found: &Ref, why: impl std::fmt::Display) -> Unresolved {
    Unresolved::Ref(format!("unresolved_ref: {found}: {why}"))
}

/// The refs of one instance, or of a task before it has any.
pub struct Resolver<'a> {
    pub job: &'a Arc<Job>,
    pub path: &'a Arc<InstancePath>,
    pub item: Option<&'a Item>,
}

impl Resolver<'_> {
    /// Of the task's `field`, which the plan gives as `template`.
    pub fn spellings(&self, template: &Template, field: &[&str]) -> Spellings {
        let task = self.job.plan.plan.spellings.at(&self.job.task().place);
        let own = field.iter().fold(task, |within, name| within.field(name));
        template.spellings(own, &|path| self.path_spellings(path))
    }

    fn path_spellings(&self, Path { root, fields }: &Path) -> Spellings {
        let running = &self.job.plan;
        match (root, self.item) {
            (Root::Task(task), _) => running.task_spellings(*task, fields),
            (Root::Item, Some(item)) => item.spellings.follow(fields).clone(),
            (Root::Inputs, _) => running.plan.input_spellings.follow(fields).clone(),
            _ => Spellings::None,
        }
    }

    pub async fn template(&self, template: &Template) -> Result<Value, Unresolved> {
        Ok(match template {
            Template::Literal(value) => value.clone(),
            Template::Ref(whole) => self.value(whole).await?,
            Template::Interpolated(parts) => {
                let mut text = String::new();
                for part in parts {
                    match part {
                        Part::Text(plain) => text.push_str(plain),
                        Part::Ref(found) => text.push_str(&self.scalar(found).await?),
                    }
                }
                text.into()
            }
            Template::List(items) => {
                let mut list = Vec::with_capacity(items.len());
                for item in items {
                    list.push(Box::pin(self.template(item)).await?);
                }
                list.into()
            }
            Template::Mapping(fields) => {
                let mut mapping = Map::with_capacity(fields.len());
                for (key, field) in fields {
                    mapping.insert(key.clone(), Box::pin(self.template(field)).await?);
                }
                mapping.into()
            }
        })
    }

    /// For a ref within text, and for a bundle's key. A number is as it was written.
    pub async fn scalar(&self, found: &Ref) -> Result<String, Unresolved> {
        match self.value(found).await? {
            Value::String(text) => Ok(text),
            scalar @ (Value::Bool(_) | Value::Number(_)) => {
                Ok(match found.spellings(&|path| self.path_spellings(path)) {
                    Spellings::Scalar(respelled) => respelled.written,
                    _ => scalar.to_string(),
                })
            }
            other => Err(unresolved(
                found,
                format_args!(
                    "it must be text, a number, true or false here, but is {}",
                    kind_of(&other)
                ),
            )),
        }
    }

    pub async fn value(&self, found: &Ref) -> Result<Value, Unresolved> {
        let mut value = self.operand(&found.head).map_err(|why| unresolved(found, why))?;
        for call in &found.calls {
            let argument =
                call.argument.as_ref().map(|argument| self.operand(argument)).transpose();
            let argument = argument.map_err(|why| unresolved(found, why))?;
            let applied =
                helper::apply(self.job, self.path, &call.helper, &value, argument.as_deref());
            let result = Box::pin(applied).await?;
            value = Cow::Owned(result.map_err(|why| unresolved(found, why))?);
        }
        Ok(value.into_owned())
    }

    fn operand(&self, operand: &Operand) -> Result<Cow<'_, Value>, String> {
        let running = &self.job.plan;
        let text = |text: &str| Ok(Cow::Owned(text.into()));
        let Path { root, fields } = match operand {
            Operand::Text(literal) => return text(literal),
            Operand::Path(path) => path,
        };
        match (root, &fields[..]) {
            (Root::Workspace, _) => text(&running.run.record.workspace.path().to_string_lossy()),
            (Root::ProjectRoot, _) => {
                text(&self.job.workplace().host.tree.root().to_string_lossy())
            }
            (Root::Task(task), _) => running.read_task(*task, fields),
            (Root::Item, _) => {
                let item = self.item.and_then(|item| item.value.as_ref());
                Output::follow(item.ok_or("there is no item")?, fields).map(Cow::Borrowed)
            }
            (Root::Inputs, []) => Ok(Cow::Owned(running.plan.inputs.clone().into())),
            (Root::Inputs, [name, rest @ ..]) => {
                Output::follow(running.plan.inputs.get(name).ok_or("there is no such input")?, rest)
                    .map(Cow::Borrowed)
            }
        }
    }
}
