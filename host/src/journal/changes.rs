//! How the journal names the files and commits of private copies.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::ids::ObjectId;
use crate::report;
use crate::workspace::CHANGES;

/// A work tree at one moment.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// A tree of all that git does not ignore, byte for byte, with the files of submodules.
    pub files: ObjectId,
    /// Absent where there is no repository, or no commit yet.
    pub head: Option<ObjectId>,
}

/// Two trees that hold only the files that differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    pub before: ObjectId,
    pub after: ObjectId,
}

/// What an instance has done in its copy.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changes {
    pub start: Snapshot,
    pub end: Snapshot,
    pub files: Difference,
    pub summary: report::Changes,
}

/// All that one landing writes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Update {
    pub files: Difference,
    pub index: Difference,
    pub old_head: Option<ObjectId>,
    pub new_head: Option<ObjectId>,
}

/// What landed files hold, by their paths from the project's root. `None` for one that is gone.
pub type LandedFiles = BTreeMap<String, Option<Digest>>;

impl Difference {
    /// From the workspace.
    pub fn patch_path(&self) -> PathBuf {
        kept(&[&self.before, &self.after], "patch")
    }
}

impl Update {
    /// The new head, if it differs from the old.
    pub fn moved_head(&self) -> Option<&ObjectId> {
        self.new_head.as_ref().filter(|_| self.new_head != self.old_head)
    }
}

impl Changes {
    /// From the workspace: the objects that a later launch needs to go on from them.
    pub fn pack_path(&self) -> PathBuf {
        let heads = self.start.head.iter().chain(&self.end.head);
        kept(&Vec::from_iter(heads.chain([&self.files.before, &self.files.after])), "pack")
    }
}

fn kept(ids: &[&ObjectId], extension: &str) -> PathBuf {
    let name = Digest::of_parts(ids.iter().map(|id| id.as_str())).short(16);
    PathBuf::from(format!("{CHANGES}/{name}.{extension}"))
}
