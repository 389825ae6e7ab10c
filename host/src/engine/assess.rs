//! What follows a skill's call: the validators, then on a failure the policy.

use serde_json::json;

use super::attempt::Produced;
use super::cast::Actor;
use super::instance::{Instance, Passed};
use crate::capability::MAX_MESSAGE_BYTES;
use crate::halt::Stop;
use crate::workspace::journal::NextAttempt;
use crate::workspace::report::{Decision, FailureKind, Status, Validation, Verdict};
use crate::{sandbox, text};

/// However many retries a policy asks for.
const MAX_ATTEMPTS: u32 = 50;
const MAX_ERRORS: usize = 100;
const MAX_FEEDBACK_BYTES: usize = 1 << 20;

/// How an attempt ends.
pub enum Next {
    Complete(Passed),
    Again(NextAttempt),
    Fail { status: Status, reason: String, aborts: bool },
}

struct Failure {
    kind: FailureKind,
    /// The rule whose policy decides. Without one it is the task's.
    rule: Option<usize>,
    source: String,
    errors: Vec<String>,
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

impl Instance<'_> {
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
            let (result, errors) =
                found.as_ref().map_or((Verdict::Pass, Vec::new()), |(_, errors)| {
                    (Verdict::Fail, self.shown(errors))
                });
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

        let mask = |text| call.passed_on("the output", text);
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
                        self.keep_notes(&call);
                        return Ok(None);
                    }
                }
            }
            Ok(sandbox::Verdict::Fail(errors)) if errors.is_empty() => {
                (FailureKind::Validation, vec![format!("`{name}` rejected the output")])
            }
            Ok(sandbox::Verdict::Fail(errors)) => (FailureKind::Validation, errors),
            Ok(sandbox::Verdict::Blocked(reason)) => (FailureKind::Blocked, vec![reason]),
            Err(fault) => (FailureKind::ValidatorError, vec![call.blame(fault)?]),
        };
        let more =
            (errors.len() > MAX_ERRORS).then(|| format!("and {} more", errors.len() - MAX_ERRORS));
        Ok(Some((
            kind,
            errors
                .into_iter()
                .take(MAX_ERRORS)
                .map(|error| call.message(error))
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
                match serde_json::from_str::<NextAttempt>(&call.attempt.trace.given.mask(changes).0)
                {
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
                give_up(format!("the policy {}", call.blame(fault)?))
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

    fn shown(&self, errors: &[String]) -> Vec<String> {
        errors.iter().map(|error| self.services().presentable(error.clone())).collect()
    }

    fn note_failure(&mut self, failure: &Failure, decision: Decision) -> Result<(), Stop> {
        let errors = self.shown(&failure.errors);
        let report = &mut self.current()?.report;
        report.errors.extend(errors);
        (report.failure, report.decision) = (Some(failure.kind), Some(decision));
        Ok(())
    }
}
