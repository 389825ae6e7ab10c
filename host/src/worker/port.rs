//! The worker's end of the port. It keeps a log for the run, and stops for what only the run can do.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::Value;

use super::share::Share;
use crate::backend::Usage;
use crate::capability::port::{Asking, Bill, Children, News, Reserved, Step, Wanted};
use crate::capability::{Content, Fault, Host, Port};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::ids::EffectId;
use crate::journal::{Snapshot, Stored};
use crate::json::to_value;
use crate::remote::files::Gathered;
use crate::remote::wire::{Checkpoint, End, Logged, Need, Question, Reply};
use crate::remote::{Beat, Objects, Queue, Trouble, Watched};
use crate::report::Notes;
use crate::tree::changes;

pub struct WorkerPort {
    pub worker: String,
    pub id: Digest,
    pub queue: Arc<dyn Queue>,
    pub objects: Objects,
    pub beat: Arc<Beat>,
    pub host: Arc<Host>,
    /// From the workspace.
    pub scratch: PathBuf,
    pub from: Snapshot,
    pub blobs: HashMap<Digest, Value>,
    pub replies: HashMap<Digest, Reply>,
    pub share: Mutex<Share>,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub struct State {
    /// Since the last checkpoint.
    log: Vec<Logged>,
    claimed: BTreeSet<PathBuf>,
    checkpoints: usize,
    /// What the last one said of the copy.
    files: Option<Snapshot>,
    stored: HashSet<Digest>,
    pub need: Option<Need>,
    /// Why a checkpoint could not be stored, or the order could not be confirmed.
    pub trouble: Option<Trouble>,
}

impl WorkerPort {
    /// Stores the effects so far together with the files as they have left them. If it is dropped,
    /// the next one stores all of that.
    pub async fn checkpoint(&self, end: Option<End>) -> Result<(), Trouble> {
        let (log, claimed, number, last) = {
            let state = self.state.lock();
            (state.log.clone(), state.claimed.clone(), state.checkpoints, state.files.clone())
        };
        let (from, host, scratch) =
            (self.from.clone(), Arc::clone(&self.host), self.scratch.clone());
        let read = self.host.tree.with(move |place| {
            let (now, mut gathered) = (place.now()?.snapshot, Gathered::default());
            for inside in claimed.iter().chain([&scratch]) {
                gathered.add_from_workspace(
                    (host.workspace.path(), inside),
                    &host.portable,
                    |_| true,
                )?;
            }
            let has_changed = now != *last.as_ref().unwrap_or(&from);
            let pack = has_changed.then(|| place.pack(&now, Some(&from))).transpose()?;
            let unsettled = changes::unsettled(place.own_copy()?)?;
            Ok((pack.map(|pack| (now, Content(pack))), gathered, unsettled))
        });
        let (files, Gathered { manifest, contents }, unsettled) = read.await?;
        for (digest, content) in contents {
            if !self.state.lock().stored.contains(&digest) {
                self.objects.put(content).await?;
                self.state.lock().stored.insert(digest);
            }
        }
        let checkpoint = Checkpoint {
            worker: self.worker.clone(),
            log,
            from: self.from.clone(),
            files,
            workspace: manifest,
            unsettled,
            end,
        };
        self.objects.put_checkpoint(self.id, number, &checkpoint).await?;
        let state = &mut *self.state.lock();
        state.checkpoints += 1;
        state.log.drain(..checkpoint.log.len());
        state.files = checkpoint.files.map(|(now, _)| now).or(state.files.take());
        Ok(())
    }

    fn stop_for(&self, need: Need) -> Stop {
        let state = &mut *self.state.lock();
        let is_step = |logged: &Logged| matches!(logged, Logged::Step(..));
        // The call has not been made, so the next dispatch must not say that it ran again.
        if !matches!(need, Need::Reply(..))
            && let Some(last) = state.log.iter().rposition(is_step)
            && matches!(&state.log[last], Logged::Step(_, _, step) if matches!(**step, Step::Begins { .. }))
        {
            state.log.remove(last);
        }
        state.need = Some(need);
        Stop::Unanswered
    }

    fn give_up(&self, trouble: Trouble) -> Stop {
        self.state.lock().trouble = Some(trouble);
        Stop::interrupted()
    }

