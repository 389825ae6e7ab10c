//! `replay`: goes through each recorded attempt again, on recorded effects alone.
//!
//! Whatever differs is noted, and then the recorded course is followed all the same. So one
//! changed verdict does not hide the verdicts on everything after it.

use super::instance::LiveInstance;
use crate::attempt::Produced;
use crate::halt::Stop;
use crate::history::{History, PastAttempt};
use crate::instance::{Command, Event, Instance, Turn};
use crate::journal::{AttemptEnded, InstanceStarted};
use crate::recover::{Finding, FindingKind, replay};
use crate::report;

pub async fn replay(
    live: &mut LiveInstance<'_>,
    history: &History,
    now: &InstanceStarted,
) -> Result<(), Stop> {
    let (run, name) = (live.job.run(), live.results.path.to_string());
    let Some(past) = history.instance(now.scope, &now.key) else {
        if replay::had_its_turn(history, now) {
            run.find(Finding::difference(&name, "the record has no such instance"));
        }
        return Err(Stop::Unanswered);
    };
    live.results.ended.line = Some(past.line);
    let changed_input = replay::input_difference(run.recovery(), history, &past.started, now);
    if let Some(message) = &changed_input {
        run.find(Finding { line: past.line, ..Finding::difference(&name, message) });
    }
    // Without their baselines, since an attempt in a new copy has its own.
    let rules = live.prepared.rules.clone();
    for (number, (attempt, ended)) in (1..).zip(past.finished_attempts()) {
        let found =
            replay_attempt(live, history, (attempt, ended), changed_input.is_none()).await?;
        for (kind, message) in found {
            let (line, instance) = (attempt.line, name.clone());
            run.find(Finding { kind, line, instance, attempt: Some(number), message });
        }
        live.attempt = None;
        live.prepared.rules.clone_from(&rules);
        live.take_recorded(history, attempt)?;
    }
    live.results.adopt(history, past, past.ended.as_ref().ok_or(Stop::Unanswered)?)
}

async fn replay_attempt(
    live: &mut LiveInstance<'_>,
    history: &History,
    (past, ended): (&PastAttempt, &AttemptEnded),
    has_same_inputs: bool,
) -> Result<Vec<(FindingKind, String)>, Stop> {
    use FindingKind::{Difference, NotReplayable, Verdict};

    let recovery = live.job.run().recovery();
    let Some(recorded) = replay::recorded(recovery, history, ended)? else { return Ok(Vec::new()) };
    // A copy, since the instance itself follows the record.
    let mut machine = live.machine.clone();
    let Some(Command::Attempt(turn)) = machine.handle(Event::Start)?.pop() else {
        return Err(Stop::bug("an instance began with no attempt"));
    };
    let known = match live
        .begin_attempt(Turn { tier: past.started.tier.clone(), ..turn }, Some(past))
        .await
    {
        Ok(Some(Event::Unresolved(_))) => return Ok(Vec::new()),
        Err(Stop::Diverged(why)) => return Ok(vec![(NotReplayable, why)]),
        known => known?,
    };

    let mut found = Vec::new();
    // A crash, such as a time-out, need not follow from the effects.
    let is_comparable =
        known.is_none() && has_same_inputs && !matches!(recorded, Produced::Crashed(_));
    if let Some(why) = replay::obstacle(history, past) {
        found.push((NotReplayable, why.to_owned()));
    } else if is_comparable {
        let difference = match live.run_skill_alone().await {
            Ok(produced) => replay::output_difference(recovery, &recorded, produced),
            Err(Stop::Diverged(why)) => Some(why),
            Err(stop) => return Err(stop),
        };
        found.extend(difference.map(|message| (Difference, message)));
    }

    // A replay has no copy, so it cannot tell what the host made of the changes.
    if ended.was_refused() {
        return Ok(found);
    }
    let is_whole = ended.report.failure != Some(report::FailureKind::Conflict);
    let (changes, diverged) = match judge(live, &mut machine, recorded).await {
        Ok(report) => (replay::verdict_changes(&ended.report, &report, is_whole), None),
        Err(Stop::Diverged(why)) => {
            (replay::verdict_changes(&ended.report, machine.report(), false), Some(why))
        }
        Err(stop) => return Err(stop),
    };
    found.extend(diverged.filter(|_| changes.is_empty()).map(|why| (NotReplayable, why)));
    found.extend(changes.into_iter().map(|change| (Verdict, change)));
    Ok(found)
}

/// What today's validators and policies make of `produced`.
async fn judge(
    live: &mut LiveInstance<'_>,
    machine: &mut Instance<'_>,
    produced: Produced,
) -> Result<report::Attempt, Stop> {
    let mut event = Event::Produced(produced, None);
    loop {
        event = match machine.handle(event)?.into_iter().next() {
            Some(Command::Validate { from, output }) => live.validate(from, output).await?,
            Some(Command::Consult(asked)) => live.consult(asked).await?,
            Some(Command::EndAttempt { report, .. }) => return Ok(report),
            other => return Err(Stop::bug(format!("a replayed attempt asked for {other:?}"))),
        };
    }
}
