//! The `.gitignore` rules in force in one folder.

use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::capability::Problem;

/// Outermost file first. Folders end in `/`, and are written as the paths asked about are.
#[derive(Clone, Default)]
pub struct Rules(Vec<Arc<(String, Gitignore)>>);

impl Rules {
    /// Adds the file of a folder that lies inside all those added so far.
    pub fn add(&mut self, folder: &str, content: &[u8]) -> Result<(), Problem> {
        let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(content);
        let mut builder = GitignoreBuilder::new(".");
        for line in text.lines() {
            // To git, a brace is itself, and a line that is no glob matches nothing.
            let literal = line.replace('{', r"\{").replace('}', r"\}");
            _ = builder.add_line(None, if line.contains('\\') { line } else { &literal });
        }
        let unusable = |error| Problem::invalid(format!("{folder}.gitignore: {error}"));
        self.0.push(Arc::new((folder.to_owned(), builder.build().map_err(unusable)?)));
        Ok(())
    }

    /// The last matching line of the innermost file decides.
    pub fn ignore(&self, path: &str, is_dir: bool) -> bool {
        let mut verdicts = self.0.iter().rev().filter_map(|file| {
            let (folder, lines) = &**file;
            Some(lines.matched(path.strip_prefix(folder)?, is_dir))
        });
        verdicts.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_apply_as_in_git() {
        let mut rules = Rules::default();
        let outer = "\u{feff}*.log\r\n!keep.log\r\n# note\r\n/top\r\nbuild/\r\n*.{a,b}\r\n[\r\n";
        rules.add("/p/", outer.as_bytes()).unwrap();
        rules.add("/p/sub/", b"!a.log\n/own\n").unwrap();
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
            ("/p/x.a", false, false),
            ("/p/x.{a,b}", false, true),
        ] {
            assert_eq!(rules.ignore(path, is_dir), ignored, "{path}");
        }
    }
}
