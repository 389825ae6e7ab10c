//! An instance's inputs, in the form that its skill gets and the form that the journal keeps.

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::resolve::{Resolver, Unresolved};
use crate::check::spelling;
use crate::halt::Stop;
use crate::journal::{SharedPiece, Stored};
use crate::plan::{Body, Part, Ref, Root, Template};
use crate::yaml::Spellings;

pub struct Inputs {
    pub json: Arc<String>,
    pub stored: IndexMap<String, Stored>,
    pub concerns: Vec<String>,
}

/// The inputs that are the same for all of a task's items, so that a large one is resolved,
/// hashed and stored only once.
#[derive(Debug, Default)]
pub struct SharedInputs {
    whole: OnceLock<Vec<OnceCell<Input>>>,
    /// What is large and the same within the other inputs.
    pieces: OnceLock<Result<Vec<SharedPiece>, Stop>>,
}

#[derive(Debug, Clone)]
struct Input {
    name: String,
    /// `"name":value`.
    member: Arc<String>,
    stored: Stored,
    concern: Option<String>,
}

impl Resolver<'_> {
    fn input(
        &self,
        name: String,
        value: Value,
        spellings: Spellings,
        pieces: &[SharedPiece],
    ) -> Result<Input, Stop> {
        let member = member(&name, &value);
        let stored = self.job.run().record.store_around(value, pieces)?;
        Ok(Input { member, stored, concern: self.concern(&name, spellings), name })
    }

    fn concern(&self, name: &str, spellings: Spellings) -> Option<String> {
        spelling::concern(&self.job.plugins().skill.as_ref()?.plugin, name, spellings)
    }

    async fn field(
        &self,
        name: &str,
        field: &Template,
        pieces: &[SharedPiece],
    ) -> Result<Input, Unresolved> {
        if let Template::Ref(whole) = field
            && let Some((json, spellings)) =
                whole.as_path().and_then(|it| self.scope().long_list(it))
        {
            let (stored, concern) =
                (self.job.run().record.store_list(json)?, self.concern(name, spellings.clone()));
            return Ok(Input {
                name: name.to_owned(),
                member: member(name, json),
                stored,
                concern,
            });
        }
        let value = self.template(field).await?;
        Ok(self.input(name.to_owned(), value, self.spellings(field, &["inputs", name]), pieces)?)
    }

    /// Stores each large value that the items' own inputs all hold.
    fn shared_pieces(&self) -> Result<Vec<SharedPiece>, Stop> {
        let (task, mut values) = (self.job.task(), Vec::new());
        match &task.inputs {
            _ if task.foreach.is_none() => {}
            Template::Mapping(fields) => {
                let differing = fields.iter().filter(|(_, field)| !field.is_same_for_each_item());
                differing.for_each(|(_, field)| self.shared_values(field, &mut values));
            }
            whole => self.shared_values(whole, &mut values),
        }
        values
            .into_iter()
            .filter_map(|value| self.job.run().record.share(value).transpose())
            .collect()
    }

    fn shared_values(&self, template: &Template, values: &mut Vec<Value>) {
        let read = |found: &Ref| {
            let path = found.as_path().filter(|_| !found.reads_item())?;
            Some(self.scope().read(path).ok()?.0.into_owned())
        };
        match template {
            Template::Literal(value) => values.push(value.clone()),
            Template::Ref(whole) => values.extend(read(whole)),
            Template::Interpolated(parts) => {
                values.extend(parts.iter().filter_map(|part| match part {
                    Part::Text(text) => Some(text.as_str().into()),
                    Part::Ref(found) => read(found),
                }))
            }
            Template::List(items) | Template::Words(items) => {
                items.iter().for_each(|item| self.shared_values(item, values))
            }
            Template::Mapping(fields) => {
                fields.iter().for_each(|(_, field)| self.shared_values(field, values))
            }
        }
    }

    /// A group's inputs are what its tasks read outside it. One that has no value is null, since
    /// a condition may keep it from being read.
    async fn read_from_outside(
        &self,
        body: &Body,
        shared: &SharedInputs,
    ) -> Result<Vec<Input>, Stop> {
        let shared = shared.whole.get_or_init(|| vec![OnceCell::new(); body.outer_paths.len()]);
        let mut inputs = Vec::new();
        for ((name, path), cell) in body.outer_paths.iter().zip(shared) {
            let read = || async {
                let (value, spellings) = self.scope().read(path).unwrap_or_default();
                self.input(name.clone(), value.into_owned(), spellings, &[])
            };
            inputs.push(match path.root {
                Root::Item | Root::Index => read().await?,
                _ => cell.get_or_try_init(read).await?.clone(),
            });
        }
        Ok(inputs)
    }

    pub async fn inputs(&self, shared: &SharedInputs) -> Result<Inputs, Unresolved> {
        let mut inputs = Vec::new();
        let task = self.job.task();
        let pieces =
            shared.pieces.get_or_init(|| self.shared_pieces()).as_ref().map_err(Stop::clone)?;
        match &task.inputs {
            _ if let Some(body) = task.body.as_ref().filter(|body| body.sees_outside()) => {
                inputs = self.read_from_outside(body, shared).await?;
            }
            Template::Mapping(fields) => {
                let shared = shared.whole.get_or_init(|| vec![OnceCell::new(); fields.len()]);
                for ((name, field), cell) in fields.iter().zip(shared) {
                    inputs.push(if field.is_same_for_each_item() {
                        cell.get_or_try_init(|| self.field(name, field, &[])).await?.clone()
                    } else {
                        self.field(name, field, pieces).await?
                    });
                }
            }
            whole => {
                if let Value::Object(fields) = self.template(whole).await? {
                    let all = self.spellings(whole, &["inputs"]);
                    for (name, value) in fields {
                        let spellings = all.field(&name).clone();
                        inputs.push(self.input(name, value, spellings, pieces)?);
                    }
                }
            }
        }
        let mut parts: Vec<_> = inputs.iter().flat_map(|it| [",", it.member.as_str()]).collect();
        parts.splice(..parts.len().min(1), ["{"]);
        parts.push("}");
        Ok(Inputs {
            json: parts.concat().into(),
            concerns: inputs.iter().filter_map(|input| input.concern.clone()).collect(),
            stored: inputs.into_iter().map(|input| (input.name, input.stored)).collect(),
        })
    }
}

fn member(name: &str, json: impl Display) -> Arc<String> {
    format!("{}:{json}", Value::from(name)).into()
}
