//! The host's parsers and what they need, which leaves out wasmtime.
//!
//! They are private to `planbox`, so they are compiled here again from the same files.

#![allow(dead_code, unused_imports, reason = "the rest of the host uses them")]

// At the root, since it limits what it shows to `crate::backend`.
#[path = "../../host/src/backend/mod.rs"]
mod backend;

#[path = "../../host/src"]
mod host {
    pub mod config;
    pub mod digest;
    pub mod duration;
    pub mod grant;
    pub mod halt;
    pub mod history;
    pub mod ids;
    pub mod invariants;
    pub mod journal;
    pub mod json;
    pub mod net;
    pub mod paths;
    pub mod plan;
    pub mod question;
    pub mod report;
    pub mod subprocess;
    pub mod text;
    pub mod workspace;
    pub mod yaml;

    pub mod plugin {
        pub mod manifest;
        pub mod skill_md;
    }
}

pub use host::invariants;
use host::*;
