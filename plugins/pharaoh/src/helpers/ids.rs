//! Helpers on either side of `pharaoh-id-allocate`.

use std::collections::{HashMap, HashSet};
use std::num::NonZeroU32;

use planbox_sdk::{Error, Helper, Result, Value, context, json};
use serde::Deserialize;

#[derive(Deserialize)]
pub struct File {
    stem: String,
    #[serde(default)]
    parents: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Request {
    #[serde(rename = "type")]
    kind: Option<String>,
    prefix: Option<String>,
    count: Option<NonZeroU32>,
}

pub struct ToIdRequests;

impl Helper for ToIdRequests {
    type Value = Vec<File>;
    /// A prefix, or a mapping with any of `type`, `prefix` and `count`.
    type Argument = Value;
    type Output = Vec<Value>;

    fn apply(files: Vec<File>, argument: Value) -> Result<Vec<Value>> {
        let Request { kind, prefix, count } = match argument {
            Value::Null => Request::default(),
            Value::String(prefix) => Request { prefix: Some(prefix), ..Request::default() },
            mapping => serde_json::from_value(mapping)
                .map_err(|error| Error::invalid(format!("argument: {error}")))?,
        };
        let kind = kind.as_deref().unwrap_or("comp_req");
        let prefix = prefix.unwrap_or_else(|| match kind {
            "comp_req" => "CREQ_".to_owned(),
            other => format!("{other}__"),
        });
        note_shared_stems(&files);
        let request = |File { stem, parents }| {
            json!({
                "stem": stem,
                "count": count.map_or(3, NonZeroU32::get),
                "prefix": prefix,
                "type": kind,
                "parent_feat_id": parents.first(),
            })
        };
        Ok(files.into_iter().map(request).collect())
    }
}

fn note_shared_stems(files: &[File]) {
    let (mut seen, mut noted) = (HashSet::new(), HashSet::new());
    let stems = files.iter().map(|file| file.stem.as_str());
    for stem in stems.filter(|&stem| !seen.insert(stem) && noted.insert(stem)) {
        context::concern(format!(
            "several files have the stem `{stem}`, so `by_stem` offers them the same ids"
        ));
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of ids, or a mapping from stems to lists of ids")]
pub enum Allocation {
    Flat(Vec<String>),
    ByStem(HashMap<String, Vec<String>>),
}

pub struct ByStem;

impl Helper for ByStem {
    type Value = Allocation;
    type Argument = String;
    type Output = Vec<String>;

    fn apply(allocation: Allocation, stem: String) -> Result<Vec<String>> {
        let ids = match allocation {
            Allocation::Flat(ids) => Some(of_stem(&ids, &stem)).filter(|ids| !ids.is_empty()),
            Allocation::ByStem(mut ids) => ids.remove(&stem),
        };
        ids.ok_or_else(|| Error::invalid(format!("no id was allocated for the stem `{stem}`")))
    }
}

/// Ids are `<prefix><stem>_<number>`, and the prefix is not given. So that `writer` does not get
/// `CREQ_csv_writer_01`, a prefix counts only if it does not merely extend a better one.
fn of_stem(ids: &[String], stem: &str) -> Vec<String> {
    let mut prefixes: HashSet<_> = ids.iter().filter_map(|id| prefix(id, stem)).collect();
    if prefixes.iter().any(|it| is_usual(it)) {
        prefixes.retain(|it| is_usual(it));
    }
    let is_best = |it: &str| {
        let shorter = || it.char_indices().map(|(end, _)| &it[..end]);
        prefixes.contains(it)
            && !shorter().any(|start| prefixes.contains(start))
            && (is_usual(it) || !shorter().any(is_usual))
    };
    ids.iter().filter(|id| prefix(id, stem).is_some_and(is_best)).cloned().collect()
}

fn prefix<'a>(id: &'a str, stem: &str) -> Option<&'a str> {
    let (rest, number) = id.rsplit_once('_')?;
    let prefix = rest.strip_suffix(stem)?;
    (number.parse::<u32>().is_ok() && !prefix.ends_with(char::is_alphanumeric)).then_some(prefix)
}

/// Like `CREQ_` or `comp_req__`.
fn is_usual(prefix: &str) -> bool {
    prefix.ends_with("__") || prefix.ends_with(['_', '-']) && !prefix.contains(char::is_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::helpers::apply;

    #[test]
    fn requests_follow_the_argument() {
        let files = json!([{"file": "a.py", "stem": "a", "parents": ["F1", "F2"]}]);
        for (argument, count, prefix, kind) in [
            (json!(null), 3, "CREQ_", "comp_req"),
            (json!("R_"), 3, "R_", "comp_req"),
            (json!({"type": "spec", "count": 5}), 5, "spec__", "spec"),
        ] {
            let requests = json!([
                {"stem": "a", "count": count, "prefix": prefix, "type": kind, "parent_feat_id": "F1"}
            ]);
            assert_eq!(apply::<ToIdRequests>(files.clone(), argument), Ok(requests));
        }
    }

    #[test]
    fn a_stem_gets_its_own_ids_and_no_others() {
        let stems =
            ["writer", "csv_writer", "rewriter", "_writer", "__init__", "v_2", "CSV_x", "é"];
        for prefix in ["CREQ_", "SW_REQ_", "REQ-", "comp_req__", "comp_req_"] {
            let own = |stem| [1, 2].map(|number| format!("{prefix}{stem}_{number:02}"));
            let ids = stems.map(own).concat();
            // With this prefix, `_writer` reads as `writer` after the more usual `comp_req__`.
            for stem in stems.into_iter().filter(|&it| (prefix, it) != ("comp_req_", "writer")) {
                assert_eq!(of_stem(&ids, stem), own(stem), "{prefix} {stem}");
            }
        }
    }

    #[test]
    fn a_stem_without_ids_is_an_error() {
        for allocation in [json!(["CREQ_csv_writer_01", "CREQ_writer_x"]), json!({"a": ["A_1"]})] {
            let error = apply::<ByStem>(allocation, json!("writer")).unwrap_err();
            assert_eq!(error.message, "no id was allocated for the stem `writer`");
        }
    }
}
