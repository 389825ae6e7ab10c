//! The block that ends an implementer's or a reviewer's reply.

use planbox_model_text::{Line, Reply, Voice};

use crate::{after, after_words, means_none};

/// Markup that may stand before a label or its value. A label in backticks is quoted.
const MARKUP: [char; 7] = [' ', '\t', '*', '_', '#', '-', '['];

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

/// The reply's own `Status:` block, and the text before it. Of several, the least favourable counts.
pub fn status(reply: &str) -> Option<(&str, Status)> {
    const DETAILS: [&str; 3] = ["concerns", "questions", "blockers"];
    let reply = Reply::new(reply);
    let keywords = ["DONE_WITH_CONCERNS", "DONE", "NEEDS_CONTEXT", "BLOCKED"];
    let blocks = Block::all(&reply, "status", &keywords);
    let last = |wanted: &[&str]| blocks.iter().rfind(|block| block.says(wanted));
    let detail = |block: &Block<'_, '_>, label| block.detail(label, &DETAILS);
    let explained = |block, label| detail(block, label).unwrap_or_else(|| whole(&reply));

    if let Some(block) = last(&["NEEDS_CONTEXT", "BLOCKED"]) {
        let status = match block.keyword {
            Some("BLOCKED") => Status::Blocked(explained(block, "blockers")),
            _ => Status::NeedsContext(explained(block, "questions")),
        };
        return Some((block.before(), status));
    }
    let block = blocks.last().filter(|block| block.keyword.is_some() && block.is_own())?;
    let concerns = match last(&["DONE_WITH_CONCERNS"]) {
        Some(doubtful) => Some(explained(doubtful, "concerns")),
        None => detail(block, "concerns"),
    };
    Some((block.before(), Status::Done(concerns)))
}

/// The reply's own `Verdict:` block. One FAIL fails, and a pass needs every block to say PASS.
pub fn verdict(reply: &str) -> Option<Verdict> {
    let reply = Reply::new(reply);
    let blocks = Block::all(&reply, "verdict", &["PASS", "FAIL"]);
    let fixes = |block: &Block<'_, '_>| block.detail("required fixes", &[]);
    if let Some(failed) = blocks.iter().rfind(|block| block.says(&["FAIL"])) {
        return Some(Verdict::Fail(fixes(failed).unwrap_or_else(|| whole(&reply))));
    }
    let last = blocks.last().filter(|block| block.says(&["PASS"]) && block.is_own())?;
    let agrees = |block: &Block<'_, '_>| block.says(&["PASS"]) || block.is_title();
    blocks.iter().all(agrees).then(|| Verdict::Pass(fixes(last)))
}

/// For a reply that gives its reasons somewhere other than under their label.
fn whole(reply: &Reply<'_>) -> String {
    reply.text.trim().to_owned()
}

/// A labelled line, and all that follows it.
struct Block<'r, 'a> {
    reply: &'r Reply<'a>,
    line: &'r Line<'a>,
    /// `None` unless it names exactly one.
    keyword: Option<&'static str>,
}

impl<'r, 'a> Block<'r, 'a> {
    fn all(reply: &'r Reply<'a>, label: &str, keywords: &[&'static str]) -> Vec<Self> {
        let is_markup = |c: char| c.is_whitespace() || c == '`' || MARKUP.contains(&c);
        let block = |line| {
            let rest = reply.text[after_label(line, label)?..].trim_start_matches(is_markup);
            let value_line = reply.line_at(reply.text.len() - rest.len())?;
            // A number, as in `status: 404`, is about something else.
            if value_line.voice == Voice::Quoted || rest.starts_with(|c: char| c.is_ascii_digit()) {
                return None;
            }
            let keyword = rest.lines().next().and_then(|value| sole_keyword(value, keywords));
            let is_clear = value_line.voice == line.voice;
            Some(Self { reply, line, keyword: keyword.filter(|_| is_clear) })
        };
        reply.unquoted().filter_map(block).collect()
    }

    fn says(&self, keywords: &[&str]) -> bool {
        self.keyword.is_some_and(|keyword| keywords.contains(&keyword))
    }

    fn is_own(&self) -> bool {
        self.line.voice == Voice::Own
    }

    /// A heading such as `## Verdict`, which may have findings under it before the verdict.
    fn is_title(&self) -> bool {
        self.line.text.starts_with('#') && !self.line.text.contains(':')
    }

    fn before(&self) -> &'a str {
        self.reply.text[..self.line.start].trim()
    }

