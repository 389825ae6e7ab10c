//! What a plugin asks of an agent, besides its prompt.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::grant::{Grant, Grants};

#[derive(Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub tier: Option<String>,
    tools: Option<Vec<Tool>>,
    pub max_turns: Option<u32>,
    pub max_context_tokens: Option<u64>,
    #[serde(skip_serializing)]
    pub reply_schema: Option<Value>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tool {
    Read,
    Glob,
    Grep,
    Write,
    Edit,
    Run,
    Ask,
    Mcp,
}

impl Options {
    pub fn tools(&self) -> &[Tool] {
        use Tool::*;
        self.tools.as_deref().unwrap_or(&[Read, Glob, Grep, Write, Edit, Run, Ask, Mcp])
    }

    pub fn has_any(&self, tools: &[Tool]) -> bool {
        tools.iter().any(|tool| self.tools().contains(tool))
    }

    /// What is left of `grants` with these tools.
    pub fn narrow(&self, grants: &Grants) -> Grants {
        let needs: [(&[Tool], &str); 6] = [
            (&[Tool::Read, Tool::Glob, Tool::Grep, Tool::Edit], "read:*"),
            (&[Tool::Write, Tool::Edit], "write:*"),
            (&[Tool::Run], "run:*"),
            (&[Tool::Run], "net:*"),
            (&[Tool::Run], "env:*"),
            (&[Tool::Mcp], "mcp:*"),
        ];
        let kinds = needs
            .into_iter()
            .filter(|(tools, _)| self.has_any(tools))
            .filter_map(|(_, kind)| kind.parse().ok());
        grants.clone().within(
            kinds.chain([Grant::Agent]).collect::<Vec<_>>(),
            "the agent was not given that tool",
        )
    }
}
