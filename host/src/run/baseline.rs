//! The state before a task, for validators that compare it with the state after.

use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use super::attempt::OpenAttempt;
use super::port::RunPort;
use super::workers;
use crate::attempt::{First, Item, Produced, Request, Rule};
use crate::capability::Trace;
use crate::digest::Digest;
use crate::halt::Stop;
use crate::history::History;
use crate::journal::{Baseline, Entry, Line};
use crate::plugin::Version;
use crate::recover::recording::Recorded;

/// Gives each rule that lacks one its baseline, and syncs them before any skill runs. If one
/// cannot be had, gives that rule and the error. `instance` is the line that they serve.
pub async fn fill(
    open: &mut OpenAttempt<'_>,
    instance: Line,
    rules: &mut [Rule],
) -> Result<Option<(usize, String)>, Stop> {
    let (job, mut is_any_new) = (open.job, false);
    for (position, (rule, validator)) in rules.iter_mut().zip(&job.plugins().validators).enumerate()
    {
        if rule.baseline.is_none() && validator.plugin.component.captures_baseline() {
            match Box::pin(obtain(open, instance, rule, &validator.plugin.version)).await? {
                Ok(state) => (rule.baseline, is_any_new) = (Some(state.to_string()), true),
                Err(error) => return Ok(Some((position, error))),
            }
        }
    }
    if is_any_new {
        job.run().record.sync().await?;
    }
    Ok(None)
}

async fn obtain(
    open: &mut OpenAttempt<'_>,
    instance: Line,
    rule: &Rule,
    version: &Version,
) -> Result<Result<Value, String>, Stop> {
    let (run, lineage) = (open.job.run(), open.context.instance.lasting_name());
    let (record, name) = (&run.record, (rule.id.validator.clone(), rule.id.occurrence));
    let settings = record.portable.fingerprint(rule.config.clone());
    let with_settings = |version: Digest| Digest::of_parts([version.as_ref(), settings.as_bytes()]);

    // It stands until the instance completes. Otherwise a resume would take the damage that the
    // validator rejected for the state before.
    let earlier = open.job.plan.history().and_then(|history| {
        let (served, earlier) =
            history.baseline(&lineage, &name, lines_for(open, history, instance))?;
        (run.is_replay() || !served.is_completed()).then_some((&history.blobs, earlier))
    });
    let recorded = match earlier {
        Some((blobs, it)) if run.is_replay() => Some(record.load(blobs, &it.value)?),
        Some((blobs, it)) if version.all().map(with_settings).any(|now| now == it.validator) => {
            record.restore(blobs, &it.value)?.ok()
        }
        _ => None,
    };
    if earlier.is_some() && recorded.is_none() {
        let concern = format!(
            "`{}` has changed, so its baseline was captured again and may hold this task's \
             earlier changes",
            rule.id.validator
        );
        open.concern(concern);
    }
    let state = match recorded {
        Some(state) => state,
        None => match capture(open, instance, rule).await? {
            Ok(state) => state,
            error => return Ok(error),
        },
    };
    let (validator, value) = (with_settings(version.current()), record.store(state.clone())?);
    record.append(&Entry::Baseline(Baseline {
        instance,
        lineage,
        rule: name,
        validator,
        value,
    }))?;
    Ok(Ok(state))
}

/// Where the journal may hold the attempt's baselines. Each new copy has its own.
fn lines_for(open: &OpenAttempt<'_>, history: &History, instance: Line) -> Range<Line> {
    if open.job.run().is_replay() {
        let attempts = history.instance_at(instance).into_iter().flat_map(|past| &past.attempts);
        return 0..attempts.map(|it| it.line).find(|&line| line > open.line).unwrap_or(Line::MAX);
    }
    open.job.workplace().owner.as_ref().map_or(0, |owner| owner.since)..Line::MAX
}

/// Its effects belong to the instance, since no later attempt repeats them.
async fn capture(
    open: &mut OpenAttempt<'_>,
    instance: Line,
    rule: &Rule,
) -> Result<Result<Value, String>, Stop> {
    let workplace = open.job.workplace();
    // What was captured of an earlier copy is not true of this one.
    let history = open.job.plan.history().filter(|_| !open.job.is_isolated());
    let recorded = history.map(|it| Recorded::of(it, instance)).unwrap_or_default();
    let (port, recording) = RunPort::open(open.job, &open.context, instance, recorded);
    let request = Request {
        context: Arc::clone(&open.context),
        first: First::Baseline(rule.clone()),
        rules: Vec::new(),
        recording,
        trace: Trace { is_live: false, ..open.trace.clone() },
    };
    let mut response = workers::execute(open.job, &workplace, request, port).await;
    open.trace = Trace { is_live: open.trace.is_live, ..response.trace };
    open.keep(response.notes, &response.log);
    match (response.stop, response.items.pop()) {
        (Some(stop), _) => Err(stop),
        (None, Some(Item { produced: Produced::Output(json), .. })) => {
            let invalid = |error| format!("`{}` captured invalid JSON: {error}", rule.id.validator);
            Ok(serde_json::from_str(&json).map_err(invalid))
        }
        (None, Some(Item { produced: Produced::Crashed(error), .. })) => Ok(Err(error)),
        (None, _) => Err(Stop::bug("a baseline's request gave no state")),
    }
}
