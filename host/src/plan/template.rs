//! Values that hold refs.

use serde_json::Value;

use super::refs::{self, RefError};
use super::{Code, Diagnostics, Names, Ref};
use crate::text;
use crate::yaml::Place;

/// A value from the plan, ready to have its refs resolved.
#[derive(Debug, Clone, PartialEq)]
pub enum Template {
    /// Holds no ref at any depth.
    Literal(Value),
    /// A string that is wholly a ref, and keeps the type of its value.
    Ref(Box<Ref>),
    Interpolated(Vec<Part>),
    List(Vec<Template>),
    /// A command's words. Each gives text, and a whole ref to a list gives a word for each entry.
    Words(Vec<Template>),
    Mapping(Vec<(String, Template)>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Part {
    Text(String),
    Ref(Ref),
}

/// Escapes `value`, so that as a template it gives itself back.
pub fn literal(value: Value) -> Value {
    match value {
        Value::String(text) => text.replace("${", "$${").into(),
        Value::Array(items) => items.into_iter().map(literal).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(key, value)| (key, literal(value))).collect()
        }
        other => other,
    }
}

impl Template {
    /// Text with a ref whose error has been reported. Its value is unknown, not that text.
    pub(super) const FAULTY: Self = Self::Interpolated(Vec::new());

    /// Finds the refs in `value`.
    pub(super) fn new(
        value: Value,
        place: &Place,
        names: &Names<'_>,
        out: &mut Diagnostics,
    ) -> Self {
        match value {
            value if !has_marker(&value) => Self::Literal(value),
            Value::String(text) => Scanner { place, names, out }.string(&text),
            Value::Array(items) => {
                let items = items.into_iter().enumerate();
                Self::List(
                    items
                        .map(|(index, item)| Self::new(item, &place.index(index), names, out))
                        .collect(),
                )
            }
            Value::Object(fields) => {
                let field = |(key, value): (String, _)| {
                    let template = Self::new(value, &place.key(&key), names, out);
                    (key, template)
                };
                Self::Mapping(fields.into_iter().map(field).collect())
            }
            other => Self::Literal(other),
        }
    }

    /// A mapping with one more field.
    pub(super) fn with_field(self, name: &str, field: Self) -> Self {
        let mut fields = match self {
            Self::Mapping(fields) => fields,
            Self::Literal(Value::Object(fields)) => {
                fields.into_iter().map(|(key, value)| (key, Self::Literal(value))).collect()
            }
            _ => Vec::new(),
        };
        fields.insert(0, (name.to_owned(), field));
        Self::Mapping(fields)
    }

    /// Adds the refs that stand within text.
    pub(super) fn collect_refs_in_text<'a>(&'a self, found: &mut Vec<&'a Ref>) {
        match self {
            Self::Literal(_) | Self::Ref(_) => {}
            Self::Interpolated(_) => self.collect_refs(found),
            Self::List(items) | Self::Words(items) => {
                items.iter().for_each(|item| item.collect_refs_in_text(found));
            }
            Self::Mapping(fields) => {
                fields.iter().for_each(|(_, field)| field.collect_refs_in_text(found));
            }
        }
    }

    pub fn refs(&self) -> Vec<&Ref> {
        let mut found = Vec::new();
        self.collect_refs(&mut found);
        found
    }

    pub(super) fn collect_refs<'a>(&'a self, found: &mut Vec<&'a Ref>) {
        match self {
            Self::Literal(_) => {}
            Self::Ref(whole) => found.push(whole),
            Self::Interpolated(parts) => found.extend(parts.iter().filter_map(|part| match part {
                Part::Ref(part) => Some(part),
                Part::Text(_) => None,
            })),
            Self::List(items) | Self::Words(items) => {
                items.iter().for_each(|item| item.collect_refs(found))
            }
            Self::Mapping(fields) => fields.iter().for_each(|(_, field)| field.collect_refs(found)),
        }
    }

    /// Whether no ref in it reads `item`, or calls a helper, which may.
    pub fn is_same_for_each_item(&self) -> bool {
        self.refs().iter().all(|found| found.calls.is_empty() && !found.reads_item())
    }

    /// The value as far as it is known before the run. Each ref becomes null, and its JSON
    /// pointer is listed.
    pub fn outline(&self) -> (Value, Vec<String>) {
        let mut unknown = Vec::new();
        (self.outline_at("", &mut unknown), unknown)
    }

    fn outline_at(&self, pointer: &str, unknown: &mut Vec<String>) -> Value {
        match self {
            Self::Literal(value) => value.clone(),
            Self::Ref(_) | Self::Interpolated(_) => {
                unknown.push(pointer.to_owned());
                Value::Null
            }
            Self::List(items) | Self::Words(items) => (items.iter().enumerate())
                .map(|(index, item)| item.outline_at(&format!("{pointer}/{index}"), unknown))
                .collect(),
            Self::Mapping(fields) => (fields.iter())
                .map(|(key, field)| {
                    let token = key.replace('~', "~0").replace('/', "~1");
                    (key.clone(), field.outline_at(&format!("{pointer}/{token}"), unknown))
                })
                .collect(),
        }
    }
}

