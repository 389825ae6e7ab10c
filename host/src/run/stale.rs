//! Keeps out of the project what a task has left in its group's copy, once that task no longer counts.
//!
//! Edits in a shared copy cannot be told apart, so the group then starts again in a new one.

use super::job::Job;
use super::running_plan::RunningPlan;
use crate::halt::Stop;
use crate::history::{History, PastInstance};

/// For a recorded instance of `plan` that is dropped or replaced, because of `why`.
pub fn check(
    plan: &RunningPlan,
    history: &History,
    past: &PastInstance,
    why: &str,
) -> Result<(), Stop> {
    let is_in_copy = plan.workplace().owner.as_ref().is_some_and(|it| it.may_hold(past.line));
    let never_landed = past.isolation.is_some() && !past.is_completed();
    let may_have_edited = || history.footprint(past).may_have_changed_things();
    if is_in_copy && !never_landed && is_in_isolated_body(plan) && may_have_edited() {
        let name = history.name(past);
        return Err(Stop::Stale(format!("its copy may hold earlier edits by `{name}`, but {why}")));
    }
    Ok(())
}

/// For the recorded instances that a round has not come to.
pub fn check_left_out(plan: &RunningPlan) -> Result<(), Stop> {
    let Some((history, (_, round))) = plan.history().zip(plan.body()) else { return Ok(()) };
    let met = round.met.lock();
    let mut left_out = history.instances(plan.scope()).filter(|past| !met.contains(&past.line));
    left_out.try_for_each(|past| check(plan, history, past, "that no longer runs"))
}

/// A plugin answers for the child tasks that it runs.
fn is_in_isolated_body(plan: &RunningPlan) -> bool {
    let has_copy = |job: &Job| job.is_isolated() || is_in_isolated_body(&job.plan);
    plan.body().and(plan.caller.as_ref()).is_some_and(|caller| has_copy(&caller.job))
}
