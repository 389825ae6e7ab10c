//! Turns a task into its instances, once its `foreach` list is known.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde_json::Value;

use super::gate;
use super::inputs::SharedInputs;
use super::item::Item;
use super::job::Job;
use super::resolve::{Resolver, Unresolved, unresolved};
use super::running_plan::RunningPlan;
use crate::digest::Digest;
use crate::event::Event;
use crate::halt::Stop;
use crate::history::PastInstance;
use crate::journal::Entry;
use crate::plan::{Mode, Task, TaskIndex, Template, kind_of};
use crate::report::ModeDecision;
use crate::schedule::{Order, Shape};

#[derive(Debug, Default)]
pub struct Expansion {
    pub items: Vec<Item>,
    /// Each bundle's key and its items' positions. Empty unless the mode is `family-bundle`.
    pub bundles: Vec<(String, Vec<usize>)>,
    pub decision: Option<ModeDecision>,
    /// Why the list could not be had. The task then has one instance, which goes to its policy.
    pub unresolved: Option<String>,
    /// Its `when` is false for the whole list. The task then has one instance, which is skipped.
    pub is_ruled_out: bool,
    pub shared_inputs: SharedInputs,
    keys: OnceLock<HashSet<String>>,
}

impl Expansion {
    /// For a task without `foreach`.
    pub fn single(task: &Task) -> Self {
        let items = vec![Item { key: task.id.clone(), ..Item::default() }];
        Self {
            items,
            decision: task.dispatch.as_ref().map(|dispatch| gate::decision(dispatch, None)),
            ..Expansion::default()
        }
    }

    pub fn has_key(&self, key: &str) -> bool {
        self.keys
            .get_or_init(|| self.items.iter().map(|item| item.key.clone()).collect())
            .contains(key)
    }

    /// Whether its items are those of a `foreach`.
    pub fn has_list(&self) -> bool {
        self.unresolved.is_none() && !self.is_ruled_out
    }

    pub fn is_inline(&self) -> bool {
        self.decision.as_ref().is_some_and(|decision| decision.resolved_mode == Mode::Inline)
    }

    pub fn shape(&self, task: &Task) -> Shape {
        let order = match (self.is_inline(), task.overlaps) {
            (true, _) => Order::Inline,
            (false, true) => Order::Concurrent(task.jobs.unwrap_or(usize::MAX)),
            (false, false) => Order::Sequential,
        };
        Shape {
            units: if self.bundles.is_empty() { self.items.len() } else { self.bundles.len() },
            order,
        }
    }
}

pub async fn expand(job: &Arc<Job>) -> Result<Expansion, Stop> {
    let Some(list) = job.task().foreach.as_ref().filter(|_| !job.plan.leaves_out(job.index)) else {
        let expand = if job.plan.leaves_out(job.index) { carried } else { single };
        return Ok(expand(&job.plan, job.index));
    };
    match fan_out(job, list).await {
        Ok(expansion) => Ok(expansion),
        Err(Unresolved::Ref(why)) => {
            Ok(Expansion { unresolved: Some(why), ..Expansion::single(job.task()) })
        }
        Err(Unresolved::Stop(stop)) => Err(stop),
    }
}

/// For a task without `foreach`.
pub fn single(running: &RunningPlan, task: TaskIndex) -> Expansion {
    let unresolved = running.run.admit_instances(1).err();
    Expansion { unresolved, ..Expansion::single(&running.plan.tasks[task]) }
}

/// The completed instances that an earlier launch or run has for a task that is left out.
fn carried(running: &RunningPlan, task: TaskIndex) -> Expansion {
    let fans_out = running.plan.tasks[task].foreach.is_some();
    let instances = running.earlier_result(task).into_iter().flat_map(|(history, ended)| {
        ended.instances.iter().flatten().filter_map(|&line| history.instance_at(line))
    });
    let item = |past: &PastInstance| Item {
        key: past.started.key.clone(),
        value: fans_out.then_some(Value::Null),
        carried: Some(past.line),
        ..Item::default()
    };
    let items = instances.filter(|past| past.is_completed()).map(item).collect();
    Expansion { items, ..Expansion::default() }
}

async fn fan_out(job: &Arc<Job>, list: &Template) -> Result<Expansion, Unresolved> {
    let (run, task) = (job.run(), job.task());
    let path = Arc::new(job.plan.path(job.index, None, &task.id));
    let resolver = Resolver { job, path: &path, item: None };
    if let Some(condition) = task.condition_for_list()
        && !resolver.holds(condition).await?
    {
        return Ok(Expansion { is_ruled_out: true, ..Expansion::single(task) });
    }
    let values = match (resolver.template(list).await?, list) {
        (Value::Array(values), _) => values,
        (other, Template::Ref(found)) => {
            let why = format!("`foreach` needs a list, but this is {}", kind_of(&other));
            return Err(unresolved(found, why));
        }
        (other, _) => vec![other],
    };
    let instances = values.len();
    run.admit_instances(instances).map_err(Unresolved::Ref)?;
    if job.plan.caller.is_none() {
        run.record.append(&Entry::FanOut { task: task.id.clone(), instances })?;
    }
    run.observer.observe(Event::Expanded { task: path.to_string(), instances });

    let (spellings, mut occurrences) = (resolver.spellings(list, &["foreach"]), HashMap::new());
    let keyed = |(position, value): (usize, Value)| {
        let content = Digest::of(run.record.portable.fingerprint(value.clone()));
        let occurrence = occurrences.entry(content).and_modify(|it| *it += 1).or_insert(0_usize);
        Item {
            key: format!("{}[{}.{occurrence}]", task.id, content.short(24)),
            position,
            value: Some(value),
            spellings: spellings.index(position).clone(),
            carried: None,
        }
    };
    let items: Vec<Item> = values.into_iter().enumerate().map(keyed).collect();
    let (dispatch, decision) = match &task.dispatch {
        Some(dispatch) => (dispatch.clone(), gate::decision(dispatch, None)),
        None if items.is_empty() => return Ok(Expansion::default()),
        None => gate::choose(job, list, instances).await?,
    };

    let mut bundles: IndexMap<String, Vec<usize>> = IndexMap::new();
    if let Some(key) = &dispatch.bundle_key {
        for (position, item) in items.iter().enumerate() {
            let key = Resolver { item: Some(item), ..resolver }.scalar(key).await?;
            bundles.entry(key).or_default().push(position);
        }
    }
    let bundles = bundles.into_iter().collect();
    Ok(Expansion { items, bundles, decision: Some(decision), ..Expansion::default() })
}
