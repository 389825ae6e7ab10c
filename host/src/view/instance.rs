//! One instance in brief, and the walk through all that it did.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use serde::Serialize;

use super::{Detail, Run, State};
use crate::backend::Usage;
use crate::history::{PastEffect, PastInstance, PastRound};
use crate::ids::{InstanceName, SkipCause};
use crate::journal::{InstanceEnded, Kind, Line};
use crate::question::Question;
use crate::report::Changes;

#[derive(Debug, Serialize)]
pub struct InstanceView {
    /// Its line in the journal.
    pub id: Line,
    /// For example `map[3]`, `map[3]/child` for a task within it, or `mend/test@2` in a loop.
    pub name: String,
    pub status: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub skip_cause: Option<SkipCause>,
    /// Of its latest attempt.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    pub attempt_count: usize,
    /// How many more than one attempt each the child tasks of its plugins have needed.
    #[serde(skip_serializing_if = "is_zero")]
    pub child_retries: usize,
    /// Those that it or such a child went through, if a policy has changed the tier.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tiers: Vec<String>,
    /// The latest log line or effect of one that is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub activity: Option<String>,
    /// Its result was taken from another run, so it took no time and cost nothing here.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub reused: bool,
    /// Of an isolated one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changes: Option<Changes>,
    #[serde(flatten)]
    pub span: Option<Span>,
    #[serde(flatten)]
    pub spending: Spending,
    #[serde(flatten)]
    pub detail: Option<Detail>,
}

pub(super) fn is_zero(count: &usize) -> bool {
    *count == 0
}

/// On the run's own clock, which leaves out the time between its launches.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Span {
    pub start_ms: u64,
    pub duration_ms: u64,
}

/// What model calls used, those of child tasks included.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Spending {
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub usage_by_tier: BTreeMap<String, Usage>,
}

impl Span {
    pub(super) fn between(start_ms: u64, end_ms: u64) -> Self {
        Self { start_ms, duration_ms: end_ms.saturating_sub(start_ms) }
    }

    pub(super) fn end_ms(self) -> u64 {
        self.start_ms.saturating_add(self.duration_ms)
    }

    pub(super) fn joined(self, other: Self) -> Self {
        Self::between(self.start_ms.min(other.start_ms), self.end_ms().max(other.end_ms()))
    }
}

impl Spending {
    fn add(&mut self, tier: &str, usage: Usage) {
        if !usage.is_empty() {
            self.usage += usage;
            *self.usage_by_tier.entry(tier.to_owned()).or_default() += usage;
        }
    }
}

impl AddAssign<&Self> for Spending {
    fn add_assign(&mut self, other: &Self) {
        other.usage_by_tier.iter().for_each(|(tier, &usage)| self.add(tier, usage));
    }
}

#[derive(Clone)]
pub(super) struct Instance<'a> {
    pub run: &'a Run,
    pub past: &'a PastInstance,
    /// Within its own plan.
    pub own_name: InstanceName,
    /// After those of its callers.
    pub name: String,
}

/// The `began` line of an effect that holds further effects or child tasks.
pub(super) fn scope_of(effect: &PastEffect) -> Option<Line> {
    // What it holds comes after it, so no journal can make a walk go round.
    effect.began.filter(|&scope| effect.request.kind.encloses() && scope > effect.request.at.owner)
}

impl<'a> Instance<'a> {
    pub fn view(&self) -> InstanceView {
        let (past, clock) = (self.past, &self.run.clock);
        let (reused, called) = (past.started.reused_from.is_some(), self.called());
        let end = past.ended.as_ref().map_or_else(|| clock.end(), |ended| clock.at(ended.at));
        InstanceView {
            id: past.line,
            name: self.name.clone(),
            status: self.state(),
            reason: self
                .flaw()
                .or(past.ended.as_ref().and_then(|ended| ended.reason.as_ref()))
                .cloned(),
            skip_cause: past.ended.as_ref().and_then(InstanceEnded::skip_cause),
            tier: past.attempts.last().map(|attempt| attempt.started.tier.clone()),
            attempt_count: past.attempts.len(),
            child_retries: called.iter().map(|it| it.past.attempts.len().saturating_sub(1)).sum(),
            tiers: (called.iter().chain([self]).map(Self::tiers))
                .rfind(|it| it.len() > 1)
                .unwrap_or_default(),
            activity: called.iter().chain([self]).find_map(Self::activity).cloned(),
            reused,
            changes: self.changes().cloned(),
            span: (!reused).then(|| Span::between(clock.at(past.started.at), end)),
            spending: self.spending(),
            detail: None,
        }
    }

    /// The child tasks of its plugins, each after its own.
    fn called(&self) -> Vec<Self> {
        let children = self.effects().into_iter().flat_map(|effect| self.children_of(effect));
        children.flat_map(|child| child.called().into_iter().chain([child])).collect()
    }

