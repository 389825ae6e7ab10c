//! Values that a plan gives to a program or a server.

use planbox_sdk::{Error, Result, Value, context};
use serde::Deserialize;

/// Text, which YAML may have read as something else, as in `[head, -n, 5]`.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub struct Word(pub String);

impl TryFrom<Value> for Word {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        match value {
            Value::String(text) => Ok(Self(text)),
            Value::Bool(_) => Ok(Self(value.to_string())),
            Value::Number(number) if !number.is_f64() => Ok(Self(number.to_string())),
            // By now `3.10` has become `3.1`.
            Value::Number(number) => Err(format!("put {number} in quotes to keep its digits")),
            _ => Err("expected text, not null, a list or a mapping".to_owned()),
        }
    }
}

/// A variable that the task cannot do without.
pub fn variable(name: &str) -> Result<String> {
    context::env(name).ok_or_else(|| {
        Error::invalid(format!(
            "the variable {name} is not set or not granted; set it, and add --allow env:{name}"
        ))
    })
}

#[cfg(test)]
mod tests {
    use planbox_sdk::json;

    use super::*;

    #[test]
    fn only_what_yaml_has_not_altered_is_a_word() {
        for (value, word) in [
            (json!("a b"), Some("a b")),
            (json!(-5), Some("-5")),
            (json!(true), Some("true")),
            (json!(3.10), None),
            (json!(null), None),
            (json!(["a"]), None),
        ] {
            assert_eq!(Word::try_from(value).ok(), word.map(|word| Word(word.to_owned())));
        }
    }
}
