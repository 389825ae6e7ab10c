//! Decides what one instance does next. Results go in and commands come out; nothing here does I/O.
//!
//! It does not know where a result comes from: a worker, or the record of an earlier launch.

mod message;
#[cfg(test)]
mod tests;

pub use message::{Command, Consultation, Ending, Event, Ruling, Turn};

use crate::attempt::{Judged, Output, Produced, Rejection};
use crate::halt::Stop;
use crate::ids::RuleId;
use crate::journal::NextAttempt;
use crate::report::{self, Decision, FailureKind, Status, Validation, Verdict};

/// However many retries a policy asks for.
const MAX_ATTEMPTS: u32 = 50;
/// How often the host itself starts again after a conflict.
const MAX_CONFLICTS: u32 = 3;

#[derive(Debug, Clone)]
pub struct Instance<'a> {
    skill: &'a str,
    rules: &'a [RuleId],
    is_isolated: bool,
    may_be_empty: bool,
    state: State,
    /// Of the attempt in progress, or else the next.
    turn: Turn,
    /// What the attempt in progress has come to so far.
    report: report::Attempt,
    /// What its skill returned, before any validator saw it.
    returned: Option<String>,
    last_errors: Vec<String>,
    retries: u32,
    crashes: u32,
    retries_on_crash: u32,
    conflicts: u32,
    /// For the next attempt, if this one has had a conflict.
    conflict_feedback: Option<String>,
}

#[derive(Debug, Clone)]
enum State {
    Ready,
    Attempting,
    /// From this rule on.
    Validating(usize),
    /// With the output that goes on if the policy waives the failure.
    Consulting(Consultation, Option<Output>),
    Landing(Output),
    Ended,
}

impl<'a> Instance<'a> {
    pub fn new(skill: &'a str, rules: &'a [RuleId], tier: String) -> Self {
        Self {
            skill,
            rules,
            is_isolated: false,
            may_be_empty: false,
            state: State::Ready,
            turn: Turn { number: 1, tier, feedback: None, delay_ms: 0, fresh: false },
            report: report::Attempt::default(),
            returned: None,
            last_errors: Vec::new(),
            retries: 0,
            crashes: 0,
            retries_on_crash: 1,
            conflicts: 0,
            conflict_feedback: None,
        }
    }

    /// An isolated one completes only once its changes have landed.
    #[must_use]
    pub fn isolated(self, is_isolated: bool) -> Self {
        Self { is_isolated, ..self }
    }

    /// A blank output is then judged like any other.
    #[must_use]
    pub fn passing_empty_outputs(self, may_be_empty: bool) -> Self {
        Self { may_be_empty, ..self }
    }

    /// How often it runs again after a crash before its policy is asked.
    #[must_use]
    pub fn retrying_crashes(self, retries_on_crash: u32) -> Self {
        Self { retries_on_crash, ..self }
    }

    /// For its first attempt.
    pub fn set_feedback(&mut self, feedback: Option<String>) {
        self.turn.feedback = feedback;
    }

    /// What the attempt in progress has come to so far.
    pub fn report(&self) -> &report::Attempt {
        &self.report
    }

    /// Fails if `event` is no answer to the last command.
    pub fn handle(&mut self, event: Event) -> Result<Vec<Command>, Stop> {
        Ok(match (std::mem::replace(&mut self.state, State::Ended), event) {
            (State::Ready, Event::Recorded(report, next)) => {
                self.prepare_next(&report, next);
                self.state = State::Ready;
                Vec::new()
            }
            (State::Ready, Event::Start) => vec![self.begin()],
            (State::Attempting, Event::Aborted) => {
                let errors = self.last_errors.join("; ");
                let reason = format!("{errors}; the plan was aborted before a retry");
                vec![Command::End(Ending::Failed { status: Status::Failed, reason, aborts: false })]
            }
            (State::Attempting, Event::AbortedWithin(reason)) => {
                self.note(Rejection::new(FailureKind::Crash, &reason), Decision::AbortPlan);
                self.end(Ending::Failed { status: Status::Failed, reason, aborts: true })
            }
            (State::Attempting, Event::Stale(why)) => {
                self.note(Rejection::new(FailureKind::Conflict, why), Decision::RunAgain);
                let feedback = self.turn.feedback.clone();
                self.again(NextAttempt { feedback, fresh: true, ..NextAttempt::default() })
            }
            (State::Attempting, Event::Unresolved(why)) => self.consult(
                None,
                self.skill,
                Rejection::new(FailureKind::UnresolvedRef, why),
                None,
            ),
            (State::Attempting, Event::NoBaseline(rule, error)) => {
                let rejection = Rejection::new(FailureKind::ValidatorError, error);
                self.consult(Some(rule), self.validator(rule)?, rejection, None)
            }
            (State::Attempting, Event::Produced(produced, judged)) => {
                self.produced(produced, judged)?
            }
            (State::Attempting, Event::Refused { output, errors }) => {
                self.returned = Some(output);
                self.consult(
                    None,
                    self.skill,
                    Rejection { kind: FailureKind::Validation, errors },
                    None,
                )
            }
            (State::Landing(output), Event::Landed) => self.end(Ending::Completed(output)),
            (State::Landing(_), Event::Conflict { errors, feedback }) => {
                self.conflict(errors, feedback)
            }
            (State::Validating(from), Event::Judged(judged)) => self.judged(from, judged)?,
            (State::Consulting(asked, output), Event::Ruled { policy, ruling }) => {
                self.ruled(asked, output, &policy, ruling)
            }
            (state, event) => {
                return Err(Stop::bug(format!("an instance got {event:?} while it was {state:?}")));
            }
        })
    }

