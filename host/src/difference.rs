//! Where two texts part.

use crate::text;

const BYTES_BEFORE: usize = 20;
const BYTES_SHOWN: usize = 80;

/// For example `at byte 4: it was "one two" and is "one 2"`.
pub fn between(before: &str, now: &str) -> String {
    let pairs = before.char_indices().zip(now.chars());
    let mut different = pairs.filter(|((_, was), is)| was != is).map(|((at, _), _)| at);
    let at = different.next().unwrap_or(before.len().min(now.len()));
    let from = before.floor_char_boundary(at.saturating_sub(BYTES_BEFORE));
    let (was, is) =
        (text::clip(&before[from..], BYTES_SHOWN), text::clip(&now[from..], BYTES_SHOWN));
    format!("at byte {at}: it was {was:?} and is {is:?}")
}
