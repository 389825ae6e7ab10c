//! One attempt, from its beginning through its skill's call to its line in the journal.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::assess::Next;
use super::cast::Actor;
use super::instance::Instance;
use crate::capability::{Attempt, Call, Fault, Trace};
use crate::digest::Digest;
use crate::event::Event;
use crate::grant::Grant;
use crate::halt::Stop;
use crate::sandbox::Outcome;
use crate::workspace::journal::{AttemptEnded, AttemptStarted, Entry};
use crate::workspace::report::{self, Status};

/// What came of the first step.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Produced {
    Output(String),
    Blocked(String),
    Crashed(String),
    Unresolved(String),
    /// This rule's validator could not capture the state before, so the skill did not run.
    NoBaseline(usize, String),
}

impl Produced {
    pub fn from_call(call: &Call, result: Result<Outcome, Fault>) -> Result<Self, Stop> {
        Ok(match result {
            Ok(Outcome::Done(output)) => Self::Output(call.passed_on("the output", output)),
            Ok(Outcome::Blocked(reason)) => Self::Blocked(call.message(reason)),
            Err(fault) => Self::Crashed(call.blame(fault)?),
        })
    }
}

/// The attempt in progress.
pub struct Current {
    context: Arc<Attempt>,
    started: Instant,
    pub report: report::Attempt,
}

impl Current {
    pub fn into_report(self) -> report::Attempt {
        report::Attempt { duration_ms: self.started.elapsed().as_millis() as u64, ..self.report }
    }
}

