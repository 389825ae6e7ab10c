//! A Markdown document as a flat list of blocks, without its code.

pub(crate) mod checkbox;
pub(crate) mod fences;

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

pub(crate) use self::checkbox::Mark;
use crate::plan::task_heading;
use crate::{after, after_words, one_line};

const APPROACH: [&str; 3] = ["approach", "technical approach", "architecture"];
const CONSTRAINTS: [&str; 2] = ["global constraints", "constraints"];
const TYPES: [&str; 2] = ["types", "interfaces"];

/// A parsed document.
#[derive(Debug)]
pub struct Document {
    /// Without a byte order mark, and with `\n` line ends.
    pub(crate) source: String,
    line_starts: Vec<usize>,
    pub(crate) blocks: Vec<Block>,
}

/// A heading, a paragraph, or the start of a list item.
#[derive(Debug)]
pub(crate) struct Block {
    pub kind: Kind,
    /// How many list items and quotes it lies in. An item does not lie in itself.
    pub depth: usize,
    pub is_quoted: bool,
    /// The box that an item or a heading starts with. It is no part of `text`.
    pub mark: Option<Mark>,
    pub start: usize,
    /// For an item, this is past its sub-items.
    pub end: usize,
    /// Its words without emphasis, with its line breaks.
    pub text: String,
    /// Where in `text` each link starts, and where it leads.
    links: Vec<(usize, String)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Heading(usize),
    Paragraph,
    Item { is_ordered: bool },
}

impl Block {
    /// The level of a heading that is in no list or quote.
    pub fn level(&self) -> Option<usize> {
        match self.kind {
            Kind::Heading(level) if self.depth == 0 => Some(level),
            _ => None,
        }
    }

    /// A heading's words, without its number.
    fn title(&self) -> Option<String> {
        self.level().map(|_| one_line(self.text.trim_start_matches(|c: char| !c.is_alphabetic())))
    }

    pub fn is_item(&self) -> bool {
        matches!(self.kind, Kind::Item { .. })
    }

    pub fn is_box_item(&self) -> bool {
        self.is_item() && self.mark.is_some()
    }

    /// The parser knows only `[ ]` and `[x]`, and only on items.
    fn take_box_from_text(&mut self) {
        if self.kind != Kind::Paragraph
            && self.mark.is_none()
            && let Some((mark, rest)) = checkbox::split(&self.text)
        {
            (self.mark, self.text) = (Some(mark), rest.trim_start().to_owned());
        }
    }
}

impl Document {
    /// Any text is a document.
    pub fn parse(text: &str) -> Self {
        let source = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
        let breaks = source.match_indices('\n').map(|(at, _)| at + 1);
        let line_starts = std::iter::once(0).chain(breaks).collect();
        Self { blocks: blocks(&source), line_starts, source }
    }

    /// What the plan says about its approach: that section, else its goal and constraints.
    pub fn approach(&self) -> Option<String> {
        let section = self.section_text(&APPROACH);
        let labelled = self.blocks.iter().filter(|block| {
            let has = |label| labelled(&block.text, label).is_some();
            block.depth == 0 && ["goal", "architecture", "tech stack"].into_iter().any(has)
        });
        let mut parts: Vec<_> = match section {
            Some(section) => vec![section],
            None => labelled.map(|block| self.slice(block.start, block.end)).collect(),
        };
        parts.extend(self.section_text(&CONSTRAINTS));
        (!parts.is_empty()).then(|| parts.join("\n\n"))
    }

    /// A plan's section on types and interfaces.
    pub fn types(&self) -> Option<&str> {
        self.section_text(&TYPES)
    }

    /// A PRD's section of requirements.
    pub fn requirements(&self) -> Option<&str> {
        self.section_text(&["functional requirements", "requirements"])
    }

    /// The Markdown file that `Based on:` names.
    pub fn based_on(&self) -> Option<String> {
        let is_file = |word: &&str| word.to_lowercase().ends_with(".md") && !word.contains("://");
        let (block, value) = field(&self.blocks, &["based on"])?;
        let words = value.split(|c: char| c.is_whitespace() || "(),;".contains(c));
        let words = words.map(|word| word.trim_end_matches('.'));
        let quoted = value.split('`').skip(1).step_by(2);
        let label = block.text.to_ascii_lowercase().find("based on")?;
        let link = block.links.iter().find(|(at, _)| *at > label).map(|(_, target)| &**target);
        link.into_iter().chain(quoted).chain(words).find(is_file).map(Into::into)
    }

    /// The blocks under the heading that has one of `titles`, whatever its number.
    pub(crate) fn section(&self, titles: &[&str]) -> Option<Range<usize>> {
        self.heading(titles).map(|index| index + 1..self.end_of_section(index))
    }

