//! Small jobs on JSON that several modules share.

use serde::Serialize;
use serde_json::Value;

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
