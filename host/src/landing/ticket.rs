//! What an instance hands in to land, and what it gets back.

use std::collections::BTreeSet;

use async_trait::async_trait;

use crate::digest::Digest;
use crate::halt::Stop;
use crate::journal::{Changes, InstanceEnded, Member};
use crate::tree::Tree;

pub struct Ticket {
    /// The instance's.
    pub name: String,
    pub changes: Changes,
    /// Its rechecks run here, so that they see what it has written to ignored paths.
    pub copy: Tree,
    pub rechecks: Vec<Box<dyn Recheck>>,
    /// What the journal is to say of it.
    pub member: Member,
}

/// A rule that has passed, and must pass again on merged changes.
#[async_trait]
pub trait Recheck: Send + Sync {
    /// Of a batch's rechecks with one key, only the first runs.
    fn key(&self) -> Digest;

    /// Gives no error if it passes.
    async fn run(&self) -> Result<Vec<String>, Stop>;
}

pub enum Verdict {
    /// With what has landed.
    Landed(Box<InstanceEnded>),
    Conflict(Conflict),
}

#[derive(Debug, Clone)]
pub struct Conflict {
    pub errors: Vec<String>,
    /// All that the instance has changed.
    pub files: BTreeSet<String>,
    pub is_from_recheck: bool,
}

impl Ticket {
    pub fn files(&self) -> BTreeSet<String> {
        self.changes.summary.files.iter().map(|file| file.path.clone()).collect()
    }
}
