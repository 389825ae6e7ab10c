//! The run's side of one attempt: its requests, and its lines in the journal.

use std::sync::Arc;
use std::time::Instant;

use super::job::Job;
use super::port::RunPort;
use super::prepare::Prepared;
use super::results::Results;
use super::workers;
use crate::attempt::{First, Item, Judged, Produced, Request, Response, Rule};
use crate::capability::{Context, Recording, Trace};
use crate::digest::Digest;
use crate::event::Event;
use crate::grant::Grant;
use crate::halt::Stop;
use crate::history::PastAttempt;
use crate::ids::InstancePath;
use crate::instance::Turn;
use crate::journal::{AttemptEnded, AttemptStarted, Entry, Line, NextAttempt};
use crate::json::to_value;
use crate::recover::recording::Recorded;
use crate::report::{self, Notes};

pub struct OpenAttempt<'a> {
    pub job: &'a Arc<Job>,
    /// Its `attempt` line.
    pub line: Line,
    pub context: Arc<Context>,
    pub port: Arc<RunPort>,
    pub recording: Arc<Recording>,
    pub trace: Trace,
    pub notes: Notes,
    log: String,
    started: Instant,
}

pub fn context(
    job: &Job,
    path: &Arc<InstancePath>,
    prepared: &Prepared,
    turn: Turn,
    seed: Digest,
) -> Context {
    let schema = |rule: &Rule| (rule.id.validator.clone(), rule.config.to_string());
    Context {
        instance: Arc::clone(path),
        number: turn.number,
        seed,
        tier: turn.tier,
        feedback: turn.feedback,
        is_recheck: false,
        has_instructions: job.plugins().has_instructions,
        inputs: Arc::clone(&prepared.inputs),
        schemas: prepared.rules.iter().map(schema).collect(),
        timeout: job.timeout(),
    }
}

impl<'a> OpenAttempt<'a> {
    /// Begins an attempt, or goes on with the one that `past` records.
    pub fn begin(
        job: &'a Arc<Job>,
        results: &Results<'_>,
        prepared: &Prepared,
        turn: Turn,
        past: Option<&PastAttempt>,
    ) -> Result<Self, Stop> {
        let (run, number, tier) = (job.run(), turn.number, &turn.tier);
        let (line, seed, recorded) = match job.plan.history().zip(past) {
            Some((history, past)) => {
                (past.line, past.started.seed, Recorded::of(history, past.line))
            }
            None => {
                let (instance, seed) = (results.line()?, Digest::random());
                let started =
                    AttemptStarted { instance, at: report::now(), tier: tier.clone(), seed };
                (run.record.append(&Entry::Attempt(started))?, seed, Recorded::default())
            }
        };
        run.observer.observe(Event::AttemptStarted {
            instance: results.path.to_string(),
            attempt: number,
            tier: tier.clone(),
            may_use_model: job.skill().is_ok_and(|skill| skill.grants.allows(&Grant::Agent)),
        });
        let context = Arc::new(context(job, &results.path, prepared, turn, seed));
        let mut given = job.plan.results[job.index].given_to_helpers.lock().clone();
        job.plan.caller.iter().for_each(|caller| given.add_all(&caller.given));
        let concerns = prepared.concerns.iter().map(|it| run.record.portable.mask(it.clone()));
        let (port, recording) = RunPort::open(job, &context, line, recorded);
        Ok(Self {
            job,
            line,
            context,
            port,
            recording,
            trace: Trace { given, ..Trace::default() },
            notes: Notes { concerns: concerns.collect(), ..Notes::default() },
            log: String::new(),
            started: Instant::now(),
        })
    }

    /// Sends a request across the boundary, and keeps what it noted.
    pub async fn send(
        &mut self,
        first: First,
        rules: &[Rule],
    ) -> Result<(Vec<Item>, Option<Judged>), Stop> {
        let request = Request {
            context: Arc::clone(&self.context),
            first,
            rules: rules.to_vec(),
            recording: Arc::clone(&self.recording),
            trace: std::mem::take(&mut self.trace),
        };
        let workplace = self.job.workplace();
        let response = self
            .job
            .write(workers::execute(self.job, &workplace, request, Arc::clone(&self.port)))
            .await;
        let Response { items, judged, stop, notes, log, trace, .. } = response;
        self.trace = trace;
        self.keep(notes, &log);
        stop.map_or(Ok((items, judged)), Err)
    }

    /// Runs the skill, and then `rules`.
    pub async fn run_skill(
        &mut self,
        prepared: &Prepared,
        rules: &[Rule],
    ) -> Result<(Produced, Option<Judged>), Stop> {
        let skill = prepared.narrow(self.job.skill()?).for_request();
        let (mut items, judged) = self.send(First::Skill(skill), rules).await?;
        let item = items.pop().ok_or_else(|| Stop::bug("a skill's request gave no result"))?;
        Ok((self.take(item), judged))
    }

    pub fn take(&mut self, Item { produced, concerns }: Item) -> Produced {
        self.notes.absorb(Notes { concerns, ..Notes::default() });
        produced
    }

    pub fn concern(&mut self, text: String) {
        let concerns = vec![self.job.run().record.portable.presentable(text)];
        self.notes.absorb(Notes { concerns, ..Notes::default() });
    }

    pub fn keep(&mut self, notes: Notes, log: &str) {
        self.notes.absorb(notes);
        self.log.push_str(log);
    }

    /// Completes what the instance has noted of it, and masks that.
    pub fn report(&self, mut report: report::Attempt) -> report::Attempt {
        let verdicts = report.validation.iter_mut().flat_map(|verdict| &mut verdict.errors);
        for error in report.errors.iter_mut().chain(verdicts) {
            *error = self.job.run().record.portable.presentable(std::mem::take(error));
        }
        report::Attempt {
            tier: self.context.tier.clone(),
            duration_ms: self.started.elapsed().as_millis() as u64,
            notes: self.notes.clone(),
            ..report
        }
    }

    /// Its last line, if it ends now.
    pub fn ending(
        &self,
        report: report::Attempt,
        returned: Option<String>,
        next: Option<NextAttempt>,
    ) -> Result<AttemptEnded, Stop> {
        let record = &self.job.run().record;
        Ok(AttemptEnded {
            attempt: self.line,
            report: self.report(report),
            output: returned.map(|output| record.store(output.into())).transpose()?,
            log: self.masked_log().map(|log| record.store(log.into())).transpose()?,
            next: next.map(|next| record.store(to_value(next))).transpose()?,
        })
    }

    fn masked_log(&self) -> Option<String> {
        (!self.log.is_empty()).then(|| self.job.run().record.portable.mask(self.log.clone()))
    }

    pub fn end(
        self,
        results: &mut Results<'_>,
        report: report::Attempt,
        returned: Option<String>,
        next: Option<NextAttempt>,
    ) -> Result<(), Stop> {
        let (run, mut ended) = (self.job.run(), self.ending(report, returned, next)?);
        let record = &run.record;
        ended.report = results.add_attempt(ended.report, self.masked_log().as_deref())?;
        results.ended.may_have_changed_things |= self.port.may_have_changed_things();
        run.observer.observe(Event::AttemptEnded {
            instance: results.path.to_string(),
            attempt: self.context.number,
            errors: ended.report.errors.clone(),
            retrying: ended.next.is_some(),
            usage: ended.report.notes.usage,
        });
        record.append(&Entry::AttemptEnded(ended))?;
        if self.trace.has_scratch {
            record.flush()?;
            record.workspace.remove_scratch(&self.context.scratch_folder());
        }
        Ok(())
    }
}
