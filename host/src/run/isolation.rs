//! The life of an isolated instance's copy: from making it to leaving it.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;

use super::instance::LiveInstance;
use super::job::Job;
use super::prepare::prepare_again;
use super::recheck;
use super::resolve::Unresolved;
use super::workplace::{Owner, Remote, Workplace};
use crate::attempt::Worker;
use crate::digest::Digest;
use crate::halt::Stop;
use crate::history::{History, PastInstance};
use crate::journal::{Changes, Entry};
use crate::landing::{Conflict, Target, Turn};
use crate::text;
use crate::tree::{self, Place, PrivateCopy, Tree, changes, merge};

#[derive(Default)]
pub struct Isolation {
    /// What the copy held when the latest attempt's skill ended.
    pub changes: Option<Box<Changes>>,
    /// What an earlier launch left, for the first attempt to go on from.
    pub kept: Option<Box<Changes>>,
    /// The rules that the tasks within it had passed there.
    pub kept_rules: Vec<Value>,
    /// Whether the next attempt needs a new copy, whatever its policy says.
    pub is_damaged: bool,
    /// Those that the plan gives, and that a new copy therefore keeps.
    given_baselines: Option<Vec<Option<String>>>,
    pub conflict: Option<Box<Conflict>>,
    pub turn: Option<Box<Turn>>,
    /// Among the instances that are with workers.
    place: Option<OwnedSemaphorePermit>,
}

/// Makes sure that the instance has a copy, and a new one if it is to be `fresh`. Gives why not.
pub async fn enter(live: &mut LiveInstance<'_>, fresh: bool) -> Result<Result<(), String>, Stop> {
    let (job, target) = (live.job, &live.job.plan.workplace().target);
    let (record, instance) = (&job.run().record, live.results.line()?);
    let is_damaged = std::mem::take(&mut live.isolation.is_damaged);
    if job.copy.lock().is_some() && !fresh && !is_damaged {
        return Ok(Ok(()));
    }
    release(job);
    let is_outermost = job.task().runs_on.is_some() && job.plan.workplace().remote.is_none();
    if let Some(fleet) =
        job.run().fleet.as_ref().filter(|_| is_outermost && live.isolation.place.is_none())
    {
        let place = record.halt.unless_paused(Arc::clone(&fleet.places).acquire_owned());
        live.isolation.place = job.wait_for(place).await?.ok();
    }
    if let Some(conflict) = live.isolation.conflict.take() {
        live.isolation.turn = None;
        let turn = job.wait_for(record.halt.unless_paused(target.turns.take(*conflict))).await?;
        live.isolation.turn = Some(turn.into());
    }
    let tree = match make_copy(job).await? {
        Ok(tree) => tree,
        Err(why) => return Ok(Err(why)),
    };
    let copy = Digest::random();
    record.or_pause(tree.copy().map_or(Ok(()), |made| made.set_owner(Some(copy))))?;
    let since = record.append(&Entry::Copied { instance, copy })?;
    let mut child_rules = std::mem::take(&mut live.isolation.kept_rules);
    // Only a first attempt gets the changes that its earlier rounds have made.
    if !live.results.ended.report.attempts.is_empty() {
        (live.rounds.list, child_rules) = Default::default();
    }
    let has_kept_changes = live.isolation.kept.is_some();
    let owner = Owner { instance, since, has_kept_changes, child_rules: child_rules.into() };
    move_in(live, tree, copy, owner).await
}

/// A copy of the job's workplace as it is, or why there can be none.
pub async fn make_copy(job: &Job) -> Result<Result<Tree, String>, Stop> {
    let Workplace { host, target, .. } = &**job.plan.workplace();
    let pass = target.gate.hold_writers();
    if !pass.is_alone() {
        job.wait_for(pass.alone()).await;
    }
    let copy = host.tree.with(Place::copy).await;
    drop(pass);
    let tree = async {
        let tree = tree_of(job, copy?);
        tree.set_up().await.map(|()| tree)
    };
    let tree = tokio::select! {
        tree = tree => tree,
        () = job.run().record.halt.interrupted() => return Err(Stop::interrupted()),
    };
    match tree {
        Ok(tree) => Ok(Ok(tree)),
        Err(error) => Ok(Err(format!(
            "cannot make its copy of the project: {}",
            tree::unless_disk_full(&error)?
        ))),
    }
}

fn tree_of(job: &Job, copy: PrivateCopy) -> Tree {
    let tree = job.plan.workplace().host.tree.in_copy(copy);
    if job.label().is_some() { tree.without_setup() } else { tree }
}

