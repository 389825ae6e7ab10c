//! One request, in as many dispatches as it takes.
//!
//! Nothing but a cancellation reaches a running dispatch. So one that needs the run ends, and the
//! next goes on from the journal as a resume would.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::{collect, watch};
use crate::attempt::{First, Request, Response};
use crate::backend::Usage;
use crate::capability::port::Wanted;
use crate::capability::{Content, Fatal, Fault, Port, Recording};
use crate::digest::Digest;
use crate::halt::{PauseReason, Stop};
use crate::journal::{Dispatched, Entry, Stored};
use crate::json::to_value;
use crate::recover::recording::Recorded;
use crate::remote::files::Gathered;
use crate::remote::wire::{
    Budget, Checkpoint, Dispatch, End, Files, Lacked, Logged, Need, Order, Outcome, Question,
    Reply, Work,
};
use crate::remote::{Ending, Trouble};
use crate::report::Notes;
use crate::run::fleet::Fleet;
use crate::run::job::Job;
use crate::run::port::RunPort;
use crate::run::workplace::{Remote, Workplace};
use crate::workspace::ARTEFACTS;

/// A share of the budget covers this many calls at their dearest.
const CALLS_IN_A_SHARE: usize = 4;
/// A request that ends this many workers in a row may be what ends them.
const MAX_LOSSES: usize = 10;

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

/// Carries out a request in `workplace`, which may mean on a worker.
pub async fn execute(
    job: &Job,
    workplace: &Workplace,
    request: Request,
    port: Arc<RunPort>,
) -> Response {
    // With no rule to ask, an output needs no copy.
    let has_work = !matches!(request.first, First::Output(_)) || !request.rules.is_empty();
    match workplace.remote.as_ref().filter(|_| has_work) {
        Some(remote) => Box::pin(on_workers(job, workplace, remote, request, &port)).await,
        None => workplace.executor.execute(request, port).await,
    }
}

