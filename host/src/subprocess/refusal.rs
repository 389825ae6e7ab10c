//! Guessing from a failed program's output what its confinement refused.
//!
//! The kernel tells only the program, so its own words are all there is to go by.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rustix::fs::{Access, access};

use super::{Confinement, Finished};
use crate::paths;

/// How programs print `EACCES`, in lower case. curl says only that it did not connect.
const DENIED: [&str; 6] = [
    "permission denied",
    "permissiondenied",
    "eacces",
    "errno 13",
    "os error 13",
    "failed to connect",
];
const NETWORK: [&str; 5] = ["connect", "bind", "listen", "socket", "tcp"];
const QUOTES: [char; 5] = ['\'', '"', '`', '‘', '’'];
/// A traceback or a chain of causes names the act this many lines above the error.
const LINES_ABOVE: usize = 4;
/// Of each stream. A program says last why it failed.
const MAX_BYTES: usize = 64 << 10;
const MAX_GUESSES: usize = 3;
/// A shell's exit code for a file that it may not execute.
const NOT_EXECUTABLE: i32 = 126;

/// Something that a program was probably kept from doing.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Refused {
    /// Writing in this folder, which may not exist yet.
    Write(PathBuf),
    /// Connecting to a TCP port, or binding one.
    Tcp,
}

impl Confinement {
    /// What this probably refused a program that ran in `cwd`. Nothing, if the program succeeded.
    pub fn likely_refused(&self, finished: &Finished, cwd: &Path) -> Vec<Refused> {
        if matches!(finished.exit_code, Some(0 | NOT_EXECUTABLE)) {
            return Vec::new();
        }
        let mut found = IndexSet::new();
        for stream in [&finished.stderr, &finished.stdout] {
            let text = String::from_utf8_lossy(&stream[stream.len().saturating_sub(MAX_BYTES)..]);
            let text = anstream::adapter::strip_str(&text).to_string();
            let lines: Vec<_> = text.lines().collect();
            for (at, line) in lines.iter().enumerate().filter(|(_, it)| mentions(it, &DENIED)) {
                found.extend(self.guess(line, &lines[at.saturating_sub(LINES_ABOVE)..at], cwd));
            }
        }
        found.into_iter().take(MAX_GUESSES).collect()
    }

    fn guess(&self, line: &str, above: &[&str], cwd: &Path) -> Option<Refused> {
        let is_chained = above.last().is_some_and(|it| it.contains("Caused by"));
        let nearest = [&line].into_iter().chain(above.iter().rev());
        if last_path(line).is_none() && nearest.clone().any(|it| mentions(it, &NETWORK)) {
            return (!self.tcp).then_some(Refused::Tcp);
        }
        let mut sources = nearest.take(if is_chained { usize::MAX } else { 1 });
        let (line, path) = sources.find_map(|line| Some((line, last_path(line)?)))?;
        if path.starts_with("/dev/tcp/") {
            return (!self.tcp).then_some(Refused::Tcp);
        }
        let path = paths::resolve(&cwd.join(path)).ok()?;
        let existing = path.ancestors().find(|it| it.exists())?;
        // No grant helps where the user may not write either.
        if self.writable.iter().any(|it| path.starts_with(it))
            || access(existing, Access::WRITE_OK).is_err()
        {
            return None;
        }
        let first_missing = path.ancestors().take_while(|it| *it != existing).last();
        let folder = match first_missing {
            Some(missing) if missing != path || mentions(line, &["mkdir", "directory"]) => missing,
            _ if path.is_dir() => &path,
            _ => path.parent()?,
        };
        Some(Refused::Write(folder.to_owned()))
    }
}

fn mentions(line: &str, words: &[&str]) -> bool {
    let line = line.to_lowercase();
    words.iter().any(|word| line.contains(word))
}

/// The last path in `line` that is absolute or starts with `../`.
fn last_path(line: &str) -> Option<&str> {
    let (mut rest, mut last) = (line, None);
    while let Some((before, after)) = rest.split_once(|c| c == ' ' || QUOTES.contains(&c)) {
        let is_quoted = !rest[before.len()..].starts_with(' ');
        rest = after;
        if rest.starts_with('/') || rest.starts_with("../") {
            let end = if is_quoted { rest.find(QUOTES) } else { rest.find(": ") };
            let (path, after) = rest.split_at(end.or_else(|| rest.find(' ')).unwrap_or(rest.len()));
            (rest, last) = (after, Some(path));
        }
    }
    last
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_errors_of_common_programs() {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        let project = home.join("project");
        std::fs::create_dir(&project).unwrap();
        let confinement =
            Confinement { writable: vec![project.clone()], tcp: false, ..Confinement::default() };
        let refused = |confinement: &Confinement, code, said: &str| {
            let stderr = said.replace('~', home.to_str().unwrap()).into_bytes();
            let finished = Finished { exit_code: Some(code), stderr, ..Finished::default() };
            confinement.likely_refused(&finished, &project).pop()
        };
        let write = |name: &str| Some(Refused::Write(home.join(name)));
        for (said, expected) in [
            ("touch: cannot touch '../a': Permission denied", write("")),
            ("/bin/sh: 1: cannot create ~/my file: Permission denied", write("")),
            ("mkdir: cannot create directory ‘~/my out’: Permission denied", write("my out")),
            ("PermissionError: [Errno 13] Permission denied: '~/.cache/a/b'", write(".cache")),
            ("\x1b[31mEACCES\x1b[0m: permission denied, mkdir '~/.npm'", write(".npm")),
            (
                "failed to open `~/c/lock`\n\nCaused by:\n  Permission denied (os error 13)",
                write("c"),
            ),
            (
                "  sock.connect(sa)\nPermissionError: [Errno 13] Permission denied",
                Some(Refused::Tcp),
            ),
            ("Error: listen EACCES: permission denied 127.0.0.1", Some(Refused::Tcp)),
            ("bash: line 1: /dev/tcp/127.0.0.1/80: Permission denied", Some(Refused::Tcp)),
            ("cat: ~/project/locked: Permission denied", None),
            ("git@example.com: Permission denied (publickey).", None),
            ("cannot open ~/a: No such file or directory", None),
        ] {
            assert_eq!(refused(&confinement, 1, said), expected, "{said}");
            assert_eq!(refused(&confinement, 0, said), None, "{said}");
        }
        let with_tcp = Confinement { tcp: true, ..confinement };
        assert_eq!(refused(&with_tcp, 1, "listen EACCES: permission denied"), None);
    }
}
