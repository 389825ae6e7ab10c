//! `run` and `call`.

use std::sync::Arc;

use clap::Args;
use serde::Serialize;
use serde_json::{Map, Value, json};
use tokio::signal::unix::{SignalKind, signal};

use super::Exit;
use super::args::{PlanArgs, RunArgs};
use super::console::Console;
use super::output::{self, BAD, GOOD, ODD, STRONG, labelled};
use crate::engine::{self, CALL_TASK, Conclusion, Machine, Request, Source};
use crate::halt::Halt;
use crate::workspace::report::{PlanStatus, Status};
use crate::{paths, plan, text};

const MAX_FAILURES_SHOWN: usize = 10;

#[derive(Debug, Args)]
pub struct CallArgs {
    /// The skill's name
    skill: String,
    /// The input `arguments`
    arguments: Option<String>,
    #[command(flatten)]
    run: RunArgs,
}

pub async fn run(machine: &Machine, args: PlanArgs) -> anyhow::Result<Exit> {
    let conclusion = execute(machine, args.run.request(machine, Source::File(args.plan))?).await?;
    report(machine, &conclusion, args.run.json)
}

pub async fn call(machine: &Machine, args: CallArgs) -> anyhow::Result<Exit> {
    let mut inputs = args.run.flags(machine)?.inputs;
    inputs.extend(args.arguments.map(|arguments| ("arguments".to_owned(), arguments.into())));
    let conclusion =
        execute(machine, one_task(machine, &args.skill, inputs, Map::new(), &args.run)?).await?;
    report(machine, &conclusion, args.run.json)
}

/// A plan whose only task runs `skill` on `inputs` as they stand, with `more` of a task's fields.
pub fn one_task(
    machine: &Machine,
    skill: &str,
    inputs: Map<String, Value>,
    more: Map<String, Value>,
    args: &RunArgs,
) -> anyhow::Result<Request> {
    let mut task =
        json!({ "id": CALL_TASK, "skill": skill, "inputs": plan::literal(inputs.into()) });
    more.into_iter().for_each(|(field, value)| task[field] = value);
    let mut text = Vec::new();
    crate::yaml::write(
        &mut text,
        &json!({ "name": skill, "version": 1, "project_root": ".", "tasks": [task] }),
    )?;
    let args = RunArgs { inputs: Vec::new(), ..args.clone() };
    args.request(machine, Source::Text { text: String::from_utf8(text)?, origin: None })
}

async fn execute(machine: &Machine, request: Request) -> anyhow::Result<Conclusion> {
    interruptible(|halt| engine::run(machine, request, Arc::new(Console::new()), halt)).await
}

/// Runs `work`, and turns Ctrl-C and SIGTERM into a clean stop.
pub async fn interruptible<T, F: Future<Output = anyhow::Result<T>>>(
    work: impl FnOnce(Arc<Halt>) -> F,
) -> anyhow::Result<T> {
    let halt = Arc::new(Halt::default());
    for kind in [SignalKind::interrupt(), SignalKind::terminate()] {
        let (mut signals, halt) = (signal(kind)?, Arc::clone(&halt));
        tokio::spawn(async move {
            signals.recv().await;
            halt.interrupt();
        });
    }
    // Listening is enough: a write past `ulimit -f` then fails, where it would have killed the run.
    let _file_too_large = signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?;
    work(halt).await
}

/// Prints the summary and the result.
pub fn report(machine: &Machine, conclusion: &Conclusion, json: bool) -> anyhow::Result<Exit> {
    #[derive(Serialize)]
    struct Printed<'a> {
        #[serde(flatten)]
        conclusion: &'a Conclusion,
        #[serde(skip_serializing_if = "Option::is_none")]
        output: Option<Value>,
    }

    summarise(machine, conclusion);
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

fn summarise(machine: &Machine, conclusion: &Conclusion) {
    let ((completed, all), usage) = (conclusion.completed_tasks, conclusion.usage);
    let mut headline = format!("{completed} of {} completed", text::count(all, "task"));
    if conclusion.instances.reused > 0 {
        headline += &format!(", {} reused", text::count(conclusion.instances.reused, "instance"));
    }
    if usage.total_tokens() > 0 {
        headline += &format!(", {} tokens", usage.total_tokens());
    }
    headline.extend(usage.cost_usd.map(|usd| format!(", ${usd:.4}")));
    let style = match conclusion.status {
        PlanStatus::Completed => GOOD,
        PlanStatus::Paused => ODD,
        _ => BAD,
    };
    output::say(&labelled(style, &format!("plan {}:", conclusion.status), &headline));
    for failed in conclusion.failed.iter().take(MAX_FAILURES_SHOWN) {
        output::say(&labelled(
            BAD,
            &format!("  {}", failed.status),
            &format!("{}: {}", failed.task, text::clip(&failed.reason, 1000)),
        ));
    }
    conclusion
        .pause
        .iter()
        .for_each(|pause| output::say(&labelled(ODD, "  paused:", &pause.message)));

    let workspace = paths::shorten(&conclusion.workspace, &machine.current_dir).to_string_lossy();
    let resume = format!("planbox resume {}", text::shell_word(&workspace));
    let next = match conclusion.questions.as_deref() {
        Some([first, ..]) => format!("{resume} --answer {}=TEXT", first.id),
        Some([]) => resume,
        None => return,
    };
    output::say(&labelled(STRONG, "next:", &next));
}
