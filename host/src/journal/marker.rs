//! The markers in recorded text, such as `${workspace}`. A `${` that was there becomes `${$}`.

use std::borrow::Cow;

use serde_json::Value;

/// A value, and the name that is recorded in its place.
pub struct Replacement<'a> {
    pub value: &'a str,
    pub name: &'a str,
    /// Whether it counts only where it is a whole path, or the start of one.
    pub is_path: bool,
}

/// Earlier replacements win.
pub fn insert<'a>(text: &'a str, replacements: &[Replacement<'_>]) -> Cow<'a, str> {
    let Some((first, rest)) = replacements.split_first() else {
        return if text.contains("${") { text.replace("${", "${$}").into() } else { text.into() };
    };
    let (mut marked, mut done) = (String::new(), 0);
    for (start, found) in text.match_indices(first.value) {
        let end = start + found.len();
        if !first.is_path || (starts_path(&text[..start]) && ends_name(&text[end..])) {
            marked.extend([&*insert(&text[done..start], rest), "${", first.name, "}"]);
            done = end;
        }
    }
    if done == 0 { insert(text, rest) } else { (marked + &insert(&text[done..], rest)).into() }
}

/// Replaces each marker with what `value_of` gives for its name.
pub fn expand<'a>(text: &'a str, value_of: &mut impl FnMut(&str) -> String) -> Cow<'a, str> {
    let Some((start, marked)) = text.split_once("${") else { return text.into() };
    let mut expanded = start.to_owned();
    for piece in marked.split("${") {
        let (name, rest) = piece.split_once('}').unwrap_or((piece, ""));
        match name {
            "$" => expanded.push_str("${"),
            name => expanded.push_str(&value_of(name)),
        }
        expanded.push_str(rest);
    }
    expanded.into()
}

/// Changes every string in `value`, keys included.
pub fn rewrite(value: &mut Value, change: &mut impl for<'a> FnMut(&'a str) -> Cow<'a, str>) {
    match value {
        Value::String(text) => {
            if let Cow::Owned(changed) = change(text) {
                *text = changed;
            }
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rewrite(item, change)),
        Value::Object(fields) => {
            if fields.keys().any(|key| matches!(change(key), Cow::Owned(_))) {
                let changed = |(key, field): (String, _)| (change(&key).into(), field);
                *fields = std::mem::take(fields).into_iter().map(changed).collect();
            }
            fields.values_mut().for_each(|field| rewrite(field, change));
        }
        _ => {}
    }
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || "_-~".contains(c)
}

/// Not so in `https://x/app` or `../app`, but after `file://` or a line break within JSON.
fn starts_path(before: &str) -> bool {
    ["file://", r"\n", r"\t"].iter().any(|lead| before.ends_with(lead))
        || !before.ends_with(|c| is_in_name(c) || "./".contains(c))
}

/// Not so in `/application` or `/app.old`, but before the full stop of a sentence.
fn ends_name(after: &str) -> bool {
    !after.trim_start_matches('.').starts_with(is_in_name)
}
