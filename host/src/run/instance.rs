//! Carries out one instance's commands, and tells it what came of them.

use std::sync::Arc;
use std::time::Duration;

use super::attempt::OpenAttempt;
use super::isolation::{self, Isolation};
use super::item::Item;
use super::job::Job;
use super::prepare::Prepared;
use super::results::{Ended, Results};
use super::{baseline, policy, recheck, review};
use crate::attempt::{First, Output, Produced};
use crate::halt::Stop;
use crate::history::{History, PastAttempt};
use crate::ids::InstancePath;
use crate::instance::{Command, Consultation, Ending, Event, Instance, Turn};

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
}

impl<'a> LiveInstance<'a> {
    pub fn new(job: &'a Arc<Job>, path: InstancePath, item: &'a Item) -> Self {
        let plugins = job.plugins();
        Self {
            job,
            item,
            machine: Instance::new(
                &plugins.skill.plugin.name,
                &plugins.rules,
                plugins.tier.clone(),
            )
            .isolated(job.is_isolated()),
            prepared: Prepared::default(),
            results: Results::new(job, path),
            turn: None,
            interrupted: None,
            attempt: None,
            isolation: Isolation::default(),
        }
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
                return Box::pin(isolation::land(self, output, returned)).await.map(Some);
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
            isolation::relocate(job, output);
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
            let sleep = tokio::time::sleep(Duration::from_millis(turn.delay_ms));
            let sleep = job.plan.abort.run_until_cancelled(sleep);
            Box::pin(job.wait_for(job.run().record.halt.unless_paused(sleep))).await?;
        }
        if past.is_none() && turn.number > 1 && job.plan.abort.is_cancelled() {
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
        let (run, line) = (self.job.run(), self.results.line()?);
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
        if let Some((rule, error)) = baseline::fill(attempt, line, &mut self.prepared.rules).await?
        {
            return Ok(Some(Event::NoBaseline(rule, error)));
        }
        if is_first
            && self.isolation.kept.is_some()
            && past.is_none_or(|past| {
                run.history.iter().all(|it| it.tapes(past.line).next().is_none())
            })
        {
            Box::pin(isolation::go_on_from_kept(self)).await?;
        }
        // A bundle's call may have answered it before the launch stopped.
        let bundled = run.history.as_ref().zip(past.and_then(|past| past.bundled.as_ref()));
        let bundled =
            bundled.map(|(history, (_, it))| run.recovery().load(history, it)).transpose()?;
        let produced = bundled.and_then(|produced| serde_json::from_value(produced).ok());
        Ok(produced.map(|produced| Event::Produced(produced, None)))
    }

    pub async fn run_skill_alone(&mut self) -> Result<Produced, Stop> {
        let attempt = self.attempt.as_mut().ok_or_else(no_attempt)?;
        Ok(attempt.run_skill(&self.prepared, &[]).await?.0)
    }

    pub async fn run_skill(&mut self) -> Result<Event, Stop> {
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
