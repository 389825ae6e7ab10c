//! One launch of a run: from a checked plan to its report.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use jiff::Timestamp;

use super::branch::{self, OnBranch};
use super::budget::Budget;
use super::conclusion::{Conclusion, Heading, Values, conclude};
use super::driver::drive;
use super::resolve::Unresolved;
use super::running_plan::{Finished, RunningPlan};
use super::slots::Slots;
use super::start::{amend, record_start, settle};
use super::state::{Gathered, Mode, Run};
use super::task_end::skipped;
use super::work_tree::WorkTree;
use super::workers::Fleet;
use super::workplace::{Route, Workplace, direct};
use crate::answers::Answers;
use crate::attempt::Worker;
use crate::capability::View;
use crate::check::{self, CALL_TASK, Checked, TaskPlugins};
use crate::event::{Event, Observer, Silent};
use crate::grant::Grants;
use crate::halt::Halt;
use crate::history::History;
use crate::ids::Skip;
use crate::journal::{self, Answered, Flags, Journal, Record};
use crate::landing::Target;
use crate::plan::{Plan, Problem, Task};
use crate::project::{Machine, Project, own_runs};
use crate::recover::replay;
use crate::recover::reuse::Reused;
use crate::report::{self, PlanStatus, TaskReport};
use crate::trace::Tracer;
use crate::tree::Tree;
use crate::workspace::Activity;
use crate::workspace::{Claims, Workspace};

/// How much cheap work a power cut may lose.
const SYNC_INTERVAL: Duration = Duration::from_millis(500);
/// How long it may take until another process can see what a run has done.
const SHOW_INTERVAL: Duration = Duration::from_millis(125);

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

    pub async fn run(self, checked: Checked) -> anyhow::Result<Conclusion> {
        let Checked { plan, text, file, project, plugins, problems, reused, needs } = checked;
        let Self { machine, mut flags, workspace, intent, observer, halt, route } = self;
        flags.reuse = reused.as_ref().map(|reused| reused.path.clone());
        // The workspaces of the other intents are thrown away.
        let is_kept = matches!(intent, Intent::Run | Intent::Resume(..));
        let (mode, history, answers) = match intent {
            Intent::Run | Intent::Import => (Mode::Live, None, Vec::new()),
            Intent::Resume(history, answers) => (Mode::Live, Some(history), answers),
            Intent::Forecast => (Mode::Forecast, None, Vec::new()),
            Intent::Replay(history) => (Mode::Replay, Some(history), Vec::new()),
        };
        let (workspace, work_tree) = (Arc::new(workspace), WorkTree::of(machine, &project));
        let (mut host, mut on_branch) = (project.host(machine, &workspace), None);
        let workers =
            project.config.workers.as_ref().filter(|_| is_kept && !needs.labels.is_empty());
        let on_workers = workers.map_or(0, |it| flags.jobs.unwrap_or(it.jobs).get());
        let told = (Arc::clone(&halt), Arc::clone(&observer));
        let fleet = workers.map(|it| Fleet::new(it, machine, on_workers, history.as_ref(), told));
        if let Some(plugins) = plugins.as_ref().filter(|_| is_kept) {
            let tasks = plan.tasks.iter().zip(plugins).filter(|(task, _)| flags.selects(&task.id));
            let claimed = async {
                // A resume or a reuse may need no worker, and finds out when it does.
                if let Some(fleet) = fleet
                    .as_ref()
                    .filter(|_| history.is_none() && reused.is_none() && flags.only.is_empty())
                {
                    fleet.check(&needs.labels).await?;
                }
                claim(&host.tree, &work_tree, &project, &flags, tasks.collect(), history.as_ref())
                    .await
            };
            let claimed = claimed.await;
            if claimed.is_err() && history.is_none() {
                host.tree.remove_copies(false).await;
                workspace.discard();
            }
            on_branch = claimed?;
        }
        if is_kept {
            own_runs::remember(machine, workspace.path(), &project.root, &flags);
        }
        // Remove a cancel request left from an earlier launch.
        workspace.take_cancel();

        let has_lost_copy = on_branch.as_ref().is_some_and(|it| !it.is_kept);
        let branch = on_branch.map(|OnBranch { tree, branch, .. }| {
            host = host.in_tree(tree);
            branch
        });
        let continued = history.as_ref().filter(|_| mode == Mode::Live);
        let journal = open_journal(&workspace, history.as_ref(), continued.is_some())?;
        let (host, spent) = (Arc::new(host), continued.map(|it| it.spent).unwrap_or_default());
        let record =
            Arc::new(Record { workspace, journal, portable: Arc::clone(&host.portable), halt });
        let workplace = Workplace {
            executor: route(Worker {
                host: Arc::clone(&host),
                plugins: Arc::clone(&project.plugins),
            }),
            target: Target::new(
                host.tree.clone(),
                branch.is_some().then(branch::owner),
                branch,
                Arc::clone(&record),
            ),
            host,
            owner: None,
            remote: None,
        };
        let launched_at = Timestamp::now();
        let answers_from_others = is_kept.then(|| Answers {
            state: machine.user.state.clone(),
            workspace: record.workspace.path().to_owned(),
            launched_at,
        });
        let tracer = is_kept.then(|| Tracer::start(&machine.environment, &observer)).flatten();
        let mut run = Run {
            launched_at,
            answers: answers_from_others,
            observer: tracer.clone().map_or(observer, |tracer| tracer),
            tracer,
            workplace: workplace.into(),
            budget: Budget::new(flags.budget_tokens, flags.budget_usd, spent),
            slots: Slots::new(
                flags.jobs.map_or(project.config.jobs, usize::from),
                on_workers,
                project.config.limits.child_depth,
            ),
            fleet,
            claims: Claims::new(history.is_some()),
            gathered: Gathered::default(),
            is_imported: file.as_deref().is_some_and(check::is_markdown),
            reused: reused.map(Reused::new),
            project,
            flags,
            mode,
            record,
            route,
            history,
            work_tree,
        };
        for (task, plugins) in plan.tasks.iter().zip(plugins.iter().flatten()) {
            run.claims.reserve(&task.id, &plugins.extension, task.foreach.is_some());
        }
        let view = users_view(&run);
        view.hide_granted_secrets();
        let mut amendments = Vec::new();
        if is_kept {
            amendments = settle(&mut run, has_lost_copy).await?;
            amendments.extend(amend(&mut run, machine, &view, answers)?);
        }
        // A fault of the disk has paused the run, and the report says so if it can be written.
        _ = record_start(&run, machine, (&plan, text), file.as_deref(), &amendments);
        // Once this run has signed, only the journal knows that another came between.
        if amendments.is_empty() || run.record.sync().await.is_ok() {
            run.work_tree.sign(run.record.workspace.path(), &*run.observer);
        }

        let heading = Heading {
            name: plan.name.clone(),
            version: plan.version,
            problems,
            started_at: run.history.as_ref().map_or_else(report::now, |it| it.first_started_at),
            is_call: file.is_none() && plan.ids().eq([CALL_TASK]),
        };
        let Some(plugins) = plugins else {
            return Ok(conclude(
                &run,
                &heading,
                refused(&plan, &heading.problems),
                Values::default(),
            ));
        };
        let run = Arc::new(run);
        let (finished, values) = run_plan(&run, plan, plugins).await?;
        if is_kept {
            _ = run.gathered.used_files.record(run.recovery(), &view, run.history.as_ref());
        }
        let conclusion = conclude(&run, &heading, finished, values);
        run.workplace.host.tree.remove_copies(conclusion.status == PlanStatus::Paused).await;
        if let Some(tracer) = &run.tracer {
            tracer.finish().await;
        }
        Ok(conclusion)
    }
}

