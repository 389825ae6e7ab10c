//! One instance in full, attempt by attempt.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::instance::{Instance, Span};
use super::{Run, Step};
use crate::backend::Usage;
use crate::grant::Denial;
use crate::history::PastAttempt;
use crate::ids::CallId;
use crate::journal::{Line, NextAttempt, Stored};
use crate::json::as_text;
use crate::report::{Changes, Decision, FailureKind, Validation};
use crate::{text, workspace};

#[derive(Debug, Serialize)]
pub struct Detail {
    /// With refs resolved. Text that had to be cut stands in for a value of any kind.
    pub inputs: IndexMap<String, Value>,
    pub attempts: Vec<AttemptView>,
    /// From the workspace.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artefact_path: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<PathBuf>,
    /// Of its `changes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct AttemptView {
    /// From 1.
    pub number: usize,
    pub tier: String,
    /// The models that answered, as their back ends name them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub answered_by: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<String>,
    pub ended: bool,
    #[serde(flatten)]
    pub span: Span,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    pub steps: Vec<Step>,
    /// How many of its first steps the allowance had no room for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steps_left_out: Option<usize>,
    /// What the skill returned, before any validator saw it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// What the copy held after it, if the instance has other changes now.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub validation: Vec<Validation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureKind>,
    /// Those that `validation` does not hold.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// What the policy changed for the next attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<NextAttempt>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub denials: Vec<Denial>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub concerns: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub log: Option<String>,
}

/// About how much of an instance's inputs, prompts, outputs and logs to give. Errors come whole.
#[derive(Debug, Clone, Copy)]
pub struct Allowance {
    pub bytes: usize,
}

impl Allowance {
    pub const WHOLE: Self = Self { bytes: usize::MAX };
    /// Enough to tell what a text is.
    const LEAST_BYTES: usize = 160;

    /// For each of so many things.
    pub(super) fn shared_by(self, count: usize) -> Self {
        Self { bytes: self.bytes / count.max(1) }
    }

    /// Keeps both ends, since a prompt's feedback and a log's error come last.
    pub(super) fn clip(self, text: String) -> String {
        text::without_middle(&text, self.bytes.max(Self::LEAST_BYTES), "\n").into_owned()
    }

    /// Keeps the start alone, since later lines would seem to be of the wrong file.
    fn clip_patch(self, patch: &str) -> String {
        let most = patch.floor_char_boundary(self.bytes.max(Self::LEAST_BYTES));
        if most == patch.len() {
            return patch.to_owned();
        }
        let end = patch[..most].rfind('\n').unwrap_or(most);
        let left_out = patch.len() - end;
        format!("{}\n[… {left_out} bytes left out, which `planbox diff` prints]", &patch[..end])
    }

    fn clip_value(self, value: Value) -> Value {
        let text = as_text(&value);
        if text.len() <= self.bytes.max(Self::LEAST_BYTES) { value } else { self.clip(text).into() }
    }

    fn most_steps(self) -> usize {
        (self.bytes / Self::LEAST_BYTES).max(4)
    }
}

