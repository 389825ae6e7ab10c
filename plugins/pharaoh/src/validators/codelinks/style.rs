//! The `oneline_comment_style` table of sphinx-codelinks, with its defaults.

use planbox_sdk::{Error, Result, Value};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Style {
    pub start_sequence: String,
    end_sequence: String,
    pub field_split_char: char,
    pub needs_fields: Vec<Field>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    pub name: String,
    #[serde(default, rename = "type")]
    pub kind: Kind,
    pub default: Option<Value>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
pub enum Kind {
    #[default]
    #[serde(rename = "str")]
    Text,
    #[serde(rename = "list[str]")]
    List,
}

impl Default for Style {
    fn default() -> Self {
        let field = |name: &str, kind, default| Field { name: name.to_owned(), kind, default };
        Self {
            start_sequence: "@".to_owned(),
            end_sequence: "\n".to_owned(),
            field_split_char: ',',
            needs_fields: vec![
                field("title", Kind::Text, None),
                field("id", Kind::Text, None),
                field("type", Kind::Text, Some("impl".into())),
                field("links", Kind::List, Some(Value::Array(Vec::new()))),
            ],
        }
    }
}

impl Style {
    /// Refuses a style under which no comment could be read without doubt.
    pub fn check(&self) -> Result<()> {
        let refuse = |why: &str| Err(Error::invalid(format!("oneline_style: {why}")));
        if self.start_sequence.is_empty() || self.needs_fields.is_empty() {
            return refuse("`start_sequence` and `needs_fields` may not be empty");
        }
        for (index, Field { name, kind, default }) in self.needs_fields.iter().enumerate() {
            let earlier = &self.needs_fields[..index];
            if earlier.iter().any(|it| it.name == *name) {
                return refuse(&format!("the field `{name}` is there twice"));
            }
            if default.is_none() && earlier.iter().any(|it| it.default.is_some()) {
                return refuse(&format!("put `{name}` before the fields that have a default"));
            }
            if default.as_ref().is_some_and(|it| it.is_array() != (*kind == Kind::List)) {
                return refuse(&format!("the default of `{name}` is not of its `type`"));
            }
        }
        Ok(())
    }

    /// What closes a comment within its line; nothing if the line's end does.
    pub fn end(&self) -> &str {
        self.end_sequence.trim_end_matches(['\r', '\n'])
    }

    /// For example `@title, id, type, [links]`.
    pub fn template(&self) -> String {
        let fields = self.needs_fields.iter().map(|field| match field.kind {
            Kind::Text => field.name.clone(),
            Kind::List => format!("[{}]", field.name),
        });
        let fields = fields.collect::<Vec<_>>().join(&format!("{} ", self.field_split_char));
        [&self.start_sequence, &fields, self.end()].concat()
    }
}
