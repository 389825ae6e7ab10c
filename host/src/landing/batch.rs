//! Merging the changes of a batch one after another, and rechecking the result.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::Ticket;
use crate::halt::Stop;
use crate::journal::{Changes, Member, Snapshot};
use crate::tree::{Place, changes, merge};
use crate::workspace::Workspace;

/// The target as it is, and as it would be.
pub struct Merged {
    pub now: Snapshot,
    pub result: Snapshot,
    /// For each ticket.
    pub fits: Vec<Fit>,
}

pub enum Fit {
    /// With what the journal is to say if it lands.
    Merged(Box<Member>),
    Conflict(Vec<PathBuf>),
    /// It conflicts with the result so far, which may yet fail.
    Later,
}

/// If it `commits_the_rest`, what a ticket has left uncommitted becomes a commit of its own.
pub fn merge(
    place: &Place,
    workspace: &Workspace,
    tickets: &[Arc<Ticket>],
    commits_the_rest: bool,
) -> anyhow::Result<Merged> {
    let (project, now) = (&place.pool.project, place.now()?.snapshot);
    let (store, mut result, mut fits) = (&project.folder.store, now.clone(), Vec::new());
    for Ticket { name, changes: own, member, .. } in tickets.iter().map(Arc::as_ref) {
        let merge::Merged { mut snapshot, commits } = match merge::merge(project, &result, own)? {
            Ok(merged) => merged,
            Err(files) => {
                fits.push(if result == now { Fit::Conflict(files) } else { Fit::Later });
                continue;
            }
        };
        let written = store.compare(Some(&result.files), &snapshot.files)?;
        let files = store.difference(&written)?;
        changes::keep_patch(store, workspace, &files)?;
        let mut summary = changes::summary(store, &files)?;
        (summary.landed, summary.commits) = (true, own.summary.commits.clone());
        summary
            .commits
            .iter_mut()
            .zip(commits)
            .for_each(|(commit, id)| commit.landed_id = Some(id));
        if commits_the_rest {
            let subject = subject_for(name);
            if let Some(id) = merge::commit_the_rest(project, &snapshot, Some(&written), &subject)?
            {
                summary.commits.push(crate::report::Commit {
                    id: id.clone(),
                    landed_id: Some(id.clone()),
                    subject,
                });
                snapshot.head = Some(id);
            }
        }
        let mut member = Box::new(member.clone());
        member.ending.changes = Some(summary.into());
        member.ending.landed_files = changes::landed_files(project, &written)?;
        fits.push(Fit::Merged(member));
        result = snapshot;
    }
    Ok(Merged { now, result, fits })
}

/// Of the commit for what the instance `name` has left uncommitted.
pub fn subject_for(name: &str) -> String {
    format!("Apply the edits of {name}")
}

/// The errors of the rechecks that fail on `result`. Each copy runs its own, beside the others.
pub async fn recheck(
    tickets: &[Arc<Ticket>],
    now: &Snapshot,
    result: &Snapshot,
) -> Result<Vec<String>, Stop> {
    // Its validators have seen just this.
    if matches!(tickets, [only] if matches!(&only.changes, Changes { start, .. } if start == now)) {
        return Ok(Vec::new());
    }
    let (mut keys, mut runs) = (HashSet::new(), Vec::new());
    for Ticket { copy, rechecks, .. } in tickets.iter().map(Arc::as_ref) {
        let rechecks = Vec::from_iter(rechecks.iter().filter(|recheck| keys.insert(recheck.key())));
        runs.push(async move {
            for recheck in rechecks {
                // Each time, since the one before may have written there.
                let errors = match copy.check_out(result.clone()).await {
                    Ok(()) => recheck.run().await?,
                    Err(error) => vec![format!(
                        "its copy cannot hold the merged changes: {}",
                        crate::tree::unless_disk_full(&error)?
                    )],
                };
                if !errors.is_empty() {
                    return Ok(errors);
                }
            }
            Ok(Vec::new())
        });
    }
    let errors =
        futures::future::join_all(runs).await.into_iter().collect::<Result<Vec<_>, Stop>>()?;
    Ok(errors.concat())
}
