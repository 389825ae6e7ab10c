//! `read-file` and `write-file`.

use planbox_sdk::{Outcome, Result, Skill, Value, files, json};
use serde::Deserialize;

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
    content: Value,
}

impl Skill for WriteFile {
    type Input = Self;

    fn run(Self { path, content }: Self) -> Result<Outcome> {
        let text = match content {
            Value::String(text) => text,
            other => format!("{other:#}\n"),
        };
        files::write(&path, &text)?;
        Outcome::json(&json!({ "path": path, "bytes": text.len() }))
    }
}

planbox_sdk::export_skill!("read-file" => ReadFile, "write-file" => WriteFile);
planbox_sdk::embed_manifest!();
