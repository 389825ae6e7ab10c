//! What the built-in validators share: unwrapping an output, reading JSON and YAML strictly,
//! and checking a set of keys.

pub mod data;
mod envelope;
mod keys;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
// The host's reader, so that a validator and a ref never disagree. It lies there because a
// package cannot hold files of another.
#[path = "../../../../host/src/yaml/values.rs"]
#[allow(dead_code, reason = "the host uses the rest")]
mod values;

pub use envelope::{Parsed, judge, unwrapped};
pub use keys::Keys;

/// The start of `text`, in backticks, for quoting in an error.
pub fn excerpt(text: &str) -> String {
    const CHARACTERS: usize = 60;
    let text = text.trim();
    match text.char_indices().nth(CHARACTERS) {
        Some((end, _)) => format!("`{}…`", &text[..end]),
        None => format!("`{text}`"),
    }
}