async fn on_workers(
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
    };
    let mut response = exchange.run().await.unwrap_or_else(|halted| match halted {
        Halted::Stop(stop) => stopped(stop),
        Halted::Trouble(_) if run.record.halt.is_interrupted() => stopped(Stop::interrupted()),
        Halted::Trouble(trouble) => {
            let message =
                run.record.portable.presentable(format!("{name}: {trouble}. Then resume"));
            stopped(run.record.halt.raise(Stop::pause(PauseReason::WorkersUnavailable, message)))
        }
    });
    response.trace.is_live |= exchange.has_recorded;
    response.notes.workers = exchange.workers;
    response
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

    /// Puts the dispatch in the store and the journal, but does not start it.
    async fn send(&mut self, budget: Budget, share: Usage) -> Result<Dispatched, Halted> {
        let (run, host, objects) =
            (self.job.run(), &self.workplace.host, self.fleet.objects().await?);
        let outgoing = host.tree.with(|place| place.outgoing()).await?;
        let common = self
            .fleet
            .supply
            .common(&run.project, &host.tree, &outgoing.snapshot, &host.portable)
            .await?;
        let (base, now) = (common.base.clone(), outgoing.snapshot.clone());
        let pack = Content(host.tree.with(move |place| place.pack(&now, Some(&base))).await?);
        let Gathered { manifest, contents } =
            tokio::task::block_in_place(|| self.workspace_files())?;
        self.fleet.supply.send_all(&objects, contents).await?;
        let recording = self.recording().await?;
        let own_recording = std::mem::take(&mut self.work.request.recording);
        let work = host.portable.export(to_value(&self.work));
        self.work.request.recording = own_recording;
        let dispatch = Dispatch {
            instance: self.work.request.context.instance.to_string(),
            requirements: self.job.plugins().on_workers.as_deref().cloned().unwrap_or_default(),
            project: common.project.clone(),
            files: Files {
                base: common.base.clone(),
                now: outgoing.snapshot,
                branch: outgoing.branch,
                pack,
            },
            plugins: common.plugins,
            workspace: manifest,
            work,
            recording,
            budget,
        };
        let dispatched = Dispatched {
            owner: self.port.owner,
            request: self.digest,
            label: self.remote.label.clone(),
            run: self.fleet.run,
            id: Digest::of(rand::random::<[u8; 32]>()),
            object: objects.put_json(&dispatch).await?,
            share,
        };
        run.record.append(&Entry::Dispatched(dispatched.clone().into()))?;
        run.record.sync().await?;
        Ok(dispatched)
    }

    /// The outputs of the instance's own fan-out are left out: no item can count on another's.
    fn workspace_files(&self) -> std::io::Result<Gathered> {
        let (host, context) = (&self.workplace.host, &self.work.request.context);
        let siblings = Path::new(ARTEFACTS).join(&context.instance.top().name.task);
        let is_sent =
            |path: &Path| !(path.starts_with(&siblings) && self.job.run().claims.is_reserved(path));
        let mut gathered = Gathered::default();
        for inside in [Path::new(ARTEFACTS), &context.scratch_folder()] {
            gathered.add_from_workspace(
                (host.workspace.path(), inside),
                &host.portable,
                is_sent,
            )?;
        }
        Ok(gathered)
    }

    /// Of the request's own calls, with their blobs.
    async fn recording(&mut self) -> Result<(Recording, Vec<(Digest, serde_json::Value)>), Stop> {
        let (run, request) = (self.job.run(), &mut self.work.request);
        if self.has_recorded {
            request.recording =
                Arc::new(Recorded::of(&*run.history_now().await?, self.port.owner).recording);
            request.trace.is_live = false;
        }
        let calls = Vec::from_iter(request.calls().map(|(call, _)| call));
        let tapes = Vec::from_iter(
            request
                .recording
                .tapes
                .iter()
                .filter(|(call, _)| calls.contains(call.outermost()))
                .cloned(),
        );
        let mut blobs = Vec::new();
        for effect in tapes.iter().flat_map(|(_, tape)| &tape.effects) {
            for stored in
                effect.ended.iter().flat_map(|(result, _)| result).chain([&effect.asked.request])
            {
                if let Stored::Blob(digest) = stored {
                    blobs.push((
                        *digest,
                        run.record.or_pause(run.record.journal.blobs.load(stored))?,
                    ));
                }
            }
        }
        Ok((Recording { is_replay: false, tapes }, blobs))
    }

    async fn receive(
        &mut self,
        dispatched: &Dispatched,
        is_new: bool,
    ) -> Result<Option<Outcome>, Halted> {
        let (record, objects) = (&self.job.run().record, self.fleet.objects().await?);
        let Dispatched { run, id, object, ref label, .. } = *dispatched;
        let order = Order { run, id, object, salt: record.portable.check(run.as_ref()) };
        let stored = async {
            // Temporal may have forgotten one that ended long ago.
            let earlier =
                if is_new { Vec::new() } else { watch::checkpoints(&objects, &order).await? };
            if watch::is_ended(&earlier) {
                return Ok((Ending::Stored, earlier));
            }
            let ending = watch::see_through(self.fleet, label, &order, self.port).await?;
            match watch::checkpoints(&objects, &order).await? {
                all if ending == Ending::Stored && !watch::is_ended(&all) => {
                    Err(objects.missing_checkpoint(id, all.len()))
                }
                all => Ok((ending, all)),
            }
        };
        let collected = match stored.await {
            Ok((ending, checkpoints)) => self.collect(checkpoints).await.map(|end| (ending, end)),
            Err(trouble) => Err(trouble.into()),
        };
        // After a passing trouble it stays open, so that a resume takes it up.
        if !matches!(
            collected,
            Err(Halted::Trouble(Trouble { may_pass: true, .. }) | Halted::Stop(_))
        ) {
            record.append(&Entry::Collected { dispatch: id })?;
            record.flush()?;
        }
        match collected? {
            (_, Some(End::Ran(outcome))) => {
                let outcome = collect::without_secrets(&self.workplace.host).decode(outcome);
                Ok(Some(serde_json::from_value(outcome).map_err(Trouble::lasting)?))
            }
            // What an earlier launch would have sent may be of no use now.
            (_, Some(End::Lacks(_))) if !is_new => Ok(None),
            (_, Some(End::Lacks(lacked))) => self.supply(lacked).await.map(|()| None),
            (Ending::Failed(why), None) => Err(Trouble::lasting(why).into()),
            (Ending::Stored | Ending::Lost, None) => self.note_loss().map(|()| None),
        }
    }

    /// Gives how the dispatch ended, if it did. What it has spent counts even if nothing else does.
    async fn collect(&mut self, mut checkpoints: Vec<Checkpoint>) -> Result<Option<End>, Halted> {
        let (host, scratch) = (&self.workplace.host, self.work.request.context.scratch_folder());
        let Some(last) = checkpoints.last_mut() else { return Ok(None) };
        let (end, worker) = (last.end.take(), last.worker.clone());
        if matches!(end, Some(End::Lacks(_))) {
            return Ok(end);
        }
        let taken = async {
            let files = collect::fetch_workspace(
                self.port,
                &self.fleet.objects().await?,
                &scratch,
                &checkpoints,
            )
            .await?;
            let counts = collect::take_files(host, &mut checkpoints).await?;
            if counts {
                files.write(host)?;
            }
            Ok::<_, Trouble>(counts)
        };
        let taken = match taken.await {
            Err(trouble) if trouble.may_pass => return Err(trouble.into()),
            taken => taken.map_err(|it| {
                Trouble::lasting(format_args!(
                    "the result of the worker `{worker}` is refused: {it}"
                ))
            }),
        };
        let (log, counts) = (
            Vec::from_iter(checkpoints.into_iter().flat_map(|it| it.log)),
            matches!(taken, Ok(true)),
        );
        if counts && log.iter().any(|logged| matches!(logged, Logged::Step(..))) {
            (self.has_recorded, self.losses) = (true, 0);
        }
        for bill in collect::take_log(self.port, log, counts)? {
            self.port.settle(0, Some(bill))?;
        }
        if !self.workers.contains(&worker) {
            self.workers.push(worker);
        }
        Ok(taken?.then_some(end).flatten())
    }

    async fn supply(&mut self, lacked: Vec<Lacked>) -> Result<(), Halted> {
        let objects = self.fleet.objects().await?;

        for it in &lacked {
            if self.supplied.contains(&objects.key(it)) {
                return Err(objects.missing(it).into());
            }
            self.fleet.supply.send(&objects, &self.workplace.host.tree, it).await?;
        }
        self.supplied.extend(lacked.iter().map(|it| objects.key(it)));
        Ok(())
    }

    fn note_loss(&mut self) -> Result<(), Halted> {
        let run = self.job.run();
        if run.record.halt.is_interrupted() {
            return Err(Stop::interrupted().into());
        }
        self.losses += 1;
        if self.losses == MAX_LOSSES {
            return Err(Trouble::lasting(format_args!(
                "it has lost {MAX_LOSSES} workers in a row; see their logs"
            ))
            .into());
        }
        run.notice(format!(
            "{} lost its worker, and goes on from its last checkpoint",
            self.work.request.context.instance
        ));
        Ok(())
    }
}
