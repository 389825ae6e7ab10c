//! The spans of one attempt's effects, under the GenAI conventions.

use std::collections::HashMap;
use std::time::SystemTime;

use opentelemetry::trace::SpanContext;
use opentelemetry::{Array, StringValue};
use opentelemetry_sdk::trace::SpanData;
use serde_json::{Value, json};

use super::span::Span;
use crate::backend::Backend;
use crate::ids::{CallId, EffectId};
use crate::journal::{Asked, Kind, Via, read_json};
use crate::json::{as_text, items};
use crate::report::Notes;
use crate::text;

/// Collectors refuse a request of more than a few megabytes.
const MAX_TEXT_BYTES: usize = 32 << 10;

pub fn has_span(kind: Kind) -> bool {
    kind.is_costly() || kind == Kind::AgentLoop
}

pub struct Effects {
    with_content: bool,
    open: HashMap<EffectId, Open>,
    /// The tools that a model has called, by their ids. The next turn brings their results.
    tools: HashMap<(CallId, String), Span>,
}

struct Open {
    span: Span,
    kind: Kind,
    parent: SpanContext,
}

type When<'a> = (&'a EffectId, SystemTime);

impl Effects {
    pub fn new(with_content: bool) -> Self {
        Self { with_content, open: HashMap::new(), tools: HashMap::new() }
    }

    pub fn unfinished(self) -> impl Iterator<Item = Span> {
        self.open.into_values().map(|open| open.span).chain(self.tools.into_values())
    }

    /// Gives the spans of the tools whose results it carries.
    pub fn begin(
        &mut self,
        attempt: &SpanContext,
        (id, at): When<'_>,
        asked: &Asked,
        request: &str,
    ) -> Vec<SpanData> {
        let request = read_json::<Value>(request.as_bytes()).unwrap_or_default();
        let agent = if let CallId::Within(outer) = &id.call { self.open.get(outer) } else { None };
        let parent = agent.map_or(attempt, |agent| agent.span.context()).clone();
        // What a tool does is no tool of its own.
        let is_tool = !self.tools.keys().any(|(call, _)| *call == id.call);
        let plain = |name: String| match is_tool {
            true => tool(&name, &parent, at),
            false => Span::begin(name, Some(&parent), at),
        };
        let mut span = match asked.kind {
            Kind::Process => plain(format!("run:{}", word(&request["argv"][0]))),
            Kind::Mcp => {
                plain(format!("mcp:{}/{}", word(&request["server"]), word(&request["tool"])))
            }
            Kind::Http => plain(format!("http:{}", host_of(word(&request["url"])))),
            Kind::Question => Span::begin("question".to_owned(), Some(&parent), at),
            kind => to_model(kind, asked.via.as_ref(), word(&request["tier"]), &parent, at),
        };
        if self.with_content {
            set_request(&mut span, asked.kind, &request);
        }
        self.open.insert(id.clone(), Open { span, kind: asked.kind, parent });
        let results = items(&request["turn"]["tool_results"]);
        results.filter_map(|result| self.end_tool((id, at), result)).collect()
    }

    pub fn end(&mut self, (id, at): When<'_>, result: &str, notes: &Notes) -> Option<SpanData> {
        let Open { mut span, kind, parent } = self.open.remove(id)?;
        let result = read_json::<Value>(result.as_bytes()).unwrap_or_default();
        let (value, problem) = (&result["Ok"], &result["Err"]);
        if !problem.is_null() {
            span.fail(
                word(&problem["code"]),
                self.with_content.then(|| clipped(&problem["message"])),
            );
        }
        // An agent loop's tokens are those of the calls within it.
        if kind != Kind::AgentLoop {
            span.set_tokens(&notes.usage);
            span.set_cost(&notes.usage);
        }
        notes.models.last().into_iter().for_each(|it| span.set_text("gen_ai.response.model", it));
        value["exit_code"]
            .as_i64()
            .into_iter()
            .for_each(|code| span.set("process.exit.code", code));
        let calls = Vec::from_iter(items(&value["tool_calls"]));
        let reason = if calls.is_empty() { "stop" } else { "tool_call" };
        if kind == Kind::Model && problem.is_null() {
            let reasons = Array::from(vec![StringValue::from(reason)]);
            span.set("gen_ai.response.finish_reasons", opentelemetry::Value::Array(reasons));
        }
        if self.with_content && problem.is_null() {
            set_result(&mut span, kind, value, reason);
        }
        calls.into_iter().for_each(|call| self.begin_tool(&parent, (id, at), call));
        Some(span.end(at))
    }

