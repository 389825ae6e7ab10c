//! Runs a YAML plan as a DAG of sandboxed WebAssembly components.
