//! Reading what models write.

/// The inside of `text`, if all of it is one Markdown code fence.
pub fn unfenced(text: &str) -> Option<&str> {
    let text = text.trim();
    let mark = text.chars().next().filter(|mark| ['`', '~'].contains(mark))?;
    let fence = &text[..text.len() - text.trim_start_matches(mark).len()];
    let (_, rest) = text.split_once('\n').filter(|_| fence.len() >= 3)?;
    let (inside, last) = rest.split_at(rest.rfind('\n').map_or(0, |end| end + 1));
    let closes = |line: &str| line.starts_with(fence) && line.trim_end().chars().all(|c| c == mark);
    (closes(last.trim_start()) && !inside.lines().any(closes)).then_some(inside)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_one_enclosing_fence_is_removed() {
        for (text, inside) in [
            ("```json\n{}\n```", Some("{}\n")),
            ("\n~~~\r\na\r\n~~~\r\n", Some("a\r\n")),
            ("````\n```\na\n```\n````", Some("```\na\n```\n")),
            ("```\n```", Some("")),
            ("```\na\n```\nprose\n```\nb\n```", None),
            ("Here:\n```\na\n```", None),
            ("```\na", None),
            ("`a`\n`", None),
        ] {
            assert_eq!(unfenced(text), inside, "{text:?}");
        }
    }
}
