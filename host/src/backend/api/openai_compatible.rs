//! Chat Completions, as local servers and most other vendors speak it.

use serde_json::{Map, Value, json};

use super::conversation::Message;
use super::openai;
use super::protocol::{
    Asked, Assembly, Protocol, State, all_calls, append, calling, fields, nonsense, of_type,
};
use super::{ToolCall, ToolResult, ToolSpec, Turn, UserTurn};
use crate::backend::{Failure, Usage, elements};

pub(super) struct ChatCompletions;

impl Protocol for ChatCompletions {
    fn default_base_url(&self) -> Option<(&'static str, &'static str)> {
        None
    }

    fn path(&self) -> &'static str {
        "/chat/completions"
    }

    /// Local servers hold every token to the schema, which leaves no way to call a tool.
    fn has_format_with_tools(&self) -> bool {
        false
    }

    fn request(&self, asked: &Asked<'_>) -> Value {
        let Asked { model, system, conversation, max_output_tokens, effort, form } = asked;
        let system = (!system.is_empty()).then(|| json!({ "role": "system", "content": system }));
        let history = conversation.history.iter().flat_map(messages);
        let limit = if form.has_new_limit { "max_completion_tokens" } else { "max_tokens" };
        let mut request = json!({
            "model": model,
            limit: max_output_tokens,
            "messages": system.into_iter().chain(history).collect::<Value>(),
        });
        if !conversation.tools.is_empty() {
            request["tools"] = conversation.tools.iter().map(tool).collect();
        }
        if let Some(effort) = effort {
            request["reasoning_effort"] = json!(effort);
        }
        if let Some(format) = &form.reply_format {
            request["response_format"] =
                json!({ "type": "json_schema", "json_schema": openai::named_schema(format) });
        }
        if form.streams {
            request["stream_options"]["include_usage"] = true.into();
        }
        request
    }

    fn assembly(&self) -> Box<dyn Assembly> {
        Box::<Stream>::default()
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

#[derive(Default)]
struct Stream {
    /// The chunks' own fields, such as `model` and `usage`.
    outer: Map<String, Value>,
    message: Map<String, Value>,
    calls: Vec<StreamedCall>,
    finish_reason: Option<String>,
}

#[derive(Default)]
struct StreamedCall {
    index: Option<u64>,
    fields: Map<String, Value>,
    function: Map<String, Value>,
}

impl Assembly for Stream {
    fn take(&mut self, event: &Value) -> Option<String> {
        self.outer.extend(fields(event).filter(|(key, _)| key != "choices"));
        let (choice, mut doing) = (&event["choices"][0], None);
        let reason = choice["finish_reason"].as_str().filter(|reason| !reason.is_empty());
        self.finish_reason = reason.map(str::to_owned).or(self.finish_reason.take());
        for (key, piece) in fields(&choice["delta"]) {
            match (key.as_str(), piece) {
                ("role", _) => {}
                ("tool_calls", calls) => {
                    elements(&calls).iter().for_each(|call| self.take_call(call));
                    doing = calling(&calls[0]["function"]["name"]).or(doing);
                }
                ("content", content) => {
                    let piece = text(&content);
                    append(&mut self.message, &key, &piece);
                    doing = doing.or((!piece.is_empty()).then(|| "writing".to_owned()));
                }
                (_, Value::String(piece)) => {
                    append(&mut self.message, &key, &piece);
                    doing = doing.or((!piece.is_empty()).then(|| "thinking".to_owned()));
                }
                (_, piece) => match (self.message.get_mut(&key), piece) {
                    (Some(Value::Array(parts)), Value::Array(more)) => parts.extend(more),
                    (_, whole) => _ = self.message.insert(key, whole),
                },
            }
        }
        doing
    }

    fn state(&self) -> State {
        if self.finish_reason.is_some() { State::Whole } else { State::Unfinished }
    }

    fn response(&self) -> Value {
        let whole = |call: &StreamedCall| {
            let mut whole = Value::from(call.fields.clone());
            whole["type"] = "function".into();
            whole["function"] = call.function.clone().into();
            whole
        };
        let mut message = json!({ "role": "assistant", "content": null });
        self.message.iter().for_each(|(key, value)| message[key] = value.clone());
        message["tool_calls"] = self.calls.iter().map(whole).collect();
        let mut response = Value::from(self.outer.clone());
        response["choices"] = json!([{ "message": message, "finish_reason": self.finish_reason }]);
        response
    }
}

impl Stream {
    /// Some servers give no index, or the same for each call, so a new id begins a call too.
    fn take_call(&mut self, piece: &Value) {
        let (index, id) = (piece["index"].as_u64(), piece.get("id").filter(|id| is_text(id)));
        let goes_on = |call: &StreamedCall| {
            call.index == index && id.zip(call.fields.get("id")).is_none_or(|(new, old)| new == old)
        };
        let position = self.calls.iter().rposition(goes_on).unwrap_or_else(|| {
            self.calls.push(StreamedCall { index, ..StreamedCall::default() });
            self.calls.len() - 1
        });
        let (call, function) = (&mut self.calls[position], &piece["function"]);
        call.fields.extend(fields(piece).filter(|(key, value)| key != "index" && value != ""));
        call.function.extend(fields(function).filter(|(key, name)| key == "name" && is_text(name)));
        match &function["arguments"] {
            Value::Null => append(&mut call.function, "arguments", ""),
            Value::String(text) => append(&mut call.function, "arguments", text),
            whole => append(&mut call.function, "arguments", &whole.to_string()),
        }
    }
}

fn is_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty())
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
