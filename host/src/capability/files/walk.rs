//! Listing folders. What a plugin may not read is left out, and no link to a folder is followed.

use std::path::Path;

use super::guard::{Refusal, Target, View};
use super::{Entry, Metadata};
use crate::capability::Problem;
use crate::{paths, text};

/// The host holds a glob's answer in its own memory, outside the guest's limit.
const MAX_MATCHES: usize = 1_000_000;

impl View {
    pub fn list_dir(&self, path: &str) -> Result<Vec<Entry>, Refusal> {
        let children = self.children(&self.readable(path)?, path)?;
        Ok(children.into_iter().map(|(entry, _)| entry).collect())
    }

    pub fn glob(&self, pattern: &str) -> Result<Vec<Entry>, Refusal> {
        let (base, Some(below)) = paths::split_glob(pattern) else {
            let entry = |found: Metadata| Entry { path: pattern.to_owned(), is_dir: found.is_dir };
            return Ok(Vec::from_iter(self.stat(pattern)?.map(entry)));
        };
        let matcher = paths::compile_glob(below).map_err(|error| {
            Refusal::Problem(Problem::invalid(format!(
                "{} is not a glob: {error}",
                text::clip(pattern, 200)
            )))
        })?;
        let max_depth = if below.contains("**") { usize::MAX } else { below.split('/').count() };
        let prefix = join(base, "").len();

        let mut found = Vec::new();
        let mut folders = match self.readable(base) {
            Err(Refusal::Io(error)) if paths::is_missing(&error) => Vec::new(),
            target => vec![(target?, base.to_owned(), 1)],
        };
        while let Some((folder, name, depth)) = folders.pop() {
            // A folder that has gone, or that the user cannot read, has no matches.
            for (entry, target) in self.children(&folder, &name).unwrap_or_default() {
                if entry.is_dir && depth < max_depth {
                    folders.push((target, entry.path.clone(), depth + 1));
                }
                found.extend(matcher.is_match(&entry.path[prefix..]).then_some(entry));
            }
            if found.len() > MAX_MATCHES {
                return Err(Refusal::Problem(Problem::new(
                    "limit",
                    format!("{pattern} matches more than {MAX_MATCHES} paths"),
                )));
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(found)
    }

    /// What `folder`, which the plugin calls `name`, holds.
    fn children(&self, folder: &Target, name: &str) -> Result<Vec<(Entry, Target)>, Refusal> {
        let (anchor, inside) = folder.open_anchor()?;
        let mut children = Vec::new();
        for child in anchor.read_dir(inside)? {
            let child = child?;
            // A plugin could not ask for a name that is not UTF-8.
            let (Ok(file_name), Ok(kind)) = (child.file_name().into_string(), child.file_type())
            else {
                continue;
            };
            children.extend(self.child(
                &folder.path.join(&file_name),
                join(name, &file_name),
                kind,
            ));
        }
        children.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        Ok(children)
    }

    fn child(
        &self,
        real: &Path,
        path: String,
        kind: cap_std::fs::FileType,
    ) -> Option<(Entry, Target)> {
        let target = if kind.is_symlink() {
            self.stat(&path)
                .ok()?
                .filter(|found| !found.is_dir)
                .and_then(|_| self.readable(&path).ok())
        } else {
            let is_listed = kind.is_file() || (kind.is_dir() && !self.hides_run(real, real));
            is_listed.then(|| self.may_read(real.to_owned()).ok())?
        };
        Some((Entry { path, is_dir: kind.is_dir() }, target?))
    }
}

fn join(folder: &str, name: &str) -> String {
    match folder.trim_start_matches("./") {
        "" | "." => name.to_owned(),
        folder => format!("{}/{name}", folder.trim_end_matches('/')),
    }
}
