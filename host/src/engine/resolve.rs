//! Gives refs their values. A resolved value is never searched for refs again.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::{Map, Value, json};

use super::cast::{self, Actor};
use super::expand::Item;
use super::stage::Stage;
use super::unit::Unit;
use crate::capability::{Attempt, Call, Identity, Trace};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::plan::{Operand, Output, Part, Path, Ref, Root, TaskIndex, Template, kind_of};
use crate::plugin::Role;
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
    pub unit: &'a Unit,
    pub identity: &'a Arc<Identity>,
    pub item: Option<&'a Item>,
}

impl Stage {
    /// What `${task}` gives, if the task has completed.
    pub fn output_of(&self, task: TaskIndex) -> Option<Value> {
        self.read_task(task, &[]).ok().map(Cow::into_owned)
    }

    fn read_task(&self, index: TaskIndex, fields: &[String]) -> Result<Cow<'_, Value>, String> {
        let task = &self.plan.tasks[index];
        let outputs = self.outputs[index]
            .get()
            .ok_or_else(|| format!("`{}` has no output in this run", task.id))?;
        match &outputs[..] {
            // The user skipped it.
            [] if task.foreach.is_none() => Ok(Cow::Owned(Value::Null)),
            [only] if task.foreach.is_none() => {
                only.get(fields, task.sole_output()).map(Cow::Borrowed)
            }
            all => all
                .iter()
                .map(|output| output.get(fields, task.sole_output()).cloned())
                .collect::<Result<_, _>>()
                .map(Cow::Owned),
        }
    }

    /// Of what [`Self::read_task`] gives.
    fn task_spellings(&self, index: TaskIndex, fields: &[String]) -> Spellings {
        let (task, outputs) = (&self.plan.tasks[index], self.outputs[index].get());
        let mut each = (outputs.iter().flat_map(|outputs| outputs.iter()))
            .map(|output| output.spellings(fields, task.sole_output()).clone());
        if task.foreach.is_some() { Spellings::list(each) } else { each.next().unwrap_or_default() }
    }
}

impl Resolver<'_> {
    /// Of the task's `field`, which the plan gives as `template`.
    pub fn spellings(&self, template: &Template, field: &[&str]) -> Spellings {
        let task = self.unit.stage.plan.spellings.at(&self.unit.task().place);
        let own = field.iter().fold(task, |within, name| within.field(name));
        template.spellings(own, &|path| self.path_spellings(path))
    }

    fn path_spellings(&self, Path { root, fields }: &Path) -> Spellings {
        let stage = &self.unit.stage;
        match (root, self.item) {
            (Root::Task(task), _) => stage.task_spellings(*task, fields),
            (Root::Item, Some(item)) => item.spellings.follow(fields).clone(),
            (Root::Inputs, _) => stage.plan.input_spellings.follow(fields).clone(),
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

    async fn value(&self, found: &Ref) -> Result<Value, Unresolved> {
        let mut value = self.operand(&found.head).map_err(|why| unresolved(found, why))?;
        for call in &found.calls {
            let argument =
                call.argument.as_ref().map(|argument| self.operand(argument)).transpose();
            let argument = argument.map_err(|why| unresolved(found, why))?;
            let result = Box::pin(self.apply(&call.helper, &value, argument.as_deref())).await?;
            value = Cow::Owned(result.map_err(|why| unresolved(found, why))?);
        }
        Ok(value.into_owned())
    }

    fn operand(&self, operand: &Operand) -> Result<Cow<'_, Value>, String> {
        let stage = &self.unit.stage;
        let text = |text: &str| Ok(Cow::Owned(text.into()));
        let Path { root, fields } = match operand {
            Operand::Text(literal) => return text(literal),
            Operand::Path(path) => path,
        };
        match (root, &fields[..]) {
            (Root::Workspace, _) => text(&stage.services().workspace.path().to_string_lossy()),
            (Root::ProjectRoot, _) => text(&stage.services().project.to_string_lossy()),
            (Root::Task(task), _) => stage.read_task(*task, fields),
            (Root::Item, _) => {
                let item = self.item.and_then(|item| item.value.as_ref());
                Output::follow(item.ok_or("there is no item")?, fields).map(Cow::Borrowed)
            }
            (Root::Inputs, []) => Ok(Cow::Owned(stage.plan.inputs.clone().into())),
            (Root::Inputs, [name, rest @ ..]) => {
                Output::follow(stage.plan.inputs.get(name).ok_or("there is no such input")?, rest)
                    .map(Cow::Borrowed)
            }
        }
    }

    async fn apply(
        &self,
        name: &str,
        value: &Value,
        argument: Option<&Value>,
    ) -> Result<Result<Value, String>, Stop> {
        let Actor { plugin, grants } = match self.helper(name).await {
            Ok(helper) => helper,
            Err(error) => return Ok(Err(error)),
        };
        let (services, value, argument) =
            (self.unit.stage.services(), value.to_string(), argument.map(Value::to_string));
        // Its record is found by what it was asked, so that a resume gets the same inputs again
        // even if the task has since changed the files that the helper read.
        let asked = services.portable.fingerprint(json!([self.identity.lineage, value, argument]));
        let seed_of = |version: Digest| {
            Digest::of_parts([version.as_ref(), name.as_bytes(), asked.as_bytes()])
        };
        let call_name = |seed: &Digest| format!("helper.{name}.{}", seed.short(32));
        let is_recorded = |seed: &Digest| {
            services.history.as_ref().is_some_and(|it| it.tape(0, &call_name(seed)).is_some())
        };
        let recorded = services
            .history
            .iter()
            .flat_map(|_| plugin.version.all())
            .map(seed_of)
            .find(is_recorded);
        let seed = recorded.unwrap_or_else(|| seed_of(plugin.version.current()));
        let apply = async |is_live: bool| {
            let given = Arc::clone(&self.unit.stage.given_to_helpers[self.unit.task]);
            let attempt = Arc::new(Attempt {
                identity: Arc::clone(self.identity),
                number: 1,
                line: 0,
                seed,
                tier: self.unit.cast().tier.clone(),
                feedback: None,
                inputs: Arc::new("{}".into()),
                schemas: Vec::new(),
                seat: Arc::clone(&self.unit.seat),
                engine: self.unit.bridge.clone(),
                processes: Arc::new(services.supervisor.processes()),
                trace: Trace { is_live: is_live.into(), given, ..Trace::default() },
            });
            let call =
                Arc::new(Call::new(services, &attempt, &plugin, grants.clone(), call_name(&seed)));
            self.unit.seat.restart_clock();
            Ok(match plugin.component.apply(&call, &value, argument.as_deref()).await {
                Ok(json) => serde_json::from_str(&json)
                    .map_err(|error| format!("`{name}` returned invalid JSON: {error}")),
                Err(fault) => Err(call.blame(fault)?),
            })
        };
        match apply(false).await? {
            // What it failed on may have been mended since.
            Err(_) if recorded.is_some() && !services.replaying => apply(true).await,
            result => Ok(result),
        }
    }

    /// A `bundle_key` that was typed at the gate may name one that the plan does not.
    async fn helper(&self, name: &str) -> Result<Actor, String> {
        if let Some(helper) = self.unit.cast().helpers.get(name) {
            return Ok(helper.clone());
        }
        let (stage, project) = (&self.unit.stage, &self.unit.stage.run.project);
        let plugin =
            project.plugins.load(Role::Helper, name).await.map_err(|error| error.to_string())?;
        Ok(cast::actor(plugin, project, stage.parent.as_ref().map(|parent| &parent.inheritance))
            .within(Some(&Arc::from([]))))
    }
}
