//! `import-markdown`: a Markdown plan as a plan of `execute-task` tasks.

use coding_text::markdown::Document;
use coding_text::plan::{self, Plan, Task};
use planbox_sdk::{Error, Map, Outcome, Result, Skill, Value, context, files, json};
use serde::Deserialize;

use super::earlier::Run;
use super::order::Order;
use crate::task::{DEFAULT_LADDER, DEFAULT_RETRIES, read_document};
use crate::{blocked_on_error, child, input, review};

pub const APPROVE: &str = "approve";
pub const EXECUTE: &str = "execute-task";
const PARALLEL: &str = "parallel";
const RUNS_ON: &str = "runs_on";

pub struct Import;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    path: String,
    text: Option<String>,
    #[serde(default)]
    earlier: Run,
    /// Those that the user has set for the run.
    #[serde(default)]
    inputs: Map<String, Value>,
}

impl Skill for Import {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        blocked_on_error(import(input))
    }
}

fn import(Input { path, text, earlier, inputs }: Input) -> Result<Outcome> {
    let parallel = inputs.get(PARALLEL).map(|it| input::switch(PARALLEL, it)).transpose()?;
    let is_parallel = parallel == Some(true);
    let document = Document::parse(&text.map_or_else(|| files::read_text(&path), Ok)?);
    let Plan { tasks, warnings } = plan::read(&document, &earlier.tasks())
        .map_err(|error| Error::invalid(format!("{path}:{error}")))?;
    warnings.iter().for_each(|warning| context::concern(format!("{path}:{warning}")));
    if tasks.is_empty() {
        return Err(Error::invalid(format!("{path}: every task is ticked; untick those to do")));
    }

    let named_prd = document.based_on();
    let prd = find_prd(&path, named_prd.as_deref());
    let mut shared = json!({
        "plan": path,
        "prd": prd.as_deref().or(named_prd.as_deref()).unwrap_or("none"),
        "approach": document.approach().unwrap_or_default(),
        "types": document.types().unwrap_or_default(),
    });
    let order = if is_parallel { Order::parallel(&tasks) } else { Order::serial(&tasks) };
    let listed = |(task, after): (&Task, &Vec<&str>)| {
        let line = format!("{} [{}] {}", task.id, task.tier, task.title);
        let waits = is_parallel && *after != [APPROVE];
        if waits { format!("{line} (after {})", after.join(", ")) } else { line }
    };
    let listed: Vec<_> = tasks.iter().zip(&order.dependencies).map(listed).collect();
    let mut approval = json!({ "plan": path, "tasks": listed });
    if is_parallel {
        approval[PARALLEL] = true.into();
    }
    // A plan whose PRD is missing can be imported and looked at, but not run.
    match (&prd, &named_prd) {
        (None, Some(missing)) => approval["missing_prd"] = missing.as_str().into(),
        _ => {
            let prd = read_document("PRD", prd.as_deref().unwrap_or("none"))?;
            shared["requirements"] = prd.requirements().unwrap_or_default().into();
        }
    }

    let mut entries = vec![entry(APPROVE, "approve-plan", &approval, &["test_command"])?];
    for (task, after) in tasks.iter().zip(&order.dependencies) {
        let entry = entries.push_mut(task_entry(task, after, &shared, is_parallel)?);
        if task.is_ticked {
            earlier.restore_all(entry);
        }
    }
    let texts: Vec<_> = tasks.iter().map(|task| task.text.as_str()).collect();
    shared["text"] = texts.join("\n\n").into();
    let mut last = entry("review", "review-plan", &shared, &["review_tier", "base"])?;
    last["depends_on"] = order.last.into();
    entries.push(last);
    entries.iter_mut().for_each(|entry| earlier.restore_unedited(entry));
    let label = inputs.get(RUNS_ON).filter(|label| *label != "");
    // The approval stays with the user's own checkout.
    label.iter().for_each(|&label| {
        entries[1..].iter_mut().for_each(|entry| entry[RUNS_ON] = label.clone())
    });

    let mut plan = json!({
        "name": stem(&path),
        "version": 1,
        "project_root": context::project_root(),
        "inputs": {
            "test_command": "",
            "review_tier": review::DEFAULT_TIER,
            "ladder": DEFAULT_LADDER,
            "retries": DEFAULT_RETRIES,
            "exhausted": "ask",
            "base": "",
        },
        "tasks": entries,
    });
    // Only the import can act on it, so the plan declares it only for a run that sets it.
    if let Some(parallel) = parallel {
        plan["inputs"][PARALLEL] = parallel.into();
    }
    if let Some(label) = inputs.get(RUNS_ON) {
        plan["inputs"][RUNS_ON] = label.clone();
    }
    Outcome::json(&plan)
}

/// A task with `inputs` as they stand, and with the plan's inputs that `settings` names.
fn entry(id: &str, skill: &str, inputs: &Value, settings: &[&str]) -> Result<Value> {
    let mut entry = child::entry(id, skill, inputs)?;
    for &setting in settings {
        entry["inputs"][setting] = format!("${{inputs.{setting}}}").into();
    }
    Ok(entry)
}

fn task_entry(task: &Task, after: &[&str], shared: &Value, is_parallel: bool) -> Result<Value> {
    let mut inputs = json!({ "title": task.title, "text": task.text, "use_model_tag": false });
    for (name, value) in shared.as_object().into_iter().flatten() {
        inputs[name] = value.clone();
    }
    let settings = ["test_command", "review_tier", "ladder", "retries", "exhausted"];
    let mut entry = entry(&task.id, EXECUTE, &inputs, &settings)?;
    entry["model"] = task.tier.as_str().into();
    entry["depends_on"] = after.into();
    if is_parallel {
        entry["isolate"] = true.into();
        entry["execution_mode"] = "subagents".into();
    }
    Ok(entry)
}

/// The one that the plan names, from the project or from the plan; else its namesake beside it.
fn find_prd(plan: &str, named: Option<&str>) -> Option<String> {
    let folder = plan.strip_suffix(file_name(plan)).unwrap_or_default();
    let beside = |name: &str| format!("{folder}{name}");
    let named = named.into_iter().flat_map(|it| [it.to_owned(), beside(it), beside(file_name(it))]);
    let stem = stem(plan);
    let subject = ["plan", "Plan", "PLAN"].iter().find_map(|ending| stem.strip_suffix(ending));
    let subject = subject.map_or_else(|| format!("{stem}-"), str::to_owned);
    let namesakes = ["prd", "PRD"].map(|ending| beside(&format!("{subject}{ending}.md")));
    named.chain(namesakes).find(|path| matches!(files::stat(path), Ok(Some(it)) if !it.is_dir))
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

fn stem(path: &str) -> &str {
    let name = file_name(path);
    name.rsplit_once('.').map_or(name, |(stem, _)| stem)
}
