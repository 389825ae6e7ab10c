//! Code fences within code fences.
//!
//! To CommonMark, the first inner block of a quoted Markdown file ends the quote, and the file's
//! later headings are the document's own. Writers mean the fences to pair up like brackets.

/// Where each fence within another starts. Fails with a fence that nothing closes.
pub fn inner(source: &str) -> Result<Vec<usize>, usize> {
    pair(source, true).or_else(|_| pair(source, false))
}

struct Fence<'a> {
    start: usize,
    /// Its backticks or tildes.
    marks: &'a str,
    language: &'a str,
}

impl<'a> Fence<'a> {
    fn of(line: &'a str, offset: usize) -> Option<Self> {
        let is_markup = |c: char| c.is_whitespace() || c.is_ascii_digit() || ">-*+.)".contains(c);
        let text = line.trim_start_matches(is_markup);
        let mark = text.chars().next().filter(|c| matches!(c, '`' | '~'))?;
        let (marks, info) = text.split_at(text.len() - text.trim_start_matches(mark).len());
        let start = offset + line.len() - text.len();
        (marks.len() >= 3 && !info.contains(mark)).then(|| Self {
            start,
            marks,
            language: info.trim(),
        })
    }

    fn quotes_markdown(&self) -> bool {
        ["", "md", "markdown"].iter().any(|name| self.language.eq_ignore_ascii_case(name))
    }
}

/// With `by_layout`, a fence with no language opens a block in quoted Markdown if it stands where
/// one would: after a blank line or an introduction, and right above some text.
fn pair(source: &str, by_layout: bool) -> Result<Vec<usize>, usize> {
    let (mut inner, mut outer, mut depth) = (Vec::new(), None::<Fence<'_>>, 0);
    let mut end = 0;
    for line in source.split_inclusive('\n') {
        let start = end;
        end += line.len();
        let Some(fence) = Fence::of(line, start) else { continue };
        let Some(open) = &outer else {
            outer = Some(fence);
            continue;
        };
        // Within code, a fence after `+` or `-` is a line of a diff.
        let is_indented = source[start..fence.start].chars().all(|c| c.is_whitespace() || c == '>');
        if !is_indented || !fence.marks.starts_with(open.marks) {
            continue;
        }
        let above = source[..start].lines().next_back().unwrap_or_default().trim();
        let below = source[end..].lines().next().unwrap_or_default().trim();
        let is_introduced =
            above.is_empty() || (depth == 0 && (above.ends_with(':') || above.starts_with('#')));
        let looks_open = by_layout && open.quotes_markdown() && is_introduced && !below.is_empty();
        if looks_open || !fence.language.is_empty() {
            depth += 1;
        } else if depth > 0 {
            depth -= 1;
        } else {
            outer = None;
            continue;
        }
        inner.push(fence.start);
    }
    outer.map_or(Ok(inner), |open| Err(open.start))
}
