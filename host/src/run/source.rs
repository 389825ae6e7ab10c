//! Where an instance's results come from: an earlier launch, the run that is reused, or a worker.

use super::expand::Expansion;
use super::instance::LiveInstance;
use super::prepare::prepare;
use super::results::Results;
use super::state::{Mode, Run};
use super::{accept, isolation, replay};
use crate::event::Event;
use crate::halt::{PauseReason, Stop};
use crate::history::{History, PastInstance};
use crate::ids::SkipCause;
use crate::instance;
use crate::journal::{InstanceEnded, InstanceStarted, Line};
use crate::recover::copy::Copier;
use crate::recover::resume::{self, Resumed};
use crate::recover::reuse::{self, Reused};
use crate::recover::{Artefacts, Finding, Present, watch};
use crate::report::Status;
use crate::workspace::layout;

/// Afterwards the instance has ended on a recorded result, or asks for an attempt.
pub async fn open(live: &mut LiveInstance<'_>, expansion: &Expansion) -> Result<(), Stop> {
    let (job, item) = (live.job, live.item);
    let (run, path) = (job.run(), live.results.path.clone());
    if let Some(line) = item.carried {
        return carry_over(live, line);
    }
    let mut started;
    (live.prepared, started) = prepare(job, &path, expansion, item).await?;
    if let Some(history) = run.history.as_ref().filter(|_| run.is_replay()) {
        return Box::pin(replay::replay(live, history, &started)).await;
    }

    let is_top = path.plan.is_none();
    let is_skipped = is_top && path.name.is_among(&run.flags.skip);
    let mut may_reuse = is_top;
    if let Some(history) = &run.history
        && let Some(past) = history.instance(started.scope, &started.key)
    {
        let now =
            Present { path: &path, started: &started, task: job.task(), plugins: job.plugins() };
        live.isolation.kept =
            past.kept_changes().filter(|_| job.is_isolated()).cloned().map(Box::new);
        let newer = job.plan.ran_since(job.index, past.line);
        let resumed = resume::decide(run.recovery(), (history, past), now, &run.flags, newer);
        match Box::pin(resumed).await {
            Resumed::Stands(ending) => return stand(&mut live.results, history, past, ending),
            Resumed::Accepted(attempt, ended) => {
                return Box::pin(accept::accept(live, (history, past), attempt, ended)).await;
            }
            Resumed::GoesOn => match Box::pin(isolation::take_over(live, history, past)).await? {
                Ok(()) => return Box::pin(go_on(live, history, past)).await,
                Err(why) => {
                    may_reuse = false;
                    run.observer.observe(Event::RunsAgain { instance: path.to_string(), why });
                }
            },
            Resumed::RunsAgain { .. } if is_skipped => {}
            Resumed::RunsAgain { why, may_reuse: may } => {
                may_reuse &= may;
                run.observer.observe(Event::RunsAgain { instance: path.to_string(), why });
            }
        }
    }
    if is_skipped {
        live.results.begin(started)?;
        return live.results.end_as(Status::Skipped, SkipCause::User.to_string(), false);
    }

    let watched = note_watched_files(live, &mut started);
    if let Some(reused) = run.reused.as_ref().filter(|_| may_reuse) {
        Box::pin(try_reuse(live, reused, expansion, &started, watched)).await?;
        if live.results.has_ended() {
            return Ok(());
        }
    }
    live.results.begin(started)?;
    live.tell(instance::Event::Start).await
}

fn stand(
    results: &mut Results<'_>,
    history: &History,
    past: &PastInstance,
    ending: &InstanceEnded,
) -> Result<(), Stop> {
    results.ended.line = Some(past.line);
    results.adopt(history, past, ending)?;
    // The next launch must know where an item that has moved in its list now lies.
    if results.file_paths() == ending.files {
        Ok(())
    } else {
        results.record_ending(ending.clone())
    }
}

async fn go_on<'a>(
    live: &mut LiveInstance<'a>,
    history: &History,
    past: &'a PastInstance,
) -> Result<(), Stop> {
    live.results.ended.line = Some(past.line);
    live.results.adopt_start(history, past);
    for attempt in &past.attempts {
        // One that ended the instance without that being recorded is gone through again.
        if attempt.ended.as_ref().is_some_and(|ended| ended.next.is_some()) {
            live.take_recorded(history, attempt)?;
        } else {
            live.interrupted = Some(attempt);
        }
    }
    live.tell(instance::Event::Start).await
}

