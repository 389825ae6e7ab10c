//! Globs, matched against paths relative to the folder being searched.

use globset::{Glob, GlobMatcher, GlobSet};

use crate::capability::Problem;
use crate::{paths, text};

/// A path matches if any of the globs does.
pub struct Patterns {
    globs: GlobSet,
    matches_all: bool,
    reaches: Vec<Reach>,
}

/// The folders in which one glob could match.
struct Reach {
    /// For the names of its leading folders.
    names: Vec<GlobMatcher>,
    /// Whether any folder below those could hold a match.
    goes_deeper: bool,
}

impl Patterns {
    /// As in a shell: `*.md` matches in the top folder alone.
    pub fn paths(globs: &[String]) -> Result<Self, Problem> {
        Self::parse(globs, str::to_owned)
    }

    /// As in `.gitignore`: `*.md` matches at any depth, and `./*.md` in the top folder alone.
    pub fn filters(globs: &[String]) -> Result<Self, Problem> {
        Self::parse(globs, |glob| match glob.trim_end_matches('/') {
            name if !name.contains('/') => format!("**/{name}"),
            path => path.to_owned(),
        })
    }

    fn parse(globs: &[String], expand: fn(&str) -> String) -> Result<Self, Problem> {
        let (mut set, mut reaches) = (GlobSet::builder(), Vec::new());
        for glob in globs {
            let refuse = |why| Problem::invalid(format!("glob `{}`: {why}", text::clip(glob, 200)));
            compile(glob).map_err(refuse)?;
            let expanded = expand(glob);
            let expanded = expanded.trim_start_matches("./");
            set.add(compile(expanded).map_err(refuse)?);
            reaches.push(Reach::of(expanded));
        }
        let matches_all = globs.iter().any(|glob| glob == "**");
        let globs = set.build().map_err(|error| Problem::invalid(error.kind().to_string()))?;
        Ok(Self { globs, matches_all, reaches })
    }

    pub fn matches(&self, path: &str) -> bool {
        self.matches_all || self.globs.is_match(path)
    }

    /// Whether anything inside `folder` could match, so that it is worth listing.
    pub fn reach_into(&self, folder: &str) -> bool {
        self.reaches.iter().any(|reach| reach.includes(folder))
    }
}

/// Also refuses a glob that would never match what its author meant.
fn compile(glob: &str) -> Result<Glob, String> {
    if glob.starts_with('!') {
        return Err("a glob cannot be negated; use `exclude`".to_owned());
    }
    if glob.starts_with('/') || glob.split('/').any(|part| part == "..") {
        let why = "a glob is relative to `path` and stays inside it; put the folder in `path`";
        return Err(why.to_owned());
    }
    paths::glob_builder(glob)?.empty_alternates(true).build().map_err(|it| it.kind().to_string())
}

impl Reach {
    fn of(glob: &str) -> Self {
        let (mut names, mut rest) = (Vec::new(), glob);
        while let Some((part, after)) = rest.split_once('/') {
            match compile(part) {
                Ok(name) if !part.contains("**") => names.push(name.compile_matcher()),
                // A part of `{a/b,c}` or `!a` means something else on its own.
                _ => return Self { names, goes_deeper: true },
            }
            rest = after;
        }
        Self { names, goes_deeper: rest.contains("**") }
    }

    fn includes(&self, folder: &str) -> bool {
        let mut names = self.names.iter();
        folder.split('/').all(|name| names.next().map_or(self.goes_deeper, |it| it.is_match(name)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("**", "a/b", true, true),
            ("a.{t,j}s{,x}", "a.ts", true, true),
            ("{a,{b,c}}.md", "c.md", true, true),
        ] {
            let globs = [glob.to_owned()];
            assert_eq!(Patterns::paths(&globs).unwrap().matches(path), as_path, "{glob}");
            assert_eq!(Patterns::filters(&globs).unwrap().matches(path), as_filter, "{glob}");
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
            assert_eq!(Reach::of(glob).includes(folder), listed, "{glob} in {folder}");
        }
    }

    #[test]
    fn a_glob_that_cannot_work_is_refused() {
        for (glob, advice) in
            [("*.{md", "missing '}'"), ("!a", "`exclude`"), ("/a/*", "`path`"), ("../*", "`path`")]
        {
            let error = Patterns::paths(&[glob.to_owned()]).err().unwrap().message;
            assert!(error.contains(advice), "{error}");
        }
    }
}
