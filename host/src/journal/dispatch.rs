//! How the journal names work that is with a worker.

use serde::{Deserialize, Serialize};

use crate::backend::Usage;
use crate::digest::Digest;

/// All that a later launch needs to find it again.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dispatched {
    /// The line that owns its effects.
    pub owner: u64,
    /// Tells its request from the owner's others.
    pub request: Digest,
    pub label: String,
    /// Names the run's objects in the store.
    pub run: Digest,
    pub id: Digest,
    /// Of the object that says what to do.
    pub object: Digest,
    /// What it may spend, if the run has a budget.
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    pub share: Usage,
}
