//! `pharaoh-id-allocate`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;

use planbox_sdk::{Error, Outcome, Result, Skill};
use serde::Deserialize;

use super::{done_or_blocked, needs};

/// An id's number has two digits.
const LAST_NUMBER: usize = 99;

#[derive(Deserialize)]
pub struct Input {
    requests: Vec<Request>,
    existing_ids_file: Option<String>,
    existing_ids: Option<Vec<String>>,
    default_prefix: Option<String>,
}

#[derive(Deserialize)]
struct Request {
    stem: String,
    count: NonZeroUsize,
    prefix: Option<String>,
}

pub struct IdAllocate;

impl Skill for IdAllocate {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        done_or_blocked(allocate(&input).map(Into::into))
    }
}

fn allocate(input: &Input) -> Result<Vec<String>> {
    let mut taken = existing(input)?;
    let mut allocated = Vec::new();
    for Request { stem, count, prefix } in &input.requests {
        let prefix = prefix.as_ref().or(input.default_prefix.as_ref()).ok_or_else(|| {
            Error::invalid(format!(
                "give the request for `{stem}` a `prefix`, or set `default_prefix`"
            ))
        })?;
        let candidates = (1..=LAST_NUMBER).map(|number| format!("{prefix}{stem}_{number:02}"));
        let free: Vec<_> =
            candidates.filter(|id| taken.insert(id.clone())).take(count.get()).collect();
        if free.len() < count.get() {
            return Err(Error::invalid(format!(
                "the stem `{stem}` has {} of its {LAST_NUMBER} ids free, but {count} are requested; \
                 choose a more specific stem",
                free.len()
            )));
        }
        allocated.extend(free);
    }
    Ok(allocated)
}

fn existing(input: &Input) -> Result<BTreeSet<String>> {
    if input.existing_ids.is_none() && input.existing_ids_file.is_none() {
        return Err(Error::invalid(
            "give `existing_ids_file`, or `existing_ids: []` for a project with no needs yet",
        ));
    }
    let mut ids: BTreeSet<_> = input.existing_ids.iter().flatten().cloned().collect();
    if let Some(path) = &input.existing_ids_file {
        for (key, need) in needs::read(path)? {
            ids.insert(needs::field(&need, "id").map_or(key, str::to_owned));
        }
    }
    Ok(ids)
}

#[cfg(test)]
mod tests {
    use planbox_sdk::{Value, json};

    use super::*;

    fn allocated(input: Value) -> Result<Vec<String>> {
        allocate(&serde_json::from_value(input).unwrap())
    }

    #[test]
    fn ids_fill_the_gaps_and_never_repeat() {
        let ids = allocated(json!({
            "existing_ids": ["R_a_01", "R_a_03"],
            "default_prefix": "R_",
            "requests": [
                {"stem": "a", "count": 2},
                {"stem": "a", "count": 1, "prefix": "T_"},
                {"stem": "a", "count": 1},
            ],
        }));
        assert_eq!(ids.unwrap(), ["R_a_02", "R_a_04", "T_a_01", "R_a_05"]);
    }

    #[test]
    fn a_stem_has_99_ids() {
        let requests = json!([{"stem": "a", "count": 99, "prefix": ""}]);
        let all = allocated(json!({"existing_ids": [], "requests": requests})).unwrap();
        assert_eq!(all[98], "a_99");
        let error = allocated(json!({"existing_ids": ["a_50"], "requests": requests})).unwrap_err();
        assert!(error.message.starts_with("the stem `a` has 98 of its 99 ids free"), "{error}");
    }

    #[test]
    fn what_is_missing_is_named() {
        for (input, part) in [
            (json!({"requests": []}), "`existing_ids: []`"),
            (json!({"existing_ids": [], "requests": [{"stem": "a", "count": 1}]}), "`prefix`"),
        ] {
            assert!(allocated(input).unwrap_err().message.contains(part), "{part}");
        }
    }
}
