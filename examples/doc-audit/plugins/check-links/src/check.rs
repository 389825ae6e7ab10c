//! Compares a file's links with what is on disk.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use planbox_sdk::files;
use serde::Serialize;

use crate::document::{Destination, Document, Link};
use crate::target::{Target, line_range};

/// The skill's output.
#[derive(Default, Serialize)]
pub struct Report {
    path: String,
    checked: usize,
    external: usize,
    problems: Vec<Finding>,
    not_checked: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    line: usize,
    target: String,
    /// Never holds text from the audited files.
    reason: &'static str,
}

#[derive(Clone, Copy)]
enum Verdict {
    Good,
    Broken(&'static str),
    NotChecked(&'static str),
    External,
}

const UNREADABLE: Verdict = Verdict::NotChecked("the target cannot be read");

/// Checks every link in the Markdown file at `path`.
pub fn file(path: String) -> Report {
    let mut report = Report { path, ..Report::default() };
    let document = match read(&report.path) {
        Ok(document) => document,
        Err(reason) => {
            report.problems.push(Finding { line: 1, target: report.path.clone(), reason });
            return report;
        }
    };
    let anchors = HashMap::from([(report.path.clone(), Some(document.anchors))]);
    let mut checker = Checker { anchors };
    for Link { line, destination } in document.links {
        let (verdict, target) = match destination {
            Destination::Url(url) => (checker.link(Target::of(&url, &report.path)), url),
            Destination::Undefined(label) => {
                (Verdict::Broken("the reference has no definition"), format!("[{label}]"))
            }
        };
        report.record(verdict, line, target);
    }
    report
}

impl Report {
    fn record(&mut self, verdict: Verdict, line: usize, target: String) {
        match verdict {
            Verdict::Good => self.checked += 1,
            Verdict::Broken(reason) => {
                self.checked += 1;
                self.problems.push(Finding { line, target, reason });
            }
            Verdict::NotChecked(reason) => self.not_checked.push(Finding { line, target, reason }),
            Verdict::External => self.external += 1,
        }
    }
}

struct Checker {
    /// The anchors of each Markdown file met so far, or `None` if it cannot be read.
    anchors: HashMap<String, Option<HashSet<String>>>,
}

impl Checker {
    fn link(&mut self, target: Target) -> Verdict {
        match target {
            Target::External => Verdict::External,
            Target::Outside => Verdict::NotChecked("it leaves the audited folder"),
            Target::Local { path, anchor } => self.local(path, &anchor),
        }
    }

    fn local(&mut self, path: String, anchor: &str) -> Verdict {
        let entry = match files::stat(&path) {
            Ok(Some(entry)) => entry,
            Ok(None) => return Verdict::Broken("no such file or folder"),
            Err(_) => return UNREADABLE,
        };
        // Browsers take both to mean the top of any page.
        if anchor.is_empty() || anchor.eq_ignore_ascii_case("top") {
            Verdict::Good
        } else if entry.is_dir {
            self.folder_anchor(&path, anchor)
        } else if is_markdown(&path) {
            self.markdown_anchor(path, anchor)
        } else if let Some(lines) = line_range(anchor) {
            has_lines(&path, lines)
        } else {
            Verdict::NotChecked("the file exists, but only Markdown anchors are known")
        }
    }

    /// A folder's page shows its README.
    fn folder_anchor(&mut self, folder: &str, anchor: &str) -> Verdict {
        let Ok(entries) = files::list_dir(folder) else { return UNREADABLE };
        let is_readme = |path: &str| {
            path.rsplit('/').next().is_some_and(|name| name.eq_ignore_ascii_case("readme.md"))
        };
        match entries.into_iter().find(|entry| is_readme(&entry.path)) {
            Some(readme) => self.markdown_anchor(readme.path, anchor),
            None => Verdict::NotChecked("the folder exists, but has no Markdown README"),
        }
    }

    fn markdown_anchor(&mut self, path: String, anchor: &str) -> Verdict {
        let read_anchors = |path: &String| read(path).ok().map(|document| document.anchors);
        let Some(anchors) = self.anchors.entry(path.clone()).or_insert_with_key(read_anchors)
        else {
            return UNREADABLE;
        };
        // GitHub puts this prefix on every anchor, and adds `readme` to the page itself.
        let name = anchor.strip_prefix("user-content-").unwrap_or(anchor);
        if anchors.contains(name) || anchors.contains(&name.to_lowercase()) || name == "readme" {
            return Verdict::Good;
        }
        let missing = Verdict::Broken("no such heading or anchor");
        line_range(anchor).map_or(missing, |lines| has_lines(&path, lines))
    }
}

fn read(path: &str) -> Result<Document, &'static str> {
    match files::read_text(path) {
        Ok(text) => Ok(Document::parse(&text)),
        Err(error) if error.code == "invalid" => Err("the file is not UTF-8 text"),
        Err(error) if error.code == "limit" => Err("the file is too large to read"),
        Err(_) => Err("the file cannot be read"),
    }
}

fn has_lines(path: &str, lines: RangeInclusive<usize>) -> Verdict {
    let Ok(content) = files::read(path) else { return UNREADABLE };
    let present = 1..=content.split_inclusive(|&byte| byte == b'\n').count();
    if present.contains(lines.start()) && present.contains(lines.end()) {
        Verdict::Good
    } else {
        Verdict::Broken("no such line")
    }
}

fn is_markdown(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    path.ends_with(".md") || path.ends_with(".markdown")
}
