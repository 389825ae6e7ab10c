//! What a document holds that looks like work, but that no task will do.

use std::ops::Range;

use super::find::{self, Entry, Form};
use super::warning::{Cause, Warnings};
use super::{TEST_PLAN, Task};
use crate::markdown::{Document, Kind, Mark, checkbox, fences, starts_with_label};
use crate::task::tier_in;

/// Compares a document with the tasks that were made of it.
pub struct Survey<'a> {
    pub document: &'a Document,
    pub form: Form,
    /// Never empty.
    pub entries: &'a [Entry],
    pub to_do: &'a [Task],
}

impl Survey<'_> {
    pub fn warn(&self, warnings: &mut Warnings) {
        let document = self.document;
        if let Err(fence) = fences::inner(&document.source) {
            warnings.add(Cause::OpenFence, document.line(fence));
        }
        self.scan_lines(warnings);
        for (cause, blocks) in [
            (Cause::LooksLikeTask, self.like_tasks()),
            (Cause::LooksLikeTask, self.bullets_after_ticked()),
            (Cause::TextAmongTasks, self.starts_of_gaps()),
        ] {
            for line in blocks.into_iter().map(|index| document.line(document.offset(index))) {
                if !warnings.names(line) {
                    warnings.add(cause, line);
                }
            }
        }
    }

    /// Reads the source and not its blocks, so as to find what the parser took for something else.
    fn scan_lines(&self, warnings: &mut Warnings) {
        let document = self.document;
        for (start, text) in document.lines() {
            let line = document.line(start);
            let starts_task =
                || self.to_do.iter().any(|task| document.line(task.spans[0].start) == line);
            match checkbox::in_line(text) {
                Some((_, Mark::Ticked, _)) => {}
                Some((before, ..)) if !self.is_given(start + before.len()) => {
                    warnings.add(Cause::OpenItem, line);
                }
                Some((_, Mark::Unclear, _)) if starts_task() => {
                    warnings.add(Cause::UnclearMark, line);
                }
                _ => {}
            }
            let starts_block =
                || document.blocks.iter().any(|block| document.line(block.start) == line);
            if text.starts_with("##") && find::task_title(text).is_some() && !starts_block() {
                warnings.add(Cause::TaskInCode, line);
            }
        }
    }

    fn is_given(&self, offset: usize) -> bool {
        self.to_do.iter().flat_map(|task| &task.spans).any(|span| span.contains(&offset))
    }

    /// Whether a block is in no entry, ticked or not, and reaches no agent in another way.
    fn is_stray(&self, index: usize) -> bool {
        !self.entries.iter().any(|entry| entry.blocks.contains(&index))
            && !self.is_given(self.document.blocks[index].end.saturating_sub(1))
    }

    /// Stray items and headings that have a tag or a task's name, or stand where tasks do.
    fn like_tasks(&self) -> Vec<usize> {
        let (document, all) = (self.document, 0..self.document.blocks.len());
        let is_titled =
            |&at: &usize| find::SECTION.iter().any(|it| document.has_title(at, it, true));
        let sections: Vec<_> =
            all.clone().filter(is_titled).map(|at| at + 1..document.end_of_section(at)).collect();
        let rank = document.blocks[self.entries[0].blocks.start].level();
        let is_like_task = |&index: &usize| {
            let block = &document.blocks[index];
            let is_named = tier_in(std::slice::from_ref(block)).is_some();
            let is_named = is_named || find::task_title(&block.text).is_some();
            match block.kind {
                _ if block.mark == Some(Mark::Ticked) || block.depth > 0 => false,
                Kind::Heading(level) => {
                    is_named || (rank == Some(level) && document.has_title(index, "task", true))
                }
                Kind::Item { .. } if self.groups_entries(index) => false,
                Kind::Item { is_ordered } if sections.is_empty() => {
                    is_ordered && (is_named || self.form == Form::NumberedList)
                }
                Kind::Item { is_ordered } => {
                    (is_ordered && is_named) || sections.iter().any(|it| it.contains(&index))
                }
                Kind::Paragraph => false,
            }
        };
        all.filter(is_like_task).filter(|&index| self.is_stray(index)).collect()
    }

    /// Whether a block is a bullet such as `- Backend`, with tasks under it.
    fn groups_entries(&self, index: usize) -> bool {
        let block = &self.document.blocks[index];
        let start = |entry: &Entry| self.document.offset(entry.blocks.start);
        block.is_item()
            && self.entries.iter().any(|it| (block.start..block.end).contains(&start(it)))
    }

    /// An item with no box is taken for a part of the one above it, and so is left out with it.
    fn bullets_after_ticked(&self) -> Vec<usize> {
        let blocks = &self.document.blocks;
        let bullets = |entry: &Entry| {
            let first = &blocks[entry.blocks.start];
            entry.blocks.clone().filter(move |&index| {
                let block = &blocks[index];
                (block.kind, block.depth, block.mark) == (first.kind, first.depth, None)
                    && !starts_with_label(&block.text)
                    && !self.is_given(block.end.saturating_sub(1))
                    && !self.groups_entries(index)
            })
        };
        let is_ticked_item =
            |it: &&Entry| it.mark == Some(Mark::Ticked) && blocks[it.blocks.start].is_item();
        self.entries.iter().filter(is_ticked_item).flat_map(bullets).collect()
    }

    /// The first block of each stretch of stray text after a task. Bare headings only group tasks.
    fn starts_of_gaps(&self) -> Vec<usize> {
        let document = self.document;
        let tests = document.section(&TEST_PLAN).map(|it| it.start - 1..it.end);
        let known: Vec<Range<usize>> = document.shared_sections().chain(tests).collect();
        let has_text = |&index: &usize| {
            let block = &document.blocks[index];
            match block.level() {
                Some(_) => !document.slice(block.end, document.offset(index + 1)).is_empty(),
                None => !self.groups_entries(index) && block.mark.is_none(),
            }
        };
        let is_unknown = |index: &usize| !known.iter().any(|section| section.contains(index));
        let outermost: Vec<_> = self.entries.iter().filter(|it| it.parent.is_none()).collect();
        let start_of_gap = |(place, entry): (usize, &&Entry)| {
            let next = outermost.get(place + 1).map(|next| next.blocks.start);
            let gap = entry.blocks.end..next.unwrap_or_else(|| self.end_of_tasks(entry));
            gap.filter(is_unknown).find(has_text)
        };
        outermost.iter().enumerate().filter_map(start_of_gap).collect()
    }

    /// The block from which headings are the document's own again, and no parts of the `last` task.
    fn end_of_tasks(&self, last: &Entry) -> usize {
        const LOWEST_SECTION: usize = 2;
        let blocks = &self.document.blocks;
        let above = blocks[..=last.blocks.start].iter().rev().find_map(|block| block.level());
        let own = blocks[last.blocks.start].level().or(above.map(|level| level + 1));
        let rank = own.map_or(usize::MAX, |level| level - 1).max(LOWEST_SECTION);
        let ends = |&index: &usize| blocks[index].level().is_some_and(|level| level <= rank);
        (last.blocks.end..blocks.len()).find(ends).unwrap_or(blocks.len())
    }
}
