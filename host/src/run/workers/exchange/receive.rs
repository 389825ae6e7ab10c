//! From a dispatch in the journal to what came of it.

use super::{Exchange, Halted};
use crate::capability::Port;
use crate::halt::Stop;
use crate::journal::{Dispatched, Entry};
use crate::remote::wire::{Checkpoint, End, Lacked, Logged, Order, Outcome};
use crate::remote::{Ending, Objects, Trouble};
use crate::run::workers::{collect, watch};

/// A request that ends this many workers in a row may be what ends them.
const MAX_LOSSES: usize = 10;

impl Exchange<'_> {
    pub(super) async fn receive(
        &mut self,
        dispatched: &Dispatched,
        is_new: bool,
    ) -> Result<Option<Outcome>, Halted> {
        let (record, objects) = (&self.job.run().record, self.fleet.objects().await?);
        let Dispatched { run, id, object, ref label, .. } = *dispatched;
        let order = Order { run, id, object, salt: self.salt(run) };
        let stored = async {
            // Temporal may have forgotten one that ended long ago.
            let earlier = if is_new { Vec::new() } else { checkpoints(&objects, &order).await? };
            if is_ended(&earlier) {
                return Ok((Ending::Stored, earlier));
            }
            let ending = watch::see_through(self.fleet, label, &order, self.port).await?;
            match checkpoints(&objects, &order).await? {
                all if ending == Ending::Stored && !is_ended(&all) => {
                    Err(objects.missing_checkpoint(id, all.len()))
                }
                all => Ok((ending, all)),
            }
        };
        let collected = match stored.await {
            Ok((ending, all)) => self.collect(all).await.map(|end| (ending, end)),
            Err(trouble) => Err(trouble.into()),
        };
        // One that could not be reached stays open, so that a resume takes it up.
        let stays_open = match &collected {
            Ok(_) => false,
            Err(Halted::Trouble(trouble)) => trouble.is_of_access(),
            Err(Halted::Stop(_)) => true,
        };
        if !stays_open {
            record.append(&Entry::Collected { dispatch: id })?;
            record.flush()?;
        }
        match collected? {
            (_, Some(End::Ran(outcome))) => {
                let outcome = self.portable().import(outcome, &mut self.masked);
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
        let unsettled = std::mem::take(&mut last.unsettled);
        if matches!(end, Some(End::Lacks(_))) {
            return Ok(end);
        }
        let (portable, masked) = (self.portable(), &mut self.masked);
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
                files.write(host, &portable, masked)?;
            }
            Ok::<_, Trouble>(counts)
        };
        let taken = match taken.await {
            Err(trouble) if trouble.is_of_access() => return Err(trouble.into()),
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
        if counts && self.unsettled.is_empty() {
            self.unsettled = unsettled;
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

/// All that are stored, up to the one that ends it.
async fn checkpoints(objects: &Objects, order: &Order) -> Result<Vec<Checkpoint>, Trouble> {
    let mut all = Vec::new();
    while !is_ended(&all)
        && let Some(next) = objects.checkpoint(order.id, all.len()).await?
    {
        all.push(next);
    }
    Ok(all)
}

fn is_ended(checkpoints: &[Checkpoint]) -> bool {
    checkpoints.last().is_some_and(|last| last.end.is_some())
}
