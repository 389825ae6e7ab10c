use planbox_sdk::{Decision, Failure, FailureKind, NoConfig, Policy, Result, Retry, export_policy};

struct Plugin;

impl Policy for Plugin {
    type Config = NoConfig;

    fn decide(failure: Failure, _: NoConfig) -> Result<Decision> {
        let errors = failure.errors.join("; ");
        let has_retries = failure.retries_used < failure.retries_allowed;
        if failure.kind == FailureKind::Validation && has_retries {
            let feedback = format!("Correct this: {errors}");
            return Ok(Decision::Retry(Retry::default().feedback(feedback)));
        }
        Ok(Decision::SkipDependents(errors))
    }
}

export_policy!(Plugin);
