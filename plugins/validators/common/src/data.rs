//! JSON and YAML, read into JSON values without silently losing anything.

use std::fmt;

use planbox_sdk::{Map, Value};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::excerpt;

/// Leaves the host room to nest a value in its own records, within `serde_json`'s limit of 128.
const MAX_DEPTH: usize = 100;

/// One JSON value. An error names its line and column.
pub fn json(text: &str) -> Result<Value, String> {
    let mut reader = serde_json::Deserializer::from_str(text);
    let value = Strict { depth: 0, merges: false }.deserialize(&mut reader);
    value.and_then(|value| reader.end().map(|()| value)).map_err(|error| error.to_string())
}

/// One YAML document, with its aliases and `<<` keys expanded.
pub fn yaml(text: &str) -> Result<Value, String> {
    let reader = serde_yaml::Deserializer::from_str(text);
    Strict { depth: 0, merges: true }.deserialize(reader).map_err(|error| error.to_string())
}

/// An output that must be JSON, with an error written for its author.
pub fn json_output(text: &str) -> crate::Parsed {
    json(text).map_err(|why| vec![format!("invalid JSON: {why}; give JSON and no text around it")])
}

/// For example `a list`.
pub fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}

/// Reads as `Value` does, but refuses a repeated key and a number that JSON cannot hold.
#[derive(Clone, Copy)]
struct Strict {
    depth: usize,
    merges: bool,
}

impl Strict {
    fn nested<E: de::Error>(self) -> Result<Self, E> {
        if self.depth == MAX_DEPTH {
            return Err(E::custom(format_args!("nested more than {MAX_DEPTH} levels deep")));
        }
        Ok(Self { depth: self.depth + 1, ..self })
    }
}

impl<'de> DeserializeSeed<'de> for Strict {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<Value, D::Error> {
        reader.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Strict {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold, with no YAML tag")
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        value.is_finite().then(|| value.into()).ok_or_else(|| E::custom("not a finite number"))
    }

    fn visit_str<E>(self, value: &str) -> Result<Value, E> {
        Ok(value.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let nested = self.nested()?;
        std::iter::from_fn(|| items.next_element_seed(nested).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let nested = self.nested()?;
        let mut map = Map::new();
        while let Some(key) = entries.next_key_seed(NewKey(&map))? {
            map.insert(key, entries.next_value_seed(nested)?);
        }
        if self.merges {
            merge(&mut map).map_err(de::Error::custom)?;
        }
        Ok(map.into())
    }
}

/// A key that is not yet in this mapping. Refusing it as it is read puts its line in the error.
struct NewKey<'a>(&'a Map<String, Value>);

impl<'de> DeserializeSeed<'de> for NewKey<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, reader: D) -> Result<String, D::Error> {
        reader.deserialize_str(self)
    }
}

impl Visitor<'_> for NewKey<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text as a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        if self.0.contains_key(key) {
            return Err(E::custom(format_args!("duplicate key {}", excerpt(key))));
        }
        Ok(key.to_owned())
    }
}

/// Replaces a YAML `<<` key with the entries that it stands for.
fn merge(map: &mut Map<String, Value>) -> Result<(), &'static str> {
    let sources = match map.shift_remove("<<") {
        Some(Value::Array(sources)) => sources,
        source => source.into_iter().collect(),
    };
    for source in sources {
        let Value::Object(source) = source else { return Err("`<<` takes only mappings") };
        for (key, value) in source {
            map.entry(key).or_insert(value);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use planbox_sdk::json;

    use super::*;

    type Reader = fn(&str) -> Result<Value, String>;

    #[test]
    fn values_are_read_whole() {
        let cases: [(Reader, _, _); _] = [
            (
                json,
                r#"{"é": [1, -2, 0.5, null], "<<": 1}"#,
                json!({"é": [1, -2, 0.5, null], "<<": 1}),
            ),
            (yaml, "1: a\r\ntrue: no\r\nb:\r\n", json!({"1": "a", "true": "no", "b": null})),
            (
                yaml,
                "- &a {x: 1, y: 2}\n- {<<: *a, y: 3}",
                json!([{"x": 1, "y": 2}, {"x": 1, "y": 3}]),
            ),
            (yaml, "<<: [{x: 1}, {x: 2, y: 2}]", json!({"x": 1, "y": 2})),
            (yaml, "# only a comment", json!(null)),
        ];
        for (read, text, value) in cases {
            assert_eq!(read(text), Ok(value), "{text}");
        }
    }

    #[test]
    fn what_would_be_lost_is_refused() {
        let deep = "[".repeat(1000) + &"]".repeat(1000);
        let aliases = (1..12).map(|n| format!("- &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9)));
        let aliases = format!("- &a0 x\n{}", aliases.collect::<String>());
        let cases: [(Reader, &str, _); _] = [
            (json, "{\"a\": {\"b\": 1,\n\"b\": 2}}", "duplicate key `b` at line 2"),
            (json, "{}\n{}", "trailing characters at line 2"),
            (json, "1e999", "out of range"),
            (json, &deep, "more than 100 levels"),
            (yaml, "a: 1\nb: 2\na: 3", "duplicate key `a` at line 3"),
            (yaml, "1: a\n'1': b", "duplicate key `1`"),
            (yaml, "a: 1\n---\nb: 2", "more than one document"),
            (yaml, "a: .nan", "not a finite number"),
            (yaml, "a: !ruby x", "no YAML tag"),
            (yaml, "[a]: 1", "text as a key"),
            (yaml, "<<: 1", "only mappings"),
            (yaml, "&a [*a]", "more than 100 levels"),
            (yaml, &deep, "more than 100 levels"),
            (yaml, &aliases, "repetition limit"),
        ];
        for (read, text, cause) in cases {
            let error = read(text).unwrap_err();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