impl Instance<'_> {
    pub fn attempt(&self) -> Option<&Arc<Attempt>> {
        self.current.as_ref().map(|current| &current.context)
    }

    pub(super) fn current(&mut self) -> Result<&mut Current, Stop> {
        self.current.as_mut().ok_or(Stop::Paused)
    }

    pub fn call(&mut self, actor: &Actor, name: String) -> Result<Arc<Call>, Stop> {
        let services = self.services();
        Ok(Arc::new(Call::new(
            services,
            &self.current()?.context,
            &actor.plugin,
            actor.grants.clone(),
            name,
        )))
    }

    pub fn keep_notes(&mut self, call: &Call) {
        self.current.iter_mut().for_each(|current| current.report.notes.absorb(call.take_notes()));
    }

    /// Waits out a back-off. If the plan is aborted before a retry, fails the instance and says no.
    pub async fn wait_for_turn(&mut self) -> Result<bool, Stop> {
        let (services, abort) = (self.services(), &self.unit.stage.abort);
        let delay = Duration::from_millis(std::mem::take(&mut self.next.delay_ms));
        if self.interrupted.is_some() {
            return Ok(true);
        }
        if !delay.is_zero() && !services.replaying {
            let sleep = abort.run_until_cancelled(tokio::time::sleep(delay));
            self.unit.seat.away(services.halt.unless_paused(sleep)).await?;
        }
        let Some(last) = self.ended.report.attempts.last().filter(|_| abort.is_cancelled()) else {
            return Ok(true);
        };
        let reason = format!("{}; the plan was aborted before a retry", last.errors.join("; "));
        self.fail(Status::Failed, reason, false).map(|()| false)
    }

    /// Gives what the first step comes to, if that is known without calling the skill.
    pub async fn begin_attempt(&mut self) -> Result<Option<Produced>, Stop> {
        let (services, seat) = (self.services(), &self.unit.seat);
        let (tier, feedback, past) =
            (self.tier().to_owned(), self.next.feedback.clone(), self.interrupted.take());
        let (line, seed) = match past {
            Some(past) => (past.line, past.started.seed),
            None => {
                let (instance, seed) =
                    (self.ended.line.unwrap_or_default(), Digest::of(rand::random::<[u8; 32]>()));
                let started =
                    AttemptStarted { instance, at: report::now(), tier: tier.clone(), seed };
                (services.record(&Entry::Attempt(started))?, seed)
            }
        };
        let resolved = self.resolved.as_ref().ok();
        let schemas = self
            .unit
            .cast()
            .rules
            .iter()
            .zip(resolved.iter().flat_map(|resolved| &resolved.validators));
        let context = Arc::new(Attempt {
            identity: Arc::clone(&self.identity),
            number: self.ended.report.attempts.len() as u32 + 1,
            line,
            seed,
            tier: tier.clone(),
            feedback,
            inputs: resolved
                .map_or_else(|| Arc::new("{}".into()), |resolved| Arc::clone(&resolved.inputs)),
            schemas: schemas
                .map(|((validator, _), config)| {
                    (validator.plugin.name.clone(), without_baseline(config))
                })
                .collect(),
            seat: Arc::clone(seat),
            engine: self.unit.bridge.clone(),
            processes: Arc::new(services.supervisor.processes()),
            trace: Trace::default(),
        });
        let stage = &self.unit.stage;
        context.trace.given.add_all(&stage.given_to_helpers[self.unit.task]);
        stage.parent.iter().for_each(|parent| context.trace.given.add_all(&parent.given));
        services.audience.observe(Event::AttemptStarted {
            instance: self.identity.label.clone(),
            attempt: context.number,
            tier: tier.clone(),
            may_use_model: self.unit.cast().skill.grants.allows(&Grant::Agent),
        });
        let mut report = report::Attempt { tier, ..report::Attempt::default() };
        let concerns = resolved.iter().flat_map(|resolved| &resolved.concerns);
        report.notes.concerns = concerns.map(|it| services.portable.mask(it.clone())).collect();
        report.notes.concerns.append(&mut self.concerns);
        self.current =
            Some(Current { context: Arc::clone(&context), started: Instant::now(), report });
        seat.restart_clock();

        if let Err(why) = &self.resolved {
            return Ok(Some(Produced::Unresolved(why.clone())));
        }
        if let Some((rule, error)) = Box::pin(self.capture_baselines(&context)).await? {
            return Ok(Some(Produced::NoBaseline(rule, error)));
        }
        let bundled = services.history.as_ref().zip(past.and_then(|past| past.bundled.as_ref()));
        let bundled =
            bundled.map(|(history, (_, result))| services.load(history, result)).transpose()?;
        Ok(bundled.and_then(|result| serde_json::from_value(result).ok()))
    }

    pub async fn call_skill(&mut self) -> Result<Produced, Stop> {
        let skill = &self.unit.cast().skill;
        let call = self.call(skill, "skill".to_owned())?;
        let result = skill.plugin.component.run(&call, &call.attempt.inputs).await;
        let produced = Produced::from_call(&call, result);
        self.keep_notes(&call);
        produced
    }

    /// Takes the attempt from what its skill produced to its end.
    pub async fn judge(&mut self, produced: Produced) -> Result<(), Stop> {
        let next = self.assess(&produced).await?;
        self.end_attempt(produced, &next)?;
        match next {
            Next::Complete(passed) => self.complete(passed),
            Next::Fail { status, reason, aborts } => self.fail(status, reason, aborts),
            Next::Again(changes) => {
                self.prepare_next(changes);
                Ok(())
            }
        }
    }

    fn end_attempt(&mut self, produced: Produced, next: &Next) -> Result<(), Stop> {
        let (services, context) = (self.services(), Arc::clone(&self.current()?.context));
        let log = context.trace.log.take();
        let log = (!log.is_empty())
            .then(|| services.portable.mask(String::from_utf8_lossy(&log).into_owned()));
        if let Some(log) = &log {
            self.current()?.report.log_path = Some(self.place_log(context.number as usize, log)?);
        }
        let report = self.current.take().map(Current::into_report).unwrap_or_default();
        self.ended.may_have_changed_things |=
            context.trace.may_have_changed_things.load(Ordering::Relaxed);
        let next = if let Next::Again(changes) = next { Some(changes.clone()) } else { None };
        services.audience.observe(Event::AttemptEnded {
            instance: self.identity.label.clone(),
            attempt: context.number,
            errors: report.errors.clone(),
            retrying: next.is_some(),
            usage: report.notes.usage,
        });
        self.ended.report.attempts.push(report.clone());
        services.record(&Entry::AttemptEnded(AttemptEnded {
            attempt: context.line,
            report,
            output: if let Produced::Output(output) = produced {
                Some(services.store(output.into())?)
            } else {
                None
            },
            log: log.map(|log| services.store(log.into())).transpose()?,
            next: next.map(|next| services.store(crate::capability::to_value(next))).transpose()?,
        }))?;
        if context.trace.has_scratch.load(Ordering::Relaxed) {
            services.flush()?;
            services.workspace.remove_scratch(&context.scratch_folder());
        }
        Ok(())
    }
}

/// The baseline is the validator's own, and would make a skill's prompt differ between attempts.
fn without_baseline(config: &serde_json::Value) -> String {
    let mut config = config.clone();
    config.as_object_mut().map(|fields| fields.shift_remove("baseline"));
    config.to_string()
}
