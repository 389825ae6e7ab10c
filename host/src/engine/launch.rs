//! One launch of a run, by `run` or `resume`: from a checked plan to its report.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use jiff::Timestamp;
use serde_json::Value;

use super::cast::Cast;
use super::conclusion::{Conclusion, Summary};
use super::driver::{self, Finished};
use super::leftovers::Leftovers;
use super::stage::{Run, Stage};
use super::work_tree::WorkTree;
use super::{CALL_TASK, Checked, Machine, Project, Purpose, Request, check, edits, import, vouch};
use crate::capability::{Budget, Guard, Services, View};
use crate::digest::Digest;
use crate::event::{Audience, Event};
use crate::grant::{Grant, Grants};
use crate::halt::Halt;
use crate::paths;
use crate::plan::{Mode, Plan, Problem};
use crate::subprocess::Supervisor;
use crate::workspace::history::{History, PastInstance};
use crate::workspace::journal::{
    self, Answered, Entry, Flags, Journal, Portable, Secrecy, Started,
};
use crate::workspace::report::{self, PlanStatus, Status, TaskReport};
use crate::workspace::{SCRATCH, Workspace, runs};

/// How much cheap work a power cut may lose.
const SYNC_INTERVAL: Duration = Duration::from_millis(500);

/// What a launch starts from, besides its plan.
pub struct Launch<'a> {
    pub machine: &'a Machine,
    pub flags: Flags,
    pub workspace: Workspace,
    pub intent: Intent,
    pub audience: Arc<dyn Audience>,
    pub halt: Arc<Halt>,
}

pub enum Intent {
    Run,
    /// Finds out what `--reuse` would leave to run, and runs none of it.
    Forecast,
    /// Runs the skill that makes a plan from a document.
    Import,
    Resume(History, Vec<Answered>),
    Replay(History),
}

/// Checks and runs a plan. An error means that no workspace could be had, so there is no report.
pub async fn run(
    machine: &Machine,
    request: Request,
    audience: Arc<dyn Audience>,
    halt: Arc<Halt>,
) -> anyhow::Result<Conclusion> {
    let checked = check(machine, &request, Purpose::Run, &*audience).await?;
    let project = &checked.project;
    let declared = checked
        .plan
        .workspace_dir
        .as_ref()
        .filter(|_| checked.casts.is_some())
        .map(|folder| project.root.join(folder));
    let workspace =
        match request.workspace.map(|folder| machine.current_dir.join(folder)).or(declared) {
            Some(folder) => {
                project.admit_workspace(&folder).and_then(|()| Workspace::create(&folder))?
            }
            None => runs::create(&project.root, &checked.plan.name)?,
        };
    Launch { machine, flags: request.flags, workspace, intent: Intent::Run, audience, halt }
        .run(checked)
        .await
}

/// What a run of a valid plan with `--reuse` would do, in a workspace that is thrown away.
pub async fn forecast(
    machine: &Machine,
    request: &Request,
    audience: Arc<dyn Audience>,
) -> anyhow::Result<Option<Conclusion>> {
    // The mode has no part in what is reused, and this way there is no gate.
    let request = Request {
        flags: Flags { mode: Some(Mode::Subagents), ..request.flags.clone() },
        ..request.clone()
    };
    let checked = check(machine, &request, Purpose::Check, &*audience).await?;
    if checked.donor.is_none() {
        return Ok(None);
    }
    let (_folder, workspace) = Workspace::temporary()?;
    let launch = Launch {
        machine,
        flags: request.flags,
        workspace,
        intent: Intent::Forecast,
        audience,
        halt: Arc::default(),
    };
    launch.run(checked).await.map(Some)
}

