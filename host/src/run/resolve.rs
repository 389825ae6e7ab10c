//! Gives refs their values. A resolved value is never searched for refs again.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Map, Value};

use super::helper;
use super::item::Item;
use super::job::Job;
use super::scope::Scope;
use crate::halt::Stop;
use crate::ids::InstancePath;
use crate::plan::{Operand, Part, Ref, Template, kind_of};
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
    pub fn scope(&self) -> Scope<'_> {
        Scope { job: self.job, item: self.item }
    }

    /// Of the task's `field`, which the plan gives as `template`.
    pub fn spellings(&self, template: &Template, field: &[&str]) -> Spellings {
        let task = self.job.plan.plan.spellings_at(&self.job.task().place);
        self.spellings_with(template, field.iter().fold(task, |within, name| within.field(name)))
    }

    /// `own` are those of the template's text.
    pub fn spellings_with(&self, template: &Template, own: &Spellings) -> Spellings {
        template.spellings(own, &|path| self.scope().read(path).unwrap_or_default().1)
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
            Template::Words(words) => {
                let mut list = Vec::with_capacity(words.len());
                for word in words {
                    match word {
                        Template::Ref(whole) => list.extend(self.words(whole).await?),
                        other => list.push(Box::pin(self.template(other)).await?),
                    }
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
        self.text(found, self.value(found).await?, || self.ref_spellings(found))
    }

    /// For a ref that stands alone in a command.
    async fn words(&self, found: &Ref) -> Result<Vec<Value>, Unresolved> {
        let (value, spellings) = (self.value(found).await?, self.ref_spellings(found));
        let Value::Array(items) = value else {
            return Ok(vec![self.text(found, value, || spellings)?.into()]);
        };
        let word =
            |(at, item)| self.text(found, item, || spellings.index(at).clone()).map(Into::into);
        items.into_iter().enumerate().map(word).collect()
    }

    fn ref_spellings(&self, found: &Ref) -> Spellings {
        found.spellings(&|path| self.scope().read(path).unwrap_or_default().1)
    }

    fn text(
        &self,
        found: &Ref,
        value: Value,
        spellings: impl FnOnce() -> Spellings,
    ) -> Result<String, Unresolved> {
        match value {
            Value::String(text) => Ok(text),
            Value::Null if found.as_path().is_some_and(|it| self.scope().may_be_absent(it)) => {
                Ok(String::new())
            }
            scalar @ (Value::Bool(_) | Value::Number(_)) => Ok(match spellings() {
                Spellings::Scalar(respelled) => respelled.written,
                _ => scalar.to_string(),
            }),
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
        match operand {
            Operand::Text(literal) => Ok(Cow::Owned(literal.as_str().into())),
            Operand::Path(path) => Ok(self.scope().read(path)?.0),
        }
    }
}
