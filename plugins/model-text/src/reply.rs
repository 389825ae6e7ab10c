//! Which lines of a reply are the model's own.
//!
//! This is not CommonMark, which would take the line after a block quote into the quote, and would
//! not count indented code that has no blank line above it.

use planbox_sdk::text::unfenced;

/// The indentation that makes a line code.
const CODE_INDENT: usize = 4;

/// A reply, line by line.
#[derive(Debug)]
pub struct Reply<'a> {
    /// Without a byte order mark, or a fence around all of it.
    pub text: &'a str,
    /// Every line of `text`.
    pub lines: Vec<Line<'a>>,
}

/// One line of a [`Reply`].
#[derive(Debug, Clone, Copy)]
pub struct Line<'a> {
    /// Where it starts in the reply's text.
    pub start: usize,
    /// With its line end.
    pub text: &'a str,
    /// Whose words it starts with. Inline code within one line is left to the caller.
    pub voice: Voice,
}

/// Whose words a line holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    /// The model's.
    Own,
    /// Those of a fence, a block quote or indented code.
    Quoted,
    /// In a fence that is never closed, or at the end of inline code from an earlier line. Such a
    /// line may count against the work, but never for it.
    Unclear,
}

impl<'a> Reply<'a> {
    /// Any text is a reply.
    pub fn new(text: &'a str) -> Self {
        let text = text.trim_start_matches('\u{feff}');
        let text = unfenced(text).unwrap_or(text);
        let mut lines: Vec<Line<'_>> = Vec::new();
        let (mut start, mut is_in_span) = (0, false);
        // The outermost open fence, and the index of its first line.
        let mut open: Option<(Fence, usize)> = None;
        for line in text.split_inclusive('\n') {
            let voice = if let Some((fence, _)) = &mut open {
                if fence.ends_with(line) {
                    open = None;
                }
                Voice::Quoted
            } else if let Some(fence) = Fence::opened_by(line) {
                open = Some((fence, lines.len()));
                Voice::Quoted
            } else if indent(line) >= CODE_INDENT || line.trim_start().starts_with('>') {
                Voice::Quoted
            } else if is_in_span && has_odd_backticks(line) {
                Voice::Unclear
            } else {
                Voice::Own
            };
            let is_prose = voice != Voice::Quoted && !line.trim().is_empty();
            is_in_span = is_prose && is_in_span != has_odd_backticks(line);
            lines.push(Line { start, text: line, voice });
            start += line.len();
        }
        if let Some((_, first)) = open {
            lines[first..].iter_mut().for_each(|line| line.voice = Voice::Unclear);
        }
        Self { text, lines }
    }

    /// The lines that are not known to be quoted.
    pub fn unquoted(&self) -> impl DoubleEndedIterator<Item = &Line<'a>> {
        self.lines.iter().filter(|line| line.voice != Voice::Quoted)
    }

    /// The line that holds the byte at `offset` of the text.
    pub fn line_at(&self, offset: usize) -> Option<&Line<'a>> {
        self.lines[..self.lines.partition_point(|line| line.start <= offset)].last()
    }

    /// Whether the byte at `offset` of the text is the model's own, and not in inline code.
    pub fn is_own(&self, offset: usize) -> bool {
        self.line_at(offset).is_some_and(|line| {
            line.voice == Voice::Own && !has_odd_backticks(&self.text[line.start..offset])
        })
    }
}

struct Fence {
    mark: char,
    length: usize,
    indent: usize,
    /// Models put one fence inside another without making the outer one longer.
    depth: usize,
}

impl Fence {
    fn opened_by(line: &str) -> Option<Self> {
        let is_list_marker = |c: char| c.is_ascii_digit() || " \t-*+.)".contains(c);
        let rest = line.trim_start_matches(is_list_marker);
        let mark = rest.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
        let language = rest.trim_start_matches(mark);
        let length = rest.len() - language.len();
        let indent = indent(line).max(line.len() - rest.len());
        (length >= 3 && !language.contains(mark)).then_some(Self { mark, length, indent, depth: 1 })
    }

    /// Takes the next line, and says whether it is the last.
    fn ends_with(&mut self, line: &str) -> bool {
        let language = line.trim().trim_start_matches(self.mark);
        let length = line.trim().len() - language.len();
        if length >= self.length && indent(line) < self.indent + CODE_INDENT {
            if language.is_empty() {
                self.depth -= 1;
            } else if !language.contains(self.mark) {
                self.depth += 1;
            }
        }
        self.depth == 0
    }
}

fn indent(line: &str) -> usize {
    let width = |c| match c {
        ' ' => Some(1),
        '\t' => Some(CODE_INDENT),
        _ => None,
    };
    line.chars().map_while(width).sum()
}

fn has_odd_backticks(text: &str) -> bool {
    text.matches('`').count() % 2 == 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_has_a_voice() {
        for (text, voices) in [
            ("a\n```yaml\nb\n```\nc", "oqqqo"),
            ("a\r\n~~~\r\n```\r\n~~~~\r\nc", "oqqqo"),
            ("1. ```\n   b\n   ```\nc", "qqqo"),
            ("a\n````\n```\nb\n```\n````", "oqqqqq"),
            ("a\n```md\n```sh\nb\n```\nc\n```\nd", "oqqqqqqo"),
            ("a\n```\n    ```\nb\n```", "oqqqq"),
            ("a\n    b\n\tc\n  d\n > e\nf", "oqqoqo"),
            ("```a```\nb", "oo"),
            ("a\n```\nb", "o??"),
            ("a `b\nc` d\ne", "o?o"),
            ("a ` b\nc `d`\n\ne `", "oooo"),
            ("\u{feff}```\na\n    b\n```\n", "oq"),
        ] {
            let letter = |line: &Line<'_>| match line.voice {
                Voice::Own => 'o',
                Voice::Quoted => 'q',
                Voice::Unclear => '?',
            };
            assert_eq!(
                String::from_iter(Reply::new(text).lines.iter().map(letter)),
                voices,
                "{text}"
            );
        }
    }
}
