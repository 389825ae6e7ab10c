//! Where a build's files lie in a plugin's folder.

use std::path::Path;

use crate::text;

/// All that planbox writes for a build, from the plugin's folder. Nothing else lies there.
pub const SDK: &str = ".sdk";
pub const WIT: &str = ".sdk/wit";
/// Where a toolchain that can be told so leaves its result.
pub const BUILT: &str = ".sdk/built.wasm";
/// The world that is written for each build, with just the plugin's exports.
pub const WORLD: &str = "this-plugin";

const MAX_SOURCE_SIZE: u64 = 64 << 20;

pub fn read_source(folder: &Path, name: &str) -> anyhow::Result<String> {
    text::read_file(&folder.join(name), MAX_SOURCE_SIZE, "the most that it may be")
}
