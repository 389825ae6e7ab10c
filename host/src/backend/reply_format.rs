//! Holding a model's last reply to a JSON Schema.
//!
//! The reply is asked for in a field that may also hold plain text. A model that could give only
//! the schema's shape would have to make a result up when it cannot do the work.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

const FIELD: &str = "planbox_reply";
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ReplyFormat(Value);

impl ReplyFormat {
    /// For the model, since some servers enforce a schema without showing it.
    pub const NOTE: &str = "Your last reply is a JSON object with the one field `planbox_reply`. \
        Put the JSON value that is asked for in it. To say anything else, such as that you \
        cannot do the task, put that text in it as a string.";

    /// Gives none unless `schema` is for an object or a list, and can stand within another.
    pub fn new(schema: &Value) -> Option<Self> {
        if !matches!(schema["type"].as_str(), Some("object" | "array")) || !can_move(schema) {
            return None;
        }
        let mut inner = schema.as_object()?.clone();
        inner.shift_remove("$schema");
        let definitions = DEFINITIONS.iter().filter_map(|key| inner.shift_remove_entry(*key));
        let definitions = Map::from_iter(definitions);
        let mut whole = json!({
            "type": "object",
            "properties": { FIELD: { "anyOf": [inner, { "type": "string" }] } },
            "required": [FIELD],
            "additionalProperties": false,
        });
        whole.as_object_mut()?.extend(definitions);
        Some(Self(whole))
    }

    /// What the vendor is to hold the reply to.
    pub fn schema(&self) -> &Value {
        &self.0
    }

    /// The answer within `reply`. A reply that was not held to the schema is the answer itself.
    pub fn answer(reply: &str) -> String {
        let fields: HashMap<String, &RawValue> = serde_json::from_str(reply).unwrap_or_default();
        match fields.get(FIELD).filter(|_| fields.len() == 1).map(|value| value.get()) {
            Some(json) => serde_json::from_str(json).unwrap_or_else(|_| json.to_owned()),
            None => reply.to_owned(),
        }
    }
}

/// Whether each of its references leads to a definition, which moves to the new root.
fn can_move(schema: &Value) -> bool {
    match schema {
        Value::Array(items) => items.iter().all(can_move),
        Value::Object(fields) => fields.iter().all(|(key, value)| match (key.as_str(), value) {
            ("$ref", Value::String(target)) => {
                DEFINITIONS.iter().any(|key| target.starts_with(&format!("#/{key}/")))
            }
            ("$id" | "$dynamicRef" | "$recursiveRef", Value::String(_)) => false,
            _ => can_move(value),
        }),
        _ => true,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn definitions_move_to_the_root_and_other_references_rule_a_schema_out() {
        let list =
            |target| json!({ "type": "array", "items": { "$ref": target }, "$defs": { "n": {} } });
        let format = ReplyFormat::new(&list("#/$defs/n")).unwrap();
        assert_eq!(format.schema()["$defs"], json!({ "n": {} }));
        let inner = &format.schema()["properties"][FIELD]["anyOf"][0];
        assert_eq!(*inner, json!({ "type": "array", "items": { "$ref": "#/$defs/n" } }));
        for schema in [list("#"), list("other.json"), json!({ "type": "string" }), json!(true)] {
            assert_eq!(ReplyFormat::new(&schema), None, "{schema}");
        }
    }

    #[test]
    fn an_answer_keeps_its_spelling_and_may_be_text() {
        for (reply, answer) in [
            (r#"{"planbox_reply": {"v": 3.10}}"#, r#"{"v": 3.10}"#),
            (r#"{"planbox_reply": "BLOCKED: no\nfile"}"#, "BLOCKED: no\nfile"),
            (r#"{"planbox_reply": 1, "n": 2}"#, r#"{"planbox_reply": 1, "n": 2}"#),
            (r#"{"n": 2}"#, r#"{"n": 2}"#),
            ("Done.", "Done."),
        ] {
            assert_eq!(ReplyFormat::answer(reply), answer);
        }
    }
}
