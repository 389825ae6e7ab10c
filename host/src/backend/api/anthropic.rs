//! Anthropic's Messages API.
//!
//! Requests leave out sampling parameters, `thinking` and `tool_choice`: current models refuse
//! some values of each.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::conversation::Message;
use super::protocol::{
    Asked, Assembly, Protocol, State, all_calls, append, calling, fields, nonsense, of_type,
};
use super::{ToolCall, ToolResult, Turn, UserTurn};
use crate::backend::usage::Prices;
use crate::backend::{Failure, Usage, count};

pub(super) struct Messages;

/// Anthropic's usual rates for reading and for writing the five-minute cache.
pub(super) fn with_cache_prices(prices: Prices) -> Prices {
    prices.with_cache_factors(0.1, 1.25)
}

impl Protocol for Messages {
    fn default_base_url(&self) -> Option<(&'static str, &'static str)> {
        Some(("ANTHROPIC_BASE_URL", "https://api.anthropic.com"))
    }

    fn path(&self) -> &'static str {
        "/messages"
    }

    fn base_path(&self, configured: &str) -> String {
        format!("{}/v1", configured.trim_end_matches("/v1"))
    }

    fn key_header(&self) -> Option<&'static str> {
        Some("x-api-key")
    }

    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[("anthropic-version", "2023-06-01")]
    }

    fn request(&self, asked: &Asked<'_>) -> Value {
        let Asked { model, system, conversation, max_output_tokens, effort, form } = asked;
        // One cache mark serves this conversation's next turn, and one serves its siblings.
        let cache = json!({ "type": "ephemeral" });
        let mut messages: Vec<_> = conversation.history.iter().map(message).collect();
        let last_said = messages.iter_mut().rfind(|message| message["role"] == "user");
        if let Some(block) = last_said.and_then(|it| it["content"].as_array_mut()?.last_mut()) {
            block["cache_control"] = cache.clone();
        }
        let mut request =
            json!({ "model": model, "max_tokens": max_output_tokens, "messages": messages });
        if !system.is_empty() {
            request["system"] = json!([{ "type": "text", "text": system, "cache_control": cache }]);
        }
        if !conversation.tools.is_empty() {
            request["tools"] = json!(conversation.tools);
        }
        if let Some(effort) = effort {
            request["output_config"]["effort"] = json!(effort);
        }
        if let Some(format) = &form.reply_format {
            request["output_config"]["format"] =
                json!({ "type": "json_schema", "schema": format.schema() });
        }
        request
    }

    fn assembly(&self) -> Box<dyn Assembly> {
        Box::<Stream>::default()
    }

    fn usage(&self, response: &Value) -> Option<Usage> {
        let usage = &response["usage"];
        usage["input_tokens"].is_u64().then(|| Usage::of_anthropic(usage))
    }

    fn turn(&self, response: &Value) -> Result<Turn, Failure> {
        let content = &response["content"];
        let raw = content.as_array().ok_or_else(|| nonsense("it has no `content`"))?.clone();
        let tool_calls = || all_calls(of_type(content, "tool_use").map(tool_call));
        match response["stop_reason"].as_str() {
            Some("end_turn" | "stop_sequence" | "tool_use" | "pause_turn") => {
                let text = of_type(content, "text").filter_map(|it| it["text"].as_str()).collect();
                Ok(Turn { text, tool_calls: tool_calls()?, raw, ..Turn::default() })
            }
            Some("max_tokens") => Err(Failure::output_limit()),
            Some("model_context_window_exceeded") => {
                Err(Failure::cut_off("the reply was cut off: the model's context window is full"))
            }
            Some("refusal") => {
                let details = &response["stop_details"];
                Err(Failure::refused(
                    details["explanation"].as_str().or(details["category"].as_str()),
                ))
            }
            other => Err(Failure::stopped(other)),
        }
    }

    fn is_paused(&self, response: &Value) -> bool {
        response["stop_reason"] == "pause_turn"
    }
}

#[derive(Default)]
struct Stream {
    message: Map<String, Value>,
    usage: Map<String, Value>,
    blocks: BTreeMap<u64, Map<String, Value>>,
    state: State,
}

impl Assembly for Stream {
    fn take(&mut self, event: &Value) -> Option<String> {
        let (index, delta) = (count(&event["index"]), &event["delta"]);
        match event["type"].as_str()? {
            "message_start" => {
                self.message.extend(fields(&event["message"]));
                self.usage.extend(fields(&event["message"]["usage"]));
            }
            "content_block_start" => {
                let block = &event["content_block"];
                self.blocks.insert(index, fields(block).collect());
                let doing = if block["type"] == "text" { "writing" } else { "thinking" };
                return calling(&block["name"]).or(Some(doing.to_owned()));
            }
            "content_block_delta" => {
                let block = self.blocks.entry(index).or_default();
                for key in ["text", "thinking", "signature", "partial_json"] {
                    delta[key].as_str().into_iter().for_each(|piece| append(block, key, piece));
                }
            }
            "message_delta" => {
                self.message.extend(fields(delta));
                self.usage.extend(fields(&event["usage"]));
            }
            "message_stop" => self.state = State::Ended,
            _ => {}
        }
        None
    }

    fn state(&self) -> State {
        self.state
    }

    fn response(&self) -> Value {
        let whole = |mut block: Map<String, Value>| {
            if let Some(Value::String(json)) = block.shift_remove("partial_json")
                && !json.is_empty()
            {
                block.insert("input".into(), serde_json::from_str(&json).unwrap_or(json.into()));
            }
            Value::from(block)
        };
        let mut response = Value::from(self.message.clone());
        response["content"] = self.blocks.values().cloned().map(whole).collect();
        response["usage"] = self.usage.clone().into();
        response
    }
}

fn message(message: &Message) -> Value {
    match message {
        Message::User(UserTurn::Text(text)) => {
            json!({ "role": "user", "content": [{ "type": "text", "text": text }] })
        }
        Message::User(UserTurn::ToolResults(results)) => {
            json!({ "role": "user", "content": results.iter().map(tool_result).collect::<Value>() })
        }
        Message::Assistant(turn) => json!({ "role": "assistant", "content": turn.raw }),
    }
}

fn tool_result(ToolResult { id, content, is_error }: &ToolResult) -> Value {
    // An error without content is refused.
    let content = if *is_error && content.is_empty() { "Error" } else { content };
    json!({ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error })
}

fn tool_call(block: &Value) -> Option<ToolCall> {
    let (id, name) = (block["id"].as_str()?.into(), block["name"].as_str()?.into());
    Some(ToolCall { id, name, input: block["input"].clone() })
}
