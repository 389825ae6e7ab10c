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
use crate::check::{Allowed, Granted};
use crate::digest::Digest;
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
    /// Its `when` is false, so nothing else is resolved.
    pub is_ruled_out: bool,
    /// JSON.
    pub inputs: Arc<String>,
    pub rules: Vec<Rule>,
    /// The configuration of the task's policy, then of each rule's.
    pub policies: Vec<Value>,
    /// The entries of `reuse: {files}`.
    pub watched: Vec<String>,
    /// For each attempt's report.
    pub concerns: Vec<String>,
    /// Those that hold refs.
    pub allowed: Allowed,
}

impl Prepared {
    /// What the plugin may do for this instance.
    pub fn narrow(&self, granted: &Granted) -> Granted {
        granted.clone().within(&self.allowed)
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
    let (task, portable) = (job.task(), &job.run().record.portable);
    let resolver = Resolver { job, path, item: Some(item) };
    let resolved = async {
        expansion.unresolved.clone().map_or(Ok(()), |why| Err(Unresolved::Ref(why)))?;
        match task.condition_for_instance() {
            _ if expansion.is_ruled_out => Ok(None),
            Some(condition) if !resolver.holds(condition).await? => Ok(None),
            _ => resolve(resolver, &expansion.shared_inputs).await.map(Some),
        }
    };
    let bare = || {
        let (inputs, policies) = (Arc::new("{}".into()), vec![task.on_fail.config.outline().0]);
        Prepared { inputs, policies, ..Prepared::default() }
    };
    let (prepared, inputs, validators) = match resolved.await {
        Ok(Some(Resolved { prepared, inputs, validators })) => {
            (prepared, Some(inputs), Some(validators))
        }
        Ok(None) => (Prepared { is_ruled_out: true, ..bare() }, None, None),
        Err(Unresolved::Ref(why)) => (Prepared { unresolved: Some(why), ..bare() }, None, None),
        Err(Unresolved::Stop(stop)) => return Err(stop),
    };

    let validator_names: Vec<_> = task.rules.iter().map(|it| &it.validator.plugin.name).collect();
    let policy_names: Vec<_> = task.policies().map(|policy| &policy.plugin.name).collect();
    let policies = inputs.as_ref().map(|_| &prepared.policies);
    let digest = |value| Digest::of(portable.fingerprint(value));
    let encode = |entry: &String| into_text(portable.encode(entry.as_str().into()));
    let work = match &task.body {
        Some(body) => json!([body.digest, job.plugins().tiers()]),
        None if task.project_instructions => json!(job.plugins().tier),
        None => json!([job.plugins().tier, "without instructions"]),
    };
    let started = InstanceStarted {
        scope: job.plan.scope(),
        key: path.key.clone(),
        task: task.id.clone(),
        index: path.name.index,
        at: report::now(),
        plugins: Arc::clone(&job.plugins().versions),
        settings: digest(json!([validator_names, validators, work])),
        handling: digest(json!([policy_names, policies, task.retries])),
        watched: None,
        watches: prepared.watched.iter().map(encode).collect(),
        inputs,
        reused_from: None,
        keeps_rounds: false,
        feedback: job.plan.body().and_then(|(setting, _)| setting.feedback.as_ref()).map(encode),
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
    prepared.allowed.extend(resolver.job.plan.body().iter().flat_map(|(it, _)| it.allowed.clone()));
    if !task.allow_refs.is_empty() {
        prepared.allowed.push(Box::pin(allow::resolve(&resolver)).await?);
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
    // The tasks within a group watch for themselves, unless it is reused as a whole.
    if let Some(entries) = task.watched.as_ref().filter(|_| !task.is_taken_apart()) {
        prepared.watched = watch::entries(&resolver.template(entries).await?);
        resolver.job.run().gathered.used_files.watch(&prepared.watched);
    }
    Ok(Resolved { prepared, inputs: inputs.stored, validators })
}