/// Takes or makes what the run will work in. So what would fail there fails before any task.
async fn claim(
    tree: &Tree,
    work_tree: &WorkTree,
    project: &Project,
    flags: &Flags,
    tasks: Vec<(&Task, &TaskPlugins)>,
    history: Option<&History>,
) -> anyhow::Result<Option<OnBranch>> {
    if let Some(name) = &flags.branch {
        return branch::open(tree, name, history).await.map(Some);
    }
    if tasks.iter().flat_map(|(task, _)| task.with_inner()).any(|task| task.is_isolated) {
        let settled = tree.with(|place| place.pool.project.require_settled()).await;
        settled.context("cannot isolate tasks")?;
    }
    // `validate` only looks, and may be called by a run that holds the work tree.
    if !flags.only_own_validators {
        work_tree.take_if_needed(project, tasks, history).await?;
    }
    Ok(None)
}

fn open_journal(
    workspace: &Workspace,
    history: Option<&History>,
    is_continued: bool,
) -> anyhow::Result<Journal> {
    // A replay writes a new file, but numbers its lines after the recorded ones.
    let end = history.map(|history| history.end).unwrap_or_default();
    let end = journal::End { bytes: if is_continued { end.bytes } else { 0 }, ..end };
    let unwritable = || format!("cannot write to {}", workspace.path().display());
    let journal = Journal::open(workspace, end).with_context(unwritable)?;
    history.filter(|_| is_continued).map(|it| journal.blobs.adopt(&it.blobs)).transpose()?;
    Ok(journal)
}

