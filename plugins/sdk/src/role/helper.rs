use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{JsonAnswer, answer};
use crate::{Error, Result, wire};

/// A function that refs can call, as `${value | name}` or `${value | name(argument)}`.
pub trait Helper {
    /// What is piped in.
    type Value: DeserializeOwned;
    /// What stands in the parentheses: `()` for nothing, an `Option` if it may be left out.
    type Argument: DeserializeOwned;
    /// What the ref becomes.
    type Output: Serialize;

    /// An error blocks the task whose ref called the helper.
    fn apply(value: Self::Value, argument: Self::Argument) -> Result<Self::Output>;
}

pub fn apply<H: Helper>(value: String, argument: Option<String>) -> JsonAnswer {
    answer(|| {
        let argument = match argument {
            Some(argument) => wire::decode("argument", &argument)?,
            None => serde_json::from_str("null")
                .map_err(|_| Error::invalid("it needs an argument in parentheses"))?,
        };
        wire::encode(&H::apply(wire::decode("value", &value)?, argument)?)
    })
}
