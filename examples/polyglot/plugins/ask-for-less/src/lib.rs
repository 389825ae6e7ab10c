use planbox_sdk::{Decision, Failure, NoConfig, Policy, Result, Retry, export_policy, json};

struct AskForLess;

impl Policy for AskForLess {
    type Config = NoConfig;

    fn decide(failure: Failure, _: NoConfig) -> Result<Decision> {
        let words = failure.output.map_or(0, |output| output.split_whitespace().count());
        if words == 0 || failure.retries_used >= failure.retries_allowed {
            return Ok(Decision::SkipDependents(failure.errors.join("; ")));
        }
        let feedback = json!({ "max_words": words - 1 });
        Ok(Decision::Retry(Retry::default().feedback(feedback.to_string())))
    }
}

export_policy!(AskForLess);
