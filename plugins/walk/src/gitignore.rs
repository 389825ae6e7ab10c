//! The `.gitignore` rules in force in one folder.

use std::rc::Rc;

use gix_ignore::glob::pattern::Case;
use gix_ignore::glob::{Pattern, wildmatch};

/// Outermost file first. Folders end in `/`, and are written as the paths asked about are.
#[derive(Clone, Default)]
pub struct Rules(Vec<Rc<File>>);

struct File {
    folder: String,
    patterns: Vec<Pattern>,
}

impl Rules {
    /// Adds the file of a folder that lies inside all those added so far.
    pub fn add(&mut self, folder: &str, content: &[u8]) {
        let patterns = gix_ignore::parse(content, false).map(|(pattern, ..)| pattern).collect();
        self.0.push(Rc::new(File { folder: folder.to_owned(), patterns }));
    }

    /// The last matching line of the innermost file decides.
    pub fn ignore(&self, path: &str, is_dir: bool) -> bool {
        let deciding = self.0.iter().rev().find_map(|file| file.last_match(path, is_dir));
        deciding.is_some_and(|pattern| !pattern.is_negative())
    }
}

impl File {
    fn last_match(&self, path: &str, is_dir: bool) -> Option<&Pattern> {
        let path = path.strip_prefix(&self.folder)?;
        let name_start = path.rfind('/').map(|slash| slash + 1);
        self.patterns.iter().rfind(|pattern| {
            pattern.matches_repo_relative_path(
                path.into(),
                name_start,
                Some(is_dir),
                Case::Sensitive,
                wildmatch::Mode::NO_MATCH_SLASH_LITERAL,
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_apply_as_in_git() {
        let mut rules = Rules::default();
        rules.add("/p/", "\u{feff}*.log\r\n!keep.log\r\n# note\r\n/top\r\nbuild/\r\n".as_bytes());
        rules.add("/p/sub/", b"!a.log\n/own\n");
        for (path, is_dir, ignored) in [
            ("/p/a.log", false, true),
            ("/p/keep.log", false, false),
            ("/p/sub/a.log", false, false),
            ("/p/sub/b.log", false, true),
            ("/p/top", false, true),
            ("/p/sub/top", false, false),
            ("/p/sub/build", true, true),
            ("/p/sub/build", false, false),
            ("/p/sub/own", false, true),
            ("/p/own", false, false),
        ] {
            assert_eq!(rules.ignore(path, is_dir), ignored, "{path}");
        }
    }
}
