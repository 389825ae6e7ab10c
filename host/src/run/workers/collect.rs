//! Taking what a worker has stored into the copy, the workspace and the journal.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow};

use crate::capability::port::{Bill, News};
use crate::capability::{Host, Port};
use crate::halt::Stop;
use crate::journal::{Lost, Portable, Snapshot};
use crate::paths;
use crate::remote::files::{self, File};
use crate::remote::wire::{Checkpoint, Logged};
use crate::remote::{Objects, Trouble};
use crate::run::port::RunPort;
use crate::workspace::ARTEFACTS;

/// Makes the copy hold what the last checkpoint says. Gives false, and changes nothing, if another
/// task has changed the copy since the dispatch began. Only a resume can bring that about.
pub async fn take_files(host: &Host, checkpoints: &mut [Checkpoint]) -> anyhow::Result<bool> {
    let latest =
        checkpoints.iter_mut().rev().find_map(|it| Some((it.from.clone(), it.files.take()?)));
    let Some((from, (returned, pack))) = latest else { return Ok(true) };
    host.tree
        .with(move |place| {
            let present = place.outgoing()?;
            // A kill may have come between writing the files and moving the head.
            let Snapshot { files, head } = &present.snapshot;
            if ![&from.files, &returned.files].contains(&files)
                || ![&from.head, &returned.head].contains(&head)
            {
                return Ok(false);
            }
            place.unpack(pack.0)?;
            place.take_back(present, &returned).map(|()| true)
        })
        .await
}

/// The artefacts that a worker has claimed, and its scratch folder.
pub struct WorkspaceFiles<'a> {
    scratch: &'a Path,
    claimed: BTreeSet<PathBuf>,
    contents: Vec<(PathBuf, File, Vec<u8>)>,
}

/// Refuses any that is not the instance's own.
pub async fn fetch_workspace<'a>(
    port: &RunPort,
    objects: &Objects,
    scratch: &'a Path,
    checkpoints: &[Checkpoint],
) -> Result<WorkspaceFiles<'a>, Trouble> {
    let claim =
        |logged: &Logged| if let Logged::Claim(path) = logged { Some(path.clone()) } else { None };
    let claimed: BTreeSet<PathBuf> =
        checkpoints.iter().flat_map(|it| &it.log).filter_map(claim).collect();

    let mut contents = Vec::new();
    for (name, &file) in checkpoints.last().into_iter().flat_map(|last| &last.workspace) {
        let is_its_own =
            paths::is_plain(name) && (claimed.contains(name) || name.starts_with(scratch));
        is_its_own
            .then_some(())
            .with_context(|| format!("it returned {}, which is not its own", name.display()))?;
        contents.push((name.clone(), file, objects.require(file.digest).await?));
    }
    for artefact in &claimed {
        let refusal = match paths::is_plain(artefact) && artefact.starts_with(ARTEFACTS) {
            true => port
                .claim(artefact.clone())
                .map_err(|_| anyhow!("cannot write to the workspace"))?
                .err(),
            false => Some("that is no artefact".to_owned()),
        };
        refusal.map_or(Ok(()), |why| Err(anyhow!("it wrote {}, but {why}", artefact.display())))?;
    }
    Ok(WorkspaceFiles { scratch, claimed, contents })
}

impl WorkspaceFiles<'_> {
    pub fn write(
        self,
        host: &Host,
        portable: &Portable,
        masked: &mut Vec<Lost>,
    ) -> std::io::Result<()> {
        let dir = host.workspace.folder.dir();
        // Those that it has removed are not among the contents.
        self.claimed.iter().for_each(|artefact| _ = dir.remove_file(artefact));
        host.workspace.remove_scratch(self.scratch);
        self.contents.into_iter().try_for_each(|(name, file, content)| {
            files::write(&dir, &name, file, &portable.import_file(&content, masked))
        })
    }
}

/// Records the effects, if they `count`, and gives the bills either way.
pub fn take_log(port: &RunPort, log: Vec<Logged>, count: bool) -> Result<Vec<Bill>, Stop> {
    let mut bills = Vec::new();
    for logged in log {
        match logged {
            Logged::Step(at, effect, step) if count => port.record_at(at, effect, *step)?,
            Logged::Notice(text) => port.report(News::Notice(text)),
            Logged::Bill(bill) => bills.push(bill),
            Logged::Step(..) | Logged::Claim(_) => {}
        }
    }
    Ok(bills)
}
