//! Listing folders. What a plugin may not read is left out, and no link to a folder is followed.
//!
//! Nothing else is left out in silence: a listing is whole, names its gaps, or is an error.

use std::io::{self, ErrorKind};
use std::path::Path;

use cap_std::fs::FileType;

use super::guard::{Refusal, Target, View};
use super::{Entry, Metadata};
use crate::capability::Problem;
use crate::ids::ErrorCode;
use crate::{paths, text};

/// The host holds a glob's answer in its own memory, outside the guest's limit.
const MAX_MATCHES: usize = 1_000_000;

#[derive(Debug, Default)]
pub struct Listing {
    pub entries: Vec<Entry>,
    /// What could not be listed, and why.
    pub gaps: Vec<String>,
}

impl View {
    pub fn list_dir(&self, path: &str) -> Result<Listing, Refusal> {
        let mut gaps = Vec::new();
        let children =
            self.readable(path).and_then(|it| self.children(&it, path, |_| true, &mut gaps));
        let children = children.map_err(|refusal| refusal.of_reading(path))?;
        Ok(Listing { entries: children.into_iter().map(|(entry, _)| entry).collect(), gaps })
    }

    pub fn glob(&self, pattern: &str) -> Result<Listing, Refusal> {
        let (base, Some(below)) = paths::split_glob(pattern) else {
            let entry = |found: Metadata| Entry { path: pattern.to_owned(), is_dir: found.is_dir };
            let entries = Vec::from_iter(self.stat(pattern)?.map(entry));
            return Ok(Listing { entries, gaps: Vec::new() });
        };
        let matcher = paths::compile_glob(below).map_err(|error| {
            Refusal::Problem(Problem::invalid(format!(
                "{} is not a glob: {error}",
                text::clip(pattern, 200)
            )))
        })?;
        let max_depth = if below.contains("**") { usize::MAX } else { below.split('/').count() };
        let prefix = join(base, "").len();

        let (mut found, mut gaps) = (Vec::new(), Vec::new());
        let mut folders = match self.readable(base) {
            Err(Refusal::Io(error)) if paths::is_missing(&error) => Vec::new(),
            target => vec![(target?, base.to_owned(), 1)],
        };
        while let Some((folder, name, depth)) = folders.pop() {
            let children = match self.children(&folder, &name, |_| true, &mut gaps) {
                Err(Refusal::Io(error)) if paths::is_missing(&error) => continue,
                Err(Refusal::Io(error))
                    if depth > 1 && error.kind() == ErrorKind::PermissionDenied =>
                {
                    gaps.push(format!("a folder was not searched: {name}: {error}"));
                    continue;
                }
                children => children.map_err(|refusal| refusal.of_reading(pattern))?,
            };
            for (entry, target) in children {
                if entry.is_dir && depth < max_depth {
                    folders.push((target, entry.path.clone(), depth + 1));
                }
                found.extend(matcher.is_match(&entry.path[prefix..]).then_some(entry));
            }
            if found.len() > MAX_MATCHES {
                return Err(Refusal::Problem(Problem::new(
                    ErrorCode::Limit,
                    format!("{pattern} matches more than {MAX_MATCHES} paths"),
                )));
            }
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Listing { entries: found, gaps })
    }

    /// What `folder`, which the plugin calls `name`, holds. Checking grants is the slow part, so
    /// `wants_file` can turn down a file by its name before that.
    pub(super) fn children(
        &self,
        folder: &Target,
        name: &str,
        wants_file: impl Fn(&str) -> bool,
        gaps: &mut Vec<String>,
    ) -> Result<Vec<(Entry, Target)>, Refusal> {
        let (anchor, inside) = folder.open_anchor()?;
        let mut children = Vec::new();
        for child in anchor.read_dir(inside)? {
            let child = child?;
            let (file_name, kind) = (child.file_name(), child.file_type()?);
            if kind.is_file() && file_name.to_str().is_some_and(|it| !wants_file(it)) {
                continue;
            }
            let path = join(name, &file_name.to_string_lossy());
            // A plugin could not ask for it.
            if file_name.to_str().is_none() {
                gaps.push(format!("{path} was left out, since its name is not UTF-8"));
                continue;
            }
            match self.child(&folder.path.join(file_name), &path, kind) {
                Ok(target) => {
                    children.extend(target.map(|it| (Entry { path, is_dir: kind.is_dir() }, it)))
                }
                Err(Refusal::Denied(_)) => {}
                Err(Refusal::Io(error)) if leads_nowhere(&error) => {}
                Err(Refusal::Io(error)) if error.kind() == ErrorKind::PermissionDenied => {
                    gaps.push(format!("a link was not followed: {path}: {error}"));
                }
                Err(refusal) => return Err(refusal),
            }
        }
        children.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        Ok(children)
    }

    /// `None` for what is never listed, such as a pipe or a link to a folder.
    fn child(&self, real: &Path, path: &str, kind: FileType) -> Result<Option<Target>, Refusal> {
        if kind.is_symlink() {
            let is_file = self.stat(path)?.is_some_and(|found| !found.is_dir);
            return is_file.then(|| self.readable(path)).transpose();
        }
        let is_listed = kind.is_file() || (kind.is_dir() && !self.hides_run(real, real));
        is_listed.then(|| self.may_read(real.to_owned())).transpose()
    }
}

fn leads_nowhere(error: &io::Error) -> bool {
    paths::is_missing(error) || error.raw_os_error() == Some(libc::ELOOP)
}

fn join(folder: &str, name: &str) -> String {
    match folder.trim_start_matches("./") {
        "" | "." => name.to_owned(),
        folder => format!("{}/{name}", folder.trim_end_matches('/')),
    }
}
