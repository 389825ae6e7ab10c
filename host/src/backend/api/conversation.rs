//! A conversation in no vendor's format.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::backend::{ReplyFormat, Usage};

/// A history that only grows, since vendors tie a model's thinking to all that came before it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Conversation {
    pub(super) system: String,
    pub(super) tools: Vec<ToolSpec>,
    pub(super) history: Vec<Message>,
    /// What a turn that calls no tool should be held to, where the server can.
    pub reply_format: Option<ReplyFormat>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Message {
    User(UserTurn),
    Assistant(Turn),
}

/// A tool that the model may call.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolSpec {
    /// Up to 64 letters, digits, `_` and `-`.
    pub name: String,
    /// What it does and when to use it.
    #[serde(default)]
    pub description: String,
    /// A JSON Schema for an object.
    pub input_schema: Value,
}

/// What is said to the model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UserTurn {
    /// The user's words.
    Text(String),
    /// One result for each call of the model's last turn.
    ToolResults(Vec<ToolResult>),
}

/// What came of a [`ToolCall`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ToolResult {
    /// The call's id.
    pub id: String,
    /// What the model reads.
    pub content: String,
    /// Whether the call failed or was denied.
    #[serde(default)]
    pub is_error: bool,
}

/// The model's request to use a tool.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    /// Pairs the call with its result.
    pub id: String,
    /// The tool's name, which a model may invent.
    pub name: String,
    /// The arguments, or the text as sent if that was not JSON.
    pub input: Value,
}

/// A whole turn of the model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    /// What it said.
    pub text: String,
    /// Empty when it has finished.
    pub tool_calls: Vec<ToolCall>,
    /// What the turn used.
    pub usage: Usage,
    /// The turn in the vendor's format, thinking included, to be sent back unchanged.
    pub raw: Vec<Value>,
    /// The model that answered, as the server names it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
}

/// A conversation that every vendor would refuse.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Misuse(String);

impl Conversation {
    /// Starts a conversation. `system` and `tools` may be empty.
    pub fn new(system: String, tools: Vec<ToolSpec>) -> Result<Self, Misuse> {
        let mut names = HashSet::new();
        for ToolSpec { name, input_schema, .. } in &tools {
            let is_plain = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
            let problem = if !is_plain || !(1..=64).contains(&name.len()) {
                "needs a name of 1 to 64 letters, digits, `_` and `-`"
            } else if !names.insert(name) {
                "is listed twice"
            } else if input_schema["type"] != "object" {
                "needs an `input_schema` whose `type` is `object`"
            } else {
                continue;
            };
            return Err(Misuse(format!("the tool `{name}` {problem}")));
        }
        Ok(Self { system, tools, history: Vec::new(), reply_format: None })
    }

    /// Adds the user's turn. It replaces one that the model never answered.
    pub fn push_user(&mut self, turn: UserTurn) -> Result<(), Misuse> {
        let calls = self.last_turn().map_or(&[][..], |turn| &turn.tool_calls);
        let mut open: Vec<_> = calls.iter().map(|call| call.id.as_str()).collect();
        match &turn {
            UserTurn::Text(text) if text.trim().is_empty() => {
                return Err(Misuse("the text for the model is empty".into()));
            }
            UserTurn::Text(_) => {}
            UserTurn::ToolResults(_) if open.is_empty() => {
                return Err(Misuse("no tool call is waiting for a result".into()));
            }
            UserTurn::ToolResults(results) => {
                for ToolResult { id, .. } in results {
                    let unknown = || Misuse(format!("no tool call `{id}` is waiting for a result"));
                    open.remove(open.iter().position(|open| open == id).ok_or_else(unknown)?);
                }
            }
        }
        if let Some(id) = open.first() {
            return Err(Misuse(format!("the tool call `{id}` needs a result")));
        }
        self.history.pop_if(|last| matches!(last, Message::User(_)));
        self.history.push(Message::User(turn));
        Ok(())
    }

    /// Adds the model's answer to the last user turn.
    pub fn push_assistant(&mut self, turn: &Turn) {
        self.history.push(Message::Assistant(turn.clone()));
    }

    pub(super) fn last_turn(&self) -> Option<&Turn> {
        self.history.iter().rev().find_map(|message| match message {
            Message::Assistant(turn) => Some(turn),
            Message::User(_) => None,
        })
    }
}

impl ToolCall {
    /// A call as both OpenAI protocols give it, with its arguments as text.
    pub(super) fn from_text(id: &Value, name: &Value, arguments: &Value) -> Option<Self> {
        let input = match arguments.as_str() {
            Some("") => Value::Object(serde_json::Map::new()),
            Some(text) => serde_json::from_str(text).unwrap_or_else(|_| text.into()),
            None => arguments.clone(),
        };
        Some(Self { id: id.as_str()?.into(), name: name.as_str()?.into(), input })
    }
}

impl ToolResult {
    /// The result for a protocol that has no way to mark an error.
    pub(super) fn as_text(&self) -> String {
        format!("{}{}", if self.is_error { "Error: " } else { "" }, self.content)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn results(ids: &[&str]) -> UserTurn {
        let result =
            |id: &&str| ToolResult { id: (*id).into(), content: "".into(), is_error: false };
        UserTurn::ToolResults(ids.iter().map(result).collect())
    }

    #[test]
    fn each_tool_call_gets_exactly_one_result() {
        let mut conversation = Conversation::new(String::new(), vec![]).unwrap();
        conversation.push_user(UserTurn::Text("go".into())).unwrap();
        let call = |id: &str| ToolCall { id: id.into(), name: "t".into(), input: json!({}) };
        conversation
            .push_assistant(&Turn { tool_calls: vec![call("a"), call("b")], ..Turn::default() });
        for (turn, expected) in [
            (UserTurn::Text("hi".into()), "the tool call `a` needs a result"),
            (UserTurn::Text(" ".into()), "the text for the model is empty"),
            (results(&["a"]), "the tool call `b` needs a result"),
            (results(&["a", "a", "b"]), "no tool call `a` is waiting for a result"),
        ] {
            assert_eq!(conversation.push_user(turn).unwrap_err().0, expected);
        }
        conversation.push_user(results(&["b", "a"])).unwrap();
        conversation.push_user(results(&["a", "b"])).unwrap();
        assert_eq!(conversation.history[2..], [Message::User(results(&["a", "b"]))]);
    }

    #[test]
    fn tools_that_vendors_refuse_are_refused() {
        let tool = |name: &str, kind| ToolSpec {
            name: name.into(),
            description: String::new(),
            input_schema: json!({ "type": kind }),
        };
        for (tools, expected) in [
            (vec![tool("a b", "object")], "needs a name"),
            (vec![tool("a", "object"), tool("a", "object")], "listed twice"),
            (vec![tool("a", "string")], "whose `type` is `object`"),
        ] {
            assert!(Conversation::new(String::new(), tools).unwrap_err().0.contains(expected));
        }
    }
}
