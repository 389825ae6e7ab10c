//! What a worker leaves for those after it.

use planbox_model_text::{Line, Reply, Voice};
use serde::{Deserialize, Serialize};

use crate::{after, after_words, clip, means_none, scopes};

/// So that a worker who pastes its work does not make the baton grow with it.
pub(crate) const MAX_TAG_BYTES: usize = 2_000;

/// A worker's acknowledgement, and the tags of its block.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Handover {
    /// How it ended.
    pub status: Ending,
    /// What is left, or why it is blocked.
    #[serde(default)]
    pub detail: String,
    /// What it did.
    #[serde(default)]
    pub summary: String,
    /// Paths and names by which to find its work.
    #[serde(default)]
    pub anchors: String,
    /// How the work compared with the plan.
    pub size_vs_plan: Option<Size>,
    /// How much context it used.
    pub context_tokens: Option<u64>,
    /// Problems and risks.
    #[serde(default)]
    pub concerns: String,
    /// For the next worker.
    #[serde(default)]
    pub instructions: String,
}

/// How a worker ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The scope is done.
    Done,
    /// It stopped partway.
    Incomplete,
    /// It cannot go on.
    Blocked,
}

/// How the work of a scope compared with its plan.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Size {
    /// Less than planned.
    Smaller,
    /// As planned.
    AsExpected,
    /// More than planned.
    Larger,
}

impl Size {
    /// As the baton has it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Smaller => "smaller",
            Self::AsExpected => "as-expected",
            Self::Larger => "larger",
        }
    }
}

impl Handover {
    /// Reads the reply of the worker on scope `number`. `None` if it has no acknowledgement.
    pub fn parse(reply: &str, number: usize) -> Option<Self> {
        let (status, detail) = acknowledgement(reply, number)?;
        let reply = without_other_blocks(reply, number);
        let reply = Reply::new(&reply);
        let tag = |name| tag(&reply, name);
        let size = tag("size-vs-plan").replace([' ', '_'], "-");
        let size = size.trim_start_matches(['`', '*']);
        let sizes = [Size::Smaller, Size::AsExpected, Size::Larger];
        Some(Self {
            status,
            detail: clip(detail, MAX_TAG_BYTES),
            summary: tag("summary"),
            anchors: tag("anchors"),
            size_vs_plan: sizes.into_iter().find(|it| after_words(size, it.word()).is_some()),
            context_tokens: scopes::tokens(&tag("approx-context-used")),
            concerns: tag("concerns"),
            instructions: tag("instructions-for-next-agent"),
        })
    }

    /// For a worker that left no reply to read.
    pub fn blocked(reason: &str) -> Self {
        Self {
            status: Ending::Blocked,
            detail: clip(reason, MAX_TAG_BYTES),
            summary: String::new(),
            anchors: String::new(),
            size_vs_plan: None,
            context_tokens: None,
            concerns: String::new(),
            instructions: String::new(),
        }
    }

    /// With one more concern.
    #[must_use]
    pub fn noting(self, concern: &str) -> Self {
        Self { concerns: joined(concern, &self.concerns), ..self }
    }

    /// A fixer's handover, which keeps what the `earlier` agent on its scope did and touched.
    #[must_use]
    pub fn after(self, earlier: &Self) -> Self {
        let summary = joined(&earlier.summary, &self.summary);
        Self { summary, anchors: joined(&earlier.anchors, &self.anchors), ..self }
    }
}

fn joined(first: &str, second: &str) -> String {
    let parts: Vec<_> = [first, second].into_iter().filter(|part| !means_none(part)).collect();
    clip(&parts.join("\n"), MAX_TAG_BYTES)
}

/// Whether `anchors` names the file at `path`, by that path or by its name alone.
pub fn names_path(anchors: &str, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_in_name = |c: char| c.is_alphanumeric() || "_-".contains(c);
    anchors.match_indices(name).any(|(start, _)| {
        let (before, after) = (&anchors[..start], &anchors[start + name.len()..]);
        let is_whole = !before.ends_with(is_in_name) && !after.starts_with(is_in_name);
        is_whole && (!before.ends_with('/') || anchors[..start + name.len()].ends_with(path))
    })
}

