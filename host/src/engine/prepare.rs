//! Everything before the first task. `check` and `run` both go through here.

use std::path::{Path, PathBuf};

use anyhow::ensure;
use serde_json::Value;

use super::cast::{self, Cast, Needs};
use super::reuse::Donor;
use super::{Machine, Project, import, spelling, warnings};
use crate::config::Config;
use crate::event::{Audience, Event, Question};
use crate::plan::{self, Code, Diagnostics, Plan, Problem, ProjectRoot, Settings};
use crate::plugin::Role;
use crate::workspace::history::History;
use crate::workspace::journal::Flags;
use crate::workspace::runs;
use crate::yaml::Place;
use crate::{paths, text};

/// What to check or run.
#[derive(Debug, Clone)]
pub struct Request {
    pub source: Source,
    /// Must match the plan's.
    pub project_root: Option<PathBuf>,
    pub workspace: Option<PathBuf>,
    pub flags: Flags,
}

#[derive(Debug, Clone)]
pub enum Source {
    File(PathBuf),
    /// A Markdown file, with what its importer is told of the run that it was imported for.
    ImportedBefore {
        file: PathBuf,
        earlier: Value,
    },
    /// A plan with no file of its own, for the given `project_root`, whatever it declares.
    /// Plugins are also found beside `origin`, the file that it was made or recorded from.
    Text {
        text: String,
        origin: Option<PathBuf>,
    },
}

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
    /// `None` if there is an error.
    pub casts: Option<Vec<Cast>>,
    pub needs: Needs,
    pub problems: Vec<Problem>,
    pub(super) donor: Option<Donor>,
}

/// Problems of the plan are part of the result. An error is one of the request or the machine.
pub async fn check(
    machine: &Machine,
    request: &Request,
    purpose: Purpose<'_>,
    audience: &dyn Audience,
) -> anyhow::Result<Checked> {
    let mut out = Diagnostics::default();
    let imported = import::source(machine, request, &mut out).await?;
    let imported = imported.map(|source| Request { source, ..request.clone() });
    let request = imported.as_ref().unwrap_or(request);
    let flags = &request.flags;
    let named_config = flags.authority.config.as_ref().map(|path| machine.current_dir.join(path));
    let limits = Config::load(&machine.user, None, named_config.as_deref())?.limits;
    let max_size = limits.plan_size.0;
    let (label, file, text) = read(machine, &request.source, max_size, &mut out)?;
    let document = text.as_deref().and_then(|text| plan::read(text, max_size, &mut out));
    if document.as_ref().is_some_and(|document| plan::depth(&document.value) > limits.plan_depth) {
        let depth = limits.plan_depth;
        out.general(
            Code::PlanInvalid,
            format!("the plan is nested more than {depth} deep (limits.plan_depth)"),
        );
    }
    let settings =
        Settings { inputs: flags.inputs.clone(), mode: flags.mode, lenient: flags.lenient };
    let plan = document
        .as_ref()
        .map(|document| plan::parse(document, &settings, &mut out))
        .unwrap_or_default();

    let origin = match &request.source {
        Source::File(_) | Source::ImportedBefore { .. } => file.as_deref(),
        Source::Text { origin, .. } => origin.as_deref(),
    };
    let root = project_root(machine, request, &plan, file.as_deref(), &mut out)?;
    let plan_folder = origin.and_then(Path::parent);
    let mut project = Project::open(machine, root, plan_folder, &flags.authority, audience).await?;
    if flags.only_own_validators {
        project.plugins.catalog.restore_built_ins(&[Role::Skill, Role::Policy]);
    }
    let (casts, needs) = cast_with_consent(&plan, &project, purpose, audience, &mut out).await?;
    if !matches!(purpose, Purpose::Replay(_)) {
        needs.report(&project, &mut out);
        warnings::unset_variables(&plan, &needs, &machine.environment, &mut out);
        check_budget(flags, &needs, &project, &mut out);
        check_gate(&plan, flags, purpose, audience, &mut out);
    }
    for (task, cast) in plan.tasks.iter().zip(casts.iter().flatten()) {
        warnings::misplaced_fields(task, cast, &mut out);
        spelling::warn(&plan, task, cast, &mut out);
    }
    let donor = open_donor(machine, flags, &project.root, (&plan.name, origin), audience)?;
    let own = match purpose {
        Purpose::Resume(history) | Purpose::Replay(history) => Some(history),
        Purpose::Check | Purpose::Run => None,
    };
    let earlier: Vec<_> = own.into_iter().chain(donor.iter().map(|donor| &donor.history)).collect();
    check_selection(&plan, flags, &earlier, &mut out);
    check_project(&project, &mut out);
    if matches!(purpose, Purpose::Check) {
        out.iter_mut()
            .filter(|found| found.code.is_about_the_run())
            .for_each(|found| _ = found.as_warning());
    }

    let (casts, text) = (casts.filter(|_| !out.has_errors()), text.unwrap_or_default());
    let problems = out.locate(
        &document.unwrap_or_default().value,
        label.as_deref().map(|label| (label, text.as_str())),
    );
    if !problems.is_empty() {
        audience.observe(Event::Checked { problems: problems.clone(), source: text.clone() });
    }
    Ok(Checked {
        plan,
        text,
        file: origin.map(Path::to_owned),
        project,
        casts,
        needs,
        problems,
        donor,
    })
}

