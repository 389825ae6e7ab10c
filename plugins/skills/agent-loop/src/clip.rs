//! Keeping what a tool returns small enough for the model's context.

use std::borrow::Cow;

/// The most that one tool call returns, besides a note on what was left out.
pub const RESULT_BYTES: usize = 30_000;
/// The most that is shown of one line of a file.
pub const LINE_BYTES: usize = 2_000;

/// `text`, without its middle if it is over `max` bytes. Errors tend to be at either end.
pub fn middle(text: &str, max: usize) -> Cow<'_, str> {
    if text.len() <= max {
        return text.into();
    }
    let head = text.floor_char_boundary(max / 2);
    let tail = text.ceil_char_boundary(text.len() - max / 2);
    format!("{}[… {} bytes left out …]{}", &text[..head], tail - head, &text[tail..]).into()
}

/// As many of `lines` as fit in a result. If some do not, `advice` is told how many did.
pub fn listing(lines: impl Iterator<Item = String>, advice: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    for (shown, line) in lines.enumerate() {
        if text.len() + line.len() >= RESULT_BYTES {
            return format!("{text}[There is more. {}]", advice(shown));
        }
        text.extend([&line, "\n"]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_marked_and_splits_no_character() {
        assert_eq!(middle("ééé", 6), "ééé");
        assert_eq!(middle("éééé", 6), "é[… 4 bytes left out …]é");
    }

    #[test]
    fn a_listing_stops_at_a_whole_line() {
        let text = listing(std::iter::repeat("a".repeat(99)), |shown| format!("Skip {shown}."));
        assert_eq!(&text[RESULT_BYTES - 2..], "a\n[There is more. Skip 300.]");
    }
}
