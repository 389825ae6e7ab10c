//! An instance's inputs, in the form that its skill gets and the form that the journal keeps.

use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::resolve::{Resolver, Unresolved};
use crate::capability::Services;
use crate::halt::Stop;
use crate::plan::Template;
use crate::workspace::journal::Stored;

pub struct Inputs {
    pub json: Arc<String>,
    pub stored: IndexMap<String, Stored>,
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
}

impl Input {
    fn new(services: &Services, name: String, value: Value) -> Result<Self, Stop> {
        let member = format!("{}:{value}", Value::from(name.as_str())).into();
        Ok(Self { name, member, stored: services.store(value)? })
    }
}

impl Resolver<'_> {
    pub async fn inputs(&self, shared: &SharedInputs) -> Result<Inputs, Unresolved> {
        let services = self.unit.stage.services();
        let mut inputs = Vec::new();
        match &self.unit.task().inputs {
            Template::Mapping(fields) => {
                let shared = shared.0.get_or_init(|| vec![OnceCell::new(); fields.len()]);
                for ((name, field), cell) in fields.iter().zip(shared) {
                    let resolve = || async {
                        let value = self.template(field).await?;
                        Ok::<_, Unresolved>(Input::new(services, name.clone(), value)?)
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
                    for (name, value) in fields {
                        inputs.push(Input::new(services, name, value)?);
                    }
                }
            }
        }
        let mut pieces: Vec<_> = inputs.iter().flat_map(|it| [",", it.member.as_str()]).collect();
        pieces.splice(..pieces.len().min(1), ["{"]);
        pieces.push("}");
        Ok(Inputs {
            json: pieces.concat().into(),
            stored: inputs.into_iter().map(|input| (input.name, input.stored)).collect(),
        })
    }
}
