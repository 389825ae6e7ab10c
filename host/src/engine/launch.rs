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
use super::{CALL_TASK, Checked, Machine, Project, Purpose, Request, check, vouch};
use crate::capability::{Budget, Guard, Services};
use crate::digest::Digest;
use crate::event::{Audience, Event};
use crate::grant::Grant;
use crate::halt::Halt;
use crate::paths;
use crate::plan::{Mode, Plan, Problem};
use crate::subprocess::Supervisor;
use crate::workspace::history::History;
use crate::workspace::journal::{
    self, Answered, Entry, Flags, Journal, Portable, Secrecy, Started,
};
use crate::workspace::report::{self, PlanStatus, Status, TaskReport};
use crate::workspace::{Workspace, runs};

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
        let answers = if let Intent::Resume(_, answers) = &self.intent {
            answers.clone()
        } else {
            Vec::new()
        };
        if matches!(self.intent, Intent::Run | Intent::Resume(..)) {
            vouch::leave(self.machine, self.workspace.path(), &project.root, &self.flags);
        }
        let pid = self.machine.owns_process.then(std::process::id);
        // One that is still meant will be asked again.
        self.workspace.take_cancel();
        let services = Arc::new(self.services(&project, &plan, casts.as_deref())?);
        let started_at =
            services.history.as_ref().map_or_else(report::now, |history| history.first_started_at);
        // A fault of the disk has paused the run, and the report says so if it can be written.
        _ = record_start(&services, &plan, text, file.as_deref(), answers, pid);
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
        let run = Run { leftovers, is_forecast, ..Run::new(Arc::clone(&services), project, donor) };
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
        let mut findings = stage.run.findings.take();
        findings.extend(super::replay::plan_differences(&stage));
        findings.sort_by_key(|finding| finding.line);
        Ok(Conclusion { findings, ..summary.conclude(finished?, stage.output_of(last_task)) })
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
            Intent::Replay(history) => Some(history),
            Intent::Resume(mut history, answers) => {
                answers.into_iter().for_each(|answer| history.take_answer(answer));
                Some(history)
            }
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
        let spent = history
            .as_ref()
            .filter(|_| !replaying)
            .map(|history| history.spent)
            .unwrap_or_default();
        Ok(Services {
            project: project.root.clone(),
            journal: Journal::open(&workspace, end)
                .with_context(|| format!("cannot write to {}", workspace.path().display()))?,
            budget: Budget::new(flags.budget_tokens, flags.budget_usd, spent),
            supervisor: supervisor(workspace.path()),
            environment: machine.environment.clone(),
            models: Arc::clone(&project.models),
            http: Default::default(),
            questions: Default::default(),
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
    let portable = Portable::new(project, workspace);
    let names = allow
        .iter()
        .filter_map(|grant| if let Grant::Env(name) = grant { Some(name) } else { None });
    for (name, value) in names.filter_map(|name| machine.environment.get_key_value(name)) {
        portable.hide(name, value, Secrecy::Variable);
    }
    portable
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
    answers: Vec<Answered>,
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
    answers
        .into_iter()
        .try_for_each(|answer| services.record(&Entry::Answered(answer)).map(drop))?;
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
