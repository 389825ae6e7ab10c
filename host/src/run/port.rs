//! The run's end of the port, for the calls that one line of the journal owns.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::time::SystemTime;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use super::asking;
use super::children;
use super::job::Job;
use crate::backend::Usage;
use crate::capability::port::{
    Asking, Bill, Children, News, Reserved, Step, Wanted, budget_reached,
};
use crate::capability::{Context, Fault, Port, Recording};
use crate::check;
use crate::event::Event;
use crate::halt::{PauseReason, Stop};
use crate::ids::{CallId, EffectId};
use crate::journal::{Effect, Entry, Kind, Line, Position, Request, Stored};
use crate::json::into_text;
use crate::recover::recording::Recorded;
use crate::report::Notes;

pub struct RunPort {
    job: Arc<Job>,
    context: Arc<Context>,
    /// An `attempt` line, an `instance` line for a baseline, or 0 for a helper.
    pub owner: Line,
    /// The `began` line of each effect that has one.
    began: Mutex<HashMap<EffectId, Line>>,
    may_have_changed_things: AtomicBool,
}

impl RunPort {
    /// Also gives the recording for its requests.
    pub fn open(
        job: &Arc<Job>,
        context: &Arc<Context>,
        owner: Line,
        Recorded { recording, began }: Recorded,
    ) -> (Arc<Self>, Arc<Recording>) {
        let port = Self {
            job: Arc::clone(job),
            context: Arc::clone(context),
            owner,
            began: Mutex::new(began),
            may_have_changed_things: false.into(),
        };
        (port.into(), Recording { is_replay: job.run().is_replay(), ..recording }.into())
    }

    pub fn may_have_changed_things(&self) -> bool {
        self.may_have_changed_things.load(Ordering::Relaxed)
    }

    /// `time` is when the step was taken, which on a worker is earlier.
    pub fn record_at(&self, time: SystemTime, effect: EffectId, step: Step) -> Result<(), Stop> {
        let (run, at) = (self.job.run(), self.position(&effect)?);
        let (record, blobs) = (&run.record, &run.record.journal.blobs);
        if let Some(tracer) = &run.tracer {
            let place = (&*self.context.instance, &effect, time);
            match &step {
                Step::Begins { asked, json, .. } => tracer.effect_begins(place, asked, json),
                Step::Ended { result: Some((_, json)), notes, .. } => {
                    tracer.effect_ended(place, json, notes)
                }
                _ => {}
            }
        }
        let entry = match step {
            Step::Clock(readings) => Entry::Clock { at, readings },
            Step::Superseded => Entry::Superseded(at),
            Step::Begins { asked, json, is_continued } => {
                record.or_pause(blobs.keep((asked.request.clone(), json)))?;
                return self.begin(effect, Request { at, asked }, is_continued);
            }
            Step::Ended { asked, result, notes } => {
                let result = result.map(|it| record.or_pause(blobs.keep(it))).transpose()?;
                let began = self.began.lock().get(&effect).copied();
                let effect = Effect { request: Request { at, asked }, began, result, notes };
                run.gathered.used_files.note(record, blobs, &effect)?;
                Entry::Effect(effect)
            }
        };
        record.append(&entry).map(drop)
    }

    fn scope_of(&self, effect: &EffectId) -> Result<Line, Stop> {
        let line = self.began.lock().get(effect).copied();
        line.ok_or_else(|| Stop::bug("something happens within an effect that never began"))
    }

    fn position(&self, EffectId { call, ordinal }: &EffectId) -> Result<Position, Stop> {
        let owner =
            if let CallId::Within(outer) = call { self.scope_of(outer)? } else { self.owner };
        Ok(Position { owner, call: call.clone(), ordinal: *ordinal })
    }

    fn begin(&self, effect: EffectId, request: Request, is_continued: bool) -> Result<(), Stop> {
        let (record, kind) = (&self.job.run().record, request.kind);
        self.may_have_changed_things.fetch_or(kind.may_change_things(), Ordering::Relaxed);
        let has_line = kind.is_costly() || kind.encloses();
        if !has_line {
            self.began.lock().remove(&effect);
        } else if !is_continued {
            self.began.lock().insert(effect, record.append(&Entry::Began(request))?);
        }
        // A resume must not see a change in the world without the reads that led to it.
        if has_line || matches!(kind, Kind::Write | Kind::Remove) {
            record.flush()?;
        }
        Ok(())
    }
}

