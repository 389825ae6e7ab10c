//! What a program or a server gave back, as an output or in a message.

use std::borrow::Cow;

use anstream::adapter::strip_str;
use planbox_sdk::{Value, context, json};
use serde::Deserialize;

/// How much of a stream or body a message quotes.
const QUOTED_BYTES: usize = 2_000;

/// The shape that later tasks' refs need.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Text,
    Trimmed,
    Lines,
    Result,
}

impl Format {
    /// An empty output would fail the task, so `result` also stands in for blank text.
    pub fn apply(self, text: &str, result: &Value) -> String {
        let filled = |text: &&str| !text.trim().is_empty();
        match self {
            Self::Lines => json!(text.lines().filter(filled).collect::<Vec<_>>()).to_string(),
            Self::Text if filled(&text) => text.to_owned(),
            Self::Trimmed if filled(&text) => text.trim().to_owned(),
            Self::Text | Self::Trimmed | Self::Result => result.to_string(),
        }
    }
}

/// Outputs are text, so the report says when bytes had to be replaced.
pub fn text<'a>(what: &str, bytes: &'a [u8]) -> Cow<'a, str> {
    let text = String::from_utf8_lossy(bytes);
    if let Cow::Owned(_) = text {
        context::concern(format!("{what} is not UTF-8; the output has U+FFFD for its other bytes"));
    }
    text
}

/// `summary`, and below it the end of each stream that holds anything, without colour codes.
pub fn with_tails(summary: String, streams: &[&[u8]]) -> String {
    streams.iter().fold(summary, |message, stream| {
        let text = strip_str(&String::from_utf8_lossy(stream)).to_string();
        let text = text.trim();
        match text.ceil_char_boundary(text.len().saturating_sub(QUOTED_BYTES)) {
            _ if text.is_empty() => message,
            0 => format!("{message}\n{text}"),
            start => format!("{message}\n…{}", &text[start..]),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_format_gives_an_empty_output() {
        for (format, text, output) in [
            (Format::Text, " a\n", " a\n"),
            (Format::Text, "\n", r#"{"code":0}"#),
            (Format::Trimmed, " a b\r\n", "a b"),
            (Format::Trimmed, "", r#"{"code":0}"#),
            (Format::Lines, " a\r\n\r\nb\n", r#"[" a","b"]"#),
            (Format::Lines, "", "[]"),
            (Format::Result, "a", r#"{"code":0}"#),
        ] {
            assert_eq!(format.apply(text, &json!({ "code": 0 })), output, "{text:?}");
        }
    }

    #[test]
    fn a_message_quotes_the_end_of_each_stream() {
        let long = format!("{}!", "é".repeat(QUOTED_BYTES));
        let message = with_tails("failed".into(), &[long.as_bytes(), b"\n", b"why\n"]);
        assert_eq!(message, format!("failed\n…{}!\nwhy", "é".repeat(QUOTED_BYTES / 2 - 1)));
    }
}
