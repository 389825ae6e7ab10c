//! What Claude Code's events mean.

use std::time::Duration;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde_json::Value;

use crate::backend::failure::excerpt;
use crate::backend::program::job::{Outcome, ended_badly, events};
use crate::backend::program::watch::Sign;
use crate::backend::{Failure, FailureKind, Usage, count, elements, quota};
use crate::subprocess::Finished;

/// The model of a message that it has written itself.
const SYNTHETIC: &str = "<synthetic>";
/// How it tells the model to go on after a reply that was cut off.
const OUTPUT_LIMIT: &str = "Output token limit hit";
/// The tool that takes a reply which is held to a schema.
const REPLY_TOOL: &str = "StructuredOutput";
/// How its notices of an exhausted plan or balance begin.
const LIMIT_NOTICES: [&str; 8] = [
    "You've hit your",
    "You've reached your",
    "You're out of",
    "Your org is out of usage",
    "Your usage allocation",
    "Your group's usage limit",
    "Claude AI usage limit reached",
    "Credit balance is too low",
];

pub fn sign(event: &Value) -> Option<Sign> {
    if let Some(failure) = failed_server(event) {
        return Some(Sign::Stuck(failure, Duration::ZERO));
    }
    let call = elements(&event["message"]["content"]).iter().find(|it| it["type"] == "tool_use")?;
    Some(Sign::Doing(describe(&call["name"], &call["input"])))
}

/// It would go on without that server's tools.
fn failed_server(event: &Value) -> Option<Failure> {
    let failed = elements(&event["mcp_servers"]).iter().find(|it| it["status"] == "failed")?;
    let name = excerpt(failed["name"].as_str().unwrap_or_default());
    Some(Failure::failed(format!("Claude Code cannot start or reach the MCP server `{name}`")))
}

pub fn read(finished: &Finished) -> Outcome {
    let mut session = Session::default();
    events(&finished.stdout).for_each(|event| session.take(event));
    let denials = elements(&session.result["permission_denials"]).iter();
    Outcome {
        answer: session.answer(finished),
        usage: session.usage(),
        denials: denials.map(|it| describe(&it["tool_name"], &it["tool_input"])).collect(),
        models: session.models.into_iter().collect(),
    }
}

/// What matters of an event stream.
#[derive(Default)]
struct Session {
    /// The last `result` event. Its figures are running totals.
    result: Value,
    /// The main agent's last words.
    last_text: String,
    /// The error that its last message stands for.
    last_error: Value,
    /// Whether that message is Claude Code's own, and no model's.
    is_synthetic: bool,
    /// Whether the words since the last tool call come in pieces, of which it gives only the last.
    is_in_pieces: bool,
    /// Whether it has sent its latest request more than once.
    has_retried: bool,
    /// The usage of each model response, by its id. One response makes several events.
    responses: IndexMap<String, Usage>,
    models: IndexSet<String>,
    /// The last report on the plan's limits.
    rate_limit: Value,
    failed_server: Option<Failure>,
}

impl Session {
    fn take(&mut self, mut event: Value) {
        let blocks = elements(&event["message"]["content"]);
        let text: String = blocks.iter().filter_map(|it| it["text"].as_str()).collect();
        match event["type"].as_str() {
            Some("result") => self.result = event,
            Some("rate_limit_event") => self.rate_limit = event["rate_limit_info"].take(),
            Some("system") if event["subtype"] == "api_retry" => self.has_retried = true,
            Some("system") if event["subtype"] == "init" => {
                self.failed_server = failed_server(&event)
            }
            _ if !event["parent_tool_use_id"].is_null() => {}
            Some("user") => self.is_in_pieces |= text.starts_with(OUTPUT_LIMIT),
            Some("assistant") => self.take_message(&event, text),
            _ => {}
        }
    }

    fn take_message(&mut self, event: &Value, text: String) {
        let message = &event["message"];
        self.responses.insert(message["id"].to_string(), Usage::of_anthropic(&message["usage"]));
        // Words before a tool call are not the answer.
        match elements(&message["content"]).iter().rfind(|block| block["type"] == "tool_use") {
            Some(call) if call["name"] == REPLY_TOOL => {
                (self.last_text, self.is_in_pieces) = (call["input"].to_string(), false);
            }
            Some(_) => (self.last_text, self.is_in_pieces) = (String::new(), false),
            None if text.is_empty() => {}
            None => self.last_text = text,
        }
        self.last_error = event["error"].clone();
        self.is_synthetic = message["model"] == SYNTHETIC;
        if !self.is_synthetic {
            self.models.extend(message["model"].as_str().map(str::to_owned));
            self.has_retried = false;
        }
    }

