//! One launch of a run: from a checked plan to its report.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use serde_json::Value;

use super::budget::Budget;
use super::conclusion::{Conclusion, Heading, conclude};
use super::driver::drive;
use super::running_plan::{Finished, RunningPlan};
use super::slots::Slots;
use super::start::{amend, record_start};
use super::state::{Gathered, Mode, Run};
use super::task_end::skipped;
use super::work_tree::WorkTree;
use crate::attempt::{Executor, Worker};
use crate::capability::{Host, View};
use crate::check::{self, CALL_TASK, Checked, TaskPlugins};
use crate::event::{Event, Observer, Silent};
use crate::grant::Grants;
use crate::halt::Halt;
use crate::history::History;
use crate::ids::SkipCause;
use crate::journal::{self, Answered, Flags, Journal, Record};
use crate::plan::{Plan, Problem};
use crate::project::{Machine, Project, own_runs};
use crate::recover::replay;
use crate::recover::reuse::Reused;
use crate::report::{self, PlanStatus, TaskReport};
use crate::workspace::{Claims, Workspace};

/// How much cheap work a power cut may lose.
const SYNC_INTERVAL: Duration = Duration::from_millis(500);

/// How requests reach a worker.
pub type Route = fn(Worker) -> Arc<dyn Executor>;

pub fn direct(worker: Worker) -> Arc<dyn Executor> {
    Arc::new(worker)
}

/// What a launch starts from, besides its plan.
pub struct Launch<'a> {
    pub machine: &'a Machine,
    pub flags: Flags,
    pub workspace: Workspace,
    pub intent: Intent,
    pub observer: Arc<dyn Observer>,
    pub halt: Arc<Halt>,
    pub route: Route,
}

pub enum Intent {
    Run,
    Resume(History, Vec<Answered>),
    /// Finds out what `--reuse` would leave to run, and runs none of it.
    Forecast,
    /// Runs the skill that makes a plan from a document.
    Import,
    Replay(History),
}

impl<'a> Launch<'a> {
    /// For work on the side, which nobody watches or stops.
    pub fn unobserved(
        machine: &'a Machine,
        flags: Flags,
        workspace: Workspace,
        intent: Intent,
    ) -> Self {
        let (observer, halt) = (Arc::new(Silent), Arc::default());
        Self { machine, flags, workspace, intent, observer, halt, route: direct }
    }

    pub async fn run(mut self, checked: Checked) -> anyhow::Result<Conclusion> {
        let Checked { plan, text, file, project, plugins, problems, reused, .. } = checked;
        let (machine, selected) = (self.machine, plugins.as_deref().unwrap_or_default());
        self.flags.reuse = reused.as_ref().map(|reused| reused.path.clone());
        let work_tree = WorkTree::of(machine, &project);
        if let Err(refusal) = self.take(&work_tree, &project, &plan, selected).await {
            if matches!(self.intent, Intent::Run) {
                self.workspace.discard();
            }
            return Err(refusal);
        }
        // The workspaces of the other intents are thrown away.
        let (is_kept, answers) = match &mut self.intent {
            Intent::Run => (true, Vec::new()),
            Intent::Resume(_, answers) => (true, std::mem::take(answers)),
            Intent::Forecast | Intent::Import | Intent::Replay(_) => (false, Vec::new()),
        };
        if is_kept {
            own_runs::remember(machine, self.workspace.path(), &project.root, &self.flags);
        }
        // Whoever asked an earlier launch to stop asks again if they still mean it.
        self.workspace.take_cancel();

        let mut run = self.assemble(project, work_tree, reused.map(Reused::new))?;
        run.is_imported = file.as_deref().is_some_and(check::is_markdown);
        for (task, plugins) in plan.tasks.iter().zip(selected) {
            run.claims.reserve(&task.id, &plugins.extension, task.foreach.is_some());
        }
        let view = users_view(&run);
        view.hide_granted_secrets();
        let amendments =
            if is_kept { amend(&mut run, machine, &view, answers)? } else { Vec::new() };
        // A fault of the disk has paused the run, and the report says so if it can be written.
        _ = record_start(&run, machine, (&plan, text), file.as_deref(), &amendments);
        // Once this run has signed, only the journal knows that another came between.
        if amendments.is_empty() || run.record.sync().await.is_ok() {
            run.work_tree.sign(run.record.workspace.path(), &*run.observer);
        }

        let heading = Heading {
            name: plan.name.clone(),
            problems,
            started_at: run.history.as_ref().map_or_else(report::now, |it| it.first_started_at),
            is_call: file.is_none() && plan.ids().eq([CALL_TASK]),
        };
        let Some(plugins) = plugins else {
            return Ok(conclude(&run, &heading, refused(&plan, &heading.problems), None));
        };
        let run = Arc::new(run);
        let (finished, last_output) = run_plan(&run, plan, plugins).await?;
        if is_kept {
            _ = run.gathered.used_files.record(run.recovery(), &view, run.history.as_ref());
        }
        Ok(conclude(&run, &heading, finished, last_output))
    }

