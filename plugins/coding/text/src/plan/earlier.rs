//! A plan that is read again for a resume. The engine knows a task by its id and its inputs, so
//! those must stay as they were wherever the user has changed nothing but ticks.

use std::collections::BTreeSet;

use super::Task;
use super::number::{id, take_free};
use super::warning::{Cause, Warnings};
use crate::markdown::{Document, Mark, checkbox, fences};

/// A task as the run was last given it.
#[derive(Debug, Clone)]
pub struct Earlier {
    /// As in [`Task`].
    pub id: String,
    /// As in [`Task`].
    pub title: String,
    /// As in [`Task`].
    pub text: String,
    /// Whether the run has work on it, finished or not, that a change would throw away.
    pub has_work: bool,
}

/// Whether `now` is `before`, but for boxes that have been ticked since.
pub fn is_unedited(before: &str, now: &str) -> bool {
    (before.lines().count() == now.lines().count() && starts_with(now, before))
        || rest_after_cut(before, now).is_some()
}

fn starts_with(now: &str, before: &str) -> bool {
    let mut lines = now.lines();
    before.lines().all(|before| lines.next().is_some_and(|now| is_same_line(before, now)))
}

/// To untick a box is an edit: it asks for that work.
fn is_same_line(before: &str, now: &str) -> bool {
    let (before, now) = (before.trim_end(), now.trim_end());
    match (checkbox::in_line(before), checkbox::in_line(now)) {
        (Some((lead, was, rest)), Some((new_lead, is, new_rest))) => {
            (lead, rest) == (new_lead, new_rest) && (was != Mark::Ticked || is == Mark::Ticked)
        }
        _ => before == now,
    }
}

/// Earlier releases ended a text at a heading within nested fences. Gives what they left off.
fn rest_after_cut<'a>(before: &str, now: &'a str) -> Option<&'a str> {
    let rest = now.strip_prefix(before)?.trim_start();
    let was_cut = || {
        let inner = fences::inner(now).unwrap_or_default();
        inner.first().is_some_and(|&fence| fence < before.len()) && fences::inner(before).is_err()
    };
    (rest.starts_with('#') && was_cut()).then_some(rest)
}

/// The tasks to do, with the ids that they had. A ticked one stays if the run has work on it, so
/// that this work is finished and reviewed.
pub fn carry_over(
    document: &Document,
    mut tasks: Vec<Task>,
    earlier: &[Earlier],
    warnings: &mut Warnings,
) -> Vec<Task> {
    let (mut unmatched, mut matches) = (Vec::from_iter(earlier), vec![None; tasks.len()]);
    let is_same = |before: &Earlier, task: &Task| is_same_task(document, before, task);
    let has_same_start = |before: &Earlier, task: &Task| {
        starts_with(&task.text, before.text.lines().next().unwrap_or_default())
    };
    let has_same_id = |before: &Earlier, task: &Task| before.id == task.id;
    // The closest first, since a checklist may hold the same words twice.
    let tests: [&dyn Fn(&Earlier, &Task) -> _; 4] = [
        &|before, task| has_same_id(before, task) && is_same(before, task),
        &|before, task| !task.is_ticked && is_same(before, task),
        &is_same,
        &has_same_start,
    ];
    for fits in tests {
        for (task, found) in tasks.iter().zip(&mut matches).filter(|(_, it)| it.is_none()) {
            let position = unmatched.iter().position(|before| fits(before, task));
            *found = position.map(|position| unmatched.remove(position));
        }
    }

    let mut ids: BTreeSet<_> = matches.iter().flatten().map(|it| it.id.clone()).collect();
    let mut kept_whole = Vec::new();
    for (task, before) in tasks.iter_mut().zip(matches) {
        let Some(before) = before else {
            task.id = id(&take_free(task.number.clone(), &mut ids));
            continue;
        };
        let is_same = is_same(before, task);
        task.id.clone_from(&before.id);
        if is_same {
            task.title.clone_from(&before.title);
        }
        if is_same && before.has_work {
            if let Some(rest) = rest_after_cut(own_text(before, task), task.own_text()) {
                let cut = task.spans[0].end - rest.len();
                warnings.add(Cause::BegunWithoutEnd, document.line(cut));
            }
            kept_whole.push(task.spans[0].clone());
            task.text.clone_from(&before.text);
        } else if task.is_ticked && !before.has_work {
            warnings.add(Cause::TickedUnfinished, document.line(task.spans[0].start));
        }
    }
    let is_step_of_kept = |task: &Task| {
        kept_whole.iter().any(|kept| (kept.start + 1..kept.end).contains(&task.spans[0].start))
    };
    tasks.retain(|task| {
        (!task.is_ticked || kept_whole.contains(&task.spans[0])) && !is_step_of_kept(task)
    });
    tasks
}

/// Earlier releases also ran a task on into an item with a box such as `[-]`.
fn is_same_task(document: &Document, before: &Earlier, task: &Task) -> bool {
    if is_unedited(&before.text, &task.text) {
        return true;
    }
    let (own, from_here) = (own_text(before, task), &document.source[task.spans[0].start..]);
    let ran_on =
        || own.lines().count() > task.own_text().lines().count() && starts_with(from_here, own);
    before.text.ends_with(task.tests()) && (is_unedited(own, task.own_text()) || ran_on())
}

fn own_text<'a>(before: &'a Earlier, task: &Task) -> &'a str {
    before.text.strip_suffix(task.tests()).unwrap_or(&before.text)
}
