//! One request, in as many dispatches as it takes.
//!
//! Nothing but a cancellation reaches a running dispatch. So one that needs the run ends, and the
//! next goes on from the journal as a resume would.

mod receive;
mod send;

use std::collections::HashSet;

use super::Fleet;
use crate::attempt::{First, Produced, Request, Response};
use crate::capability::port::Wanted;
use crate::capability::{Fatal, Fault, Port};
use crate::digest::Digest;
use crate::halt::{PauseReason, Stop};
use crate::journal::{Lost, Portable};
use crate::json::to_value;
use crate::remote::Trouble;
use crate::remote::wire::{Budget, Need, Outcome, Question, Reply, Work};
use crate::report::Notes;
use crate::run::job::Job;
use crate::run::port::RunPort;
use crate::run::workplace::{Remote, Workplace};

/// A share of the budget covers this many calls at their dearest.
const CALLS_IN_A_SHARE: usize = 4;

struct Exchange<'a> {
    job: &'a Job,
    fleet: &'a Fleet,
    workplace: &'a Workplace,
    remote: &'a Remote,
    port: &'a RunPort,
    work: Work,
    /// Names the request in the journal.
    digest: Digest,
    /// Whether a dispatch has added to the journal, so that the request's own recording is old.
    has_recorded: bool,
    /// The keys of what workers have asked for.
    supplied: HashSet<String>,
    losses: usize,
    workers: Vec<String>,
    /// The secrets that a result held, and that the run could not put back.
    masked: Vec<Lost>,
    /// What git had half done when a dispatch ended.
    unsettled: Vec<String>,
}

/// Why an exchange cannot go on.
enum Halted {
    Stop(Stop),
    Trouble(Trouble),
}

impl From<Stop> for Halted {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl<T: Into<Trouble>> From<T> for Halted {
    fn from(trouble: T) -> Self {
        Self::Trouble(trouble.into())
    }
}

pub async fn on_workers(
    job: &Job,
    workplace: &Workplace,
    remote: &Remote,
    request: Request,
    port: &RunPort,
) -> Response {
    let (run, name) = (job.run(), request.context.instance.to_string());
    let stopped = |stop| Response { stop: Some(stop), ..Response::default() };
    let Some(fleet) = &run.fleet else {
        return stopped(Stop::bug("a run with no workers has a remote copy"));
    };
    let digest = Digest::of(workplace.host.portable.fingerprint(to_value(identity(&request))));
    let mut exchange = Exchange {
        job,
        fleet,
        workplace,
        remote,
        port,
        work: Work { request, replies: Vec::new() },
        digest,
        has_recorded: false,
        supplied: HashSet::new(),
        losses: 0,
        workers: Vec::new(),
        masked: Vec::new(),
        unsettled: Vec::new(),
    };
    let response = exchange.run().await.unwrap_or_else(|halted| match halted {
        Halted::Stop(stop) => stopped(stop),
        Halted::Trouble(_) if run.record.halt.is_interrupted() => stopped(Stop::interrupted()),
        Halted::Trouble(trouble) => {
            let message =
                run.record.portable.presentable(format!("{name}: {trouble}. Then resume"));
            stopped(run.record.halt.raise(Stop::pause(PauseReason::WorkersUnavailable, message)))
        }
    });
    exchange.finish(response)
}

/// What makes a request the same in a later launch, which may have more grants.
fn identity(request: &Request) -> impl serde::Serialize {
    let first = match &request.first {
        First::Skill(skill) | First::Bundle { skill, .. } => to_value(skill.digest),
        First::Baseline(rule) => to_value((&rule.id, rule.validator.digest, &rule.config)),
        First::Output(output) => to_value(output),
    };
    (
        first,
        Vec::from_iter(
            request.rules.iter().map(|it| (&it.id, it.validator.digest, &it.config, &it.baseline)),
        ),
    )
}

impl Exchange<'_> {
    async fn run(&mut self) -> Result<Response, Halted> {
        let (job, mut wanted) = (self.job, None);
        loop {
            let Some(Outcome { mut response, need }) =
                job.wait_for(self.dispatch(wanted.take())).await?
            else {
                continue;
            };
            self.work.request.trace.time_used = response.time_used;
            let served = match need {
                None => return Ok(response),
                Some(Need::Budget(needed)) => {
                    wanted = Some(needed);
                    Ok(())
                }
                Some(Need::Quota(cause, wait)) => self.port.await_quota(cause, wait).await,
                Some(Need::Reply(key, question)) => {
                    let reply = self.reply(question, &mut response.notes).await;
                    reply.map(|reply| self.work.replies.push((key, reply)))
                }
            };
            if let Err(stop) = served {
                return Ok(Response {
                    stop: Some(stop),
                    items: Vec::new(),
                    judged: None,
                    ..response
                });
            }
        }
    }

