//! What refs see of an instance's output.

use std::borrow::Cow;
use std::sync::OnceLock;

use serde_json::Value;

use super::{depth, kind_of};
use crate::yaml::{self, Document, Spellings};
use crate::{json, text};

/// How much larger than its text a YAML output may grow through aliases.
const MAX_EXPANSION: u64 = 16;
/// From this size on, a JSON list is read an item at a time.
const LONG_LIST_BYTES: usize = 1 << 20;
/// The deepest that `serde_json` reads.
const MAX_JSON_DEPTH: usize = 127;

/// The value of a completed instance.
#[derive(Debug)]
pub struct Output {
    /// A list or mapping as it would print. Parsed, it takes over ten times the memory, so that
    /// waits until a ref looks into it.
    json: Option<Box<str>>,
    value: OnceLock<Value>,
    spellings: Spellings,
    /// The text read as a YAML mapping, once a ref has asked for a field.
    mapping: OnceLock<Option<Box<Document>>>,
}

impl Output {
    /// The validator's value if there is one, else a JSON object or array, else the exact text.
    pub fn bind(text: &str, parsed: Option<Value>) -> Self {
        if parsed.is_none()
            && let Some(list) = Self::bind_long_list(text)
        {
            return list;
        }
        let json = || {
            text.trim_start().starts_with(['{', '[']).then(|| serde_json::from_str(text).ok())?
        };
        let mut value = parsed.or_else(json).unwrap_or_else(|| text.into());
        let spellings = Spellings::recover(&mut value, unfenced(text), max_size(text));
        if (1..=MAX_JSON_DEPTH).contains(&depth(&value)) {
            return Self::unparsed(&value.to_string(), spellings);
        }
        Self { json: None, value: value.into(), spellings, mapping: OnceLock::new() }
    }

    fn bind_long_list(text: &str) -> Option<Self> {
        let (mut spellings, mut deepest) = (Vec::new(), 0);
        let respell = |mut item, text: &str| {
            spellings.push(Spellings::recover(&mut item, text, max_size(text)));
            deepest = depth(&item).max(deepest);
            item
        };
        let json = (text.len() >= LONG_LIST_BYTES).then(|| json::map_list(text, respell))??;
        (deepest < MAX_JSON_DEPTH)
            .then(|| Self::unparsed(&json, Spellings::list(spellings.into_iter())))
    }

    fn unparsed(json: &str, spellings: Spellings) -> Self {
        Self {
            json: Some(json.into()),
            value: OnceLock::new(),
            spellings,
            mapping: OnceLock::new(),
        }
    }

    /// Its JSON and spellings, if it is a list that is best left unparsed.
    pub fn long_list(&self) -> Option<(&str, &Spellings)> {
        let json = self.json.as_deref()?;
        (json.len() >= LONG_LIST_BYTES && json.starts_with('[')).then_some((json, &self.spellings))
    }

    pub fn value(&self) -> &Value {
        let parse = || serde_json::from_str(self.json.as_deref()?).ok();
        self.value.get_or_init(|| parse().unwrap_or_default())
    }

    /// What `return.json` holds: a mapping with any field, or else the value under `output`.
    pub fn return_json(&self) -> String {
        match self.json.as_deref().map_or_else(|| self.value().to_string().into(), Cow::Borrowed) {
            json if json.starts_with("{\"") => format!("{json}\n"),
            json => format!("{{\"output\":{json}}}\n"),
        }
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
        let whole = |fields| (self.value(), &self.spellings, fields);
        let Some((first, rest)) = fields.split_first() else { return whole(fields) };
        let names_the_whole =
            first == "output" || (self.value().is_array() && sole_output == Some(first));
        let start =
            self.as_mapping().map_or(whole(fields), |it| (&it.value, &it.spellings, fields));
        if names_the_whole && field(start.0, first).is_err() { whole(rest) } else { start }
    }

    fn as_mapping(&self) -> Option<&Document> {
        let text = self.value().as_str()?;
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
