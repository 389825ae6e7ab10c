//! Reading back JSON that planbox wrote.
//!
//! serde_json stops at 128 levels. A value of that depth lies deeper still within a line, within
//! a task's inputs, or within the reports of child tasks.

use indexmap::IndexMap;
use serde::de::{DeserializeOwned, Error as _};
use serde_json::value::RawValue;
use serde_json::{Error, Value};

/// Of any value that is recorded. The stack sets a limit, since values are walked recursively.
pub const MAX_DEPTH: usize = 400;
/// What serde_json reads at once, less the levels that a line puts around a value.
const LEVELS_READ_AT_ONCE: usize = 100;

pub fn read_json<T: DeserializeOwned>(json: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(json).or_else(|_| {
        T::deserialize(read_levels(serde_json::from_slice(json)?, MAX_DEPTH - LEVELS_READ_AT_ONCE)?)
    })
}

/// Takes off up to `levels` outer levels, one at a time, until the rest can be read at once.
fn read_levels(json: &RawValue, levels: usize) -> Result<Value, Error> {
    let json = json.get();
    serde_json::from_str(json).or_else(|error| {
        let inner = |json| match levels.checked_sub(1) {
            Some(levels) => read_levels(json, levels),
            None => Err(Error::custom(format!("it is nested more than {MAX_DEPTH} deep"))),
        };
        match json.as_bytes().first() {
            Some(b'[') => serde_json::from_str::<Vec<_>>(json)?.into_iter().map(inner).collect(),
            Some(b'{') => (serde_json::from_str::<IndexMap<String, _>>(json)?.into_iter())
                .map(|(key, field)| Ok((key, inner(field)?)))
                .collect(),
            _ => Err(error),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::journal::{Entry, Stored};

    #[test]
    fn a_line_is_read_back_with_a_value_of_any_depth_that_is_recorded() {
        for depth in [1, 123, 124, 127, 128, 129, 256, MAX_DEPTH] {
            let value = (0..depth).fold(json!(0.1), |inner, level| match level % 2 {
                0 => Value::Array(vec!["]".into(), inner]),
                _ => Value::from_iter([("z", inner), ("a", Value::Null)]),
            });
            let entry = Entry::Bundled { owner: 1, results: vec![(1, Stored::Value(value))] };
            let line = serde_json::to_string(&entry).unwrap();
            let read: Entry = read_json(line.as_bytes()).unwrap();
            assert_eq!(serde_json::to_string(&read).unwrap(), line, "at depth {depth}");
        }
    }

    #[test]
    fn what_is_far_deeper_is_refused() {
        let json = "[".repeat(10_000) + &"]".repeat(10_000);
        let error = read_json::<Value>(json.as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), "it is nested more than 400 deep");
    }
}
