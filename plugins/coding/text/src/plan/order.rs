//! Which tasks come before which.

use super::Task;
use super::find::{DEPENDS_ON, Entry};
use super::names::{By, Named, Names};
use crate::markdown::{Block, field};
use crate::task::starts_with_none;

/// What the entry at `own` depends on, or what its first `Depends on` field names that is no task.
pub fn dependencies<'a>(
    blocks: &'a [Block],
    own: usize,
    names: &Names,
) -> Result<Vec<(&'a Block, Named)>, (&'a Block, String)> {
    let mut found = Vec::new();
    if let Some((block, stated)) = field(blocks, &DEPENDS_ON) {
        let stated = in_field(&stated, own, names).map_err(|unknown| (block, unknown))?;
        found.extend(stated.into_iter().map(|named| (block, named)));
    }
    // The fields of its steps, and remarks such as "(depends on T012)", may be mere prose.
    for (index, block) in blocks.iter().enumerate() {
        let stated = field(&blocks[index..=index], &["depends on"]).map(|(_, it)| it);
        let stated = stated.and_then(|it| in_field(&it, own, names).ok()).unwrap_or_default();
        let text = block.text.to_lowercase();
        let remark = text.split("(depends on").nth(1).and_then(|rest| rest.split(')').next());
        let remarked = remark.filter(|it| !it.trim_start().starts_with(|c: char| c.is_numeric()));
        let remarked = names.in_list(remarked.unwrap_or_default()).into_iter().flatten();
        let others = stated.into_iter().chain(remarked).filter(|it| it.position != own);
        found.extend(others.map(|named| (block, named)));
    }
    found.retain(|(_, named)| named.position != own || named.by != By::Step);
    Ok(found)
}

fn in_field(stated: &str, own: usize, names: &Names) -> Result<Vec<Named>, String> {
    if starts_with_none(stated) {
        return Ok(Vec::new());
    }
    let stated = without_remarks(&stated.to_lowercase());
    let found = names.in_list(&stated).into_iter().collect::<Result<Vec<_>, _>>()?;
    let says = |word| stated.split_whitespace().any(|it| it.trim_end_matches('.') == word);
    match found.as_slice() {
        [] if says("all") || says("everything") => Ok((0..own).map(Named::at).collect()),
        [] if says("previous") => Ok(own.checked_sub(1).map(Named::at).into_iter().collect()),
        [] => Err(stated.trim().to_owned()),
        _ => Ok(found),
    }
}

/// The positions that `own` must follow, each once. A ticked entry stands for the boxes within it
/// too. No entry waits for one that it lies in, or that lies in it.
pub fn with_steps(named: impl Iterator<Item = usize>, own: usize, entries: &[Entry]) -> Vec<usize> {
    let holds = |outer: usize, inner: usize| {
        outer != inner && entries[outer].blocks.contains(&entries[inner].blocks.start)
    };
    let mut found = Vec::new();
    for named in named.filter(|&named| !holds(named, own) && !holds(own, named)) {
        let steps = (named + 1..entries.len()).take_while(|&step| holds(named, step));
        for position in std::iter::once(named).chain(steps) {
            if !found.contains(&position) {
                found.push(position);
            }
        }
    }
    found
}

/// Leaves out what is in brackets or follows a long dash, since that may hold other numbers.
fn without_remarks(text: &str) -> String {
    let text = text.split(" — ").next().unwrap_or_default();
    let mut pieces = text.split('(');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(')').map_or("", |(_, after)| after));
    [first].into_iter().chain(rest).collect()
}

/// Moves a task back only as far as its dependencies demand. Fails with one that is in a circle.
pub fn sorted(tasks: &[(Task, Vec<usize>)]) -> Result<Vec<Task>, usize> {
    let (mut order, mut is_placed) = (Vec::new(), vec![false; tasks.len()]);
    while let Some(first) = is_placed.iter().position(|placed| !placed) {
        let waits_for = |task: usize| tasks[task].1.iter().copied().find(|&it| !is_placed[it]);
        let Some(next) = (first..tasks.len()).find(|&it| !is_placed[it] && waits_for(it).is_none())
        else {
            // As many steps as there are tasks must end inside the circle.
            return Err(tasks.iter().fold(first, |task, _| waits_for(task).unwrap_or(task)));
        };
        is_placed[next] = true;
        order.push(tasks[next].0.clone());
    }
    Ok(order)
}
