//! `replay`: goes through each recorded attempt again, on recorded effects alone.
//!
//! Whatever differs is noted, and then the recorded course is followed all the same. So one
//! changed verdict does not hide the verdicts on everything after it.

use super::instance::LiveInstance;
use crate::attempt::Produced;
use crate::halt::Stop;
use crate::history::{History, PastAttempt, PastRound};
use crate::instance::{Command, Event, Instance, Turn};
use crate::journal::{AttemptEnded, InstanceStarted};
use crate::recover::{Finding, FindingKind, replay};
use crate::report::{self, Decision};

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
    live.take_feedback(&past.started);
    let changed_input = match (past.is_ruled_out(), live.prepared.is_ruled_out) {
        (true, false) => Some("its condition was false, and no longer is".to_owned()),
        (false, true) => Some("its condition is now false".to_owned()),
        _ => replay::input_difference(run.recovery(), history, &past.started, now),
    };
    if let Some(message) = &changed_input {
        run.find(Finding { line: past.line, ..Finding::difference(&name, message) });
    }
    // Without their baselines, since an attempt in a new copy has its own.
    let rules = live.prepared.rules.clone();
    for (number, (attempt, ended)) in (1..).zip(past.finished_attempts()) {
        // The record of a group's tasks is as its last attempt left it.
        let is_last = number == past.attempts.len();
        let rounds = if is_last { &past.rounds[..] } else { &[] };
        let found = match live.prepared.is_ruled_out {
            true => Vec::new(),
            false => {
                replay_attempt(live, history, (attempt, ended), rounds, changed_input.is_none())
                    .await?
            }
        };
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
    rounds: &[PastRound],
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
    } else if !rounds.is_empty() || (is_comparable && live.job.task().body.is_none()) {
        let difference = match produce(live, rounds).await {
            Ok(produced) if is_comparable => {
                replay::output_difference(recovery, &recorded, produced)
            }
            Ok(_) => None,
            Err(Stop::Diverged(why)) => Some(why),
            Err(stop) => return Err(stop),
        };
        found.extend(difference.map(|message| (Difference, message)));
    }

    // A replay has no copy, so it cannot tell what the host made of the changes. An abort within
    // a group was put to no policy of the group's.
    let was_aborted_within = !rounds.is_empty()
        && ended.output.is_none()
        && ended.report.decision == Some(Decision::AbortPlan);
    if ended.was_refused() || was_aborted_within {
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

async fn produce(live: &mut LiveInstance<'_>, rounds: &[PastRound]) -> Result<Produced, Stop> {
    let job = live.job;
    match (&job.task().body, rounds) {
        (None, []) => live.run_skill_alone().await,
        (None, _) => Err(Stop::Diverged("it now has a skill in place of its tasks".to_owned())),
        (Some(_), _) => {
            let (attempt, _) = live.body_attempt().await?;
            Ok(job.wait_for(attempt.replay(rounds)).await?.into_produced().0)
        }
    }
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
