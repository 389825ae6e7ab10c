//! Putting together all that a worker needs for one dispatch.

use std::path::Path;
use std::sync::Arc;

use super::{Exchange, Halted};
use crate::backend::Usage;
use crate::capability::{Content, Recording};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::journal::{Dispatched, Entry, Kind, Portable, Stored};
use crate::json::to_value;
use crate::recover::recording::Recorded;
use crate::remote::Trouble;
use crate::remote::files::Gathered;
use crate::remote::wire::{Budget, Dispatch, Files};
use crate::workspace::ARTEFACTS;

impl Exchange<'_> {
    /// Puts the dispatch in the store and the journal, but does not start it.
    pub(super) async fn send(
        &mut self,
        budget: Budget,
        share: Usage,
    ) -> Result<Dispatched, Halted> {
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
        let portable = self.portable();
        let Gathered { manifest, contents } =
            tokio::task::block_in_place(|| self.workspace_files(&portable))?;
        self.fleet.supply.send_all(&objects, contents).await?;
        let recording = self.recording().await?;
        refuse_mounts(budget, &recording.0)?;
        let own_recording = std::mem::take(&mut self.work.request.recording);
        let work = portable.encode(to_value(&self.work));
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
            id: Digest::random(),
            object: objects.put_json(&dispatch).await?,
            share,
        };
        run.record.append(&Entry::Dispatched(dispatched.clone().into()))?;
        run.record.sync().await?;
        Ok(dispatched)
    }

    /// The outputs of the instance's own fan-out are left out: no item can count on another's.
    fn workspace_files(&self, portable: &Portable) -> std::io::Result<Gathered> {
        let (host, context) = (&self.workplace.host, &self.work.request.context);
        let siblings = Path::new(ARTEFACTS).join(&context.instance.top().name.task);
        let is_sent =
            |path: &Path| !(path.starts_with(&siblings) && self.job.run().claims.is_reserved(path));
        let mut gathered = Gathered::default();
        for inside in [Path::new(ARTEFACTS), &context.scratch_folder()] {
            gathered.add_from_workspace((host.workspace.path(), inside), portable, is_sent)?;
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
                if let Stored::Blob(digest) | Stored::Joined { digest, .. } = stored {
                    blobs.push((
                        *digest,
                        run.record.or_pause(run.record.journal.blobs.load(stored))?,
                    ));
                }
            }
        }
        Ok((Recording { is_replay: false, tapes }, blobs))
    }
}

/// A call with a mount starts again in each dispatch, so it would spend every share on its first turns.
fn refuse_mounts(budget: Budget, recording: &Recording) -> Result<(), Trouble> {
    let mut effects = recording.tapes.iter().flat_map(|(_, tape)| &tape.effects);
    if matches!(budget, Budget::Share { .. }) && effects.any(|it| it.asked.kind == Kind::Mount) {
        return Err(Trouble::lasting(
            "on a worker, a plugin with a `mount:` cannot call a model under a budget; pass --local",
        ));
    }
    Ok(())
}
