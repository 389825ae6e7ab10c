//! Reads a mapping into one of the format's types, and reports each field that does not fit.

use std::borrow::Cow;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::spec::Versioned;
use super::{Code, Diagnostics, Version};
use crate::yaml::Place;

pub const FALSE_INDENT: &str = "a line is indented with a no-break space; retype it with spaces";

/// Gives the fields of `value` that are sound. `what` names it in messages, as in `a task`.
pub fn read<T>(
    value: &Value,
    place: &Place,
    what: &str,
    required: &[&str],
    out: &mut Diagnostics,
) -> T
where
    T: DeserializeOwned + JsonSchema + Default,
{
    let Some(fields) = value.as_object() else {
        let message = format!("{what} must be a mapping, but this is {}", kind_of(value));
        out.error(Code::SchemaViolation, place, message).help("write it as `key: value` lines");
        return T::default();
    };
    for &field in required {
        // A bare `inputs:` is how people write that there are none.
        let is_given = fields.get(field).is_some_and(|value| !value.is_null() || field == "inputs");
        if !is_given {
            let example = if field == "inputs" { "inputs: {}" } else { &format!("{field}: …") };
            out.error(Code::SchemaViolation, place, format!("{what} needs the field `{field}`"))
                .help(format!("add `{example}`"));
        }
    }
    T::deserialize(value).unwrap_or_else(|_| {
        let sound = fields.iter().filter(|&field| fits::<T>(field, place, out));
        let sound: Map<_, _> = sound.map(|(key, value)| (key.clone(), value.clone())).collect();
        T::deserialize(sound).unwrap_or_default()
    })
}

/// As [`read`], and also reports and leaves out the fields that `version` lacks.
pub fn read_in<T>(
    version: Version,
    value: &Value,
    place: &Place,
    (what, required): (&str, &[&str]),
    out: &mut Diagnostics,
) -> T
where
    T: DeserializeOwned + JsonSchema + Default + Versioned,
{
    let mut value = Cow::Borrowed(value);
    for &field in T::SINCE_2.iter().filter(|_| version == Version::One) {
        if value.get(field).is_some() {
            value.to_mut().as_object_mut().and_then(|fields| fields.shift_remove(field));
            out.error(Code::SchemaViolation, &place.key(field), format!("unknown field `{field}`"))
                .on_key()
                .help("it needs `version: 2`");
        }
    }
    read(&value, place, what, required, out)
}

/// What other tools call some fields.
const OTHER_NAMES: [(&str, &str); 5] = [
    ("if", "when"),
    ("needs", "depends_on"),
    ("steps", "tasks"),
    ("with", "inputs"),
    ("uses", "skill"),
];

fn fits<T>((key, value): (&String, &Value), parent: &Place, out: &mut Diagnostics) -> bool
where
    T: DeserializeOwned + JsonSchema,
{
    let alone = |value: Value| T::deserialize(Map::from_iter([(key.clone(), value)]));
    let Err(error) = alone(value.clone()) else { return true };
    let place = parent.key(key);
    // Every known field may be null.
    if alone(Value::Null).is_err() {
        let schema = schemars::schema_for!(T);
        let known = schema.get("properties").and_then(Value::as_object).into_iter();
        let known: Vec<&str> = known.flat_map(Map::keys).map(String::as_str).collect();
        let meant = OTHER_NAMES.iter().find(|(other, own)| other == key && known.contains(own));
        let unknown = out.unknown(Code::SchemaViolation, &place, ("field", key), known).on_key();
        if has_false_indent(key) {
            unknown.help(FALSE_INDENT);
        } else if let Some((_, own)) = meant {
            unknown.help(format!("did you mean `{own}`?"));
        }
    } else {
        out.error(Code::SchemaViolation, &place, format!("`{key}`: {}", in_plain_words(&error)));
    }
    false
}

/// Text that is copied from a web page often has these, and YAML reads them as letters.
pub fn has_false_indent(line: &str) -> bool {
    line.trim_start_matches(' ').starts_with('\u{a0}')
}

/// Serde speaks of Rust types, which a plan's author need not know.
fn in_plain_words(error: &serde_json::Error) -> String {
    [
        ("invalid type: ", "found "),
        ("invalid value: ", "found "),
        ("unknown variant", "unknown value"),
        ("expected a sequence", "expected a list, such as `[a, b]`"),
        ("found sequence", "found a list"),
        ("expected a map", "expected a mapping"),
        ("found map", "found a mapping"),
        ("expected a string", "expected text (use quotes)"),
        ("expected a nonzero usize", "expected a whole number, 1 or more"),
        ("expected usize", "expected a whole number, 0 or more"),
        ("expected u32", "expected a whole number, 0 or more"),
        ("expected u64", "expected a whole number"),
    ]
    .iter()
    .fold(error.to_string(), |message, (jargon, plain)| message.replace(jargon, plain))
}

/// For messages, as in `a list`.
pub fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "empty",
        Value::Bool(_) => "true or false",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    }
}
