//! `resume --accept`: a rejected output counts, and the changes that came with it land.

use std::sync::Arc;

use super::attempt::context;
use super::instance::LiveInstance;
use super::land;
use super::recheck::{self, Rechecks};
use super::workplace::Owner;
use super::{isolation, review};
use crate::attempt::Output;
use crate::digest::Digest;
use crate::halt::Stop;
use crate::history::{History, PastAttempt, PastInstance};
use crate::instance::Turn;
use crate::journal::{AttemptEnded, Changes, InstanceEnded, Member};
use crate::json::into_text;
use crate::report::Status;
use crate::tree::{self, Place, changes};

pub async fn accept(
    live: &mut LiveInstance<'_>,
    (history, past): (&History, &PastInstance),
    attempt: &PastAttempt,
    ended: &AttemptEnded,
) -> Result<(), Stop> {
    live.results.ended.line = Some(past.line);
    let reason =
        format!("the user accepted it with --accept, despite: {}", ended.report.errors.join("; "));
    let ending = |live: &LiveInstance<'_>| {
        Ok::<_, Stop>(InstanceEnded {
            output: ended.output.clone(),
            ..live.results.ending(Status::Completed, Some(reason.clone()))?
        })
    };
    if let Some(changes) = &attempt.changes {
        live.results.ended.report.changes = Some(changes.summary.clone().into());
        let member = Member { attempt: None, ending: ending(live)?, rules: Vec::new() };
        let landed = land(live, (history, past), (attempt, ended), changes, member).await?;
        isolation::leave(live);
        if let Err(errors) = landed {
            live.results.adopt_start(history, past);
            past.attempts
                .iter()
                .try_for_each(|attempt| live.results.adopt_attempt(history, attempt))?;
            return live.results.end_as(
                Status::Failed,
                format!("--accept cannot land its changes: {errors}"),
                false,
            );
        }
    }
    let ending = ending(live)?;
    live.results.adopt(history, past, &ending)?;
    live.results.record_ending(ending)
}

/// The rules that it had passed are rechecked as ever. Gives why the changes cannot land.
async fn land(
    live: &mut LiveInstance<'_>,
    (history, past): (&History, &PastInstance),
    (attempt, ended): (&PastAttempt, &AttemptEnded),
    changes: &Changes,
    member: Member,
) -> Result<Result<(), String>, Stop> {
    let (job, record) = (live.job, &live.job.run().record);
    let tree = match isolation::make_copy(job).await? {
        Ok(tree) => tree,
        Err(why) => return Ok(Err(why)),
    };
    let owner = Owner {
        instance: past.line,
        since: 0,
        has_kept_changes: true,
        child_rules: recheck::recorded_child_rules(job, history, past)?.into(),
    };
    if let Err(why) = isolation::move_in(live, tree.clone(), Digest::random(), owner).await? {
        return Ok(Err(why));
    }
    // The grants may have narrowed since, and the journal may not be the user's own.
    let (views, workspace, kept) =
        (review::skills_views(live), Arc::clone(&record.workspace), changes.clone());
    let check = move |place: &Place| {
        if !kept.summary.is_empty() {
            changes::load(&place.folder().store, &workspace, &kept)?;
            let review::Faults { strays, mut errors } = review::faults(place, &views, &kept)?;
            errors.extend(
                strays
                    .iter()
                    .map(|path| format!("{} is outside its `write:` grants", path.display())),
            );
            anyhow::ensure!(errors.is_empty(), errors.join("; "));
        }
        Ok(())
    };
    if let Err(error) = tree.with(check).await {
        return tree::unless_disk_full(&error).map(Err);
    }

    for rule in live.prepared.rules.iter_mut().filter(|rule| rule.baseline.is_none()) {
        let name = (rule.id.validator.clone(), rule.id.occurrence);
        let baseline = past.baselines.iter().rfind(|(_, baseline)| baseline.rule == name);
        let state = baseline.map(|(_, it)| record.load(&history.blobs, &it.value)).transpose()?;
        rule.baseline = state.map(|state| state.to_string());
    }
    let output = ended.output.as_ref().map(|it| record.load(&history.blobs, it)).transpose()?;
    let output = Output::of(output.map(into_text).unwrap_or_default());
    let (number, tier) = (past.attempts.len() as u32, attempt.started.tier.clone());
    let turn = Turn { number, tier, feedback: None, delay_ms: 0, fresh: false };
    let context = context(job, &live.results.path, &live.prepared, turn, attempt.started.seed);
    let rechecks =
        Rechecks::of(job, past.line, &context, &live.prepared, (&ended.report.validation, &output))
            .await?;
    let conflict = land::submit(live, changes.clone(), rechecks, member).await?;
    Ok(conflict.map_or(Ok(()), |conflict| Err(conflict.errors.join("; "))))
}
