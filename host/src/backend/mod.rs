//! The models and agent programs behind tiers.
//!
//! This module knows vendors' protocols and nothing of plans, grants or the journal. Keys stay
//! here: no value that it returns holds one, except for [`Models::key_variables`] and the
//! environment of an agent program.

mod api;
mod config;
mod failure;
mod mcp;
mod models;
mod program;
mod quota;
mod reply_format;
mod thinking;
mod trial;
mod usage;

pub use api::{Api, Conversation, Listener, Misuse, ToolSpec, Turn, UserTurn};
pub use config::{Backend, ModelConfig};
pub use failure::{Failure, FailureKind};
pub use mcp::{McpAccess, McpServer, McpTransport};
pub use models::{Description, Kind, Models, Tier};
pub use program::{Access, Action, Job, Outcome, Program, Surroundings};
pub use reply_format::ReplyFormat;
pub use usage::Usage;

use serde_json::Value;

/// The elements of what should be an array. Vendors' JSON is read leniently, as it grows.
fn elements(array: &Value) -> &[Value] {
    array.as_array().map_or(&[], Vec::as_slice)
}

/// A token count, which vendors leave out or set to null when it is 0.
fn count(number: &Value) -> u64 {
    number.as_u64().unwrap_or(0)
}
