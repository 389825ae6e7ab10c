//! The lines of a file that match, and the answer that they add up to.

use grep_regex::{ErrorKind, RegexMatcher, RegexMatcherBuilder};
use grep_searcher::sinks::Lossy;
use grep_searcher::{Searcher, SearcherBuilder};

use super::{Line, Matches, Room, Search, Skipped};
use crate::capability::Problem;
use crate::ids::ErrorCode;
use crate::text;

/// A pattern such as `\w{9999}` gets an error before it uses up the host's memory.
const MAX_REGEX_BYTES: usize = 10 << 20;

#[derive(Clone)]
pub struct Query {
    matcher: RegexMatcher,
    max_line_bytes: usize,
    room: Room,
}

/// A query, with the buffers of one thread.
pub struct Scanner {
    query: Query,
    searcher: Searcher,
}

impl Query {
    pub fn new(Search { pattern, options }: &Search) -> Result<Self, Problem> {
        let mut builder = RegexMatcherBuilder::new();
        builder.case_insensitive(options.ignore_case).fixed_strings(options.fixed);
        builder.size_limit(MAX_REGEX_BYTES).multi_line(true);
        // Knowing the line ending makes it faster, but a pattern may then not name it.
        let matcher = match builder.clone().line_terminator(Some(b'\n')).build(pattern) {
            Err(error) if matches!(error.kind(), ErrorKind::NotAllowed(_)) => {
                builder.build(pattern)
            }
            built => built,
        };
        let fix = "Correct `pattern`, or set `fixed: true` for plain text.";
        Ok(Self {
            matcher: matcher.map_err(|cause| Problem::invalid(format!("{cause}\n{fix}")))?,
            max_line_bytes: options.max_line_bytes.unwrap_or(usize::MAX),
            room: Room::new(options.max_matches, options.max_bytes),
        })
    }

    pub fn scanner(&self) -> Scanner {
        Scanner {
            query: self.clone(),
            searcher: SearcherBuilder::new().bom_sniffing(false).build(),
        }
    }

    pub fn answer(&self) -> Answer {
        Answer { matches: Matches::default(), room: self.room }
    }
}

impl Scanner {
    /// None for a binary file, and no more than could fit into the answer.
    pub fn scan(&mut self, path: &str, content: &[u8]) -> Vec<Line> {
        let Query { matcher, max_line_bytes, room } = &self.query;
        let (mut lines, mut room) = (Vec::new(), *room);
        if memchr::memchr(0, content).is_some() || room.is_full() {
            return lines;
        }
        let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(content);
        let has_returns = memchr::memchr(b'\r', content).is_some();
        let text = if has_returns { text.replace("\r\n", "\n").into() } else { text };
        let keep = Lossy(|number, line| {
            let text = text::without_middle(line.trim_end_matches('\n'), *max_line_bytes, "");
            let has_room = room.take(path.len() + text.len()).is_ok() && !room.is_full();
            lines.push(Line { path: path.to_owned(), number, text: text.into_owned() });
            Ok(has_room)
        });
        // Only reading could fail, and this is in memory.
        _ = self.searcher.search_slice(matcher, text.as_bytes(), keep);
        lines
    }
}

/// Takes files in the order of their paths.
pub struct Answer {
    pub matches: Matches,
    room: Room,
}

impl Answer {
    pub fn is_full(&self) -> bool {
        self.room.is_full()
    }

    /// `is_named` if the search is of this file alone.
    pub fn add(
        &mut self,
        path: &str,
        is_named: bool,
        scanned: Result<Vec<Line>, Problem>,
    ) -> Result<(), Problem> {
        match scanned {
            _ if self.is_full() => {}
            Ok(lines) => {
                for line in lines {
                    if !self.is_full() {
                        self.room.take(line.path.len() + line.text.len())?;
                        self.matches.lines.push(line);
                    }
                }
            }
            // A large file, or another user's, should not stop the search of a folder.
            Err(problem)
                if problem.code == ErrorCode::Limit
                    || (problem.code == ErrorCode::Unreadable && !is_named) =>
            {
                self.matches.skipped.push(Skipped { path: path.to_owned(), problem });
            }
            // It has been removed since its folder was listed.
            Err(problem) if problem.code == ErrorCode::NotFound && !is_named => {}
            Err(problem) => return Err(problem),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn query(pattern: &str, options: Value) -> Result<Query, Problem> {
        let options = serde_json::from_value(options).unwrap();
        Query::new(&Search { pattern: pattern.to_owned(), options })
    }

    #[track_caller]
    fn check(pattern: &str, options: Value, content: impl AsRef<[u8]>, expected: &[(u64, &str)]) {
        let lines = query(pattern, options).unwrap().scanner().scan("f", content.as_ref());
        assert_eq!(Vec::from_iter(lines.iter().map(|it| (it.number, &*it.text))), expected);
    }

    #[test]
    fn lines_match_however_the_file_was_saved() {
        for pattern in ["^a$", r"\Aa\z", r"^a\r?\n?$"] {
            check(pattern, json!({}), "a\nb\na", &[(1, "a"), (3, "a")]);
            check(pattern, json!({}), "\u{feff}a\r\nb\r\na\r\n", &[(1, "a"), (3, "a")]);
        }
        check("^$", json!({}), "a\n\nb\n", &[(2, "")]);
        check(r"a\s+b", json!({}), "a\nb", &[]);
        check("caf.$", json!({}), b"caf\xe9", &[(1, "caf\u{fffd}")]);
        check("a", json!({}), "a\n\0", &[]);
    }

    #[test]
    fn options_change_the_pattern() {
        check(r"^\w+\b$", json!({}), "été\n-", &[(1, "été")]);
        check("été", json!({"ignore_case": true}), "ÉTÉ", &[(1, "ÉTÉ")]);
        check("a.(", json!({"fixed": true}), "ab(\na.(", &[(2, "a.(")]);
    }

    #[test]
    fn limits_keep_the_first_lines() {
        check("a", json!({"max_matches": 1}), "a\na", &[(1, "a")]);
        check("a", json!({"max_matches": 0}), "a", &[]);
        check("a", json!({"max_bytes": 2}), "a\na\na", &[(1, "a"), (2, "a")]);
        check("é", json!({"max_line_bytes": 6}), "éééé", &[(1, "é[… 4 bytes left out …]é")]);
    }

    #[test]
    fn a_bad_pattern_names_the_cause_and_the_fix() {
        for (pattern, cause) in [("a(", "unclosed group"), (r"\w{9999}", "size limit")] {
            let error = query(pattern, json!({})).err().unwrap().message;
            assert!(error.contains(cause) && error.contains("fixed: true"), "{error}");
        }
    }
}
