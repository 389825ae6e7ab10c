//! Everything before the first task: from a plan, its plugins and the grants to a checked plan, or
//! to all of its problems. `check` and `run` both go through here.

mod call;
pub mod children;
mod consent;
mod flags;
mod granted;
mod mcp;
mod needs;
mod overlap;
mod plugins;
mod reused;
mod source;
pub mod spelling;
pub mod sub_plans;
mod unchecked;
mod warnings;

use std::path::{Path, PathBuf};

pub use call::{CALL_TASK, call_plan};
pub use granted::{Allowed, Granted, Inheritance, TaskPlugins};
pub use needs::Needs;
pub use reused::ReusedRun;
pub use source::{PlanRequest, Source, is_markdown};

use crate::config::Config;
use crate::event::{Event, Observer};
use crate::grant::Grant;
use crate::history::History;
use crate::plan::{self, Code, Diagnostics, Plan, Problem, Settings};
use crate::plugin::Role;
use crate::project::{Machine, Project};
use crate::yaml;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// What only a run needs, such as a grant, is a warning.
    Check,
    Run,
    Resume(&'a History),
    /// Needs no grant, model or person.
    Replay(&'a History),
}

/// A plan and all that was found about it.
pub struct Checked {
    pub plan: Plan,
    pub text: String,
    /// Absolute. `None` for a plan with no file.
    pub file: Option<PathBuf>,
    pub project: Project,
    /// Of each task. `None` if there is an error.
    pub plugins: Option<Vec<TaskPlugins>>,
    pub needs: Needs,
    pub problems: Vec<Problem>,
    pub reused: Option<ReusedRun>,
}

/// Problems of the plan are added to `out`, and are part of the result. An error is one of the
/// request or the machine.
pub async fn check(
    machine: &Machine,
    request: &PlanRequest,
    purpose: Purpose<'_>,
    observer: &dyn Observer,
    mut out: Diagnostics,
) -> anyhow::Result<Checked> {
    let flags = &request.flags;
    let named_config = flags.authority.config.as_ref().map(|path| machine.current_dir.join(path));
    let limits = Config::load(&machine.user, None, named_config.as_deref())?.limits;
    let (max_size, max_depth) = (limits.plan_size.0, limits.plan_depth);
    let (label, file, text) = source::read(machine, &request.source, max_size, &mut out)?;
    let document = text.as_deref().and_then(|text| plan::read(text, max_size, &mut out));
    if document.as_ref().is_some_and(|document| plan::depth(&document.value) > max_depth) {
        let message = format!("the plan is nested more than {max_depth} deep (limits.plan_depth)");
        out.general(Code::PlanInvalid, message);
    }
    let settings =
        Settings { inputs: flags.inputs.clone(), mode: flags.mode, lenient: flags.lenient };
    let origin = match &request.source {
        Source::File(_) | Source::ImportedBefore { .. } => file.as_deref(),
        Source::Text { origin, .. } | Source::Recorded { origin, .. } => origin.as_deref(),
    };
    let parse = |document| match (&request.source, label.as_deref().zip(origin)) {
        (Source::Recorded { sub_plans, .. }, _) => {
            sub_plans::parse_recorded((origin, sub_plans), document, &settings, &mut out)
        }
        (_, Some((label, file))) => {
            let file = (Path::new(label), file);
            sub_plans::parse_file(machine, file, &limits, document, &settings, &mut out)
        }
        (_, None) => plan::parse(document, &settings, &mut out),
    };
    let plan = document.as_ref().map(parse).unwrap_or_default();
    // It is larger than the plan, and is read again if there is a problem to point at.
    drop(document);

    let root = source::project_root(machine, request, &plan, file.as_deref(), &mut out)?;
    let kept: &[Role] = if flags.only_own_validators { &[Role::Skill, Role::Policy] } else { &[] };
    let plan_folder = origin.and_then(Path::parent);
    let mut project =
        Project::open_keeping(kept, machine, root, plan_folder, &flags.authority, observer).await?;

    project.is_local = flags.local;
    project.config.isolation = plan.isolation.clone().over(project.config.isolation);

    let (own, will_run) = match purpose {
        Purpose::Check => (None, false),
        Purpose::Run => (None, true),
        Purpose::Resume(history) => (Some(history), true),
        Purpose::Replay(history) => (Some(history), false),
    };
    let (plugins, mut needs) =
        consent::find_plugins(&plan, &project, will_run, observer, &mut out).await?;
    if let Some(argv) = project.config.isolation.setup() {
        let setup = Grant::Run(argv.to_vec()).to_string();
        needs.labels.values_mut().for_each(|it| _ = it.grants.insert(setup.clone()));
    }
    if !matches!(purpose, Purpose::Replay(_)) {
        needs.report(&project, &mut out);
        warnings::unset_variables(&plan, &needs, &machine.environment, &mut out);
        warnings::missing_programs(&plan, &needs, &machine.environment, &mut out);
        let found = plugins.as_deref().unwrap_or_default();
        mcp::check(found, &needs, &project, &machine.environment, &mut out);
        flags::check_setup(&plan, flags, &project, &mut out);
        flags::check_workers(&plan, &project, &mut out);
        flags::check_budget(flags, &needs, &project, &mut out);
        flags::check_gate(&plan, flags, own, observer, &mut out);
    }
    flags::check_nesting(&plan, project.config.limits.child_depth, &mut out);
    plugins.iter().for_each(|plugins| warnings::of_tasks(&plan, plugins, &mut out));
    let reused = reused::open(machine, flags, &project.root, (&plan.name, origin), observer)?;
    let earlier: Vec<_> = own.into_iter().chain(reused.iter().map(|it| &it.history)).collect();
    flags::check_selection(&plan, flags, &earlier, &mut out);
    warnings::left_out(&project, &mut out);
    if matches!(purpose, Purpose::Check) {
        out.iter_mut().filter(|it| it.code.is_about_the_run()).for_each(|it| _ = it.as_warning());
    }

    let (plugins, text) = (plugins.filter(|_| !out.has_errors()), text.unwrap_or_default());
    let labelled = label.as_deref().map(|label| (label, text.as_str()));
    let document = (!out.is_empty()).then(|| yaml::read(&text, max_size).ok()).flatten();
    let problems = out.locate(&document.unwrap_or_default().value, labelled);
    if !problems.is_empty() {
        observer.observe(Event::Checked { problems: problems.clone(), source: text.clone() });
    }
    let file = origin.map(Path::to_owned);
    Ok(Checked { plan, text, file, project, plugins, needs, problems, reused })
}
