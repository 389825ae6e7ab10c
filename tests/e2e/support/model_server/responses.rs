//! OpenAI's Responses API.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::reply::arguments_text;
use super::{OpenCalls, Protocol, Request, ToolResult, Turn};
use super::{list, only_keys, signature, text, tool_name};

pub fn parse(body: &Value) -> Result<Request> {
    let keys = ["model", "max_output_tokens", "input", "instructions", "tools", "store", "include"];
    only_keys(body, &[&keys[..], &["stream", "reasoning", "text"]].concat())?;
    let mut request = Request {
        protocol: Protocol::Responses,
        system: body["instructions"].as_str().unwrap_or_default().into(),
        max_output_tokens: body["max_output_tokens"].as_u64().unwrap_or(0),
        ..Request::default()
    };
    ensure!(request.max_output_tokens >= 16, "`max_output_tokens` must be at least 16");
    for tool in list(body, "tools")? {
        ensure!(tool["type"] == "function" && tool["strict"].is_boolean(), "bad tool {tool}");
        request.tools.push(tool_name(tool, "parameters")?);
    }

    let (items, mut open) = (list(body, "input")?, OpenCalls::default());
    ensure!(!items.is_empty(), "`input` is required");
    for (index, item) in items.iter().enumerate() {
        match item["type"].as_str() {
            None if item["role"] == "user" => {
                open.ensure_none()?;
                request.results.clear();
                if request.turn == 0 {
                    request.prompt = text(item, "content")?;
                }
            }
            Some("reasoning") => {
                open.ensure_none()?;
                let signed = signature(body, "instructions", &items[..index]);
                ensure!(item["encrypted_content"] == signed, "the reasoning was not stored");
                request.results.clear();
                request.turn += 1;
            }
            Some(kind @ ("message" | "function_call")) => {
                let before = items[..index].last().and_then(|before| before["type"].as_str());
                let follows = matches!(before, Some("reasoning" | "message" | "function_call"));
                ensure!(follows, "a {kind} came without its reasoning item");
                open.0.extend(item.get("call_id").cloned());
            }
            Some("function_call_output") => {
                open.answer(&item["call_id"])?;
                request.results.push(ToolResult::from_text(&text(item, "output")?));
            }
            _ => bail!("unknown item {item}"),
        }
    }
    open.ensure_none()?;
    Ok(request)
}

pub fn render(request: &Request, turn: &Turn) -> Value {
    let body = &request.body;
    let encrypted = (body["include"] == json!(["reasoning.encrypted_content"]))
        .then(|| signature(body, "instructions", body["input"].as_array().unwrap()));
    let [reasoning, message] = ["rs", "msg"].map(|kind| format!("{kind}_{}", turn.id));
    let mut output = vec![
        json!({ "type": "reasoning", "id": reasoning, "summary": [], "encrypted_content": encrypted }),
    ];
    let stop = turn.stop_reason(["completed", "completed", "max_output_tokens"]);
    if !turn.text.is_empty() {
        let part = match stop {
            "refusal" => json!({ "type": "refusal", "refusal": turn.text }),
            _ => json!({ "type": "output_text", "text": turn.text, "annotations": [] }),
        };
        output.push(
            json!({ "type": "message", "id": message, "role": "assistant", "content": [part] }),
        );
    }
    for (id, name, arguments) in &turn.calls {
        let arguments = arguments_text(arguments);
        let (kind, key) = match turn.calls_are_custom {
            true => ("custom_tool_call", "input"),
            false => ("function_call", "arguments"),
        };
        let item = format!("fc_{id}");
        output
            .push(json!({ "type": kind, "id": item, "call_id": id, "name": name, key: arguments }));
    }
    let (status, reason) = match stop {
        "refusal" => ("completed", None),
        "completed" | "failed" | "cancelled" => (stop, None),
        reason => ("incomplete", Some(json!({ "reason": reason }))),
    };
    json!({
        "id": format!("resp_{}", turn.id),
        "created_at": 1,
        "object": "response",
        "model": turn.model,
        "status": status,
        "incomplete_details": reason,
        "error": (status == "failed").then(|| json!({ "code": "server_error", "message": turn.text })),
        "output": output,
        "usage": {
            "input_tokens": turn.input_tokens,
            "input_tokens_details": { "cached_tokens": turn.cached_tokens, "cache_write_tokens": 0 },
            "output_tokens": turn.output_tokens,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": turn.input_tokens.saturating_add(turn.output_tokens),
        },
    })
}
