//! Runs a YAML plan as a DAG of sandboxed WebAssembly components.

pub mod backend;
pub mod subprocess;
mod tls;
