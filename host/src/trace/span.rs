//! One span that has begun.

use std::collections::HashMap;
use std::time::SystemTime;

use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{
    SpanContext, SpanId, SpanKind, Status, TraceContextExt, TraceFlags, TraceId, TraceState,
};
use opentelemetry::{InstrumentationScope, KeyValue, Value};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SpanData;

use crate::backend::Usage;

/// The span that the W3C headers name. As that standard says, a malformed one names none.
pub fn parent_in(traceparent: Option<&str>, tracestate: Option<&str>) -> Option<SpanContext> {
    let headers = [("traceparent", traceparent?), ("tracestate", tracestate.unwrap_or_default())];
    let headers = HashMap::from(headers.map(|(name, value)| (name.to_owned(), value.to_owned())));
    let context = TraceContextPropagator::new().extract(&headers);
    Some(context.span().span_context().clone()).filter(SpanContext::is_valid)
}

pub struct Span(SpanData);

impl Span {
    /// With no `parent`, it begins a trace.
    pub fn begin(name: String, parent: Option<&SpanContext>, at: SystemTime) -> Self {
        let trace =
            parent.map_or_else(|| TraceId::from_bytes(rand::random()), SpanContext::trace_id);
        let state = parent.map_or(TraceState::NONE, |parent| parent.trace_state().clone());
        let id = SpanId::from_bytes(rand::random());
        let scope =
            InstrumentationScope::builder("planbox").with_version(env!("CARGO_PKG_VERSION"));
        Self(SpanData {
            span_context: SpanContext::new(trace, id, TraceFlags::SAMPLED, false, state),
            parent_span_id: parent.map_or(SpanId::INVALID, SpanContext::span_id),
            parent_span_is_remote: parent.is_some_and(SpanContext::is_remote),
            span_kind: SpanKind::Internal,
            name: name.into(),
            start_time: at,
            end_time: at,
            attributes: Vec::new(),
            dropped_attributes_count: 0,
            events: Default::default(),
            links: Default::default(),
            status: Status::Unset,
            instrumentation_scope: scope.build(),
        })
    }

    /// One that the GenAI conventions define.
    pub fn operation(
        operation: &'static str,
        subject: &str,
        parent: Option<&SpanContext>,
        at: SystemTime,
    ) -> Self {
        let mut span = Self::begin(format!("{operation} {subject}"), parent, at);
        span.set("gen_ai.operation.name", operation);
        span
    }

    pub fn context(&self) -> &SpanContext {
        &self.0.span_context
    }

    pub fn make_client(&mut self) {
        self.0.span_kind = SpanKind::Client;
    }

    pub fn set(&mut self, key: &'static str, value: impl Into<Value>) {
        self.0.attributes.push(KeyValue::new(key, value));
    }

    pub fn set_text(&mut self, key: &'static str, text: impl ToString) {
        self.set(key, text.to_string());
    }

    /// Only for the span of a call, so that a viewer which adds up spans counts each token once.
    pub fn set_tokens(&mut self, usage: &Usage) {
        let counts = [
            ("gen_ai.usage.input_tokens", usage.input_tokens),
            ("gen_ai.usage.output_tokens", usage.output_tokens),
            ("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens),
            ("gen_ai.usage.cache_write.input_tokens", usage.cache_write_tokens),
        ];
        for (key, count) in counts.into_iter().filter(|&(_, count)| count > 0) {
            self.set(key, i64::try_from(count).unwrap_or(i64::MAX));
        }
    }

    pub fn set_cost(&mut self, usage: &Usage) {
        usage.cost_usd.into_iter().for_each(|usd| self.set("planbox.cost_usd", usd));
    }

    pub fn fail(&mut self, kind: impl ToString, message: Option<String>) {
        self.set_text("error.type", kind);
        self.0.status = Status::error(message.unwrap_or_default());
    }

    pub fn end(self, at: SystemTime) -> SpanData {
        SpanData { end_time: at.max(self.0.start_time), ..self.0 }
    }
}
