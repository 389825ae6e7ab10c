//! An instance's inputs and its plugins' configuration, with their refs resolved.

use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::{Value, json};

use super::allow;
use super::expand::Expansion;
use super::inputs::SharedInputs;
use super::item::Item;
use super::job::Job;
use super::resolve::{Resolver, Unresolved};
use crate::attempt::Rule;
use crate::check::Granted;
use crate::digest::Digest;
use crate::grant::Grant;
use crate::halt::Stop;
use crate::ids::InstancePath;
use crate::journal::{InstanceStarted, Stored};
use crate::json::into_text;
use crate::recover::watch;
use crate::report;

#[derive(Default)]
pub struct Prepared {
    /// Why a ref has no value. The skill cannot run then, and only the task's policy is asked.
    pub unresolved: Option<String>,
    /// JSON.
    pub inputs: Arc<String>,
    pub rules: Vec<Rule>,
    /// The configuration of the task's policy, then of each rule's.
    pub policies: Vec<Value>,
    /// The entries of `reuse: {files}`.
    pub watched: Vec<String>,
    /// For each attempt's report.
    pub concerns: Vec<String>,
    /// The task's `allow`, if that holds refs.
    pub allow: Option<Arc<[Grant]>>,
}

impl Prepared {
    /// What the plugin may do for this instance.
    pub fn narrow(&self, granted: &Granted) -> Granted {
        granted.clone().within(self.allow.as_ref())
    }
}

struct Resolved {
    prepared: Prepared,
    inputs: IndexMap<String, Stored>,
    /// The configuration of each rule, as the plan gives it.
    validators: Vec<Value>,
}

/// Also gives all that makes the instance the same as an earlier one, or not.
pub async fn prepare(
    job: &Arc<Job>,
    path: &Arc<InstancePath>,
    expansion: &Expansion,
    item: &Item,
) -> Result<(Prepared, InstanceStarted), Stop> {
    let resolved = match expansion.unresolved.clone() {
        Some(why) => Err(Unresolved::Ref(why)),
        None => resolve(Resolver { job, path, item: Some(item) }, &expansion.shared_inputs).await,
    };
    let (task, portable) = (job.task(), &job.run().record.portable);
    let (prepared, inputs, validators) = match resolved {
        Ok(Resolved { prepared, inputs, validators }) => (prepared, Some(inputs), Some(validators)),
        Err(Unresolved::Stop(stop)) => return Err(stop),
        Err(Unresolved::Ref(why)) => {
            let (inputs, policies) = (Arc::new("{}".into()), vec![task.on_fail.config.outline().0]);
            (
                Prepared { unresolved: Some(why), inputs, policies, ..Prepared::default() },
                None,
                None,
            )
        }
    };

    let validator_names: Vec<_> = task.rules.iter().map(|it| &it.validator.plugin.name).collect();
    let policy_names: Vec<_> = task.policies().map(|policy| &policy.plugin.name).collect();
    let policies = inputs.as_ref().map(|_| &prepared.policies);
    let digest = |value| Digest::of(portable.fingerprint(value));
    let encode = |entry: &String| into_text(portable.encode(entry.as_str().into()));
    let started = InstanceStarted {
        scope: job.plan.scope(),
        key: path.key.clone(),
        task: task.id.clone(),
        index: path.name.index,
        at: report::now(),
        plugins: Arc::clone(&job.plugins().versions),
        settings: digest(json!([validator_names, validators, job.plugins().tier])),
        handling: digest(json!([policy_names, policies, task.retries])),
        watched: None,
        watches: prepared.watched.iter().map(encode).collect(),
        inputs,
        reused_from: None,
    };
    Ok((prepared, started))
}

/// For an instance whose copy has a path of its own, which `${project_root}` must give.
pub async fn prepare_again(
    job: &Arc<Job>,
    path: &Arc<InstancePath>,
    item: &Item,
) -> Result<Prepared, Unresolved> {
    Ok(resolve(Resolver { job, path, item: Some(item) }, &SharedInputs::default()).await?.prepared)
}

async fn resolve(resolver: Resolver<'_>, shared: &SharedInputs) -> Result<Resolved, Unresolved> {
    let (task, plugins) = (resolver.job.task(), resolver.job.plugins());
    let inputs = resolver.inputs(shared).await?;
    let mut prepared =
        Prepared { inputs: inputs.json, concerns: inputs.concerns, ..Prepared::default() };
    if !task.allow_refs.is_empty() {
        prepared.allow = Some(Box::pin(allow::resolve(&resolver)).await?);
    }
    let mut validators = Vec::new();
    for (position, rule) in task.rules.iter().enumerate() {
        let mut config = resolver.template(&rule.validator.config).await?;
        validators.push(config.clone());
        // A plan may give the baseline itself. Like a captured one, it is for the validator alone.
        let baseline = config.as_object_mut().and_then(|fields| fields.shift_remove("baseline"));
        let validator = prepared.narrow(&plugins.validators[position]).for_request();
        prepared.rules.push(Rule {
            id: plugins.rules[position].clone(),
            validator,
            baseline: baseline.map(|state| state.to_string()),
            config,
        });
    }
    for policy in task.policies() {
        prepared.policies.push(resolver.template(&policy.config).await?);
    }
    if let Some(entries) = &task.watched {
        prepared.watched = watch::entries(&resolver.template(entries).await?);
        resolver.job.run().gathered.used_files.watch(&prepared.watched);
    }
    Ok(Resolved { prepared, inputs: inputs.stored, validators })
}
