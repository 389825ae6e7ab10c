//! The block that ends an implementer's or a reviewer's reply.

use crate::{after, after_words, means_none};

/// Markup that may stand before a label or around its value.
const MARKUP: [char; 8] = [' ', '\t', '*', '_', '#', '-', '`', '['];

/// How an implementer ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Status {
    /// DONE, or DONE_WITH_CONCERNS and those concerns.
    Done(Option<String>),
    /// NEEDS_CONTEXT, and its questions.
    NeedsContext(String),
    /// BLOCKED, and by what.
    Blocked(String),
}

/// How a reviewer ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Verdict {
    /// PASS, and any fixes that it asked for all the same.
    Pass(Option<String>),
    /// FAIL, and the required fixes word for word.
    Fail(String),
}

/// The last `Status:` block, and the text before it. `None` unless it names exactly one status.
pub fn status(reply: &str) -> Option<(&str, Status)> {
    const DETAILS: [&str; 3] = ["concerns", "questions", "blockers"];
    let keywords = ["DONE_WITH_CONCERNS", "DONE", "NEEDS_CONTEXT", "BLOCKED"];
    let block = Block::last(reply, "status", &keywords)?;
    let detail = |label| block.detail(label, &DETAILS);
    let explained = |label| detail(label).unwrap_or_else(|| block.whole());
    let status = match block.keyword {
        "DONE" => Status::Done(detail("concerns")),
        "DONE_WITH_CONCERNS" => Status::Done(Some(explained("concerns"))),
        "NEEDS_CONTEXT" => Status::NeedsContext(explained("questions")),
        _ => Status::Blocked(explained("blockers")),
    };
    Some((block.before, status))
}

/// The last `Verdict:` block. `None` unless it says exactly one of PASS and FAIL.
pub fn verdict(reply: &str) -> Option<Verdict> {
    let block = Block::last(reply, "verdict", &["PASS", "FAIL"])?;
    let fixes = block.detail("required fixes", &[]);
    Some(match block.keyword {
        "PASS" => Verdict::Pass(fixes),
        _ => Verdict::Fail(fixes.unwrap_or_else(|| block.whole())),
    })
}

struct Block<'a> {
    reply: &'a str,
    before: &'a str,
    keyword: &'static str,
    /// From the keyword on, without a fence that closes the block.
    rest: &'a str,
}

impl<'a> Block<'a> {
    fn last(reply: &'a str, label: &str, keywords: &[&'static str]) -> Option<Self> {
        let (start, rest) = labelled(reply, label).last()?;
        let rest = rest.trim_start_matches(|c: char| c.is_whitespace() || MARKUP.contains(&c));
        let keyword = sole_keyword(rest.lines().next()?, keywords)?;

        let (mut before, mut rest) = (reply[..start].trim(), rest.trim_end());
        if before.lines().filter(|line| is_fence(line)).count() % 2 == 1 {
            let last_line = |text: &'a str| text.rsplit_once('\n').unwrap_or(("", text));
            let unfenced = |text| Some(last_line(text)).filter(|(_, last)| is_fence(last));
            before = unfenced(before).map_or(before, |(before, _)| before.trim_end());
            rest = unfenced(rest).map_or(rest, |(rest, _)| rest);
        }
        Some(Self { reply, before, keyword, rest })
    }

    /// What follows `label`, up to the next of `others`, unless that says "none".
    fn detail(&self, label: &str, others: &[&str]) -> Option<String> {
        let (_, value) = labelled(self.rest, label).next()?;
        let ends = others.iter().filter_map(|other| labelled(value, other).next());
        let value = &value[..ends.map(|(start, _)| start).min().unwrap_or(value.len())];
        (!means_none(value)).then(|| value.trim().to_owned())
    }

    /// For a reply that gives its reasons somewhere other than under their label.
    fn whole(&self) -> String {
        self.reply.trim().to_owned()
    }
}

fn is_fence(line: &str) -> bool {
    ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence))
}

/// For each line that starts with `label:`, where it starts and all that follows the label.
/// A heading needs no colon.
fn labelled<'a>(text: &'a str, label: &str) -> impl Iterator<Item = (usize, &'a str)> {
    let starts = [0].into_iter().chain(text.match_indices('\n').map(|(end, _)| end + 1));
    starts.filter_map(move |start| {
        let line = text[start..].trim_start_matches('\u{feff}');
        let rest = after(line.trim_start_matches(MARKUP), label)?;
        let rest = rest.trim_start_matches(['*', '_', ' ']);
        let is_heading = line.starts_with('#') && rest.starts_with(['\r', '\n']);
        let rest = rest.strip_prefix(':').or(is_heading.then_some(rest))?;
        Some((start, rest.trim_start_matches(['*', '_'])))
    })
}

/// The keyword that `line` starts with, unless it goes on to name another, as the format does.
fn sole_keyword(line: &str, keywords: &[&'static str]) -> Option<&'static str> {
    let joined = line.replace("\\_", "_").replace([' ', '-'], "_");
    let (keyword, rest) = keywords.iter().find_map(|&it| Some((it, after_words(&joined, it)?)))?;
    let next = rest.trim_start_matches(|c: char| !c.is_alphanumeric());
    let next = after(next, "or_").unwrap_or(next);
    let is_named = |other: &&str| rest.contains(other) || after_words(next, other).is_some();
    (!keywords.iter().filter(|&&other| other != keyword).any(is_named)).then_some(keyword)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_status_counts_however_it_is_dressed() {
        let text = |text: &str| text.to_owned();
        for (reply, expected) in [
            ("Did it.\n**Status:** DONE", Some(Status::Done(None))),
            ("status: done.\r\nconcerns: None.\r\n", Some(Status::Done(None))),
            ("## Status\n\n`DONE`", Some(Status::Done(None))),
            (
                "Status: BLOCKED\n```\n**Status**: Done with concerns\n**Concerns:** slow\n```",
                Some(Status::Done(Some(text("slow")))),
            ),
            (
                "- **Status: NEEDS_CONTEXT**\n- **Questions:**\n1. Why?\n- **Blockers:** none",
                Some(Status::NeedsContext(text("1. Why?"))),
            ),
            ("No disk.\nStatus: BLOCKED", Some(Status::Blocked(text("No disk.\nStatus: BLOCKED")))),
            ("All DONE", None),
            ("Status: DONE\nStatus: unsure", None),
            ("Status: DONE | BLOCKED", None),
            ("Status: not DONE", None),
            ("> Status: DONE", None),
        ] {
            assert_eq!(status(reply).map(|(_, status)| status), expected, "{reply}");
        }
        assert_eq!(status("Did it.\n```text\nStatus: DONE\n```").unwrap().0, "Did it.");
    }

    #[test]
    fn required_fixes_stay_word_for_word() {
        let fixes = "1. **a.rs**: use `x`\n   ```\n   x()\n   ```\n2. Concerns: none";
        for reply in [
            format!("Verdict: PASS was wrong.\n**Verdict:** FAIL\n**Required Fixes:**\n{fixes}\n"),
            format!("````\nVERDICT: fail\nRequired fixes: {fixes}\n````"),
        ] {
            assert_eq!(verdict(&reply), Some(Verdict::Fail(fixes.to_owned())));
        }
        assert_eq!(verdict("Verdict: PASS\nRequired Fixes: None"), Some(Verdict::Pass(None)));
        for reply in ["Looks good", "Verdict: pass or fail", "Verdict: PASSABLE", "Verdict:"] {
            assert_eq!(verdict(reply), None, "{reply}");
        }
    }
}
