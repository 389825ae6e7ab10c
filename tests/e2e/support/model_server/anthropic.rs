//! Anthropic's Messages API.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::http::Sent;
use super::{OpenCalls, Protocol, Request, ToolResult, Turn};
use super::{list, only_keys, signature, text, tool_name};

pub fn parse(sent: &Sent, body: &Value) -> Result<Request> {
    let version = sent.header("anthropic-version");
    ensure!(matches!(version, Some("2023-06-01" | "2026-10-21")), "bad anthropic-version");
    let keys = ["model", "max_tokens", "messages", "system", "tools"];
    only_keys(body, &[&keys[..], &["stream", "thinking", "output_config"]].concat())?;
    ensure!(body.to_string().matches(r#""cache_control":"#).count() <= 4, "over four cache marks");
    let tools = list(body, "tools")?.iter().map(|tool| tool_name(tool, "input_schema"));
    let mut request = Request {
        protocol: Protocol::Anthropic,
        system: list(body, "system")?.iter().map(words).collect::<Result<_>>()?,
        tools: tools.collect::<Result<_>>()?,
        max_output_tokens: body["max_tokens"].as_u64().unwrap_or(0),
        ..Request::default()
    };

    let (messages, mut open) = (list(body, "messages")?, OpenCalls::default());
    ensure!(messages.first().is_some_and(|it| it["role"] == "user"), "the user must speak first");
    for (index, message) in messages.iter().enumerate() {
        only_keys(message, &["role", "content"])?;
        let blocks = list(message, "content")?;
        request.results.clear();
        match message["role"].as_str() {
            Some("user") => read_user(blocks, &mut open, &mut request)?,
            Some("assistant") => {
                open.ensure_none()?;
                let signed = signature(body, "system", &messages[..index]);
                ensure!(blocks.first() == Some(&thinking(&signed)), "the history was changed");
                let calls = blocks.iter().filter(|block| block["type"] == "tool_use");
                open.0.extend(calls.map(|call| call["id"].clone()));
                request.turn += 1;
            }
            role => bail!("unknown role {role:?}"),
        }
    }
    open.ensure_none()?;
    Ok(request)
}

fn read_user(blocks: &[Value], open: &mut OpenCalls, request: &mut Request) -> Result<()> {
    for block in blocks {
        if block["type"] == "tool_result" {
            open.answer(&block["tool_use_id"])?;
            let (content, is_error) = (text(block, "content")?, block["is_error"] == true);
            ensure!(!is_error || !content.is_empty(), "an error result needs content");
            request.results.push(ToolResult { content, is_error });
        } else {
            open.ensure_none()?;
            let words = words(block)?;
            if request.turn == 0 {
                request.prompt += &words;
            }
        }
    }
    open.ensure_none()
}

fn words(block: &Value) -> Result<String> {
    let words = text(block, "text")?;
    ensure!(block["type"] == "text" && !words.trim().is_empty(), "a text block must hold text");
    Ok(words)
}

fn thinking(signature: &str) -> Value {
    json!({ "type": "thinking", "thinking": "Let me see.", "signature": signature })
}

pub fn render(request: &Request, turn: &Turn) -> Value {
    let history = request.body["messages"].as_array().unwrap();
    let mut content = vec![
        thinking(&signature(&request.body, "system", history)),
        json!({ "type": "redacted_thinking", "data": "c2VhbGVk" }),
    ];
    content.extend((!turn.text.is_empty()).then(|| json!({ "type": "text", "text": turn.text })));
    for (id, name, input) in &turn.calls {
        content.push(json!({ "type": "tool_use", "id": id, "name": name, "input": input }));
    }
    let stop_reason = turn.stop_reason(["end_turn", "tool_use", "max_tokens"]);
    let refusal = json!({ "type": "refusal", "category": "cyber", "explanation": turn.text });
    json!({
        "id": format!("msg_{}", turn.id),
        "type": "message",
        "role": "assistant",
        "model": turn.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_details": (stop_reason == "refusal").then_some(refusal),
        "usage": {
            "input_tokens": turn.input_tokens - turn.cached_tokens,
            "cache_read_input_tokens": turn.cached_tokens,
            "cache_creation_input_tokens": null,
            "output_tokens": turn.output_tokens,
        },
    })
}
