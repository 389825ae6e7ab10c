//! Assertions for a validator's unit tests.

use planbox_sdk::{Result, Validator, Value, Verdict};

fn verdict<V: Validator>(config: Value, output: &str) -> Result<Verdict> {
    V::check(output, serde_json::from_value(config)?)
}

/// `output` passes, and refs read `value`.
#[track_caller]
pub fn passes<V: Validator>(config: Value, output: &str, value: Value) {
    match verdict::<V>(config, output) {
        Ok(Verdict::Pass { parsed, .. }) => assert_eq!(parsed.unwrap_or_default(), value),
        other => panic!("{output:?} gave {other:?}"),
    }
}

/// `output` fails with one error for each of `parts`, in order, which holds that text.
#[track_caller]
pub fn fails<V: Validator>(config: Value, output: &str, parts: &[&str]) {
    match verdict::<V>(config, output) {
        Ok(Verdict::Fail(errors))
            if errors.len() == parts.len()
                && errors.iter().zip(parts).all(|(error, part)| error.contains(part)) => {}
        other => panic!("{output:?} gave {other:?}, not {parts:?}"),
    }
}

/// `config` is refused, with a message that holds `part`.
#[track_caller]
pub fn refuses<V: Validator>(config: Value, part: &str) {
    match verdict::<V>(config, "{}") {
        Err(error) if error.message.contains(part) => {}
        other => panic!("got {other:?}, not {part:?}"),
    }
}