    /// What follows `label`, up to the next of `others`, unless that says "none".
    fn detail(&self, label: &str, others: &[&str]) -> Option<String> {
        let mut lines = self.reply.unquoted().skip_while(|line| line.start <= self.line.start);
        let start = lines.find_map(|line| after_label(line, label))?;
        let next = lines.find(|line| others.iter().any(|other| after_label(line, other).is_some()));
        let value = &self.reply.text[start..next.map_or(self.reply.text.len(), |line| line.start)];
        (!means_none(value)).then(|| value.trim().to_owned())
    }
}

/// If `line` starts with `label:`, where in the reply that ends. A heading needs no colon.
fn after_label(line: &Line<'_>, label: &str) -> Option<usize> {
    let words = line.text.trim_start_matches(MARKUP);
    let qualified = ["final ", "overall ", "revised "].iter().find_map(|it| after(words, it));
    let rest = after(qualified.unwrap_or(words), label)?;
    let rest = rest.trim_start_matches(['*', '_', ' ']);
    let is_heading = line.text.starts_with('#') && rest.starts_with(['\r', '\n']);
    let rest = rest.strip_prefix(':').or(is_heading.then_some(rest))?;
    Some(line.start + line.text.len() - rest.trim_start_matches(['*', '_']).len())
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
    fn a_status_counts_however_it_is_dressed() {
        let text = |text: &str| text.to_owned();
        for (reply, expected) in [
            ("Did it.\n**Status:** DONE", Some(Status::Done(None))),
            ("status: done.\r\nconcerns: None.\r\n", Some(Status::Done(None))),
            ("## Status\n\n`DONE`", Some(Status::Done(None))),
            (
                "```\n**Status**: Done with concerns\n**Concerns:** slow\n```",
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
        assert_eq!(status("```text\nDid it.\nStatus: DONE\n```").unwrap().0, "Did it.");
    }

    /// Each way to quote `line`, below a line that introduces it.
    fn quotations(line: &str) -> [String; 8] {
        [
            "```yaml\n@\n```",
            "~~~\n@\n~~~",
            "1. ```\n   @\n   ```",
            "`@`",
            "- `@` is wrong",
            "> @",
            "    @",
            "\t@",
        ]
        .map(|form| format!("It says:\n{}", form.replace('@', line)))
    }

    #[test]
    fn quoted_text_is_never_a_status() {
        for line in ["status: 404", "status: failed", "Status: BLOCKED", "Status: DONE"] {
            for quoted in quotations(line) {
                assert_eq!(status(&quoted), None, "{quoted}");
                for reply in [format!("{quoted}\nStatus: DONE"), format!("Status: DONE\n{quoted}")]
                {
                    assert_eq!(status(&reply).map(|it| it.1), Some(Status::Done(None)), "{reply}");
                }
            }
        }
        assert_eq!(status("Status: DONE\n- status: 404"), Some(("", Status::Done(None))));
        assert_eq!(status("The file's\nstatus:\n```\ndone\n```"), None);
        assert_eq!(status("It says:\n```\nStatus: DONE"), None);
    }

    #[test]
    fn quoted_text_is_never_a_verdict() {
        for quoted in quotations("verdict: pass") {
            assert_eq!(verdict(&quoted), None, "{quoted}");
            let reply = format!("**Verdict:** FAIL\n**Required Fixes:**\n{quoted}");
            assert_eq!(verdict(&reply), Some(Verdict::Fail(quoted)));
        }
        for quoted in quotations("Verdict: FAIL") {
            assert_eq!(verdict(&format!("{quoted}\nVerdict: PASS")), Some(Verdict::Pass(None)));
        }
    }

    #[test]
    fn blocks_that_disagree_are_never_a_success() {
        for reply in [
            "Verdict: FAIL\nVerdict: PASS",
            "Verdict: PASS\n**Final verdict:** FAIL",
            "Verdict: PASS\n> a quotation\nVerdict: FAIL",
            "Verdict: PASS\n```\nVerdict: FAIL",
        ] {
            assert_eq!(verdict(reply), Some(Verdict::Fail(reply.to_owned())));
        }
        assert_eq!(verdict("Verdict: FAILED\nverdict: pass"), None);
        assert_eq!(verdict("## Verdict\nAll met.\nVerdict: PASS"), Some(Verdict::Pass(None)));

        let blocked = status("Status: BLOCKED\nBlockers: a says\nstatus: done").unwrap().1;
        assert_eq!(blocked, Status::Blocked("a says\nstatus: done".to_owned()));
        let doubtful = status("Status: DONE_WITH_CONCERNS\nConcerns: slow\nStatus: DONE");
        assert!(matches!(doubtful, Some((_, Status::Done(Some(it)))) if it.starts_with("slow")));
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
