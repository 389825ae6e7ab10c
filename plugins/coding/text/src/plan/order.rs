//! Which tasks come before which.

use super::Task;
use crate::task::starts_with_none;

/// The positions that a `Depends on` field names, or what it names that is no task.
pub fn dependencies(stated: &str, own: usize, numbers: &[&str]) -> Result<Vec<usize>, String> {
    if starts_with_none(stated) {
        return Ok(Vec::new());
    }
    let stated = without_remarks(&stated.to_lowercase());
    let mut found = Vec::new();
    for position in named(&stated, numbers) {
        let position = position?;
        if !found.contains(&position) {
            found.push(position);
        }
    }
    let says = |word| stated.split_whitespace().any(|it| it.trim_end_matches('.') == word);
    match found.as_slice() {
        [] if says("all") || says("everything") => Ok((0..own).collect()),
        [] if says("previous") => Ok(own.checked_sub(1).into_iter().collect()),
        [] => Err(stated.trim().to_owned()),
        _ => Ok(found),
    }
}

/// Leaves out what is in brackets or follows a long dash, since that may hold other numbers.
fn without_remarks(text: &str) -> String {
    let text = text.split(" — ").next().unwrap_or_default();
    let mut pieces = text.split('(');
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(')').map_or("", |(_, after)| after));
    [first].into_iter().chain(rest).collect()
}

/// Each task in a list such as `tasks 1, 3-5 and m.1`, or the number of one that does not exist.
pub fn named(list: &str, numbers: &[&str]) -> Vec<Result<usize, String>> {
    let position = |word: &str| {
        let find = |word: &str| numbers.iter().position(|it| it.eq_ignore_ascii_case(word));
        find(word).or_else(|| find(word.strip_prefix("task").or(word.strip_prefix('t'))?))
    };
    let list = list.replace("task-", "task ").replace(['-', '–'], " to ").replace("..", " to ");
    let words = list.split(|c: char| !c.is_alphanumeric() && c != '.');
    let (mut found, mut is_range) = (Vec::<Result<usize, String>>::new(), false);
    for word in words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()) {
        match (position(word), found.last()) {
            (Some(last), Some(&Ok(first))) if is_range && first < last => {
                found.extend((first + 1..=last).map(Ok));
            }
            (Some(position), _) => found.push(Ok(position)),
            _ if word.contains(|c: char| c.is_ascii_digit()) => found.push(Err(word.to_owned())),
            _ => {}
        }
        is_range = word == "to" || word == "through" || (is_range && word == "task");
    }
    found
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
