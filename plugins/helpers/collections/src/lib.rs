//! The general helpers: `flatten`, `unique` and `keys`.

use std::collections::HashSet;

use planbox_sdk::{Helper, Map, Result, Value};

struct Flatten;

impl Helper for Flatten {
    type Value = Vec<Value>;
    type Argument = ();
    type Output = Vec<Value>;

    fn apply(items: Vec<Value>, (): ()) -> Result<Vec<Value>> {
        let spread = |item| match item {
            Value::Array(inner) => inner,
            other => vec![other],
        };
        Ok(items.into_iter().flat_map(spread).collect())
    }
}

struct Unique;

impl Helper for Unique {
    type Value = Vec<Value>;
    type Argument = ();
    type Output = Vec<Value>;

    fn apply(items: Vec<Value>, (): ()) -> Result<Vec<Value>> {
        let mut seen = HashSet::new();
        Ok(items.iter().filter(|&item| seen.insert(item)).cloned().collect())
    }
}

struct Keys;

impl Helper for Keys {
    type Value = Map<String, Value>;
    type Argument = ();
    type Output = Vec<String>;

    fn apply(mapping: Self::Value, (): ()) -> Result<Vec<String>> {
        Ok(mapping.into_iter().map(|(key, _)| key).collect())
    }
}

planbox_sdk::export_helper!("flatten" => Flatten, "unique" => Unique, "keys" => Keys);
planbox_sdk::embed_manifest!();
