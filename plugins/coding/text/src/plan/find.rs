//! Which blocks of a document are its tasks.

use std::ops::Range;

use super::{Error, id};
use crate::markdown::{Block, Document, Kind, field};
use crate::task::{tier_in, untagged};
use crate::{after, one_line};

pub const DEPENDS_ON: [&str; 3] = ["depends on", "dependencies", "depends"];
const SECTION: [&str; 4] = ["tasks", "implementation tasks", "task list", "task breakdown"];

/// The blocks under the heading `Tasks`, if there is one.
type Section<'a> = Option<&'a Range<usize>>;

/// Where a task stands.
pub struct Entry {
    pub number: String,
    pub title: String,
    /// Never empty.
    pub blocks: Range<usize>,
    pub is_done: bool,
}

/// Headings win over a numbered list, and that over a checklist: each may hold the next as steps.
pub fn entries(document: &Document) -> Result<Vec<Entry>, Error> {
    let section = document.section(&SECTION);
    let section = section.as_ref();
    let forms: [fn(&Document, Section<'_>) -> Vec<Entry>; 4] =
        [task_headings, numbered_items, numbered_headings, checklist];
    let found = forms.iter().map(|form| form(document, section)).find(|found| !found.is_empty());
    let mut entries = found.ok_or_else(|| Error {
        line: section
            .map_or(document.last_line(), |it| document.line(document.offset(it.start - 1))),
        message: "found no tasks; write a numbered list under `## Tasks`, headings such as \
                  `### Task 1: Title`, or a checklist"
            .to_owned(),
    })?;
    for later in 1..entries.len() {
        entries[later - 1].blocks.end =
            entries[later - 1].blocks.end.min(entries[later].blocks.start);
    }
    match repeated(&entries) {
        None => Ok(entries),
        Some(entry) => Err(Error {
            line: document.line(document.offset(entry.blocks.start)),
            message: format!("there is already a task {}; give each its own number", entry.number),
        }),
    }
}

fn repeated(entries: &[Entry]) -> Option<&Entry> {
    let mut seen = std::collections::BTreeSet::new();
    entries.iter().find(|entry| !seen.insert(id(&entry.number)))
}

/// `### Task 2: Title`, anywhere.
fn task_headings(document: &Document, _: Section<'_>) -> Vec<Entry> {
    let mut entries = collect(document, None, task_heading);
    // A fence within a fence lets a quoted file's headings out, and they must not cut off steps.
    let is_step =
        |&at: &usize| matches!(document.blocks[at].kind, Kind::Item { ticked: Some(_), .. });
    for next in 1..entries.len() {
        let between = entries[next - 1].blocks.end..entries[next].blocks.start;
        if let Some(step) = between.rev().find(is_step) {
            entries[next - 1].blocks.end = document.end_of_section(step);
        }
    }
    entries
}

/// The number and title of `### Task 2: Title`.
pub fn task_heading(block: &Block) -> Option<(String, String)> {
    block.level()?;
    let text = untagged(&block.text);
    numbered(after(text.trim_start_matches(|c: char| !c.is_alphanumeric()), "task")?)
}

/// `### 2. Title`, in the section of tasks.
fn numbered_headings(document: &Document, section: Section<'_>) -> Vec<Entry> {
    collect(document, section, |block| {
        section.and(block.level())?;
        numbered(&untagged(&block.text))
    })
}

/// `2. Title`. Outside a section of tasks, a list must show by a tag or a field that it holds some.
fn numbered_items(document: &Document, section: Section<'_>) -> Vec<Entry> {
    let mut entries = collect(document, section, |block| {
        let Kind::Item { is_ordered: true, .. } = block.kind else { return None };
        let marked = document.slice(block.start, block.end);
        let number = marked.split(|c: char| !c.is_ascii_digit()).next()?;
        block.is_top_item().then(|| (number.to_owned(), untagged(&block.text)))
    });
    let looks_like_tasks = |entry: &&Entry| {
        let blocks = &document.blocks[entry.blocks.clone()];
        tier_in(blocks).is_some() || field(blocks, &["files", "done when", "depends on"]).is_some()
    };
    let has_numbered_headings = !numbered_headings(document, section).is_empty();
    if section.is_none() || has_numbered_headings {
        let lists: Vec<_> =
            entries.iter().filter(looks_like_tasks).map(|it| it.blocks.end).collect();
        entries.retain(|entry| lists.contains(&entry.blocks.end));
    }
    // Markdown counts for a writer who puts `1.` before every item, or starts again in each phase.
    let is_lazy = entries.iter().all(|entry| entry.number == entries[0].number);
    if repeated(&entries).is_some() && (is_lazy || field(&document.blocks, &DEPENDS_ON).is_none()) {
        count(&mut entries);
    }
    entries
}

/// `- [ ] Title`, or `- [ ] Task 2: Title`.
fn checklist(document: &Document, section: Section<'_>) -> Vec<Entry> {
    let mut entries = collect(document, section, |block| {
        let Kind::Item { ticked: Some(_), .. } = block.kind else { return None };
        let text = untagged(&block.text);
        let own_number = after(&text, "task").and_then(numbered);
        block.is_top_item().then(|| own_number.unwrap_or((String::new(), text)))
    });
    if entries.iter().any(|entry| entry.number.is_empty()) {
        count(&mut entries);
    }
    entries
}

fn count(entries: &mut [Entry]) {
    entries.iter_mut().zip(1_usize..).for_each(|(entry, number)| entry.number = number.to_string());
}

/// An entry for each block, in `section` if there is one, that `read` gives a number and a title.
/// It runs to the end of its own section, so that badly indented sub-bullets still belong to it.
fn collect(
    document: &Document,
    section: Section<'_>,
    read: impl Fn(&Block) -> Option<(String, String)>,
) -> Vec<Entry> {
    let entry = |index: usize| {
        let block = &document.blocks[index];
        let (number, title) = read(block)?;
        Some(Entry {
            title: if title.is_empty() { format!("Task {number}") } else { title },
            number,
            blocks: index..document.end_of_section(index),
            is_done: matches!(block.kind, Kind::Item { ticked: Some(true), .. }),
        })
    };
    section.cloned().unwrap_or(0..document.blocks.len()).filter_map(entry).collect()
}

/// Splits `0.1: Title` into its number and its title.
fn numbered(text: &str) -> Option<(String, String)> {
    let text = text.trim_start_matches([' ', '#']);
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '.').unwrap_or(text.len());
    let number = text[..end].trim_end_matches('.');
    let is_letter =
        number.len() == 1 && !number.eq_ignore_ascii_case("s") && text[end..].starts_with(':');
    let title = text[end..].trim_start_matches([' ', ':', ')', '-', '–', '—']);
    (is_letter || number.contains(|c: char| c.is_ascii_digit()))
        .then(|| (number.to_owned(), one_line(title)))
}
