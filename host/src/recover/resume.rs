//! What an instance takes over from the earlier launches of its run.

use super::{Present, Recovery, compare};
use crate::history::{History, PastAttempt, PastInstance};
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
    RunsAgain { why: String, may_reuse: bool },
}

/// `newer` is a task before it that has run since.
pub async fn decide<'a>(
    recovery: Recovery<'_>,
    (history, past): (&History, &'a PastInstance),
    now: Present<'_>,
    flags: &Flags,
    newer: Option<&str>,
) -> Resumed<'a> {
    let status = past.ended.as_ref().map(|ended| ended.status);
    let newer = newer.filter(|_| status != Some(Status::Skipped));
    let outdated = (past.outdated.clone())
        .or_else(|| newer.map(|task| format!("it depends on `{task}`, which ran again")));
    // What this run has tried and failed, or must do again, is not taken from another.
    let may_reuse = past.is_completed() && outdated.is_none();
    if let Some(why) = compare::change(recovery, history, past, now.started).await.or(outdated) {
        return Resumed::RunsAgain { why, may_reuse };
    }

    let is_child = now.path.plan.is_some();
    let is_among = |typed| !is_child && now.path.name.is_among(typed);
    let is_any_denial_lifted = || {
        let mut denials = past.finished_attempts().flat_map(|(_, it)| &it.report.notes.denials);
        denials.any(|denial| now.plugins.skill.grants.lifts(denial))
    };
    let why = match (&past.ended, past.last_output()) {
        (Some(ending), _) if ending.status == Status::Completed => return Resumed::Stands(ending),
        (_, Some((_, attempt, ended))) if is_among(&flags.accept) => {
            return Resumed::Accepted(attempt, ended);
        }
        (Some(ending), _) if ending.status == Status::Skipped => return Resumed::Stands(ending),
        _ if is_among(&flags.skip) => "the user skips it".to_owned(),
        (None, _) => return Resumed::GoesOn,
        // Its caller goes on in the middle, and must see it end as it did.
        (Some(ending), _) if is_child && !is_any_denial_lifted() => return Resumed::Stands(ending),
        (Some(ending), _) => format!("it ended as {}, and starts afresh", ending.status),
    };
    Resumed::RunsAgain { why, may_reuse }
}
