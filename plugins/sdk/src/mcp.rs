//! The tools of MCP servers, under an `mcp:` grant.

use serde::{Deserialize, Serialize};

use crate::bindings::host::mcp as host;
use crate::{Error, Result, Value, wire};

/// A tool that this plugin may call.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Tool {
    /// As `planbox.toml` names it.
    pub server: String,
    /// As the server names it.
    pub name: String,
    /// What the server says that it does.
    pub description: String,
    /// A JSON Schema for its arguments.
    pub input_schema: Value,
}

/// What a tool gave.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// Its text parts, a line apart. Any other part is only named, as in `[image image/png]`.
    pub text: String,
    /// Its result as a value, if it gives one.
    pub structured: Option<Value>,
    /// Whether the tool says that it failed.
    pub is_error: bool,
}

/// The granted tools of every configured server.
pub fn tools() -> Result<Vec<Tool>> {
    wire::decode("tools", &host::tools().map_err(Error::from_host)?)
}

/// Calls a tool. `arguments` must serialise as an object.
pub fn call(server: &str, tool: &str, arguments: &impl Serialize) -> Result<Answer> {
    let answer = host::call(server, tool, &wire::encode(arguments)?).map_err(Error::from_host)?;
    wire::decode("answer", &answer)
}
