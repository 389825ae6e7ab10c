//! Pieces of prompts, questions and reports.

use std::fmt::Display;

/// Longer lists end in a count.
const MAX_NAMED: usize = 50;

pub fn or_none(text: &str) -> &str {
    if text.trim().is_empty() { "None" } else { text }
}

/// `a, b, c`.
pub fn names(names: &[String]) -> String {
    let named = names[..names.len().min(MAX_NAMED)].join(", ");
    match names.len().saturating_sub(MAX_NAMED) {
        0 => or_none(&named).to_owned(),
        more => format!("{named} and {more} more"),
    }
}

/// A Markdown list.
pub fn bullets(items: impl IntoIterator<Item = impl Display>) -> String {
    let bullet = |item: String| format!("- {}", item.replace('\n', "\n  "));
    let bullets: Vec<_> = items.into_iter().map(|item| bullet(item.to_string())).collect();
    or_none(&bullets.join("\n")).to_owned()
}

/// Without tabs or spaces at the ends of lines, for which YAML would print it as one quoted line.
pub fn tidy(text: &str) -> String {
    text.lines().map(|line| line.trim_end().replace('\t', "    ") + "\n").collect()
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn answered(question: &str, answer: &str) -> String {
    format!("Question: {question}\nAnswer: {answer}")
}
