//! What the record already answers, for a resume, for `--reuse` and for a replay.
//!
//! Nothing here runs a plugin. It says which recorded results stand, and why the others do not.

mod compare;
pub mod copy;
pub mod edits;
mod finding;
mod old_outputs;
pub mod recording;
mod recovery;
pub mod replay;
pub mod resume;
pub mod reuse;
mod searches;
pub mod watch;
mod written;

pub use finding::{Finding, FindingKind};
pub use old_outputs::OldOutputs;
pub use recovery::{Present, Recovery};
pub use written::Artefacts;
