//! Finding files to search, for the `glob` and `grep` skills and the agent's tools of those names.

mod gitignore;
mod pattern;
mod walk;

pub use pattern::{OneOrMany, Patterns};
pub use walk::Walk;

/// A file's text without a byte order mark, or `None` if it is binary.
pub fn text_of(content: &[u8]) -> Option<String> {
    let text = content.strip_prefix("\u{feff}".as_bytes()).unwrap_or(content);
    (!text.contains(&0)).then(|| String::from_utf8_lossy(text).into_owned())
}
