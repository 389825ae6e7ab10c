//! `codelinks_comment`: one-line comments that sphinx-codelinks reads as needs.

mod style;
#[cfg(test)]
mod tests;

use planbox_sdk::{Result, Validator, Value, Verdict};
use serde::Deserialize;
use validator_common::{Parsed, excerpt, judge};

use style::{Field, Kind, Style};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CodelinksComment {
    #[serde(default)]
    oneline_style: Style,
}

impl Validator for CodelinksComment {
    type Config = Self;

    fn check(output: &str, Self { oneline_style: style }: Self) -> Result<Verdict> {
        style.check()?;
        Ok(judge(output, |text| comments(text, &style)))
    }
}

fn comments(text: &str, style: &Style) -> Parsed {
    let (mut needs, mut errors) = (Vec::new(), Vec::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        match comment(line, style) {
            Ok(need) => needs.push(need),
            Err(why) => errors.push(format!(
                "line {number}: {} {why}; write `{}`",
                excerpt(line),
                style.template()
            )),
        }
    }
    if errors.is_empty() { Ok(needs.into()) } else { Err(errors) }
}

fn comment(line: &str, style: &Style) -> Result<Value, String> {
    let fields = &style.needs_fields;
    let content = content(line, style).ok_or("is not a one-line comment")?;
    let is_list = |index: usize| fields.get(index).is_some_and(|field| field.kind == Kind::List);
    let given = split(content, style.field_split_char, is_list);
    if given.len() > fields.len() {
        let mark = style.field_split_char;
        return Err(format!("has too many fields (a `{mark}` within one is written `\\{mark}`)"));
    }
    let entry = |(index, field): (usize, &Field)| {
        Ok((field.name.clone(), value(field, given.get(index).map(String::as_str))?))
    };
    fields.iter().enumerate().map(entry).collect()
}

/// What stands between the start and end sequences. Around them only marks such as `//` may be.
fn content<'a>(line: &'a str, style: &Style) -> Option<&'a str> {
    let (before, rest) = line.split_once(&style.start_sequence)?;
    let (content, after) = match style.end() {
        "" => (rest, ""),
        end => rest.rsplit_once(end)?,
    };
    (!before.chars().chain(after.chars()).any(char::is_alphanumeric)).then(|| content.trim())
}

fn value(field: &Field, given: Option<&str>) -> Result<Value, String> {
    let name = &field.name;
    match (given.filter(|text| !text.is_empty() || field.default.is_some()), field.kind) {
        (None, _) => field.default.clone().ok_or_else(|| format!("has no `{name}`")),
        (Some(text), Kind::Text) => Ok(text.into()),
        (Some(text), Kind::List) => {
            match text.strip_prefix('[').and_then(|it| it.strip_suffix(']')).map(str::trim) {
                Some("") => Ok(Value::Array(Vec::new())),
                Some(items) => Ok(split(items, ',', |_| false).into()),
                None => Err(format!("must have its `{name}` in square brackets")),
            }
        }
    }
}

/// Splits as sphinx-codelinks does: a backslash escapes in text, and brackets group in a list.
fn split(content: &str, separator: char, is_list: impl Fn(usize) -> bool) -> Vec<String> {
    let (mut fields, mut field) = (Vec::new(), String::new());
    let mut in_brackets = false;
    let mut characters = content.chars().peekable();
    while let Some(character) = characters.next() {
        match (character, is_list(fields.len())) {
            ('\\', false) => {
                let escaped = characters.next_if(|it| [separator, '[', ']', '\\'].contains(it));
                // Before any other character it is text, and at the very end it is dropped.
                field.extend(escaped.or(characters.peek().and(Some('\\'))));
            }
            _ if character == separator && !in_brackets => fields.push(std::mem::take(&mut field)),
            ('[' | ']', true) => {
                in_brackets = character == '[';
                field.push(character);
            }
            _ => field.push(character),
        }
    }
    fields.iter().chain([&field]).map(|field| field.trim().to_owned()).collect()
}