async fn run_plan(
    run: &Arc<Run>,
    plan: Plan,
    plugins: Vec<TaskPlugins>,
) -> anyhow::Result<(Finished, Values)> {
    let (record, tasks) = (&run.record, plan.tasks.len());
    let workspace = record.workspace.path().to_owned();
    run.observer.observe(Event::Started { plan: plan.name.clone(), workspace, tasks });
    if let Some(history) = run.history.as_ref().filter(|_| !run.is_replay()) {
        // A fault of the disk has paused the run.
        _ = run.gathered.old_outputs.gather(run.recovery(), history, &plan);
    }

    let (running, lane) =
        RunningPlan::new(Arc::clone(run), (plan.into(), plugins.into()), None, drive);
    // On a worker thread, where it hands work to instances without waking another.
    let driver = tokio::spawn(drive(Arc::clone(&running), lane));
    let finished = tokio::select! {
    finished = driver => finished,
    never = keep_syncing(record) => match never {},
    never = keep_showing(run) => match never {},
    };
    Activity::remove(&record.workspace);
    let mut finished = finished?;
    let outputs = outputs(&running, &mut finished).await;
    // After any other pause, a resume may still want them.
    if let Some(fleet) = run
        .fleet
        .as_ref()
        .filter(|_| finished.status != PlanStatus::Paused || record.halt.is_interrupted())
    {
        fleet.cancel_left_open().await;
    }
    run.workplace.target.idle().await;
    run.workplace.host.tree.close().await;
    if let Some(what) = record.halt.bug() {
        _ = record.sync().await;
        bail!("planbox has a bug: {what}. Please report it. Finished work is kept for a resume");
    }
    if let Some(history) = run.history.as_ref().filter(|_| run.is_replay()) {
        replay::plan_differences(history, &running.plan).into_iter().for_each(|it| run.find(it));
    }
    let last = running.plan.last_task().and_then(|last| running.output_of(last));
    Ok((finished, Values { last, outputs }))
}

async fn keep_syncing(record: &Arc<Record>) -> Infallible {
    loop {
        tokio::time::sleep(SYNC_INTERVAL).await;
        // A fault of the disk has paused the run.
        _ = record.sync().await;
    }
}

/// Also looks for a request to cancel.
async fn keep_showing(Run { record, gathered, .. }: &Run) -> Infallible {
    loop {
        tokio::time::sleep(SHOW_INTERVAL).await;
        if record.workspace.take_cancel() {
            record.halt.interrupt();
        }
        _ = record.flush();
        gathered.activity.write(&record.workspace);
    }
}

/// The plan's `outputs`. A run that cannot give them has not completed.
async fn outputs(running: &Arc<RunningPlan>, finished: &mut Finished) -> Option<serde_json::Value> {
    let has_ended = matches!(finished.status, PlanStatus::Completed | PlanStatus::Partial);
    running.plan.outputs.as_ref().filter(|_| has_ended && running.run.mode == Mode::Live)?;
    match running.closing().await.value().await {
        Ok((outputs, _)) => return Some(running.run.record.portable.mask_all(outputs)),
        Err(_) if finished.status == PlanStatus::Partial => {}
        Err(Unresolved::Ref(why)) => {
            (finished.status, finished.reason) =
                (PlanStatus::Failed, Some(format!("`outputs`: {why}")));
        }
        Err(Unresolved::Stop(stop)) => {
            running.run.record.halt.raise(stop);
            finished.status = PlanStatus::Paused;
        }
    }
    None
}

/// The files as the user's own grants show them.
fn users_view(Run { project, workplace, .. }: &Run) -> View {
    let given = Grants::new(Arc::clone(&project.scope), project.config.allow.clone(), &[]);
    View::without_scratch(
        &workplace.host,
        workplace.host.tree.grants(given.permissions()),
        None,
        &project.config.limits,
    )
}

/// The ending of a plan that the checks refused.
fn refused(plan: &Plan, problems: &[Problem]) -> Finished {
    let (status, reason, skip_cause) = skipped(&Skip::PlanRefused);
    let task = TaskReport { status, reason, skip_cause, ..TaskReport::default() };
    let first = problems.iter().find(|problem| problem.is_error());
    Finished {
        status: PlanStatus::Aborted,
        reason: first.map(|first| format!("{}: {}", first.code, first.message)),
        tasks: plan.ids().map(|id| (id.to_owned(), task.clone())).collect(),
        reporting_errors: Vec::new(),
        usage: Default::default(),
        aborted_by: None,
        stop: None,
    }
}
