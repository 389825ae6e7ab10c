//! The standard policies: `retry`, `skip_dependents`, `abort_plan` and `backoff`.

use planbox_sdk::{Decision, Failure, FailureKind, NoConfig, Policy, Result, Retry};
use serde::Deserialize;

/// Serves `retry` too: both use up the task's retries and then skip its dependents.
struct SkipDependents;

impl Policy for SkipDependents {
    type Config = NoConfig;

    fn decide(failure: Failure, _: NoConfig) -> Result<Decision> {
        Ok(retry_or(&failure, Decision::SkipDependents))
    }
}

struct AbortPlan;

impl Policy for AbortPlan {
    type Config = NoConfig;

    fn decide(failure: Failure, _: NoConfig) -> Result<Decision> {
        Ok(retry_or(&failure, Decision::AbortPlan))
    }
}

fn retry_or(failure: &Failure, give_up: fn(String) -> Decision) -> Decision {
    if failed_validation(failure) && failure.retries_used < failure.retries_allowed {
        Decision::Retry(strict_retry(failure))
    } else {
        give_up(failure.errors.join("; "))
    }
}

/// A validator that could not judge counts as a failed validation, to be safe.
fn failed_validation(failure: &Failure) -> bool {
    matches!(failure.kind, FailureKind::Validation | FailureKind::ValidatorError)
}

fn strict_retry(failure: &Failure) -> Retry {
    Retry::default().feedback(format!(
        "STRICT OUTPUT REQUIRED. The last attempt was rejected for these reasons:\n{}\n\
         Reply with the content alone, in exactly the expected form: nothing before or after it, \
         no code fence, and every key spelt as specified.",
        failure.errors.join("; ")
    ))
}

/// Waits longer before each retry, and retries crashes too: for work that depends on a service.
struct Backoff;

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
struct BackoffConfig {
    retries: u32,
    initial_ms: u64,
    factor: f64,
    max_ms: u64,
}

impl Default for BackoffConfig {
    fn default() -> Self {
        Self { retries: 3, initial_ms: 1_000, factor: 2.0, max_ms: 60_000 }
    }
}

impl Policy for Backoff {
    type Config = BackoffConfig;

    fn decide(failure: Failure, config: BackoffConfig) -> Result<Decision> {
        let retry = match failure.kind {
            _ if failure.retries_used >= config.retries => None,
            _ if failed_validation(&failure) => Some(strict_retry(&failure)),
            FailureKind::Crash => Some(Retry::default()),
            _ => None,
        };
        let delay = config.initial_ms as f64 * config.factor.powf(failure.retries_used.into());
        Ok(match retry {
            Some(retry) => Decision::Retry(retry.delay_ms((delay as u64).min(config.max_ms))),
            None => Decision::SkipDependents(failure.errors.join("; ")),
        })
    }
}

planbox_sdk::export_policy!(
    "retry" => SkipDependents,
    "skip_dependents" => SkipDependents,
    "abort_plan" => AbortPlan,
    "backoff" => Backoff,
);
planbox_sdk::embed_manifest!();
