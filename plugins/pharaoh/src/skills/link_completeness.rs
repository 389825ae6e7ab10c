//! `pharaoh-link-completeness-check`.

use std::collections::{BTreeMap, BTreeSet};

use planbox_sdk::{Error, Outcome, Result, Skill, Value, json};
use serde::{Deserialize, Serialize};

use super::needs::{self, Needs, field};
use super::{overall, read_yaml};

#[derive(Deserialize)]
pub struct Input {
    artefact_catalog_path: String,
    needs_json_path: String,
}

/// The links of each type of need.
type Catalog = BTreeMap<String, Option<Links>>;

#[derive(Deserialize)]
#[serde(expecting = "a mapping for each type of need")]
struct Links {
    required_links: Option<BTreeSet<String>>,
    optional_links: Option<BTreeSet<String>>,
}

#[derive(Default, Serialize)]
struct Coverage {
    required: bool,
    covered: usize,
    missing: usize,
}

pub struct LinkCompletenessCheck;

impl Skill for LinkCompletenessCheck {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        let read = |name: &str, path: &str, error: Error| match error.is_not_found() {
            true => format!("{name} not found: {path}"),
            false => error.message,
        };
        let Input { artefact_catalog_path: catalog, needs_json_path: needs } = &input;
        let catalog = read_yaml(catalog).map_err(|error| read("artefact_catalog", catalog, error));
        let needs = needs::read(needs).map_err(|error| read("needs_json", needs, error));
        Outcome::json(&match (catalog, needs) {
            (Ok(catalog), Ok(needs)) => check(&catalog, &needs),
            (catalog, needs) => {
                let errors = Vec::from_iter(catalog.err().into_iter().chain(needs.err()));
                json!({"overall": "error", "errors": errors})
            }
        })
    }
}

impl Links {
    /// Each link once, with whether it is required.
    fn each(&self) -> BTreeMap<&str, bool> {
        let optional = self.optional_links.iter().flatten().map(|link| (link.as_str(), false));
        let required = self.required_links.iter().flatten().map(|link| (link.as_str(), true));
        optional.chain(required).collect()
    }
}

impl Coverage {
    /// Once any type requires the link, only such types count, so that `missing` means a gap.
    fn count(&mut self, required: bool, is_covered: bool) {
        if required && !self.required {
            *self = Self { required, ..Self::default() };
        }
        if required == self.required {
            *(if is_covered { &mut self.covered } else { &mut self.missing }) += 1;
        }
    }
}

fn check(catalog: &Catalog, needs: &Needs) -> Value {
    let mut coverage = BTreeMap::<&str, Coverage>::new();
    let mut uncovered = BTreeSet::new();
    let mut unresolved = Vec::new();
    for (id, need) in needs {
        let Some(Some(links)) = field(need, "type").and_then(|kind| catalog.get(kind)) else {
            continue;
        };
        let links = links.each();
        let is_counted = links.values().any(|&required| required);
        for (link, required) in links {
            let targets = need[link].as_array().map_or(&[][..], Vec::as_slice);
            if is_counted {
                coverage.entry(link).or_default().count(required, !targets.is_empty());
            }
            if required && targets.is_empty() {
                uncovered.insert(id);
            }
            let is_known =
                |target: &Value| target.as_str().is_some_and(|id| needs.contains_key(id));
            unresolved.extend(targets.iter().filter(|target| !is_known(target)).map(|target| {
                json!({
                    "need_id": id,
                    "link": link,
                    "target": target,
                    "reason": "target id not in needs.json",
                })
            }));
        }
    }
    json!({
        "needs_checked": needs.len(),
        "coverage_by_link_type": coverage,
        "uncovered_needs": uncovered,
        "unresolved_targets": unresolved,
        "overall": overall(uncovered.is_empty() && unresolved.is_empty()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn findings(needs: Value) -> Value {
        let catalog = json!({
            "req": {"required_links": ["parent", "test"], "optional_links": ["test", "see"]},
            "spec": {"required_links": ["parent"], "optional_links": ["test"]},
            "goal": {"optional_links": ["refines"]},
            "note": null,
        });
        check(&serde_json::from_value(catalog).unwrap(), needs.as_object().unwrap())
    }

    #[test]
    fn a_need_with_two_gaps_is_listed_once() {
        let found = findings(json!({
            "B": {"type": "req", "parent": [], "test": "A"},
            "A": {"type": "req", "parent": ["N"], "test": ["N"]},
            "N": {"type": "note"},
            "X": {"type": "other"},
        }));
        let half = json!({"required": true, "covered": 1, "missing": 1});
        let see = json!({"required": false, "covered": 0, "missing": 2});
        assert_eq!(
            found,
            json!({
                "needs_checked": 4,
                "coverage_by_link_type": {"parent": half, "test": half, "see": see},
                "uncovered_needs": ["B"],
                "unresolved_targets": [],
                "overall": "fail",
            })
        );
    }

    #[test]
    fn a_link_that_one_type_requires_is_no_gap_in_another() {
        let spec = json!({"type": "spec", "parent": ["R"]});
        let found = findings(
            json!({"S": spec, "R": {"type": "req", "parent": ["S"], "test": ["S"]}, "T": spec}),
        );
        let test = json!({"required": true, "covered": 1, "missing": 0});
        assert_eq!(found["coverage_by_link_type"]["test"], test);
        assert_eq!(found["overall"], "pass");
    }

    #[test]
    fn an_optional_link_must_still_lead_somewhere() {
        let found = findings(json!({"G": {"type": "goal", "refines": ["G", "GONE"]}}));
        assert_eq!(found["coverage_by_link_type"], json!({}));
        assert_eq!(found["unresolved_targets"].as_array().unwrap().len(), 1);
        assert_eq!(found["unresolved_targets"][0]["target"], "GONE");
        assert_eq!(found["overall"], "fail");
    }
}