fn has_marker(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("${"),
        Value::Array(items) => items.iter().any(has_marker),
        Value::Object(fields) => fields.values().any(has_marker),
        _ => false,
    }
}

/// For a field that is needed before the run, where a ref would silently stay text.
pub(super) fn refuse_refs(text: Option<&str>, place: &Place, out: &mut Diagnostics) {
    if text.is_some_and(|text| text.contains("${")) {
        out.error(Code::InvalidRef, place, "this field cannot hold a ref")
            .help("write the value itself: it is needed before any task runs");
    }
}

/// Reads a field that must be one whole ref.
pub(super) fn whole_ref(
    text: &str,
    place: &Place,
    names: &Names<'_>,
    out: &mut Diagnostics,
) -> Option<Ref> {
    let Some(inside) = inside_whole_ref(text) else {
        out.error(Code::InvalidRef, place, format!("`{text}` is not a ref"))
            .help("write one ref, such as `${item.name}` or `${task.field}`");
        return None;
    };
    Scanner { place, names, out }.parse(inside)
}

pub(super) fn inside_whole_ref(text: &str) -> Option<&str> {
    split_at_close(text.strip_prefix("${")?)
        .filter(|(_, after)| after.is_empty())
        .map(|(inside, _)| inside)
}

/// Splits at the first `}` that is not within double quotes, or failing that at the first.
pub(super) fn split_at_close(text: &str) -> Option<(&str, &str)> {
    let (mut quoted, mut escaped) = (false, false);
    let closes = |c| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        c == '}' && !quoted
    };
    text.split_once(closes).or_else(|| text.split_once('}'))
}

pub(super) struct Scanner<'a> {
    pub place: &'a Place,
    pub names: &'a Names<'a>,
    pub out: &'a mut Diagnostics,
}

impl Scanner<'_> {
    fn string(&mut self, text: &str) -> Template {
        if let Some(inside) = inside_whole_ref(text) {
            return self
                .parse(inside)
                .map_or(Template::FAULTY, |whole| Template::Ref(whole.into()));
        }
        let mut parts = Vec::new();
        let mut plain = String::new();
        let mut rest = text;
        while let Some((before, after)) = rest.split_once("${") {
            rest = after;
            if let Some(before) = before.strip_suffix('$') {
                plain.extend([before, "${"]);
            } else if !self.starts_a_ref(after) {
                plain.extend([before, "${"]);
            } else if let Some((inside, after)) = split_at_close(after) {
                plain.push_str(before);
                parts.push(Part::Text(std::mem::take(&mut plain)));
                parts.extend(self.parse(inside).map(Part::Ref));
                rest = after;
            } else {
                self.syntax_error(after, "it has no closing `}`");
                return Template::FAULTY;
            }
        }
        plain.push_str(rest);
        if parts.is_empty() {
            return Template::Literal(plain.into());
        }
        parts.push(Part::Text(plain));
        Template::Interpolated(parts)
    }

    /// Within a longer string, `${HOME}` and the like belong to some other language.
    fn starts_a_ref(&mut self, after_marker: &str) -> bool {
        let name = refs::leading_name(after_marker);
        let names = self.names;
        if names.is_reserved(name) || names.find(name).is_some() || names.advice(name).is_some() {
            return true;
        }
        let known = names.roots();
        if let Some(near) =
            (name.len() > 2 && self.out.may_search()).then(|| text::nearest(name, known)).flatten()
        {
            let message = format!("`${{{name}…}}` names no task, so it stays text");
            let help = format!("did you mean `{near}`? Write `$${{` if text is what you want");
            self.out.error(Code::InvalidRef, self.place, message).as_warning().help(help);
        }
        false
    }

    /// Reads what stands between `${` and `}`.
    pub fn parse(&mut self, inside: &str) -> Option<Ref> {
        match Ref::parse(inside, self.place, self.names) {
            Ok(parsed) => return Some(parsed),
            Err(RefError::Syntax(cause)) => self.syntax_error(&format!("{inside}}}"), &cause),
            Err(RefError::UnknownTask(id)) => {
                let known = self.names.roots();
                let unknown = self.out.unknown(Code::UnknownTask, self.place, ("task", &id), known);
                if let Some(advice) = self.names.advice(&id) {
                    unknown.help(advice);
                } else if !id.contains(char::is_lowercase) {
                    unknown.help("refs do not read the environment; `$${` writes a literal `${`");
                }
            }
        }
        None
    }

    fn syntax_error(&mut self, after_marker: &str, cause: &str) {
        let message = format!("`${{{}` is not a valid ref: {cause}", text::clip(after_marker, 80));
        self.out.error(Code::InvalidRef, self.place, message).help(
            "a ref looks like `${task.field | helper(item.name)}`; `$${` writes a literal `${`",
        );
    }
}
