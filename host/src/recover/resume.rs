//! What an instance takes over from the earlier launches of its run.

use super::{Present, Recovery, compare};
use crate::history::{History, PastAttempt, PastInstance};
use crate::ids::Origin;
use crate::journal::{AttemptEnded, Flags, InstanceEnded};
use crate::report::Status;

pub enum Resumed<'a> {
    /// It ends as it did.
    Stands(&'a InstanceEnded),
    /// The user lets this attempt's output count, despite its errors.
    Accepted(&'a PastAttempt, &'a AttemptEnded),
    /// It goes on where it stopped.
    GoesOn,
    /// It begins afresh. `may_reuse` says whether another run's result could serve instead.
    /// With `keeps_rounds`, the tasks within it are judged one by one.
    RunsAgain { why: String, may_reuse: bool, keeps_rounds: bool },
}

/// `newer` is a task before it that has run since. `is_earlier` says that `past` is of an earlier
/// launch, and not of an earlier attempt at its group.
pub async fn decide<'a>(
    recovery: Recovery<'_>,
    (history, past): (&History, &'a PastInstance),
    now: Present<'_>,
    flags: &Flags,
    (newer, is_earlier): (Option<&str>, bool),
) -> Resumed<'a> {
    let status = past.ended.as_ref().map(|ended| ended.status);
    let newer = newer.filter(|_| status != Some(Status::Skipped));
    let outdated = (past.outdated.clone())
        .or_else(|| newer.map(|task| format!("it depends on `{task}`, which ran again")));
    // What this run has tried and failed, or must do again, is not taken from another.
    let may_reuse = past.is_completed() && outdated.is_none();
    let keeps_rounds = outdated.is_none() && can_keep_rounds(recovery, (history, past), now);
    let change = compare::change(recovery, history, past, now.started).await.or(outdated);
    if let Some(why) = change.or_else(|| change_within(history, past, now, flags)) {
        return Resumed::RunsAgain {
            why,
            may_reuse: may_reuse && !past.holds_outdated,
            keeps_rounds,
        };
    }

    let is_among = |typed| is_earlier && now.path.is_among(typed);
    let is_any_denial_lifted = || {
        let mut denials = past.finished_attempts().flat_map(|(_, it)| &it.report.notes.denials);
        denials.any(|denial| now.plugins.skill.iter().any(|skill| skill.grants.lifts(denial)))
    };
    let is_called =
        now.path.plan.as_ref().is_some_and(|it| matches!(it.origin, Origin::Call { .. }));
    let why = match (&past.ended, past.last_output()) {
        (Some(ending), _) if ending.status == Status::Completed => return Resumed::Stands(ending),
        (_, Some((_, attempt, ended))) if is_among(&flags.accept) => {
            return Resumed::Accepted(attempt, ended);
        }
        (Some(ending), _) if ending.status == Status::Skipped => return Resumed::Stands(ending),
        _ if is_among(&flags.skip) => "the user skips it".to_owned(),
        (None, _) => return Resumed::GoesOn,
        // Its caller goes on in the middle, and must see it end as it did.
        (Some(ending), _) if is_called && !is_any_denial_lifted() => {
            return Resumed::Stands(ending);
        }
        (Some(ending), _) => format!("it ended as {}, and starts afresh", ending.status),
    };
    Resumed::RunsAgain { why, may_reuse, keeps_rounds }
}

/// Why a group must be gone through again, once its tasks' value has been judged.
fn change_within(
    history: &History,
    past: &PastInstance,
    now: Present<'_>,
    flags: &Flags,
) -> Option<String> {
    let is_named = || now.path.holds_one_of(&flags.accept) || now.path.holds_one_of(&flags.skip);
    let is_judged =
        |last: &PastAttempt| last.ended.is_none() && history.tapes(last.line).next().is_some();
    let has_verdict = past.is_completed() || past.attempts.last().is_some_and(is_judged);
    (has_verdict && (past.holds_outdated || is_named()))
        .then(|| "a task within it runs again".to_owned())
}

/// Whether what its tasks did is still there to go on from.
fn can_keep_rounds(
    recovery: Recovery<'_>,
    (history, past): (&History, &PastInstance),
    now: Present<'_>,
) -> bool {
    let Some((body, first)) = now.task.body.as_ref().zip(past.rounds.first()) else { return false };
    let is_loop = body.plan.repeat.is_some();
    let restore = |value| recovery.record.portable.restore(value).ok();
    let can_be_read = |stored| history.blobs.load(stored).ok().and_then(restore).is_some();
    // A loop's earlier rounds are not looked at again, so they must have seen the same.
    let has_same_past = || {
        compare::changed_input(recovery, history, &past.started, now.started, restore).is_none()
            && past.round_values().all(can_be_read)
    };
    let has_changes =
        past.ended.is_some() && past.attempts.last().is_some_and(|it| it.changes.is_some());
    is_loop == first.number.is_some()
        && (!is_loop || has_same_past())
        && (past.isolation.is_none()
            || past.is_completed()
            || (now.task.is_isolated && has_changes))
}
