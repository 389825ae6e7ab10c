//! `run` and `call`.

use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use serde_json::{Map, Value};

use super::Exit;
use super::args::{PlanArgs, RunArgs};
use super::console::{Console, ProgressArgs};
use super::{output, signals};
use crate::engine::{self, Conclusion, Machine, Request, Source};
use crate::halt::Halt;
use crate::workspace::report::{PlanStatus, Status};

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
    report(&execute(machine, request, &progress).await?, args.run.json)
}

pub async fn call(machine: &Machine, args: CallArgs) -> anyhow::Result<Exit> {
    let mut inputs = args.run.flags(machine)?.inputs;
    inputs.extend(args.arguments.map(|arguments| ("arguments".to_owned(), arguments.into())));
    let request = one_task(machine, &args.skill, inputs, Map::new(), &args.run)?;
    report(&execute(machine, request, &args.progress).await?, args.run.json)
}

pub fn one_task(
    machine: &Machine,
    skill: &str,
    inputs: Map<String, Value>,
    more: Map<String, Value>,
    args: &RunArgs,
) -> anyhow::Result<Request> {
    let text = engine::call_plan(skill, inputs.into(), more)?;
    let args = RunArgs { inputs: Vec::new(), ..args.clone() };
    args.request(machine, Source::Text { text, origin: None })
}

async fn execute(
    machine: &Machine,
    request: Request,
    progress: &ProgressArgs,
) -> anyhow::Result<Conclusion> {
    let console = Console::watching(progress)?;
    let conclusion =
        interruptible(|halt| engine::run(machine, request, console.clone(), halt)).await;
    console.conclude(machine, conclusion)
}

/// Runs `work`, and turns a signal into a clean stop.
pub async fn interruptible<T, F: Future<Output = anyhow::Result<T>>>(
    work: impl FnOnce(Arc<Halt>) -> F,
) -> anyhow::Result<T> {
    let halt = Arc::new(Halt::default());
    signals::interrupt_on_signal(&halt)?;
    work(halt).await
}

/// Prints the result.
pub fn report(conclusion: &Conclusion, json: bool) -> anyhow::Result<Exit> {
    #[derive(Serialize)]
    struct Printed<'a> {
        #[serde(flatten)]
        conclusion: &'a Conclusion,
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<Value>,
    }

    let blocked = conclusion
        .failed
        .iter()
        .find(|failed| failed.status == Status::Blocked)
        .map(|failed| failed.reason.as_str().into());
    let output =
        conclusion.is_call.then(|| conclusion.last_output.clone().or(blocked).unwrap_or_default());
    output::result(&Printed { conclusion, output }, json)?;
    Ok(exit(conclusion))
}

pub fn exit(conclusion: &Conclusion) -> Exit {
    match conclusion.status {
        PlanStatus::Completed => Exit::Success,
        PlanStatus::Partial | PlanStatus::Failed => Exit::Failure,
        PlanStatus::Aborted => Exit::Refused,
        PlanStatus::Paused if conclusion.reason.as_deref() == Some(Halt::INTERRUPTED) => {
            Exit::Interrupted
        }
        PlanStatus::Paused => Exit::Paused,
    }
}
