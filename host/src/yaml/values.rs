//! Reads YAML or JSON into JSON values, and refuses what those cannot hold.
//!
//! The built-in validators compile this file too, so it uses nothing else of the host.

use std::fmt;

use serde::de::{self, DeserializeSeed, Deserializer, EnumAccess, MapAccess, SeqAccess, Visitor};
use serde_json::{Map, Number, Value};

/// What a document may be like.
#[derive(Clone, Copy)]
pub struct Rules {
    /// In bytes, with its aliases written out.
    pub max_size: u64,
    pub max_depth: usize,
    /// Whether a repeated key is listed, where it would be an error.
    pub lists_duplicate_keys: bool,
}

/// One step from a list or mapping to a value in it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

pub struct Parsed {
    pub value: Value,
    /// In the same shape, the text of each number and boolean that may print otherwise than it was
    /// written. A part that has none is null.
    pub written: Value,
    pub duplicate_keys: Vec<Vec<Step>>,
}

/// One YAML document, with its aliases and `<<` keys expanded. An [id](is_id) is text.
pub fn yaml(text: &str, rules: Rules) -> Result<Parsed, serde_yaml::Error> {
    let reader = || Reader { is_yaml: true, ..Reader::new(text, rules) };
    let mut first = reader();
    let mut value = first.deserialize(serde_yaml::Deserializer::from_str(text))?;
    // The parser gives a scalar's text only when asked beforehand, which takes a second pass.
    let mut written = Value::Null;
    if !first.typed.is_empty() {
        let mut second = Reader { as_text: Some(first.typed), ..reader() };
        written = second.deserialize(serde_yaml::Deserializer::from_str(text))?;
        keep_ids(&mut value, &written);
    }
    Ok(Parsed { value, written, duplicate_keys: first.duplicate_keys })
}

/// One JSON value.
#[allow(dead_code, reason = "only the validators use it")]
pub fn json(text: &str, rules: Rules) -> Result<Value, serde_json::Error> {
    let mut parser = serde_json::Deserializer::from_str(text);
    let value = Reader::new(text, rules).deserialize(&mut parser)?;
    parser.end().map(|()| value)
}

/// Whether `number` was `written` as an id, which must stay text: an integer beyond 64 bits, or a
/// short commit hash such as `1234e56`.
pub fn is_id(number: &Number, written: &str) -> bool {
    const SHORTEST_HASH: usize = 7;
    if !number.is_f64() {
        return false;
    }
    let is_digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    match written.split_once(['e', 'E']).filter(|_| !written.contains('x')) {
        Some((before, after)) => {
            written.len() >= SHORTEST_HASH && is_digits(before) && is_digits(after)
        }
        None => {
            !written.contains('.') && number.as_f64().is_some_and(|it| it.abs() >= i64::MAX as f64)
        }
    }
}

fn keep_ids(value: &mut Value, written: &Value) {
    match (&mut *value, written) {
        (Value::Number(number), Value::String(text)) if is_id(number, text) => {
            *value = written.clone();
        }
        (Value::Array(items), Value::Array(texts)) => {
            items.iter_mut().zip(texts).for_each(|(item, text)| keep_ids(item, text));
        }
        (Value::Object(fields), _) => {
            fields.iter_mut().for_each(|(key, field)| keep_ids(field, &written[key]));
        }
        _ => {}
    }
}

/// A number or a boolean.
struct Typed {
    /// The reader's `count` at it.
    count: u64,
    /// How it prints, unless it is a float.
    printed: Option<Box<str>>,
}

struct Reader {
    rules: Rules,
    is_yaml: bool,
    /// In bytes of text.
    room: u64,
    /// A short value takes far more memory than text, so values have a limit of their own.
    max_values: u64,
    /// How many values have been begun.
    count: u64,
    typed: Vec<Typed>,
    /// In the second pass, what the first one found.
    as_text: Option<Vec<Typed>>,
    trail: Vec<Step>,
    duplicate_keys: Vec<Vec<Step>>,
}

impl Reader {
    fn new(text: &str, rules: Rules) -> Self {
        // The text holds fewer values than bytes, so only aliases can use this up.
        let max_values =
            (text.len() as u64).saturating_add(rules.max_size.div_ceil(size_of::<Value>() as u64));
        Self {
            rules,
            is_yaml: false,
            room: rules.max_size,
            max_values,
            count: 0,
            typed: Vec::new(),
            as_text: None,
            trail: Vec::new(),
            duplicate_keys: Vec::new(),
        }
    }

    fn spend<E: de::Error>(&mut self, text: &str) -> Result<(), E> {
        self.room = self.room.checked_sub(text.len() as u64).ok_or_else(too_large)?;
        Ok(())
    }

