//! The tasks of a Markdown plan.

mod find;
mod order;
#[cfg(test)]
mod tests;

use std::fmt;

pub(crate) use find::task_heading;

use crate::markdown::{Block, Document, Kind, field};
use crate::{one_line, task};

/// The tier of a task with no tag.
pub const DEFAULT_TIER: &str = "sonnet";

/// One task of a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    /// Such as `2`, `0.1` or `M.1`.
    pub number: String,
    /// On one line, without its number and tags.
    pub title: String,
    /// The starting tier.
    pub tier: String,
    /// Its entry as written, and then its bullets from the test plan.
    pub text: String,
    /// The numbers of the tasks that it says it depends on.
    pub depends_on: Vec<String>,
    /// Its `Done when` field.
    pub done_when: Option<String>,
    /// Whether it is a checklist item that is ticked.
    pub is_done: bool,
}

/// Why a document is no plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Counts from 1.
    pub line: usize,
    /// The cause and the fix.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.line, self.message)
    }
}

impl std::error::Error for Error {}

/// The id of the task with this number: `task_m_1` for `M.1`.
pub fn id(number: &str) -> String {
    format!("task_{}", number.to_lowercase().replace('.', "_"))
}

/// The tasks in the order to do them: as written, except that each follows its dependencies.
pub fn tasks(document: &Document) -> Result<Vec<Task>, Error> {
    let entries = find::entries(document)?;
    let numbers: Vec<_> = entries.iter().map(|entry| entry.number.as_str()).collect();
    let tests = marked_tests(document, &numbers);
    let (mut tasks, mut lines) = (Vec::new(), Vec::new());
    for (position, entry) in entries.iter().enumerate() {
        let blocks = &document.blocks[entry.blocks.clone()];
        let (place, stated) =
            field(blocks, &find::DEPENDS_ON).unwrap_or((&blocks[0], String::new()));
        let line = document.line(place.start);
        let depends_on =
            order::dependencies(&stated, position, &numbers).map_err(|unknown| Error {
                line,
                message: format!(
                    "task {} depends on `{unknown}`, which is no task of this plan; \
                     write task numbers, or `None`",
                    entry.number
                ),
            })?;

        let mut text =
            document.slice(blocks[0].start, document.offset(entry.blocks.end)).to_owned();
        let own_tests = tests.iter().filter(|(_, tasks)| tasks.contains(&position));
        let own_tests: Vec<_> = own_tests.map(|(it, _)| document.slice(it.start, it.end)).collect();
        if !own_tests.is_empty() {
            text = format!("{text}\n\nTests:\n{}", own_tests.join("\n"));
        }
        let task = Task {
            number: entry.number.clone(),
            title: entry.title.clone(),
            tier: task::tier_in(blocks).unwrap_or_else(|| DEFAULT_TIER.to_owned()),
            text,
            depends_on: depends_on.iter().map(|&other| numbers[other].to_owned()).collect(),
            done_when: field(blocks, &["done when"]).map(|(_, value)| value),
            is_done: entry.is_done,
        };
        tasks.push((task, depends_on));
        lines.push(line);
    }
    order::sorted(&tasks).map_err(|stuck| Error {
        line: lines[stuck],
        message: format!("the dependencies of task {} go in a circle; remove one", numbers[stuck]),
    })
}

/// The test plan's bullets, each with the positions of the tasks that its `(task N)` names.
fn marked_tests<'a>(document: &'a Document, numbers: &[&str]) -> Vec<(&'a Block, Vec<usize>)> {
    let section = document.section(&["test plan", "tests", "testing"]);
    let bullets = &document.blocks[section.unwrap_or_default()];
    let marked = |bullet: &'a Block| {
        let text = one_line(&bullet.text).to_lowercase();
        let marks = text.split("(task").skip(1).filter_map(|rest| rest.split(')').next());
        (bullet, marks.flat_map(|mark| order::named(mark, numbers)).flatten().collect())
    };
    bullets.iter().filter(|block| matches!(block.kind, Kind::Item { .. })).map(marked).collect()
}