impl Launch<'_> {
    pub async fn run(mut self, checked: Checked) -> anyhow::Result<Conclusion> {
        let Checked { plan, text, file, project, casts, problems, donor, .. } = checked;
        self.flags.reuse = donor.as_ref().map(|donor| donor.path.clone());
        let is_forecast = matches!(self.intent, Intent::Forecast);
        let work_tree = WorkTree::of(self.machine, &project);
        if let Err(refusal) = self.take(&work_tree, &project, &plan, casts.as_deref()).await {
            if matches!(self.intent, Intent::Run) {
                self.workspace.discard();
            }
            return Err(refusal);
        }
        let mut amendments = self.amendments(&work_tree, &project);
        let is_kept = matches!(self.intent, Intent::Run | Intent::Resume(..));
        if is_kept {
            vouch::leave(self.machine, self.workspace.path(), &project.root, &self.flags);
        }
        let pid = self.machine.owns_process.then(std::process::id);
        // One that is still meant will be asked again.
        self.workspace.take_cancel();
        let mut services = Arc::new(self.services(&project, &plan, casts.as_deref())?);
        users_view(&services, &project).hide_granted_secrets();
        if let Some(history) = services.history.as_ref().filter(|_| is_kept) {
            let outdated = edits::compare(&services, &users_view(&services, &project), history);
            amendments.splice(..0, outdated.unwrap_or_default());
        }
        let services_alone = Arc::get_mut(&mut services).context("the launch began too early")?;
        if let Some(history) = &mut services_alone.history {
            amendments.iter().try_for_each(|entry| history.amend(entry.clone()))?;
        }
        let started_at =
            services.history.as_ref().map_or_else(report::now, |history| history.first_started_at);
        // A fault of the disk has paused the run, and the report says so if it can be written.
        _ = record_start(&services, &plan, text, file.as_deref(), &amendments, pid);
        // Once this run has signed, only the journal knows that another came between.
        if amendments.is_empty() || services.sync().await.is_ok() {
            work_tree.sign(&services);
        }
        let is_call = file.is_none() && plan.ids().eq([CALL_TASK]);
        let summary = Summary {
            services: Arc::clone(&services),
            name: plan.name.clone(),
            problems,
            started_at,
            is_call,
        };
        let Some(casts) = casts else {
            return Ok(summary.conclude(refused(&plan, &summary.problems), None));
        };

        let workspace = services.workspace.path().to_owned();
        services.audience.observe(Event::Started {
            plan: plan.name.clone(),
            workspace,
            tasks: plan.tasks.len(),
        });
        let last_task = plan.tasks.len().saturating_sub(1);
        let leftovers = Leftovers::gather(&services, &plan).unwrap_or_default();
        let run = Run {
            leftovers,
            is_forecast,
            is_imported: file.as_deref().is_some_and(import::is_markdown),
            ..Run::new(Arc::clone(&services), project, donor, work_tree)
        };
        let (stage, lane) = Stage::new(Arc::new(run), plan, casts, None);
        // On a worker thread, where it hands work to instances without waking another.
        let mut driver = tokio::spawn(driver::drive(Arc::clone(&stage), lane));
        let finished = loop {
            match tokio::time::timeout(SYNC_INTERVAL, &mut driver).await {
                Ok(finished) => break finished,
                Err(_) if services.workspace.take_cancel() => services.halt.interrupt(),
                Err(_) => _ = services.sync().await,
            }
        };
        services.supervisor.shutdown().await;
        if is_kept {
            let view = users_view(&services, &stage.run.project);
            // A fault of the disk has paused the run.
            _ = edits::record(&services, &view, stage.run.watches.take());
        }
        let mut findings = stage.run.findings.take();
        findings.extend(super::replay::plan_differences(&stage));
        findings.sort_by_key(|finding| finding.line);
        Ok(Conclusion { findings, ..summary.conclude(finished?, stage.output_of(last_task)) })
    }

    /// Takes the work tree, if this launch will run a plugin that needs it to itself.
    async fn take(
        &self,
        work_tree: &WorkTree,
        project: &Project,
        plan: &Plan,
        casts: Option<&[Cast]>,
    ) -> anyhow::Result<()> {
        let history = match &self.intent {
            // `validate` only looks, and may be called by a run that holds the work tree.
            Intent::Run if !self.flags.only_own_validators => None,
            Intent::Resume(history, _) => Some(history),
            _ => return Ok(()),
        };
        let tasks = plan.tasks.iter().zip(casts.unwrap_or_default());
        let selected = tasks.filter(|(task, _)| self.flags.selects(&task.id));
        let selected: Vec<_> = selected.map(|(_, cast)| cast).collect();
        work_tree.take_if_needed(project, &selected, history).await
    }

    /// The lines that tell what has happened to a resumed run since its last launch.
    fn amendments(&mut self, work_tree: &WorkTree, project: &Project) -> Vec<Entry> {
        let Intent::Resume(history, answers) = &mut self.intent else { return Vec::new() };
        let is_redone = |past: &&PastInstance| {
            self.flags.redo.iter().any(|it| *it == past.started.task || *it == history.label(past))
        };
        let why = "the user asked for that with --redo";
        let redone = history.instances(None).filter(is_redone);
        let mut entries: Vec<_> = redone
            .map(|past| Entry::Outdated { instance: past.line, why: why.to_owned() })
            .collect();
        for (past, other) in work_tree.overtaken(project, history, &self.flags) {
            let other = paths::shorten(&other, &self.machine.current_dir).display();
            let why = format!("the run {other} has used the work tree since it began");
            self.audience.observe(Event::RunsAgain { instance: history.label(past), why });
            entries.push(Entry::Abandoned { instance: past.line });
        }
        entries.extend(answers.drain(..).map(Entry::Answered));
        let usage = history.spent_past_end;
        entries.extend((!usage.is_empty()).then_some(Entry::Spent { usage }));
        entries
    }

    pub(super) fn services(
        self,
        project: &Project,
        plan: &Plan,
        casts: Option<&[Cast]>,
    ) -> anyhow::Result<Services> {
        let Self { machine, flags, workspace, intent, audience, halt } = self;
        let replaying = matches!(intent, Intent::Replay(_));
        let history = match intent {
            Intent::Run | Intent::Forecast | Intent::Import => None,
            Intent::Replay(history) | Intent::Resume(history, _) => Some(history),
        };
        let portable = portable(machine, &project.root, workspace.path(), &project.config.allow);
        project
            .models
            .key_variables()
            .iter()
            .for_each(|(name, key)| portable.hide(name, key, Secrecy::Key));

        let mut guard = Guard::default();
        guard.open_folders.clone_from(&project.skill_folders);
        guard.private.clone_from(&project.private);
        guard.plugin_folders.clone_from(&project.scope.plugin_folders);
        guard.reserved = reserved_names(plan, casts.unwrap_or_default());

        let end = history.as_ref().map(|history| history.end).unwrap_or_default();
        let end = if replaying { journal::End { bytes: 0, ..end } } else { end };
        let continued = history.as_ref().filter(|_| !replaying);
        let spent = continued.map(|history| history.spent).unwrap_or_default();
        let unwritable = || format!("cannot write to {}", workspace.path().display());
        let journal = Journal::open(&workspace, end).with_context(unwritable)?;
        continued.map(|history| journal.blobs.adopt(&history.blobs)).transpose()?;
        Ok(Services {
            project: project.root.clone(),
            journal,
            budget: Budget::new(flags.budget_tokens, flags.budget_usd, spent),
            supervisor: supervisor(workspace.path()),
            environment: machine.environment.clone(),
            models: Arc::clone(&project.models),
            http: Default::default(),
            questions: Default::default(),
            files_read: Default::default(),
            script: None,
            workspace,
            portable,
            history,
            replaying,
            flags,
            guard,
            halt,
            audience,
        })
    }
}