/// Gives the plan's name for messages, its absolute path and its text.
fn read(
    machine: &Machine,
    source: &Source,
    max_size: u64,
    out: &mut Diagnostics,
) -> anyhow::Result<(Option<String>, Option<PathBuf>, Option<String>)> {
    let path = match source {
        Source::Text { text, .. } => return Ok((None, None, Some(text.clone()))),
        Source::File(path) | Source::ImportedBefore { file: path, .. } => path,
    };
    let absolute = machine.current_dir.join(path);
    ensure!(absolute.exists(), "the plan {} does not exist; check the path", path.display());
    ensure!(
        !absolute.is_dir(),
        "{} is a folder; name the plan in it, such as plan.yaml",
        path.display()
    );
    let text = text::read_file(&absolute, max_size, "limits.plan_size");
    let text = text.map_err(|error| _ = out.general(Code::PlanInvalid, format!("{error:#}"))).ok();
    // A pipe has no folder to start relative paths from.
    let file = absolute.canonicalize().ok().filter(|file| file.is_file());
    Ok((Some(path.display().to_string()), file, text))
}

/// If the plan's root is refused, gives a folder that the user did mean, for the report.
fn project_root(
    machine: &Machine,
    request: &Request,
    plan: &Plan,
    file: Option<&Path>,
    out: &mut Diagnostics,
) -> anyhow::Result<PathBuf> {
    let flag = request
        .project_root
        .as_deref()
        .map(|root| machine.folder(root, "--project-root"))
        .transpose()?;
    let fallback = flag.clone().unwrap_or_else(|| machine.current_dir.clone());
    let plan_folder = file.and_then(Path::parent).unwrap_or(&machine.current_dir);
    let (declared, is_users_choice) = match (&request.source, &plan.project_root) {
        (Source::Text { .. }, _) | (_, None) => return Ok(fallback),
        (_, Some(ProjectRoot::Declared(path))) => (plan_folder.join(path), false),
        (_, Some(ProjectRoot::Chosen(path))) => (machine.current_dir.join(path), true),
    };
    let mut refuse = |message: String, help: String| {
        out.error(Code::ProjectRootMismatch, &Place::root().key("project_root"), message)
            .help(help);
        Ok(fallback.clone())
    };
    let Some(root) = declared.canonicalize().ok().filter(|root| root.is_dir()) else {
        return refuse(
            format!("the project root {} is not a folder", declared.display()),
            "correct it, or create the folder".to_owned(),
        );
    };
    let is_near = machine.is_near(&root) || root.starts_with(plan_folder);
    let consent = format!("--project-root {}", text::shell_word(&root.to_string_lossy()));
    match flag {
        Some(flag) if flag != root => refuse(
            format!(
                "the plan's project root is {}, but --project-root is {}",
                root.display(),
                flag.display()
            ),
            format!("change the plan, or pass {consent}"),
        ),
        None if !is_near && !is_users_choice => refuse(
            format!(
                "the project root {} lies outside the current folder, its work tree and the plan's folder",
                root.display()
            ),
            format!("pass {consent} if plugins may read it"),
        ),
        _ => Ok(root),
    }
}

/// On a terminal, asks once for all missing grants, and remembers a yes.
async fn cast_with_consent(
    plan: &Plan,
    project: &Project,
    purpose: Purpose<'_>,
    audience: &dyn Audience,
    out: &mut Diagnostics,
) -> anyhow::Result<(Option<Vec<Cast>>, Needs)> {
    let (casts, needs) = cast::cast(plan, project, None, out).await;
    let may_ask = matches!(purpose, Purpose::Run | Purpose::Resume(_))
        && audience.may_grant()
        && !out.has_errors();
    let can_run = needs.tiers.keys().all(|tier| project.models.tier(tier).is_ok());
    if !may_ask || !can_run || needs.missing_grants().next().is_none() {
        return Ok((casts, needs));
    }
    let lines = needs.missing_grants().map(|need| {
        format!(
            "\n  {} needs {}: {}",
            text::quoted(need.plugins.iter().map(|(_, name)| name)),
            need.grant,
            need.grant.consequence()
        )
    });
    let text = format!(
        "This plan needs grants:{}\nAllow them, and remember that for these plugins in this project?",
        String::from_iter(lines)
    );
    let question = Question {
        id: "grants".to_owned(),
        task: String::new(),
        text,
        choices: vec!["yes".to_owned(), "no".to_owned()],
    };
    if audience.ask(&question).await.as_deref() != Some("yes") {
        return Ok((casts, needs));
    }
    for need in needs.missing_grants() {
        for plugin in need.plugins.iter().filter_map(|key| needs.plugins.get(key)) {
            project.trust.lock().remember(plugin.digest, &plugin.name, need.grant.clone())?;
        }
    }
    Ok(cast::cast(plan, project, None, &mut Diagnostics::default()).await)
}