/// From now on the instance works in `tree`, whose owner is `copy`.
pub async fn move_in(
    live: &mut LiveInstance<'_>,
    tree: Tree,
    copy: Digest,
    owner: Owner,
) -> Result<Result<(), String>, Stop> {
    let (job, run) = (live.job, live.job.run());
    let outer = &job.plan.workplace().host;
    let has_own_path = tree.root() != outer.tree.root();
    let target = Target::new(tree.clone(), Some(copy), None, Arc::clone(&run.record));
    let host = Arc::new(outer.in_tree(tree));
    let executor =
        (run.route)(Worker { host: Arc::clone(&host), plugins: Arc::clone(&run.project.plugins) });
    let remote = job.label().map(|label| Remote { label: label.clone(), turn: Default::default() });
    *job.copy.lock() =
        Some(Workplace { host, executor, target, owner: Some(owner), remote }.into());
    live.isolation.changes = None;

    let rules = &mut live.prepared.rules;
    let given = live
        .isolation
        .given_baselines
        .get_or_insert_with(|| rules.iter().map(|it| it.baseline.clone()).collect());
    rules.iter_mut().zip(given.iter()).for_each(|(rule, given)| rule.baseline.clone_from(given));
    if has_own_path {
        live.prepared = match prepare_again(job, &live.results.path, live.item).await {
            Ok(prepared) => prepared,
            Err(Unresolved::Stop(stop)) => return Err(stop),
            Err(Unresolved::Ref(why)) => return Ok(Err(why)),
        };
    }
    Ok(Ok(()))
}

/// Takes over the copy of an unfinished instance, or gives why it must begin afresh.
pub async fn take_over(
    live: &mut LiveInstance<'_>,
    history: &History,
    past: &PastInstance,
) -> Result<Result<(), String>, Stop> {
    let (job, outer) = (live.job, &live.job.plan.workplace().host.tree);
    let (since, copy) = match (past.copy(), job.is_isolated()) {
        (Some(copy), true) => copy,
        (None, is_isolated) if !is_isolated || past.attempts.is_empty() => return Ok(Ok(())),
        _ => return Ok(Err("it had begun with no copy, or is no longer isolated".to_owned())),
    };
    let interrupted = past
        .attempts
        .last()
        .filter(|it| it.line > since && it.ended.as_ref().is_none_or(|it| it.next.is_none()));
    let end = interrupted.and_then(|attempt| Some(attempt.changes.as_ref()?.end.clone()));
    let find = move |place: &Place| {
        let kept = PrivateCopy::kept_for(&place.pool, copy);
        // Validators and rechecks may have written there since.
        Ok(kept.filter(|kept| end.is_none_or(|end| kept.check_out(&end).is_ok())))
    };
    let Ok(Some(kept)) = outer.with(find).await else {
        return Ok(Err("its copy is lost or damaged".to_owned()));
    };
    let owner = Owner {
        instance: past.line,
        since,
        has_kept_changes: live.isolation.kept.is_some(),
        child_rules: recheck::recorded_child_rules(job, history, past)?.into(),
    };
    let moved = move_in(live, tree_of(job, kept), copy, owner).await?;
    live.results.ended.report.changes =
        live.isolation.kept.as_ref().map(|it| it.summary.clone().into());
    Ok(moved)
}

/// Puts the changes that an earlier try at the instance left into its new copy.
pub async fn go_on_from_kept(live: &mut LiveInstance<'_>) -> Result<(), Stop> {
    // A group's changes go with the record of the tasks that made them.
    let can_go_on = live.job.task().body.is_none() || !live.rounds.list.is_empty();
    let Some(kept) = live.isolation.kept.take().filter(|_| can_go_on) else { return Ok(()) };
    let (workspace, tree) =
        (Arc::clone(&live.job.run().record.workspace), live.job.workplace().host.tree.clone());
    let patch = kept
        .summary
        .patch_path
        .as_ref()
        .map(|it| format!("; they are in {}", it.display()))
        .unwrap_or_default();
    let merged = tree.with(move |place| {
        changes::load(&place.folder().store, &workspace, &kept)?;
        let merged = merge::merge(&place.pool.project, &place.own_copy()?.start.snapshot, &kept)?;
        merged.map_err(|files| {
            anyhow::anyhow!(
                "they conflict in {}",
                text::quoted(files.iter().map(|it| it.display().to_string()))
            )
        })
    });
    if let Err(error) = async { tree.check_out(merged.await?.snapshot).await }.await {
        let why = tree::unless_disk_full(&error)?;
        live.open_attempt()?
            .concern(format!("it could not go on from its earlier changes: {why}{patch}"));
        live.rounds.start_again(live.job);
    }
    Ok(())
}

/// For an attempt that follows in the same copy.
pub async fn undo_validators(live: &mut LiveInstance<'_>) -> Result<(), Stop> {
    let Some(changes) = live.isolation.changes.take() else { return Ok(()) };
    let undo = move |place: &Place| place.own_copy()?.check_out(&changes.end);
    if let Err(error) = live.job.workplace().host.tree.with(undo).await {
        let why = tree::unless_disk_full(&error)?;
        live.open_attempt()?.concern(format!("the next attempt starts in a new copy: {why}"));
        live.isolation.is_damaged = true;
    }
    Ok(())
}

/// Once the instance has ended.
pub fn leave(live: &mut LiveInstance<'_>) {
    release(live.job);
    live.isolation = Isolation::default();
}

fn release(job: &Job) {
    let workplace = job.copy.lock().take();
    // One that keeps its owner is only removed later, with the run's others.
    workplace.iter().flat_map(|it| it.host.tree.copy()).for_each(|copy| _ = copy.set_owner(None));
}
