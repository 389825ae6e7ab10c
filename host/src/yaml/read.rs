//! Reads YAML as JSON values, with merge keys applied and alias expansion bounded.

use std::fmt;

use serde::de::{self, DeserializeSeed, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

use super::locate::{first_error, second_document};
use super::{Place, Step};

/// The parser's time grows with the text times its depth of brackets, and it reads all before it
/// looks at the depth. Beyond this product, a parser that stops early goes first.
const MAX_UNCHECKED_WORK: usize = 1 << 28;

/// A document, and every key that it repeats.
#[derive(Debug)]
pub struct Document {
    pub value: Value,
    pub duplicate_keys: Vec<Place>,
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    /// In bytes.
    pub offset: usize,
}

/// Reads one document, which may be at most `max_size` bytes with its aliases written out.
pub fn read(text: &str, max_size: u64) -> Result<Document, SyntaxError> {
    let brackets = text.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count();
    if brackets.saturating_mul(text.len()) > MAX_UNCHECKED_WORK
        && let Some((offset, said)) = first_error(text)
    {
        return Err(SyntaxError { message: explain(said), offset });
    }
    // The text holds fewer values than bytes, so only aliases can use this up.
    let values = (text.len() as u64).saturating_add(max_size.div_ceil(size_of::<Value>() as u64));
    let mut reader =
        Reader { room: max_size, values, trail: Vec::new(), duplicate_keys: Vec::new() };
    match reader.deserialize(serde_yaml::Deserializer::from_str(text)) {
        Ok(value) => Ok(Document { value, duplicate_keys: reader.duplicate_keys }),
        Err(error) => Err(SyntaxError {
            message: explain(error.to_string()),
            offset: error.location().map_or_else(|| second_document(text), |at| at.index()),
        }),
    }
}

/// The parsers have limits of their own, and their words for them name no cause.
fn explain(said: String) -> String {
    match said {
        said if said.starts_with("recursion limit exceeded") => {
            "it is nested more than 128 deep, which is too deep whatever limits.plan_depth is"
                .to_owned()
        }
        said if said.starts_with("repetition limit exceeded") => {
            "its aliases expand it over 100 times, which is too much whatever limits.plan_size is"
                .to_owned()
        }
        said => said,
    }
}

fn too_large<E: de::Error>() -> E {
    E::custom("with its aliases expanded, the document is larger than limits.plan_size")
}

struct Reader {
    /// In bytes of text.
    room: u64,
    /// How many more may be read. A short one takes far more memory than text.
    values: u64,
    trail: Vec<Step>,
    duplicate_keys: Vec<Place>,
}

impl Reader {
    fn spend<E: de::Error>(&mut self, bytes: u64) -> Result<(), E> {
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }

    fn within<T>(&mut self, step: Step, read: impl FnOnce(&mut Self) -> T) -> T {
        self.trail.push(step);
        let result = read(self);
        self.trail.pop();
        result
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Value;

    fn deserialize<D: de::Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        self.values = self.values.checked_sub(1).ok_or_else(too_large)?;
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold; put it in quotes to keep it as text")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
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
        let number = Number::from_f64(value);
        number
            .map(Value::Number)
            .ok_or_else(|| E::invalid_value(de::Unexpected::Float(value), &self))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.spend(value.len() as u64)?;
        Ok(value.into())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        let (tag, _) = tagged.variant::<String>()?;
        Err(de::Error::custom(format!("`!{tag}` is read as a YAML tag; put the value in quotes")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) =
            self.within(Step::Index(items.len()), |reader| access.next_element_seed(reader))?
        {
            items.push(item);
        }
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            self.spend(key.len() as u64)?;
            let value = self.within(Step::Key(key.clone()), |reader| {
                if fields.contains_key(&key) {
                    reader.duplicate_keys.push(reader.trail.iter().cloned().collect());
                }
                access.next_value_seed(reader)
            })?;
            fields.insert(key, value);
        }
        if let Some(merged) = fields.shift_remove("<<") {
            merge(&mut fields, merged)?;
        }
        Ok(fields.into())
    }
}

fn merge<E: de::Error>(fields: &mut Map<String, Value>, merged: Value) -> Result<(), E> {
    match merged {
        Value::Array(sources) => sources.into_iter().try_for_each(|source| merge(fields, source)),
        Value::Object(source) => {
            for (key, value) in source {
                fields.entry(key).or_insert(value);
            }
            Ok(())
        }
        _ => Err(E::custom("`<<` takes a mapping or a list of mappings, such as `<<: *base`")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn own_keys_win_over_merged_ones_and_earlier_sources_over_later() {
        let text = "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}";
        assert_eq!(read(text, 999).unwrap().value["c"], json!({"x": 3, "y": 1, "z": 2}));
    }

    #[test]
    fn every_repeated_key_is_found() {
        let document = read("a: 1\na: 2\nb: [{c: 1, c: 1}]", 999).unwrap();
        let places: Vec<_> = document.duplicate_keys.iter().map(Place::to_string).collect();
        assert_eq!(places, ["a", "b[0].c"]);
    }

    #[test]
    fn aliases_count_at_their_expanded_size() {
        let text = format!("a: &a {}\nb: [*a, *a, *a]", "x".repeat(100));
        assert!(read(&text, 500).is_ok());
        assert!(read(&text, 300).unwrap_err().message.contains("limits.plan_size"));
    }
}
