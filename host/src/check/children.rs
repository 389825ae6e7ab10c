//! The plans that a plugin makes.

use serde_json::Value;

use super::flags::refuse_gates;
use super::{Inheritance, TaskPlugins, plugins};
use crate::grant::Denial;
use crate::plan::Code;
use crate::plan::{self, Diagnostics, Plan, Problem, Settings};
use crate::project::Project;

pub struct Refused {
    pub errors: Vec<Problem>,
    /// For each grant that the caller lacks.
    pub denials: Vec<Denial>,
}

/// Checks a child plan that is about to run. A replay needs no grant and no tier.
pub async fn to_run(
    document: &Value,
    project: &Project,
    caller: &Inheritance,
    is_replay: bool,
) -> Result<(Plan, Vec<TaskPlugins>), Refused> {
    let mut out = Diagnostics::default();
    let plan = plan::parse_child(document, &mut out);
    let (found, needs) = plugins::find(&plan, project, Some(caller), &mut out).await;
    if !is_replay {
        needs.report(project, &mut out);
    }
    refuse_gates(plan.all_tasks().into_iter(), &mut out);
    for task in plan.all_tasks().into_iter().filter(|task| task.runs_on.is_some()) {
        let message = "a child task runs where its caller does, so it can have no `runs_on`";
        out.error(Code::SchemaViolation, &task.place.key("id"), message);
    }
    if let Some(found) = found.filter(|_| !out.has_errors()) {
        return Ok((plan, found));
    }
    let denials = needs.missing_grants().filter_map(|need| caller.grants.check(&need.grant).err());
    let errors = out.locate(document, None).into_iter().filter(Problem::is_error);
    Err(Refused { errors: errors.collect(), denials: denials.collect() })
}

/// The errors of a child plan, or of a whole plan's text. Someone else may run it later, so the
/// caller's grants play no part.
pub async fn errors(given: &Value, project: &Project, max_size: u64) -> Vec<String> {
    let (mut out, file) = (Diagnostics::default(), given.as_str());
    let read = file.map(|text| plan::read(text, max_size, &mut out));
    let plan = match &read {
        Some(Some(document)) => plan::parse(document, &Settings::default(), &mut out),
        Some(None) => Plan::default(),
        None => plan::parse_child(given, &mut out),
    };
    plugins::find(&plan, project, None, &mut out).await;
    out.iter_mut().filter(|it| it.code.is_about_the_run()).for_each(|it| _ = it.as_warning());
    if file.is_none() {
        refuse_gates(plan.all_tasks().into_iter(), &mut out);
    }
    let document = read.as_ref().and_then(Option::as_ref).map_or(given, |read| &read.value);
    let problems = out.locate(document, file.map(|text| ("plan.yaml", text)));
    problems.iter().filter(|problem| problem.is_error()).map(ToString::to_string).collect()
}
