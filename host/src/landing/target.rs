//! The queue of the project, or of one copy.

use std::collections::VecDeque;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::batch::{self, Fit, Merged};
use super::gate::{Gate, Pass};
use super::turns::Turns;
use super::{Conflict, Ticket, Verdict};
use crate::digest::Digest;
use crate::halt::{PauseReason, Stop};
use crate::journal::{Entry, Landing, Line, Member, Record, Snapshot, Update};
use crate::text;
use crate::tree::{self, Branch, Place, PrivateCopy, Tree, merge};

/// How often a batch is merged, if the user changes one of its files each time.
const MAX_MERGES: u32 = 3;
const LOCK_POLL: Duration = Duration::from_millis(25);

pub struct Target {
    pub gate: Gate,
    pub turns: Turns,
    tree: Tree,
    /// Of the copy that it is.
    owner: Option<Digest>,
    /// For the copy of a run with `--branch`.
    branch: Option<Arc<Mutex<Branch>>>,
    record: Arc<Record>,
    queue: Mutex<Vec<Waiting>>,
    busy: tokio::sync::Mutex<()>,
}

struct Waiting {
    ticket: Arc<Ticket>,
    reply: oneshot::Sender<Result<Verdict, Stop>>,
    merges: u32,
}

/// What came of a batch whose changes could all be merged.
enum Round {
    Landed(Vec<Member>),
    Failed(Vec<String>),
    /// Someone changed these files between the merge and the write.
    Overtaken(Vec<PathBuf>),
}

impl Target {
    pub fn new(
        tree: Tree,
        owner: Option<Digest>,
        branch: Option<Branch>,
        record: Arc<Record>,
    ) -> Arc<Self> {
        let (gate, turns, queue, busy) = Default::default();
        Arc::new(Self {
            gate,
            turns,
            tree,
            owner,
            branch: branch.map(|it| Mutex::new(it).into()),
            record,
            queue,
            busy,
        })
    }

    pub async fn land(self: &Arc<Self>, ticket: Ticket) -> Result<Verdict, Stop> {
        let (reply, verdict) = oneshot::channel();
        self.queue.lock().push(Waiting { ticket: ticket.into(), reply, merges: 0 });
        // A task of its own, since others depend on it even if this instance is dropped.
        tokio::spawn(Arc::clone(self).land_those_that_wait());
        verdict.await.unwrap_or_else(|_| Err(Stop::bug("a landing ended with no verdict")))
    }

    /// For `--branch`: commits what the instance `name` has left uncommitted, and moves the branch.
    pub async fn commit_for(&self, name: &str) -> Result<(), Stop> {
        let Some(branch) = self.branch.clone() else { return Ok(()) };
        let (_busy, subject) = (self.busy.lock().await, batch::subject_for(name));
        let _turn = self.take_turn().await?;
        self.with(move |place| {
            let now = place.now()?.snapshot;
            if let Some(head) = merge::commit_the_rest(&place.pool.project, &now, None, &subject)? {
                let committed = Snapshot { head: Some(head), ..now.clone() };
                let update =
                    place.prepare(&now, &committed)?.map(|update| place.apply(&update, &subject));
                let conflict = |files: Vec<PathBuf>| {
                    anyhow::anyhow!("{} is staged with other content", names(&files))
                };
                update.map_err(conflict)??.map_err(conflict)?;
            }
            publish(place, Some(&branch))
        })
        .await
    }

    /// Ends a landing that a kill interrupted, one way or the other. Gives the line that says which.
    pub async fn settle(&self, line: Line, landing: &Landing) -> Result<Entry, Stop> {
        let (_turn, update) = (self.take_turn().await?, landing.update.clone());
        let (elsewhere, branch) =
            (landing.into.filter(|_| landing.into != self.owner), self.branch.clone());
        let settle = move |place: &Place| match elsewhere {
            None => place
                .settle(&update)
                .and_then(|is_made| publish(place, branch.as_deref()).map(|()| is_made)),
            Some(owner) => PrivateCopy::kept_for(&place.pool, owner).map_or(Ok(false), |copy| {
                Place { copy: Some(copy.into()), ..place.clone() }.settle(&update)
            }),
        };
        Ok(if self.with(settle).await? {
            Entry::Landed { landing: line }
        } else {
            Entry::NotLanded { landing: line }
        })
    }

    /// Returns when no landing is under way.
    pub async fn idle(&self) {
        drop(self.busy.lock().await);
    }

    async fn land_those_that_wait(self: Arc<Self>) {
        let _busy = self.busy.lock().await;
        if self.queue.lock().is_empty() {
            return;
        }
        let turn = self.take_turn().await;
        let mut batches = VecDeque::from([std::mem::take(&mut *self.queue.lock())]);
        while let Some(mut batch) = batches.pop_front() {
            batch.retain(|waiting| !waiting.reply.is_closed());
            let landed = match &turn {
                Ok(_) => self.land_batch(&mut batch, &mut batches).await,
                Err(stop) => Err(stop.clone()),
            };
            if let Err(stop) = landed {
                batch.into_iter().for_each(|waiting| _ = waiting.reply.send(Err(stop.clone())));
            }
        }
    }

    /// Waits for the attempts that write there directly, and then for other runs.
    async fn take_turn(&self) -> Result<(Pass, File), Stop> {
        let pass = self.gate.hold_writers();
        pass.alone().await;
        loop {
            if let Some(lock) = self.with(Place::try_lock).await? {
                return Ok((pass, lock));
            }
            self.record.halt.unless_paused(tokio::time::sleep(LOCK_POLL)).await?;
        }
    }

