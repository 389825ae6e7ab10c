//! Runs a YAML plan as a DAG of sandboxed WebAssembly components.
//!
//! A [`Runner`] sets a run up. The [`Run`] that it starts streams [`Event`]s, and ends in an
//! [`Outcome`]:
//!
#![doc = concat!("```no_run\n", include_str!("../../examples/embed.rs"), "```")]
//!
//! A run has its own threads, so the caller needs no async runtime and may have any. It prints
//! nothing, reads no standard input and handles no signal.

// docs/code-map.md says what each module is for, and what it must not know.

#[cfg(not(unix))]
compile_error!("planbox runs on Linux and macOS");

mod api;
mod authoring;
mod backend;
mod capability;
mod cli;
mod config;
mod difference;
mod digest;
mod duration;
mod engine;
mod event;
mod grant;
mod halt;
mod inbox;
#[cfg(test)]
mod invariants;
mod jobs;
mod net;
mod paths;
mod plan;
mod plugin;
mod registry;
mod sandbox;
mod schedule;
mod subprocess;
mod sync;
mod text;
mod view;
mod workspace;
mod yaml;

pub use api::{
    Error, Event, Failure, Handle, Mode, Outcome, Problem, Question, Run, Runner, Status,
    TaskStatus, Usage,
};
#[doc(hidden)]
pub use cli::main;

/// Property tests try the same cases on every machine.
#[cfg(test)]
fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(1);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
