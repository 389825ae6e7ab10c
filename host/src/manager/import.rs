//! Plans in Markdown, which a skill turns into ordinary ones each time that they are read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use serde_json::{Map, Value, json};

use crate::check::{self, Checked, PlanRequest, Purpose, Source, call_plan, is_markdown};
use crate::config::Limits;
use crate::event::{Observer, Silent};
use crate::history::{History, PastInstance};
use crate::journal::{Flags, Portable};
use crate::json::into_text;
use crate::plan::{Code, Diagnostics};
use crate::project::Machine;
use crate::run::{Intent, Launch};
use crate::workspace::Workspace;
use crate::{paths, text, yaml};

const IMPORTER: &str = "import-markdown";
/// The input by which an importer learns of the run that is being resumed.
const EARLIER: &str = "earlier";
/// The one by which it learns what the user has given with `-i`.
const INPUTS: &str = "inputs";

/// What the importer made of a document.
pub struct Imported {
    pub plan: Value,
    /// The importer's concerns.
    pub warnings: Vec<String>,
}

/// The source of a run whose plan is still in `file`.
pub(super) fn source_of_run(
    file: PathBuf,
    history: &History,
    portable: &Portable,
) -> anyhow::Result<Source> {
    if !is_markdown(&file) {
        return Ok(Source::File(file));
    }
    let text = into_text(portable.decode(history.blobs.load(&history.started.plan)?));
    let plan = yaml::read(&text, u64::MAX).map(|document| document.value).ok();
    // What failed starts afresh whether or not it has changed.
    let has_work = |it: &&PastInstance| it.ended.as_ref().is_none_or(|it| !it.status.is_failure());
    let tasks = history.instances(None).filter(has_work).map(|past| past.started.task.as_str());
    let earlier = json!({
        "plan": plan.context("the run's recorded plan cannot be read; start a new run")?,
        "inputs": portable.decode(history.started.flags.inputs.clone().into()),
        "tasks_with_work": BTreeSet::from_iter(tasks),
    });
    Ok(Source::ImportedBefore { file, earlier })
}

/// Checks a plan, and first imports one that is in Markdown.
pub async fn check(
    machine: &Machine,
    request: &PlanRequest,
    purpose: Purpose<'_>,
    observer: &dyn Observer,
) -> anyhow::Result<Checked> {
    let mut out = Diagnostics::default();
    let (path, earlier) = match &request.source {
        Source::File(file) if is_markdown(file) => (file, None),
        Source::ImportedBefore { file, earlier } => (file, Some(earlier)),
        _ => return check::check(machine, request, purpose, observer, out).await,
    };
    let root = request.project_root.as_deref();
    let Imported { plan, warnings } =
        Box::pin(import(machine, path, root, &request.flags, earlier)).await?;
    for warning in warnings {
        out.general(Code::ImportWarning, warning).as_warning();
    }
    let source = Source::Text { text: yaml::to_text(&plan)?, origin: Some(find(machine, path)?) };
    check::check(machine, &PlanRequest { source, ..request.clone() }, purpose, observer, out).await
}

/// Runs the importer on `path`, in a workspace that is thrown away.
pub async fn import(
    machine: &Machine,
    path: &Path,
    project_root: Option<&Path>,
    Flags { authority, inputs: given, .. }: &Flags,
    earlier: Option<&Value>,
) -> anyhow::Result<Imported> {
    let root = machine.folder(project_root.unwrap_or(Path::new(".")), "--project-root")?;
    let file = find(machine, path)?;
    let text = text::read_file(&file, Limits::default().plan_size.0, "the most that is imported")?;
    let mut inputs =
        json!({ "path": paths::shorten(&file, &root).to_string_lossy(), "text": text });
    let call = |inputs: &Value| -> anyhow::Result<_> {
        let text = call_plan(IMPORTER, inputs.clone(), Map::new())?;
        Ok(Source::Text { text, origin: Some(file.clone()) })
    };

    // The documents that a plan names lie beside it, which may be outside the project.
    let mut authority = authority.clone();
    let folder = paths::escape(&file.parent().unwrap_or(&file).to_string_lossy());
    authority.allow.push(format!("read:{folder}/*.md").parse()?);
    let mut request = PlanRequest {
        source: call(&inputs)?,
        project_root: Some(root),
        workspace: None,
        flags: Flags { authority, ..Flags::default() },
    };
    let mut checked =
        check::check(machine, &request, Purpose::Run, &Silent, Diagnostics::default()).await?;
    let given = Some(Value::from(given.clone())).filter(|_| !given.is_empty());
    let mut optional = vec![(EARLIER, earlier.cloned()), (INPUTS, given)];
    optional.retain(|(name, value)| value.is_some() && takes(&checked, name));
    if !optional.is_empty() {
        optional.into_iter().for_each(|(name, value)| inputs[name] = value.into());
        request.source = call(&inputs)?;
        checked =
            check::check(machine, &request, Purpose::Run, &Silent, Diagnostics::default()).await?;
    }
    let (_folder, workspace) = Workspace::temporary()?;
    let launch = Launch::unobserved(machine, request.flags, workspace, Intent::Import);
    let conclusion = launch.run(checked).await?;
    let warnings = concerns(&History::load(&conclusion.workspace)?);
    match (conclusion.last_output(), conclusion.failed.first()) {
        (Some(plan @ Value::Object(_)), _) => Ok(Imported { plan, warnings }),
        (Some(_), _) => bail!("`{IMPORTER}` must give a plan as a JSON object"),
        (None, Some(failed)) => {
            bail!("{}", [std::slice::from_ref(&failed.reason), &*warnings].concat().join("\n"))
        }
        (None, None) => {
            bail!("cannot import {}: {}", path.display(), conclusion.reason.unwrap_or_default())
        }
    }
}

/// An importer whose schema does not name the input might refuse it.
fn takes(call: &Checked, input: &str) -> bool {
    let plugins = call.needs.plugins.values().filter(|plugin| plugin.name == IMPORTER);
    let mut schemas = plugins.filter_map(|plugin| plugin.entry.input_schema.as_ref());
    schemas.any(|schema| schema["properties"].get(input).is_some())
}

fn concerns(call: &History) -> Vec<String> {
    let last = call.instances(None).flat_map(PastInstance::finished_attempts).last();
    last.map(|(_, attempt)| attempt.report.notes.concerns.clone()).unwrap_or_default()
}

fn find(machine: &Machine, path: &Path) -> anyhow::Result<PathBuf> {
    let file = machine.current_dir.join(path).canonicalize().ok().filter(|file| file.is_file());
    file.with_context(|| format!("the plan {} does not exist; check the path", path.display()))
}