    fn begin_tool(&mut self, parent: &SpanContext, (id, at): When<'_>, call: &Value) {
        let (mut span, call_id) = (tool(word(&call["name"]), parent, at), word(&call["id"]));
        span.set_text("gen_ai.tool.call.id", call_id);
        if self.with_content {
            span.set("gen_ai.tool.call.arguments", clipped(&call["input"]));
        }
        self.tools.insert((id.call.clone(), call_id.to_owned()), span);
    }

    fn end_tool(&mut self, (id, at): When<'_>, result: &Value) -> Option<SpanData> {
        let mut span = self.tools.remove(&(id.call.clone(), word(&result["id"]).to_owned()))?;
        if result["is_error"] == true {
            span.fail("tool_error", None);
        }
        if self.with_content {
            span.set("gen_ai.tool.call.result", clipped(&result["content"]));
        }
        Some(span.end(at))
    }
}

fn tool(name: &str, parent: &SpanContext, at: SystemTime) -> Span {
    let mut span = Span::operation("execute_tool", name, Some(parent), at);
    span.set_text("gen_ai.tool.name", name);
    span.set("gen_ai.tool.type", "function");
    span
}

fn to_model(
    kind: Kind,
    via: Option<&Via>,
    tier: &str,
    parent: &SpanContext,
    at: SystemTime,
) -> Span {
    let (backend, model) = via.map(|via| (via.model.backend, via.model.model.as_deref())).unzip();
    let mut span = if kind == Kind::Model {
        let mut span = Span::operation("chat", model.flatten().unwrap_or(tier), Some(parent), at);
        span.make_client();
        span
    } else {
        let program = backend.filter(|_| kind == Kind::AgentProgram);
        let name = program.map_or_else(|| "agent-loop".to_owned(), |it| it.to_string());
        let mut span = Span::operation("invoke_agent", &name, Some(parent), at);
        span.set("gen_ai.agent.name", name);
        span
    };
    span.set_text("planbox.tier", tier);
    backend.into_iter().for_each(|backend| span.set("gen_ai.provider.name", provider(backend)));
    model.flatten().into_iter().for_each(|model| span.set_text("gen_ai.request.model", model));
    span
}

fn provider(backend: Backend) -> String {
    match backend {
        Backend::ClaudeCode => Backend::Anthropic.to_string(),
        Backend::Codex => Backend::Openai.to_string(),
        other => other.to_string(),
    }
}

fn set_request(span: &mut Span, kind: Kind, request: &Value) {
    match kind {
        Kind::Model | Kind::AgentLoop | Kind::AgentProgram => {
            let prompt = request.get("prompt").unwrap_or(&request["turn"]["text"]);
            if let Some(system) = Some(&request["opening"]["system"]).filter(|it| it.is_string()) {
                span.set_text("gen_ai.system_instructions", parts(system));
            }
            if prompt.is_string() {
                span.set_text(
                    "gen_ai.input.messages",
                    json!([{ "role": "user", "parts": parts(prompt) }]),
                );
            }
        }
        _ => span.set("gen_ai.tool.call.arguments", clipped(request)),
    }
}

fn set_result(span: &mut Span, kind: Kind, value: &Value, reason: &str) {
    match kind {
        Kind::Model | Kind::AgentLoop | Kind::AgentProgram => {
            let message = json!({ "role": "assistant", "parts": parts(&value["text"]), "finish_reason": reason });
            span.set_text("gen_ai.output.messages", json!([message]));
        }
        _ => span.set("gen_ai.tool.call.result", clipped(value)),
    }
}

fn parts(text: &Value) -> Value {
    json!([{ "type": "text", "content": clipped(text) }])
}

fn clipped(value: &Value) -> String {
    text::clip(&as_text(value), MAX_TEXT_BYTES).into_owned()
}

fn host_of(url: &str) -> String {
    url::Url::parse(url).ok().and_then(|url| url.host_str().map(str::to_owned)).unwrap_or_default()
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}
