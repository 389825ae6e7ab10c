//! Carries out one instance's commands, and tells it what came of them.

use std::sync::Arc;
use std::time::Duration;

use super::attempt::OpenAttempt;
use super::body::{BodyAttempt, Outcome};
use super::isolation::{self, Isolation};
use super::item::Item;
use super::job::Job;
use super::land;
use super::prepare::Prepared;
use super::results::{Ended, Results};
use super::rounds::Rounds;
use super::state::Mode;
use super::{baseline, policy, recheck, review};
use crate::attempt::{First, Judged, Output, Produced};
use crate::halt::Stop;
use crate::history::{History, PastAttempt};
use crate::ids::InstancePath;
use crate::instance::{Command, Consultation, Ending, Event, Instance, Turn};
use crate::journal::{InstanceStarted, Line};
use crate::json::into_text;
use crate::recover::Finding;
use crate::report::{FailureKind, Status};

pub struct LiveInstance<'a> {
    pub job: &'a Arc<Job>,
    pub item: &'a Item,
    pub machine: Instance<'a>,
    pub prepared: Prepared,
    pub results: Results<'a>,
    /// The attempt that it has asked for, and that has not begun.
    pub turn: Option<Turn>,
    /// The record of that attempt, if an earlier launch left it unfinished.
    pub interrupted: Option<&'a PastAttempt>,
    pub attempt: Option<OpenAttempt<'a>>,
    pub isolation: Isolation,
    pub rounds: Rounds,
}

impl<'a> LiveInstance<'a> {
    pub fn new(job: &'a Arc<Job>, path: InstancePath, item: &'a Item) -> Self {
        let (task, plugins) = (job.task(), job.plugins());
        let source = plugins.skill.as_ref().map_or(&task.id, |skill| &skill.plugin.name);
        Self {
            job,
            item,
            machine: Instance::new(source, &plugins.rules, plugins.tier.clone())
                .isolated(job.is_isolated())
                .passing_empty_outputs(plugins.may_be_empty())
                .retrying_crashes(task.retries_on_crash),
            prepared: Prepared::default(),
            results: Results::new(job, path),
            turn: None,
            interrupted: None,
            attempt: None,
            isolation: Isolation::default(),
            rounds: Rounds::default(),
        }
    }

    /// Passes on what the group around it was told, as `started` records that.
    pub fn take_feedback(&mut self, started: &InstanceStarted) {
        let decode = |text: &str| into_text(self.job.run().record.portable.decode(text.into()));
        self.machine.set_feedback(started.feedback.as_deref().map(decode));
    }

    /// Tells it `event`, and carries on until it has ended or asks for an attempt.
    pub async fn tell(&mut self, event: Event) -> Result<(), Stop> {
        let mut next = Some(event);
        while let Some(event) = next.take() {
            for command in self.machine.handle(event)? {
                next = self.carry_out(command).await?;
            }
        }
        Ok(())
    }

    async fn carry_out(&mut self, command: Command) -> Result<Option<Event>, Stop> {
        match command {
            Command::Attempt(turn) => self.turn = Some(turn),
            Command::Validate { from, output } => {
                return self.validate(from, output).await.map(Some);
            }
            Command::Consult(asked) => return self.consult(asked).await.map(Some),
            Command::Land { output, returned } => {
                return Box::pin(land::land(self, output, returned)).await.map(Some);
            }
            Command::EndAttempt { report, returned, next } => {
                if self.job.is_isolated() && next.as_ref().is_some_and(|next| !next.fresh) {
                    Box::pin(isolation::undo_validators(self)).await?;
                }
                let attempt = self.attempt.take().ok_or_else(no_attempt)?;
                attempt.end(&mut self.results, report, returned, next)?;
            }
            Command::End(ending) => self.end(ending).await?,
        }
        Ok(None)
    }

