//! A plugin in every role that does what a test tells it to, one step after another.

mod steps;

use planbox_sdk::*;
use serde::Deserialize;
use steps::{Step, results, take};

struct Probe;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Script {
    steps: Vec<Step>,
    /// For the skill: the reason to be blocked.
    blocked: Option<String>,
    /// For the validator: `pass` unless it is `fail` or `blocked`.
    verdict: String,
    unchanged: Option<String>,
    baseline: Option<String>,
    /// For the policy: `skip_dependents` unless it is `retry`, `accept` or `abort_plan`.
    decision: String,
    tier: Option<String>,
    fresh: bool,
}

impl Skill for Probe {
    type Input = Script;

    fn run(script: Script) -> Result<Outcome> {
        let results = results(&script.steps)?;
        script
            .blocked
            .map_or_else(|| Outcome::json(&results), |reason| Ok(Outcome::blocked(reason)))
    }
}

impl Bundle for Probe {
    /// Each item's first result is its bundle's key and members.
    fn run_bundle(key: &str, items: Vec<BundleItem<Script>>) -> Result<Vec<Result<Outcome>>> {
        let members: Vec<_> = items.iter().map(|item| &item.task_id).collect();
        let run = |item: &BundleItem<Script>| {
            let mut results =
                vec![json!({ "key": key, "members": members, "attempt": item.attempt })];
            take(&item.inputs.steps, &mut results)?;
            Outcome::json(&results)
        };
        Ok(items.iter().map(run).collect())
    }
}

impl Validator for Probe {
    type Config = Script;

    fn check(_: &str, script: Script) -> Result<Verdict> {
        results(&script.steps)?;
        let now = script.unchanged.as_deref().map(files::read_text).transpose()?;
        Ok(match script.verdict.as_str() {
            _ if now != script.baseline => Verdict::fail("the file was changed"),
            "fail" => Verdict::fail("told to fail"),
            "blocked" => Verdict::Blocked("told to block".to_owned()),
            _ => Verdict::pass(),
        })
    }
}

impl Baseline for Probe {
    type State = Option<String>;

    fn capture(script: Script) -> Result<Option<String>> {
        script.unchanged.as_deref().map(files::read_text).transpose()
    }
}

impl Policy for Probe {
    type Config = Script;

    fn decide(failure: Failure, script: Script) -> Result<Decision> {
        results(&script.steps)?;
        let said = format!(
            "{:?} from {} with {} denials",
            failure.kind,
            failure.source,
            failure.denials.len()
        );
        Ok(match script.decision.as_str() {
            "retry" => {
                let retry = if script.fresh { Retry::default().fresh() } else { Retry::default() };
                Decision::Retry(script.tier.into_iter().fold(retry.feedback(said), Retry::tier))
            }
            "accept" => Decision::Accept(said),
            "abort_plan" => Decision::AbortPlan(said),
            _ => Decision::SkipDependents(said),
        })
    }
}

impl Helper for Probe {
    type Value = Vec<Step>;
    type Argument = ();
    type Output = Vec<Value>;

    fn apply(steps: Vec<Step>, (): ()) -> Result<Vec<Value>> {
        results(&steps)
    }
}

export_skill!(Probe);
export_bundle!(Probe);
export_validator!(Probe);
export_baseline!(Probe);
export_policy!(Probe);
export_helper!(Probe);
embed_manifest!();
