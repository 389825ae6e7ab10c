//! Splits reStructuredText into directives. Parsing gives what it could read, and every fault.

use std::collections::HashSet;

use validator_common::excerpt;

pub struct Directive<'a> {
    pub line: usize,
    pub name: &'a str,
    pub title: &'a str,
    pub options: Vec<DirectiveOption<'a>>,
    /// Without its indent.
    pub body: String,
    /// The whole block, starting at the margin.
    pub raw: String,
}

pub struct DirectiveOption<'a> {
    pub line: usize,
    pub name: &'a str,
    pub value: String,
}

pub struct Fault {
    pub line: usize,
    pub message: String,
}

impl Directive<'_> {
    pub fn option(&self, name: &str) -> Option<&DirectiveOption<'_>> {
        self.options.iter().find(|option| option.name == name)
    }
}

impl Fault {
    pub fn new(line: usize, message: impl Into<String>) -> Self {
        Self { line, message: message.into() }
    }
}

#[derive(Clone, Copy)]
struct Line<'a> {
    number: usize,
    /// Without trailing space, so a blank line is empty.
    text: &'a str,
}

impl<'a> Line<'a> {
    fn is_blank(&self) -> bool {
        self.text.is_empty()
    }

    fn indent(&self) -> &'a str {
        &self.text[..self.text.len() - self.text.trim_start_matches([' ', '\t']).len()]
    }

    /// The name and title of `.. name:: title`.
    fn header(&self) -> Option<(&'a str, &'a str)> {
        name_and_value(self.text.strip_prefix(".. ")?.trim_start(), "::")
    }

    /// The name and value of `:name: value`.
    fn option(&self) -> Option<(&'a str, &'a str)> {
        name_and_value(self.text.strip_prefix(':')?, ":")
    }

    fn fault(&self, problem: &str) -> Fault {
        Fault::new(self.number, format!("{} {problem}", excerpt(self.text)))
    }
}

fn name_and_value<'a>(text: &'a str, mark: &str) -> Option<(&'a str, &'a str)> {
    let (name, value) = text.split_once([' ', '\t']).unwrap_or((text, ""));
    let name = name.strip_suffix(mark)?;
    let is_name = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || "_-.+:".contains(c));
    is_name.then(|| (name, value.trim_start()))
}

pub fn directives(text: &str) -> (Vec<Directive<'_>>, Vec<Fault>) {
    let mut faults = Vec::new();
    let lines: Vec<_> = (1..)
        .zip(text.lines())
        .map(|(number, text)| Line { number, text: text.trim_end() })
        .collect();
    let lines = dedent(trim_blank(&lines), &mut faults);
    let blocks = lines.chunk_by(|_, next| next.is_blank() || !next.indent().is_empty());

    let mut directives = Vec::new();
    let mut in_prose = false;
    for block in blocks {
        let directive = directive(block, &mut faults);
        // One fault for a run of prose, however long it is.
        if directive.is_none() && !in_prose {
            faults.push(block[0].fault(
                "is outside any directive; give only `.. name:: title` blocks, each with its \
                 options and body indented",
            ));
        }
        in_prose = directive.is_none();
        directives.extend(directive);
    }
    (directives, faults)
}

fn directive<'a>(block: &[Line<'a>], faults: &mut Vec<Fault>) -> Option<Directive<'a>> {
    let (first, rest) = trim_blank(block).split_first()?;
    let (name, title) = first.header()?;
    let content = dedent(rest, faults);
    let (options, body) =
        content.split_at(content.iter().position(Line::is_blank).unwrap_or(content.len()));
    let body = trim_blank(body);
    if let Some(late) = body.first().filter(|line| options.is_empty() && line.option().is_some()) {
        faults.push(late.fault("must follow the directive's first line with no blank line"));
    }
    let directive = Directive {
        line: first.number,
        name,
        title,
        options: read_options(options, faults),
        body: join(&unindent_together(body)),
        raw: join(trim_blank(block)) + "\n",
    };
    // A diagram has no title, but sphinx-needs refuses a need without one.
    let has = |option| directive.option(option).is_some();
    if title.is_empty() && has("id") && !has("title_from_content") {
        faults.push(first.fault("needs a title after `::`"));
    }
    Some(directive)
}

fn read_options<'a>(lines: &[Line<'a>], faults: &mut Vec<Fault>) -> Vec<DirectiveOption<'a>> {
    let mut options = Vec::new();
    let mut seen = HashSet::new();
    for lines in lines.chunk_by(|_, next| !next.indent().is_empty()) {
        let (first, continued) = (&lines[0], &lines[1..]);
        let Some((name, value)) = first.option() else {
            faults.push(first.fault(
                "is not an option; write `:name: value`, and put a blank line before the body",
            ));
            continue;
        };
        if !seen.insert(name) {
            faults.push(first.fault("repeats an option"));
        }
        let mut value = value.to_owned();
        for line in continued {
            let line = Line { text: line.text.trim_start(), ..*line };
            if line.option().is_some() {
                faults.push(line.fault("must be indented like the option before it"));
            }
            value.extend([" ", line.text]);
        }
        options.push(DirectiveOption { line: first.number, name, value: value.trim().to_owned() });
    }
    options
}

/// Removes the indent of the first line that has text from all of them. Where a line does not
/// share it, that is a fault, and the line is read as if it did.
fn dedent<'a>(lines: &[Line<'a>], faults: &mut Vec<Fault>) -> Vec<Line<'a>> {
    let Some(first) = lines.iter().find(|line| !line.is_blank()) else { return Vec::new() };
    let dedent = |line: &Line<'a>| {
        let text = line.text.strip_prefix(first.indent()).unwrap_or_else(|| {
            if !line.is_blank() {
                faults.push(line.fault(&format!("must be indented like line {}", first.number)));
            }
            line.text.trim_start()
        });
        Line { text, ..*line }
    };
    lines.iter().map(dedent).collect()
}

/// Removes as much indent as all lines with text have.
fn unindent_together<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    let indents = lines.iter().filter(|line| !line.is_blank()).map(|line| line.indent().len());
    let width = indents.min().unwrap_or(0);
    lines.iter().map(|line| Line { text: line.text.get(width..).unwrap_or(""), ..*line }).collect()
}

fn trim_blank<'l, 'a>(lines: &'l [Line<'a>]) -> &'l [Line<'a>] {
    let end = lines.iter().rposition(|line| !line.is_blank()).map_or(0, |last| last + 1);
    &lines[lines.iter().position(|line| !line.is_blank()).unwrap_or(0)..end]
}

fn join(lines: &[Line<'_>]) -> String {
    lines.iter().map(|line| line.text).collect::<Vec<_>>().join("\n")
}
