//! The `needs.json` that sphinx-needs builds.

use planbox_sdk::{Map, Result, Value};

use super::{read_json, unusable};

/// Each need by its id, in the file's order.
pub type Needs = Map<String, Value>;

pub fn read(path: &str) -> Result<Needs> {
    current(read_json(path)?).map_err(|why| unusable(path, why))
}

/// A field's text, unless it is absent, null or empty.
pub fn field<'a>(need: &'a Value, name: &str) -> Option<&'a str> {
    need[name].as_str().filter(|text| !text.is_empty())
}

/// A file of another shape is refused: read as empty, it would pass every check.
fn current(file: Value) -> Result<Needs, String> {
    const SHAPE: &str = "it needs a `needs` mapping, at the top or under `versions`";
    let Value::Object(mut file) = file else { return Err(SHAPE.to_owned()) };
    let mut corpus = match file.remove("versions") {
        Some(Value::Object(mut versions)) if !file.contains_key("needs") => {
            let latest = versions.keys().max_by_key(|version| numbers(version)).cloned();
            let declared = file.get("current_version").and_then(Value::as_str).map(str::to_owned);
            let version = declared.or(latest).ok_or(SHAPE)?;
            versions
                .remove(&version)
                .ok_or_else(|| format!("`versions` lacks the current_version `{version}`"))?
        }
        _ => file.into(),
    };
    match corpus.get_mut("needs").map(Value::take) {
        Some(Value::Object(needs)) => Ok(needs),
        _ => Err(SHAPE.to_owned()),
    }
}

/// So that 1.10 is later than 1.9.
fn numbers(version: &str) -> Vec<u64> {
    version.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    use planbox_sdk::json;

    use super::*;

    #[test]
    fn the_current_version_is_read() {
        let versions = json!({"1.10": {"needs": {"NEW": {}}}, "1.9": {"needs": {"OLD": {}}}});
        for (file, expected) in [
            (json!({"needs": {"FLAT": {}}}), Ok("FLAT")),
            (json!({"versions": versions}), Ok("NEW")),
            (json!({"current_version": "1.9", "versions": versions}), Ok("OLD")),
            (json!({"current_version": "", "versions": {"": {"needs": {"A": {}}}}}), Ok("A")),
            (json!({"current_version": "2", "versions": versions}), Err("current_version `2`")),
            (json!({"versions": {}}), Err("`needs` mapping")),
            (json!({"versions": {"1": 1}}), Err("`needs` mapping")),
            (json!({"Needs": {}}), Err("`needs` mapping")),
            (json!([]), Err("`needs` mapping")),
        ] {
            match (current(file.clone()), expected) {
                (Ok(needs), Ok(id)) => assert_eq!(Vec::from_iter(needs.keys()), [id]),
                (Err(error), Err(part)) => assert!(error.contains(part), "{error}"),
                (other, _) => panic!("{file} gave {other:?}"),
            }
        }
    }
}
