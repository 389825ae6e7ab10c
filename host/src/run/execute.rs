//! Running one job: an instance, or a bundle of them.

use std::sync::Arc;

use super::expand::Expansion;
use super::instance::LiveInstance;
use super::job::Job;
use super::results::Ended;
use super::source;
use super::state::Mode;
use crate::attempt::{BundleItem, First};
use crate::halt::Stop;
use crate::instance::Event;
use crate::journal::{Entry, read_json};
use crate::json::to_value;

/// Runs the `number`th unit of `expansion`, and gives each instance's position and ending.
pub async fn execute(job: &Arc<Job>, expansion: &Expansion, number: usize) -> Vec<(usize, Ended)> {
    let alone = [number];
    let (key, positions) = match expansion.bundles.get(number) {
        Some((key, positions)) => (Some(key), &positions[..]),
        None => (None, &alone[..]),
    };
    let member = |&position: &usize| {
        let item = &expansion.items[position];
        let path = job.plan.path(job.index, item.value.as_ref().map(|_| position), &item.key);
        LiveInstance::new(job, path, item)
    };
    let mut members: Vec<_> = positions.iter().map(member).collect();
    // One call has one tree, and one set of grants.
    let differ = job.task().is_isolated || !job.task().allow_refs.is_empty();
    let runs_bundles = job.skill().is_ok_and(|skill| skill.plugin.component.runs_bundles());
    let result = match key.filter(|_| runs_bundles && !differ) {
        Some(key) => Box::pin(together(job, expansion, key, &mut members)).await,
        None => in_order(job, expansion, &mut members).await,
    };
    let ended = members.into_iter().map(|live| live.into_ended(result.clone().err()));
    positions.iter().copied().zip(ended).collect()
}

async fn in_order(
    job: &Job,
    expansion: &Expansion,
    members: &mut [LiveInstance<'_>],
) -> Result<(), Stop> {
    for live in members {
        source::open(live, expansion).await?;
        while let Some(turn) = live.turn.take() {
            let event = match live.take_turn(turn).await? {
                Some(known) => known,
                None => live.run_work().await?,
            };
            match job.run().mode {
                Mode::Forecast => live.end_forecast(event)?,
                _ => live.tell(event).await?,
            }
        }
        if job.abort.is_cancelled() || job.run().record.halt.cause().is_some() {
            break;
        }
    }
    Ok(())
}

/// One call for all items, then another for those that must run again, and so on.
async fn together(
    job: &Job,
    expansion: &Expansion,
    key: &str,
    members: &mut [LiveInstance<'_>],
) -> Result<(), Stop> {
    for live in members.iter_mut() {
        source::open(live, expansion).await?;
    }
    // A policy may have moved some items to another tier, and one call has one tier.
    while let Some(tier) = members.iter().find_map(|live| Some(live.turn.as_ref()?.tier.clone())) {
        let mut round = Vec::new();
        for live in members.iter_mut() {
            let Some(turn) = live.turn.take_if(|turn| turn.tier == tier) else { continue };
            match live.take_turn(turn).await? {
                Some(known) => live.tell(known).await?,
                None => round.push(live),
            }
        }
        let events = call_bundle(job, key, &mut round).await?;
        for (live, event) in round.into_iter().zip(events) {
            live.tell(event).await?;
        }
    }
    Ok(())
}

/// The call belongs to the first item's attempt. Each item's part of the answer is recorded, so
/// that a resume need not ask again for those that were not yet judged.
async fn call_bundle(
    job: &Job,
    key: &str,
    round: &mut [&mut LiveInstance<'_>],
) -> Result<Vec<Event>, Stop> {
    let mut items = Vec::new();
    for live in round.iter_mut() {
        let context = &live.open_attempt()?.context;
        items.push(BundleItem {
            task_id: context.instance.name.to_string(),
            attempt: context.number,
            inputs: read_json(context.inputs.as_bytes()).unwrap_or_default(),
            feedback: context.feedback.clone(),
        });
    }
    let Some(first) = round.first_mut() else { return Ok(Vec::new()) };
    let skill = first.prepared.narrow(job.skill()?).for_request();
    let first = first.open_attempt()?;
    let (items, _) = first.send(First::Bundle { skill, key: key.to_owned(), items }, &[]).await?;
    let (owner, may_have_changed_things) = (first.line, first.port.may_have_changed_things());
    if items.len() != round.len() {
        return Err(Stop::bug("a bundle's request did not answer each item"));
    }

    let (record, mut results, mut events) = (&job.run().record, Vec::new(), Vec::new());
    for (live, item) in round.iter_mut().zip(items) {
        live.results.ended.may_have_changed_things |= may_have_changed_things;
        let attempt = live.open_attempt()?;
        let produced = attempt.take(item);
        results.push((attempt.line, record.store(to_value(&produced))?));
        events.push(Event::Produced(produced, None));
    }
    record.append(&Entry::Bundled { owner, results })?;
    Ok(events)
}
