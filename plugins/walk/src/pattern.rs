//! Globs, matched against paths relative to the folder being searched.

use fast_glob::glob_match;
use planbox_sdk::{Error, Result};
use serde::Deserialize;

/// Globs as a plan gives them.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a glob or a list of globs")]
pub enum OneOrMany {
    /// A lone glob.
    One(String),
    /// A list of them.
    Many(Vec<String>),
}

impl Default for OneOrMany {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

/// Valid globs. A path matches if any of them does.
pub struct Patterns(Vec<String>);

impl Patterns {
    /// Matches every path.
    pub fn all() -> Self {
        Self(vec!["**".to_owned()])
    }

    /// As in a shell: `*.md` matches in the top folder alone.
    pub fn paths(globs: &OneOrMany) -> Result<Self> {
        Self::parse(globs, str::to_owned)
    }

    /// As in `.gitignore`: `*.md` matches at any depth, and `./*.md` in the top folder alone.
    pub fn filters(globs: &OneOrMany) -> Result<Self> {
        Self::parse(globs, |glob| match glob.trim_end_matches('/') {
            name if !name.contains('/') => format!("**/{name}"),
            path => path.to_owned(),
        })
    }

    fn parse(globs: &OneOrMany, expand: fn(&str) -> String) -> Result<Self> {
        let globs = match globs {
            OneOrMany::One(glob) => std::slice::from_ref(glob),
            OneOrMany::Many(globs) => globs,
        };
        let parse = |glob: &String| match fault(glob) {
            Some(fault) => Err(Error::invalid(format!("glob `{glob}`: {fault}"))),
            None => Ok(expand(glob).trim_start_matches("./").to_owned()),
        };
        globs.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub(crate) fn matches(&self, path: &str) -> bool {
        self.0.iter().any(|glob| glob_match(glob, path))
    }

    /// Whether anything inside `folder` could match, so that it is worth listing.
    pub(crate) fn reach_into(&self, folder: &str) -> bool {
        self.0.iter().any(|glob| reaches_into(glob, folder))
    }
}

/// Why a glob would never match what its author meant.
fn fault(glob: &str) -> Option<String> {
    if glob.starts_with('!') {
        Some("a glob cannot be negated; use `exclude`".to_owned())
    } else if glob.starts_with('/') || glob.split('/').any(|part| part == "..") {
        Some(
            "a glob is relative to `path` and stays inside it; put the folder in `path`".to_owned(),
        )
    } else {
        fast_glob::validate(glob).err().map(|error| error.to_string())
    }
}

fn reaches_into(glob: &str, folder: &str) -> bool {
    let mut rest = glob;
    for name in folder.split('/') {
        let Some((part, after)) = rest.split_once('/') else { return rest.contains("**") };
        // A part of `{a/b,c}` or `!a` means something else on its own.
        if part.contains("**") || fault(part).is_some() {
            return true;
        }
        if !glob_match(part, name) {
            return false;
        }
        rest = after;
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one(glob: &str) -> OneOrMany {
        OneOrMany::One(glob.to_owned())
    }

    #[test]
    fn only_a_filter_matches_a_bare_name_at_any_depth() {
        for (glob, path, as_path, as_filter) in [
            ("*.md", "a.md", true, true),
            ("*.md", "docs/a.md", false, true),
            ("./*.md", "a.md", true, true),
            ("./*.md", "docs/a.md", false, false),
            ("docs/*.md", "x/docs/a.md", false, false),
            ("**/*.{md,txt}", ".github/a.txt", true, true),
            ("target/", "x/target", false, true),
        ] {
            assert_eq!(Patterns::paths(&one(glob)).unwrap().matches(path), as_path, "{glob}");
            assert_eq!(Patterns::filters(&one(glob)).unwrap().matches(path), as_filter, "{glob}");
        }
    }

    #[test]
    fn only_folders_that_could_hold_a_match_are_listed() {
        for (glob, folder, listed) in [
            ("*.md", "docs", false),
            ("**", "a/b", true),
            ("docs/*.md", "docs", true),
            ("docs/*.md", "docs/old", false),
            ("docs/**/*.md", "docs/a/b", true),
            ("docs/**/*.md", "src", false),
            ("{a,b}/*/c", "b/x", true),
            ("{a/b,c}/d", "a/b", true),
            ("a/!b/c", "a/!b", true),
        ] {
            assert_eq!(reaches_into(glob, folder), listed, "{glob} in {folder}");
        }
    }

    #[test]
    fn a_glob_that_cannot_work_is_refused() {
        for (glob, advice) in
            [("*.{md", "missing '}'"), ("!a", "`exclude`"), ("/a/*", "`path`"), ("../*", "`path`")]
        {
            let error = Patterns::paths(&one(glob)).err().unwrap().message;
            assert!(error.contains(advice), "{error}");
        }
    }
}
