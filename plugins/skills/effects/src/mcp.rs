//! `mcp`: one call to a tool of an MCP server.

use planbox_sdk::{Error, Map, Outcome, Result, Skill, Value, json, mcp};
use serde::Deserialize;

pub struct Call;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    server: String,
    tool: String,
    #[serde(default)]
    arguments: Map<String, Value>,
}

impl Skill for Call {
    type Input = Input;

    fn run(Input { server, tool, arguments }: Input) -> Result<Outcome> {
        let answer = mcp::call(&server, &tool, &arguments)?;
        if answer.is_error {
            return Err(Error::failed(format!("{server}/{tool} failed: {}", answer.text)));
        }
        Ok(Outcome::text(match answer.structured {
            Some(value) => value.to_string(),
            // An empty output would fail, and the retry would repeat a call that has worked.
            None if answer.text.trim().is_empty() => json!({}).to_string(),
            None => answer.text,
        }))
    }
}
