//! Calling a helper within a ref.

use std::sync::Arc;

use serde_json::{Value, json};

use super::job::Job;
use super::port::RunPort;
use crate::capability::{Attempt, Call, Context, Trace};
use crate::check::Granted;
use crate::digest::Digest;
use crate::halt::Stop;
use crate::ids::{CallId, InstancePath};
use crate::plugin::Role;
use crate::recover::recording::Recorded;

/// Gives the helper's value, or its error.
///
/// Its record is found by what it was asked, so that a resume gets the same inputs again even if
/// the task has since changed the files that the helper read.
pub async fn apply(
    job: &Arc<Job>,
    path: &Arc<InstancePath>,
    name: &str,
    value: &Value,
    argument: Option<&Value>,
) -> Result<Result<Value, String>, Stop> {
    let Granted { plugin, grants } = match find(job, name).await {
        Ok(helper) => helper,
        Err(error) => return Ok(Err(error)),
    };
    let (run, value, argument) = (job.run(), value.to_string(), argument.map(Value::to_string));
    let asked = run.record.portable.fingerprint(json!([path.lasting_name(), value, argument]));
    let seed_of = |it: Digest| Digest::of_parts([it.as_ref(), name.as_bytes(), asked.as_bytes()]);
    let id_of = |seed: Digest| CallId::Helper { name: name.to_owned(), asked: seed.short(32) };
    let recorded = job.plan.history().and_then(|history| {
        let mut seeds = plugin.version.all().map(seed_of);
        seeds.find_map(|seed| Some((seed, Recorded::of_helper(history, &id_of(seed))?)))
    });
    let has_record = recorded.is_some();
    let (seed, recorded) =
        recorded.unwrap_or_else(|| (seed_of(plugin.version.current()), Recorded::default()));

    let context = Arc::new(Context {
        instance: Arc::clone(path),
        number: 1,
        seed,
        tier: job.plugins().tier.clone(),
        feedback: None,
        is_recheck: false,
        has_instructions: false,
        inputs: Arc::new("{}".into()),
        schemas: Vec::new(),
        timeout: job.timeout(),
    });
    let (port, recording) = RunPort::open(job, &context, 0, recorded);
    let mut is_live = false;
    loop {
        let trace = Trace { is_live, ..Trace::default() };
        let attempt = Attempt::start(
            &job.workplace().host,
            port.clone(),
            context.clone(),
            recording.clone(),
            trace,
        );
        let call = Arc::new(Call::new(
            &attempt,
            &plugin.plugin,
            attempt.host.tree.grants(grants.permissions()),
            id_of(seed),
        ));
        let answer = plugin.component.apply(&call, &value, argument.as_deref()).await;
        job.plan.results[job.index].given_to_helpers.lock().add_all(&attempt.trace.lock().given);
        let result = match answer {
            Ok(json) => serde_json::from_str(&json)
                .map_err(|error| format!("`{name}` returned invalid JSON: {error}")),
            Err(fault) => Err(call.blame(fault)?),
        };
        // What it failed on in its record may have been mended since.
        if result.is_ok() || is_live || !has_record || run.is_replay() {
            return Ok(result);
        }
        is_live = true;
    }
}

/// A `bundle_key` that was typed at the gate may name one that the plan does not. That one gets
/// no grant.
async fn find(job: &Job, name: &str) -> Result<Granted, String> {
    if let Some(helper) = job.plugins().helpers.get(name) {
        return Ok(helper.clone());
    }
    let project = &job.run().project;
    let plugin = project.plugins.load(Role::Helper, name).await.map_err(|it| it.to_string())?;
    Ok(Granted::new(plugin, project, job.plan.inheritance()).within(&[Arc::from([])]))
}
