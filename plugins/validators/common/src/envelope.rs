//! The wrapping that models put around an output.

use planbox_sdk::text::unfenced;
use planbox_sdk::{Value, Verdict};

/// The value that refs will read, or every fault found.
pub type Parsed = Result<Value, Vec<String>>;

/// `output` without a byte order mark, one enclosing fence and one leading `# emit=…` line.
pub fn unwrapped(output: &str) -> &str {
    let text = output.strip_prefix('\u{feff}').unwrap_or(output);
    match after_emit_line(text) {
        Some(rest) => unfenced(rest).unwrap_or(rest),
        None => unfenced(text).map_or(text, |inside| after_emit_line(inside).unwrap_or(inside)),
    }
}

fn after_emit_line(text: &str) -> Option<&str> {
    let header = text.trim_start().strip_prefix("# emit=")?;
    Some(header.split_once('\n').map_or("", |(_, rest)| rest))
}

/// Unwraps `output` and lets `parse` judge the rest. Blank lines stand in for the removed ones,
/// so that the line numbers in errors are those of the output as it was written.
pub fn judge(output: &str, parse: impl FnOnce(&str) -> Parsed) -> Verdict {
    let content = unwrapped(output);
    if content.trim().is_empty() {
        return Verdict::fail("empty output");
    }
    let removed = &output[..content.as_ptr().addr() - output.as_ptr().addr()];
    let aligned: String = removed.matches('\n').chain([content]).collect();
    match parse(&aligned) {
        Ok(value) => Verdict::Pass {
            text: (content.len() != output.len()).then(|| content.to_owned()),
            parsed: Some(value),
        },
        Err(errors) => Verdict::Fail(errors),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wrapping_is_removed_and_line_numbers_are_kept() {
        for (output, stored, seen) in [
            ("é", None, "é"),
            ("\n  a\n", None, "\n  a\n"),
            ("\u{feff}a", Some("a"), "a"),
            ("```json\na\n```", Some("a\n"), "\na\n"),
            ("# emit=rst\n  a", Some("  a"), "\n  a"),
            ("# emit=rst\n```\na\n```\n", Some("a\n"), "\n\na\n"),
            ("\u{feff}\r\n```rst\r\n# emit=rst\r\na\r\n```\r\n", Some("a\r\n"), "\n\n\na\r\n"),
            ("# emit=a\n```\n# emit=b\n```", Some("# emit=b\n"), "\n\n# emit=b\n"),
            ("Here:\n```\na\n```", None, "Here:\n```\na\n```"),
            ("```\na\n```\nDone.", None, "```\na\n```\nDone."),
        ] {
            let expected =
                Verdict::Pass { text: stored.map(Into::into), parsed: Some(seen.into()) };
            assert_eq!(judge(output, |text| Ok(text.into())), expected, "{output:?}");
        }
    }

    #[test]
    fn wrapping_alone_is_empty() {
        for output in ["", " \r\n", "\u{feff}", "```\n```", "# emit=rst", "```\n# emit=rst\n```"] {
            assert_eq!(judge(output, |_| Ok(Value::Null)), Verdict::fail("empty output"));
        }
    }
}
