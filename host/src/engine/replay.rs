//! `replay`: goes through each recorded attempt again, on recorded effects alone.
//!
//! Whatever differs is noted, and then the recorded course is followed all the same. So one
//! changed verdict does not hide the verdicts on everything after it.

use super::attempt::Produced;
use super::finding::{Finding, FindingKind};
use super::instance::Instance;
use super::recover::into_text;
use super::stage::Stage;
use crate::difference;
use crate::halt::Stop;
use crate::workspace::history::{History, PastAttempt, PastInstance};
use crate::workspace::journal::{AttemptEnded, Blobs, InstanceStarted, Kind, Line};
use crate::workspace::report::{self, FailureKind, Status, Verdict};

impl<'a> Instance<'a> {
    pub(super) async fn replay(
        &mut self,
        now: &InstanceStarted,
        past: Option<(&'a History, &'a PastInstance)>,
    ) -> Result<(), Stop> {
        let Some((history, past)) = past else {
            let recorded = self
                .services()
                .history
                .as_ref()
                .and_then(|history| history.task(now.scope, &now.task));
            let had_its_turn = recorded.is_some_and(|task| {
                task.instances.iter().all(Option::is_some) && task.status != Status::Skipped
            });
            if had_its_turn {
                self.find(
                    FindingKind::Difference,
                    Line::MAX,
                    None,
                    "the record has no such instance".to_owned(),
                );
            }
            return Err(Stop::Unanswered);
        };
        self.ended.line = Some(past.line);
        let changed_input = self.changed_input(history, &past.started, now);
        if let Some(input) = &changed_input {
            let message = input.as_ref().map_or("its inputs differ".to_owned(), |name| {
                let shown = |started: &InstanceStarted, blobs: &Blobs| {
                    let value = blobs.load(started.inputs.as_ref()?.get(name)?).ok()?;
                    let portable = &self.services().portable;
                    Some(portable.mask(into_text(portable.decode(value))))
                };
                let was = shown(&past.started, &history.blobs);
                let place = was.zip(shown(now, &self.services().journal.blobs));
                let place = place.map(|(was, is)| format!(" {}", difference::between(&was, &is)));
                format!("its input `{name}` differs{}", place.unwrap_or_default())
            });
            self.find(FindingKind::Difference, past.line, None, message);
        }
        for (attempt, ended) in past.finished_attempts() {
            self.replay_attempt(history, attempt, ended, changed_input.is_none()).await?;
            self.current = None;
            self.adopt_attempt(history, attempt)?;
        }
        past.ended
            .as_ref()
            .map_or(Err(Stop::Unanswered), |ending| self.adopt(history, past, ending))
    }

    async fn replay_attempt(
        &mut self,
        history: &History,
        past: &'a PastAttempt,
        ended: &AttemptEnded,
        has_same_inputs: bool,
    ) -> Result<(), Stop> {
        let number = Some(self.ended.report.attempts.len() + 1);
        let find = |this: &Self, kind, message| this.find(kind, past.line, number, message);
        let recorded = match (&ended.output, ended.report.failure) {
            (Some(output), _) => {
                Produced::Output(into_text(self.services().load(history, output)?))
            }
            (None, Some(FailureKind::Blocked)) => Produced::Blocked(ended.report.errors.concat()),
            (None, Some(FailureKind::Crash)) => Produced::Crashed(ended.report.errors.concat()),
            (None, _) => return Ok(()),
        };
        self.next.tier = Some(past.started.tier.clone());
        self.interrupted = Some(past);
        let known = match self.begin_attempt().await {
            Err(Stop::Diverged(why)) => {
                find(self, FindingKind::NotReplayable, why);
                return Ok(());
            }
            known => known?,
        };

        let had_mount = history
            .tape(past.line, "skill")
            .is_some_and(|tape| tape.effects.iter().any(|it| it.request.kind == Kind::Mount));
        match (known, &recorded) {
            (Some(_), _) if past.bundled.is_some() => find(
                self,
                FindingKind::NotReplayable,
                "it was one item of a bundle's call".to_owned(),
            ),
            _ if had_mount => find(
                self,
                FindingKind::NotReplayable,
                "what it did through a mount is not recorded".to_owned(),
            ),
            // A crash, such as a time-out, need not follow from the effects.
            (Some(_), _) | (None, Produced::Crashed(_)) => {}
            (None, _) if !has_same_inputs => {}
            (None, _) => match self.call_skill().await {
                Ok(produced) if produced == recorded => {}
                Ok(Produced::Blocked(why))
                    if Produced::Blocked(self.services().presentable(why.clone())) == recorded => {}
                Ok(produced) => {
                    find(self, FindingKind::Difference, output_difference(&recorded, &produced))
                }
                Err(Stop::Diverged(why)) => find(self, FindingKind::Difference, why),
                Err(stop) => return Err(stop),
            },
        }

        let assessed = self.assess(&recorded).await;
        let changes = self
            .current
            .as_ref()
            .map(|now| verdict_changes(&ended.report, &now.report, assessed.is_ok()))
            .unwrap_or_default();
        match assessed {
            Err(Stop::Diverged(why)) if changes.is_empty() => {
                find(self, FindingKind::NotReplayable, why)
            }
            Ok(_) | Err(Stop::Diverged(_)) => {
                changes.into_iter().for_each(|change| find(self, FindingKind::Verdict, change))
            }
            Err(stop) => return Err(stop),
        }
        Ok(())
    }
}

