//! Loads and runs components. This is the only module that names wasmtime.

mod address_space;
mod bindings;
mod cache;
mod compiler;
mod exports;
mod imports;
mod link;
mod mounted;
mod plugins;
mod pool;
mod store;
mod wasi;

pub use address_space::share_heaps_if_capped;
pub use exports::{Component, Decision, Failure, Outcome, Verdict};
pub use plugins::{LoadError, Loaded, Plugins};
