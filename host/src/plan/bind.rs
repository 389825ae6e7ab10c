//! What refs see of an instance's output.

use std::sync::OnceLock;

use serde_json::Value;

use super::kind_of;
use crate::{text, yaml};

/// How much larger than its text a YAML output may grow through aliases.
const MAX_EXPANSION: u64 = 16;

/// The value of a completed instance.
#[derive(Debug)]
pub struct Output {
    value: Value,
    /// The text read as a YAML mapping, once a ref has asked for a field.
    mapping: OnceLock<Option<Box<Value>>>,
}

impl Output {
    /// The validator's value if there is one, else a JSON object or array, else the exact text.
    pub fn bind(text: &str, parsed: Option<Value>) -> Self {
        let json = || {
            text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
        };
        Self {
            value: parsed.or_else(json).unwrap_or_else(|| text.into()),
            mapping: OnceLock::new(),
        }
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Follows `fields`. A list answers to `sole_output`, the one name that its task declares.
    pub fn get(&self, fields: &[String], sole_output: Option<&str>) -> Result<&Value, String> {
        let Some((first, rest)) = fields.split_first() else { return Ok(&self.value) };
        let names_the_whole =
            first == "output" || (self.value.is_array() && sole_output == Some(first));
        match field(self.as_mapping().unwrap_or(&self.value), first) {
            Err(_) if names_the_whole => Self::follow(&self.value, rest),
            found => Self::follow(found?, rest),
        }
    }

    /// Follows `fields` through any value. A number picks from a list.
    pub fn follow<'a>(value: &'a Value, fields: &[String]) -> Result<&'a Value, String> {
        fields.iter().try_fold(value, |value, name| field(value, name))
    }

    fn as_mapping(&self) -> Option<&Value> {
        let text = self.value.as_str()?;
        let read = || {
            let document =
                yaml::read(unfenced(text), (text.len() as u64 + 1) * MAX_EXPANSION).ok()?;
            (document.value.is_object() && document.duplicate_keys.is_empty())
                .then(|| document.value.into())
        };
        self.mapping.get_or_init(read).as_deref()
    }
}

fn field<'a>(value: &'a Value, name: &str) -> Result<&'a Value, String> {
    match (value, name.parse::<usize>()) {
        (Value::Object(fields), _) => fields.get(name).ok_or_else(|| {
            format!(
                "there is no field `{name}`; {}",
                text::suggest(name, fields.keys().map(String::as_str))
            )
        }),
        (Value::Array(items), Ok(index)) => items
            .get(index)
            .ok_or_else(|| format!("the list has only {}", text::count(items.len(), "item"))),
        (other, _) => Err(format!("the value is {}, which has no field `{name}`", kind_of(other))),
    }
}

fn unfenced(text: &str) -> &str {
    let inside = || text.trim().strip_prefix("```")?.split_once('\n')?.1.strip_suffix("```");
    inside().map_or(text, |inside| inside.trim_end_matches('`'))
}
