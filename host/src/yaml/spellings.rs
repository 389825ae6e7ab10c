//! How numbers and booleans were written, where a JSON value would write them otherwise.

use std::collections::HashMap;
use std::fmt;

use serde_json::Value;
use serde_json::value::RawValue;

use super::values::is_id;
use super::{Place, Step};

/// A scalar that prints otherwise than it was written, such as `3.10`, `0x1F` or `True`.
#[derive(Debug, Clone, PartialEq)]
pub struct Respelled {
    pub written: String,
    pub value: Value,
}

impl fmt::Display for Respelled {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}` is read as {}", crate::text::clip(&self.written, 80), self.value)
    }
}

/// The respelled scalars of a value, in the value's shape.
#[derive(Debug, Clone, Default, PartialEq)]
pub enum Spellings {
    #[default]
    None,
    Scalar(Box<Respelled>),
    List(Vec<Spellings>),
    Mapping(Vec<(String, Spellings)>),
    /// The value was computed from this scalar, so no part of it has a known spelling.
    Lost(Box<Respelled>),
}

impl Spellings {
    /// Compares `value` with `written`, the same with its scalars as text. An id that was read as
    /// a number becomes text again.
    pub(super) fn new(value: &mut Value, written: &Value) -> Self {
        match (&mut *value, written) {
            (Value::Number(number), Value::String(text)) if is_id(number, text) => {
                *value = written.clone();
                Self::None
            }
            (scalar @ (Value::Number(_) | Value::Bool(_)), Value::String(text)) => {
                let printed = scalar.to_string();
                if printed == *text {
                    return Self::None;
                }
                Self::Scalar(Respelled { written: text.clone(), value: scalar.clone() }.into())
            }
            (Value::Array(items), Value::Array(texts)) => {
                Self::list(items.iter_mut().zip(texts).map(|(item, text)| Self::new(item, text)))
            }
            (Value::Object(fields), Value::Object(_)) => Self::mapping(
                fields.iter_mut().map(|(key, field)| (&**key, Self::new(field, &written[key]))),
            ),
            _ => Self::None,
        }
    }

    /// For a `value` that something else read from `text`, perhaps as JSON or YAML. Only the
    /// scalars that `text` has in the same place count. An id becomes text again.
    pub fn recover(value: &mut Value, text: &str, max_size: u64) -> Self {
        let written = match serde_json::from_str(text) {
            // JSON has one way to write an integer or a boolean.
            Ok(json) if holds(value, Value::is_f64) => written_in_json(value, json),
            Err(_) if holds(value, |scalar| scalar.is_number() || scalar.is_boolean()) => {
                let Ok(document) = super::read(text, max_size) else { return Self::None };
                written_in_yaml(value, &document.value, &document.spellings)
            }
            _ => return Self::None,
        };
        Self::new(value, &written)
    }

    pub fn list(items: impl Iterator<Item = Self>) -> Self {
        let items = Vec::from_iter(items);
        if items.iter().all(Self::is_none) { Self::None } else { Self::List(items) }
    }

    pub fn mapping<'a>(fields: impl Iterator<Item = (&'a str, Self)>) -> Self {
        let fields = fields.filter(|(_, field)| !field.is_none());
        let mut fields = Vec::from_iter(fields.map(|(key, field)| (key.to_owned(), field)));
        fields.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
        if fields.is_empty() { Self::None } else { Self::Mapping(fields) }
    }

    pub fn is_none(&self) -> bool {
        matches!(self, Self::None)
    }

    pub fn index(&self, index: usize) -> &Self {
        match self {
            Self::List(items) => items.get(index).unwrap_or(&Self::None),
            Self::Lost(_) => self,
            _ => &Self::None,
        }
    }

    /// As in a ref, a number picks from a list.
    pub fn field(&self, name: &str) -> &Self {
        match self {
            Self::Mapping(fields) => fields
                .binary_search_by_key(&name, |(key, _)| key.as_str())
                .map_or(&Self::None, |at| &fields[at].1),
            _ => self.index(name.parse().unwrap_or(usize::MAX)),
        }
    }

    pub fn follow(&self, fields: &[String]) -> &Self {
        fields.iter().fold(self, |within, name| within.field(name))
    }

    pub fn at(&self, place: &Place) -> &Self {
        place.steps().iter().fold(self, |within, step| match step {
            Step::Key(key) => within.field(key),
            Step::Index(index) => within.index(*index),
        })
    }

    /// The first respelled scalar at any depth.
    pub fn first(&self) -> Option<&Respelled> {
        match self {
            Self::None => None,
            Self::Scalar(scalar) | Self::Lost(scalar) => Some(scalar),
            Self::List(items) => items.iter().find_map(Self::first),
            Self::Mapping(fields) => fields.iter().find_map(|(_, field)| field.first()),
        }
    }

    /// Each respelled scalar, with its place below `place`.
    pub fn all(&self, place: &Place) -> Vec<(Place, &Respelled)> {
        match self {
            Self::None => Vec::new(),
            Self::Scalar(scalar) | Self::Lost(scalar) => vec![(place.clone(), scalar)],
            Self::List(items) => (items.iter().enumerate())
                .flat_map(|(index, item)| item.all(&place.index(index)))
                .collect(),
            Self::Mapping(fields) => {
                fields.iter().flat_map(|(key, field)| field.all(&place.key(key))).collect()
            }
        }
    }

    /// `value` as JSON, with each number as it was written wherever JSON allows that.
    pub fn write_json(&self, value: &Value) -> String {
        let joined = |parts: Vec<String>| parts.join(",");
        match (self, value) {
            (Self::Scalar(it), _)
                if it.written.parse::<Value>().is_ok_and(|read| read == *value) =>
            {
                it.written.clone()
            }
            (Self::List(_), Value::Array(items)) => {
                let item = |(index, item)| self.index(index).write_json(item);
                format!("[{}]", joined(items.iter().enumerate().map(item).collect()))
            }
            (Self::Mapping(_), Value::Object(fields)) => {
                let member = |(key, field): (&String, _)| {
                    format!("{}:{}", Value::from(key.as_str()), self.field(key).write_json(field))
                };
                format!("{{{}}}", joined(fields.iter().map(member).collect()))
            }
            _ => value.to_string(),
        }
    }

    /// A value of this shape that has each spelling as text, and null elsewhere.
    pub fn to_value(&self) -> Value {
        match self {
            Self::None => Value::Null,
            Self::Scalar(scalar) | Self::Lost(scalar) => scalar.written.as_str().into(),
            Self::List(items) => items.iter().map(Self::to_value).collect(),
            Self::Mapping(fields) => {
                fields.iter().map(|(key, field)| (key.clone(), field.to_value())).collect()
            }
        }
    }
}

fn holds(value: &Value, is_wanted: fn(&Value) -> bool) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| holds(item, is_wanted)),
        Value::Object(fields) => fields.values().any(|field| holds(field, is_wanted)),
        scalar => is_wanted(scalar),
    }
}

/// `value`'s shape, with the text of each number that `json` has too.
fn written_in_json(value: &Value, json: &RawValue) -> Value {
    let text = json.get();
    match value {
        Value::Number(number) if text.parse().ok() == number.as_f64() => text.into(),
        Value::Array(items) => {
            let parts: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
            items.iter().zip(parts).map(|(item, part)| written_in_json(item, part)).collect()
        }
        Value::Object(fields) => {
            let parts: HashMap<String, &RawValue> = serde_json::from_str(text).unwrap_or_default();
            (parts.into_iter())
                .filter_map(|(key, part)| Some((written_in_json(fields.get(&key)?, part), key)))
                .map(|(written, key)| (key, written))
                .collect()
        }
        _ => Value::Null,
    }
}

/// `value`'s shape, with the text of each scalar that `read` has too.
fn written_in_yaml(value: &Value, read: &Value, spellings: &Spellings) -> Value {
    match (value, read) {
        (Value::Array(items), _) => (items.iter().enumerate())
            .map(|(index, item)| written_in_yaml(item, &read[index], spellings.index(index)))
            .collect(),
        (Value::Object(fields), _) => (fields.iter())
            .map(|(key, it)| (key.clone(), written_in_yaml(it, &read[key], spellings.field(key))))
            .collect(),
        // Another reader took an id for a number.
        (Value::Number(number), Value::String(text))
            if is_id(number, text) && text.parse().ok() == number.as_f64() =>
        {
            read.clone()
        }
        _ if value == read => spellings.to_value(),
        _ => Value::Null,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::yaml::read;

    #[test]
    fn a_yaml_scalar_is_text_or_keeps_its_spelling() {
        let digits = |count| "1234567890".repeat(count);
        for (written, value) in [
            ("3.10", json!(3.1)),
            ("3.", json!(3.0)),
            (".5", json!(0.5)),
            ("1e3", json!(1000.0)),
            ("1e308", json!(1e308)),
            ("6.02e23", json!(6.02e23)),
            ("0.12345678901234567890123", json!(0.123_456_789_012_345_68)),
            ("+4930123", json!(4_930_123)),
            ("-0", json!(0)),
            ("0x1F", json!(31)),
            ("0o17", json!(15)),
            ("True", json!(true)),
        ] {
            let document = read(written, 999).unwrap();
            assert_eq!(document.value, value, "{written}");
            assert_eq!(document.spellings.to_value(), written);
        }
        let hex = format!("0x{}", "e1".repeat(12));
        let negative = "-9223372036854775809";
        for text in ["007", "1_000", "1234e56", "0123E45", negative, &digits(3), &digits(5), &hex] {
            let document = read(text, 999).unwrap();
            assert_eq!((document.value, document.spellings), (json!(text), Spellings::None));
        }
        for plain in ["1", "-1", "1.5", "1.0", "true", "18446744073709551615", "'3.10'"] {
            assert_eq!(read(plain, 999).unwrap().spellings, Spellings::None, "{plain}");
        }
    }

    #[test]
    fn a_spelling_follows_aliases_and_merges() {
        let text = "a: &a {x: 1.10, y: 1.20}\nb: {<<: *a, y: 1.2}\nc: [1, *a]";
        let a = json!({"x": "1.10", "y": "1.20"});
        assert_eq!(
            read(text, 999).unwrap().spellings.to_value(),
            json!({"a": a, "b": {"x": "1.10"}, "c": [null, a]})
        );
        let hidden = "a: {<<: [{x: 1, y: a}, {x: 1.0e0, y: 1.10, z: 0x1}]}";
        let spellings = read(hidden, 999).unwrap().spellings;
        assert_eq!(spellings.to_value(), json!({"a": {"z": "0x1"}}));
    }

    #[test]
    fn only_what_the_text_has_in_the_same_place_is_recovered() {
        for text in [
            r#"{"same": [2.50], "changed": 1.10, "id": 100000000000000000000000000001}"#,
            "same: [2.50]\nchanged: 1.10\nid: 100000000000000000000000000001",
        ] {
            let mut value = json!({"same": [2.5], "changed": 7.5, "new": 0.5, "id": 1e29});
            let spellings = Spellings::recover(&mut value, text, 999);
            assert_eq!(spellings.to_value(), json!({"same": ["2.50"]}), "{text}");
            assert_eq!(value["id"], "100000000000000000000000000001");
            assert_eq!(value["changed"], 7.5);
        }
    }
}
