//! Landing an isolated instance's changes, once they have passed.

use std::sync::Arc;

use super::instance::LiveInstance;
use super::job::Job;
use super::recheck::{self, Rechecks};
use crate::attempt::Output;
use crate::halt::Stop;
use crate::instance::Event;
use crate::journal::{Changes, Member};
use crate::landing::{Conflict, Ticket, Verdict};
use crate::tree::Tree;
use crate::{report, text, workspace};

/// So that it leaves an agent room to work.
const MAX_DIFF_BYTES: usize = 30_000;

pub async fn land(
    live: &mut LiveInstance<'_>,
    mut output: Output,
    returned: Option<String>,
) -> Result<Event, Stop> {
    let (job, report) = (live.job, live.machine.report().clone());
    let changes = live
        .isolation
        .changes
        .take()
        .ok_or_else(|| Stop::bug("changes that were never read are to land"))?;
    let context = Arc::clone(&live.open_attempt()?.context);
    let rechecks = Rechecks::of(
        job,
        live.results.line()?,
        &context,
        &live.prepared,
        (&report.validation, &output),
    )
    .await?;
    relocate(job, &mut output);
    let member = Member {
        rules: recheck::for_caller(
            job,
            &live.results.path,
            &live.prepared,
            &report.validation,
            &output,
        )?,
        attempt: Some(live.open_attempt()?.ending(report, returned, None)?),
        ending: live.results.completion(&output)?.0,
    };
    let (patch, notes) = (changes.summary.patch_path.clone(), Arc::clone(&rechecks.notes));
    let verdict = submit(live, *changes, rechecks, member).await;
    live.open_attempt()?.keep(std::mem::take(&mut *notes.lock()), "");
    let Some(conflict) = verdict? else { return Ok(Event::Landed) };

    let patch =
        patch.and_then(|path| workspace::read_patch(job.run().record.workspace.path(), &path).ok());
    let feedback = format!(
        "Your changes passed, but could not land:\n{}\n\nYou now work on the project as it is, \
         without them. Do the task again there. This was your diff:\n\n{}",
        conflict.errors.join("\n"),
        text::clip(&String::from_utf8_lossy(&patch.unwrap_or_default()), MAX_DIFF_BYTES)
    );
    let errors = conflict.errors.clone();
    live.isolation.conflict = Some(conflict.into());
    Ok(Event::Conflict { errors, feedback })
}

/// Waits, with no slot, until `changes` have landed or have a conflict.
pub async fn submit(
    live: &mut LiveInstance<'_>,
    changes: Changes,
    rechecks: Rechecks,
    member: Member,
) -> Result<Option<Conflict>, Stop> {
    let (job, has_turn) = (live.job, live.isolation.turn.is_some());
    if changes.summary.is_empty() {
        live.results.ended.report.changes =
            Some(report::Changes { landed: true, ..changes.summary }.into());
        return Ok(None);
    }
    let (name, copy) = (live.results.path.to_string(), job.workplace().host.tree.clone());
    let (ticket, target) = (
        Ticket { name, changes, copy, rechecks: rechecks.list, member },
        &job.plan.workplace().target,
    );
    let landed = async {
        if !has_turn {
            // Those that have had a conflict go first, or they might have one after another.
            let files = ticket.files();
            tokio::select! {
                () = target.turns.free(&files) => {}
                () = job.run().record.halt.interrupted() => return Err(Stop::interrupted()),
            }
        }
        target.land(ticket).await
    };
    match job.wait_for(landed).await? {
        Verdict::Landed(ending) => live.results.take_landed(*ending),
        Verdict::Conflict(conflict) => return Ok(Some(conflict)),
    }
    live.results.ended.may_have_changed_things = true;
    Ok(None)
}

/// A copy's own path will lead nowhere, so an output gets that of the files it has landed in.
pub fn relocate(job: &Job, output: &mut Output) {
    let Some(own) = job.copy.lock().clone() else { return };
    let top = |tree: &Tree, project| {
        tree.copy().map_or(project, |it| it.seen_at().to_owned()).display().to_string()
    };
    let Some(project) = own.host.tree.original() else { return };
    let (from, to) = (
        top(&own.host.tree, project.to_owned()),
        top(&job.plan.workplace().host.tree, project.to_owned()),
    );
    output
        .parsed
        .iter_mut()
        .chain([&mut output.text])
        .for_each(|text| *text = text.replace(&from, &to));
}