fn check_budget(flags: &Flags, needs: &Needs, project: &Project, out: &mut Diagnostics) {
    for (name, place) in &needs.tiers {
        let Ok(tier) = project.models.tier(name) else { continue };
        if flags.budget_usd.is_some() && !tier.gives_cost() {
            out.error(
                Code::MissingTier,
                place,
                format!("tier `{name}` gives no cost, so --budget-usd cannot hold"),
            )
            .help(format!("set `usd_per_mtok` under [models.{name}], or use --budget-tokens"));
        } else if flags.budget_tokens.is_some() && !tier.gives_tokens() {
            out.error(
                Code::MissingTier,
                place,
                format!("tier `{name}` counts no tokens, so --budget-tokens does not limit it"),
            )
            .as_warning();
        }
    }
}

fn check_gate(
    plan: &Plan,
    flags: &Flags,
    purpose: Purpose<'_>,
    audience: &dyn Audience,
    out: &mut Diagnostics,
) {
    let was_decided =
        |id: &String| matches!(purpose, Purpose::Resume(history) if history.gates.contains_key(id));
    if !audience.is_present() {
        refuse_gates(
            plan.tasks.iter().filter(|task| flags.selects(&task.id) && !was_decided(&task.id)),
            out,
        );
    }
}

/// Reports each task whose mode would have to be asked for.
pub fn refuse_gates<'a>(tasks: impl Iterator<Item = &'a plan::Task>, out: &mut Diagnostics) {
    for task in tasks.filter(|task| task.dispatch.is_none()) {
        let message =
            format!("`{}` has no execution mode, and there is no terminal to ask for one", task.id);
        out.error(Code::ExecutionModeGateCannotPrompt, &task.place.key("foreach"), message)
            .help("set `execution_mode` on the task or under `defaults`, or pass --mode subagents");
    }
}

/// `--reuse last` with no earlier run is a plain run, so that it can stand in a script.
fn open_donor(
    machine: &Machine,
    flags: &Flags,
    project: &Path,
    (plan_name, plan_file): (&str, Option<&Path>),
    audience: &dyn Audience,
) -> anyhow::Result<Option<Donor>> {
    let Some(run) = &flags.reuse else { return Ok(None) };
    let notice = |text| audience.observe(Event::Notice { text });
    let open = |path: &Path| {
        let (donor, name) = (Donor::open(path)?, paths::shorten(path, &machine.current_dir));
        donor.history.losses.iter().for_each(|it| notice(format!("{}: {it}", name.display())));
        anyhow::Ok(donor)
    };
    if run != Path::new(runs::LAST) {
        return open(&machine.current_dir.join(run)).map(Some);
    }
    // One that is running has only some of its results yet, or is the run that is being resumed.
    let earlier = runs::of_plan(project, plan_name, plan_file);
    for path in earlier.iter().filter(|path| !crate::workspace::is_running(path)) {
        let donor = open(path)?;
        if donor.history.instances(None).any(|past| past.is_completed()) {
            let name = paths::shorten(path, &machine.current_dir).display();
            notice(format!("reusing {name} (this plan's newest run that has results)"));
            return Ok(Some(donor));
        }
    }
    notice("no earlier run of this plan has results, so nothing is reused".to_owned());
    Ok(None)
}

fn check_selection(plan: &Plan, flags: &Flags, earlier: &[&History], out: &mut Diagnostics) {
    for (flag, ids) in
        [("--only", &flags.only), ("--accept", &flags.accept), ("--skip", &flags.skip)]
    {
        let tasks = ids
            .iter()
            .map(|id| if flag == "--only" { id } else { id.split('[').next().unwrap_or(id) });
        for id in tasks.filter(|id| plan.find(id).is_none() && !plan.tasks.is_empty()) {
            out.general(Code::UnknownTask, format!("{flag} names the unknown task `{id}`"))
                .help(text::suggest(id, plan.ids()));
        }
    }
    for task in plan.tasks.iter().filter(|task| flags.selects(&task.id)) {
        for left_out in task.reads.iter().map(|&index| &plan.tasks[index].id).filter(|id| {
            !flags.selects(id) && earlier.iter().all(|history| history.completed_task(id).is_none())
        }) {
            out.error(
                Code::TaskLeftOut,
                &task.place.key("id"),
                format!("`{}` reads `{left_out}`, which --only leaves out", task.id),
            )
            .help(format!(
                "add --only {left_out}, or name a run in which it completed with --reuse"
            ));
        }
    }
}

fn check_project(project: &Project, out: &mut Diagnostics) {
    if let Some(path) = &project.config.untrusted {
        out.general(
            Code::UntrustedConfig,
            format!(
                "{} is not trusted, so its grants, models and higher limits do not count",
                path.display()
            ),
        )
        .as_warning()
        .help("read it, then run `planbox trust`");
    }
    for broken in project.plugins.catalog.broken() {
        out.general(
            Code::PluginInvalid,
            format!("the plugin `{}` is left out: {}", broken.name, broken.error),
        )
        .as_warning();
    }
}
