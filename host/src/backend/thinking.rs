//! Reasoning that a model writes before its answer, and that its server left in the text.

use super::Failure;

const TAGS: [(&str, &str); 3] =
    [("<think>", "</think>"), ("<thinking>", "</thinking>"), ("[think]", "[/think]")];

/// `reply` without the think blocks that it starts with. A tag anywhere else is part of the answer.
pub(super) fn answer(reply: &str) -> Result<&str, Failure> {
    let reply = after_unopened_block(reply).unwrap_or(reply);
    // Each byte keeps its offset.
    let lower_case = reply.to_ascii_lowercase();
    let mut rest = lower_case.trim_start_matches('\u{feff}');
    let mut answer = reply;
    while let Some((open, close)) =
        TAGS.iter().find(|(open, _)| rest.trim_start().starts_with(open))
    {
        let mut ends =
            rest.match_indices(close).map(|(at, _)| (&rest[..at], &rest[at + close.len()..]));
        let is_in_code =
            |before: &str, after: &str| before.ends_with('`') && after.starts_with('`');
        let (_, after) =
            ends.find(|(before, after)| !is_in_code(before, after)).ok_or_else(|| {
                Failure::failed(format!(
                    "the reply has no answer: its `{open}` block is never closed"
                ))
            })?;
        // The first line of the answer keeps its indentation.
        let gap = &after[..after.len() - after.trim_start().len()];
        rest = &after[gap.rfind('\n').map_or(gap.len(), |end| end + 1)..];
        answer = &reply[reply.len() - rest.len()..];
    }
    Ok(answer)
}

/// Some chat templates end the prompt with `<think>`, so that the reply holds only the closing tag.
/// That has a line of its own, outside any code block.
fn after_unopened_block(reply: &str) -> Option<&str> {
    let (open, close) = TAGS[0];
    let (before, after) = reply.split_once(close)?;
    let (rest_of_line, answer) = after.split_once('\n').unwrap_or((after, ""));
    let has_own_line =
        (before.is_empty() || before.ends_with('\n')) && rest_of_line.trim().is_empty();
    let is_in_code = ["```", "~~~"].iter().any(|fence| before.matches(fence).count() % 2 == 1);
    let is_opened = before.to_ascii_lowercase().contains(open);
    (has_own_line && !is_in_code && !is_opened).then(|| answer.trim_start_matches(['\r', '\n']))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_leading_blocks_are_removed() {
        for (reply, expected) in [
            ("<think>é</think>BLOCKED: No", "BLOCKED: No"),
            ("\u{feff}\r\n<THINK>\r\na\r\n</THINK>\r\n\r\n  b\r\n", "  b\r\n"),
            ("<think></think>\n<thinking>a</thinking> [THINK]b[/THINK]{}", "{}"),
            ("<think>It ends at `</think>`.</think>Write </think> last.", "Write </think> last."),
            ("<think>a</think>\n", ""),
            ("The template opened it.\r\n</think>\r\n\r\nBLOCKED: No", "BLOCKED: No"),
        ] {
            assert_eq!(answer(reply), Ok(expected), "{reply:?}");
        }
    }

    #[test]
    fn a_mention_stays() {
        for reply in [
            " Use <think>a</think>.\n",
            "`<think>` opens it",
            "a</think>b",
            "<thinker>",
            "It writes:\n<think>\na\n</think>\nb",
            "The log ends:\n```\n</think>\n```",
        ] {
            assert_eq!(answer(reply), Ok(reply));
        }
    }

    #[test]
    fn a_block_that_is_never_closed_is_no_answer() {
        for reply in ["<think>Verdict: PASS", "<think>a</think><thinking>b</think>"] {
            assert!(answer(reply).unwrap_err().message.contains("never closed"), "{reply}");
        }
    }
}
