//! Finding the files under a folder, without entering folders that cannot hold a wanted one.

use planbox_sdk::{Result, context, files};

use crate::gitignore::Rules;
use crate::pattern::Patterns;

const GITIGNORE: &str = ".gitignore";

/// Which files are wanted.
pub struct Walk {
    /// The files to find.
    pub include: Patterns,
    /// The files and folders to leave out.
    pub exclude: Patterns,
    /// Whether to leave out what `.gitignore` files name too.
    pub gitignore: bool,
}

/// A folder that is still to be listed.
struct Folder {
    /// In the form that the plan used, which the output keeps.
    path: String,
    /// From the base folder, for globs: empty, or ending in `/`.
    relative: String,
    rules: Rules,
}

impl Walk {
    /// The file at `path`, or the wanted files under it if it is a folder.
    pub fn files_at(&self, path: &str) -> Result<Vec<String>> {
        match files::stat(path)? {
            Some(found) if !found.is_dir => Ok(vec![path.to_owned()]),
            _ => self.files(path),
        }
    }

    /// The wanted files under `base`, sorted. A folder below it that cannot be read is a concern.
    pub fn files(&self, base: &str) -> Result<Vec<String>> {
        let root = absolute_folder("/", &context::project_root());
        let absolute = absolute_folder(&root, base);
        let rules = if self.gitignore { rules_above(&root, &absolute)? } else { Rules::default() };

        let mut found = Vec::new();
        let mut pending = vec![Folder { path: base.to_owned(), relative: String::new(), rules }];
        while let Some(mut folder) = pending.pop() {
            let is_below_base = !folder.relative.is_empty();
            let entries = match files::list_dir(&folder.path) {
                Err(error) if is_below_base && error.code == "unreadable" => {
                    context::concern(format!("a folder was not searched: {error}"));
                    continue;
                }
                // It has been removed since its parent was listed.
                Err(error) if is_below_base && error.is_not_found() => continue,
                entries => entries?,
            };
            let own_rules = entries.iter().find(|entry| !entry.is_dir && name(entry) == GITIGNORE);
            if let Some(file) = own_rules.filter(|_| self.gitignore) {
                let here = format!("{absolute}{}", folder.relative);
                folder.rules.add(&here, &files::read(&file.path)?);
            }
            for entry in entries {
                let relative = format!("{}{}", folder.relative, name(&entry));
                if !self.wants(&relative, entry.is_dir)
                    || folder.rules.ignore(&format!("{absolute}{relative}"), entry.is_dir)
                {
                    continue;
                }
                if entry.is_dir {
                    let rules = folder.rules.clone();
                    pending.push(Folder { path: entry.path, relative: relative + "/", rules });
                } else {
                    found.push(entry.path);
                }
            }
        }
        found.sort_unstable();
        Ok(found)
    }

    fn wants(&self, path: &str, is_dir: bool) -> bool {
        let included =
            if is_dir { self.include.reach_into(path) } else { self.include.matches(path) };
        included && !self.exclude.matches(path)
    }
}

fn name(entry: &files::Entry) -> &str {
    entry.path.rsplit_once('/').map_or(&entry.path, |(_, name)| name)
}

/// The rules of the folders from the project root down to the one that holds `base`.
fn rules_above(root: &str, base: &str) -> Result<Rules> {
    let mut rules = Rules::default();
    let mut folder = root.to_owned();
    for name in base.strip_prefix(root).unwrap_or_default().split_terminator('/') {
        let path = format!("{folder}{GITIGNORE}");
        if files::stat(&path)?.is_some_and(|entry| !entry.is_dir) {
            rules.add(&folder, &files::read(&path)?);
        }
        folder.push_str(name);
        // Whoever names an ignored folder wants to see into it, even under a rule such as `*`.
        if rules.ignore(&folder, true) {
            rules = Rules::default();
        }
        folder.push('/');
    }
    Ok(rules)
}

/// `path` as seen from `start`, without `.` or `..`, and ending in `/`.
fn absolute_folder(start: &str, path: &str) -> String {
    let start = if path.starts_with('/') { "" } else { start };
    let mut names = Vec::new();
    for name in start.split('/').chain(path.split('/')) {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    names.into_iter().fold("/".to_owned(), |folder, name| folder + name + "/")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_folder_is_the_same_folder() {
        for path in ["docs", "./docs/", "src/../docs", "/p/docs", "../p//docs/."] {
            assert_eq!(absolute_folder("/p/", path), "/p/docs/", "{path}");
        }
    }
}
