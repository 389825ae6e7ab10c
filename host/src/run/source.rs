//! Where an instance's results come from: an earlier launch, the run that is reused, or a worker.

use super::expand::Expansion;
use super::instance::LiveInstance;
use super::prepare::prepare;
use super::results::Results;
use super::reuse::{copy, note_watched_files, rounds_of, try_reuse};
use super::state::Mode;
use super::{accept, isolation, recheck, replay, stale};
use crate::event::Event;
use crate::halt::{PauseReason, Stop};
use crate::history::{History, PastInstance};
use crate::ids::Skip;
use crate::instance;
use crate::journal::{InstanceEnded, InstanceStarted, Line};
use crate::recover::resume::{self, Resumed};
use crate::recover::{Present, reuse};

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
    let earlier =
        job.plan.history().and_then(|it| Some((it, it.instance(started.scope, &started.key)?)));
    if let Some(((_, past), (_, round))) = earlier.zip(job.plan.body()) {
        round.met.lock().insert(past.line);
    }
    // In a forecast, `${run}` is not yet what it will be.
    if live.prepared.is_ruled_out && !(run.mode == Mode::Forecast && job.is_final()) {
        return rule_out(live, earlier, started);
    }

    // What runs in a copy is reused with all else that did, or not at all.
    let is_in_copy = job.plan.callers().any(|caller| caller.job.task().is_isolated);
    let mut reused = run.reused.as_ref().filter(|_| path.is_declared() && !is_in_copy);
    let is_taken_apart = job.task().is_taken_apart() && !job.is_final();
    let is_redone = earlier.is_some_and(|(_, past)| past.outdated.is_some());
    if let Some(reused) = reused.take_if(|_| is_taken_apart).filter(|_| !is_redone) {
        live.rounds.reused = rounds_of(job, reused, expansion, &started);
    }
    let is_skipped = path.is_among(&run.flags.skip);
    if let Some((history, past)) = earlier.filter(|(_, past)| !past.is_ruled_out()) {
        let Some(Afresh { why, may_reuse }) =
            Box::pin(take_up(live, (history, past), &mut started)).await?
        else {
            return Ok(());
        };
        reused.take_if(|_| !may_reuse);
        let is_replaced = past.is_completed() || past.outdated.is_some() || !past.rounds.is_empty();
        if is_skipped || (is_replaced && !started.keeps_rounds) {
            stale::check(&job.plan, history, past, &why)?;
        }
        if !is_skipped {
            run.observer.observe(Event::RunsAgain { instance: path.to_string(), why });
        }
    }
    if is_skipped {
        live.results.begin(started)?;
        return live.results.skip(&Skip::User);
    }

    let watched = note_watched_files(live, &mut started);
    if let Some(reused) = reused {
        Box::pin(try_reuse(live, reused, expansion, &started, watched)).await?;
        if live.results.has_ended() {
            return Ok(());
        }
    }
    live.take_feedback(&started);
    live.results.begin(started)?;
    live.tell(instance::Event::Start).await
}

/// Why a recorded instance begins again, and whether another run's result could serve instead.
struct Afresh {
    why: String,
    may_reuse: bool,
}

/// Ends the instance as it did, or goes on with it, unless it must begin afresh.
async fn take_up<'a>(
    live: &mut LiveInstance<'a>,
    (history, past): (&History, &'a PastInstance),
    started: &mut InstanceStarted,
) -> Result<Option<Afresh>, Stop> {
    let (job, run, path) = (live.job, live.job.run(), live.results.path.clone());
    let now = Present { path: &path, started, task: job.task(), plugins: job.plugins() };
    live.isolation.kept = past.kept_changes().filter(|_| job.is_isolated()).cloned().map(Box::new);
    let is_earlier = run.history.as_ref().is_some_and(|launch| past.line <= launch.end.lines);
    let since = (job.plan.ran_since(job.index, past.line), is_earlier);
    match resume::decide(run.recovery(), (history, past), now, &run.flags, since).await {
        Resumed::Stands(ending) => stand(&mut live.results, history, past, ending)?,
        Resumed::Accepted(attempt, ended) => {
            accept::accept(live, (history, past), attempt, ended).await?
        }
        Resumed::GoesOn => match isolation::take_over(live, history, past).await? {
            Ok(()) => go_on(live, history, past).await?,
            Err(why) => return Ok(Some(Afresh { why, may_reuse: false })),
        },
        Resumed::RunsAgain { why, may_reuse, keeps_rounds } => {
            started.keeps_rounds = keeps_rounds;
            if keeps_rounds {
                keep_rounds(live, history, past)?;
            }
            return Ok(Some(Afresh { why, may_reuse }));
        }
    }
    Ok(None)
}

fn keep_rounds(
    live: &mut LiveInstance<'_>,
    history: &History,
    past: &PastInstance,
) -> Result<(), Stop> {
    live.rounds.list.clone_from(&past.rounds);
    if live.isolation.kept.is_some() {
        live.isolation.kept_rules = recheck::recorded_child_rules(live.job, history, past)?;
    }
    Ok(())
}

/// One that was ruled out before writes nothing, so that a resume has not run it.
fn rule_out(
    live: &mut LiveInstance<'_>,
    earlier: Option<(&History, &PastInstance)>,
    started: InstanceStarted,
) -> Result<(), Stop> {
    let skip = Skip::Condition(live.job.task().when.iter().map(ToString::to_string).collect());
    let is_same = |it: &&InstanceEnded| it.is_ruled_out() && it.reason == Some(skip.to_string());
    if let Some((history, past)) = earlier
        && let Some(ending) = past.ended.as_ref().filter(is_same)
    {
        return stand(&mut live.results, history, past, ending);
    }
    if let Some((history, past)) = earlier {
        stale::check(&live.job.plan, history, past, "its condition is now false")?;
    }
    live.results.begin(started)?;
    live.results.skip(&skip)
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
    live.take_feedback(&past.started);
    keep_rounds(live, history, past)?;
    live.rounds.attempt = past.attempts.iter().rfind(|it| it.has_round).map(|it| it.line);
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
