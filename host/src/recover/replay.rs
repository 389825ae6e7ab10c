//! How what a replay does differs from the record.

use super::compare::{self, ChangedInput};
use super::{Finding, Recovery};
use crate::attempt::Produced;
use crate::difference;
use crate::halt::Stop;
use crate::history::{History, PastAttempt};
use crate::ids::{CallId, SkipCause};
use crate::journal::{AttemptEnded, Blobs, InstanceStarted, Kind};
use crate::json::into_text;
use crate::plan::Plan;
use crate::report::{self, FailureKind, Status, Verdict};

/// What an attempt's skill gave, unless it never ran.
pub fn recorded(
    recovery: Recovery<'_>,
    history: &History,
    ended: &AttemptEnded,
) -> Result<Option<Produced>, Stop> {
    Ok(match (&ended.output, ended.report.failure) {
        (Some(output), _) => Some(Produced::Output(into_text(recovery.load(history, output)?))),
        (None, Some(FailureKind::Blocked)) => Some(Produced::Blocked(ended.report.errors.concat())),
        (None, Some(FailureKind::Crash)) => Some(Produced::Crashed(ended.report.errors.concat())),
        (None, _) => None,
    })
}

/// Why an attempt's skill cannot be run on its record alone.
pub fn obstacle(history: &History, past: &PastAttempt) -> Option<&'static str> {
    let mut effects =
        history.tape(past.line, &CallId::Skill).into_iter().flat_map(|it| &it.effects);
    if past.bundled.is_some() {
        Some("it was one item of a bundle's call")
    } else if effects.any(|effect| effect.request.kind == Kind::Mount) {
        Some("what it did through a mount is not recorded")
    } else {
        None
    }
}

/// Whether every instance of the task began in the recorded run.
pub fn had_its_turn(history: &History, now: &InstanceStarted) -> bool {
    history.task(now.scope, &now.task).is_some_and(|task| {
        let was_decided =
            task.status != Status::Skipped || task.skip_cause == Some(SkipCause::Condition);
        task.instances.iter().all(Option::is_some) && was_decided
    })
}

pub fn input_difference(
    recovery: Recovery<'_>,
    history: &History,
    before: &InstanceStarted,
    now: &InstanceStarted,
) -> Option<String> {
    let portable = &recovery.record.portable;
    let decode = |value| Some(portable.decode(value));
    let ChangedInput::Named(name) = compare::changed_input(recovery, history, before, now, decode)?
    else {
        return Some("its inputs differ".to_owned());
    };
    let shown = |started: &InstanceStarted, blobs: &Blobs| {
        let value = blobs.load(started.inputs.as_ref()?.get(name)?).ok()?;
        Some(portable.mask(into_text(portable.decode(value))))
    };
    let both = shown(before, &history.blobs).zip(shown(now, &recovery.record.journal.blobs));
    let place = both.map(|(was, is)| format!(" {}", difference::between(&was, &is)));
    Some(format!("its input `{name}` differs{}", place.unwrap_or_default()))
}

pub fn output_difference(recovery: Recovery<'_>, was: &Produced, is: Produced) -> Option<String> {
    let portable = &recovery.record.portable;
    Some(match (was, is) {
        (Produced::Output(was), Produced::Output(is)) if *was == is => return None,
        (Produced::Output(was), Produced::Output(is)) => {
            let (was, is) = (portable.mask(was.clone()), portable.mask(is));
            format!("its output differs {}", difference::between(&was, &is))
        }
        (_, Produced::Output(_)) => "it now gives an output, where it was blocked".to_owned(),
        (Produced::Blocked(was), Produced::Blocked(is))
            if *was == portable.presentable(is.clone()) =>
        {
            return None;
        }
        (_, Produced::Blocked(why)) => format!("it is now blocked: {why}"),
        (_, Produced::Crashed(error)) => error,
    })
}

/// `is_whole` says whether the policy, if it was asked, could answer.
pub fn verdict_changes(
    before: &report::Attempt,
    now: &report::Attempt,
    is_whole: bool,
) -> Vec<String> {
    let mut earlier: Vec<_> = before.validation.iter().collect();
    let mut changes = Vec::new();
    for validation in &now.validation {
        let was = earlier
            .iter()
            .position(|it| it.schema == validation.schema)
            .map(|position| earlier.remove(position).result);
        let (name, errors) = (&validation.schema, validation.errors.join("; "));
        changes.extend(match (was, validation.result) {
            (Some(Verdict::Pass), Verdict::Fail) => {
                Some(format!("`{name}` passed it, and now fails it: {errors}"))
            }
            (None, Verdict::Fail) => {
                Some(format!("`{name}` did not judge it, and now fails it: {errors}"))
            }
            (Some(Verdict::Fail), Verdict::Pass) => {
                Some(format!("`{name}` failed it, and now passes it"))
            }
            _ => None,
        });
    }
    if changes.is_empty() && is_whole && before.decision != now.decision {
        let name = |decision: Option<report::Decision>| {
            decision.map_or("none".to_owned(), |decision| decision.to_string())
        };
        changes.push(format!(
            "the policy's decision was {}, and is now {}",
            name(before.decision),
            name(now.decision)
        ));
    }
    changes
}

/// The tasks that only the plan has, or only the record.
pub fn plan_differences(history: &History, plan: &Plan) -> Vec<Finding> {
    let added = plan.ids().filter(|id| !history.started.tasks.contains(*id));
    let removed = history.started.tasks.iter().filter(|id| plan.find(id).is_none());
    (added.map(|id| Finding::difference(id, "the recorded plan has no such task")))
        .chain(removed.map(|id| Finding::difference(id, "the plan no longer has this task")))
        .collect()
}