    /// Takes the work tree, if this launch will run a plugin that needs it to itself.
    async fn take(
        &self,
        work_tree: &WorkTree,
        project: &Project,
        plan: &Plan,
        plugins: &[TaskPlugins],
    ) -> anyhow::Result<()> {
        let history = match &self.intent {
            // `validate` only looks, and may be called by a run that holds the work tree.
            Intent::Run if !self.flags.only_own_validators => None,
            Intent::Resume(history, _) => Some(history),
            _ => return Ok(()),
        };
        let selected = plan.ids().zip(plugins).filter(|(id, _)| self.flags.selects(id));
        let selected: Vec<_> = selected.map(|(_, plugins)| plugins).collect();
        work_tree.take_if_needed(project, &selected, history).await
    }

    fn assemble(
        self,
        project: Project,
        work_tree: WorkTree,
        reused: Option<Reused>,
    ) -> anyhow::Result<Run> {
        let Self { machine, flags, workspace, intent, observer, halt, route } = self;
        let (mode, history) = match intent {
            Intent::Run | Intent::Import => (Mode::Live, None),
            Intent::Resume(history, _) => (Mode::Live, Some(history)),
            Intent::Forecast => (Mode::Forecast, None),
            Intent::Replay(history) => (Mode::Replay, Some(history)),
        };
        let continued = history.as_ref().filter(|_| mode == Mode::Live);
        // A replay writes a new file, but numbers its lines after the recorded ones.
        let end = history.as_ref().map(|history| history.end).unwrap_or_default();
        let end = journal::End { bytes: continued.map_or(0, |_| end.bytes), ..end };
        let unwritable = || format!("cannot write to {}", workspace.path().display());
        let journal = Journal::open(&workspace, end).with_context(unwritable)?;
        continued.map(|history| journal.blobs.adopt(&history.blobs)).transpose()?;

        let workspace = Arc::new(workspace);
        let host: Arc<Host> = project.host(machine, &workspace).into();
        let spent = continued.map(|history| history.spent).unwrap_or_default();
        let jobs = flags.jobs.map_or(project.config.jobs, usize::from);
        Ok(Run {
            record: Record { workspace, journal, portable: Arc::clone(&host.portable), halt }
                .into(),
            executor: route(Worker {
                host: Arc::clone(&host),
                plugins: Arc::clone(&project.plugins),
            }),
            budget: Budget::new(flags.budget_tokens, flags.budget_usd, spent),
            slots: Slots::new(jobs, project.config.limits.child_depth),
            claims: Claims::new(history.is_some()),
            gathered: Gathered::default(),
            is_imported: false,
            project,
            flags,
            mode,
            observer,
            host,
            history,
            reused,
            work_tree,
        })
    }
}

/// Gives how the plan ended, and its last task's output.
async fn run_plan(
    run: &Arc<Run>,
    plan: Plan,
    plugins: Vec<TaskPlugins>,
) -> anyhow::Result<(Finished, Option<Value>)> {
    let (record, tasks) = (&run.record, plan.tasks.len());
    let workspace = record.workspace.path().to_owned();
    run.observer.observe(Event::Started { plan: plan.name.clone(), workspace, tasks });
    if let Some(history) = run.history.as_ref().filter(|_| !run.is_replay()) {
        // A fault of the disk has paused the run.
        _ = run.gathered.old_outputs.gather(run.recovery(), history, &plan);
    }

    let (running, lane) = RunningPlan::new(Arc::clone(run), (plan, plugins), None, drive);
    // On a worker thread, where it hands work to instances without waking another.
    let mut driver = tokio::spawn(drive(Arc::clone(&running), lane));
    let finished = loop {
        match tokio::time::timeout(SYNC_INTERVAL, &mut driver).await {
            Ok(finished) => break finished,
            Err(_) if record.workspace.take_cancel() => record.halt.interrupt(),
            Err(_) => _ = record.sync().await,
        }
    };
    run.host.tree.close().await;
    if let Some(what) = record.halt.bug() {
        _ = record.sync().await;
        bail!("planbox has a bug: {what}. Please report it. Finished work is kept for a resume");
    }
    if let Some(history) = run.history.as_ref().filter(|_| run.is_replay()) {
        replay::plan_differences(history, &running.plan).into_iter().for_each(|it| run.find(it));
    }
    Ok((finished?, running.output_of(tasks.saturating_sub(1))))
}

/// The files as the user's own grants show them.
fn users_view(Run { project, host, .. }: &Run) -> View {
    let grants = Grants::new(Arc::clone(&project.scope), project.config.allow.clone(), &[]);
    View::without_scratch(host, grants, None, &project.config.limits)
}

/// The ending of a plan that the checks refused.
fn refused(plan: &Plan, problems: &[Problem]) -> Finished {
    let (status, reason) = skipped(&SkipCause::PlanRefused);
    let task = TaskReport { status, reason, ..TaskReport::default() };
    let first = problems.iter().find(|problem| problem.is_error());
    Finished {
        status: PlanStatus::Aborted,
        reason: first.map(|first| format!("{}: {}", first.code, first.message)),
        tasks: plan.ids().map(|id| (id.to_owned(), task.clone())).collect(),
        reporting_errors: Vec::new(),
        stop: None,
    }
}
