//! Runs a YAML plan as a DAG of sandboxed WebAssembly components.
//!
//! A [`Runner`] sets a run up. The [`Run`] that it starts streams [`Event`]s, and ends in an
//! [`Outcome`]:
//!
#![doc = concat!("```no_run\n", include_str!("../../examples/embed.rs"), "```")]
//!
//! A run has its own threads, so the caller needs no async runtime and may have any. It prints
//! nothing, reads no standard input and handles no signal.

// docs/code-map.md says what each module is for, and each group here is a layer. A module may use
// its own layer and those below it, which scripts/check-layers.py checks.

#[cfg(not(unix))]
compile_error!("planbox runs on Linux and macOS");

// The ways in.
mod api;
mod cli;
mod ui;

// What they share.
mod authoring;
mod inbox;
mod manager;
mod view;
mod worker;

// The run's side of the boundary.
mod check;
mod instance;
mod landing;
mod project;
mod recover;
mod registry;
mod run;
mod schedule;

// The attempt's side.
mod attempt;
mod capability;
mod remote;
mod sandbox;
mod tree;

// What is stored and shown.
mod answers;
mod event;
mod history;
mod journal;
mod report;
mod trace;
mod workspace;

// What is declared.
mod backend;
mod config;
mod grant;
mod plan;
mod plugin;

// Basics.
mod difference;
mod digest;
mod duration;
mod halt;
mod ids;
mod json;
mod net;
mod paths;
mod question;
mod subprocess;
mod text;
mod yaml;

#[cfg(test)]
mod invariants;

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
