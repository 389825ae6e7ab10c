//! What must hold of each parser, whatever its input. Each function panics where it does not.
//!
//! Property tests call these with seeded cases, and the targets in `fuzz/` with a fuzzer's.

#![allow(clippy::unwrap_used, reason = "a panic is how a broken invariant is reported")]

mod agent_program;
mod flow;
mod journal;
mod plans;
mod requests;
#[cfg(test)]
mod tests;

pub use agent_program::agent_program;
pub use flow::{command, condition};
pub use journal::journal;
pub use plans::{plan, refs};
pub use requests::{front_matter, grant};

/// `text` as Windows saves it, unless it has carriage returns already.
fn with_crlf(text: &str) -> Option<String> {
    (!text.contains('\r')).then(|| text.replace('\n', "\r\n"))
}