fn output_difference(recorded: &Produced, now: &Produced) -> String {
    match (recorded, now) {
        (Produced::Output(before), Produced::Output(now)) => {
            format!("its output differs {}", difference::between(before, now))
        }
        (_, Produced::Blocked(why)) => format!("it is now blocked: {why}"),
        (
            _,
            Produced::Crashed(error) | Produced::Unresolved(error) | Produced::NoBaseline(_, error),
        ) => error.clone(),
        (_, Produced::Output(_)) => "it now gives an output, where it was blocked".to_owned(),
    }
}

/// `is_whole` says whether the policy, if it was asked, could answer.
fn verdict_changes(before: &report::Attempt, now: &report::Attempt, is_whole: bool) -> Vec<String> {
    let mut earlier: Vec<_> = before.validation.iter().collect();
    let mut changes = Vec::new();
    for validation in &now.validation {
        let was = earlier
            .iter()
            .position(|it| it.schema == validation.schema)
            .map(|position| earlier.remove(position).result);
        let (name, errors) = (&validation.schema, validation.errors.join("; "));
        changes.extend(match (was, validation.result) {
            (Some(Verdict::Pass), Verdict::Fail) => {
                Some(format!("`{name}` passed it, and now fails it: {errors}"))
            }
            (None, Verdict::Fail) => {
                Some(format!("`{name}` did not judge it, and now fails it: {errors}"))
            }
            (Some(Verdict::Fail), Verdict::Pass) => {
                Some(format!("`{name}` failed it, and now passes it"))
            }
            _ => None,
        });
    }
    if changes.is_empty() && is_whole && before.decision != now.decision {
        let name = |decision: Option<report::Decision>| {
            decision.map_or("none".to_owned(), |decision| decision.to_string())
        };
        changes.push(format!(
            "the policy's decision was {}, and is now {}",
            name(before.decision),
            name(now.decision)
        ));
    }
    changes
}

/// The tasks that only the plan has, or only the record.
pub fn plan_differences(stage: &Stage) -> Vec<Finding> {
    let services = stage.services();
    let Some(history) = services.history.as_ref().filter(|_| services.replaying) else {
        return Vec::new();
    };
    let finding = |task: &str, message: &str| Finding {
        kind: FindingKind::Difference,
        line: Line::MAX,
        instance: task.to_owned(),
        attempt: None,
        message: message.to_owned(),
    };
    let added = stage.plan.ids().filter(|id| !history.started.tasks.contains(*id));
    let removed = history.started.tasks.iter().filter(|id| stage.plan.find(id).is_none());
    (added.map(|id| finding(id, "the recorded plan has no such task")))
        .chain(removed.map(|id| finding(id, "the plan no longer has this task")))
        .collect()
}
