//! Running the plan of one `tasks.run` call.

use std::sync::Arc;

use serde_json::Value;

use super::job::Job;
use super::resolve::Unresolved;
use super::running_plan::{Call, Caller, RunningPlan};
use super::state::Run;
use crate::capability::port::Children;
use crate::capability::{Context, Fault, Problem};
use crate::check::children::Refused;
use crate::check::{self, Inheritance, TaskPlugins};
use crate::halt::{PauseReason, Stop};
use crate::ids::{ChildPlanId, ErrorCode, Origin};
use crate::journal::Line;
use crate::plan::{Code, Plan};
use crate::report::{Notes, PlanStatus};

/// The instances are recorded under `scope`. What the caller's report needs goes to `notes`.
pub async fn run(
    job: &Arc<Job>,
    attempt: &Context,
    Children { plan, call, permissions, tier, has_instructions, given, .. }: Children,
    scope: Line,
    notes: &mut Notes,
) -> Result<Value, Fault> {
    let run = &job.plan.run;
    if job.plan.depth() >= run.slots.max_depth() {
        let what = format_args!("child tasks may be at most {} deep", job.plan.depth());
        return Err(Problem::limit(what, "child_depth").into());
    }
    let workplace = job.workplace();
    let inheritance = Inheritance {
        grants: workplace.host.tree.grants(permissions),
        tier,
        has_instructions,
        label: job.label().cloned(),
    };
    let checked = check::children::to_run(&plan, &run.project, &inheritance, run.is_replay()).await;
    let (plan, plugins) = checked.map_err(|refused| refusal(refused, notes))?;
    if workplace.host.tree.copy().is_none() {
        take_work_tree(run, &plan, &plugins).await?;
    }

    let origin = Origin::Call { attempt: attempt.number, call };
    let id = ChildPlanId { caller: Arc::clone(&attempt.instance), origin }.into();
    let call = Call::Plugin(inheritance);
    let caller = Caller { id, scope, job: Arc::clone(job), workplace, given, call };
    let (running, finished) = RunningPlan::run_child((plan.into(), plugins.into()), caller).await?;

    notes.usage = finished.usage;
    let mut result = finished.report().map_err(|what| Problem::limit(what, "child_depth"))?;
    notes.children.push(result.clone());
    finished.stops_caller(run)?;
    if running.plan.outputs.is_some() && finished.status == PlanStatus::Completed {
        result["outputs"] = match running.closing().await.value().await {
            Ok((outputs, _)) => outputs,
            Err(Unresolved::Ref(why)) => return Err(Problem::new(ErrorCode::Failed, why).into()),
            Err(Unresolved::Stop(stop)) => return Err(stop.into()),
        };
    }
    for (index, task) in running.plan.tasks.iter().enumerate() {
        result["tasks"][&task.id]["output"] =
            running.output_of(index).map(|it| it.value()).unwrap_or_default();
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
