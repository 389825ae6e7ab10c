//! The gate that every effect passes: here it is granted, charged and recorded.
//!
//! Each imported interface has a file, which adds its methods to [`Call`]. A call knows its tree
//! through a [`Host`], and reaches its run only through a [`Port`].

mod agent;
mod agent_access;
mod agent_options;
mod agent_program;
mod attempt;
mod call;
mod clock;
mod confinement;
mod content;
mod context;
mod effect;
mod fault;
mod files;
mod given;
mod host;
mod http;
mod human;
mod mcp;
mod mcp_client;
mod metering;
mod model;
pub mod port;
mod process;
mod recording;
mod script;
mod tape;
mod tasks;

pub use attempt::{Attempt, Context, Trace};
pub use call::Call;
pub use content::Content;
pub use fault::{Fatal, Fault, Problem, from_json};
pub use files::{Entry, Matches, MatchingLine, View, WriteRequest, searched_path};
pub use given::Given;
pub use host::{Host, Skills};
pub use http::HttpRequest;
pub use model::Conversation;
pub use port::Port;
pub use process::Finished;
pub use recording::{RecordedEffect, RecordedTape, Recording};
pub use script::{Script, Scripted};