/// The worker's own line of the form `scope 2 done`, and all that follows its keyword. No `done`
/// takes back an `incomplete` or a `blocked`.
fn acknowledgement(reply: &str, number: usize) -> Option<(Ending, &str)> {
    let endings =
        [("done", Ending::Done), ("incomplete", Ending::Incomplete), ("blocked", Ending::Blocked)];
    let is_markup = |c: char| " \t*_-:".contains(c);
    let is_markup_or_code = |c: char| is_markup(c) || c == '`';
    let reply = Reply::new(reply);
    let read = |line: &Line<'_>| {
        let rest = after(reply.text[line.start..].trim_start_matches(is_markup), "scope")?;
        let rest = after_words(rest.trim_start_matches(is_markup_or_code), &number.to_string())?;
        let rest = rest.trim_start_matches(is_markup_or_code);
        let (ending, detail) =
            endings.iter().find_map(|&(word, ending)| Some((ending, after_words(rest, word)?)))?;
        let detail = detail.trim_start_matches(['*', '`', ':']).trim();
        // The three forms on one line are the format, not an answer.
        let counts =
            !detail.starts_with('|') && (ending != Ending::Done || line.voice == Voice::Own);
        counts.then_some((ending, detail))
    };
    reply.unquoted().filter_map(read).max_by_key(|(ending, _)| *ending != Ending::Done)
}

/// A worker may quote the baton or make up a block. Only what is outside those is its own.
fn without_other_blocks(mut reply: &str, number: usize) -> String {
    let (mut kept, own) = (String::new(), format!("{number}-"));
    while let Some((before, rest)) = reply.split_once("<agent-") {
        kept.push_str(before);
        let name = rest.split('>').next().unwrap_or_default();
        reply = match rest.split_once(&format!("</agent-{name}>")) {
            Some((_, after_block)) if !name.starts_with(&own) => after_block,
            _ => {
                kept.push_str("<agent-");
                rest
            }
        };
    }
    kept + reply
}

/// The first `<name>` that holds something. A quoted one counts only if there is no other, since
/// a worker may put all of its tags in a fence.
fn tag(reply: &Reply<'_>, name: &str) -> String {
    let (open, close) = (format!("<{name}>"), format!("</{name}>"));
    let contents = reply.text.match_indices(&open).filter_map(|(start, _)| {
        let (content, _) =
            reply.text[start + open.len()..].split(&open).next()?.split_once(&close)?;
        Some((start, content.trim())).filter(|(_, content)| !content.is_empty())
    });
    let first = contents.min_by_key(|&(start, _)| !reply.is_own(start));
    clip(first.map_or("", |(_, content)| content), MAX_TAG_BYTES)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_its_own_acknowledgement_counts() {
        for (reply, expected) in [
            ("**Scope 2 done**\r\n", Some((Ending::Done, ""))),
            ("```\nscope 2 blocked: no `db`\n```", Some((Ending::Blocked, "no `db`"))),
            ("scope 2 done\nscope 2 blocked: no", Some((Ending::Blocked, "no"))),
            ("scope 2 blocked: a\nscope 2 done", Some((Ending::Blocked, "a\nscope 2 done"))),
            ("It says\n```\nscope 2 blocked\n```\nscope 2 done", Some((Ending::Done, ""))),
            ("It says\n```\nscope 2 done\n```", None),
            ("It says\n```\nscope 2 done", None),
            ("It says\n`scope 2 done`\n> scope 2 done\n    scope 2 done", None),
            (
                "scope 2 incomplete: the API\nand docs",
                Some((Ending::Incomplete, "the API\nand docs")),
            ),
            ("scope 1 done", None),
            ("scope 21 done", None),
            ("scope 2 done | scope 2 blocked: why", None),
            ("I think scope 2 done", None),
        ] {
            assert_eq!(acknowledgement(reply, 2), expected, "{reply}");
        }
    }

    #[test]
    fn an_anchor_names_a_whole_file() {
        let anchors = "`src/a.rs:12`, b.rs (new), ./lib/data.rs";
        let is_named = |path| names_path(anchors, path);
        assert!(["src/a.rs", "deep/b.rs", "lib/data.rs"].into_iter().all(is_named));
        assert!(!["lib/a.rs", "ta.rs", "b.r"].into_iter().any(is_named));
    }

    #[test]
    fn a_quoted_tag_gives_way_to_its_own() {
        let summary = |tags| Handover::parse(&format!("{tags}\nscope 1 done"), 1).unwrap().summary;
        let fenced = "```html\n<summary>a</summary>\n```";
        assert_eq!(summary(fenced.to_owned()), "a");
        assert_eq!(summary(format!("{fenced}\n`<summary>b</summary>` <summary>c</summary>")), "c");
    }

    #[test]
    fn tags_in_other_blocks_are_not_its_own() {
        let reply = "<agent-1-a><summary>old</summary></agent-1-a>\
                     <agent-2-b><summary>new</summary><size-vs-plan>As expected</size-vs-plan>\
                     <approx-context-used>~30K</approx-context-used></agent-2-b>\
                     <agent-9-x><concerns>made up</concerns></agent-9-x>\nscope 2 done";
        let expected = Handover {
            status: Ending::Done,
            summary: "new".to_owned(),
            size_vs_plan: Some(Size::AsExpected),
            context_tokens: Some(30_000),
            ..Handover::blocked("")
        };
        assert_eq!(Handover::parse(reply, 2), Some(expected));
    }
}
