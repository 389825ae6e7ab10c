//! Which blocks of a document are its tasks.

use std::collections::BTreeSet;
use std::ops::Range;

use super::Error;
use super::number::{self, Label, id};
use crate::after;
use crate::markdown::{Block, Document, Kind, Mark, field};
use crate::task::{tier_in, untagged};

pub const DEPENDS_ON: [&str; 3] = ["depends on", "dependencies", "depends"];
pub const SECTION: [&str; 4] = ["tasks", "implementation tasks", "task list", "task breakdown"];

/// The blocks under each heading `Tasks`.
type Sections<'a> = &'a [Range<usize>];

/// How a document writes its tasks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Headings,
    NumberedList,
    Checklist,
}

/// Where a task stands.
pub struct Entry {
    pub number: String,
    pub title: String,
    /// Never empty.
    pub blocks: Range<usize>,
    pub mark: Option<Mark>,
    /// The position of the ticked entry that it lies in.
    pub parent: Option<usize>,
}

/// The entries in the order of the document. Each box within a ticked one is an entry too.
pub fn entries(document: &Document) -> Result<(Form, Vec<Entry>), Error> {
    let sections = document.sections(&SECTION);
    let (form, found) = choose_form(document, &sections);
    if found.is_empty() {
        let heading = sections.first().map(|it| document.offset(it.start - 1));
        return Err(Error {
            line: heading.map_or(document.last_line(), |offset| document.line(offset)),
            message: "found no tasks; write a numbered list under `## Tasks`, headings such as \
                      `### Task 1: Title`, or a checklist"
                .to_owned(),
        });
    }
    if let Some(entry) = repeated(&found) {
        return Err(Error {
            line: document.line(document.offset(entry.blocks.start)),
            message: format!("there is already a task {}; give each its own number", entry.number),
        });
    }
    Ok((form, with_steps_of_ticked(document, found)))
}

/// Headings win over a numbered list, and that over a checklist: each may hold the next as steps.
fn choose_form(document: &Document, sections: Sections<'_>) -> (Form, Vec<Entry>) {
    let headings = task_headings(document);
    if !headings.is_empty() {
        return (Form::Headings, headings);
    }
    let headings = numbered_headings(document, sections);
    let items = numbered_items(document, sections, !headings.is_empty());
    let boxes = checklist(document, sections);
    match (items.is_empty(), headings.is_empty()) {
        (false, _) if !are_notes_on(&boxes, &items, document) => (Form::NumberedList, items),
        (true, false) => (Form::Headings, headings),
        _ => (Form::Checklist, boxes),
    }
}

/// Whether numbered `items` are only notes on a checklist that comes first or has ids of its own.
fn are_notes_on(boxes: &[Entry], items: &[Entry], document: &Document) -> bool {
    let is_apart = |entry: &&Entry| !items.iter().any(|it| it.blocks.contains(&entry.blocks.start));
    let leads = |entry: &Entry| {
        let label = Label::of(&untagged(&document.blocks[entry.blocks.start].text));
        entry.blocks.start < items[0].blocks.start || label.is_some_and(|it| it.can_name_a_step())
    };
    let is_task = |item: &Entry| item.mark.is_some() || has_fields(document, item);
    !items.iter().any(is_task) && boxes.iter().filter(is_apart).any(leads)
}

fn has_fields(document: &Document, entry: &Entry) -> bool {
    let blocks = &document.blocks[entry.blocks.clone()];
    tier_in(blocks).is_some() || field(blocks, &["files", "done when", "depends on"]).is_some()
}

fn repeated(entries: &[Entry]) -> Option<&Entry> {
    let mut seen = BTreeSet::new();
    entries.iter().find(|entry| !seen.insert(id(&entry.number)))
}

/// `### Task 2: Title`, anywhere.
fn task_headings(document: &Document) -> Vec<Entry> {
    let mut entries = collect(document, &[], task_heading);
    // A heading of the task's own rank, such as `### Steps`, must not cut off its steps.
    let is_step = |&at: &usize| document.blocks[at].is_box_item();
    for next in 1..entries.len() {
        let between = entries[next - 1].blocks.end..entries[next].blocks.start;
        if let Some(step) = between.clone().rev().find(is_step) {
            entries[next - 1].blocks.end = document.end_of_section(step).min(between.end);
        }
    }
    entries
}

/// The number and title of `### Task 2: Title`.
pub fn task_heading(block: &Block) -> Option<(String, String)> {
    block.level()?;
    task_title(&block.text)
}

/// The number and title of `Task 2: Title`.
pub fn task_title(text: &str) -> Option<(String, String)> {
    let text = untagged(text);
    number::split(after(text.trim_start_matches(|c: char| !c.is_alphanumeric()), "task")?)
}

/// `### 2. Title`, in a section of tasks.
fn numbered_headings(document: &Document, sections: Sections<'_>) -> Vec<Entry> {
    collect(document, sections, |block| {
        sections.first().and(block.level())?;
        number::split(&untagged(&block.text))
    })
}

/// `2. Title`. Outside a section of tasks, a list must show by a tag or a field that it holds some.
fn numbered_items(document: &Document, sections: Sections<'_>, has_headings: bool) -> Vec<Entry> {
    let mut entries = collect(document, sections, |block| {
        let number = list_number(document, block).filter(|_| block.depth == 0)?;
        Some((number, untagged(&block.text)))
    });
    if sections.is_empty() || has_headings {
        let list = |entry: &Entry| document.end_of_section(entry.blocks.start);
        let lists: BTreeSet<_> =
            entries.iter().filter(|entry| has_fields(document, entry)).map(list).collect();
        entries.retain(|entry| lists.contains(&list(entry)));
    }
    if may_renumber(document, &entries) {
        entries.iter_mut().zip(1_usize..).for_each(|(it, place)| it.number = place.to_string());
    }
    entries
}

