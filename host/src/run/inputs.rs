//! An instance's inputs, in the form that its skill gets and the form that the journal keeps.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::resolve::{Resolver, Unresolved};
use crate::check::spelling;
use crate::halt::Stop;
use crate::journal::Stored;
use crate::plan::{Body, Root, Template};
use crate::yaml::Spellings;

pub struct Inputs {
    pub json: Arc<String>,
    pub stored: IndexMap<String, Stored>,
    pub concerns: Vec<String>,
}

/// The inputs that are the same for all of a task's items, so that a large one is resolved,
/// hashed and stored only once.
#[derive(Debug, Default)]
pub struct SharedInputs(OnceLock<Vec<OnceCell<Input>>>);

#[derive(Debug, Clone)]
struct Input {
    name: String,
    /// `"name":value`.
    member: Arc<String>,
    stored: Stored,
    concern: Option<String>,
}

impl Resolver<'_> {
    fn input(&self, name: String, value: Value, spellings: Spellings) -> Result<Input, Stop> {
        let skill = self.job.plugins().skill.as_ref();
        Ok(Input {
            member: format!("{}:{value}", Value::from(name.as_str())).into(),
            stored: self.job.run().record.store(value)?,
            concern: skill.and_then(|skill| spelling::concern(&skill.plugin, &name, spellings)),
            name,
        })
    }

    /// A group's inputs are what its tasks read outside it. One that has no value is null, since
    /// a condition may keep it from being read.
    async fn read_from_outside(
        &self,
        body: &Body,
        shared: &SharedInputs,
    ) -> Result<Vec<Input>, Stop> {
        let shared = shared.0.get_or_init(|| vec![OnceCell::new(); body.outer_paths.len()]);
        let mut inputs = Vec::new();
        for ((name, path), cell) in body.outer_paths.iter().zip(shared) {
            let read = || async {
                let (value, spellings) = self.scope().read(path).unwrap_or_default();
                self.input(name.clone(), value.into_owned(), spellings)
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
        match &task.inputs {
            _ if let Some(body) = task.body.as_ref().filter(|body| body.sees_outside()) => {
                inputs = self.read_from_outside(body, shared).await?;
            }
            Template::Mapping(fields) => {
                let shared = shared.0.get_or_init(|| vec![OnceCell::new(); fields.len()]);
                for ((name, field), cell) in fields.iter().zip(shared) {
                    let resolve = || async {
                        let value = self.template(field).await?;
                        let spellings = self.spellings(field, &["inputs", name.as_str()]);
                        Ok::<_, Unresolved>(self.input(name.clone(), value, spellings)?)
                    };
                    inputs.push(if field.is_same_for_each_item() {
                        cell.get_or_try_init(resolve).await?.clone()
                    } else {
                        resolve().await?
                    });
                }
            }
            whole => {
                if let Value::Object(fields) = self.template(whole).await? {
                    let all = self.spellings(whole, &["inputs"]);
                    for (name, value) in fields {
                        let spellings = all.field(&name).clone();
                        inputs.push(self.input(name, value, spellings)?);
                    }
                }
            }
        }
        let mut pieces: Vec<_> = inputs.iter().flat_map(|it| [",", it.member.as_str()]).collect();
        pieces.splice(..pieces.len().min(1), ["{"]);
        pieces.push("}");
        Ok(Inputs {
            json: pieces.concat().into(),
            concerns: inputs.iter().filter_map(|input| input.concern.clone()).collect(),
            stored: inputs.into_iter().map(|input| (input.name, input.stored)).collect(),
        })
    }
}
