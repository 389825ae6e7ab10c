//! `pharaoh-id-convention-check`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use planbox_sdk::{Outcome, Result, Skill, Value, json};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

use super::needs::{self, Needs, field};
use super::{done_or_blocked, overall, read_yaml};

const MISSING: &str = "<missing>";

#[derive(Deserialize)]
pub struct Input {
    id_conventions_path: String,
    needs_json_path: String,
}

#[derive(Default, Deserialize)]
struct Conventions {
    id_regex: Option<String>,
    id_regex_by_type: Option<BTreeMap<String, String>>,
}

#[derive(Serialize)]
struct Violation<'a> {
    need_id: &'a str,
    #[serde(rename = "type")]
    kind: &'a str,
    expected_regex: Option<&'a str>,
    reason: String,
}

pub struct IdConventionCheck;

impl Skill for IdConventionCheck {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        done_or_blocked(
            read_yaml(&input.id_conventions_path).and_then(|conventions| {
                Ok(check(&conventions, &needs::read(&input.needs_json_path)?))
            }),
        )
    }
}

impl Conventions {
    fn pattern(&self, kind: &str) -> Option<&str> {
        let own = self.id_regex_by_type.as_ref().and_then(|by_type| by_type.get(kind));
        own.or(self.id_regex.as_ref()).map(String::as_str)
    }
}

fn check(conventions: &Conventions, needs: &Needs) -> Value {
    let (checked, violations) = match violations(conventions, needs) {
        Ok(violations) => (needs.len(), violations),
        Err(bad_regex) => (0, vec![bad_regex]),
    };
    json!({
        "needs_checked": checked,
        "violations": violations,
        "overall": overall(violations.is_empty()),
    })
}

fn violations<'a>(
    conventions: &'a Conventions,
    needs: &'a Needs,
) -> Result<Vec<Violation<'a>>, Violation<'a>> {
    let mut compiled = BTreeMap::new();
    let mut found = Vec::new();
    for need in needs.values() {
        let (id, kind) = (field(need, "id"), field(need, "type"));
        let violation = |expected_regex, reason: String| Violation {
            need_id: id.unwrap_or(MISSING),
            kind: kind.unwrap_or(MISSING),
            expected_regex,
            reason,
        };
        let (Some(id), Some(kind)) = (id, kind) else {
            found.push(violation(None, "missing id or type field".to_owned()));
            continue;
        };
        let Some(pattern) = conventions.pattern(kind) else {
            found.push(violation(None, format!("no regex declared for type {kind}")));
            continue;
        };
        let regex = match compiled.entry(pattern) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(whole(pattern).map_err(|error| Violation {
                need_id: "*",
                ..violation(Some(pattern), format!("regex compile error: {error}"))
            })?),
        };
        if !regex.is_match(id) {
            found.push(violation(Some(pattern), "does not match".to_owned()));
        }
    }
    found.sort_by_key(|violation| violation.need_id);
    Ok(found)
}

/// Matches only a whole id.
fn whole(pattern: &str) -> Result<Regex, regex_lite::Error> {
    // On its own first, since the group would make `a)(b` valid.
    Regex::new(pattern)?;
    Regex::new(&format!(r"\A(?:{pattern})\z"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn findings(conventions: Value, needs: &[Value]) -> Value {
        let needs = needs.iter().enumerate().map(|(key, need)| (key.to_string(), need.clone()));
        check(&serde_json::from_value(conventions).unwrap(), &needs.collect())
    }

    #[test]
    fn the_whole_id_must_match() {
        for (pattern, id, expected) in [
            (r"R_\d+", "R_12", "pass"),
            (r"R_\d+", "R_12x", "fail"),
            (r"R_\d+", "xR_12", "fail"),
            (r"^R_\d+$", "R_1\n", "fail"),
            ("A|AB", "AB", "pass"),
            ("^A|B$", "AxB", "fail"),
            ("(?i)r_(?P<n>[0-9]{2})", "R_12", "pass"),
        ] {
            let found = findings(json!({"id_regex": pattern}), &[json!({"id": id, "type": "t"})]);
            assert_eq!(found["overall"], expected, "{pattern} on {id:?}");
        }
    }

    #[test]
    fn each_violation_has_its_reason_in_order_of_id() {
        let needs = [
            json!({"id": "z", "type": "req"}),
            json!({"id": "R", "type": "req"}),
            json!({"id": "m", "type": "spec"}),
            json!({"type": "req"}),
            json!({"id": "a", "type": null}),
        ];
        let violation = |id, kind, regex: Option<&str>, reason| json!({"need_id": id, "type": kind, "expected_regex": regex, "reason": reason});
        assert_eq!(
            findings(json!({"id_regex_by_type": {"req": "R"}}), &needs),
            json!({"needs_checked": 5, "overall": "fail", "violations": [
                violation("<missing>", "req", None, "missing id or type field"),
                violation("a", "<missing>", None, "missing id or type field"),
                violation("m", "spec", None, "no regex declared for type spec"),
                violation("z", "req", Some("R"), "does not match"),
            ]})
        );
    }

    #[test]
    fn a_regex_that_does_not_compile_is_the_only_violation() {
        for pattern in ["[a", "a)(b", "(?!x).*"] {
            let needs = [json!({}), json!({"id": "ab", "type": "t"})];
            let found = findings(json!({"id_regex": pattern}), &needs);
            assert_eq!((&found["needs_checked"], &found["overall"]), (&json!(0), &json!("fail")));
            let [violation] = &found["violations"].as_array().unwrap()[..] else {
                panic!("{found}")
            };
            assert_eq!(violation["need_id"], "*");
            assert!(violation["reason"].as_str().unwrap().starts_with("regex compile error: "));
        }
    }
}
