//! `read-file` and `write-file`.

use planbox_sdk::{Error, Outcome, Result, Skill, Value, files, json};
use serde::Deserialize;
use serde_json::value::RawValue;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ReadFile {
    path: String,
}

impl Skill for ReadFile {
    type Input = Self;

    fn run(Self { path }: Self) -> Result<Outcome> {
        files::read_text(&path).map(Outcome::text)
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WriteFile {
    path: String,
    content: Box<RawValue>,
}

impl Skill for WriteFile {
    type Input = Self;

    fn run(Self { path, content }: Self) -> Result<Outcome> {
        let text =
            as_text(&content).map_err(|error| Error::invalid(format!("`content`: {error}")))?;
        files::write(&path, &text)?;
        Outcome::json(&json!({ "path": path, "bytes": text.len() }))
    }
}

/// Text as it is, and anything else as indented JSON.
fn as_text(content: &RawValue) -> serde_json::Result<String> {
    let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(content.get()) else {
        return Ok(match serde_json::from_str(content.get())? {
            Value::String(text) => text,
            other => format!("{other:#}\n"),
        });
    };
    // One at a time, since a long list would not fit into memory parsed.
    let mut text = String::from("[");
    for (index, item) in items.iter().enumerate() {
        let item = format!("{:#}", serde_json::from_str::<Value>(item.get())?);
        text.extend([if index == 0 { "\n  " } else { ",\n  " }, &item.replace('\n', "\n  ")]);
    }
    Ok(text + if items.is_empty() { "]\n" } else { "\n]\n" })
}

planbox_sdk::export_skill!("read-file" => ReadFile, "write-file" => WriteFile);
planbox_sdk::embed_manifest!();
