//! Helpers over features, and over the maps from a feature to its files.

use std::collections::HashMap;
use std::path::Path;

use planbox_sdk::{Error, Helper, Map, Result, Value, json};
use serde::{Deserialize, Serialize};
use validator_common::{data, unwrapped};

#[derive(Deserialize)]
pub struct Feature {
    id: String,
    title: String,
}

pub struct ToPapyrusSeeds;

impl Helper for ToPapyrusSeeds {
    type Value = Vec<Feature>;
    type Argument = ();
    type Output = Vec<Value>;

    fn apply(features: Vec<Feature>, (): ()) -> Result<Vec<Value>> {
        let seed = |Feature { id, title }| json!({"canonical_name": id, "body": format!("{title} is the canonical feat id")});
        Ok(features.into_iter().map(seed).collect())
    }
}

#[derive(Deserialize)]
struct FileMap {
    feat_id: String,
    files: Vec<String>,
}

#[derive(Serialize)]
pub struct FlatFile {
    file: String,
    feat_id: String,
    stem: String,
    parents: Vec<String>,
}

pub struct ToFilesFlat;

impl Helper for ToFilesFlat {
    type Value = Vec<Value>;
    /// The source root, to put before each path.
    type Argument = Option<String>;
    type Output = Vec<FlatFile>;

    fn apply(outputs: Vec<Value>, root: Option<String>) -> Result<Vec<FlatFile>> {
        let root = Path::new(root.as_deref().unwrap_or_default());
        let mut flat = Vec::new();
        let mut positions = HashMap::new();
        for (index, output) in outputs.into_iter().enumerate() {
            let FileMap { feat_id, files } = serde_json::from_value(mapping(index, output)?.into())
                .map_err(|error| not_a_file_map(index, error))?;
            for file in files {
                let path = root.join(file.trim_start_matches("./"));
                let position = *positions.entry(path).or_insert_with_key(|path| {
                    flat.push(FlatFile::new(path, &feat_id));
                    flat.len() - 1
                });
                if !flat[position].parents.contains(&feat_id) {
                    flat[position].parents.push(feat_id.clone());
                }
            }
        }
        Ok(flat)
    }
}

impl FlatFile {
    fn new(path: &Path, feat_id: &str) -> Self {
        Self {
            file: path.to_string_lossy().into(),
            feat_id: feat_id.to_owned(),
            stem: path.file_stem().unwrap_or_default().to_string_lossy().into(),
            parents: Vec::new(),
        }
    }
}

pub struct WithEntryPoint;

impl Helper for WithEntryPoint {
    type Value = Vec<Value>;
    type Argument = ();
    type Output = Vec<Map<String, Value>>;

    fn apply(outputs: Vec<Value>, (): ()) -> Result<Self::Output> {
        let maps = outputs.into_iter().enumerate().map(|(index, output)| mapping(index, output));
        let mut maps = maps.collect::<Result<Vec<_>>>()?;
        let unset = [Value::Null, json!(""), json!({})];
        maps.retain(|map| map.get("entry_point").is_some_and(|it| !unset.contains(it)));
        Ok(maps)
    }
}

/// One output of `pharaoh-feat-file-map`, flat. It is still YAML text if no validator parsed it,
/// and the skill's own description has it keyed by the feature's id.
fn mapping(index: usize, output: Value) -> Result<Map<String, Value>> {
    let value = match output {
        Value::String(text) => {
            data::yaml(unwrapped(&text)).map_err(|error| not_a_file_map(index, error))?
        }
        parsed => parsed,
    };
    let Value::Object(map) = value else {
        return Err(not_a_file_map(index, format!("it is {}", data::kind(&value))));
    };
    Ok(match map.iter().next() {
        Some((id, Value::Object(inner))) if map.len() == 1 && inner.contains_key("files") => {
            [("feat_id".to_owned(), id.as_str().into())].into_iter().chain(inner.clone()).collect()
        }
        _ => map,
    })
}

fn not_a_file_map(index: usize, why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("item {index} must be a mapping with `feat_id` and `files`: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::helpers::apply;

    fn outputs() -> Value {
        json!([
            {"feat_id": "F1", "files": ["io/a.py", "./b.tar.gz", "io/a.py"], "entry_point": null},
            "\u{feff}```yaml\r\nfeat_id: F2\r\nfiles: [b.tar.gz]\r\nentry_point: {file: b}\r\n```",
            {"F3": {"files": ["Größe"], "entry_point": {}}},
        ])
    }

    #[test]
    fn each_file_comes_once_with_all_of_its_features() {
        let flat = json!([
            {"file": "io/a.py", "feat_id": "F1", "stem": "a", "parents": ["F1"]},
            {"file": "b.tar.gz", "feat_id": "F1", "stem": "b.tar", "parents": ["F1", "F2"]},
            {"file": "Größe", "feat_id": "F3", "stem": "Größe", "parents": ["F3"]},
        ]);
        assert_eq!(apply::<ToFilesFlat>(outputs(), Value::Null), Ok(flat));
        let rooted = apply::<ToFilesFlat>(outputs(), json!("src/")).unwrap();
        assert_eq!(rooted[1]["file"], "src/b.tar.gz");
    }

    #[test]
    fn only_maps_with_an_entry_point_are_kept() {
        let kept = json!([{"feat_id": "F2", "files": ["b.tar.gz"], "entry_point": {"file": "b"}}]);
        assert_eq!(apply::<WithEntryPoint>(outputs(), Value::Null), Ok(kept));
    }

    #[test]
    fn an_item_of_another_shape_is_named() {
        for (item, cause) in [
            (json!("I found nothing."), "it is text"),
            (json!("a: ["), "line 2"),
            (json!({"feat_id": "F"}), "missing field `files`"),
        ] {
            let error = apply::<ToFilesFlat>(json!([outputs()[0], item]), Value::Null).unwrap_err();
            assert!(
                error.message.starts_with("item 1") && error.message.contains(cause),
                "{error}"
            );
        }
    }
}
