//! How private copies of the project are filled.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How private copies of the project are filled.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Isolation {
    /// Globs of ignored paths to copy in, where there is no namespace.
    pub carry: Option<Vec<String>>,
    /// A program and its arguments, run once for each copy.
    pub setup: Option<Vec<String>>,
    /// Globs. `setup` runs again in a copy where one of these files has changed.
    pub setup_files: Option<Vec<String>>,
    /// `false` gives each copy a path of its own, even where it could have the project's.
    pub same_path: Option<bool>,
}

impl Isolation {
    /// These settings, and those of `base` where these say nothing.
    #[must_use]
    pub fn over(self, base: Self) -> Self {
        Self {
            carry: self.carry.or(base.carry),
            setup: self.setup.or(base.setup),
            setup_files: self.setup_files.or(base.setup_files),
            same_path: self.same_path.or(base.same_path),
        }
    }

    /// An empty list turns an earlier file's off.
    pub fn setup(&self) -> Option<&[String]> {
        self.setup.as_deref().filter(|argv| !argv.is_empty())
    }
}
