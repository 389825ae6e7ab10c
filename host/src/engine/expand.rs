//! Turns a task into its instances, once its `foreach` list is known.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;

use super::inputs::SharedInputs;
use super::resolve::{Resolver, Unresolved, unresolved};
use super::stage::Stage;
use super::unit::Unit;
use crate::digest::Digest;
use crate::event::{Event, Question};
use crate::halt::Stop;
use crate::plan::{Dispatch, Mode, ModeSource, Task, TaskIndex, Template, kind_of};
use crate::plugin::Role;
use crate::schedule::{Order, Shape};
use crate::text;
use crate::workspace::history::PastInstance;
use crate::workspace::journal::{Entry, Line};
use crate::workspace::report::{self, ModeDecision};
use crate::yaml::Spellings;

/// One instance before it starts.
#[derive(Debug, Default)]
pub struct Item {
    /// Names it by its content, so that it is known again when the list has changed.
    pub key: String,
    pub value: Option<Value>,
    pub spellings: Spellings,
    /// For a task that `--only` leaves out: the earlier instance that stands in.
    pub carried: Option<Line>,
}

#[derive(Debug, Default)]
pub struct Expansion {
    pub items: Vec<Item>,
    /// Each bundle's key and its items' positions. Empty unless the mode is `family-bundle`.
    pub bundles: Vec<(String, Vec<usize>)>,
    pub decision: Option<ModeDecision>,
    /// Why the list could not be had. The task then has one instance, which goes to its policy.
    pub unresolved: Option<String>,
    pub shared_inputs: SharedInputs,
    keys: OnceLock<HashSet<String>>,
}

impl Expansion {
    /// For a task without `foreach`.
    pub fn single(task: &Task) -> Self {
        let items = vec![Item { key: task.id.clone(), ..Item::default() }];
        Self {
            items,
            bundles: Vec::new(),
            decision: task.dispatch.as_ref().map(|dispatch| decision(dispatch, None)),
            ..Expansion::default()
        }
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.keys
            .get_or_init(|| self.items.iter().map(|item| item.key.clone()).collect())
            .contains(key)
    }

    pub fn is_inline(&self) -> bool {
        self.decision.as_ref().is_some_and(|decision| decision.resolved_mode == Mode::Inline)
    }

    pub fn shape(&self, task: &Task) -> Shape {
        let order = match task.parallel_group {
            _ if self.is_inline() => Order::Inline,
            Some(_) => Order::Concurrent(task.jobs.unwrap_or(usize::MAX)),
            None => Order::Sequential,
        };
        Shape {
            units: if self.bundles.is_empty() { self.items.len() } else { self.bundles.len() },
            order,
        }
    }
}

fn decision(dispatch: &Dispatch, prompted_at: Option<jiff::Timestamp>) -> ModeDecision {
    let bundle_key = dispatch.bundle_key.as_ref().map(ToString::to_string);
    ModeDecision { resolved_mode: dispatch.mode, source: dispatch.source, bundle_key, prompted_at }
}

impl Stage {
    /// Counts instances against the limit, and says what is wrong if it is passed.
    pub fn admit_instances(&self, count: usize) -> Result<(), String> {
        let limit = self.run.project.config.limits.instances;
        let add = |before: u64| before.checked_add(count as u64).filter(|&total| total <= limit);
        let admitted = self.run.instances.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add);
        admitted.map(drop).map_err(|_| {
            format!("the run would have more than {limit} instances (limits.instances)")
        })
    }

    /// The completed instances that an earlier launch or run has for a task that is left out.
    pub fn expand_carried(&self, task: TaskIndex) -> Expansion {
        let fans_out = self.plan.tasks[task].foreach.is_some();
        let instances = self.earlier_result(task).into_iter().flat_map(|(history, ended)| {
            ended
                .instances
                .iter()
                .flatten()
                .filter_map(|&line| history.instance_at(line))
                .filter(|past| past.is_completed())
        });
        let item = |past: &PastInstance| Item {
            key: past.started.key.clone(),
            value: fans_out.then_some(Value::Null),
            spellings: Spellings::None,
            carried: Some(past.line),
        };
        Expansion { items: instances.map(item).collect(), ..Expansion::default() }
    }

    pub fn expand_single(&self, task: TaskIndex) -> Expansion {
        Expansion {
            unresolved: self.admit_instances(1).err(),
            ..Expansion::single(&self.plan.tasks[task])
        }
    }
}

impl Unit {
    pub async fn expand(&self, list: &Template) -> Result<Expansion, Stop> {
        match self.try_expand(list).await {
            Ok(expansion) => Ok(expansion),
            Err(Unresolved::Ref(why)) => {
                Ok(Expansion { unresolved: Some(why), ..Expansion::single(self.task()) })
            }
            Err(Unresolved::Stop(stop)) => Err(stop),
        }
    }

