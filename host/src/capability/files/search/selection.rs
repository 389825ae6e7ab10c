//! Which files under a folder are wanted, and which folders could hold one. It does no I/O.

use std::path::Path;

use super::gitignore::Rules;
use super::patterns::Patterns;
use crate::capability::{Entry, Problem, View};
use crate::paths;

pub const GITIGNORE: &str = ".gitignore";

pub struct Selection {
    include: Patterns,
    exclude: Patterns,
    gitignore: bool,
    /// As the plugin gave it.
    path: String,
    /// The project's root, and the same folder as `path`. Both are absolute and end in `/`.
    root: String,
    base: String,
}

/// A folder that is still to be listed.
pub struct Folder {
    /// In the form that the plugin used, which the answer keeps.
    pub path: String,
    /// Absolute, and ending in `/`.
    absolute: String,
    rules: Rules,
}

pub enum Wanted {
    File,
    Folder(Folder),
}

impl Selection {
    pub fn new(
        view: &View,
        path: &str,
        include: Patterns,
        exclude: &[String],
        gitignore: Option<bool>,
    ) -> Result<Self, Problem> {
        let root = view.host.tree.root();
        Ok(Self {
            include,
            exclude: Patterns::filters(exclude)?,
            gitignore: gitignore.unwrap_or(true),
            path: path.to_owned(),
            root: as_folder(root),
            base: as_folder(&root.join(path)),
        })
    }

    /// The folders from the project's root down to the base's parent, if their rules count.
    pub fn folders_above(&self) -> impl Iterator<Item = &str> {
        let inside = self.base.strip_prefix(&self.root).filter(|_| self.gitignore);
        inside.unwrap_or_default().split_inclusive('/').scan(self.root.len(), |end, name| {
            Some(&self.base[..std::mem::replace(end, *end + name.len())])
        })
    }

    /// The base. `above` has the ignore file, if any, of each of the [`Self::folders_above`].
    pub fn top(&self, above: Vec<Option<Vec<u8>>>) -> Result<Folder, Problem> {
        let mut rules = Rules::default();
        let inner = self.folders_above().skip(1).chain([&*self.base]);
        for ((folder, inner), content) in self.folders_above().zip(inner).zip(above) {
            content.map_or(Ok(()), |content| rules.add(folder, &content))?;
            // Whoever names an ignored folder wants to see into it, even under a rule such as `*`.
            if rules.ignore(inner.trim_end_matches('/'), true) {
                rules = Rules::default();
            }
        }
        Ok(Folder { path: self.path.clone(), absolute: self.base.clone(), rules })
    }

    pub fn is_top(&self, folder: &Folder) -> bool {
        folder.absolute == self.base
    }

    /// Whether `entry` holds rules to give to [`Folder::add_rules`].
    pub fn has_rules(&self, entry: &Entry) -> bool {
        self.gitignore && !entry.is_dir && name(entry) == GITIGNORE
    }

    /// A quick look at a file's name alone, which [`Self::wants`] must follow.
    pub fn may_want(&self, parent: &Folder, name: &str) -> bool {
        name == GITIGNORE
            || self.include.matches(&[&parent.absolute[self.base.len()..], name].concat())
    }

    pub fn wants(&self, parent: &Folder, entry: &Entry) -> Option<Wanted> {
        let absolute = [&parent.absolute, name(entry)].concat();
        let relative = &absolute[self.base.len()..];
        let include = if entry.is_dir { Patterns::reach_into } else { Patterns::matches };
        if !include(&self.include, relative)
            || self.exclude.matches(relative)
            || parent.rules.ignore(&absolute, entry.is_dir)
        {
            return None;
        }
        Some(if entry.is_dir {
            let (path, rules) = (entry.path.clone(), parent.rules.clone());
            Wanted::Folder(Folder { path, absolute: absolute + "/", rules })
        } else {
            Wanted::File
        })
    }
}

impl Folder {
    pub fn add_rules(&mut self, content: &[u8]) -> Result<(), Problem> {
        self.rules.add(&self.absolute, content)
    }
}

pub fn not_searched(Problem { message, .. }: &Problem) -> String {
    format!("a folder was not searched: {message}")
}

fn name(entry: &Entry) -> &str {
    entry.path.rsplit_once('/').map_or(&entry.path, |(_, name)| name)
}

fn as_folder(absolute: &Path) -> String {
    format!("{}/", paths::normalise(absolute).to_string_lossy().trim_end_matches('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_folder_is_the_same_folder() {
        for path in ["docs", "./docs/", "src/../docs", "/p/docs", "../p//docs/."] {
            assert_eq!(as_folder(&Path::new("/p").join(path)), "/p/docs/", "{path}");
        }
    }
}
