//! Keeping the values in secret files out of the record and the display.

use std::path::Path;

use super::View;
use crate::grant::{self, Grant};
use crate::paths;

/// Each value is looked for in all that is recorded.
const MAX_FILES: usize = 100;

impl View {
    /// Hides the secret files that the grants name, which a program may print before any plugin
    /// has read them. What git keeps is too much to look for.
    pub fn hide_granted_secrets(&self) {
        let globs = self.grants.held().flat_map(|grant| match grant {
            Grant::Read(paths) if grant::is_secret(Path::new(paths.text())) => paths.as_globs(),
            _ => Vec::new(),
        });
        let is_gits = |glob: &String| glob.split('/').any(|name| name == ".git");
        let found = globs.filter(|glob| !is_gits(glob)).filter_map(|glob| self.glob(&glob).ok());
        for file in found.flat_map(|it| it.entries).filter(|it| !it.is_dir).take(MAX_FILES) {
            if let Ok(content) = self.read(&file.path) {
                self.hide(&file.path, &content.0);
            }
        }
    }

    pub(super) fn hide(&self, path: &str, content: &[u8]) {
        let name = paths::shorten(Path::new(path), self.host.tree.root()).to_string_lossy();
        self.host.portable.hide_file(&name, content);
    }
}
