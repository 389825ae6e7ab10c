//! `json_schema`, `regex` and `yaml_map`. The first needs both a regex engine and a YAML parser,
//! so one component for all three holds each of those only once.

#[cfg(target_family = "wasm")]
mod hash_seed;
mod json_schema;
mod pattern;
mod yaml_map;

planbox_sdk::export_validator!(
    "json_schema" => json_schema::JsonSchema,
    "regex" => pattern::Pattern,
    "yaml_map" => yaml_map::YamlMap,
);
planbox_sdk::embed_manifest!();
