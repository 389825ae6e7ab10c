//! The server must refuse, or the tests that rely on its strictness show nothing.

use serde_json::{Value, json};

use super::http::Sent;
use super::{parse, signature};

#[track_caller]
fn check_refused(path: &str, body: Value, cause: &str) {
    let headers = "content-type: application/json\nanthropic-version: 2023-06-01";
    let head = format!("POST /v1/{path} HTTP/1.1\n{headers}");
    crate::support::assert_has(
        parse(&Sent { head, body: body.to_string(), ..Sent::default() }).unwrap_err(),
        cause,
    );
}

fn signed(history: &Value) -> String {
    signature(&json!({}), "system", std::slice::from_ref(history))
}

#[test]
fn messages_refuses_a_broken_history() {
    let text = json!({ "type": "text", "text": "Go." });
    let user = |blocks: &[&Value]| json!({ "role": "user", "content": blocks });
    let thinking = json!({ "type": "thinking", "thinking": "Let me see.", "signature": signed(&user(&[&text])) });
    let call =
        json!({ "role": "assistant", "content": [thinking, { "type": "tool_use", "id": "a" }] });
    let result = json!({ "type": "tool_result", "tool_use_id": "a", "content": "x" });
    for (messages, cause) in [
        (json!([user(&[&text]), call, user(&[&text, &result])]), "without results"),
        (json!([user(&[&text]), call, user(&[&result, &result])]), "was not called"),
        (json!([user(&[&text, &text]), call, user(&[&result])]), "history was changed"),
    ] {
        check_refused("messages", json!({ "max_tokens": 1, "messages": messages }), cause);
    }
    check_refused("messages", json!({ "temperature": 0 }), "temperature");
}

#[test]
fn both_openai_protocols_refuse_a_call_without_a_result() {
    let user = json!({ "role": "user", "content": "Go." });
    let call = json!({
        "role": "assistant", "reasoning_content": signed(&user), "tool_calls": [{ "id": "a" }],
    });
    check_refused("chat/completions", json!({ "messages": [user, call, user] }), "without results");

    let reasoning = json!({ "type": "reasoning", "encrypted_content": signed(&user) });
    let input = json!([user, reasoning, { "type": "function_call", "call_id": "a" }, user]);
    check_refused(
        "responses",
        json!({ "max_output_tokens": 16, "input": input }),
        "without results",
    );
}