impl Drop for RunPort {
    fn drop(&mut self) {
        self.job.run().gathered.activity.forget(self.owner);
    }
}

#[async_trait]
impl Port for RunPort {
    fn record(&self, effect: EffectId, step: Step) -> Result<(), Stop> {
        self.record_at(SystemTime::now(), effect, step)
    }

    async fn sync(&self) -> Result<(), Stop> {
        self.job.run().record.sync().await
    }

    fn load(&self, stored: Stored) -> Result<Value, Stop> {
        let run = self.job.run();
        let history =
            self.job.plan.history().ok_or_else(|| Stop::bug("a new run has a recording"))?;
        run.record.or_pause(history.blobs.load(&stored))
    }

    fn claim(&self, artefact: PathBuf) -> Result<Result<(), String>, Stop> {
        let run = self.job.run();
        let claimed = run.claims.claim(&run.record.workspace, &artefact, &self.context.instance);
        Ok(run.record.or_pause(claimed)?.map_err(str::to_owned))
    }

    async fn reserve(
        &self,
        Wanted { tier, gives_cost, at_most }: Wanted,
    ) -> Result<Reserved, Stop> {
        let (run, halt) = (self.job.run(), &self.job.run().record.halt);
        if run.flags.budget_usd.is_some() && !gives_cost {
            let message = format!(
                "tier `{tier}` gives no cost, so --budget-usd cannot hold; \
                 set `usd_per_mtok` for it, then resume"
            );
            return Err(halt.raise(Stop::pause(PauseReason::BudgetReached, message)));
        }
        halt.go_on()?;
        let reserved = halt.unless_paused(run.budget.reserve(at_most)).await?;
        if reserved.left.is_spent() {
            return Err(halt.raise(budget_reached(run.budget.settle(reserved.id, None))));
        }
        Ok(reserved)
    }

    fn settle(&self, reservation: u64, bill: Option<Bill>) -> Result<Usage, Stop> {
        let run = self.job.run();
        let spent = run.budget.settle(reservation, bill.as_ref());
        if let Some(Bill { tier, usage, .. }) = bill.filter(|bill| !bill.usage.is_empty()) {
            run.record.append(&Entry::Spent { usage })?;
            let instance = self.context.instance.to_string();
            run.observer.observe(Event::Spent { instance, tier, usage });
        }
        Ok(spent)
    }

    /// The job keeps its slot, so that little else starts meanwhile.
    async fn await_quota(&self, cause: String, wait: Duration) -> Result<(), Stop> {
        let (run, halt) = (self.job.run(), &self.job.run().record.halt);
        if !run.flags.wait_for_quota {
            let message = format!("{cause}. Resume later, or with --wait-for-quota");
            return Err(halt.raise(Stop::pause(PauseReason::QuotaExhausted, message)));
        }
        run.notice(format!("{cause}; waiting"));
        halt.unless_paused(tokio::time::sleep(wait)).await
    }

    async fn ask(&self, Asking { question, digest, approval }: Asking) -> Result<String, Stop> {
        let run = self.job.run();
        let by_flag = self.job.plan.history().and_then(|history| history.answer(digest));
        let by_flag = by_flag.map(|answer| into_text(run.record.portable.decode(answer.into())));
        let answer = match approval.filter(|_| run.flags.authority.yes).or(by_flag) {
            None => self.job.wait_for_person(asking::answer(run, &question)).await?,
            given => given,
        };
        answer.ok_or_else(|| {
            run.gathered.questions.lock().push((Arc::clone(&self.context.instance), question));
            Stop::Unanswered
        })
    }

    async fn run_children(&self, children: Children) -> (Result<Value, Fault>, Notes) {
        let mut notes = Notes::default();
        let ran = async {
            let scope = self.scope_of(&children.effect)?;
            children::run(&self.job, &self.context, children, scope, &mut notes).await
        };
        let result = self.job.wait_for(ran).await;
        (result, notes)
    }

    async fn check_children(&self, plan: Value, max_size: u64) -> Vec<String> {
        check::children::errors(&plan, &self.job.run().project, max_size).await
    }

    fn report(&self, news: News) {
        let instance = self.context.instance.to_string();
        self.job.run().observer.observe(match news {
            News::Activity(text) => {
                self.job.run().gathered.activity.note(self.owner, &text);
                Event::Activity { instance, text }
            }
            News::Notice(text) => Event::Notice { text },
        });
    }

    async fn interrupted(&self) {
        self.job.run().record.halt.interrupted().await;
    }
}
