//! `grep`: the lines that match a regular expression.

use planbox_sdk::{Error, Outcome, Result, Skill, context, files};
use planbox_walk::{OneOrMany, Patterns, Walk, text_of};
use regex_automata::nfa::thompson;
// The one engine alone, because the `regex` crate would make the component 60 KB larger.
use regex_automata::nfa::thompson::pikevm::PikeVM as Regex;
use regex_automata::util::syntax;
use serde::{Deserialize, Serialize};

/// A pattern such as `\w{9999}` gets an error of its own before it uses up the plugin's memory.
const MAX_REGEX_BYTES: usize = 10 << 20;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<OneOrMany>,
    #[serde(default)]
    exclude: OneOrMany,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    fixed: bool,
    gitignore: Option<bool>,
    max_matches: Option<usize>,
}

#[derive(Serialize)]
struct Match<'a> {
    path: &'a str,
    line: usize,
    text: String,
}

impl Skill for Grep {
    type Input = Self;

    fn run(input: Self) -> Result<Outcome> {
        let regex = input.regex()?;
        let paths = input.files()?;
        let mut matches = Vec::new();
        for path in &paths {
            match files::read(path) {
                Ok(content) => matches.extend(search(&regex, path, &content)),
                // A large binary file, or another user's, should not stop the search of a folder.
                Err(error)
                    if error.code == "limit"
                        || (error.code == "unreadable" && input.path.as_ref() != Some(path)) =>
                {
                    context::concern(format!("a file was not searched: {error}"));
                }
                Err(error) => return Err(error),
            }
            if let Some(max) = input.max_matches.filter(|&max| matches.len() > max) {
                matches.truncate(max);
                context::concern(format!(
                    "more than {max} lines match and the rest are left out; raise `max_matches`"
                ));
                break;
            }
        }
        Outcome::json(&matches)
    }
}

impl Grep {
    fn regex(&self) -> Result<Regex> {
        let pattern = if self.fixed { &regex_syntax::escape(&self.pattern) } else { &self.pattern };
        let syntax = syntax::Config::new().case_insensitive(self.ignore_case);
        let limit = thompson::Config::new().nfa_size_limit(Some(MAX_REGEX_BYTES));
        Regex::builder().syntax(syntax).thompson(limit).build(pattern).map_err(|error| {
            let cause = std::error::Error::source(&error).unwrap_or(&error);
            let fix = "Correct `pattern`, or set `fixed: true` for plain text.";
            Error::invalid(format!("{cause}\n{fix}"))
        })
    }

    fn files(&self) -> Result<Vec<String>> {
        let walk = Walk {
            include: self.glob.as_ref().map_or_else(|| Ok(Patterns::all()), Patterns::filters)?,
            exclude: Patterns::filters(&self.exclude)?,
            gitignore: self.gitignore.unwrap_or(true),
        };
        walk.files_at(self.path.as_deref().unwrap_or("."))
    }
}

fn search<'a>(regex: &Regex, path: &'a str, content: &[u8]) -> Vec<Match<'a>> {
    let text = text_of(content).unwrap_or_default();
    let mut cache = regex.create_cache();
    (1..)
        .zip(text.lines())
        .filter(|(_, text)| regex.is_match(&mut cache, *text))
        .map(|(line, text)| Match { path, line, text: text.to_owned() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn grep(pattern: &str) -> Grep {
        Grep { pattern: pattern.to_owned(), ..Grep::default() }
    }

    #[track_caller]
    fn check(grep: Grep, content: impl AsRef<[u8]>, expected: &[(usize, &str)]) {
        let matches = search(&grep.regex().unwrap(), "file", content.as_ref());
        let found: Vec<_> = matches.iter().map(|found| (found.line, &*found.text)).collect();
        assert_eq!(found, expected);
    }

    #[test]
    fn lines_match_however_the_file_was_saved() {
        check(grep("^a$"), "a\nb\na", &[(1, "a"), (3, "a")]);
        check(grep("^a$"), "\u{feff}a\r\nb\r\na\r\n", &[(1, "a"), (3, "a")]);
        check(grep("caf"), b"caf\xe9", &[(1, "caf\u{fffd}")]);
        check(grep("a"), "a\n\0", &[]);
    }

    #[test]
    fn options_change_the_pattern() {
        check(grep(r"^\w+\b$"), "été\n-", &[(1, "été")]);
        check(Grep { ignore_case: true, ..grep("été") }, "ÉTÉ", &[(1, "ÉTÉ")]);
        check(Grep { fixed: true, ..grep("a.(") }, "ab(\na.(", &[(2, "a.(")]);
    }

    #[test]
    fn a_bad_pattern_names_the_cause_and_the_fix() {
        for (pattern, cause) in [("a(", "unclosed group"), (r"\w{9999}", "exceeded limit")] {
            let error = grep(pattern).regex().unwrap_err().message;
            assert!(error.contains(cause) && error.contains("fixed: true"), "{error}");
        }
    }
}
