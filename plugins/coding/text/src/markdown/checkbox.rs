//! Boxes such as `[ ]`, `[x]` and `[-]`.

/// What a box holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Open,
    Ticked,
    /// Such as `-`, which is "in progress" to some tools and "cancelled" to others.
    Unclear,
}

/// The box that `text` starts with, and what follows it.
pub fn split(text: &str) -> Option<(Mark, &str)> {
    if let Some(rest) = text.strip_prefix(['☐', '⬜']) {
        return Some((Mark::Open, rest));
    }
    if let Some(rest) = text.strip_prefix(['☑', '☒']) {
        return Some((Mark::Ticked, rest));
    }
    let (inside, rest) = text.strip_prefix('[')?.split_once(']')?;
    let stands_alone = rest.starts_with(char::is_whitespace);
    let mark = match inside.trim() {
        _ if rest.starts_with('(') => return None,
        "" if stands_alone || !inside.is_empty() => Mark::Open,
        "x" | "X" | "✓" | "✔" | "✔\u{fe0f}" | "✅" => Mark::Ticked,
        "-" | "~" | "/" | ">" | "<" | "?" | "!" | "*" | "." | "_" | "+" | "=" if stands_alone => {
            Mark::Unclear
        }
        _ => return None,
    };
    Some((mark, rest))
}

/// The box of a line of source: what comes before it, its mark, and what follows it.
pub fn in_line(line: &str) -> Option<(&str, Mark, &str)> {
    let is_markup = |c: char| c.is_whitespace() || c.is_ascii_digit() || ">-*+•#.)|".contains(c);
    let content = line.trim_start_matches(is_markup);
    let (mark, rest) = split(content)?;
    Some((&line[..line.len() - content.len()], mark, rest))
}