    async fn end(&mut self, mut ending: Ending) -> Result<(), Stop> {
        let (job, name) = (self.job, self.results.path.to_string());
        let is_on_branch = job.run().flags.branch.is_some() && job.plan.caller.is_none();
        if is_on_branch && !job.is_isolated() && self.results.ended.may_have_changed_things {
            let name = if matches!(ending, Ending::Completed(_)) {
                name
            } else {
                format!("{name}, which did not complete")
            };
            Box::pin(job.wait_for(job.plan.workplace().target.commit_for(&name))).await?;
        }
        if let Ending::Completed(output) = &mut ending {
            land::relocate(job, output);
            let verdicts =
                self.results.ended.report.attempts.last().map_or(&[][..], |it| &it.validation);
            recheck::hand_to_caller(job, &self.results.path, &self.prepared, verdicts, output)?;
        }
        match ending {
            Ending::Completed(output) => self.results.complete(&output)?,
            Ending::Failed { status, reason, aborts } => {
                self.results.end_as(status, reason, aborts)?
            }
        }
        isolation::leave(self);
        Ok(())
    }

    /// Waits out a back-off, and begins the attempt. Gives what that comes to, if it is known
    /// without running the skill.
    pub async fn take_turn(&mut self, turn: Turn) -> Result<Option<Event>, Stop> {
        let (job, past) = (self.job, self.interrupted.take());
        if past.is_none() && turn.delay_ms > 0 {
            let _busy = job.run().record.halt.keep_busy();
            let sleep = tokio::time::sleep(Duration::from_millis(turn.delay_ms));
            let sleep = job.abort.run_until_cancelled(sleep);
            Box::pin(job.wait_for(job.run().record.halt.unless_paused(sleep))).await?;
        }
        if past.is_none() && turn.number > 1 && job.abort.is_cancelled() {
            return Ok(Some(Event::Aborted));
        }
        self.begin_attempt(turn, past).await
    }

    /// Gives what the attempt comes to, if that is known without running the skill.
    pub async fn begin_attempt(
        &mut self,
        turn: Turn,
        past: Option<&PastAttempt>,
    ) -> Result<Option<Event>, Stop> {
        let (run, history, line) = (self.job.run(), self.job.plan.history(), self.results.line()?);
        let (is_first, mut no_copy) = (turn.number == 1, None);
        if self.job.is_isolated() && self.prepared.unresolved.is_none() {
            no_copy = Box::pin(isolation::enter(self, turn.fresh && past.is_none())).await?.err();
        }
        let attempt = OpenAttempt::begin(self.job, &self.results, &self.prepared, turn, past)?;
        let attempt = self.attempt.insert(attempt);
        if let Some(why) = &self.prepared.unresolved {
            return Ok(Some(Event::Unresolved(why.clone())));
        }
        if let Some(error) = no_copy {
            return Ok(Some(Event::Produced(Produced::Crashed(error), None)));
        }
        if run.mode == Mode::Forecast {
            return Ok(None);
        }
        if let Some((rule, error)) = baseline::fill(attempt, line, &mut self.prepared.rules).await?
        {
            return Ok(Some(Event::NoBaseline(rule, error)));
        }
        if is_first
            && self.isolation.kept.is_some()
            && past.is_none_or(|past| {
                !past.has_round && history.iter().all(|it| it.tapes(past.line).next().is_none())
            })
        {
            Box::pin(isolation::go_on_from_kept(self)).await?;
        }
        // A bundle's call may have answered it before the launch stopped.
        let bundled = history.zip(past.and_then(|past| past.bundled.as_ref()));
        let bundled =
            bundled.map(|(history, (_, it))| run.recovery().load(history, it)).transpose()?;
        let produced = bundled.and_then(|produced| serde_json::from_value(produced).ok());
        Ok(produced.map(|produced| Event::Produced(produced, None)))
    }

    pub async fn run_skill_alone(&mut self) -> Result<Produced, Stop> {
        let attempt = self.attempt.as_mut().ok_or_else(no_attempt)?;
        Ok(attempt.run_skill(&self.prepared, &[]).await?.0)
    }

    pub async fn body_attempt(&mut self) -> Result<(BodyAttempt<'_, 'a>, &mut Rounds), Stop> {
        let open = self.attempt.as_mut().ok_or_else(no_attempt)?;
        Ok((
            BodyAttempt::new(open, (&self.prepared, self.item), &self.rounds).await?,
            &mut self.rounds,
        ))
    }

