//! Where a run stands, in few enough words for a model's context.

use std::path::PathBuf;

use anyhow::ensure;
use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::live::{self, Live};
use crate::backend::Usage;
use crate::manager::Control;
use crate::question::Question;
use crate::text;
use crate::view::{Run, RunState, State};
use crate::workspace::{ARTEFACTS, REPORT};

const MAX_LISTED: usize = 20;
const MAX_REASON_BYTES: usize = 2_000;
const MAX_OUTPUT_BYTES: usize = 30_000;
const ASK: &str = "ask the user, then call `answer`";

#[derive(Serialize)]
struct Standing {
    run: String,
    status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// How many are in each state.
    tasks: IndexMap<String, usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    questions: Vec<Question>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Failure>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    output: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    outputs: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    report_path: Option<PathBuf>,
    artefacts_dir: PathBuf,
    next: &'static str,
}

#[derive(Serialize)]
struct Failure {
    task: String,
    status: State,
    reason: String,
}

/// `launch` is the run's latest in this server. The output is `task`'s, else the last task's.
pub fn of(
    run: &Run,
    launch: Option<&Control<Live>>,
    is_driven: bool,
    task: Option<&str>,
) -> anyhow::Result<Value> {
    let (folder, overview) = (run.path(), run.overview());
    let ids = || overview.tasks.iter().map(|task| task.id.as_str());
    let last = overview.tasks.iter().rfind(|task| !task.finally);
    let shown = task.or(last.map(|task| task.id.as_str())).unwrap_or_default();
    let is_known = task.is_none() || ids().any(|id| id == shown);
    ensure!(is_known, "no task `{shown}`; {}", text::suggest(shown, ids()));

    let state = if is_driven { RunState::Running } else { overview.status };
    let questions = match state {
        RunState::Paused | RunState::Running if !is_driven => overview.questions.clone(),
        _ => launch.map(|launch| launch.observer.inbox.open()).unwrap_or_default(),
    };
    let next = match state {
        _ if !questions.is_empty() => ASK,
        RunState::Running => "call `follow`",
        RunState::Crashed => "call `resume`",
        RunState::Completed => "nothing; it is done",
        _ => "mend the cause, then call `resume`",
    };
    let is_waiting = state == RunState::Running && !questions.is_empty();
    let has_ended = !matches!(state, RunState::Running | RunState::Crashed);

    let mut tasks = IndexMap::new();
    overview.tasks.iter().for_each(|task| *tasks.entry(task.status.to_string()).or_default() += 1);
    let failed = overview.tasks.iter().filter(|task| task.status.is_failure());
    let failures = failed.take(MAX_LISTED).map(|task| Failure {
        task: task.id.clone(),
        status: task.status,
        reason: text::clip(task.reason.as_deref().unwrap_or_default(), MAX_REASON_BYTES).into(),
    });
    Ok(serde_json::to_value(Standing {
        run: folder.file_name().unwrap_or_default().to_string_lossy().into(),
        status: if is_waiting { "waiting".to_owned() } else { state.to_string() },
        reason: overview.reason.clone().filter(|_| has_ended),
        tasks,
        questions,
        failures: failures.collect(),
        notes: launch.map_or_else(|| run.losses(), live::notes),
        usage: overview.spending.usage,
        output: run.output(shown)?.map(clipped),
        outputs: overview.outputs.clone().filter(|_| has_ended).map(clipped),
        report_path: has_ended.then(|| folder.join(REPORT)),
        artefacts_dir: folder.join(ARTEFACTS),
        next,
    })?)
}

/// A long value gives the start of its JSON.
fn clipped(value: Value) -> Value {
    let json = value.to_string();
    if json.len() > MAX_OUTPUT_BYTES { text::clip(&json, MAX_OUTPUT_BYTES).into() } else { value }
}