    /// Like [`Self::section`], with each later section that has the same title.
    pub(crate) fn sections(&self, titles: &[&str]) -> Vec<Range<usize>> {
        let Some(first) = self.heading(titles) else { return Vec::new() };
        let title = |index: usize| self.blocks[index].title().map(|it| it.to_lowercase());
        let mut sections: Vec<Range<usize>> = Vec::new();
        for index in (first..self.blocks.len()).filter(|&index| title(index) == title(first)) {
            if sections.last().is_none_or(|last| last.end <= index) {
                sections.push(index + 1..self.end_of_section(index));
            }
        }
        sections
    }

    /// The blocks of the sections that every agent is given, with their headings.
    pub(crate) fn shared_sections(&self) -> impl Iterator<Item = Range<usize>> {
        let titles = [&APPROACH[..], &CONSTRAINTS, &TYPES];
        titles.into_iter().filter_map(|titles| self.section_before_tasks(titles))
    }

    fn section_text(&self, titles: &[&str]) -> Option<&str> {
        let section = self.section_before_tasks(titles)?;
        let text = self.slice(self.blocks[section.start].end, self.offset(section.end));
        Some(text).filter(|text| !text.is_empty())
    }

    fn section_before_tasks(&self, titles: &[&str]) -> Option<Range<usize>> {
        let index = self.heading(titles)?;
        // Tasks may follow at a lower level, with no heading of their own above them.
        let whole = index + 1..self.end_of_section(index);
        let first_task = whole.clone().find(|&at| task_heading(&self.blocks[at]).is_some());
        Some(index..first_task.unwrap_or(whole.end))
    }

    /// A whole title wins over one that goes on, such as "Types & Interfaces".
    fn heading(&self, titles: &[&str]) -> Option<usize> {
        let find = |title: &str, may_go_on: bool| {
            (0..self.blocks.len()).find(|&index| self.has_title(index, title, may_go_on))
        };
        titles.iter().find_map(|title| find(title, false).or_else(|| find(title, true)))
    }

    /// The document's own title never counts as one that goes on.
    pub(crate) fn has_title(&self, index: usize, title: &str, may_go_on: bool) -> bool {
        let block = &self.blocks[index];
        let is_document_title = index == 0 && block.level() == Some(1);
        let fits = |rest: &str| rest.is_empty() || (may_go_on && !is_document_title);
        block.title().is_some_and(|text| after_words(&text, title).is_some_and(fits))
    }

    /// The first block after `index` that is a heading of the same rank or higher.
    /// Any heading ends what does not start with one.
    pub(crate) fn end_of_section(&self, index: usize) -> usize {
        let rank = self.blocks[index].level().unwrap_or(usize::MAX);
        let ends = |&later: &usize| self.blocks[later].level().is_some_and(|level| level <= rank);
        (index + 1..self.blocks.len()).find(ends).unwrap_or(self.blocks.len())
    }

    /// Where a block starts. Past the last one, that is the end of the text.
    pub(crate) fn offset(&self, index: usize) -> usize {
        self.blocks.get(index).map_or(self.source.len(), |block| block.start)
    }

    /// The source as written, without a rule at its end.
    pub(crate) fn slice(&self, start: usize, end: usize) -> &str {
        &self.source[self.span(start, end)]
    }

    /// Where [`Self::slice`] lies.
    pub(crate) fn span(&self, start: usize, end: usize) -> Range<usize> {
        let Some(whole) = self.source.get(start..end) else { return 0..0 };
        let (start, text) = (end - whole.trim_start().len(), whole.trim());
        start..start + text.strip_suffix("\n\n---").unwrap_or(text).len()
    }

    /// Counts from 1.
    pub(crate) fn line(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }

    /// Each line of the source, with where it starts.
    pub(crate) fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        self.line_starts.iter().copied().zip(self.source.lines())
    }

    pub(crate) fn last_line(&self) -> usize {
        self.source.lines().count().max(1)
    }
}

/// The first `Label: value` among `blocks`, with the lines that the value wraps onto. If the value
/// is a list below the label, its items are joined with commas.
pub(crate) fn field<'a>(blocks: &'a [Block], labels: &[&str]) -> Option<(&'a Block, String)> {
    blocks.iter().enumerate().find_map(|(index, block)| {
        let mut lines = block.text.lines();
        let first = lines.find_map(|line| labels.iter().find_map(|label| labelled(line, label)))?;
        let wrapped = lines.take_while(|line| !starts_with_label(line));
        let value = one_line(&[first].into_iter().chain(wrapped).collect::<Vec<_>>().join(" "));
        if !value.is_empty() {
            return Some((block, value));
        }
        let depth = block.depth + usize::from(block.kind != Kind::Paragraph);
        let below = blocks[index + 1..]
            .iter()
            .take_while(|item| item.depth >= depth && item.is_item() && item.mark.is_none());
        Some((block, below.map(|item| one_line(&item.text)).collect::<Vec<_>>().join(", ")))
    })
}

fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    // A bullet that is indented too far for its list is text to the parser.
    after(line.trim_start_matches([' ', '-', '*']), label)?.trim_start().strip_prefix(':')
}

pub(crate) fn starts_with_label(line: &str) -> bool {
    let is_words = |label: &str| label.chars().all(|c| c.is_alphabetic() || " -*".contains(c));
    line.split_once(':').is_some_and(|(label, _)| label.len() <= 20 && is_words(label))
}

fn blocks(source: &str) -> Vec<Block> {
    let (source, mut reader) = (for_parser(source), Reader::default());
    for (event, range) in Parser::new_ext(&source, Options::ENABLE_TASKLISTS).into_offset_iter() {
        match event {
            Event::Start(tag) => reader.start(tag, range),
            Event::End(tag) => reader.end(tag),
            Event::Text(text) | Event::InlineHtml(text) => reader.write(&text, range),
            Event::Code(code) => reader.write(&format!("`{code}`"), range),
            Event::SoftBreak | Event::HardBreak => reader.write("\n", range),
            Event::TaskListMarker(is_ticked) => reader.tick(is_ticked),
            _ => {}
        }
    }
    reader.blocks.iter_mut().for_each(Block::take_box_from_text);
    reader.blocks
}

/// `source` without its front matter and inner fences, and with all else at the same offset.
fn for_parser(source: &str) -> String {
    let mut text = source.to_owned();
    for fence in fences::inner(source).unwrap_or_default() {
        text.replace_range(fence..=fence, "'");
    }
    if let Some(end) = end_of_front_matter(source) {
        text.replace_range(..end, &"\n".repeat(end));
    }
    text
}

/// The parser's own option would also hide whatever stands between two rules further down.
fn end_of_front_matter(source: &str) -> Option<usize> {
    let rest = source.strip_prefix("---\n")?;
    let (key, _) = rest.trim_start().split_once(':')?;
    let is_key = key.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
    let ends = ["\n---", "\n..."].into_iter().filter_map(|end| Some(rest.find(end)? + end.len()));
    ends.min().filter(|_| is_key).map(|end| source.len() - rest.len() + end)
}

#[derive(Default)]
struct Reader {
    blocks: Vec<Block>,
    /// For each list around the current place, whether it is ordered.
    lists: Vec<bool>,
    depth: usize,
    quotes: usize,
    is_in_code: bool,
    /// Whether text still belongs to the last block.
    is_open: bool,
}

impl Reader {
    fn start(&mut self, tag: Tag<'_>, range: Range<usize>) {
        match tag {
            Tag::Heading { level, .. } => self.open(Kind::Heading(level as usize), range),
            Tag::Paragraph if !self.is_open => self.open(Kind::Paragraph, range),
            Tag::List(first_number) => self.lists.push(first_number.is_some()),
            Tag::Item => {
                let is_ordered = self.lists.last() == Some(&true);
                self.open(Kind::Item { is_ordered }, range);
                self.depth += 1;
            }
            Tag::BlockQuote(_) => {
                (self.depth, self.quotes, self.is_open) = (self.depth + 1, self.quotes + 1, false);
            }
            Tag::CodeBlock(_) => self.is_in_code = true,
            Tag::Link { dest_url, .. } => {
                if let Some(last) = self.blocks.last_mut().filter(|_| self.is_open) {
                    last.links.push((last.text.len(), dest_url.to_string()));
                }
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        match tag {
            TagEnd::List(_) => _ = self.lists.pop(),
            TagEnd::Item => self.depth -= 1,
            TagEnd::BlockQuote(_) => (self.depth, self.quotes) = (self.depth - 1, self.quotes - 1),
            TagEnd::CodeBlock => self.is_in_code = false,
            TagEnd::Paragraph | TagEnd::Heading(_) => {}
            _ => return,
        }
        self.is_open = false;
    }

    fn open(&mut self, kind: Kind, Range { start, end }: Range<usize>) {
        let (depth, text, links) = (self.depth, String::new(), Vec::new());
        let is_quoted = self.quotes > 0;
        self.blocks.push(Block { kind, depth, is_quoted, mark: None, start, end, text, links });
        self.is_open = true;
    }

    fn write(&mut self, text: &str, range: Range<usize>) {
        if self.is_in_code {
            return;
        }
        if !self.is_open {
            self.open(Kind::Paragraph, range);
        }
        if let Some(last) = self.blocks.last_mut() {
            last.text.push_str(text);
        }
    }

    fn tick(&mut self, is_ticked: bool) {
        if let Some(item) = self.blocks.last_mut().filter(|block| block.is_item()) {
            item.mark = Some(if is_ticked { Mark::Ticked } else { Mark::Open });
        }
    }
}
