//! Chat Completions, as local servers and most other vendors speak it.

use serde_json::{Value, json};

use super::conversation::Message;
use super::openai;
use super::protocol::{Protocol, all_calls, nonsense, of_type};
use super::{Conversation, ToolCall, ToolResult, ToolSpec, Turn, UserTurn};
use crate::backend::{Failure, Usage, elements};

pub(super) struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn default_base_url(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    fn request(&self, model: &str, conversation: &Conversation, max_output_tokens: u64) -> Value {
        let system = Some(&conversation.system).filter(|system| !system.trim().is_empty());
        let system = system.map(|system| json!({ "role": "system", "content": system }));
        let history = conversation.history.iter().flat_map(messages);
        // Compatible servers all know `max_tokens`, and some ignore its successor.
        let mut request = json!({
            "model": model,
            "max_tokens": max_output_tokens,
            "messages": system.into_iter().chain(history).collect::<Value>(),
        });
        if !conversation.tools.is_empty() {
            request["tools"] = conversation.tools.iter().map(tool).collect();
        }
        request
    }

    fn usage(&self, response: &Value) -> Option<Usage> {
        openai::usage(&response["usage"], "prompt_tokens", "completion_tokens")
    }

    fn turn(&self, response: &Value) -> Result<Turn, Failure> {
        let choice = &response["choices"][0];
        let message = &choice["message"];
        let mut raw = message.as_object().ok_or_else(|| nonsense("it has no `choices`"))?.clone();
        if let Some(refusal) = message["refusal"].as_str().filter(|it| !it.is_empty()) {
            return Err(Failure::refused(Some(refusal)));
        }
        let text = text(&message["content"]);
        let tool_calls = || all_calls(elements(&message["tool_calls"]).iter().map(tool_call));
        match choice["finish_reason"].as_str() {
            Some("tool_calls") if tool_calls()?.is_empty() && text.contains("<tool_call>") => {
                Err(nonsense("it left a tool call in the text; check its tool-call parser"))
            }
            // Some servers say `stop` after a tool call, and some `tool_calls` after an answer.
            Some("stop" | "tool_calls") => {
                // Some send an empty list of calls, and refuse to be sent one.
                raw.retain(|_, value| value.as_array().is_none_or(|list| !list.is_empty()));
                let raw = vec![raw.into()];
                Ok(Turn { text, tool_calls: tool_calls()?, raw, ..Turn::default() })
            }
            Some("length") => Err(Failure::output_limit()),
            Some("content_filter") => Err(Failure::refused(Some("a content filter stopped it"))),
            other => Err(Failure::stopped(other)),
        }
    }
}

fn messages(message: &Message) -> Vec<Value> {
    let answer = |result: &ToolResult| json!({ "role": "tool", "tool_call_id": result.id, "content": result.as_text() });
    match message {
        Message::User(UserTurn::Text(text)) => vec![json!({ "role": "user", "content": text })],
        Message::User(UserTurn::ToolResults(results)) => results.iter().map(answer).collect(),
        Message::Assistant(turn) => turn.raw.clone(),
    }
}

fn tool(ToolSpec { name, description, input_schema }: &ToolSpec) -> Value {
    let function = json!({ "name": name, "description": description, "parameters": input_schema });
    json!({ "type": "function", "function": function })
}

fn tool_call(call: &Value) -> Option<ToolCall> {
    ToolCall::from_text(&call["id"], &call["function"]["name"], &call["function"]["arguments"])
}

fn text(content: &Value) -> String {
    let parts = of_type(content, "text").filter_map(|part| part["text"].as_str());
    content.as_str().into_iter().chain(parts).collect()
}
