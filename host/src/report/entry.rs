//! How tasks and instances are written.

use std::path::Path;

use jiff::Timestamp;
use serde::{Serialize, Serializer};
use serde_json::Value;

use super::{
    Attempt, Changes, Decision, FailureKind, InstanceReport, ModeDecision, PluginDigests, Status,
    TaskReport, Validation,
};
use crate::backend::Usage;
use crate::grant::Denial;
use crate::ids::SkipCause;
use crate::plan::Mode;

/// A task or an instance as it is written. A task sums up its instances.
#[derive(Default, Serialize)]
struct Entry<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    index: Option<usize>,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skip_cause: Option<SkipCause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finished_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    wave: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parallel_group: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    execution_mode: Option<Mode>,
    #[serde(skip_serializing_if = "Option::is_none")]
    execution_mode_decision: Option<&'a ModeDecision>,
    retries: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    answered_by: Vec<&'a String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    validation: Option<&'a [Validation]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    artefact_path: Option<&'a Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reused_from: Option<&'a Path>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<&'a Changes>,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    usage: Usage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    concerns: Vec<&'a str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    denials: Vec<&'a Denial>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attempts: Vec<AttemptEntry<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    children: Vec<&'a Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plugins: Option<&'a PluginDigests>,
    #[serde(skip_serializing_if = "Option::is_none")]
    foreach_instances: Option<Instances<'a>>,
}

#[derive(Serialize)]
struct AttemptEntry<'a> {
    tier: &'a str,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    answered_by: &'a [String],
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    workers: &'a [String],
    duration_ms: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    failure: Option<FailureKind>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    errors: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<Decision>,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    usage: Usage,
    #[serde(skip_serializing_if = "Option::is_none")]
    log_path: Option<&'a Path>,
}

/// Written one at a time, so that a large fan-out is never in memory twice.
struct Instances<'a>(&'a TaskReport);

impl Serialize for Instances<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.instances.iter().enumerate().map(|(index, instance)| Entry {
            index: Some(index),
            plugins: Some(&self.0.plugins),
            ..Entry::of_instance(instance)
        }))
    }
}

impl<'a> Entry<'a> {
    fn summing(instances: &'a [InstanceReport]) -> Self {
        let attempts = || instances.iter().flat_map(|instance| &instance.attempts);
        let paid = instances.iter().filter(|instance| instance.reused_from.is_none());
        Self {
            started_at: instances.iter().filter_map(|instance| instance.started_at).min(),
            finished_at: instances.iter().filter_map(|instance| instance.finished_at).max(),
            retries: attempts().filter(|attempt| attempt.decision == Some(Decision::Retry)).count(),
            model: attempts().next_back().map(|attempt| attempt.tier.as_str()),
            answered_by: distinct(attempts().flat_map(|attempt| &attempt.notes.models)),
            usage: paid
                .flat_map(|instance| &instance.attempts)
                .map(|attempt| attempt.notes.usage)
                .sum(),
            ..Self::default()
        }
    }

    fn of_instance(instance: &'a InstanceReport) -> Self {
        let notes = || instance.attempts.iter().map(|attempt| &attempt.notes);
        let attempt_entry = |attempt: &'a Attempt| AttemptEntry {
            tier: &attempt.tier,
            answered_by: &attempt.notes.models,
            workers: &attempt.notes.workers,
            duration_ms: attempt.duration_ms,
            failure: attempt.failure,
            errors: &attempt.errors,
            decision: attempt.decision,
            usage: attempt.notes.usage,
            log_path: attempt.log_path.as_deref(),
        };
        Self {
            status: instance.status,
            reason: instance.reason.as_deref(),
            skip_cause: instance.skip_cause,
            validation: instance.attempts.last().map(|attempt| attempt.validation.as_slice()),
            artefact_path: instance.artefact_path.as_deref(),
            reused_from: instance.reused_from.as_deref(),
            changes: instance.changes.as_deref(),
            concerns: distinct(notes().flat_map(|notes| &notes.concerns).map(String::as_str)),
            denials: distinct(notes().flat_map(|notes| &notes.denials)),
            attempts: instance.attempts.iter().map(attempt_entry).collect(),
            children: notes().flat_map(|notes| &notes.children).collect(),
            ..Self::summing(std::slice::from_ref(instance))
        }
    }
}

fn distinct<T: Eq + std::hash::Hash>(notes: impl Iterator<Item = T>) -> Vec<T> {
    notes.collect::<indexmap::IndexSet<_>>().into_iter().collect()
}

impl InstanceReport {
    pub fn usage(&self) -> Usage {
        Entry::summing(std::slice::from_ref(self)).usage
    }
}

impl TaskReport {
    /// By its own condition, or by that of a task which it needs.
    pub fn is_ruled_out(&self) -> bool {
        matches!(self.skip_cause, Some(SkipCause::Condition | SkipCause::SkippedDependency))
    }

    pub fn usage(&self) -> Usage {
        Entry::summing(&self.instances).usage
    }
}

impl Serialize for TaskReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let summary = match &self.instances[..] {
            [only] if !self.fans_out => Entry::of_instance(only),
            all => Entry {
                foreach_instances: self.fans_out.then_some(Instances(self)),
                ..Entry::summing(all)
            },
        };
        Entry {
            status: self.status,
            reason: self.reason.as_deref(),
            skip_cause: self.skip_cause,
            wave: (self.wave > 0).then_some(self.wave),
            parallel_group: self.parallel_group.as_deref(),
            execution_mode: self.mode.as_ref().map(|decision| decision.resolved_mode),
            execution_mode_decision: self.mode.as_ref().filter(|_| self.fans_out),
            plugins: (!self.plugins.is_empty()).then_some(&self.plugins),
            ..summary
        }
        .serialize(serializer)
    }
}
