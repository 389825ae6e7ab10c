//! What refs see of an instance's output.

use std::sync::OnceLock;

use serde_json::Value;

use super::kind_of;
use crate::text;
use crate::yaml::{self, Document, Spellings};

/// How much larger than its text a YAML output may grow through aliases.
const MAX_EXPANSION: u64 = 16;

/// The value of a completed instance.
#[derive(Debug)]
pub struct Output {
    value: Value,
    spellings: Spellings,
    /// The text read as a YAML mapping, once a ref has asked for a field.
    mapping: OnceLock<Option<Box<Document>>>,
}

impl Output {
    /// The validator's value if there is one, else a JSON object or array, else the exact text.
    pub fn bind(text: &str, parsed: Option<Value>) -> Self {
        let json = || {
            text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
        };
        let mut value = parsed.or_else(json).unwrap_or_else(|| text.into());
        let spellings = Spellings::recover(&mut value, unfenced(text), max_size(text));
        Self { value, spellings, mapping: OnceLock::new() }
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    /// Follows `fields`. A list answers to `sole_output`, the one name that its task declares.
    pub fn get(&self, fields: &[String], sole_output: Option<&str>) -> Result<&Value, String> {
        let (value, _, fields) = self.start(fields, sole_output);
        Self::follow(value, fields)
    }

    /// Of what [`Self::get`] gives.
    pub fn spellings(&self, fields: &[String], sole_output: Option<&str>) -> &Spellings {
        let (_, spellings, fields) = self.start(fields, sole_output);
        spellings.follow(fields)
    }

    /// As [`Self::get`], for the value of a group or a sub-plan. That holds other tasks' outputs,
    /// so a text within it answers to fields as such an output does.
    pub fn reach(&self, fields: &[String]) -> Result<(Value, Spellings), String> {
        let is_text = |depth: &usize| self.get(&fields[..*depth], None).is_ok_and(Value::is_string);
        let (outer, inner) =
            fields.split_at((1..fields.len()).find(is_text).unwrap_or(fields.len()));
        match self.get(outer, None)? {
            Value::String(text) if !inner.is_empty() => Self::bind(text, None).reach(inner),
            value => Ok((value.clone(), self.spellings(outer, None).clone())),
        }
    }

    /// Follows `fields` through any value. A number picks from a list.
    pub fn follow<'a>(value: &'a Value, fields: &[String]) -> Result<&'a Value, String> {
        fields.iter().try_fold(value, |value, name| field(value, name))
    }

    /// Where a ref starts, and the fields to follow from there.
    fn start<'f>(
        &self,
        fields: &'f [String],
        sole_output: Option<&str>,
    ) -> (&Value, &Spellings, &'f [String]) {
        let whole = |fields| (&self.value, &self.spellings, fields);
        let Some((first, rest)) = fields.split_first() else { return whole(fields) };
        let names_the_whole =
            first == "output" || (self.value.is_array() && sole_output == Some(first));
        let start =
            self.as_mapping().map_or(whole(fields), |it| (&it.value, &it.spellings, fields));
        if names_the_whole && field(start.0, first).is_err() { whole(rest) } else { start }
    }

    fn as_mapping(&self) -> Option<&Document> {
        let text = self.value.as_str()?;
        let read = || {
            let document = yaml::read(unfenced(text), max_size(text)).ok()?;
            (document.value.is_object() && document.duplicate_keys.is_empty())
                .then(|| document.into())
        };
        self.mapping.get_or_init(read).as_deref()
    }
}

fn max_size(text: &str) -> u64 {
    (text.len() as u64 + 1) * MAX_EXPANSION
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
