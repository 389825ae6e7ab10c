//! `pharaoh-status-lifecycle-check`.

use planbox_sdk::{Map, Outcome, Result, Skill, Value, json};
use serde::Deserialize;

use super::needs::{self, Needs, field};
use super::{overall, read_yaml};

const MAX_IDS_LISTED: usize = 500;
const MISSING: &str = "<missing>";

#[derive(Deserialize)]
pub struct Input {
    workflow_path: String,
    needs_json_path: String,
    #[serde(default)]
    enforce: bool,
}

#[derive(Default, Deserialize)]
struct Workflow {
    initial_state: Option<String>,
    /// A mapping by state, or a list of states.
    #[serde(default)]
    lifecycle_states: Value,
}

#[derive(Default)]
struct Findings {
    by_status: Map<String, Value>,
    drafts: usize,
    passes: bool,
    blockers: Vec<String>,
    notes: Vec<String>,
}

pub struct StatusLifecycleCheck;

impl Skill for StatusLifecycleCheck {
    type Input = Input;

    fn run(Input { workflow_path, needs_json_path, enforce }: Input) -> Result<Outcome> {
        let findings = match (read_yaml(&workflow_path), needs::read(&needs_json_path)) {
            (Ok(workflow), Ok(needs)) => check(&workflow, &needs, enforce),
            (workflow, needs) => {
                let unresolved = [
                    (format!("workflows.yaml unresolved: {workflow_path}"), workflow.err()),
                    (format!("needs.json unresolved: {needs_json_path}"), needs.err()),
                ];
                let (blockers, notes) = unresolved
                    .into_iter()
                    .filter_map(|(blocker, error)| Some((blocker, error?.message)))
                    .unzip();
                Findings { blockers, notes, ..Findings::default() }
            }
        };
        Outcome::json(&json!({
            "needs_by_status": findings.by_status,
            "draft_count": findings.drafts,
            "enforce": enforce,
            "overall": overall(findings.passes),
            "blockers": findings.blockers,
            "notes": findings.notes,
        }))
    }
}

impl Workflow {
    fn states(&self) -> Vec<&str> {
        match &self.lifecycle_states {
            Value::Object(states) => states.keys().map(String::as_str).collect(),
            Value::Array(states) => states.iter().filter_map(Value::as_str).collect(),
            _ => Vec::new(),
        }
    }
}

fn check(workflow: &Workflow, needs: &Needs, enforce: bool) -> Findings {
    let initial = workflow.initial_state.as_deref().unwrap_or("draft");
    let mut by_status: Map<_, _> =
        workflow.states().into_iter().map(|state| (state.to_owned(), 0.into())).collect();
    let mut drafts = Vec::new();
    for (id, need) in needs {
        let status = field(need, "status").unwrap_or(MISSING);
        let count = by_status.entry(status).or_insert(0.into());
        *count = (count.as_u64().unwrap_or_default() + 1).into();
        if status == initial {
            drafts.push(id.as_str());
        }
    }
    Findings {
        drafts: drafts.len(),
        passes: !enforce || drafts.is_empty(),
        blockers: blockers(&drafts, initial, enforce),
        notes: if needs.is_empty() {
            vec!["needs.json empty — nothing to gate".to_owned()]
        } else {
            notes(workflow, &by_status)
        },
        by_status,
    }
}

fn blockers(drafts: &[&str], initial: &str, enforce: bool) -> Vec<String> {
    let count = drafts.len();
    if count == 0 {
        return Vec::new();
    }
    if !enforce {
        return vec![format!("advisory: {count} needs in {initial}; release gate not enforced")];
    }
    let mut blockers =
        vec![format!("{count} needs still in {initial} status; release gate requires zero drafts")];
    blockers.extend(drafts.iter().take(MAX_IDS_LISTED).map(|&id| id.to_owned()));
    if count > MAX_IDS_LISTED {
        blockers.push(format!("... and {} more", count - MAX_IDS_LISTED));
    }
    blockers
}

fn notes(workflow: &Workflow, by_status: &Map<String, Value>) -> Vec<String> {
    let mut notes = Vec::new();
    if workflow.initial_state.is_none() {
        notes.push("workflows.yaml has no initial_state, so `draft` is used".to_owned());
    }
    let declared = workflow.states();
    for (status, count) in by_status {
        if status == MISSING {
            notes.push(format!("needs with no status: {count}"));
        } else if !declared.is_empty() && !declared.contains(&status.as_str()) {
            notes.push(format!("needs with the undeclared status `{status}`: {count}"));
        }
    }
    notes
}

#[cfg(test)]
mod tests {
    use super::*;

    fn findings(workflow: Value, statuses: &[Option<&str>], enforce: bool) -> Findings {
        let needs = statuses.iter().zip(1..);
        let needs = needs.map(|(status, number)| (format!("N{number}"), json!({"status": status})));
        check(&serde_json::from_value(workflow).unwrap(), &needs.collect(), enforce)
    }

    #[test]
    fn only_the_initial_state_blocks_and_only_when_enforced() {
        let workflow = json!({"initial_state": "new", "lifecycle_states": ["new", "done"]});
        let statuses = [Some("draft"), Some("new"), None];
        let enforced = findings(workflow.clone(), &statuses, true);
        assert_eq!(
            Value::from(enforced.by_status),
            json!({"new": 1, "done": 0, "draft": 1, "<missing>": 1})
        );
        assert_eq!((enforced.passes, enforced.drafts), (false, 1));
        assert_eq!(enforced.blockers[1..], ["N2"]);
        assert_eq!(
            enforced.notes,
            ["needs with the undeclared status `draft`: 1", "needs with no status: 1"]
        );

        let advisory = findings(workflow, &statuses, false);
        assert!(advisory.passes);
        assert_eq!(advisory.blockers, ["advisory: 1 needs in new; release gate not enforced"]);
    }

    #[test]
    fn the_list_of_drafts_is_cut_short() {
        for (drafts, lines, last) in [(500, 501, "N500"), (502, 502, "... and 2 more")] {
            let found = findings(json!({}), &vec![Some("draft"); drafts], true);
            assert_eq!((found.blockers.len(), found.blockers[lines - 1].as_str()), (lines, last));
            assert_eq!(found.notes, ["workflows.yaml has no initial_state, so `draft` is used"]);
        }
    }

    #[test]
    fn an_empty_corpus_passes_with_a_note() {
        let found = findings(json!({}), &[], true);
        assert!(found.passes);
        assert_eq!(found.notes, ["needs.json empty — nothing to gate"]);
    }
}