    fn usage(&self) -> Usage {
        let peak = self.responses.values().map(Usage::total_tokens).max().filter(|&it| it > 0);
        let cost_usd = self.result["total_cost_usd"].as_f64().filter(|&cost| cost >= 0.0);
        let mut total = Usage { peak_context_tokens: peak, cost_usd, ..Usage::default() };
        // Only `modelUsage` counts subagents. A run that was cut short has no result at all.
        match self.result["modelUsage"].as_object().filter(|models| !models.is_empty()) {
            Some(models) => models.values().for_each(|usage| total += model_usage(usage)),
            None if self.result["usage"].is_object() => {
                total += Usage::of_anthropic(&self.result["usage"])
            }
            None => self.responses.values().for_each(|&usage| total += usage),
        }
        total
    }

    fn answer(&self, finished: &Finished) -> Result<String, Failure> {
        let result = &self.result;
        let text = result["result"].as_str().filter(|it| !it.is_empty()).unwrap_or(&self.last_text);
        let errors: Vec<_> = elements(&result["errors"]).iter().filter_map(Value::as_str).collect();
        let said = if errors.is_empty() { text.to_owned() } else { errors.join("; ") };
        let message = format!("Claude Code failed: {}", excerpt(&said));
        // An API failure can come with exit code 0 and the subtype `success`.
        let is_success = result["subtype"] == "success"
            && result["is_error"] == false
            && self.last_error.is_null();
        // It looks at its budget after each turn, the last one too.
        let is_whole_over_budget = result["subtype"] == "error_max_budget_usd"
            && result["stop_reason"] == "end_turn"
            && !self.last_text.is_empty();
        let is_error = result["is_error"] == true || !self.last_error.is_null();
        let is_models_word = !is_error && !self.is_synthetic;

        if self.is_out_of_quota(if is_models_word { "" } else { &said }) {
            return Err(Failure::quota(self.resets_at(&said), message));
        }
        self.failed_server.clone().map_or(Ok(()), Err)?;
        if is_success || is_whole_over_budget {
            let is_cut_off =
                |reason| ["max_tokens", "model_context_window_exceeded"].contains(&reason);
            return match result["stop_reason"].as_str().unwrap_or_default() {
                _ if is_success && finished.exit_code != Some(0) => Err(ended_badly(finished)),
                "refusal" => Err(Failure::refused(Some(text).filter(|it| !it.is_empty()))),
                reason if self.is_in_pieces || is_cut_off(reason) => {
                    Err(Failure::cut_off("Claude Code's reply was cut off"))
                }
                _ => Ok(text.to_owned()),
            };
        }
        Err(match result["subtype"].as_str() {
            Some("error_max_turns") => {
                Failure::new(FailureKind::Limit, "Claude Code reached its limit of turns")
            }
            Some("error_max_budget_usd") => Failure::cut_off("Claude Code reached its budget"),
            None => ended_badly(finished),
            _ if result["stop_reason"] == "refusal" => Failure::refused(Some(&said)),
            _ if self.last_error == "max_output_tokens" => Failure::cut_off(message),
            _ if result["terminal_reason"] == "prompt_too_long" => Failure::cut_off(message),
            Some(subtype) if said.is_empty() => Failure::failed(message + &excerpt(subtype)),
            Some(_) => Failure::failed(message),
        })
    }

    fn is_out_of_quota(&self, notice: &str) -> bool {
        // With extra usage paid for, work goes on although the plan's own limit is reached.
        let limit = &self.rate_limit;
        (limit["status"] == "rejected" && limit["isUsingOverage"] != true)
            || self.last_error == "billing_error"
            // It retries a 429 unless the server asks for a long wait.
            || (self.last_error == "rate_limit" && !self.has_retried)
            || self.result["api_error_status"] == 402
            || LIMIT_NOTICES.iter().any(|start| notice.starts_with(start))
            || quota::is_named_in(notice)
    }

    fn resets_at(&self, said: &str) -> Option<Timestamp> {
        let limit = &self.rate_limit;
        let reported = limit["resetsAt"].as_i64().filter(|_| limit["status"] == "rejected");
        // Older versions end the notice with `|SECONDS`.
        let second = reported.or_else(|| said.rsplit_once('|')?.1.parse().ok());
        second
            .and_then(|it| Timestamp::from_second(it).ok())
            .or_else(|| quota::reset_named_in(said))
    }
}

fn model_usage(usage: &Value) -> Usage {
    let names = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
    Usage::with_cache_apart(names.map(|name| count(&usage[name])))
}

/// A tool call, as in `Bash(rm -r x)`.
fn describe(tool: &Value, input: &Value) -> String {
    let tool = excerpt(tool.as_str().unwrap_or("a tool"));
    let keys = ["command", "file_path", "path", "url"];
    match keys.iter().find_map(|key| input[key].as_str()) {
        Some(subject) => format!("{tool}({})", excerpt(subject)),
        None => tool,
    }
}
