//! OpenAI's Responses API.
//!
//! Nothing is stored at OpenAI, so reasoning travels back and forth in encrypted form. Prompts
//! are cached without being marked.

use serde_json::{Map, Value, json};

use super::conversation::Message;
use super::protocol::{
    Asked, Assembly, Protocol, State, all_calls, calling, fields, nonsense, of_type,
};
use super::{ToolCall, ToolResult, ToolSpec, Turn, UserTurn};
use crate::backend::failure::excerpt;
use crate::backend::{Failure, ReplyFormat, Usage, count, elements};

/// The API refuses a lower cap.
const MIN_OUTPUT_TOKENS: u64 = 16;

pub(super) struct Responses;

impl Protocol for Responses {
    fn default_base_url(&self) -> Option<(&'static str, &'static str)> {
        Some(("OPENAI_BASE_URL", "https://api.openai.com/v1"))
    }

    fn path(&self) -> &'static str {
        "/responses"
    }

    fn request(&self, asked: &Asked<'_>) -> Value {
        let &Asked { model, system, conversation, max_output_tokens, effort, form } = asked;
        let mut request = json!({
            "model": model,
            "max_output_tokens": max_output_tokens.max(MIN_OUTPUT_TOKENS),
            "input": conversation.history.iter().flat_map(items).collect::<Value>(),
            "store": false,
            "include": ["reasoning.encrypted_content"],
        });
        if !system.is_empty() {
            request["instructions"] = json!(system);
        }
        if !conversation.tools.is_empty() {
            request["tools"] = conversation.tools.iter().map(tool).collect();
        }
        if let Some(effort) = effort {
            request["reasoning"]["effort"] = json!(effort);
        }
        if let Some(format) = &form.reply_format {
            request["text"]["format"] = named_schema(format);
            request["text"]["format"]["type"] = "json_schema".into();
        }
        request
    }

    fn assembly(&self) -> Box<dyn Assembly> {
        Box::<Stream>::default()
    }

    fn usage(&self, response: &Value) -> Option<Usage> {
        usage(&response["usage"], "input_tokens", "output_tokens")
    }

    fn turn(&self, response: &Value) -> Result<Turn, Failure> {
        let output = &response["output"];
        let raw = output.as_array().ok_or_else(|| nonsense("it has no `output`"))?.clone();
        check_status(response)?;
        let parts =
            |kind| of_type(output, "message").flat_map(move |it| of_type(&it["content"], kind));
        if let Some(part) = parts("refusal").next() {
            return Err(Failure::refused(part["refusal"].as_str()));
        }
        let call = |it: &Value| ToolCall::from_text(&it["call_id"], &it["name"], &it["arguments"]);
        let tool_calls = all_calls(of_type(output, "function_call").map(call))?;
        // A model may think aloud in messages of their own before it answers.
        let answers = of_type(output, "message").filter(|it| it["phase"] != "commentary");
        let parts = answers.flat_map(|it| of_type(&it["content"], "output_text"));
        let text = parts.filter_map(|part| part["text"].as_str()).collect();
        Ok(Turn { text, tool_calls, raw, ..Turn::default() })
    }
}

#[derive(Default)]
struct Stream {
    items: Vec<Value>,
    last: Option<Map<String, Value>>,
}

impl Assembly for Stream {
    fn take(&mut self, event: &Value) -> Option<String> {
        let item = &event["item"];
        match event["type"].as_str()? {
            "response.output_item.added" => {
                let doing = if item["type"] == "message" { "writing" } else { "thinking" };
                return calling(&item["name"]).or(Some(doing.to_owned()));
            }
            "response.output_item.done" => self.items.push(item.clone()),
            "response.completed" | "response.incomplete" | "response.failed" => {
                self.last = Some(fields(&event["response"]).collect());
            }
            _ => {}
        }
        None
    }

    fn state(&self) -> State {
        if self.last.is_some() { State::Ended } else { State::Unfinished }
    }

    fn response(&self) -> Value {
        let mut response = Value::from(self.last.clone().unwrap_or_default());
        // Some gateways do not repeat the items at the end.
        if elements(&response["output"]).is_empty() {
            response["output"] = self.items.clone().into();
        }
        response
    }
}

pub(super) fn named_schema(format: &ReplyFormat) -> Value {
    json!({ "name": "reply", "strict": true, "schema": format.schema() })
}

/// Both of OpenAI's protocols count alike, under different names.
pub(super) fn usage(usage: &Value, input: &str, output: &str) -> Option<Usage> {
    let details = &usage[format!("{input}_details")];
    Some(Usage {
        input_tokens: usage[input].as_u64()?,
        output_tokens: count(&usage[output]),
        cache_read_tokens: count(&details["cached_tokens"]),
        cache_write_tokens: count(&details["cache_write_tokens"]),
        ..Usage::default()
    })
}

fn check_status(response: &Value) -> Result<(), Failure> {
    let status = response["status"].as_str();
    match (status, response["incomplete_details"]["reason"].as_str()) {
        (Some("completed"), _) => Ok(()),
        (_, Some("max_output_tokens")) => Err(Failure::output_limit()),
        (_, Some("content_filter")) => Err(Failure::refused(Some("a content filter stopped it"))),
        (_, Some(reason)) => {
            Err(Failure::cut_off(format!("the reply was cut off: {}", excerpt(reason))))
        }
        _ => Err(match response["error"]["message"].as_str() {
            Some(cause) => Failure::failed(format!("the model failed: {}", excerpt(cause))),
            None => Failure::stopped(status),
        }),
    }
}

fn items(message: &Message) -> Vec<Value> {
    let output = |result: &ToolResult| json!({ "type": "function_call_output", "call_id": result.id, "output": result.as_text() });
    match message {
        Message::User(UserTurn::Text(text)) => vec![json!({ "role": "user", "content": text })],
        Message::User(UserTurn::ToolResults(results)) => results.iter().map(output).collect(),
        Message::Assistant(turn) => turn.raw.clone(),
    }
}

fn tool(ToolSpec { name, description, input_schema }: &ToolSpec) -> Value {
    // Strict mode would make every optional property required.
    json!({
        "type": "function",
        "name": name,
        "description": description,
        "parameters": input_schema,
        "strict": false,
    })
}
