//! An attempt at a group, a sub-plan or a loop, which runs tasks in place of a skill.

use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value;

use super::attempt::OpenAttempt;
use super::item::Item;
use super::prepare::Prepared;
use super::resolve::{Resolver, Unresolved};
use super::rounds::Rounds;
use super::running_plan::{Call, Caller, Finished, Round, RunningPlan, Setting};
use super::stale;
use crate::attempt::{Output, Produced};
use crate::backend::Usage;
use crate::halt::Stop;
use crate::history::PastRound;
use crate::ids::{ChildPlanId, Origin};
use crate::journal::{Line, read_json};
use crate::plan::{self, Body, BodyKind};
use crate::report::{Notes, PlanStatus, Status};
use crate::yaml::Spellings;

/// What the tasks have come to.
pub enum Outcome {
    Completed(Output),
    Failed(String),
    Blocked(String),
    /// One of them has aborted the plan.
    Aborted(String),
}

enum RoundResult {
    Last(Outcome),
    /// The loop's `until` does not hold. With the round's value, report and usage.
    Again(Output, Value, Usage),
}

pub struct BodyAttempt<'a, 'j> {
    open: &'a mut OpenAttempt<'j>,
    body: &'j Body,
    setting: Arc<Setting>,
}

impl Outcome {
    /// Also gives the value that a validator within has parsed.
    pub fn into_produced(self) -> (Produced, Option<String>) {
        match self {
            Self::Completed(Output { text, parsed }) => (Produced::Output(text), parsed),
            Self::Failed(why) | Self::Aborted(why) => (Produced::Crashed(why), None),
            Self::Blocked(why) => (Produced::Blocked(why), None),
        }
    }
}

impl<'a, 'j> BodyAttempt<'a, 'j> {
    pub async fn new(
        open: &'a mut OpenAttempt<'j>,
        (prepared, item): (&Prepared, &Item),
        rounds: &Rounds,
    ) -> Result<Self, Stop> {
        let (job, context) = (open.job, &open.context);
        let body =
            job.task().body.as_deref().ok_or_else(|| Stop::bug("a task has nothing to run"))?;
        let resolver = Resolver { job, path: &context.instance, item: Some(item) };
        let setting = Setting {
            item: item.clone(),
            inputs: if body.sees_outside() {
                Default::default()
            } else {
                inputs(&resolver, body, prepared)
            },
            allowed: prepared.allowed.clone(),
            history: if rounds.has_run { Some(job.run().history_now().await?) } else { None },
            reported_until: if context.number == 1 { 0 } else { open.line },
            feedback: context.feedback.clone(),
        };
        Ok(Self { open, body, setting: setting.into() })
    }

    /// Goes on from `rounds`, until the body has a value or has failed. If what they came to
    /// `was_rejected`, only running them again can change that.
    pub async fn run(mut self, rounds: &mut Rounds, was_rejected: bool) -> Result<Outcome, Stop> {
        let (job, repeat) = (self.open.job, self.body.plan.repeat.as_ref());
        let (run, max) = (job.run(), repeat.map_or(1, |repeat| repeat.max));
        if job.plan.depth() >= run.slots.max_depth() {
            let limit = run.slots.max_depth();
            return Ok(Outcome::Failed(format!(
                "its tasks lie more than {limit} deep (limits.child_depth)"
            )));
        }
        let is_of_earlier_attempt = rounds.attempt != Some(self.open.line);
        if is_of_earlier_attempt
            && !rounds.list.is_empty()
            && (was_rejected || rounds.ended() >= max)
        {
            rounds.start_again(job);
        }
        self.open.keep(rounds.notes_since(run, self.setting.reported_until)?, "");
        while rounds.ended() < max {
            let (previous, number) = (rounds.previous(run)?, rounds.ended() + 1);
            let scope = rounds.take_up(run, self.open.line, repeat.is_some())?;
            match self
                .round(number, scope, previous, rounds.reused.get(number - 1).copied())
                .await?
            {
                RoundResult::Last(outcome) => return Ok(outcome),
                RoundResult::Again(output, report, usage) => {
                    rounds.end(run, &output, report, usage)?
                }
            }
            if job.abort.is_cancelled() {
                return Err(Stop::Aborted);
            }
        }
        Ok(self.used_up(max))
    }

    /// Goes through the `recorded` rounds, from the first.
    pub async fn replay(mut self, recorded: &[PastRound]) -> Result<Outcome, Stop> {
        let mut previous = None;
        for (number, round) in (1..).zip(recorded) {
            match self.round(number, round.line, previous, None).await? {
                RoundResult::Last(Outcome::Completed(_)) if round.ended.is_some() => {
                    return Err(Stop::Diverged(format!("the loop now ends after round {number}")));
                }
                RoundResult::Last(outcome) => return Ok(outcome),
                RoundResult::Again(..) if round.ended.is_none() => {
                    return Err(Stop::Diverged(format!(
                        "the loop now goes on after round {number}"
                    )));
                }
                RoundResult::Again(output, ..) => previous = Some(output),
            }
        }
        Ok(self.used_up(recorded.len()))
    }

