//! What an agent says and asks for while it works on its prompt.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::permission::{self, Verdict};
use crate::backend::failure::excerpt;
use crate::backend::program::job::{Job, Outcome, Surroundings};
use crate::backend::usage::Prices;
use crate::backend::{Failure, FailureKind, McpAccess, Usage, count, elements};

/// The fields of a tool call that say what it would do.
const DESCRIBING: [&str; 4] = ["kind", "title", "locations", "rawInput"];

pub struct Turn<'a> {
    job: &'a Job,
    around: &'a Surroundings<'a>,
    /// The model that the agent says it is set to.
    pub model: Option<String>,
    /// Its words since its last tool call.
    text: String,
    /// Those that have not ended, by id. A request for permission may give only the id.
    calls: HashMap<String, Map<String, Value>>,
    denials: Vec<String>,
    /// Whether its latest tool call was refused.
    was_refused: bool,
    usage: Usage,
}

impl<'a> Turn<'a> {
    pub fn new(job: &'a Job, around: &'a Surroundings<'a>) -> Self {
        let (model, text, calls, denials, was_refused, usage) = Default::default();
        Self { job, around, model, text, calls, denials, was_refused, usage }
    }

    /// An agent need not ask before it calls a tool, so it gets no server of which some are withheld.
    pub fn whole_servers(&mut self) -> Vec<&'a McpAccess> {
        let (whole, partial): (Vec<_>, Vec<_>) =
            self.job.mcp.iter().partition(|it| it.tools.is_none());
        let denial = |McpAccess { name, .. }: &McpAccess| {
            format!("the MCP server `{name}`, which over ACP needs the whole of `mcp:{name}`")
        };
        self.denials.extend(partial.into_iter().map(denial));
        whole
    }

    /// A greeting is no part of the answer.
    pub fn begin(&mut self) {
        self.text.clear();
    }

    pub fn update(&mut self, update: &Value) {
        match update["sessionUpdate"].as_str().unwrap_or_default() {
            "agent_message_chunk" => {
                self.text += update["content"]["text"].as_str().unwrap_or_default()
            }
            kind @ ("tool_call" | "tool_call_update") => {
                if kind == "tool_call" {
                    self.text.clear();
                    self.was_refused = false;
                }
                let call = self.note_call(update);
                if update["status"] == "completed" || update["status"] == "failed" {
                    self.calls.remove(&update["toolCallId"].to_string());
                } else {
                    (self.around.show)(&title(&call));
                }
            }
            "usage_update" => {
                let (usage, cost) = (&mut self.usage, &update["cost"]);
                usage.peak_context_tokens = usage.peak_context_tokens.max(update["used"].as_u64());
                let dollars =
                    cost["amount"].as_f64().filter(|&it| it >= 0.0 && cost["currency"] == "USD");
                usage.cost_usd = dollars.or(usage.cost_usd);
            }
            _ => {}
        }
    }

    /// The outcome of a request for permission. It is never one that the agent would remember.
    pub fn decide(&mut self, request: &Value) -> Value {
        let call = self.note_call(&request["toolCall"]);
        let verdict = permission::judge(&call, self.job, self.around.permits);
        let option =
            |kind: &str| elements(&request["options"]).iter().find(|it| it["kind"] == kind);
        let allowed = option("allow_once").filter(|_| verdict == Verdict::Granted);
        if allowed.is_none() && verdict != Verdict::Denied {
            self.denials.push(title(&call));
        }
        self.text.clear();
        self.was_refused = allowed.is_none();
        match allowed.or(option("reject_once")) {
            Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
            None => json!({ "outcome": "cancelled" }),
        }
    }

    /// Gives all that is known of the call now.
    fn note_call(&mut self, update: &Value) -> Value {
        let call = self.calls.entry(update["toolCallId"].to_string()).or_default();
        let given = DESCRIBING.into_iter().filter(|key| !update[key].is_null());
        call.extend(given.map(|key| (key.to_owned(), update[key].clone())));
        call.clone().into()
    }

    /// `reply` is that to the prompt.
    pub fn outcome(self, reply: Result<Value, Failure>, prices: Option<Prices>) -> Outcome {
        let mut usage = self.usage;
        if let Some(tokens) = reply.as_ref().ok().map(|it| &it["usage"]).filter(|it| it.is_object())
        {
            let sum = |keys: &[&str]| {
                keys.iter().map(|key| count(&tokens[key])).fold(0, u64::saturating_add)
            };
            usage.input_tokens = sum(&["inputTokens", "cachedReadTokens", "cachedWriteTokens"]);
            usage.output_tokens = sum(&["outputTokens", "thoughtTokens"]);
            usage.cache_read_tokens = sum(&["cachedReadTokens"]);
            usage.cache_write_tokens = sum(&["cachedWriteTokens"]);
            usage.cost_usd = usage.cost_usd.or(prices.map(|prices| prices.cost(&usage)));
        }
        let models = Vec::from_iter(self.model.filter(|_| reply.is_ok()));
        let answer = reply.and_then(|reply| match reply["stopReason"].as_str() {
            Some("end_turn") if self.was_refused && self.text.trim().is_empty() => {
                Err(Failure::failed("the agent stopped when it was refused a tool call"))
            }
            Some("end_turn") => Ok(self.text),
            Some("max_tokens") => Err(Failure::cut_off("the agent's reply was cut off")),
            Some("max_turn_requests") => {
                Err(Failure::new(FailureKind::Limit, "the agent reached its limit of turns"))
            }
            Some("refusal") => Err(Failure::refused(Some(&*self.text).filter(|it| !it.is_empty()))),
            other => Err(Failure::stopped(other)),
        });
        Outcome { answer, usage, denials: self.denials, models }
    }
}

fn title(call: &Value) -> String {
    excerpt(call["title"].as_str().or(call["kind"].as_str()).unwrap_or("a tool call"))
}
