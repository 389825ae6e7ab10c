//! Reads what it can of an agent program's request, which follows rules of its own.

use serde_json::Value;

use super::{Protocol, Request, ToolResult};

pub fn parse(protocol: Protocol, body: &Value) -> Request {
    let cap = ["max_tokens", "max_output_tokens", "max_completion_tokens"];
    let mut request = Request {
        protocol,
        system: words(&body["system"]) + &words(&body["instructions"]),
        tools: tool_names(&body["tools"]),
        max_output_tokens: cap.iter().find_map(|key| body[key].as_u64()).unwrap_or(u64::MAX),
        ..Request::default()
    };
    let mut model_spoke_last = false;
    for item in elements(&body["messages"]).iter().chain(elements(&body["input"])) {
        let kind = item["type"].as_str().unwrap_or_default();
        let is_models =
            item["role"] == "assistant" || kind == "reasoning" || kind.ends_with("_call");
        if is_models && !model_spoke_last {
            request.turn += 1;
            request.results.clear();
        }
        model_spoke_last = is_models;
        request.tools.extend(tool_names(&item["tools"]));
        match item["role"].as_str() {
            Some("system" | "developer") => request.system += &words(&item["content"]),
            Some("user") if request.turn == 0 => request.prompt += &words(&item["content"]),
            Some("user") => request.results.extend(results(&item["content"])),
            Some("tool") => request.results.push(ToolResult::from_text(&words(&item["content"]))),
            _ if kind.ends_with("_call_output") => {
                request.results.push(ToolResult::from_text(&words(&item["output"])));
            }
            _ => {}
        }
    }
    request
}

fn results(content: &Value) -> impl Iterator<Item = ToolResult> {
    let blocks = elements(content).iter().filter(|block| block["type"] == "tool_result");
    blocks.map(|it| ToolResult { content: words(&it["content"]), is_error: it["is_error"] == true })
}

/// Those within a namespace too.
fn tool_names(tools: &Value) -> Vec<String> {
    let names = elements(tools).iter().flat_map(|tool| {
        let own = [&tool["name"], &tool["function"]["name"], &tool["type"]];
        let own = own.into_iter().find_map(Value::as_str).map(str::to_owned);
        own.into_iter().chain(tool_names(&tool["tools"]))
    });
    names.collect()
}

/// Text, or the text of a list of blocks.
fn words(content: &Value) -> String {
    let blocks = elements(content).iter().filter_map(|block| block["text"].as_str());
    Vec::from_iter(content.as_str().into_iter().chain(blocks)).join("\n")
}

fn elements(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}
