//! The first lines of a launch.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::state::Run;
use crate::capability::View;
use crate::event::Event;
use crate::halt::Stop;
use crate::journal::{self, Answered, Entry, Started};
use crate::plan::Plan;
use crate::project::Machine;
use crate::recover::edits;
use crate::{ids, paths};

/// Ends the landings that a kill interrupted. If the run's own copy `is_lost`, so is all that
/// unfinished instances did there. Gives the lines that say so, which the history has taken.
pub async fn settle(run: &mut Run, is_lost: bool) -> anyhow::Result<Vec<Entry>> {
    let (Some(history), mut entries) = (&mut run.history, Vec::new()) else {
        return Ok(Vec::new());
    };
    for (line, landing) in history.open_landings.clone() {
        let entry = match run.workplace.target.settle(line, &landing).await {
            Ok(entry) => entry,
            Err(Stop::Paused(pause)) => anyhow::bail!(pause.message),
            Err(stop) => anyhow::bail!("planbox has a bug: a landing ended with {stop:?}"),
        };
        history.amend(entry.clone())?;
        entries.push(entry);
    }
    let lost = history
        .instances(None)
        .filter(|past| is_lost && past.ended.is_none() && past.copy().is_none());
    for (instance, name) in Vec::from_iter(lost.map(|past| (past.line, history.name(past)))) {
        let why = "the run's copy is lost or damaged".to_owned();
        run.observer.observe(Event::RunsAgain { instance: name.to_string(), why });
        history.amend(Entry::Abandoned { instance })?;
        entries.push(Entry::Abandoned { instance });
    }
    Ok(entries)
}

/// Adds to a resumed run's history what has happened since, and gives the lines that say so.
pub fn amend(
    run: &mut Run,
    machine: &Machine,
    view: &View,
    answers: Vec<Answered>,
) -> anyhow::Result<Vec<Entry>> {
    let Some(history) = &run.history else { return Ok(Vec::new()) };
    // A fault of the disk has paused the run.
    let edits = edits::compare(run.recovery(), view, history, &run.flags.redo).unwrap_or_default();
    edits.notices.into_iter().for_each(|notice| run.notice(notice));
    let mut entries = edits.entries;
    for (_, past) in history.declared().iter().filter(|(it, _)| ids::is_among(it, &run.flags.redo))
    {
        let why = "the user asked for that with --redo".to_owned();
        entries.push(Entry::Outdated { instance: past.line, why });
    }
    for (past, other) in run.work_tree.overtaken(&run.project, history, &run.flags) {
        let other = paths::shorten(&other, &machine.current_dir).display();
        let why = format!("the run {other} has used the work tree since it began");
        run.observer.observe(Event::RunsAgain { instance: history.name(past).to_string(), why });
        entries.push(Entry::Abandoned { instance: past.line });
    }
    entries.extend(answers.into_iter().map(Entry::Answered));
    let usage = history.spent_past_end;
    entries.extend((!usage.is_empty()).then_some(Entry::Spent { usage }));
    if let Some(history) = &mut run.history {
        entries.iter().try_for_each(|entry| history.amend(entry.clone()))?;
    }
    Ok(entries)
}

pub fn record_start(
    run: &Run,
    machine: &Machine,
    (plan, text): (&Plan, String),
    file: Option<&Path>,
    amendments: &[Entry],
) -> Result<(), Stop> {
    let (record, project) = (&run.record, &run.project.root);
    let project_root = match record.workspace.path().strip_prefix(project) {
        Ok(inside) => inside.iter().map(|_| "..").collect(),
        Err(_) => project.clone(),
    };
    let mut flags = run.flags.clone();
    flags.inputs.values_mut().for_each(|input| *input = record.portable.encode(input.take()));
    let sub_plan =
        |(path, text): (&PathBuf, &Arc<str>)| Ok((path.clone(), record.store((**text).into())?));
    record.append(&Entry::Started(Box::new(Started {
        journal_version: journal::VERSION,
        planbox_version: env!("CARGO_PKG_VERSION").to_owned(),
        at: run.launched_at,
        pid: machine.owns_process.then(std::process::id),
        plan_name: plan.name.clone(),
        project_root,
        plan_path: file.map(|file| paths::shorten(file, project).to_owned()),
        plan: record.store(text.into())?,
        sub_plans: plan.sub_plan_texts.iter().map(sub_plan).collect::<Result<_, _>>()?,
        tasks: plan.ids().map(str::to_owned).collect(),
        flags,
    })))?;
    amendments.iter().try_for_each(|entry| record.append(entry).map(drop))?;
    record.flush()
}
