//! Where a run stands, in few enough words for a model's context.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::live::Live;
use crate::backend::Usage;
use crate::event::Question;
use crate::plan::Output;
use crate::workspace::history::{History, PastInstance};
use crate::workspace::journal::Portable;
use crate::workspace::report::{PlanStatus, Status};
use crate::workspace::{self, ARTEFACTS, REPORT};
use crate::{paths, text, yaml};

const MAX_LISTED: usize = 20;
const MAX_REASON_BYTES: usize = 2_000;
const MAX_OUTPUT_BYTES: usize = 30_000;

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
    report_path: Option<PathBuf>,
    artefacts_dir: PathBuf,
    next: &'static str,
}

#[derive(Serialize)]
struct Failure {
    task: String,
    status: Status,
    reason: String,
}

/// `live` is the run's latest launch in this server. The output is `task`'s, else the last task's.
pub fn read(folder: &Path, live: Option<&Live>, task: Option<&str>) -> anyhow::Result<Value> {
    let is_running = live.is_some_and(Live::is_running) || workspace::is_running(folder);
    let history = History::load(folder)?;
    let ids = &history.started.tasks;
    if let Some(task) = task {
        let known = ids.iter().map(String::as_str);
        ensure!(ids.contains(task), "no task `{task}`; {}", text::suggest(task, known));
    }
    let root = paths::normalise(&folder.join(&history.started.project_root));
    let ended = history.ended.clone().filter(|_| !is_running);
    let questions = match &ended {
        Some((_, PlanStatus::Paused, _)) => reported_questions(folder),
        _ => live.map(|live| live.inbox.open()).unwrap_or_default(),
    };
    let (status, next) = match ended.as_ref().map(|(_, status, _)| *status) {
        None if !is_running => ("crashed".to_owned(), "call `resume`"),
        None if questions.is_empty() => ("running".to_owned(), "call `follow`"),
        None => ("waiting".to_owned(), ASK),
        Some(status) => (
            status.to_string(),
            match status {
                PlanStatus::Completed => "nothing; it is done",
                PlanStatus::Paused if !questions.is_empty() => ASK,
                _ => "mend the cause, then call `resume`",
            },
        ),
    };

    let (mut tasks, mut failures) = (IndexMap::new(), Vec::new());
    let begun: std::collections::HashSet<_> =
        history.instances(None).map(|past| &past.started.task).collect();
    for id in ids {
        let state = match history.task(None, id) {
            Some(task) if task.status != Status::Pending || !is_running => task.status.to_string(),
            _ if is_running && begun.contains(id) => "running".to_owned(),
            _ => Status::Pending.to_string(),
        };
        *tasks.entry(state).or_default() += 1;
        let failed = history.task(None, id).filter(|task| task.status.is_failure());
        failures.extend(failed.filter(|_| failures.len() < MAX_LISTED).map(|task| Failure {
            task: id.clone(),
            status: task.status,
            reason: text::clip(task.reason.as_deref().unwrap_or_default(), MAX_REASON_BYTES).into(),
        }));
    }
    let shown = task.or(ids.last().map(String::as_str)).unwrap_or_default();
    Ok(serde_json::to_value(Standing {
        run: folder.file_name().unwrap_or_default().to_string_lossy().into(),
        status,
        tasks,
        questions,
        failures,
        notes: live.map(|live| live.state.borrow().notes.clone()).unwrap_or_default(),
        usage: history.spent,
        output: output(&history, &Portable::new(&root, folder), shown)?,
        report_path: ended.is_some().then(|| folder.join(REPORT)),
        reason: ended.and_then(|(_, _, reason)| reason),
        artefacts_dir: folder.join(ARTEFACTS),
        next,
    })?)
}

const ASK: &str = "ask the user, then call `answer`";

fn reported_questions(folder: &Path) -> Vec<Question> {
    let report = std::fs::read_to_string(folder.join(REPORT)).unwrap_or_default();
    let report = yaml::read(&report, u64::MAX).map(|document| document.value).unwrap_or_default();
    Vec::deserialize(&report["questions"]).unwrap_or_default()
}

/// What a ref to a completed task gives, or the start of that if it is long.
fn output(history: &History, portable: &Portable, id: &str) -> anyhow::Result<Option<Value>> {
    let Some(task) = history.completed_task(id) else { return Ok(None) };
    let instances: Vec<&PastInstance> =
        task.instances.iter().filter_map(|&line| history.instance_at(line?)).collect();
    let load = |stored| history.blobs.load(stored).map(|value| portable.decode(value));
    let mut values = Vec::new();
    for ended in instances.iter().filter_map(|past| past.ended.as_ref()) {
        let Some(text) = ended.output.as_ref().map(load).transpose()? else { continue };
        let parsed = ended.parsed.as_ref().map(load).transpose()?;
        values.push(Output::bind(text.as_str().unwrap_or_default(), parsed).value().clone());
    }
    let value = match &instances[..] {
        [only] if only.started.index.is_none() => values.pop().unwrap_or_default(),
        _ => values.into(),
    };
    let json = value.to_string();
    Ok(Some(if json.len() > MAX_OUTPUT_BYTES {
        text::clip(&json, MAX_OUTPUT_BYTES).into()
    } else {
        value
    }))
}
