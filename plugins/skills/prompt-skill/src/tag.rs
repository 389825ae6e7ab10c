//! A word that marks out the parts of a prompt or reply, and that the data in them does not hold.

use std::collections::BTreeSet;

const STEM: &str = "planbox-";

/// The first of `planbox-1`, `planbox-2`… that `data` lacks in any letter case.
/// A random one would make a resumed run's prompt differ from the recorded one.
pub fn absent_from(data: &[&str]) -> String {
    let data = data.join("\n").to_ascii_lowercase();
    let taken: BTreeSet<usize> = data
        .split(STEM)
        .skip(1)
        .filter_map(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok())
        .collect();
    let free = (1..).find(|number| !taken.contains(number)).unwrap_or_default();
    format!("{STEM}{free}")
}

/// The words of `line` in lower case, without the Markdown and punctuation around each.
pub fn words(line: &str) -> Vec<String> {
    line.split_whitespace()
        .map(|word| word.trim_matches(['*', '`', '#', ':', '.']).to_ascii_lowercase())
        .filter(|word| !word.is_empty())
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tag_avoids_those_in_the_data() {
        for (data, tag) in [
            (&["planbox-sdk 1"][..], "planbox-1"),
            (&["END planbox-1 2", "**PLANBOX-2** PASS"], "planbox-3"),
            (&["planbox-planbox-1 planbox-99999999999999999999999"], "planbox-2"),
        ] {
            assert_eq!(absent_from(data), tag, "{data:?}");
        }
    }
}
