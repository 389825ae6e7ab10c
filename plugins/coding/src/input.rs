//! Inputs as people give them: left out, blank, or as text where a number is meant.

use planbox_sdk::{Error, Result, Value, context, human};
use serde::{Deserialize, Deserializer};

use crate::added::Added;

/// For a field that `-i retries=2` may set as well as `-i retries:=2`.
pub fn count<'de, D: Deserializer<'de>>(reader: D) -> Result<u64, D::Error> {
    let value = Value::deserialize(reader)?;
    (value.as_u64().or_else(|| value.as_str()?.parse().ok()))
        .ok_or_else(|| serde::de::Error::custom(format!("{value} is not a whole number")))
}

/// For a field that `-i parallel=true` may set as well as `-i parallel:=true`.
pub fn switch(name: &str, value: &Value) -> Result<bool> {
    (value.as_bool().or_else(|| value.as_str()?.trim().to_lowercase().parse().ok()))
        .ok_or_else(|| Error::invalid(format!("{name} is {value}; give `true` or `false`")))
}

/// Why a workflow is tried again, such as a conflict. Its child tasks are not told by the host.
pub fn feedback() -> Option<String> {
    context::feedback().filter(|_| Added::PromptText.applies())
}

pub fn unless_blank(text: Option<String>) -> Option<String> {
    text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty())
}

pub fn or_ask(text: Option<String>, question: &str) -> Result<String> {
    unless_blank(text).map_or_else(|| human::ask(question), Ok)
}
