//! `json_schema` and `regex`. They share a component because both need a regex engine.

#[cfg(target_family = "wasm")]
mod hash_seed;
mod json_schema;
mod pattern;

planbox_sdk::export_validator!(
    "json_schema" => json_schema::JsonSchema,
    "regex" => pattern::Pattern,
);
planbox_sdk::embed_manifest!();
