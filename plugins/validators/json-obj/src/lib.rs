//! `json_obj`: one JSON object. Most plans call it for every task, so it has a small component
//! of its own.

use planbox_sdk::{Result, Validator, Verdict};
use serde::Deserialize;
use validator_common::{Keys, Parsed, data, judge};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct JsonObj {
    #[serde(default)]
    required_keys: Vec<String>,
    allowed_unknown_keys: Option<bool>,
}

impl Validator for JsonObj {
    type Config = Self;

    fn check(output: &str, config: Self) -> Result<Verdict> {
        Ok(judge(output, |text| config.parse(text)))
    }
}

impl JsonObj {
    fn parse(&self, text: &str) -> Parsed {
        let value = data::json_output(text)?;
        let Some(object) = value.as_object() else {
            return Err(vec![format!("expected a JSON object, not {}", data::kind(&value))]);
        };
        let optional = (self.allowed_unknown_keys == Some(false)).then_some(&[][..]);
        let errors = Keys { required: &self.required_keys, optional }.errors(object.keys());
        if errors.is_empty() { Ok(value) } else { Err(errors) }
    }
}

planbox_sdk::export_validator!(JsonObj);
planbox_sdk::embed_manifest!();

#[cfg(test)]
mod tests {
    use planbox_sdk::json;
    use validator_common::testing::{fails, passes};

    use super::*;

    #[test]
    fn an_object_passes() {
        passes::<JsonObj>(json!({}), "{}", json!({}));
        passes::<JsonObj>(json!({}), "\u{feff}```json\r\n{\"é\": 1}\r\n```", json!({"é": 1}));
        let required = json!({"required_keys": ["a"]});
        passes::<JsonObj>(required, r#"{"a": null, "b": 1}"#, json!({"a": null, "b": 1}));
    }

    #[test]
    fn anything_else_fails() {
        for (output, error) in [
            ("[]", "not a list"),
            ("Here it is: {}", "line 1 column 1"),
            ("{}\nHope that helps!", "line 2 column 1"),
            ("```\n{}\n```\nDone.", "no text around it"),
            ("# emit=rst\n```\n{\"a\": 1,\n}\n```", "trailing comma at line 4"),
        ] {
            fails::<JsonObj>(json!({}), output, &[error]);
        }
    }

    #[test]
    fn every_wrong_key_is_named() {
        fails::<JsonObj>(
            json!({"required_keys": ["a", "b"], "allowed_unknown_keys": false}),
            r#"{"a": 1, "c": 2}"#,
            &["`b` is missing", "unknown key `c`; allowed: a, b"],
        );
    }
}