/// Hides the granted variables from the start, before any plugin has read one.
pub fn portable(machine: &Machine, project: &Path, workspace: &Path, allow: &[Grant]) -> Portable {
    let (environment, salt) = (machine.environment.clone(), vouch::salt(machine));
    let portable = Portable::with_secrets(project, workspace, environment, salt);
    let names = allow
        .iter()
        .filter_map(|grant| if let Grant::Env(name) = grant { Some(name) } else { None });
    for (name, value) in names.filter_map(|name| machine.environment.get_key_value(name)) {
        portable.hide(name, value, Secrecy::Variable);
    }
    portable
}

/// The files as the user's own grants show them.
fn users_view(services: &Arc<Services>, project: &Project) -> View {
    let grants = Grants::new(Arc::clone(&project.scope), project.config.allow.clone(), &[]);
    View::new(services, grants, None, Path::new(SCRATCH).join("none"), &project.config.limits)
}

/// Marks a run's processes by its workspace, so that a resume finds those that a kill left behind.
pub fn supervisor(workspace: &Path) -> Supervisor {
    Supervisor::new(Digest::of(workspace.as_os_str().as_encoded_bytes()).short(32))
}

fn reserved_names(plan: &Plan, casts: &[Cast]) -> HashSet<String> {
    let mut names = HashSet::new();
    for (task, cast) in plan.tasks.iter().zip(casts) {
        let (id, extension) = (task.id.to_lowercase(), cast.extension.to_lowercase());
        match task.foreach {
            Some(_) => names.extend([format!("{id}/"), format!("{id}/*.{extension}")]),
            None => names.extend([format!("{id}.{extension}")]),
        }
    }
    names
}

fn record_start(
    services: &Services,
    plan: &Plan,
    text: String,
    file: Option<&Path>,
    amendments: &[Entry],
    pid: Option<u32>,
) -> Result<(), crate::halt::Stop> {
    let (project, workspace) = (&services.project, services.workspace.path());
    let project_root = match workspace.strip_prefix(project) {
        Ok(inside) => inside.iter().map(|_| "..").collect(),
        Err(_) => project.clone(),
    };
    let mut flags = services.flags.clone();
    if let Value::Object(inputs) =
        services.portable.encode(std::mem::take(&mut flags.inputs).into())
    {
        flags.inputs = inputs;
    }
    services.record(&Entry::Started(Box::new(Started {
        journal_version: journal::VERSION,
        planbox_version: env!("CARGO_PKG_VERSION").to_owned(),
        at: Timestamp::now(),
        pid,
        plan_name: plan.name.clone(),
        project_root,
        plan_path: file.map(|file| paths::shorten(file, project).to_owned()),
        plan: services.store(text.into())?,
        tasks: plan.ids().map(str::to_owned).collect(),
        flags,
    })))?;
    amendments.iter().try_for_each(|entry| services.record(entry).map(drop))?;
    services.flush()
}

/// The ending of a plan that the checks refused.
fn refused(plan: &Plan, problems: &[Problem]) -> Finished {
    let skipped = || TaskReport {
        status: Status::Skipped,
        reason: Some("the plan was refused".to_owned()),
        ..TaskReport::default()
    };
    Finished {
        status: PlanStatus::Aborted,
        reason: problems
            .iter()
            .find(|problem| problem.is_error())
            .map(|first| format!("{}: {}", first.code, first.message)),
        tasks: plan.ids().map(|id| (id.to_owned(), skipped())).collect(),
        reporting_errors: Vec::new(),
        stop: None,
    }
}
