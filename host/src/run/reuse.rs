//! Taking an instance from the run that `--reuse` names.

use super::expand::Expansion;
use super::instance::LiveInstance;
use super::job::Job;
use super::results::Results;
use super::state::{Mode, Run};
use crate::event::Event;
use crate::halt::Stop;
use crate::history::PastInstance;
use crate::journal::{InstanceStarted, Line};
use crate::recover::copy::Copier;
use crate::recover::reuse::{self, Reused};
use crate::recover::{Artefacts, Finding, Present, watch};
use crate::report::Status;
use crate::workspace::layout;

/// Fails with why the files under the task's `reuse` cannot vouch for anything.
pub fn note_watched_files(
    live: &mut LiveInstance<'_>,
    started: &mut InstanceStarted,
) -> Result<(), String> {
    let (job, prepared) = (live.job, &mut live.prepared);
    let watches = job.task().watched.is_some() && !job.task().is_taken_apart();
    let skill = (watches && prepared.unresolved.is_none()).then(|| job.plugins().skills());
    let Some(skill) = skill.and_then(|skills| skills.first().copied()) else { return Ok(()) };
    let view = job.run().recovery().view(skill);
    let digest = watch::digest(&job.run().record.portable, &view, &prepared.watched);
    let concern = |why: &String| prepared.concerns.push(format!("{why}, so it cannot be reused"));
    started.watched = Some(digest.inspect_err(concern)?);
    Ok(())
}

fn counterpart<'a>(
    job: &Job,
    reused: &'a Reused,
    expansion: &Expansion,
    started: &InstanceStarted,
) -> Option<&'a PastInstance> {
    let scope = match job.plan.body() {
        Some((_, round)) => Some(round.reused_scope?),
        None => None,
    };
    reused.counterpart(scope, started, |key| expansion.has_key(key))
}

/// The rounds from which the tasks within a group may be taken. Not those of a copy, whose
/// changes may never have landed.
pub fn rounds_of(
    job: &Job,
    reused: &Reused,
    expansion: &Expansion,
    started: &InstanceStarted,
) -> Vec<Line> {
    let past = counterpart(job, reused, expansion, started).filter(|it| it.isolation.is_none());
    past.iter().flat_map(|past| &past.rounds).map(|round| round.line).collect()
}

/// Ends the instance if the other run's result can stand, or if this is only a forecast.
pub async fn try_reuse(
    live: &mut LiveInstance<'_>,
    reused: &Reused,
    expansion: &Expansion,
    started: &InstanceStarted,
    watched: Result<(), String>,
) -> Result<(), Stop> {
    let (job, path) = (live.job, live.results.path.clone());
    let (run, counterpart) = (job.run(), counterpart(job, reused, expansion, started));
    let now = Present { path: &path, started, task: job.task(), plugins: job.plugins() };
    let why = match (counterpart, watched) {
        _ if job.is_final() => "it stands under `finally`".to_owned(),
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
        let task = job.plan.callers().last().map_or(job.index, |top| top.job.index);
        let line = (task as Line) << 32 | path.top().name.index.unwrap_or(0) as Line;
        run.find(Finding { line, ..Finding::runs(&path.to_string(), &why) });
        let report = &mut live.results.ended.report;
        (report.status, report.reason) = (Status::Blocked, Some(why));
    } else if counterpart.is_some() && !job.is_final() {
        run.observer.observe(Event::RunsAgain { instance: path.to_string(), why });
    }
    Ok(())
}

/// Takes a completed instance from the run that is reused, with its whole record.
pub fn copy(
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
    copier.files_of_children()?;
    let line = copier.instance_without_ending(past, started)?;
    results.ended.line = Some(line);
    results.adopt(&from.history, past, ending)?;
    let report = &mut results.ended.report;
    report.attempts.iter_mut().for_each(|attempt| copier.relocate(&mut attempt.notes));
    report.reused_from = Some(from.path.as_path().into());
    results.record_ending(copier.ending(ending, line)?)
}
