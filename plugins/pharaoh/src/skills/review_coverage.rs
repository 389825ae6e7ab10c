//! `pharaoh-self-review-coverage-check`.

use std::collections::{BTreeMap, BTreeSet};

use planbox_sdk::{Outcome, Result, Skill, Value, context, files, json};
use serde::Deserialize;

use super::needs::field;
use super::{done_or_blocked, read_json, read_yaml, unusable};

const DRAFT_ENDING: &str = "_draft.json";
const RECORD: &str = "return.json";

#[derive(Deserialize)]
pub struct Input {
    runs_path: String,
    self_review_map_path: String,
}

#[derive(Default, Deserialize)]
struct MapFile {
    map: Option<BTreeMap<String, Reviews>>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "each value under `map` must be a skill's name or a list of names")]
enum Reviews {
    One(String),
    Several(Vec<String>),
}

/// The paths below the runs folder, by file name.
type Files = BTreeMap<String, Vec<String>>;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Draft {
    id: String,
    skill: Option<String>,
}

pub struct ReviewCoverageCheck;

impl Skill for ReviewCoverageCheck {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        done_or_blocked(check(&input))
    }
}

impl Reviews {
    fn names(&self) -> &[String] {
        match self {
            Self::One(name) => std::slice::from_ref(name),
            Self::Several(names) => names,
        }
    }
}

fn check(Input { runs_path, self_review_map_path: map_path }: &Input) -> Result<Value> {
    let map = read_yaml::<MapFile>(map_path)?.map;
    let map = map.ok_or_else(|| unusable(map_path, "it has no `map`"))?;
    let files = files_below(runs_path)?;
    let drafts = drafts(&files)?;
    if drafts.is_empty() {
        context::concern(format!("{runs_path} holds no draft, so no review was looked for"));
    }
    let mut uncovered = Vec::new();
    for Draft { id, skill } in &drafts {
        let mut note = |review: Option<&String>, reason: &str| {
            uncovered.push(json!({
                "artefact_id": id,
                "draft_skill": skill,
                "expected_review_skill": review,
                "reason": reason,
            }));
        };
        match skill.as_ref().map(|skill| map.get(skill).map(Reviews::names)) {
            None => note(None, "the draft's record names no draft_skill"),
            Some(None) => note(None, "the draft_skill is not in the self-review map"),
            Some(Some(reviews)) => {
                for review in reviews {
                    if let Some(gap) = gap(&files, id, &endings(review, reviews)) {
                        note(Some(review), &gap);
                    }
                }
            }
        }
    }
    Ok(json!({"passed": uncovered.is_empty(), "uncovered": uncovered}))
}

fn files_below(top: &str) -> Result<Files> {
    let (mut files, mut folders) = (Files::new(), vec![top.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in files::list_dir(&folder)? {
            if entry.is_dir {
                folders.push(entry.path);
            } else {
                let name = entry.path.rsplit('/').next().unwrap_or_default().to_owned();
                files.entry(name).or_default().push(entry.path);
            }
        }
    }
    Ok(files)
}

/// A record that cannot be read is an error, since it may tell of a draft.
fn drafts(files: &Files) -> Result<BTreeSet<Draft>> {
    let mut drafts = BTreeSet::new();
    for (name, paths) in files {
        let own_id = name.strip_suffix(DRAFT_ENDING);
        for path in paths.iter().filter(|_| own_id.is_some() || name == RECORD) {
            let record = read_json(path)?;
            let draft = |id: &str, entry: &Value| Draft {
                id: id.to_owned(),
                skill: field(entry, "draft_skill")
                    .or(field(&record, "draft_skill"))
                    .map(Into::into),
            };
            drafts.extend(own_id.map(|id| draft(id, &record)));
            for entry in
                record["emitted"].as_array().into_iter().flatten().filter(|_| name == RECORD)
            {
                let id = entry.as_str().or(field(entry, "id")).ok_or_else(|| {
                    unusable(path, "each entry of `emitted` must be an id or have an `id`")
                })?;
                drafts.insert(draft(id, entry));
            }
        }
    }
    Ok(drafts)
}

/// What may follow `<id>_` in the name of `review`'s file. No file counts for two of `all`.
fn endings(review: &str, all: &[String]) -> Vec<String> {
    let short = review.trim_start_matches("pharaoh-").trim_start_matches("req-");
    let mut endings = vec![short.trim_end_matches("-check").replace('-', "_")];
    let is_plain = |name: &str| name.ends_with("-review") && !name.ends_with("diagram-review");
    if is_plain(review) && all.iter().all(|other| other == review || !is_plain(other)) {
        endings.insert(0, "review".to_owned());
    }
    endings
}

/// Why no file counts as this review.
fn gap(files: &Files, id: &str, endings: &[String]) -> Option<String> {
    let mut gap = format!("no matching *_{}.json found", endings[0]);
    for path in endings.iter().filter_map(|end| files.get(&format!("{id}_{end}.json"))).flatten() {
        gap = match read_json(path) {
            Ok(Value::Object(review)) if !review.is_empty() => return None,
            Ok(Value::Array(review)) if !review.is_empty() => return None,
            Ok(_) => "review JSON is empty".to_owned(),
            Err(error) => error.message,
        };
    }
    Some(gap)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_review_has_a_file_name_of_its_own() {
        for (all, expected) in [
            (&["pharaoh-req-code-grounding-check"][..], &["code_grounding"][..]),
            (&["pharaoh-diagram-review"], &["diagram_review"]),
            (&["pharaoh-feat-review", "pharaoh-diagram-review"], &["review", "feat_review"]),
            (&["pharaoh-feat-review", "pharaoh-req-review"], &["feat_review"]),
            (&["pharaoh-req-review", "pharaoh-feat-review"], &["review"]),
        ] {
            let all = Vec::from_iter(all.iter().map(|&name| name.to_owned()));
            assert_eq!(endings(&all[0], &all), expected, "{all:?}");
        }
    }
}