fn list_number(document: &Document, block: &Block) -> Option<String> {
    let Kind::Item { is_ordered: true } = block.kind else { return None };
    let marked = document.slice(block.start, block.end);
    marked.split(|c: char| !c.is_ascii_digit()).next().map(Into::into)
}

/// Markdown counts for a writer who puts `1.` before every item, or starts again in each phase.
fn may_renumber(document: &Document, entries: &[Entry]) -> bool {
    let mut numbers = entries.iter().map(|it| &it.number).filter(|it| !it.is_empty());
    let first = numbers.next();
    let is_lazy = numbers.all(|number| Some(number) == first);
    repeated(entries).is_some() && (is_lazy || field(&document.blocks, &DEPENDS_ON).is_none())
}

/// `- [ ] Title` or `- [ ] T001 Title`, at the top or under bullets that only group them.
fn checklist(document: &Document, sections: Sections<'_>) -> Vec<Entry> {
    let whole = 0..document.blocks.len();
    let ranges = if sections.is_empty() { &[whole] } else { sections };
    let mut entries: Vec<_> = ranges.iter().flat_map(|it| boxes(document, it.clone())).collect();
    let label = |entry: &Entry| {
        let listed = list_number(document, &document.blocks[entry.blocks.start]);
        let listed =
            listed.map(|it| Label { number: it, title: entry.title.clone(), is_certain: true });
        Label::of(&entry.title).filter(|it| it.is_certain || listed.is_none()).or(listed)
    };
    let mut labels: Vec<_> = entries.iter().map(label).collect();
    number::drop_doubtful(&mut labels);
    for (entry, label) in entries.iter_mut().zip(labels) {
        if let Some(label) = label {
            (entry.number, entry.title) = (label.number, label.title);
        }
    }

    // An item with no number of its own is known by its place in the list.
    let (may_renumber, mut ids) = (may_renumber(document, &entries), BTreeSet::new());
    for entry in &mut entries {
        if !ids.insert(id(&entry.number)) && may_renumber {
            entry.number.clear();
        }
    }
    for (entry, place) in entries.iter_mut().zip(1_usize..).filter(|(it, _)| it.number.is_empty()) {
        entry.number = number::take_free(place.to_string(), &mut ids);
    }
    entries
}

/// The items in `range` that have a box and lie in no other such item, still without numbers.
/// Quoted ones are someone else's.
fn boxes(document: &Document, range: Range<usize>) -> Vec<Entry> {
    let mut taken_until = 0;
    let entry = |index: usize| {
        let block = &document.blocks[index];
        if !block.is_box_item() || block.is_quoted || block.start < taken_until {
            return None;
        }
        taken_until = block.end;
        Some(entry_at(document, index, range.end, (String::new(), untagged(&block.text))))
    };
    apart(range.clone().filter_map(entry).collect())
}

/// Follows each ticked entry with the boxes within it, so that an open one is not left out with it.
fn with_steps_of_ticked(document: &Document, mut pending: Vec<Entry>) -> Vec<Entry> {
    let mut ids = pending.iter().map(|entry| id(&entry.number)).collect();
    let mut entries = Vec::new();
    pending.reverse();
    while let Some(entry) = pending.pop() {
        if entry.mark == Some(Mark::Ticked) {
            let mut steps = boxes(document, entry.blocks.start + 1..entry.blocks.end);
            for (step, place) in steps.iter_mut().zip(1_usize..) {
                let mut wanted = format!("{}.{place}", entry.number);
                if let Some(label) = Label::of(&step.title).filter(Label::can_name_a_step) {
                    (wanted, step.title) = (label.number, label.title);
                }
                step.number = number::take_free(wanted, &mut ids);
                step.parent = Some(entries.len());
            }
            pending.extend(steps.into_iter().rev());
        }
        entries.push(entry);
    }
    entries
}

/// An entry for each block, in `sections` if there are any, that `read` gives a number and a title.
fn collect(
    document: &Document,
    sections: Sections<'_>,
    read: impl Fn(&Block) -> Option<(String, String)>,
) -> Vec<Entry> {
    let end = document.blocks.len();
    let is_within = |at: &usize| sections.is_empty() || sections.iter().any(|it| it.contains(at));
    let entry = |index| Some(entry_at(document, index, end, read(&document.blocks[index])?));
    apart((0..end).filter(is_within).filter_map(entry).collect())
}

/// It runs to the end of its own section, so that badly indented sub-bullets still belong to it.
fn entry_at(document: &Document, index: usize, limit: usize, named: (String, String)) -> Entry {
    let (block, (number, title)) = (&document.blocks[index], named);
    let limit = limit.min(document.end_of_section(index));
    let end = (index + 1..limit).find(|&later| document.blocks[later].depth < block.depth);
    Entry { number, title, blocks: index..end.unwrap_or(limit), mark: block.mark, parent: None }
}

/// Ends each entry where the next begins, at the latest.
fn apart(mut entries: Vec<Entry>) -> Vec<Entry> {
    for next in 1..entries.len() {
        entries[next - 1].blocks.end = entries[next - 1].blocks.end.min(entries[next].blocks.start);
    }
    entries
}