    fn tiers(&self) -> Vec<String> {
        let by_tier = self.past.attempts.chunk_by(|a, b| a.started.tier == b.started.tier);
        by_tier.map(|attempts| attempts[0].started.tier.clone()).collect()
    }

    fn activity(&self) -> Option<&'a String> {
        let running = self.past.attempts.last().filter(|attempt| attempt.ended.is_none())?;
        self.run.activity.get(&running.line)
    }

    /// What has landed, or else what it has changed so far.
    pub fn changes(&self) -> Option<&'a Changes> {
        match &self.past.ended {
            Some(ended) => ended.changes.as_deref(),
            None => Some(&self.past.isolation.as_ref()?.changes.as_ref()?.summary),
        }
    }

    /// What the audit found wrong with its files, after it had completed.
    pub fn flaw(&self) -> Option<&'a String> {
        self.run.flaws.get(&self.own_name).filter(|_| self.past.started.scope.is_none())
    }

    fn state(&self) -> State {
        match &self.past.ended {
            Some(_) if self.flaw().is_some() => State::Failed,
            Some(ended) => ended.status.into(),
            None if self.questions().is_empty() => self.run.state.of_unfinished(),
            None => State::Waiting,
        }
    }

    /// A call that a bundle shared counts for the instance that made it.
    fn spending(&self) -> Spending {
        let mut spending = Spending::default();
        if self.past.started.reused_from.is_some() {
            return spending;
        }
        for effect in self.effects() {
            if let Some((via, ended)) = effect.request.via.as_ref().zip(effect.ended.as_ref()) {
                spending.add(&via.tier, ended.notes.usage);
            }
            self.children_of(effect).for_each(|child| spending += &child.spending());
        }
        self.in_rounds().for_each(|inner| spending += &inner.spending());
        spending
    }

    /// The open ones, its children's included.
    pub fn questions(&self) -> Vec<Question> {
        let mut questions = Vec::new();
        if self.past.ended.is_some() {
            return questions;
        }
        for effect in self.effects().into_iter().filter(|effect| effect.ended.is_none()) {
            questions.extend(self.question(effect));
            questions.extend(self.children_of(effect).flat_map(|child| child.questions()));
        }
        questions.extend(self.in_rounds().flat_map(|inner| inner.questions()));
        questions
    }

    fn question(&self, effect: &PastEffect) -> Option<Question> {
        let request = Some(&effect.request).filter(|request| request.kind == Kind::Question)?;
        let mut asked = self.run.load(&request.request).ok()?;
        asked.as_object_mut()?.insert("task".to_owned(), self.name.as_str().into());
        serde_json::from_value(asked).ok()
    }

    /// Those of every attempt, in order. A later attempt may use a name again.
    pub fn children(&self) -> Vec<Self> {
        let called = self.effects().into_iter().flat_map(|effect| self.children_of(effect));
        self.in_rounds().chain(called).collect()
    }

    fn in_rounds(&self) -> impl Iterator<Item = Self> {
        self.past.rounds.iter().flat_map(|round| self.in_round(round))
    }

    pub fn in_round(&self, round: &PastRound) -> impl Iterator<Item = Self> {
        let run = self.run;
        run.history.in_round(round).map(move |past| {
            let own_name = run.history.name(past);
            Self { run, past, name: round.name(&self.name, &own_name), own_name }
        })
    }

    pub fn children_of(&self, effect: &PastEffect) -> impl Iterator<Item = Self> {
        let run = self.run;
        let children = scope_of(effect).into_iter().flat_map(move |scope| {
            run.history.instances(Some(scope)).filter(move |child| child.line > scope)
        });
        children.map(move |past| {
            let own_name = InstanceName::new(&past.started.task, past.started.index);
            Self { run, past, name: format!("{}/{own_name}", self.name), own_name }
        })
    }

    /// Its own and its agents', but not its children's.
    fn effects(&self) -> Vec<&'a PastEffect> {
        let attempts = self.past.attempts.iter().map(|attempt| attempt.line);
        let mut effects = Vec::new();
        let rechecks = self.past.isolation.iter().flat_map(|it| &it.rechecks).copied();
        for owner in std::iter::once(self.past.line).chain(attempts).chain(rechecks) {
            self.run.gather_effects(owner, &mut effects);
        }
        effects
    }
}

impl Run {
    /// Adds the effects of an attempt or an enclosing effect, each before those within it.
    pub(super) fn gather_effects<'a>(&'a self, owner: Line, effects: &mut Vec<&'a PastEffect>) {
        for effect in self.history.tapes(owner).flat_map(|(_, tape)| &tape.effects) {
            effects.push(effect);
            if let Some(scope) = scope_of(effect) {
                self.gather_effects(scope, effects);
            }
        }
    }
}