    async fn try_expand(&self, list: &Template) -> Result<Expansion, Unresolved> {
        let (stage, task) = (&self.stage, self.task());
        let identity = Arc::new(stage.identity(self.task, None, &task.id));
        let resolver = Resolver { unit: self, identity: &identity, item: None };
        let values = match (resolver.template(list).await?, list) {
            (Value::Array(values), _) => values,
            (other, Template::Ref(found)) => {
                return Err(unresolved(
                    found,
                    format_args!("`foreach` needs a list, but this is {}", kind_of(&other)),
                ));
            }
            (other, _) => vec![other],
        };
        stage.admit_instances(values.len()).map_err(Unresolved::Ref)?;
        if stage.parent.is_none() {
            let fan_out = Entry::FanOut { task: task.id.clone(), instances: values.len() };
            stage.services().record(&fan_out)?;
        }
        stage
            .services()
            .audience
            .observe(Event::Expanded { task: stage.label(&task.id), instances: values.len() });

        let mut occurrences = HashMap::new();
        let spellings = resolver.spellings(list, &["foreach"]);
        let keyed = |(position, value): (usize, Value)| {
            let content = Digest::of(stage.services().portable.fingerprint(value.clone()));
            let occurrence =
                occurrences.entry(content).and_modify(|count| *count += 1).or_insert(0_usize);
            Item {
                key: format!("{}[{}.{occurrence}]", task.id, content.short(24)),
                value: Some(value),
                spellings: spellings.index(position).clone(),
                carried: None,
            }
        };
        let items: Vec<Item> = values.into_iter().enumerate().map(keyed).collect();
        let (dispatch, decision) = match &task.dispatch {
            Some(dispatch) => (dispatch.clone(), decision(dispatch, None)),
            None if items.is_empty() => {
                return Ok(Expansion {
                    items,
                    bundles: Vec::new(),
                    decision: None,
                    ..Expansion::default()
                });
            }
            None => self.gate(list, items.len()).await?,
        };

        let mut bundles: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (key, (position, item)) in
            dispatch.bundle_key.iter().cycle().zip(items.iter().enumerate())
        {
            let key = Resolver { item: Some(item), ..resolver }.scalar(key).await?;
            bundles.entry(key).or_default().push(position);
        }
        Ok(Expansion {
            items,
            bundles: bundles.into_iter().collect(),
            decision: Some(decision),
            ..Expansion::default()
        })
    }

    /// Asks the user for the mode, unless an earlier launch of this run did.
    async fn gate(&self, list: &Template, count: usize) -> Result<(Dispatch, ModeDecision), Stop> {
        let (services, task) = (self.stage.services(), self.task());
        let chosen =
            |mode, bundle_key| Dispatch { mode, source: ModeSource::UserPrompt, bundle_key };
        if let Some(earlier) =
            services.history.as_ref().and_then(|history| history.gates.get(&task.id))
            && let Ok(key) = earlier
                .bundle_key
                .as_ref()
                .map(|key| self.stage.plan.typed_bundle_key(task, key))
                .transpose()
        {
            return Ok((chosen(earlier.resolved_mode, key), earlier.clone()));
        }
        let over =
            if let Template::Ref(found) = list { format!(" over {found}") } else { String::new() };
        let text = format!(
            "`{}` fans out{over} to {}. How should they run?\n  \
             inline         one after another, and beside no other inline task\n  \
             subagents      each alone, and at the same time if the task has a parallel_group\n  \
             family-bundle  grouped by a key, one call for each group; items of a group see one another",
            task.id,
            text::count(count, "instance")
        );
        let prompted_at = report::now();
        let modes = [Mode::Inline, Mode::Subagents, Mode::FamilyBundle];
        let answer = self.ask(text, modes.map(|mode| mode.to_string()).to_vec()).await?;
        let dispatch = match modes.into_iter().find(|mode| mode.to_string() == answer) {
            Some(Mode::FamilyBundle) => match self.ask_bundle_key().await? {
                Some(key) => chosen(Mode::FamilyBundle, Some(key)),
                None => chosen(Mode::Subagents, None),
            },
            mode => chosen(mode.unwrap_or(Mode::Subagents), None),
        };
        let decision = decision(&dispatch, Some(prompted_at));
        services.record(&Entry::Gate { task: task.id.clone(), decision: decision.clone() })?;
        Ok((dispatch, decision))
    }

    async fn ask_bundle_key(&self) -> Result<Option<crate::plan::Ref>, Stop> {
        const TRIES: usize = 2;
        let (stage, mut mistake) = (&self.stage, String::new());
        for _ in 0..TRIES {
            let typed = self
                .ask(
                    format!("{mistake}Which bundle_key? Give a ref, such as ${{item.family}}."),
                    Vec::new(),
                )
                .await?;
            let catalog = &stage.run.project.plugins.catalog;
            let key = stage.plan.typed_bundle_key(self.task(), &typed).and_then(|key| {
                match key
                    .calls
                    .iter()
                    .find(|call| !catalog.names(Role::Helper).any(|name| name == call.helper))
                {
                    Some(call) => Err(format!("unknown helper `{}`", call.helper)),
                    None => Ok(key),
                }
            });
            match key {
                Ok(key) => return Ok(Some(key)),
                Err(error) => mistake = format!("{error}\n"),
            }
        }
        stage.services().notice(format!(
            "`{}` has no valid bundle_key, so it runs in subagents mode",
            self.task().id
        ));
        Ok(None)
    }

    async fn ask(&self, text: String, choices: Vec<String>) -> Result<String, Stop> {
        let (services, task) = (self.stage.services(), self.task().id.clone());
        let question = Question { id: format!("mode-{task}"), task, text, choices };
        let answer =
            self.seat.away(services.halt.unless_paused(services.audience.ask(&question))).await?;
        answer.ok_or_else(|| {
            services.halt.pause(
                "execution_mode_gate_cannot_prompt",
                "no mode was chosen; resume with --mode".to_owned(),
            )
        })
    }
}
