//! What is known of a plugin without running it: where it is, its manifest and its version.

pub mod binary;
mod catalog;
pub mod manifest;
mod schema;
pub mod skill_md;
pub mod stale;
mod version;

use std::path::PathBuf;

pub use catalog::{Catalog, Code, DEFAULT_COMPONENT, FOLDERS, Offer, Package, read_component};
pub use manifest::{Entry, Role};
pub use schema::InputSchema;
pub use version::{Version, described};

use crate::config::Limits;
use crate::digest::Digest;

/// The skill that runs any `SKILL.md`.
pub const PROMPT_RUNNER: &str = "prompt-skill";
/// The skill that makes an agent of a model API.
pub const AGENT_LOOP: &str = "agent-loop";

/// One name in one role.
pub struct Plugin {
    pub role: Role,
    pub name: String,
    pub entry: Entry,
    pub home: Option<PathBuf>,
    /// Of its component, and of its manifest or `SKILL.md` where that is a file of its own.
    pub digest: Digest,
    pub version: Version,
    pub limits: Limits,
    pub input_schema: Option<InputSchema>,
}