    /// Answers each of `batch`, or moves it to `later`. On an error the rest stay in it.
    async fn land_batch(
        &self,
        batch: &mut Vec<Waiting>,
        later: &mut VecDeque<Vec<Waiting>>,
    ) -> Result<(), Stop> {
        if batch.is_empty() {
            return Ok(());
        }
        let (tickets, workspace, is_branch) =
            (tickets_of(batch), Arc::clone(&self.record.workspace), self.branch.is_some());
        let Merged { now, result, fits } =
            self.with(move |place| batch::merge(place, &workspace, &tickets, is_branch)).await?;
        let (mut members, mut put_off) = (Vec::new(), Vec::new());
        for (waiting, fit) in std::mem::take(batch).into_iter().zip(fits) {
            match fit {
                Fit::Merged(member) => {
                    members.push(*member);
                    batch.push(waiting);
                }
                Fit::Conflict(files) => waiting.refuse(vec![changed_meanwhile(&files)], false),
                Fit::Later => put_off.push(waiting),
            }
        }
        later.extend((!put_off.is_empty()).then_some(put_off));
        if batch.is_empty() {
            return Ok(());
        }

        let round = self.recheck_and_write(&tickets_of(batch), now, result, members).await?;
        let mut batch = std::mem::take(batch);
        let (errors, is_from_recheck) = match round {
            Round::Landed(members) => {
                for (waiting, member) in batch.into_iter().zip(members) {
                    _ = waiting.reply.send(Ok(Verdict::Landed(member.ending.into())));
                }
                return Ok(());
            }
            Round::Overtaken(_) if batch.iter().all(|waiting| waiting.merges + 1 < MAX_MERGES) => {
                batch.iter_mut().for_each(|waiting| waiting.merges += 1);
                later.push_front(batch);
                return Ok(());
            }
            Round::Overtaken(files) => (vec![changed_meanwhile(&files)], false),
            Round::Failed(errors) => (errors, true),
        };
        if batch.len() == 1 {
            batch.remove(0).refuse(errors, is_from_recheck);
        } else {
            later.push_front(batch.split_off(batch.len() / 2));
            later.push_front(batch);
        }
        Ok(())
    }

    async fn recheck_and_write(
        &self,
        tickets: &[Arc<Ticket>],
        now: Snapshot,
        result: Snapshot,
        members: Vec<Member>,
    ) -> Result<Round, Stop> {
        let errors = batch::recheck(tickets, &now, &result).await?;
        if !errors.is_empty() {
            return Ok(Round::Failed(errors));
        }
        let update: Update = match self.with(move |place| place.prepare(&now, &result)).await? {
            Ok(update) => update,
            Err(files) => return Ok(Round::Overtaken(files)),
        };
        let entry = Landing { into: self.owner, update: update.clone(), members: members.clone() };
        let landing = self.record.append(&Entry::Landing(entry.into()))?;
        self.record.sync().await?;

        let names = Vec::from_iter(tickets.iter().map(|ticket| ticket.name.as_str())).join(", ");
        let branch = self.branch.clone();
        // After an error the landing stays open, and a resume finds out what came of it.
        let written =
            self.with(move |place| match place.apply(&update, &format!("planbox: {names}"))? {
                Ok(()) => publish(place, branch.as_deref()).map(Ok),
                overtaken => Ok(overtaken),
            });
        let (entry, round) = match written.await? {
            Ok(()) => (Entry::Landed { landing }, Round::Landed(members)),
            Err(files) => (Entry::NotLanded { landing }, Round::Overtaken(files)),
        };
        self.record.append(&entry)?;
        self.record.flush().map(|()| round)
    }

    /// An error is no instance's fault, and their changes are kept. So it pauses the run.
    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Place) -> anyhow::Result<T> + Send + 'static,
    ) -> Result<T, Stop> {
        let _busy = self.record.halt.keep_busy();
        self.tree.with(work).await.map_err(|error| {
            let pause = |why| {
                Stop::pause(
                    PauseReason::CannotLand,
                    format!("changes cannot land: {why}. Then resume"),
                )
            };
            self.record.halt.raise(tree::unless_disk_full(&error).map_or_else(|full| full, pause))
        })
    }
}

impl Waiting {
    fn refuse(self, errors: Vec<String>, is_from_recheck: bool) {
        _ = self.reply.send(Ok(Verdict::Conflict(Conflict {
            errors,
            files: self.ticket.files(),
            is_from_recheck,
        })));
    }
}

fn tickets_of(batch: &[Waiting]) -> Vec<Arc<Ticket>> {
    batch.iter().map(|waiting| Arc::clone(&waiting.ticket)).collect()
}

fn publish(place: &Place, branch: Option<&Mutex<Branch>>) -> anyhow::Result<()> {
    let Some(branch) = branch else { return Ok(()) };
    let head = place.own_copy()?.commit("HEAD")?;
    head.map_or(Ok(()), |head| branch.lock().move_to(&place.pool.project, &head))
}

fn changed_meanwhile(files: &[PathBuf]) -> String {
    format!("its changes conflict with others that were made meanwhile, in {}", names(files))
}

fn names(files: &[PathBuf]) -> String {
    text::quoted(files.iter().map(|file| file.display().to_string()))
}
