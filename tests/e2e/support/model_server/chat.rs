//! OpenAI's Chat Completions.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::reply::arguments_text;
use super::{OpenCalls, Request, ToolResult, Turn};
use super::{list, only_keys, signature, text, tool_name};

pub fn parse(body: &Value) -> Result<Request> {
    let cap = if body["max_tokens"].is_null() { "max_completion_tokens" } else { "max_tokens" };
    let options = ["stream", "stream_options", "reasoning_effort", "response_format"];
    only_keys(body, &[&["model", cap, "messages", "tools"], &options[..]].concat())?;
    ensure!(body["stream"] == true || body["stream_options"].is_null(), "options need a stream");
    let max_output_tokens = body[cap].as_u64().unwrap_or(0);
    let mut request = Request { max_output_tokens, ..Request::default() };
    for tool in list(body, "tools")? {
        ensure!(tool["type"] == "function", "a tool's type must be `function`");
        request.tools.push(tool_name(&tool["function"], "parameters")?);
    }

    let (messages, mut open) = (list(body, "messages")?, OpenCalls::default());
    ensure!(!messages.is_empty(), "`messages` is required");
    for (index, message) in messages.iter().enumerate() {
        if message["role"] == "tool" {
            open.answer(&message["tool_call_id"])?;
            request.results.push(ToolResult::from_text(&text(message, "content")?));
            continue;
        }
        open.ensure_none()?;
        request.results.clear();
        match message["role"].as_str() {
            Some("system") => request.system = text(message, "content")?,
            Some("user") if request.turn == 0 => request.prompt = text(message, "content")?,
            Some("user") => drop(text(message, "content")?),
            Some("assistant") => {
                let signed = signature(body, "system", &messages[..index]);
                ensure!(message["reasoning_content"] == signed, "the history was changed");
                open.0.extend(list(message, "tool_calls")?.iter().map(|call| call["id"].clone()));
                request.turn += 1;
            }
            role => bail!("unknown role {role:?}"),
        }
    }
    open.ensure_none()?;
    Ok(request)
}

pub fn render(request: &Request, turn: &Turn) -> Value {
    let calls = turn.calls.iter().map(|(id, name, arguments)| {
        let function = json!({ "name": name, "arguments": arguments_text(arguments) });
        json!({ "id": id, "type": "function", "function": function })
    });
    let history = request.body["messages"].as_array().unwrap();
    let mut message = json!({
        "role": "assistant",
        "content": (!turn.text.is_empty()).then_some(&turn.text),
        "reasoning_content": signature(&request.body, "system", history),
        "tool_calls": calls.collect::<Value>(),
    });
    let mut finish_reason = turn.stop_reason(["stop", "tool_calls", "length"]);
    if finish_reason == "refusal" {
        (message["refusal"], finish_reason) = (message["content"].take(), "stop");
    }
    json!({
        "id": format!("chatcmpl-{}", turn.id),
        "created": 1,
        "object": "chat.completion",
        "model": turn.model,
        "choices": [{ "index": 0, "message": message, "finish_reason": finish_reason }],
        "usage": {
            "prompt_tokens": turn.input_tokens,
            "prompt_tokens_details": { "cached_tokens": turn.cached_tokens },
            "completion_tokens": turn.output_tokens,
            "total_tokens": turn.input_tokens.saturating_add(turn.output_tokens),
        },
    })
}
