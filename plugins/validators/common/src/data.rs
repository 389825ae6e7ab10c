//! JSON and YAML, read into JSON values without silently losing anything.

use planbox_sdk::Value;

use crate::values::{self, Rules};

const RULES: Rules = Rules {
    // The sandbox limits memory.
    max_size: u64::MAX,
    // Leaves the host room to nest a value in its own records, within `serde_json`'s limit of 128.
    max_depth: 100,
    lists_duplicate_keys: false,
};

/// One JSON value. An error names its line and column.
pub fn json(text: &str) -> Result<Value, String> {
    values::json(text, RULES).map_err(|error| error.to_string())
}

/// One YAML document, with its aliases and `<<` keys expanded.
pub fn yaml(text: &str) -> Result<Value, String> {
    values::yaml(text, RULES).map(|parsed| parsed.value).map_err(|error| error.to_string())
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
            (yaml, "[1234e56, 1e3]", json!(["1234e56", 1000.0])),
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
            (yaml, "a: !ruby x", "`!ruby` is read as a YAML tag"),
            (yaml, "[a]: 1", "text as a key"),
            (yaml, "<<: 1", "`<<` takes a mapping or a list of mappings"),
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
