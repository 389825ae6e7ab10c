//! What an isolated instance changed in its copy.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::ids::ObjectId;

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub landed: bool,
    /// Lines, in all files.
    pub added: u64,
    pub removed: u64,
    pub files: Vec<ChangedFile>,
    /// Oldest first.
    pub commits: Vec<Commit>,
    /// From the workspace. Absent if no file has changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch_path: Option<PathBuf>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedFile {
    /// From the top of the work tree.
    pub path: String,
    /// Lines. A binary file has none.
    pub added: u64,
    pub removed: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    /// In the copy, and so in the instance's output.
    pub id: ObjectId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub landed_id: Option<ObjectId>,
    pub subject: String,
}

impl Changes {
    pub fn is_empty(&self) -> bool {
        self.files.is_empty() && self.commits.is_empty()
    }
}
