//! Running the plan of one `tasks.run` call.

use std::sync::Arc;

use serde_json::{Value, json};
use tokio::task::JoinSet;

use super::job::Job;
use super::running_plan::{Caller, Finished, RunningPlan};
use super::state::Run;
use crate::capability::port::Children;
use crate::capability::{Context, Fault, Problem};
use crate::check::children::Refused;
use crate::check::{self, Inheritance, TaskPlugins};
use crate::halt::{PauseReason, Stop};
use crate::ids::{ChildPlanId, ErrorCode};
use crate::journal::{self, Line};
use crate::json::to_value;
use crate::plan::{self, Code, Plan};
use crate::report::{Notes, PlanStatus};

/// The instances are recorded under `scope`. What the caller's report needs goes to `notes`.
pub async fn run(
    job: &Arc<Job>,
    attempt: &Context,
    Children { plan, call, permissions, tier, given, .. }: Children,
    scope: Line,
    notes: &mut Notes,
) -> Result<Value, Fault> {
    let (run, depth) = (&job.plan.run, job.plan.depth() + 1);
    if depth > run.slots.max_depth() {
        let what = format_args!("child tasks may be at most {} deep", depth - 1);
        return Err(Problem::limit(what, "child_depth").into());
    }
    let workplace = job.workplace();
    let inheritance = Inheritance { grants: workplace.host.tree.grants(permissions), tier };
    let checked = check::children::to_run(&plan, &run.project, &inheritance, run.is_replay()).await;
    let (plan, plugins) = checked.map_err(|refused| refusal(refused, notes))?;
    if workplace.host.tree.copy().is_none() {
        take_work_tree(run, &plan, &plugins).await?;
    }

    let id = ChildPlanId { caller: Arc::clone(&attempt.instance), attempt: attempt.number, call };
    let caller =
        Caller { id: id.into(), scope, depth, job: Arc::clone(job), workplace, inheritance, given };
    let drive = job.plan.drive;
    let (running, lane) = RunningPlan::new(Arc::clone(run), (plan, plugins), Some(caller), drive);
    // A task of its own keeps the children off the caller's stack and CPU time. The set ends them
    // if the caller is dropped.
    let mut children = JoinSet::new();
    children.spawn(drive(Arc::clone(&running), lane));
    let finished = children.join_all().await.pop();
    let Finished { status, tasks, stop, .. } =
        finished.ok_or_else(|| Stop::bug("a child plan gave no result"))?;

    notes.usage = tasks.values().map(|task| task.usage()).sum();
    let mut result = json!({ "status": status, "tasks": to_value(&tasks) });
    if plan::depth(&result) > journal::MAX_DEPTH {
        let what = "the reports of its child tasks are nested too deep to be recorded";
        return Err(Problem::limit(what, "child_depth").into());
    }
    notes.children.push(result.clone());
    if status == PlanStatus::Paused || matches!(stop, Some(Stop::Diverged(_) | Stop::Bug(_))) {
        let stop = stop.or(run.record.halt.go_on().err());
        return Err(stop.unwrap_or_else(|| Stop::bug("a child plan paused with no cause")).into());
    }
    for (index, task) in running.plan.tasks.iter().enumerate() {
        result["tasks"][&task.id]["output"] = running.output_of(index).unwrap_or_default();
    }
    Ok(result)
}

fn refusal(Refused { errors, denials }: Refused, notes: &mut Notes) -> Problem {
    notes.denials = denials;
    let lacks_only_grants = errors.iter().all(|error| error.code == Code::MissingGrant);
    let code = if lacks_only_grants { ErrorCode::Denied } else { ErrorCode::Invalid };
    Problem::new(code, errors.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n"))
}

/// Child tasks are not known before the run begins, so a refusal pauses it.
async fn take_work_tree(run: &Run, plan: &Plan, plugins: &[TaskPlugins]) -> Result<(), Stop> {
    if run.is_replay() || run.work_tree.is_held() {
        return Ok(());
    }
    let taken =
        run.work_tree.take_if_needed(&run.project, plan.tasks.iter().zip(plugins), None).await;
    taken.map_err(|error| Stop::pause(PauseReason::WorkTreeBusy, format!("{error:#}")))?;
    run.work_tree.sign(run.record.workspace.path(), &*run.observer);
    Ok(())
}