    /// The reply to the question that `key` stands for, if the run has given it.
    fn reply(&self, key: Value, question: Question) -> Result<&Reply, Stop> {
        let key = Digest::of(self.host.portable.encode(key).to_string());
        self.replies.get(&key).ok_or_else(|| self.stop_for(Need::Reply(key, question)))
    }

    /// Waits for as long as the queue cannot be reached, since the work may have gone to another.
    async fn confirm(&self) -> Result<(), Stop> {
        match self.objects.patience.try_for(|| self.queue.watch(self.id)).await {
            Ok(Watched::Running(..)) => Ok(()),
            Ok(Watched::Queued | Watched::Over) => {
                Err(self.give_up(Trouble::passing("it has gone to another worker")))
            }
            Err(trouble) => Err(self.give_up(trouble)),
        }
    }
}

fn misfit() -> Stop {
    Stop::bug("a worker was given a reply of another kind")
}

#[async_trait]
impl Port for WorkerPort {
    fn record(&self, effect: EffectId, step: Step) -> Result<(), Stop> {
        let state = &mut *self.state.lock();
        if state.need.is_some() {
            return Err(Stop::Unanswered);
        }
        state.log.push(Logged::Step(SystemTime::now(), effect, step.into()));
        Ok(())
    }

    async fn sync(&self) -> Result<(), Stop> {
        self.checkpoint(None).await.map_err(|trouble| self.give_up(trouble))
    }

    fn load(&self, stored: Stored) -> Result<Value, Stop> {
        match stored {
            Stored::Value(value) => Ok(value),
            Stored::Blob(digest) | Stored::Joined { digest, .. } => {
                self.blobs.get(&digest).cloned().ok_or_else(|| Stop::bug("a worker lacks a blob"))
            }
        }
    }

    /// The run decides when it takes the file.
    fn claim(&self, artefact: PathBuf) -> Result<Result<(), String>, Stop> {
        let state = &mut *self.state.lock();
        if state.claimed.insert(artefact.clone()) {
            state.log.push(Logged::Claim(artefact));
        }
        Ok(Ok(()))
    }

    async fn reserve(&self, wanted: Wanted) -> Result<Reserved, Stop> {
        let reserved = self.share.lock().reserve(&wanted);
        let reserved = reserved.ok_or_else(|| self.stop_for(Need::Budget(wanted)))?;
        self.confirm().await.map(|()| reserved)
    }

    fn settle(&self, _: u64, bill: Option<Bill>) -> Result<Usage, Stop> {
        let mut share = self.share.lock();
        if let Some(bill) = bill {
            share.charge(bill.usage);
            self.state.lock().log.push(Logged::Bill(bill));
        }
        Ok(share.spent())
    }

    async fn await_quota(&self, cause: String, wait: Duration) -> Result<(), Stop> {
        Err(self.stop_for(Need::Quota(cause, wait)))
    }

    async fn ask(&self, asking: Asking) -> Result<String, Stop> {
        match self.reply(to_value(&asking.question), Question::Person(asking))? {
            Reply::Person(answer) => Ok(answer.clone()),
            _ => Err(misfit()),
        }
    }

    async fn run_children(&self, children: Children) -> (Result<Value, Fault>, Notes) {
        match self.reply(to_value((&children.effect, &children.plan)), Question::Children(children))
        {
            Ok(Reply::Children(result, notes)) => {
                (result.clone().map_err(Into::into), Notes::clone(notes))
            }
            Ok(_) => (Err(misfit().into()), Notes::default()),
            Err(stop) => (Err(stop.into()), Notes::default()),
        }
    }

    /// With no reply, recording the result stops the call before the plugin sees it.
    async fn check_children(&self, plan: Value, max_size: u64) -> Vec<String> {
        match self.reply(plan.clone(), Question::Check(plan, max_size)) {
            Ok(Reply::Check(errors)) => errors.clone(),
            _ => vec!["the plan was not checked".to_owned()],
        }
    }

    fn report(&self, news: News) {
        match news {
            News::Activity(text) => {
                *self.beat.activity.lock() = crate::text::clip(&text, 300).into_owned()
            }
            News::Notice(text) => self.state.lock().log.push(Logged::Notice(text)),
        }
    }

    async fn interrupted(&self) {
        self.beat.halt.interrupted().await;
    }
}