impl Instance<'_> {
    pub fn detail(&self, allowance: Allowance) -> anyhow::Result<Detail> {
        let past = self.past;
        let share = allowance.shared_by(past.attempts.len() + 1);
        let inputs = || past.started.inputs.iter().flatten();
        let for_input = share.shared_by(inputs().count());
        let input = |(name, stored): (&String, _)| {
            Ok((name.clone(), for_input.clip_value(self.run.load(stored)?)))
        };
        let attempts = past.attempts.iter().zip(1..);
        let files = past.ended.as_ref().and_then(|ended| ended.files.as_ref());
        Ok(Detail {
            inputs: inputs().map(input).collect::<anyhow::Result<_>>()?,
            attempts: attempts
                .map(|(attempt, number)| self.attempt(attempt, number, share))
                .collect::<anyhow::Result<_>>()?,
            artefact_path: files.map(|[artefact, _]| artefact.clone()),
            reused_from: past.started.reused_from.clone(),
            diff: self.changes().and_then(|changes| self.run.diff(changes, allowance)),
        })
    }

    fn attempt(
        &self,
        past: &PastAttempt,
        number: usize,
        allowance: Allowance,
    ) -> anyhow::Result<AttemptView> {
        let (run, ended, quarter) = (self.run, past.ended.as_ref(), allowance.shared_by(4));
        let mut effects = Vec::new();
        if let Some((owner, _)) = past.bundled.as_ref().filter(|(owner, _)| *owner != past.line) {
            run.gather_effects(*owner, &mut effects);
            effects.retain(|effect| *effect.request.at.call.outermost() == CallId::Bundle);
        }
        run.gather_effects(past.line, &mut effects);
        let next = self.past.attempts.get(number).map_or(Line::MAX, |next| next.line);
        let rechecks = self.past.isolation.iter().flat_map(|it| &it.rechecks);
        rechecks
            .filter(|line| (past.line..next).contains(line))
            .for_each(|&line| run.gather_effects(line, &mut effects));
        // An attempt goes on with the rounds of the one before it.
        let has_rounds = !self.past.attempts[number..].iter().any(|later| later.has_round);
        let rounds = if has_rounds && past.has_round { &self.past.rounds[..] } else { &[] };
        let left_out = (rounds.len() + effects.len()).saturating_sub(allowance.most_steps());
        let effects = &effects[left_out.saturating_sub(rounds.len())..];
        let for_step = allowance.shared_by(effects.len());
        let steps = (rounds.iter().skip(left_out).map(|round| Ok(self.round_step(round))))
            .chain(effects.iter().map(|effect| self.step(effect, for_step)));

        let mut report = ended.map(|ended| ended.report.clone()).unwrap_or_default();
        report.errors.retain(|error| !report.validation.iter().any(|it| it.errors.contains(error)));
        let start_ms = run.clock.at(past.started.at);
        let next = ended.and_then(|ended| ended.next.as_ref());
        let mut next: Option<NextAttempt> =
            next.map(|next| anyhow::Ok(serde_json::from_value(run.load(next)?)?)).transpose()?;
        if let Some(next) = &mut next {
            next.feedback = next.feedback.take().map(|feedback| quarter.clip(feedback));
        }
        let is_last = number == self.past.attempts.len();
        let earlier_changes = past.changes.as_ref().filter(|_| !is_last).map(|it| &it.summary);
        Ok(AttemptView {
            number,
            tier: past.started.tier.clone(),
            answered_by: report.notes.models,
            workers: report.notes.workers,
            ended: ended.is_some(),
            span: match ended {
                Some(_) => Span { start_ms, duration_ms: report.duration_ms },
                None => Span::between(start_ms, run.clock.end()),
            },
            usage: report.notes.usage,
            steps: steps.collect::<anyhow::Result<_>>()?,
            steps_left_out: (left_out > 0).then_some(left_out),
            output: run.text(ended.and_then(|ended| ended.output.as_ref()), allowance)?,
            diff: earlier_changes.and_then(|changes| run.diff(changes, allowance)),
            validation: report.validation,
            failure: report.failure,
            errors: report.errors,
            decision: report.decision,
            next,
            denials: report.notes.denials,
            concerns: report.notes.concerns,
            log: run.text(ended.and_then(|ended| ended.log.as_ref()), quarter)?,
        })
    }
}

impl Run {
    fn diff(&self, changes: &Changes, room: Allowance) -> Option<String> {
        let patch = workspace::read_patch(&self.path, changes.patch_path.as_ref()?).ok()?;
        Some(room.clip_patch(&String::from_utf8_lossy(&patch)))
    }

    fn text(&self, stored: Option<&Stored>, room: Allowance) -> anyhow::Result<Option<String>> {
        stored.map(|stored| Ok(room.clip(as_text(&self.load(stored)?)))).transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_patch_keeps_only_whole_lines_from_its_start() {
        let patch = format!("diff --git a\n{}diff --git b\n+last\n", "+first\n".repeat(9999));
        let clipped = Allowance { bytes: 0 }.clip_patch(&patch);
        assert!(clipped.contains("+first\n[… ") && !clipped.contains("+last"), "{clipped}");
    }

    #[test]
    fn a_long_text_keeps_both_ends_and_whole_characters() {
        let text = format!("x{}z", "é".repeat(500));
        let clipped = Allowance { bytes: 200 }.clip(text.clone());
        let part = "é".repeat(49);
        assert_eq!(clipped, format!("x{part}\n[… 804 bytes left out …]\n{part}z"));
        assert_eq!(Allowance::WHOLE.clip(text.clone()), text);
    }
}
