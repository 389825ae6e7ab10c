//! A whole response, taken apart into the events that its vendor would stream.

use serde_json::{Value, json};

use super::{Protocol, Request};

/// The events as they are sent, in two parts: the content, and the word that it is complete.
pub fn events(request: &Request, response: &Value) -> [String; 2] {
    let mut parts = match request.protocol {
        Protocol::Anthropic => messages(response),
        Protocol::Responses => responses(response),
        Protocol::Chat => chat(response, request.body["stream_options"]["include_usage"] == true),
    };
    if request.protocol == Protocol::Responses {
        for (number, event) in parts.iter_mut().flatten().enumerate() {
            event["sequence_number"] = number.into();
        }
    }
    parts.map(|events| events.iter().map(frame).collect())
}

/// The event by which a stream that has begun reports `error`.
pub fn error(protocol: Protocol, error: &Value) -> String {
    frame(&match protocol {
        Protocol::Anthropic => json!({ "type": "error", "error": error }),
        Protocol::Responses => {
            json!({ "type": "error", "code": error["type"], "message": error["message"] })
        }
        Protocol::Chat => json!({ "error": error }),
    })
}

fn frame(event: &Value) -> String {
    match (event["type"].as_str(), event.as_str()) {
        (Some(name), _) => format!("event: {name}\ndata: {event}\n\n"),
        (None, Some(word)) => format!("data: {word}\n\n"),
        (None, None) => format!("data: {event}\n\n"),
    }
}

/// Takes the text out of `field`, in up to three pieces.
fn pieces(field: &mut Value) -> Vec<String> {
    let chars = Vec::from_iter(field.as_str().unwrap_or_default().chars());
    *field = "".into();
    chars.chunks(chars.len().div_ceil(3).max(1)).map(String::from_iter).collect()
}

fn take_list(field: &mut Value) -> Vec<Value> {
    std::mem::take(field.as_array_mut().unwrap())
}

fn messages(response: &Value) -> [Vec<Value>; 2] {
    let mut message = response.clone();
    let blocks = take_list(&mut message["content"]);
    let (reason, details) = (message["stop_reason"].take(), message["stop_details"].take());
    let output_tokens = std::mem::replace(&mut message["usage"]["output_tokens"], 1.into());
    let mut events =
        vec![json!({ "type": "message_start", "message": message }), json!({ "type": "ping" })];
    for (index, mut block) in blocks.into_iter().enumerate() {
        let mut deltas = Vec::new();
        for key in ["text", "thinking"] {
            let pieces = block.get_mut(key).map(pieces).into_iter().flatten();
            deltas.extend(pieces.map(|it| json!({ "type": format!("{key}_delta"), key: it })));
        }
        if let Some(signature) = block.get_mut("signature") {
            let signature = std::mem::replace(signature, "".into());
            deltas.push(json!({ "type": "signature_delta", "signature": signature }));
        }
        if let Some(input) = block.get_mut("input") {
            let input = std::mem::replace(input, json!({}));
            // The first piece is empty, and is the only one of a call with no arguments.
            let rest = (input != json!({})).then(|| pieces(&mut input.to_string().into()));
            let pieces = [String::new()].into_iter().chain(rest.into_iter().flatten());
            deltas
                .extend(pieces.map(|it| json!({ "type": "input_json_delta", "partial_json": it })));
        }
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": block }));
        for delta in deltas {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let delta = json!({ "stop_reason": reason, "stop_sequence": null, "stop_details": details });
    let usage = json!({ "input_tokens": null, "output_tokens": output_tokens });
    let last = json!({ "type": "message_delta", "delta": delta, "usage": usage });
    [events, vec![last, json!({ "type": "message_stop" })]]
}

fn responses(response: &Value) -> [Vec<Value>; 2] {
    let mut begun = response.clone();
    let items = take_list(&mut begun["output"]);
    for key in ["usage", "error", "incomplete_details"] {
        begun[key] = Value::Null;
    }
    begun["status"] = "in_progress".into();
    let mut events = vec![json!({ "type": "response.created", "response": begun })];
    for (index, item) in items.iter().enumerate() {
        let mut begun = item.clone();
        let (kind, pieces) = match item["type"].as_str().unwrap() {
            "message" => ("output_text", pieces(&mut take_list(&mut begun["content"])[0]["text"])),
            "function_call" => ("function_call_arguments", pieces(&mut begun["arguments"])),
            "custom_tool_call" => ("custom_tool_call_input", pieces(&mut begun["input"])),
            _ => ("", Vec::new()),
        };
        let mut push = |name: &str, mut event: Value| {
            event["type"] = format!("response.{name}").into();
            event["output_index"] = index.into();
            events.push(event);
        };
        push("output_item.added", json!({ "item": begun }));
        let id = &item["id"];
        if kind == "output_text" {
            let part = json!({ "type": kind, "text": "", "annotations": [] });
            push("content_part.added", json!({ "item_id": id, "content_index": 0, "part": part }));
        }
        for piece in pieces {
            let delta = json!({ "item_id": id, "content_index": 0, "delta": piece });
            push(&format!("{kind}.delta"), delta);
        }
        push("output_item.done", json!({ "item": item }));
    }
    let name = match response["status"].as_str().unwrap() {
        status @ ("completed" | "incomplete") => status,
        _ => "failed",
    };
    [events, vec![json!({ "type": format!("response.{name}"), "response": response })]]
}

fn chat(response: &Value, includes_usage: bool) -> [Vec<Value>; 2] {
    let chunk = |choices: Value| {
        let [id, created, model] = ["id", "created", "model"].map(|key| &response[key]);
        let object = "chat.completion.chunk";
        json!({ "id": id, "object": object, "created": created, "model": model, "choices": choices })
    };
    let delta = |delta: Value, reason: &Value| {
        chunk(json!([{ "index": 0, "delta": delta, "finish_reason": reason }]))
    };
    let choice = &response["choices"][0];
    let mut message = choice["message"].clone();
    let mut deltas = vec![json!({ "role": "assistant", "content": null })];
    for key in ["reasoning_content", "content", "refusal"] {
        deltas.extend(pieces(&mut message[key]).iter().map(|piece| json!({ key: piece })));
    }
    for (index, mut call) in take_list(&mut message["tool_calls"]).into_iter().enumerate() {
        let pieces = pieces(&mut call["function"]["arguments"]);
        call["index"] = index.into();
        let rest =
            pieces.iter().map(|it| json!({ "index": index, "function": { "arguments": it } }));
        deltas.extend([call].into_iter().chain(rest).map(|call| json!({ "tool_calls": [call] })));
    }
    let mut end = vec![delta(json!({}), &choice["finish_reason"])];
    if includes_usage {
        let mut last = chunk(json!([]));
        last["usage"] = response["usage"].clone();
        end.push(last);
    }
    end.push("[DONE]".into());
    [deltas.into_iter().map(|it| delta(it, &Value::Null)).collect(), end]
}