    async fn run_body(&mut self) -> Result<Event, Stop> {
        let job = self.job;
        self.results.ended.may_have_changed_things = true;
        let last_failure = self.results.ended.report.attempts.last().and_then(|it| it.failure);
        let was_rejected = last_failure == Some(FailureKind::Validation);
        let (attempt, rounds) = self.body_attempt().await?;
        let outcome = match job.wait_for(attempt.run(rounds, was_rejected)).await {
            Err(Stop::Stale(why)) if job.is_isolated() => return Ok(Event::Stale(why)),
            outcome => outcome?,
        };
        let aborts = matches!(outcome, Outcome::Aborted(_));
        let (produced, parsed) = outcome.into_produced();
        let event = match job.is_isolated() {
            true => review::review(self, produced).await?,
            false => Event::Produced(produced, None),
        };
        Ok(match event {
            Event::Produced(Produced::Crashed(why), _) if aborts => Event::AbortedWithin(why),
            // The validators of a repeated task have judged each round.
            Event::Produced(Produced::Output(text), _) if parsed.is_some() => {
                let output = Output { text: text.clone(), parsed };
                Event::Produced(
                    Produced::Output(text),
                    Some(Judged { output, passed: 0, rejection: None }),
                )
            }
            other => other,
        })
    }

    /// A forecast goes through a group to reach its tasks, but may ask no validator or policy.
    pub fn end_forecast(&mut self, event: Event) -> Result<(), Stop> {
        let has_validators = !self.prepared.rules.is_empty();
        let output = match event {
            Event::Produced(Produced::Output(text), judged) if !has_validators => {
                judged.map_or(Output::of(text), |judged| judged.output)
            }
            Event::Produced(Produced::Output(_), _) => {
                let found = Finding::runs(
                    &self.results.path.to_string(),
                    "its validators judge its value again",
                );
                self.job.run().find(Finding { line: Line::MAX, ..found });
                return self.results.end_as(Status::Blocked, String::new(), false);
            }
            _ => return self.results.end_as(Status::Blocked, String::new(), false),
        };
        self.results.complete(&output)
    }

    /// Runs its skill, or else the tasks within it.
    pub async fn run_work(&mut self) -> Result<Event, Stop> {
        if self.job.task().body.is_some() {
            return Box::pin(self.run_body()).await;
        }
        if self.job.is_isolated() {
            let produced = self.run_skill_alone().await?;
            return Box::pin(review::review(self, produced)).await;
        }
        let attempt = self.attempt.as_mut().ok_or_else(no_attempt)?;
        let (produced, judged) = attempt.run_skill(&self.prepared, &self.prepared.rules).await?;
        Ok(Event::Produced(produced, judged))
    }

    pub async fn validate(&mut self, from: usize, output: Output) -> Result<Event, Stop> {
        let attempt = self.attempt.as_mut().ok_or_else(no_attempt)?;
        let rules = self.prepared.rules.get(from..).unwrap_or_default();
        let (_, judged) = attempt.send(First::Output(output), rules).await?;
        judged.map(Event::Judged).ok_or_else(|| Stop::bug("an output was not judged"))
    }

    pub async fn consult(&mut self, asked: Consultation) -> Result<Event, Stop> {
        let attempt = self.attempt.as_mut().ok_or_else(no_attempt)?;
        Box::pin(policy::consult(attempt, &self.prepared, asked)).await
    }

    pub fn open_attempt(&mut self) -> Result<&mut OpenAttempt<'a>, Stop> {
        self.attempt.as_mut().ok_or_else(no_attempt)
    }

    /// Counts an attempt that an earlier launch finished.
    pub fn take_recorded(&mut self, history: &History, past: &PastAttempt) -> Result<(), Stop> {
        let (record, Some(ended)) = (&self.job.run().record, &past.ended) else { return Ok(()) };
        self.results.adopt_attempt(history, past)?;
        let next = ended.next.as_ref().map(|next| record.load(&history.blobs, next)).transpose()?;
        let next = next.map(serde_json::from_value).transpose().map_err(Into::into);
        let next = record.or_pause(next)?.unwrap_or_default();
        self.machine.handle(Event::Recorded(ended.report.clone().into(), next)).map(drop)
    }

    /// `stop` is why its job ended early, if it did.
    pub fn into_ended(self, stop: Option<Stop>) -> Ended {
        let unfinished = self.attempt.map(|attempt| attempt.report(self.machine.report().clone()));
        self.results.into_ended(stop, unfinished)
    }
}

fn no_attempt() -> Stop {
    Stop::bug("no attempt is open")
}