    fn typed(&mut self, value: impl Into<Value>) -> Value {
        let value = value.into();
        if self.is_yaml {
            let printed = (!value.is_f64()).then(|| value.to_string().into());
            self.typed.push(Typed { count: self.count, printed });
        }
        value
    }

    /// What is left of a value of the second pass, which is mostly nothing.
    fn spellings_of(&self, value: Value) -> Value {
        // A mapping that is merged hides the keys of later ones, so it needs all of its own.
        let last_key = self.trail.iter().rfind(|step| matches!(step, Step::Key(_)));
        let is_merged = matches!(last_key, Some(Step::Key(key)) if key == "<<");
        let has_any = match &value {
            Value::Array(items) => !items.iter().all(Value::is_null),
            Value::Object(fields) => !fields.values().all(Value::is_null),
            _ => false,
        };
        if has_any || is_merged { value } else { Value::Null }
    }

    fn check_depth<E: de::Error>(&self) -> Result<(), E> {
        let max = self.rules.max_depth;
        if self.trail.len() >= max {
            return Err(E::custom(format_args!("nested more than {max} levels deep")));
        }
        Ok(())
    }

    fn within<T>(&mut self, step: Step, read: impl FnOnce(&mut Self) -> T) -> T {
        self.trail.push(step);
        let result = read(self);
        self.trail.pop();
        result
    }
}

fn too_large<E: de::Error>() -> E {
    E::custom("with its aliases expanded, the document is larger than limits.plan_size")
}

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Value, D::Error> {
        self.count += 1;
        if self.count > self.max_values {
            return Err(too_large());
        }
        let Some(typed) = &mut self.as_text else { return parser.deserialize_any(self) };
        let Ok(found) = typed.binary_search_by_key(&self.count, |it| it.count) else {
            return parser.deserialize_any(&mut *self).map(|value| self.spellings_of(value));
        };
        let printed = typed[found].printed.take();
        let text = parser.deserialize_str(self)?;
        Ok(if text.as_str() == printed.as_deref() { Value::Null } else { text })
    }
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_none<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Value, E> {
        Ok(self.typed(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<Value, E> {
        Ok(self.typed(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<Value, E> {
        Ok(self.typed(value))
    }

    // These two are ids, and get their digits back from the second pass.
    fn visit_i128<E>(self, value: i128) -> Result<Value, E> {
        Ok(self.typed(value as f64))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Value, E> {
        Ok(self.typed(value as f64))
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Value, E> {
        if !value.is_finite() {
            return Err(E::custom("not a finite number; put it in quotes to keep it as text"));
        }
        Ok(self.typed(value))
    }

    fn visit_str<E: de::Error>(self, value: &str) -> Result<Value, E> {
        self.spend(value)?;
        Ok(value.into())
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<Value, A::Error> {
        let (tag, _) = tagged.variant::<String>()?;
        Err(de::Error::custom(format!("`!{tag}` is read as a YAML tag; put the value in quotes")))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        self.check_depth()?;
        let mut items = Vec::new();
        while let Some(item) =
            self.within(Step::Index(items.len()), |reader| access.next_element_seed(reader))?
        {
            items.push(item);
        }
        items.shrink_to_fit();
        Ok(items.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Value, A::Error> {
        self.check_depth()?;
        let mut fields = Map::new();
        while let Some(key) = access.next_key_seed(Key { reader: self, taken: &fields })? {
            let step = Step::Key(key.clone());
            fields.insert(key, self.within(step, |reader| access.next_value_seed(reader))?);
        }
        if self.is_yaml
            && let Some(merged) = fields.shift_remove("<<")
        {
            merge(&mut fields, merged)?;
        }
        // A map grows in steps, and most in a document are small.
        let mut fitted = Map::with_capacity(fields.len());
        fitted.append(&mut fields);
        Ok(fitted.into())
    }
}

/// A mapping's next key. Refusing it as it is read puts its line in the error.
struct Key<'a> {
    reader: &'a mut Reader,
    taken: &'a Map<String, Value>,
}

impl<'de> DeserializeSeed<'de> for Key<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<String, D::Error> {
        parser.deserialize_str(self)
    }
}

impl Visitor<'_> for Key<'_> {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("text as a key")
    }

    fn visit_str<E: de::Error>(self, key: &str) -> Result<String, E> {
        let Self { reader, taken } = self;
        reader.spend(key)?;
        if taken.contains_key(key) {
            if !reader.rules.lists_duplicate_keys {
                return Err(E::custom(format_args!("duplicate key `{key:.60}`")));
            }
            let steps = reader.trail.iter().cloned().chain([Step::Key(key.to_owned())]);
            reader.duplicate_keys.push(steps.collect());
        }
        Ok(key.to_owned())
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
