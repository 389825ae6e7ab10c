//! Write planbox plugins in Rust.
//!
//! Implement the trait for your role ([`Skill`], [`Validator`], [`Policy`] or [`Helper`]) and
//! export it:
//!
//! ```
//! use planbox_sdk::{Outcome, Result, Skill, export_skill, files};
//!
//! #[derive(serde::Deserialize)]
//! struct Input {
//!     path: String,
//! }
//!
//! struct CountWords;
//!
//! impl Skill for CountWords {
//!     type Input = Input;
//!
//!     fn run(input: Input) -> Result<Outcome> {
//!         let words = files::read_text(&input.path)?.split_whitespace().count();
//!         Outcome::json(&planbox_sdk::json!({ "words": words }))
//!     }
//! }
//!
//! export_skill!(CountWords);
//! ```
//!
//! The modules reach the host, so they work only inside planbox. A native build compiles, and
//! can test whatever does not call them.

pub mod agent;
pub mod context;
pub mod files;
pub mod http;
pub mod human;
pub mod mcp;
pub mod model;
pub mod process;
pub mod prompt;
pub mod tasks;
pub mod text;

#[doc(hidden)]
pub mod bindings;
mod error;
mod export;
#[doc(hidden)]
pub mod role;
mod wire;

pub use error::{Error, Result};
pub use role::helper::Helper;
pub use role::policy::{Decision, Denial, Failure, FailureKind, Policy, Retry};
pub use role::skill::{Bundle, BundleItem, Outcome, Skill};
pub use role::validator::{Baseline, Validator, Verdict};
pub use serde_json::{Map, Value, json};

/// The configuration of a validator or policy that takes none. Any key is an error.
#[derive(Debug, Default, Clone, Copy, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoConfig {}

#[cfg(all(feature = "initial-heap", target_os = "unknown"))]
#[global_allocator]
static ALLOCATOR: dlmalloc::GlobalDlmalloc = dlmalloc::GlobalDlmalloc;
