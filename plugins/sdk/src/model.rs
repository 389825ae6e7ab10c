//! Turn-by-turn access to a model, for plugins that bring their own tool loop.

use serde::{Deserialize, Serialize};

use crate::agent::Usage;
use crate::bindings::host::model as host;
use crate::{Error, Result, Value, wire};

/// A conversation, whose history the host keeps.
#[derive(Debug)]
pub struct Conversation(host::Conversation);

/// A tool that the model may call.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolSpec {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// What it does and when to use it.
    pub description: String,
    /// A JSON Schema for an object.
    pub input_schema: Value,
}

/// The model's request to use a tool. Each one needs a [`ToolResult`] in the next turn.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name, which a model may invent.
    pub name: String,
    /// An object, or the text as sent if that was not JSON.
    pub input: Value,
}

/// What came of a [`ToolCall`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct ToolResult {
    /// The call's id.
    pub id: String,
    /// What the model reads.
    pub content: String,
    /// Whether the call failed or was denied.
    pub is_error: bool,
}

/// The model's turn. A cut-off, refused or failed reply is an error instead.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// What it said.
    pub text: String,
    /// Empty when the model has finished.
    pub tool_calls: Vec<ToolCall>,
    /// What this turn used.
    pub usage: Usage,
}

#[derive(Serialize)]
struct Options<'a> {
    tier: &'a str,
    system: &'a str,
    tools: &'a [ToolSpec],
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Message<'a> {
    Text(&'a str),
    ToolResults(&'a [ToolResult]),
}

impl Conversation {
    /// Opens a conversation on a tier, usually [`context::tier`](crate::context::tier).
    pub fn new(tier: &str, system: &str, tools: &[ToolSpec]) -> Result<Self> {
        Ok(Self(host::Conversation::new(&wire::encode(&Options { tier, system, tools })?)))
    }

    /// Sends the user's text.
    pub fn say(&mut self, text: &str) -> Result<Turn> {
        self.send(&Message::Text(text))
    }

    /// Answers every tool call of the last turn.
    pub fn answer(&mut self, results: &[ToolResult]) -> Result<Turn> {
        self.send(&Message::ToolResults(results))
    }

    fn send(&self, message: &Message<'_>) -> Result<Turn> {
        wire::decode("turn", &self.0.send(&wire::encode(message)?).map_err(Error::from_host)?)
    }
}
