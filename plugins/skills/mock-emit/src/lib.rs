//! `mock-emit`: gives back what it is told to, for trying a plan's wiring.

use std::time::Duration;

use planbox_sdk::{Error, Map, Outcome, Result, Skill, Value, context};

struct MockEmit;

impl Skill for MockEmit {
    type Input = Map<String, Value>;

    fn run(inputs: Self::Input) -> Result<Outcome> {
        if let Some(sleep) = inputs.get("sleep_ms") {
            let milliseconds = sleep.as_u64();
            let milliseconds = milliseconds
                .ok_or_else(|| Error::invalid("`sleep_ms` must be a whole number, 0 or more"))?;
            context::sleep(Duration::from_millis(milliseconds));
        }
        match (inputs.get("attempts"), inputs.get("output")) {
            (Some(attempts), _) => emit(for_this_attempt(attempts)?),
            (None, Some(output)) => emit(output),
            (None, None) => Outcome::json(&inputs),
        }
    }
}

fn for_this_attempt(attempts: &Value) -> Result<&Value> {
    let entries = attempts.as_array().into_iter().flatten();
    entries
        .take(context::attempt() as usize)
        .last()
        .ok_or_else(|| Error::invalid("`attempts` must be a list with at least one entry"))
}

fn emit(output: &Value) -> Result<Outcome> {
    match output {
        Value::String(text) => Ok(Outcome::text(text)),
        other => Outcome::json(other),
    }
}

planbox_sdk::export_skill!(MockEmit);
planbox_sdk::embed_manifest!();
