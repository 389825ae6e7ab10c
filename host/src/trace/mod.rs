//! A launch as OpenTelemetry spans, if the standard variables name a collector.
//!
//! The journal has no times for effects, so spans are made as things happen.

mod effects;
mod export;
mod span;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::SystemTime;

use async_trait::async_trait;
use parking_lot::Mutex;

use self::export::Exporter;
use self::tree::Spans;
use crate::event::{Event, Observer};
use crate::ids::{EffectId, InstancePath};
use crate::journal::Asked;
use crate::question::Question;
use crate::report::Notes;

const CAPTURE_CONTENT: &str = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

/// Whose effect is meant, which one, and when it took its step.
pub type Place<'a> = (&'a InstancePath, &'a EffectId, SystemTime);

/// Stands between a run and its observer.
pub struct Tracer {
    observer: Arc<dyn Observer>,
    spans: Mutex<Spans>,
    exporter: Exporter,
}

impl Tracer {
    /// A setting that cannot be used gives a notice, and the run goes on without a trace.
    pub fn start(
        variables: &BTreeMap<String, String>,
        observer: &Arc<dyn Observer>,
    ) -> Option<Arc<Self>> {
        let variable =
            |name: &str| variables.get(name).map(|it| it.trim()).filter(|it| !it.is_empty());
        let parent = span::parent_in(variable("TRACEPARENT"), variable("TRACESTATE"));
        if parent.as_ref().is_some_and(|parent| !parent.is_sampled()) {
            return None;
        }
        let exporter = Exporter::start(variable).unwrap_or_else(|error| {
            observer.observe(Event::Notice { text: format!("this run has no trace: {error:#}") });
            None
        })?;
        let with_content = variable(CAPTURE_CONTENT).is_some_and(|value| {
            ["true", "span_only", "span_and_event"].contains(&value.to_lowercase().as_str())
        });
        let spans = Spans::new(parent, with_content).into();
        Some(Arc::new(Self { observer: Arc::clone(observer), spans, exporter }))
    }

    /// `request` is JSON, with its secrets masked.
    pub fn effect_begins(&self, place: Place<'_>, asked: &Asked, request: &str) {
        if effects::has_span(asked.kind) {
            self.change(|spans| spans.effect_begins(place, asked, request));
        }
    }

    /// `result` is JSON, with its secrets masked.
    pub fn effect_ended(&self, place: Place<'_>, result: &str, notes: &Notes) {
        self.change(|spans| spans.effect_ended(place, result, notes));
    }

    /// Sends what is left, without waiting for a collector that does not answer.
    pub async fn finish(&self) {
        if let Err(error) = self.exporter.finish().await {
            let text = format!("the trace is incomplete: {error}");
            self.observer.observe(Event::Notice { text });
        }
    }

    fn change(&self, change: impl FnOnce(&mut Spans)) {
        let mut spans = self.spans.lock();
        change(&mut spans);
        spans.take_ended().into_iter().for_each(|span| self.exporter.add(span));
    }
}

#[async_trait]
impl Observer for Tracer {
    fn observe(&self, event: Event) {
        self.change(|spans| spans.take(&event, SystemTime::now()));
        self.observer.observe(event);
    }

    fn is_present(&self) -> bool {
        self.observer.is_present()
    }

    fn may_grant(&self) -> bool {
        self.observer.may_grant()
    }

    async fn ask(&self, question: &Question) -> Option<String> {
        self.observer.ask(question).await
    }
}
