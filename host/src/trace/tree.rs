//! Which spans are open, and which lies within which.

use std::collections::HashMap;
use std::time::SystemTime;

use opentelemetry::trace::SpanContext;
use opentelemetry_sdk::trace::SpanData;

use super::Place;
use super::effects::Effects;
use super::span::Span;
use crate::event::Event;
use crate::journal::Asked;
use crate::report::{Notes, PlanStatus, Status};
use crate::workspace::runs;

pub struct Spans {
    /// From `TRACEPARENT`.
    outside: Option<SpanContext>,
    /// Prompts, replies and the texts of errors, which may quote them.
    with_content: bool,
    run: Option<Span>,
    /// Of tasks and instances, by name. A task that does not fan out is its one instance.
    tasks: HashMap<String, Span>,
    /// By the name of the instance.
    attempts: HashMap<String, Attempt>,
    ended: Vec<SpanData>,
}

struct Attempt {
    span: Span,
    effects: Effects,
}

impl Spans {
    pub fn new(outside: Option<SpanContext>, with_content: bool) -> Self {
        let (tasks, attempts, ended) = Default::default();
        Self { outside, with_content, run: None, tasks, attempts, ended }
    }

    pub fn take_ended(&mut self) -> Vec<SpanData> {
        std::mem::take(&mut self.ended)
    }

    pub fn take(&mut self, event: &Event, at: SystemTime) {
        match event {
            Event::Started { plan, workspace, .. } => {
                let mut span = Span::operation("invoke_workflow", plan, self.outside.as_ref(), at);
                span.set_text("gen_ai.workflow.name", plan);
                span.set_text("planbox.run", runs::name_of(workspace));
                self.run = Some(span);
            }
            Event::AttemptStarted { instance, attempt, tier, may_use_model } => {
                let parent = self.task(instance, at);
                let mut span = Span::begin(format!("attempt {attempt}"), Some(&parent), at);
                span.set_text("planbox.instance", instance);
                span.set("planbox.attempt", i64::from(*attempt));
                if *may_use_model {
                    span.set_text("planbox.tier", tier);
                }
                let attempt = Attempt { span, effects: Effects::new(self.with_content) };
                // One within a group that starts again has had no end.
                let replaced = self.attempts.insert(instance.clone(), attempt);
                replaced.into_iter().for_each(|attempt| self.end_attempt(attempt, at));
            }
            Event::AttemptEnded { instance, errors, usage, .. } => {
                let Some(mut attempt) = self.attempts.remove(instance) else { return };
                attempt.span.set_cost(usage);
                if !errors.is_empty() {
                    attempt
                        .span
                        .fail("attempt_failed", self.with_content.then(|| errors.join("\n")));
                }
                self.end_attempt(attempt, at);
            }
            Event::InstanceEnded { instance: name, status, reason, .. }
            | Event::TaskEnded { task: name, status, reason } => {
                self.end_task(name, *status, reason.clone(), at);
            }
            Event::Ended { status, reason, usage } => {
                let Some(mut span) = self.run.take() else { return };
                span.set_text("planbox.status", status);
                span.set_cost(usage);
                if !matches!(status, PlanStatus::Completed | PlanStatus::Paused) {
                    span.fail(status, reason.clone().filter(|_| self.with_content));
                }
                self.end_unfinished(at);
                self.ended.push(span.end(at));
            }
            _ => {}
        }
    }

    pub fn effect_begins(&mut self, (instance, id, at): Place<'_>, asked: &Asked, request: &str) {
        if let Some(Attempt { span, effects }) = self.attempts.get_mut(&instance.to_string()) {
            self.ended.extend(effects.begin(span.context(), (id, at), asked, request));
        }
    }

    pub fn effect_ended(&mut self, (instance, id, at): Place<'_>, result: &str, notes: &Notes) {
        if let Some(Attempt { effects, .. }) = self.attempts.get_mut(&instance.to_string()) {
            self.ended.extend(effects.end((id, at), result, notes));
        }
    }

    /// The span of a task or an instance, which begins now if it has not.
    fn task(&mut self, name: &str, at: SystemTime) -> SpanContext {
        if let Some(span) = self.tasks.get(name) {
            return span.context().clone();
        }
        let (caller, own) = name.rsplit_once('/').unwrap_or(("", name));
        let parent = match own.split_once('[').zip(own.split_once(']')) {
            Some(((task, _), (_, round))) => {
                Some(self.task(&format!("{}{task}{round}", &name[..name.len() - own.len()]), at))
            }
            None => {
                let around = self.attempts.get(caller).map(|attempt| &attempt.span);
                around.or(self.run.as_ref()).map(|span| span.context().clone())
            }
        };
        let mut span = Span::begin(format!("task {own}"), parent.as_ref(), at);
        span.set_text("planbox.task", name);
        self.tasks.entry(name.to_owned()).or_insert(span).context().clone()
    }

    fn end_task(&mut self, name: &str, status: Status, reason: Option<String>, at: SystemTime) {
        let Some(mut span) = self.tasks.remove(name) else { return };
        span.set_text("planbox.status", status);
        if status.is_failure() {
            span.fail(status, reason.filter(|_| self.with_content));
        }
        self.ended.push(span.end(at));
    }

    fn end_attempt(&mut self, Attempt { span, effects }: Attempt, at: SystemTime) {
        self.ended.extend(effects.unfinished().chain([span]).map(|span| span.end(at)));
    }

    fn end_unfinished(&mut self, at: SystemTime) {
        for mut attempt in std::mem::take(&mut self.attempts).into_values() {
            attempt.span.set_text("planbox.status", Status::Pending);
            self.end_attempt(attempt, at);
        }
        for name in Vec::from_iter(self.tasks.keys().cloned()) {
            self.end_task(&name, Status::Pending, None, at);
        }
    }
}
