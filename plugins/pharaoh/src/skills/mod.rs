//! The pharaoh skills that need no model.

mod id_allocate;
mod id_convention;
mod link_completeness;
mod needs;
mod review_coverage;
mod status_lifecycle;

use planbox_sdk::{Error, Outcome, Result, Value, files};
use serde::de::DeserializeOwned;
use validator_common::data;

planbox_sdk::export_skill!(
    "pharaoh-id-allocate" => id_allocate::IdAllocate,
    "pharaoh-id-convention-check" => id_convention::IdConventionCheck,
    "pharaoh-link-completeness-check" => link_completeness::LinkCompletenessCheck,
    "pharaoh-self-review-coverage-check" => review_coverage::ReviewCoverageCheck,
    "pharaoh-status-lifecycle-check" => status_lifecycle::StatusLifecycleCheck,
);

fn read_json(path: &str) -> Result<Value> {
    data::json(&files::read_text(path)?).map_err(|why| unusable(path, why))
}

/// A file with nothing in it sets nothing.
fn read_yaml<T: DeserializeOwned + Default>(path: &str) -> Result<T> {
    let value = data::yaml(&files::read_text(path)?).map_err(|why| unusable(path, why))?;
    let read: Option<T> = serde_json::from_value(value).map_err(|why| unusable(path, why))?;
    Ok(read.unwrap_or_default())
}

fn unusable(path: &str, why: impl std::fmt::Display) -> Error {
    Error::invalid(format!("{path} is not valid: {why}"))
}

/// The same files would give the same error, so a second attempt is no use.
fn done_or_blocked(result: Result<Value>) -> Result<Outcome> {
    result.map_or_else(|error| Ok(Outcome::blocked(error.message)), |value| Outcome::json(&value))
}

fn overall(passes: bool) -> &'static str {
    if passes { "pass" } else { "fail" }
}
