//! Reads what an isolated skill has changed, whoever made the change, and holds it to its grants.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;

use super::instance::LiveInstance;
use crate::attempt::Produced;
use crate::capability::View;
use crate::check::Granted;
use crate::halt::Stop;
use crate::instance::Event;
use crate::journal::{Changes, Entry};
use crate::text;
use crate::tree::{self, Place, changes};
use crate::workspace::Workspace;

/// Of the paths in a concern, and of the errors of one attempt.
const MAX_NAMED: usize = 20;

/// What is wrong with some changes.
#[derive(Default)]
pub struct Faults {
    /// New uncommitted files outside the grants, such as a test runner's reports.
    pub strays: Vec<PathBuf>,
    pub errors: Vec<String>,
}

struct Reading {
    changes: Changes,
    faults: Faults,
    ignored: Vec<PathBuf>,
}

/// Journals the changes, and gives what the attempt has come to.
pub async fn review(live: &mut LiveInstance<'_>, produced: Produced) -> Result<Event, Stop> {
    let (record, views, workplace) =
        (&live.job.run().record, skills_views(live), live.job.workplace());
    let (tree, workspace) = (&workplace.host.tree, Arc::clone(&record.workspace));
    let mut errors = match tree.with(move |place| read(place, &views, &workspace)).await {
        Ok(Reading { mut changes, faults, ignored }) => {
            for commit in &mut changes.summary.commits {
                commit.subject = record.portable.presentable(std::mem::take(&mut commit.subject));
            }
            let attempt = live.open_attempt()?;
            for (paths, what) in [
                (faults.strays, "new files outside its `write:` grants were removed"),
                (ignored, "it wrote to ignored paths, which never land"),
            ] {
                if !paths.is_empty() {
                    let more = if paths.len() > MAX_NAMED { " and more" } else { "" };
                    let names = text::quoted(
                        paths.iter().take(MAX_NAMED).map(|it| it.display().to_string()),
                    );
                    attempt.concern(format!("{what}: {names}{more}"));
                }
            }
            record.append(&Entry::Changed {
                attempt: attempt.line,
                changes: changes.clone().into(),
            })?;
            // A resume must not take what validators write for the skill's work.
            record.flush()?;
            live.results.ended.report.changes = Some(changes.summary.clone().into());
            live.isolation.changes = Some(changes.into());
            faults.errors
        }
        Err(error) => {
            live.isolation.is_damaged = true;
            vec![format!("its changes cannot be read: {}", tree::unless_disk_full(&error)?)]
        }
    };
    let may_pass = produced.text().is_some() || live.job.plugins().may_be_empty();
    let (Produced::Output(output), true) = (&produced, may_pass) else {
        return Ok(Event::Produced(produced, None));
    };
    if errors.is_empty()
        && let Err(error) = tree.set_up().await
    {
        errors.push(tree::unless_disk_full(&error)?);
    }
    errors.truncate(MAX_NAMED);
    Ok(if errors.is_empty() {
        Event::Produced(produced, None)
    } else {
        Event::Refused { output: output.clone(), errors }
    })
}

/// The copy, as the instance's skill may use it, or as each skill within it may.
pub fn skills_views(live: &LiveInstance<'_>) -> Vec<View> {
    let host = &live.job.workplace().host;
    let view = |skill| {
        let Granted { plugin, grants } = live.prepared.narrow(skill);
        View::without_scratch(host, host.tree.grants(grants.permissions()), None, &plugin.limits)
    };
    live.job.plugins().skills().into_iter().map(view).collect()
}

fn read(place: &Place, views: &[View], workspace: &Workspace) -> anyhow::Result<Reading> {
    let copy = place.own_copy()?;
    let mut changes = changes::read(copy)?;
    let mut faults = faults(place, views, &changes)?;
    if !faults.strays.is_empty() {
        changes::discard(copy, &changes, &faults.strays)?;
        changes = changes::read(copy)?;
    }
    faults.errors.extend(changes::unsettled(copy)?);
    changes::keep(&copy.folder.store, workspace, &changes)?;
    Ok(Reading { changes, faults, ignored: copy.changed_ignored()? })
}

/// A change must be within one of `views`.
pub fn faults(place: &Place, views: &[View], changes: &Changes) -> anyhow::Result<Faults> {
    let (top, mut faults) = (place.own_copy()?.seen_at(), Faults::default());
    for (path, is_new) in changes::touched(&place.folder().store, changes)? {
        let file = top.join(&path);
        let verdict = views.iter().map(|view| view.may_change(&file)).reduce(Result::or);
        match verdict.context("its task has no skill")? {
            Ok(()) => {}
            Err(_) if is_new && !views.iter().any(|view| view.is_protected(&file)) => {
                faults.strays.push(path)
            }
            Err(denial) => faults.errors.push(format!(
                "it changed {}, which it may not ({}); undo that change",
                path.display(),
                denial.message
            )),
        }
    }
    faults.errors.extend(changes::obstacles(&place.pool.project, changes)?);
    Ok(faults)
}
