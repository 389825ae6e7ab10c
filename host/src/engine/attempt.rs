//! One attempt: the skill, then the validators, then on a failure the policy.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::cast::Actor;
use super::instance::{Instance, Passed};
use crate::capability::{Attempt, Call, Fault, MAX_MESSAGE_BYTES, Trace};
use crate::digest::Digest;
use crate::event::Event;
use crate::grant::Grant;
use crate::halt::Stop;
use crate::sandbox::{self, Outcome};
use crate::text;
use crate::workspace::journal::{AttemptEnded, AttemptStarted, Entry, NextAttempt};
use crate::workspace::report::{self, Decision, FailureKind, Status, Validation, Verdict};

/// However many retries a policy asks for.
const MAX_ATTEMPTS: u32 = 50;
const MAX_ERRORS: usize = 100;
const MAX_FEEDBACK_BYTES: usize = 1 << 20;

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
            Ok(Outcome::Done(output)) => Self::Output(call.services.portable.mask(output)),
            Ok(Outcome::Blocked(reason)) => Self::Blocked(call.presentable(reason)),
            Err(fault) => Self::Crashed(
                call.presentable(fault.blame(&call.plugin.name)? + &last_words(&call.attempt)),
            ),
        })
    }
}

/// A trap says nothing of its cause, but a panic or a stack trace ends the log.
fn last_words(attempt: &Attempt) -> String {
    let log = attempt.trace.log.lock();
    let tail = String::from_utf8_lossy(&log[log.len().saturating_sub(400)..]);
    tail.lines()
        .rfind(|line| !line.trim().is_empty())
        .map(|line| format!("; its log ends: {}", line.trim()))
        .unwrap_or_default()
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

struct Failure {
    kind: FailureKind,
    /// The rule whose policy decides. Without one it is the task's.
    rule: Option<usize>,
    source: String,
    errors: Vec<String>,
}

/// How an attempt ends.
pub enum Next {
    Complete(Passed),
    Again(NextAttempt),
    Fail { status: Status, reason: String, aborts: bool },
}

impl Instance<'_> {
    pub fn attempt(&self) -> Option<&Arc<Attempt>> {
        self.current.as_ref().map(|current| &current.context)
    }

    fn current(&mut self) -> Result<&mut Current, Stop> {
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
            inputs: resolved.map_or_else(|| "{}".into(), |resolved| Arc::clone(&resolved.inputs)),
            schemas: schemas
                .map(|((validator, _), config)| {
                    (validator.plugin.name.clone(), without_baseline(config))
                })
                .collect(),
            seat: Arc::clone(seat),
            engine: self.unit.bridge.clone(),
            trace: Trace::default(),
        });
        services.audience.observe(Event::AttemptStarted {
            instance: self.identity.label.clone(),
            attempt: context.number,
            tier: tier.clone(),
            may_use_model: self.unit.cast().skill.grants.allows(&Grant::Agent),
        });
        let report = report::Attempt { tier, ..report::Attempt::default() };
        self.current =
            Some(Current { context: Arc::clone(&context), started: Instant::now(), report });
        seat.restart_clock();

        if let Err(why) = &self.resolved {
            return Ok(Some(Produced::Unresolved(services.portable.mask(why.clone()))));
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
        self.keep_notes(&call);
        Produced::from_call(&call, result)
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

    pub(super) async fn assess(&mut self, produced: &Produced) -> Result<Next, Stop> {
        let cast = self.unit.cast();
        let failure = |kind, rule: Option<usize>, error: &str| {
            let source = rule
                .filter(|_| kind == FailureKind::ValidatorError)
                .map_or(&cast.skill, |rule| &cast.rules[rule].0);
            Failure {
                kind,
                rule,
                source: source.plugin.name.clone(),
                errors: vec![error.to_owned()],
            }
        };
        let failure = match produced {
            Produced::Output(output) if !output.trim().is_empty() => {
                return self.validate(output).await;
            }
            Produced::Output(_) => failure(
                FailureKind::Validation,
                (!cast.rules.is_empty()).then_some(0),
                "empty_output",
            ),
            Produced::Blocked(reason) => failure(FailureKind::Blocked, None, reason),
            Produced::Crashed(error) => failure(FailureKind::Crash, None, error),
            Produced::Unresolved(error) => failure(FailureKind::UnresolvedRef, None, error),
            Produced::NoBaseline(rule, error) => {
                failure(FailureKind::ValidatorError, Some(*rule), error)
            }
        };
        if failure.kind == FailureKind::Crash && self.decisions(Decision::RunAgain) == 0 {
            self.note_failure(&failure, Decision::RunAgain)?;
            return Ok(Next::Again(NextAttempt {
                feedback: self.next.feedback.clone(),
                ..NextAttempt::default()
            }));
        }
        let next = Box::pin(self.consult_policy(&failure, None)).await?;
        Ok(next.unwrap_or_else(|| {
            failure.ends(
                format!(
                    "{}; the policy accepts, but there is no output",
                    failure.errors.join("; ")
                ),
                false,
            )
        }))
    }

    async fn validate(&mut self, output: &str) -> Result<Next, Stop> {
        let mut passed = Passed { text: output.to_owned(), parsed: None };
        for (rule, (validator, _)) in self.unit.cast().rules.iter().enumerate() {
            let found = self.check(rule, validator, &mut passed).await?;
            let (result, errors) = found
                .as_ref()
                .map_or((Verdict::Pass, Vec::new()), |(_, errors)| (Verdict::Fail, errors.clone()));
            self.current()?.report.validation.push(Validation {
                schema: validator.plugin.name.clone(),
                result,
                errors,
            });
            if let Some((kind, errors)) = found {
                let failure = Failure {
                    kind,
                    rule: Some(rule),
                    source: validator.plugin.name.clone(),
                    errors,
                };
                if let Some(next) =
                    Box::pin(self.consult_policy(&failure, Some(&passed.text))).await?
                {
                    return Ok(next);
                }
            }
        }
        Ok(Next::Complete(passed))
    }

    /// Runs one validator. A pass may change `passed`; anything else is given back.
    async fn check(
        &mut self,
        rule: usize,
        validator: &Actor,
        passed: &mut Passed,
    ) -> Result<Option<(FailureKind, Vec<String>)>, Stop> {
        let (name, occurrence) = self.rule_name(rule);
        let config = self
            .resolved
            .as_ref()
            .map(|resolved| resolved.validators[rule].to_string())
            .unwrap_or_default();
        let call = self.call(validator, format!("validator.{name}.{occurrence}"))?;
        let verdict = validator.plugin.component.check(&call, &passed.text, &config).await;
        self.keep_notes(&call);

        let mask = |text| call.services.portable.mask(text);
        let (kind, errors) = match verdict {
            Ok(sandbox::Verdict::Pass(accepted)) => {
                match accepted.parsed.map(|json| serde_json::from_str(&mask(json))).transpose() {
                    Err(error) => (
                        FailureKind::ValidatorError,
                        vec![format!("`{name}` gave invalid JSON as the parsed value: {error}")],
                    ),
                    Ok(_) if accepted.text.as_ref().is_some_and(|text| text.trim().is_empty()) => {
                        (FailureKind::Validation, vec!["empty_output".to_owned()])
                    }
                    Ok(parsed) => {
                        passed.parsed = parsed.or(passed.parsed.take());
                        accepted.text.into_iter().for_each(|text| passed.text = mask(text));
                        return Ok(None);
                    }
                }
            }
            Ok(sandbox::Verdict::Fail(errors)) if errors.is_empty() => {
                (FailureKind::Validation, vec![format!("`{name}` rejected the output")])
            }
            Ok(sandbox::Verdict::Fail(errors)) => (FailureKind::Validation, errors),
            Ok(sandbox::Verdict::Blocked(reason)) => (FailureKind::Blocked, vec![reason]),
            Err(fault) => (FailureKind::ValidatorError, vec![fault.blame(&name)?]),
        };
        let more =
            (errors.len() > MAX_ERRORS).then(|| format!("and {} more", errors.len() - MAX_ERRORS));
        Ok(Some((
            kind,
            errors
                .into_iter()
                .take(MAX_ERRORS)
                .map(|error| call.presentable(error))
                .chain(more)
                .collect(),
        )))
    }

    /// `None` if the policy waives the failure.
    async fn consult_policy(
        &mut self,
        failure: &Failure,
        output: Option<&str>,
    ) -> Result<Option<Next>, Stop> {
        let (cast, position) = (self.unit.cast(), failure.rule.map_or(0, |rule| rule + 1));
        let policy = failure.rule.map_or(&cast.on_fail, |rule| &cast.rules[rule].1);
        let config = match &self.resolved {
            Ok(resolved) => resolved.policies[position].clone(),
            Err(_) => self.unit.task().on_fail.config.outline().0,
        };
        let asked = sandbox::Failure {
            kind: failure.kind.to_string(),
            source: failure.source.clone(),
            errors: failure.errors.clone(),
            retries_used: self.decisions(Decision::Retry),
            retries_allowed: self.unit.task().retries,
            details: json!({ "output": output, "denials": self.current()?.report.notes.denials })
                .to_string(),
        };
        let (name, rule) = (&policy.plugin.name, failure.rule.map(|rule| self.rule_name(rule)));
        let call = self.call(
            policy,
            rule.map_or("policy".to_owned(), |(rule, occurrence)| {
                format!("policy.{rule}.{occurrence}")
            }),
        )?;
        // A skill that has used up the attempt's time must not leave its policy none.
        self.unit.seat.restart_clock();
        let decided = policy.plugin.component.decide(&call, &asked, &config.to_string()).await;

        let errors = failure.errors.join("; ");
        let give_up = |why: String| {
            (
                Decision::SkipDependents,
                Some(failure.ends(call.presentable(format!("{why}, after: {errors}")), false)),
            )
        };
        let reason = |given: String| {
            call.presentable(if given.trim().is_empty() { errors.clone() } else { given })
        };
        let (decision, next) = match decided {
            Ok(sandbox::Decision::Retry(_)) if call.attempt.number >= MAX_ATTEMPTS => {
                give_up(format!("`{name}` asked for more than {MAX_ATTEMPTS} attempts"))
            }
            Ok(sandbox::Decision::Retry(changes)) => {
                match serde_json::from_str::<NextAttempt>(&call.services.portable.mask(changes)) {
                    Ok(mut changes) => {
                        changes.feedback = changes
                            .feedback
                            .map(|feedback| text::clip(&feedback, MAX_FEEDBACK_BYTES).into_owned());
                        changes.tier = changes
                            .tier
                            .map(|tier| text::clip(&tier, MAX_MESSAGE_BYTES).into_owned());
                        (Decision::Retry, Some(Next::Again(changes)))
                    }
                    Err(error) => {
                        give_up(format!("`{name}` asked for a retry that is not valid: {error}"))
                    }
                }
            }
            Ok(sandbox::Decision::Accept(concern)) => {
                call.concern(reason(concern));
                (Decision::Accept, None)
            }
            Ok(sandbox::Decision::SkipDependents(why)) => {
                (Decision::SkipDependents, Some(failure.ends(reason(why), false)))
            }
            Ok(sandbox::Decision::AbortPlan(why)) => {
                (Decision::AbortPlan, Some(failure.ends(reason(why), true)))
            }
            Err(fault) => {
                self.keep_notes(&call);
                give_up(format!("the policy {}", fault.blame(name)?))
            }
        };
        self.keep_notes(&call);
        self.note_failure(failure, decision)?;
        Ok(next)
    }

    fn decisions(&self, decision: Decision) -> u32 {
        self.ended
            .report
            .attempts
            .iter()
            .filter(|attempt| attempt.decision == Some(decision))
            .count() as u32
    }

    fn note_failure(&mut self, failure: &Failure, decision: Decision) -> Result<(), Stop> {
        let report = &mut self.current()?.report;
        report.errors.extend_from_slice(&failure.errors);
        (report.failure, report.decision) = (Some(failure.kind), Some(decision));
        Ok(())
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

impl Failure {
    fn ends(&self, reason: String, aborts: bool) -> Next {
        let is_blocked = matches!(self.kind, FailureKind::Blocked | FailureKind::UnresolvedRef);
        Next::Fail {
            status: if is_blocked { Status::Blocked } else { Status::Failed },
            reason,
            aborts,
        }
    }
}

/// The baseline is the validator's own, and would make a skill's prompt differ between attempts.
fn without_baseline(config: &serde_json::Value) -> String {
    let mut config = config.clone();
    config.as_object_mut().map(|fields| fields.shift_remove("baseline"));
    config.to_string()
}