    fn validator(&self, rule: usize) -> Result<&'a str, Stop> {
        let rule =
            self.rules.get(rule).ok_or_else(|| Stop::bug("a result names no rule of its task"))?;
        Ok(&rule.validator)
    }

    fn begin(&mut self) -> Command {
        self.state = State::Attempting;
        Command::Attempt(self.turn.clone())
    }

    fn produced(
        &mut self,
        produced: Produced,
        judged: Option<Judged>,
    ) -> Result<Vec<Command>, Stop> {
        let has_text = produced.text().is_some();
        let (rule, rejection) = match produced {
            Produced::Output(text) if has_text || self.may_be_empty => {
                let commands = match judged {
                    Some(judged) => {
                        self.returned = Some(text);
                        self.judged(0, judged)?
                    }
                    None => {
                        self.returned = Some(text.clone());
                        self.validate(0, Output::of(text))
                    }
                };
                return Ok(commands);
            }
            Produced::Output(blank) => {
                self.returned = Some(blank);
                ((!self.rules.is_empty()).then_some(0), Rejection::empty_output())
            }
            Produced::Blocked(reason) => (None, Rejection::new(FailureKind::Blocked, reason)),
            Produced::Crashed(error) => (None, Rejection::new(FailureKind::Crash, error)),
        };
        // A crash may be the machine's fault, so at first it uses no retry and no policy is asked.
        let may_run_again = self.crashes < self.retries_on_crash && self.turn.number < MAX_ATTEMPTS;
        if rejection.kind == FailureKind::Crash && may_run_again {
            self.note(rejection, Decision::RunAgain);
            let feedback = self.turn.feedback.clone();
            return Ok(self.again(NextAttempt { feedback, ..NextAttempt::default() }));
        }
        Ok(self.consult(rule, self.skill, rejection, None))
    }

    fn validate(&mut self, from: usize, output: Output) -> Vec<Command> {
        if from >= self.rules.len() {
            return self.pass(output);
        }
        self.state = State::Validating(from);
        vec![Command::Validate { from, output }]
    }

    fn judged(&mut self, from: usize, judged: Judged) -> Result<Vec<Command>, Stop> {
        let Judged { output, passed, rejection } = judged;
        let next = from + passed;
        for rule in from..next {
            self.note_verdict(rule, Verdict::Pass, Vec::new())?;
        }
        let rejection = match rejection {
            Some(rejection) => rejection,
            None if next == self.rules.len() => return Ok(self.pass(output)),
            None => return Err(Stop::bug("a result leaves a rule without a verdict")),
        };
        self.note_verdict(next, Verdict::Fail, rejection.errors.clone())?;
        Ok(self.consult(Some(next), self.validator(next)?, rejection, Some(output)))
    }

    fn pass(&mut self, output: Output) -> Vec<Command> {
        if !self.is_isolated {
            return self.end(Ending::Completed(output));
        }
        self.state = State::Landing(output.clone());
        vec![Command::Land { output, returned: self.returned.clone() }]
    }

    /// It is nobody's fault, so at first it uses no retry and no policy is asked.
    fn conflict(&mut self, errors: Vec<String>, feedback: String) -> Vec<Command> {
        let rejection = Rejection { kind: FailureKind::Conflict, errors };
        self.conflict_feedback = Some(feedback);
        if self.conflicts >= MAX_CONFLICTS || self.turn.number >= MAX_ATTEMPTS {
            return self.consult(None, self.skill, rejection, None);
        }
        self.note(rejection, Decision::RunAgain);
        self.again(NextAttempt::default())
    }

    fn consult(
        &mut self,
        rule: Option<usize>,
        source: &str,
        rejection: Rejection,
        output: Option<Output>,
    ) -> Vec<Command> {
        let asked = Consultation {
            rule,
            source: source.to_owned(),
            rejection,
            output: output.as_ref().map(|output| output.text.clone()),
            retries_used: self.retries,
        };
        self.state = State::Consulting(asked.clone(), output);
        vec![Command::Consult(asked)]
    }

    fn ruled(
        &mut self,
        Consultation { rule, rejection, .. }: Consultation,
        output: Option<Output>,
        policy: &str,
        ruling: Ruling,
    ) -> Vec<Command> {
        let errors = rejection.errors.join("; ");
        let is_blocked =
            matches!(rejection.kind, FailureKind::Blocked | FailureKind::UnresolvedRef);
        let status = if is_blocked { Status::Blocked } else { Status::Failed };
        let (decision, reason) = match ruling {
            Ruling::Retry(_) if self.turn.number >= MAX_ATTEMPTS => {
                let why = format!("`{policy}` asked for more than {MAX_ATTEMPTS} attempts");
                (Decision::SkipDependents, format!("{why}, after: {errors}"))
            }
            Ruling::Retry(next) => {
                self.note(rejection, Decision::Retry);
                return self.again(next);
            }
            Ruling::Accept => match rule.zip(output) {
                Some((rule, output)) => {
                    self.note(rejection, Decision::Accept);
                    return self.validate(rule + 1, output);
                }
                None => (
                    Decision::Accept,
                    format!("{errors}; the policy accepts, but there is no output"),
                ),
            },
            Ruling::SkipDependents(reason) => (Decision::SkipDependents, reason),
            Ruling::AbortPlan(reason) => (Decision::AbortPlan, reason),
            Ruling::Broken(why) => (Decision::SkipDependents, format!("{why}, after: {errors}")),
        };
        self.note(rejection, decision);
        self.end(Ending::Failed { status, reason, aborts: decision == Decision::AbortPlan })
    }

    fn note_verdict(
        &mut self,
        rule: usize,
        result: Verdict,
        errors: Vec<String>,
    ) -> Result<(), Stop> {
        let schema = self.validator(rule)?.to_owned();
        self.report.validation.push(Validation { schema, result, errors });
        Ok(())
    }

    fn note(&mut self, Rejection { kind, errors }: Rejection, decision: Decision) {
        self.report.errors.extend(errors);
        (self.report.failure, self.report.decision) = (Some(kind), Some(decision));
    }

    fn again(&mut self, mut next: NextAttempt) -> Vec<Command> {
        if let Some(feedback) = self.conflict_feedback.take() {
            next.feedback =
                Some(next.feedback.map_or(feedback.clone(), |own| format!("{own}\n\n{feedback}")));
            next.fresh = true;
        }
        let report = std::mem::take(&mut self.report);
        self.prepare_next(&report, next.clone());
        let ended =
            Command::EndAttempt { report, returned: self.returned.take(), next: Some(next) };
        vec![ended, self.begin()]
    }

    /// A tier stays until a policy changes it again.
    fn prepare_next(&mut self, ended: &report::Attempt, next: NextAttempt) {
        self.retries += u32::from(ended.decision == Some(Decision::Retry));
        if ended.decision == Some(Decision::RunAgain) {
            match ended.failure {
                Some(FailureKind::Conflict) => self.conflicts += 1,
                _ => self.crashes += 1,
            }
        }
        self.last_errors.clone_from(&ended.errors);
        let NextAttempt { feedback, tier, delay_ms, fresh } = next;
        let tier = tier.unwrap_or_else(|| std::mem::take(&mut self.turn.tier));
        self.turn = Turn { number: self.turn.number + 1, tier, feedback, delay_ms, fresh };
    }

    fn end(&mut self, ending: Ending) -> Vec<Command> {
        self.state = State::Ended;
        let (report, returned) = (std::mem::take(&mut self.report), self.returned.take());
        vec![Command::EndAttempt { report, returned, next: None }, Command::End(ending)]
    }
}
