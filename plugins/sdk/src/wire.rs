//! JSON at the component's edge.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Reads `json`, naming `what` and the field at fault if it has the wrong shape.
pub(crate) fn decode<T: DeserializeOwned>(what: &str, json: &str) -> Result<T> {
    let mut reader = serde_json::Deserializer::from_str(json);
    serde_path_to_error::deserialize(&mut reader).map_err(|error| {
        let cause = error.inner().to_string();
        // The position is in text that the plan's author never sees.
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        Error::invalid(match error.path().iter().next() {
            Some(_) => format!("{what} `{}`: {cause}", error.path()),
            None => format!("{what}: {cause}"),
        })
    })
}

pub(crate) fn encode(value: &(impl Serialize + ?Sized)) -> Result<String> {
    Ok(serde_json::to_string(value)?)
}
