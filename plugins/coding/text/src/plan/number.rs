//! The numbers and ids that people write before a task's title.

use std::collections::BTreeSet;

use crate::{after, one_line};

/// The id of the task with this number: `task_m_1` for `M.1`.
pub fn id(number: &str) -> String {
    format!("task_{}", number.to_lowercase().replace(['.', '-'], "_"))
}

/// Splits `0.1: Title`, which follows the word "Task" or starts a heading.
pub fn split(text: &str) -> Option<(String, String)> {
    let text = text.trim_start_matches([' ', '#']);
    let end = text.find(|c: char| !c.is_ascii_alphanumeric() && c != '.').unwrap_or(text.len());
    let number = text[..end].trim_end_matches('.');
    let is_letter =
        number.len() == 1 && !number.eq_ignore_ascii_case("s") && text[end..].starts_with(':');
    (is_letter || number.contains(|c: char| c.is_ascii_digit()))
        .then(|| (number.to_owned(), title(&text[end..])))
}

fn title(text: &str) -> String {
    one_line(text.trim_start_matches([' ', ':', ')', '-', '–', '—']))
}

/// What may be the number of a list item: `2`, `1.1`, `T001`, `AUTH-7` or `Task 2`.
pub struct Label {
    pub number: String,
    pub title: String,
    /// If not, it may be the title's first word, as in "404 page" or "S3 upload".
    pub is_certain: bool,
}

impl Label {
    pub fn of(text: &str) -> Option<Self> {
        let named = after(text, "task").map(|rest| rest.strip_prefix('-').unwrap_or(rest));
        if let Some((number, title)) = named.and_then(split) {
            return Some(Self { number, title, is_certain: true });
        }
        let (word, rest) = text.split_once(' ').unwrap_or((text, ""));
        let number = word.trim_start_matches(['[', '(', '`', '#']);
        let number = number.trim_end_matches([']', ')', '`', '.', ':']);
        let series = series(number);
        let digits = &number[series.len()..];
        let digits = digits.strip_suffix(|c: char| c.is_ascii_lowercase()).unwrap_or(digits);
        let is_numeric = |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_digit());
        let is_series = series.is_empty() || series.starts_with(|c: char| c.is_ascii_alphabetic());
        if !is_series || !digits.split('.').all(is_numeric) {
            return None;
        }
        let is_certain = match series {
            "" => word.ends_with(['.', ')', ':']),
            _ => {
                series.eq_ignore_ascii_case("t") || (digits.starts_with('0') && is_numeric(digits))
            }
        };
        let may_be_a_count = is_numeric(word);
        let title = if may_be_a_count { text.to_owned() } else { title(rest) };
        Some(Self { number: number.to_owned(), title, is_certain })
    }

    /// Whether it can name a step within a task, where a plain `2` would be a task's number.
    pub fn can_name_a_step(&self) -> bool {
        let is_plain = self.number.bytes().all(|byte| byte.is_ascii_digit());
        !is_plain && (self.is_certain || self.number.contains(['.', '-']))
    }
}

/// The `T` of `T001`.
fn series(number: &str) -> &str {
    let rest = number.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == '-');
    &number[..number.len() - rest.len()]
}

/// Drops each label that is uncertain, unless most of the list is numbered in its way.
pub fn drop_doubtful(labels: &mut [Option<Label>]) {
    let all: Vec<_> = labels.iter().flatten().map(|it| series(&it.number).to_owned()).collect();
    let most = (labels.len() / 2).max(1);
    let is_usual = |number: &str| all.iter().filter(|it| *it == series(number)).count() > most;
    for label in labels {
        label.take_if(|label| !label.is_certain && !is_usual(&label.number));
    }
}

/// Takes `wanted`, or else the first of `wanted.new`, `wanted.new.new`… whose id is free.
pub fn take_free(mut wanted: String, ids: &mut BTreeSet<String>) -> String {
    while !ids.insert(id(&wanted)) {
        wanted.push_str(".new");
    }
    wanted
}