/// Fails with why the files under the task's `reuse` cannot vouch for anything.
fn note_watched_files(
    live: &mut LiveInstance<'_>,
    started: &mut InstanceStarted,
) -> Result<(), String> {
    let (job, prepared) = (live.job, &mut live.prepared);
    if job.task().watched.is_none() || prepared.unresolved.is_some() {
        return Ok(());
    }
    let view = job.run().recovery().view(&job.plugins().skill);
    let digest = watch::digest(&job.run().record.portable, &view, &prepared.watched);
    let concern = |why: &String| prepared.concerns.push(format!("{why}, so it cannot be reused"));
    started.watched = Some(digest.inspect_err(concern)?);
    Ok(())
}

/// Ends the instance if the other run's result can stand, or if this is only a forecast.
async fn try_reuse(
    live: &mut LiveInstance<'_>,
    reused: &Reused,
    expansion: &Expansion,
    started: &InstanceStarted,
    watched: Result<(), String>,
) -> Result<(), Stop> {
    let (job, path) = (live.job, live.results.path.clone());
    let (run, counterpart) = (job.run(), reused.counterpart(started, |key| expansion.has_key(key)));
    let now = Present { path: &path, started, task: job.task(), plugins: job.plugins() };
    let why = match (counterpart, watched) {
        (None, _) => "the earlier run has no such instance".to_owned(),
        (Some(_), Err(why)) => why,
        (Some(past), Ok(())) => match reuse::decide(run.recovery(), (&reused.history, past), now)
            .await?
        {
            Ok(artefacts) => {
                return copy(run, &mut live.results, (reused, past), started.clone(), artefacts);
            }
            Err(why) => why,
        },
    };
    if run.mode == Mode::Forecast {
        // In the order of the plan, and then of the list.
        let line = (job.index as Line) << 32 | path.name.index.unwrap_or(0) as Line;
        run.find(Finding { line, ..Finding::runs(&path.to_string(), &why) });
        let report = &mut live.results.ended.report;
        (report.status, report.reason) = (Status::Blocked, Some(why));
    } else if counterpart.is_some() {
        run.observer.observe(Event::RunsAgain { instance: path.to_string(), why });
    }
    Ok(())
}

/// For a task that `--only` leaves out: its earlier result counts as it stands.
fn carry_over(live: &mut LiveInstance<'_>, line: Line) -> Result<(), Stop> {
    let (job, run) = (live.job, live.job.run());
    let earlier = job.plan.earlier_result(job.index).and_then(|(history, _)| {
        let past = history.instance_at(line)?;
        Some((history, past, past.ended.as_ref()?))
    });
    let (history, past, ending) = earlier.ok_or_else(|| Stop::bug("a carried result is gone"))?;
    for stored in past.results() {
        run.record.restore(&history.blobs, stored)?.map_err(|lost| {
            let id = &job.task().id;
            let message =
                format!("the result of `{id}` holds {lost}; set it again, or add --only {id}");
            Stop::pause(PauseReason::SecretChanged, message)
        })?;
    }
    match run.reused.as_ref().filter(|reused| std::ptr::eq(&reused.history, history)) {
        Some(reused) => {
            let artefacts = reuse::artefacts(run.recovery(), history, past)?;
            let started =
                InstanceStarted { index: live.results.path.name.index, ..past.started.clone() };
            copy(run, &mut live.results, (reused, past), started, artefacts)
        }
        None => stand(&mut live.results, history, past, ending),
    }
}

/// Takes a completed instance from the run that is reused, with its whole record.
fn copy(
    run: &Run,
    results: &mut Results<'_>,
    (from, past): (&Reused, &PastInstance),
    now: InstanceStarted,
    artefacts: Artefacts,
) -> Result<(), Stop> {
    let ending = past.ended.as_ref().ok_or_else(|| Stop::bug("a reused instance has not ended"))?;
    for (path, content) in artefacts {
        run.claims.inherit(path.clone(), &now.task);
        run.record.or_pause(run.record.workspace.place(path, &content))?;
    }
    let (was_in, folder) =
        (ending.files.iter().find_map(|[_, it]| it.parent()), layout::folder(&results.path));
    let copier =
        Copier { record: &run.record, from, moved: was_in.map(|old| (old, folder.as_path())) };
    let (at, watched) = (past.started.at, past.started.watched);
    let started = InstanceStarted { at, watched, reused_from: Some(from.path.clone()), ..now };
    let line = copier.instance_without_ending(past, started)?;
    results.ended.line = Some(line);
    results.adopt(&from.history, past, ending)?;
    let report = &mut results.ended.report;
    report.attempts.iter_mut().for_each(|attempt| copier.relocate(&mut attempt.notes));
    report.reused_from = Some(from.path.as_path().into());
    results.record_ending(copier.ending(ending, line)?)
}
