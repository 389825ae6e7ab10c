//! A fresh agent with no history, under the `agent` grant.

use serde::{Deserialize, Serialize};

use crate::bindings::host::agent as host;
use crate::{Error, Result, Value, wire};

/// How to run an agent. The default is the attempt's tier, with every tool.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Agent {
    tier: Option<String>,
    tools: Option<Vec<Tool>>,
    max_turns: Option<u32>,
    max_context_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reply_schema: Option<Value>,
}

/// Something that an agent may do, as far as the plugin's own grants reach.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tool {
    /// Read a file.
    Read,
    /// Find files by name.
    Glob,
    /// Search within files.
    Grep,
    /// Write a whole file.
    Write,
    /// Change part of a file.
    Edit,
    /// Start a program.
    Run,
    /// Ask the user.
    Ask,
    /// Call the granted tools of MCP servers.
    Mcp,
}

impl Tool {
    /// The tools of an agent that only looks.
    pub const READ_ONLY: &[Self] = &[Self::Read, Self::Glob, Self::Grep];
}

/// An agent's last word. A cut-off, refused or failed reply is an error instead.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Reply {
    /// What it said.
    pub text: String,
    /// What it used.
    pub usage: Usage,
}

/// What a model call used. A figure is `None` where the back end gives none.
#[derive(Debug, Clone, Copy, Default, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// All input tokens, cached ones included.
    pub input_tokens: Option<u64>,
    /// All output tokens, thinking included.
    pub output_tokens: Option<u64>,
    /// The most tokens that one turn held.
    pub peak_context_tokens: Option<u64>,
    /// In US dollars.
    pub cost_usd: Option<f64>,
}

/// What a tier resolves to.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Description {
    /// For example `anthropic` or `codex`.
    pub backend: String,
    /// The model's id, where the configuration names one.
    pub model: Option<String>,
    /// Project paths that the back end cannot write, whatever is granted.
    pub read_only_paths: Vec<String>,
}

impl Agent {
    /// Uses this tier, not the attempt's.
    #[must_use]
    pub fn tier(self, tier: impl Into<String>) -> Self {
        Self { tier: Some(tier.into()), ..self }
    }

    /// Allows these tools alone.
    #[must_use]
    pub fn tools(self, tools: &[Tool]) -> Self {
        Self { tools: Some(tools.to_vec()), ..self }
    }

    /// Fails with `limit` after this many model turns.
    #[must_use]
    pub fn max_turns(self, turns: u32) -> Self {
        Self { max_turns: Some(turns), ..self }
    }

    /// Fails with `limit` once a turn holds more tokens than this.
    #[must_use]
    pub fn max_context_tokens(self, tokens: u64) -> Self {
        Self { max_context_tokens: Some(tokens), ..self }
    }

    /// Holds its reply to this JSON Schema, where the back end can. It may still reply with plain
    /// text, so check what it gives.
    #[must_use]
    pub fn reply_schema(self, schema: Value) -> Self {
        Self { reply_schema: Some(schema), ..self }
    }

    /// Runs the agent on `prompt` until it is done.
    pub fn run(&self, prompt: &str) -> Result<Reply> {
        let reply = host::run(prompt, &wire::encode(self)?).map_err(Error::from_host)?;
        Ok(Reply { text: reply.text, usage: wire::decode("usage", &reply.usage)? })
    }
}

/// What a tier resolves to.
pub fn describe(tier: &str) -> Result<Description> {
    wire::decode("description", &host::describe(tier).map_err(Error::from_host)?)
}
