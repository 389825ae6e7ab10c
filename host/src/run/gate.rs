//! Asking the user how a fan-out should run, where the plan does not say.

use jiff::Timestamp;

use super::job::Job;
use crate::halt::{PauseReason, Stop};
use crate::journal::Entry;
use crate::plan::{Dispatch, Mode, ModeSource, Ref, Template};
use crate::plugin::Role;
use crate::question::Question;
use crate::report::{self, ModeDecision};
use crate::text;

const BUNDLE_KEY_TRIES: usize = 2;

pub fn decision(dispatch: &Dispatch, prompted_at: Option<Timestamp>) -> ModeDecision {
    let bundle_key = dispatch.bundle_key.as_ref().map(ToString::to_string);
    ModeDecision { resolved_mode: dispatch.mode, source: dispatch.source, bundle_key, prompted_at }
}

/// Asks for the mode, unless an earlier launch of this run did.
pub async fn choose(
    job: &Job,
    list: &Template,
    count: usize,
) -> Result<(Dispatch, ModeDecision), Stop> {
    let (run, task) = (job.run(), job.task());
    let chosen = |mode, bundle_key| Dispatch { mode, source: ModeSource::UserPrompt, bundle_key };
    let parse = |key: &String| job.plan.plan.typed_bundle_key(task, key);
    if let Some(earlier) = run.history.as_ref().and_then(|history| history.gates.get(&task.id))
        && let Ok(key) = earlier.bundle_key.as_ref().map(parse).transpose()
    {
        return Ok((chosen(earlier.resolved_mode, key), earlier.clone()));
    }
    let over = if let Template::Ref(it) = list { format!(" over {it}") } else { String::new() };
    let text = format!(
        "`{}` fans out{over} to {}. How should they run?\n  \
         inline         one after another, and beside no other inline task\n  \
         subagents      each alone, and at the same time if the task has a parallel_group\n  \
         family-bundle  grouped by a key, one call for each group; items of a group see one another",
        task.id,
        text::count(count, "instance")
    );
    let prompted_at = report::now();
    let modes = [Mode::Inline, Mode::Subagents, Mode::FamilyBundle];
    let answer = ask(job, text, modes.map(|mode| mode.to_string()).to_vec()).await?;
    let dispatch = match modes.into_iter().find(|mode| mode.to_string() == answer) {
        Some(Mode::FamilyBundle) => match ask_bundle_key(job).await? {
            Some(key) => chosen(Mode::FamilyBundle, Some(key)),
            None => chosen(Mode::Subagents, None),
        },
        mode => chosen(mode.unwrap_or(Mode::Subagents), None),
    };
    let decision = decision(&dispatch, Some(prompted_at));
    run.record.append(&Entry::Gate { task: task.id.clone(), decision: decision.clone() })?;
    Ok((dispatch, decision))
}

async fn ask_bundle_key(job: &Job) -> Result<Option<Ref>, Stop> {
    let (run, task, mut mistake) = (job.run(), job.task(), String::new());
    let is_known =
        |helper: &str| run.project.plugins.catalog.names(Role::Helper).any(|it| it == helper);
    for _ in 0..BUNDLE_KEY_TRIES {
        let text = format!("{mistake}Which bundle_key? Give a ref, such as ${{item.family}}.");
        let typed = ask(job, text, Vec::new()).await?;
        mistake = match job.plan.plan.typed_bundle_key(task, &typed) {
            Ok(key) => match key.calls.iter().find(|call| !is_known(&call.helper)) {
                Some(call) => format!("unknown helper `{}`\n", call.helper),
                None => return Ok(Some(key)),
            },
            Err(error) => format!("{error}\n"),
        };
    }
    run.notice(format!("`{}` has no valid bundle_key, so it runs in subagents mode", task.id));
    Ok(None)
}

async fn ask(job: &Job, text: String, choices: Vec<String>) -> Result<String, Stop> {
    let (run, task) = (job.run(), job.task().id.clone());
    let question = Question { id: format!("mode-{task}"), task, text, choices };
    let answer = job.wait_for(run.record.halt.unless_paused(run.observer.ask(&question))).await?;
    let reason = PauseReason::ExecutionModeGateCannotPrompt;
    answer.ok_or_else(|| Stop::pause(reason, "no mode was chosen; resume with --mode"))
}
