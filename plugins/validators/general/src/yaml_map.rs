//! `yaml_map`: one YAML mapping.

use std::slice;

use planbox_sdk::{Map, Result, Validator, Value, Verdict};
use serde::Deserialize;
use validator_common::{Keys, Parsed, data, excerpt, judge};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct YamlMap {
    required_top_level_key: Option<String>,
    required_sub_keys: Option<Vec<String>>,
    allowed_sub_keys: Option<Vec<String>>,
}

impl Validator for YamlMap {
    type Config = Self;

    fn check(output: &str, config: Self) -> Result<Verdict> {
        Ok(judge(output, |text| config.parse(text)))
    }
}

impl YamlMap {
    fn parse(&self, text: &str) -> Parsed {
        let value = data::yaml(text)
            .map_err(|why| [format!("invalid YAML: {why}; give YAML and no text around it")])?;
        let Some(map) = value.as_object() else {
            return Err(vec![format!("expected a YAML mapping, not {}", data::kind(&value))]);
        };
        let errors: Vec<_> = prose(text, map).chain(self.key_errors(map)).collect();
        if errors.is_empty() { Ok(value) } else { Err(errors) }
    }

    fn key_errors(&self, map: &Map<String, Value>) -> Vec<String> {
        let Some(top) = &self.required_top_level_key else {
            return self.sub_keys().map_or(Vec::new(), |keys| keys.errors(map.keys()));
        };
        let mut errors =
            Keys { required: slice::from_ref(top), optional: Some(&[]) }.errors(map.keys());
        match map.get(top).zip(self.sub_keys()) {
            Some((Value::Object(inner), keys)) => {
                let inner = keys.errors(inner.keys());
                errors.extend(inner.iter().map(|error| format!("under `{top}`: {error}")));
            }
            Some((other, _)) => {
                errors.push(format!("`{top}` must hold a mapping, not {}", data::kind(other)));
            }
            None => {}
        }
        errors
    }

    fn sub_keys(&self) -> Option<Keys<'_>> {
        let (required, allowed) = (&self.required_sub_keys, &self.allowed_sub_keys);
        (required.is_some() || allowed.is_some()).then(|| Keys {
            required: required.as_deref().unwrap_or_default(),
            optional: Some(allowed.as_deref().unwrap_or_default()),
        })
    }
}

/// To YAML, a lead-in such as `Here is the mapping:` is a key with no value.
fn prose(text: &str, map: &Map<String, Value>) -> impl Iterator<Item = String> {
    (1..).zip(text.lines()).filter_map(|(number, line)| {
        let key = line.trim_end().strip_suffix(':').filter(|key| key.contains(' '))?;
        map.get(key)?.is_null().then(|| {
            let line = excerpt(line);
            format!("line {number}: {line} reads as prose; remove it, or give the key a value")
        })
    })
}

#[cfg(test)]
mod tests {
    use planbox_sdk::json;
    use validator_common::testing::{fails, passes};

    use super::*;

    #[test]
    fn a_mapping_passes() {
        for (output, value) in [
            ("a: 1", json!({"a": 1})),
            ("\u{feff}```yaml\r\n  é: [x]\r\n  b:\r\n```", json!({"é": ["x"], "b": null})),
            ("---\n# note\nfirst name: null\n", json!({"first name": null})),
            ("all files:\n  - a", json!({"all files": ["a"]})),
        ] {
            passes::<YamlMap>(json!({}), output, value);
        }
    }

    #[test]
    fn anything_else_fails() {
        for (output, error) in [
            ("- a", "not a list"),
            ("I could not find it.", "not text"),
            ("Here is the mapping:\r\n\r\na: 1", "line 1: `Here is the mapping:` reads as prose"),
            ("Here it is:\n```yaml\na: 1\n```", "line 2"),
            ("a: 1\n\nHope that helps!\n", "line 3"),
            ("```\na: 1\na: 2\n```", "duplicate key `a` at line 3"),
        ] {
            fails::<YamlMap>(json!({}), output, &[error]);
        }
    }

    #[test]
    fn keys_are_checked_under_the_top_key_or_else_at_the_top() {
        let flat = json!({"required_sub_keys": ["a"], "allowed_sub_keys": ["b"]});
        passes::<YamlMap>(flat.clone(), "a: 1\nb: 2", json!({"a": 1, "b": 2}));
        fails::<YamlMap>(flat.clone(), "c: 1", &["`a` is missing", "unknown key `c`"]);

        let mut nested = flat;
        nested["required_top_level_key"] = "top".into();
        passes::<YamlMap>(nested.clone(), "top: {a: 1}", json!({"top": {"a": 1}}));
        for (output, errors) in [
            ("a: 1", &["`top` is missing", "unknown key `a`"][..]),
            ("top: [a]", &["`top` must hold a mapping"]),
            ("top: {a: 1, c: 2}", &["under `top`: unknown key `c`; allowed: a, b"]),
        ] {
            fails::<YamlMap>(nested.clone(), output, errors);
        }
    }
}