    /// Adds what only the whole exchange knows.
    fn finish(self, mut response: Response) -> Response {
        response.trace.is_live |= self.has_recorded;
        response.notes.workers = self.workers;
        response.notes.concerns.extend(self.masked.iter().map(|Lost(name)| {
            format!("its result held the worker's value of `{name}`, which is masked")
        }));
        if !self.unsettled.is_empty() {
            for item in response.items.iter_mut().filter(|it| it.produced.text().is_some()) {
                item.produced = Produced::Crashed(self.unsettled.join("; "));
            }
        }
        response
    }

    /// What the workers of the run `run` make their checks of secrets with.
    fn salt(&self, run: Digest) -> Digest {
        self.job.run().record.portable.check(run.as_ref())
    }

    fn portable(&self) -> Portable {
        self.workplace.host.portable.salted(self.salt(self.fleet.run))
    }

    async fn reply(&mut self, question: Question, notes: &mut Notes) -> Result<Reply, Stop> {
        Ok(match question {
            Question::Person(asking) => Reply::Person(self.port.ask(asking).await?),
            Question::Check(plan, max_size) => {
                Reply::Check(self.port.check_children(plan, max_size).await)
            }
            Question::Children(mut children) => {
                // What they may do is for the run to say, not the worker.
                let caller = self
                    .work
                    .request
                    .calls()
                    .find(|(call, _)| call == children.effect.call.outermost());
                children.permissions = caller
                    .ok_or_else(|| Stop::bug("child tasks have no caller"))?
                    .1
                    .permissions
                    .clone();
                match self.port.run_children(children).await {
                    (Ok(value), noted) => Reply::Children(Ok(value), noted.into()),
                    (Err(Fault::Problem(problem)), noted) => {
                        Reply::Children(Err(problem), noted.into())
                    }
                    (Err(Fault::Fatal(fatal)), noted) => {
                        notes.absorb(noted);
                        return Err(match fatal {
                            Fatal::Stop(stop) => stop,
                            Fatal::Crash(what) => Stop::bug(what),
                        });
                    }
                }
            }
        })
    }

    /// `None` if another must follow as things are.
    async fn dispatch(&mut self, wanted: Option<Wanted>) -> Result<Option<Outcome>, Halted> {
        let (run, workplace) = (self.job.run(), self.workplace);
        let _busy = run.record.halt.keep_busy();
        let (_turn, _pass) = (self.remote.turn.lock().await, workplace.target.gate.write().await);
        let left_open = self.fleet.take_left_open(self.port.owner, self.digest);
        if left_open.is_none() && run.record.halt.is_interrupted() {
            return Err(Stop::interrupted().into());
        }
        let (budget, reservation) = match (&left_open, wanted) {
            (Some(open), _) => {
                (Budget::Nothing, (!open.share.is_empty()).then(|| run.budget.hold(open.share)))
            }
            (None, Some(wanted)) => {
                let held = wanted.at_most.map(|one| [one; CALLS_IN_A_SHARE].into_iter().sum());
                let reserved = self.port.reserve(Wanted { at_most: held, ..wanted }).await?;
                (Budget::Share { reserved, held }, Some(reserved.id))
            }
            (None, None) => {
                (if run.budget.is_limited() { Budget::Nothing } else { Budget::Unlimited }, None)
            }
        };
        let ended = async {
            let share = reservation.map(|id| run.budget.held(id)).unwrap_or_default();
            let (dispatched, is_new) = match left_open {
                Some(open) => (open, false),
                None => (self.send(budget, share).await?, true),
            };
            self.receive(&dispatched, is_new).await
        };
        let ended = ended.await;
        reservation.into_iter().for_each(|id| _ = run.budget.settle(id, None));
        ended
    }
}
