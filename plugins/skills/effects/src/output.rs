//! What a program or a server gave back, as an output or in a message.

use std::borrow::Cow;

use anstream::adapter::strip_str;
use planbox_sdk::{Value, context, json};
use serde::Deserialize;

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

/// `summary`, and below it each stream that holds anything, without colour codes. The streams
/// share `max_bytes`, and a short one leaves the rest of its share to the others.
pub fn with_quotes(summary: String, streams: &[&[u8]], max_bytes: usize) -> String {
    let plain = |stream: &&[u8]| strip_str(&String::from_utf8_lossy(stream)).to_string();
    let texts = Vec::from_iter(streams.iter().map(plain));
    let texts = Vec::from_iter(texts.iter().map(|text| text.trim()).filter(|it| !it.is_empty()));
    let share = share(texts.iter().map(|text| text.len()).collect(), max_bytes);
    texts.iter().fold(summary, |message, text| format!("{message}\n{}", both_ends(text, share)))
}

/// The most that one text may keep, for all of them to fit in `room`.
fn share(mut lengths: Vec<usize>, mut room: usize) -> usize {
    lengths.sort_unstable();
    for (done, &length) in lengths.iter().enumerate() {
        let even = room / (lengths.len() - done);
        if length > even {
            return even;
        }
        room -= length;
    }
    usize::MAX
}

/// A test runner or a compiler starts with the first error, and ends with a list or a count.
fn both_ends(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let half = max_bytes / 2;
    let start = &text[..text.floor_char_boundary(half)];
    let end = &text[text.ceil_char_boundary(text.len() - half)..];
    // Whole lines, unless that would give up most of an end.
    let start = start.rfind('\n').filter(|&at| at >= half / 2).map_or(start, |at| &start[..at]);
    let end = end.find('\n').filter(|&at| at < half / 2).map_or(end, |at| &end[at + 1..]);
    let left_out = text.len() - start.len() - end.len();
    format!("{start}\n[… {left_out} bytes left out …]\n{end}").into()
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

    fn quoted(streams: &[&str], max_bytes: usize) -> String {
        let streams = Vec::from_iter(streams.iter().map(|stream| stream.as_bytes()));
        with_quotes("failed".into(), &streams, max_bytes)
    }

    #[test]
    fn what_fits_is_quoted_whole_and_without_colours() {
        assert_eq!(quoted(&["\x1b[31mred\x1b[0m\n", " \n", "why\n"], 6), "failed\nred\nwhy");
        assert_eq!(with_quotes("failed".into(), &[b"caf\xe9"], 6), "failed\ncaf\u{fffd}");
    }

    #[test]
    fn a_long_stream_keeps_whole_lines_from_each_end() {
        let text = "first\nsecond\nthird\nfourth\nfifth\nlast";
        assert_eq!(quoted(&[text], 16), "failed\nfirst\n[… 27 bytes left out …]\nlast");
    }

    #[test]
    fn a_long_line_is_cut_between_characters() {
        let text = format!("a\n{}\nz", "é".repeat(20));
        assert_eq!(quoted(&[&text], 14), "failed\na\néé\n[… 32 bytes left out …]\néé\nz");
    }

    #[test]
    fn the_streams_share_the_room() {
        let long = "0123456789".repeat(2);
        assert_eq!(quoted(&[&long, "ab"], 10), "failed\n0123\n[… 12 bytes left out …]\n6789\nab");
        let cut = "01\n[… 16 bytes left out …]\n89";
        assert_eq!(quoted(&[&long, &long], 8), format!("failed\n{cut}\n{cut}"));
    }

    #[test]
    fn at_every_size_the_note_accounts_for_all_that_is_missing() {
        let text = "é\n€€ 𝄞\r\n\nx".repeat(4);
        for max_bytes in 0..text.len() {
            let cut = both_ends(&text, max_bytes);
            let (start, rest) = cut.split_once("\n[… ").unwrap();
            let (count, end) = rest.split_once(" bytes left out …]\n").unwrap();
            assert!(text.starts_with(start) && text.ends_with(end), "{cut}");
            assert!(start.len() + end.len() <= max_bytes, "{cut}");
            assert_eq!(count.parse(), Ok(text.len() - start.len() - end.len()));
        }
    }
}
