//! Data for a prompt.

use serde_json::Value;

const LINE_BREAKS: [char; 5] = ['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}'];

/// `value` as YAML, in which text of several lines is always a block that holds it exactly.
///
/// A YAML library falls back to one escaped line for a tab, a CR, a control code or a space at the
/// end of a line, and nearly every diff has one of those.
pub fn yaml(value: &Value) -> String {
    match value {
        Value::Object(fields) if !fields.is_empty() => joined(fields.iter().map(field)),
        Value::Array(items) if !items.is_empty() => joined(items.iter().map(item)),
        Value::String(text) if text.contains(LINE_BREAKS) => block(text),
        Value::String(text) => scalar(text),
        other => other.to_string(),
    }
}

fn joined(entries: impl Iterator<Item = String>) -> String {
    entries.collect::<Vec<_>>().join("\n")
}

fn field((key, value): (&String, &Value)) -> String {
    let (key, text) = (scalar(key), yaml(value));
    match value {
        Value::Object(fields) if !fields.is_empty() => format!("{key}:\n{}", indented(&text)),
        Value::Array(items) if !items.is_empty() => format!("{key}:\n{text}"),
        _ => format!("{key}: {text}"),
    }
}

fn item(value: &Value) -> String {
    let text = yaml(value);
    let is_nested = value.is_object() || value.is_array();
    format!("- {}", if is_nested { indented(&text).split_off(2) } else { text })
}

fn block(text: &str) -> String {
    let indent = if text.starts_with(char::is_whitespace) { "2" } else { "" };
    let (lines, ending) = match text.strip_suffix('\n') {
        Some(lines) if lines.is_empty() || lines.ends_with('\n') => (lines, "+"),
        Some(lines) => (lines, ""),
        None => (text, "-"),
    };
    format!("|{indent}{ending}\n{}", indented(lines))
}

/// Indents after every kind of line break, so that no text can pass for a key.
fn indented(text: &str) -> String {
    let lines = text.split_inclusive(LINE_BREAKS);
    lines.flat_map(|line| [if line.starts_with(LINE_BREAKS) { "" } else { "  " }, line]).collect()
}

/// On one line, in quotes only where YAML needs them.
fn scalar(text: &str) -> String {
    match serde_yaml::to_string(text) {
        Ok(line) if !text.contains(LINE_BREAKS) => line.trim_end_matches('\n').to_owned(),
        _ => Value::from(text).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn lines_stay_lines_whatever_they_hold() {
        for (text, shown) in [
            ("-a\n \n+b \n", "|\n  -a\n   \n  +b "),
            ("all:\n\tcc a.c", "|-\n  all:\n  \tcc a.c"),
            ("a\r\n\r\nb\r\n", "|\n  a\r\n\r\n  b\r"),
            ("1%\rforged: key", "|-\n  1%\r  forged: key"),
            ("\x1b[31mred\0\n\u{feff}b", "|-\n  \x1b[31mred\0\n  \u{feff}b"),
        ] {
            assert_eq!(yaml(&json!({ "log": text })), format!("log: {shown}"));
        }
    }

    fn fields_of(text: &'static str) -> impl Strategy<Value = Value> {
        let leaf = prop_oneof![
            5 => text.prop_map(Value::from),
            1 => any::<Option<i32>>().prop_map(Value::from),
        ];
        let value = leaf.prop_recursive(3, 20, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
                prop::collection::vec(("[a1: ]{1,3}", inner), 0..3).prop_map(Value::from_iter),
            ]
        });
        value.prop_map(|value| json!({ "value": value, "last": true }))
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::with_cases(1000)
        })]

        #[test]
        fn it_reads_back_as_it_was(value in fields_of("[a1é#:|' \t\n\n-]{0,8}")) {
            prop_assert_eq!(serde_yaml::from_str::<Value>(&yaml(&value))?, value);
        }

        /// Recorded prompts were written by the library, and a resume compares with them.
        #[test]
        fn other_text_is_as_the_library_writes_it(value in fields_of("( ?[a1é#:|'-]|\n){0,6}")) {
            prop_assert_eq!(yaml(&value) + "\n", serde_yaml::to_string(&value)?);
        }
    }
}