    fn used_up(&self, rounds: usize) -> Outcome {
        let until = self.body.plan.repeat.iter().map(|repeat| repeat.until.to_string());
        let (until, rounds) = (String::from_iter(until), crate::text::count(rounds, "round"));
        Outcome::Failed(format!("`{until}` is still false after {rounds}, which is its `max`"))
    }

    async fn round(
        &mut self,
        number: usize,
        scope: Line,
        previous: Option<Output>,
        reused_scope: Option<Line>,
    ) -> Result<RoundResult, Stop> {
        let (job, plan) = (self.open.job, &self.body.plan);
        let origin = if plan.repeat.is_some() { Origin::Round(number) } else { Origin::Body };
        let previous = previous.map(|Output { text, parsed }| {
            plan::Output::bind(&text, parsed.and_then(|json| read_json(json.as_bytes()).ok()))
        });
        let caller = Caller {
            id: ChildPlanId { caller: Arc::clone(&self.open.context.instance), origin }.into(),
            scope,
            job: Arc::clone(job),
            workplace: job.workplace(),
            given: self.open.trace.given.clone(),
            call: Call::Body(
                Arc::clone(&self.setting),
                Round { previous, reused_scope, met: Mutex::default() },
            ),
        };
        let child = (Arc::clone(plan), Arc::clone(&job.plugins().inner));
        let (running, finished) = RunningPlan::run_child(child, caller).await?;
        let (report, usage) = (finished.report(), finished.usage);
        self.open.keep(
            Notes { usage, children: report.iter().cloned().collect(), ..Notes::default() },
            "",
        );
        finished.stops_caller(job.run())?;
        if finished.status == PlanStatus::Aborted && finished.aborted_by.is_none() {
            return Err(finished.stop.unwrap_or(Stop::Aborted));
        }

        let report = match (report, failure(&running, &finished)) {
            (_, Some(outcome)) => return Ok(RoundResult::Last(outcome)),
            (Err(why), _) => return Ok(RoundResult::Last(Outcome::Failed(why.to_owned()))),
            (Ok(report), _) => report,
        };
        stale::check_left_out(&running)?;
        match self.close(&running).await {
            Ok((output, true)) => Ok(RoundResult::Last(Outcome::Completed(output))),
            Ok((output, false)) => Ok(RoundResult::Again(output, report, usage)),
            Err(Unresolved::Ref(why)) => Ok(RoundResult::Last(Outcome::Blocked(why))),
            Err(Unresolved::Stop(stop)) => Err(stop),
        }
    }

    /// Gives the round's value, and whether it is the last.
    async fn close(&self, running: &Arc<RunningPlan>) -> Result<(Output, bool), Unresolved> {
        let closing = running.closing().await;
        let output = if self.body.kind == BodyKind::Repeated {
            let (value, text) = (
                running.output_of(0).map(|it| it.value()).unwrap_or_default(),
                running.results[0].text.get(),
            );
            let parsed = text.is_none_or(|text| value != *text.as_str()).then(|| value.to_string());
            Output { text: text.cloned().unwrap_or_else(|| value.to_string()), parsed }
        } else {
            let (value, spellings) = closing.value().await?;
            Output::of(spellings.write_json(&value))
        };
        match &self.body.plan.repeat {
            Some(repeat) => Ok((output, closing.holds(&repeat.until).await?)),
            None => Ok((output, true)),
        }
    }
}

/// Those that the task gives its sub-plan, over that one's defaults.
fn inputs(resolver: &Resolver<'_>, body: &Body, prepared: &Prepared) -> (Value, Spellings) {
    let given: serde_json::Map<_, _> = read_json(prepared.inputs.as_bytes()).unwrap_or_default();
    let written = resolver.spellings(&resolver.job.task().inputs, &["inputs"]);
    let spellings = body.plan.inputs.keys().map(|name| {
        let source = if given.contains_key(name) { &written } else { &body.plan.input_spellings };
        (name.as_str(), source.field(name).clone())
    });
    let spellings = Spellings::mapping(spellings);
    (body.plan.inputs.clone().into_iter().chain(given).collect(), spellings)
}

/// Names the first task that failed or, if none did, the first that was blocked.
fn failure(
    running: &RunningPlan,
    Finished { status, tasks, aborted_by, .. }: &Finished,
) -> Option<Outcome> {
    let failed = tasks.values().enumerate().filter(|(_, task)| task.status.is_failure());
    let (index, task) = failed
        .min_by_key(|(index, it)| (Some(*index) != *aborted_by, it.status == Status::Blocked))?;
    let name = running.label(index);
    let (name, reason) = (name.rsplit('/').next().unwrap_or_default(), task.reason.as_deref());
    let why = format!("`{name}`: {}", reason.unwrap_or_default());
    Some(match (status, task.status) {
        (PlanStatus::Aborted, _) => Outcome::Aborted(why),
        (_, Status::Blocked) => Outcome::Blocked(why),
        _ => Outcome::Failed(why),
    })
}
