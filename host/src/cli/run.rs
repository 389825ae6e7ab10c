//! `run` and `call`.

use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Exit;
use super::args::{PlanArgs, RunArgs};
use super::console::{Console, ProgressArgs};
use super::{output, signals};
use crate::check::{PlanRequest, Source, call_plan};
use crate::halt::PauseReason;
use crate::manager::{Control, Manager, Order};
use crate::project::Machine;
use crate::question::Question;
use crate::report::{PlanStatus, ReportingError, Status};
use crate::run::Conclusion;

#[derive(Debug, Args)]
pub struct RunPlanArgs {
    #[command(flatten)]
    plan: PlanArgs,
    #[command(flatten)]
    progress: ProgressArgs,
}

#[derive(Debug, Args)]
pub struct CallArgs {
    /// The skill's name
    skill: String,
    /// The input `arguments`
    arguments: Option<String>,
    #[command(flatten)]
    run: RunArgs,
    #[command(flatten)]
    progress: ProgressArgs,
}

pub async fn run(machine: &Machine, args: RunPlanArgs) -> anyhow::Result<Exit> {
    let RunPlanArgs { plan: args, progress } = args;
    let request = args.run.request(machine, Source::File(args.plan))?;
    report(
        &execute(machine, Order::Run(request), Console::watching(&progress)?).await?,
        args.run.json,
    )
}

pub async fn call(machine: &Machine, args: CallArgs) -> anyhow::Result<Exit> {
    let mut inputs = args.run.flags(machine)?.inputs;
    inputs.extend(args.arguments.map(|arguments| ("arguments".to_owned(), arguments.into())));
    let request = one_task(machine, &args.skill, inputs, Map::new(), &args.run)?;
    report(
        &execute(machine, Order::Run(request), Console::watching(&args.progress)?).await?,
        args.run.json,
    )
}

pub fn one_task(
    machine: &Machine,
    skill: &str,
    inputs: Map<String, Value>,
    more: Map<String, Value>,
    args: &RunArgs,
) -> anyhow::Result<PlanRequest> {
    let text = call_plan(skill, inputs.into(), more)?;
    let args = RunArgs { inputs: Vec::new(), ..args.clone() };
    args.request(machine, Source::Text { text, origin: None })
}

/// Carries out `order` with progress on standard error, and ends with a summary there.
pub async fn execute(
    machine: &Machine,
    order: Order,
    console: Arc<Console>,
) -> anyhow::Result<Conclusion> {
    console.conclude(machine, launch(machine, order, Arc::clone(&console)).await)
}

/// Carries out `order`, and turns a signal into a clean stop.
pub async fn launch(
    machine: &Machine,
    order: Order,
    console: Arc<Console>,
) -> anyhow::Result<Conclusion> {
    let control = Control::new(console, signals::interruptible()?);
    Manager::new(machine.clone()).run(order, &control).await
}

/// Prints the result.
pub fn report(conclusion: &Conclusion, json: bool) -> anyhow::Result<Exit> {
    #[derive(Serialize)]
    struct Printed<'a> {
        status: PlanStatus,
        report_path: PathBuf,
        artefacts_dir: PathBuf,
        failed_task_ids: Vec<&'a str>,
        reporting_errors: &'a [ReportingError],
        #[serde(skip_serializing_if = "Option::is_none")]
        questions: Option<&'a [Question]>,
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<Value>,
        #[serde(skip_serializing_if = "Option::is_none")]
        outputs: Option<&'a Value>,
    }

    let blocked = conclusion
        .failed
        .iter()
        .find(|failed| failed.status == Status::Blocked)
        .map(|failed| failed.reason.as_str().into());
    let output =
        conclusion.is_call.then(|| conclusion.last_output().or(blocked).unwrap_or_default());
    let printed = Printed {
        status: conclusion.status,
        report_path: conclusion.report_path(),
        artefacts_dir: conclusion.artefacts_dir(),
        failed_task_ids: conclusion.failed.iter().map(|failed| failed.task.as_str()).collect(),
        reporting_errors: &conclusion.reporting_errors,
        questions: conclusion.questions.as_deref(),
        output,
        outputs: conclusion.outputs.as_ref(),
    };
    output::result(&printed, json)?;
    Ok(exit(conclusion))
}

pub fn exit(conclusion: &Conclusion) -> Exit {
    let reason = conclusion.pause.as_ref().map(|pause| pause.reason);
    match conclusion.status {
        PlanStatus::Completed => Exit::Success,
        PlanStatus::Partial | PlanStatus::Failed => Exit::Failure,
        PlanStatus::Aborted => Exit::Refused,
        PlanStatus::Paused if reason == Some(PauseReason::Interrupted) => Exit::Interrupted,
        PlanStatus::Paused => Exit::Paused,
    }
}
