//! `escalate`: each failed validation gets a stronger model.

use planbox_sdk::{Decision, Denial, Failure, FailureKind, Policy, Result, Retry, context, human};
use serde::{Deserialize, Serialize};

use crate::wording;

pub const DEFAULT_LADDER: [&str; 3] = ["haiku", "sonnet", "opus"];
pub const DEFAULT_RETRIES: u64 = 3;

pub struct Escalate;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    ladder: Vec<String>,
    retries: u64,
    exhausted: Exhausted,
}

/// What follows the last retry.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exhausted {
    #[default]
    Ask,
    Accept,
    Fail,
}

impl Default for Config {
    fn default() -> Self {
        let ladder = DEFAULT_LADDER.map(String::from).into();
        Self { ladder, retries: DEFAULT_RETRIES, exhausted: Exhausted::default() }
    }
}

impl Policy for Escalate {
    type Config = Config;

    fn decide(failure: Failure, config: Config) -> Result<Decision> {
        let issues = failure.errors.join("\n");
        let was_judged = match failure.kind {
            FailureKind::Validation => true,
            FailureKind::ValidatorError if failure.output.is_some() => false,
            _ => return Ok(Decision::SkipDependents(issues)),
        };
        if u64::from(failure.retries_used) >= config.retries {
            let accepts = match config.exhausted {
                _ if failure.output.is_none() => false,
                Exhausted::Ask => user_accepts(&failure, &issues)?,
                // Only a person may let through what no validator has judged.
                Exhausted::Accept => was_judged,
                Exhausted::Fail => false,
            };
            return Ok(match accepts {
                true => Decision::Accept(format!("accepted as debt: {issues}")),
                false => Decision::SkipDependents(issues),
            });
        }
        if !was_judged {
            let same_again = context::feedback().map(|earlier| Retry::default().feedback(earlier));
            return Ok(Decision::Retry(same_again.unwrap_or_default()));
        }

        let retry = Retry::default().feedback(format!("The last attempt was rejected:\n{issues}"));
        let tier = context::tier();
        let Some(higher) =
            config.ladder.iter().skip_while(|it| **it != tier).find(|it| **it != tier)
        else {
            return Ok(Decision::Retry(retry));
        };
        Ok(match after_denials(&failure.denials, &tier, higher)?.as_str() {
            "escalate" => Decision::Retry(retry.tier(higher)),
            "retry" => Decision::Retry(retry),
            _ => Decision::SkipDependents(format!("halted after a denied request: {issues}")),
        })
    }
}

fn user_accepts(failure: &Failure, issues: &str) -> Result<bool> {
    let question = format!(
        "`{}` still fails after {}:\n{issues}\nAccept this as debt, or halt?",
        failure.source,
        wording::count(failure.retries_used as usize + 1, "attempt")
    );
    Ok(human::choose(&question, &["accept", "halt"])? == "accept")
}

/// A stronger model would be denied just the same, so the user decides whether to pay for one.
fn after_denials(denials: &[Denial], tier: &str, higher: &str) -> Result<String> {
    if denials.is_empty() {
        return Ok("escalate".to_owned());
    }
    let question = format!(
        "The attempt failed, and was denied:\n{}\nEscalate to {higher}, retry on {tier}, or halt?",
        wording::bullets(denials.iter().map(|denial| &denial.message))
    );
    human::choose(&question, &["escalate", "retry", "halt"])
}
