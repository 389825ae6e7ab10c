//! What the text of one task says about it.

use std::ops::Range;

use crate::markdown::{Block, Document, field};
use crate::{after, means_none, one_line};

/// The four fields of `TITLE | TEXT | PLAN | PRD`. One that is left out or blank is `None`.
/// Only the text may hold a `|`, and with no `|` at all everything is the text.
pub fn split_arguments(arguments: &str) -> [Option<String>; 4] {
    let parts: Vec<_> = arguments.split('|').collect();
    let fields = match parts.as_slice() {
        [title, text @ .., plan, prd] if !text.is_empty() => {
            [title, &*text.join("|"), plan, prd].map(str::to_owned)
        }
        [title, text, plan] => [title, text, plan, ""].map(str::to_owned),
        [title, text] => [title, text, "", ""].map(str::to_owned),
        _ => ["", arguments, "", ""].map(str::to_owned),
    };
    fields.map(|field| Some(field.trim().to_owned()).filter(|field| !field.is_empty()))
}

/// The tier that the first `[model: …]` tag names, in lower case. Code blocks do not count.
pub fn tier(text: &str) -> Option<String> {
    tier_in(&Document::parse(text).blocks)
}

pub(crate) fn tier_in(blocks: &[Block]) -> Option<String> {
    blocks.iter().find_map(|block| tags(&block.text).next().map(|(_, tier)| tier.to_lowercase()))
}

/// `text` on one line, without its `[model: …]` tags.
pub(crate) fn untagged(text: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (place, _) in tags(text) {
        kept.push_str(text.get(from..place.start).unwrap_or_default());
        from = place.end;
    }
    one_line(&(kept + &text[from..]).replace("``", ""))
}

/// Each tag's place, and the first name in it.
fn tags(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    text.match_indices('[').filter_map(|(start, _)| {
        let rest =
            after(text[start + 1..].trim_start(), "model")?.trim_start().strip_prefix(':')?;
        let inside = &rest[..rest.find(['[', ']'])?];
        let after_tag = rest[inside.len()..].strip_prefix(']')?;
        let is_name = |c: char| c.is_alphanumeric() || "_-.".contains(c);
        let name = inside.trim_start_matches([' ', '\n', '`']).split(|c| !is_name(c)).next()?;
        let name = name.trim_end_matches(['-', '.']);
        (!name.is_empty()).then_some((start..text.len() - after_tag.len(), name))
    })
}

/// Whether a task only checks things, and so needs no commit.
pub fn only_verifies(title: &str, text: &str) -> bool {
    const VERIFYING: [&str; 3] = ["verif", "smoke", "regression"];
    const BUILDING: [&str; 6] = ["add", "implement", "create", "write", "fix", "support"];

    let document = Document::parse(text);
    let value = |labels| field(&document.blocks, labels).map(|(_, value)| value);
    let has_no_files = value(&["files"]).is_some_and(|it| !it.is_empty() && starts_with_none(&it));
    let has_tests = value(&["tests", "test"]).is_some_and(|tests| !starts_with_none(&tests));

    let title = untagged(title).to_lowercase();
    let mut words = title.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty());
    let builds = words.clone().next().is_some_and(|verb| BUILDING.contains(&verb));
    let verifies = words.any(|word| VERIFYING.iter().any(|stem| word.starts_with(stem)));
    has_no_files || (!has_tests && verifies && !builds)
}

/// Whether a field says "none" or has a dash, perhaps with a remark after it.
pub(crate) fn starts_with_none(value: &str) -> bool {
    means_none(value.split_whitespace().next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_text_may_hold_a_bar() {
        for (arguments, fields) in [
            ("T | a | b || c | p.md | none", ["T", "a | b || c", "p.md", "none"]),
            ("T | text | p.md", ["T", "text", "p.md", ""]),
            (" | text | | prd.md", ["", "text", "", "prd.md"]),
            ("T|text", ["T", "text", "", ""]),
            ("just do it", ["", "just do it", "", ""]),
        ] {
            assert_eq!(split_arguments(arguments).map(Option::unwrap_or_default), fields);
        }
    }

    #[test]
    fn the_first_tag_is_the_tier() {
        for (text, expected) in [
            ("**[model: haiku]** Add", Some("haiku")),
            ("Add [Model:\n  Opus] then [model: haiku]", Some("opus")),
            ("[model: haiku->sonnet]", Some("haiku")),
            ("Each has a [Model: ...] tag. [model: local-7b]", Some("local-7b")),
            ("```\n[model: opus]\n```", None),
            ("[models: opus] [model: opus", None),
        ] {
            assert_eq!(tier(text).as_deref(), expected, "{text}");
        }
    }

    #[test]
    fn a_task_shows_that_it_only_verifies() {
        for (title, text, expected) in [
            ("Look around", "- **Files:** none (by hand)", true),
            ("Project regen + build verification", "- Files: `project.yml`", true),
            ("Verify the export", "- Tests: `exports_all_rows`", false),
            ("Add email verification", "- Files: `mail.rs`", false),
            ("Parse dates", "- Files: `none.rs`", false),
        ] {
            assert_eq!(only_verifies(title, text), expected, "{title}");
        }
    }
}
