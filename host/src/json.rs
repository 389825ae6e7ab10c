//! Small jobs on JSON that several modules share.

use serde::ser::{Serialize, SerializeSeq, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// Only maps with keys that are not text fail to become JSON, and planbox has none.
pub fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}

/// A string's own text, and any other value's JSON.
pub fn into_text(value: Value) -> String {
    match value {
        Value::String(text) => text,
        other => other.to_string(),
    }
}

/// As [`into_text`].
pub fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// None, unless it is a list.
pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The JSON of a list with each item changed, or `None` if `json` is no list. `change` also gets
/// the item's text. As a whole, the parsed list would take over ten times its text's memory.
pub fn map_list(json: &str, mut change: impl FnMut(Value, &str) -> Value) -> Option<String> {
    let items: Vec<&RawValue> = serde_json::from_str(json).ok()?;
    let mut changed = Vec::with_capacity(json.len());
    let mut writer = serde_json::Serializer::new(&mut changed);
    let mut list = writer.serialize_seq(None).ok()?;
    for item in items {
        list.serialize_element(&change(serde_json::from_str(item.get()).ok()?, item.get())).ok()?;
    }
    list.end().ok()?;
    String::from_utf8(changed).ok()
}
