//! The text that the coding workflows read and write: plans, agents' replies and the baton.
//!
//! Nothing here reaches the host, so all of it can be tested and fuzzed natively.

pub mod baton;
pub mod handover;
pub mod invariants;
pub mod markdown;
pub mod plan;
pub mod reply;
pub mod scopes;
pub mod task;

/// At most `limit` bytes from the start of `text`, and a mark if there was more.
pub fn clip(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{} [cut]", &text[..text.floor_char_boundary(limit)])
}

/// `text` with each run of white space, line breaks included, as one space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Whether `text` is one of the ways that people and models write "nothing".
pub fn means_none(text: &str) -> bool {
    let word = text.trim_matches(|c: char| !c.is_alphanumeric());
    ["", "none", "n/a", "nothing"].iter().any(|none| word.eq_ignore_ascii_case(none))
}

/// What follows `prefix` at the start of `text`, in any letter case.
fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix).then_some(rest)
}

/// Like [`after`], where `words` must end at the end of a word.
fn after_words<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    after(text, words).filter(|rest| !rest.starts_with(char::is_alphanumeric))
}
