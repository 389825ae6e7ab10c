//! The rounds of groups, sub-plans and loops. A group and a sub-plan have one.

use anyhow::{anyhow, ensure};

use super::{History, PastInstance};
use crate::journal::{Line, Round, RoundEnded, Stored};

#[derive(Debug, Clone)]
pub struct PastRound {
    /// The `scope` of its tasks.
    pub line: Line,
    /// In a loop.
    pub number: Option<usize>,
    /// With its line, if the loop did not end with it.
    pub ended: Option<(Line, RoundEnded)>,
}

impl PastRound {
    /// The name of one of its instances, after that of the `outer` one.
    pub fn name(&self, outer: &str, own: impl std::fmt::Display) -> String {
        let round = self.number.map(|number| format!("@{number}")).unwrap_or_default();
        format!("{outer}/{own}{round}")
    }
}

impl PastInstance {
    pub fn round_values(&self) -> impl Iterator<Item = &Stored> {
        self.rounds.iter().flat_map(|round| &round.ended).flat_map(|(_, ended)| ended.values())
    }

    /// Also the rules that tasks have passed in them.
    pub(super) fn drop_rounds(&mut self) {
        self.rounds.clear();
        self.isolation.iter_mut().for_each(|isolation| isolation.child_rules.clear());
    }
}

impl History {
    pub fn in_round(&self, round: &PastRound) -> impl Iterator<Item = &PastInstance> + use<'_> {
        // Scopes only grow on the way in, so no journal can make a walk go round.
        let scope = round.line;
        self.instances(Some(scope)).filter(move |it| it.rounds.iter().all(|it| it.line > scope))
    }

    /// Every instance that the plan's files name, with its name, and each before those within it.
    pub fn declared(&self) -> Vec<(String, &PastInstance)> {
        self.walk(|past| &past.rounds)
    }

    /// Those that a resume judges one by one. That leaves out a loop's earlier rounds, and takes
    /// an isolated group as a whole.
    pub fn judged_alone(&self) -> Vec<(String, &PastInstance)> {
        fn open_round(past: &PastInstance) -> &[PastRound] {
            past.rounds
                .last()
                .filter(|_| past.isolation.is_none())
                .map_or(&[], std::slice::from_ref)
        }
        let mut all = self.walk(open_round);
        all.retain(|(_, past)| open_round(past).is_empty());
        all
    }

    fn walk(&self, rounds: fn(&PastInstance) -> &[PastRound]) -> Vec<(String, &PastInstance)> {
        let mut all =
            Vec::from_iter(self.instances(None).map(|it| (self.name(it).to_string(), it)));
        let mut next = 0;
        while let Some((outer, past)) = all.get(next).cloned() {
            for round in rounds(past) {
                all.extend(self.in_round(round).map(|it| (round.name(&outer, self.name(it)), it)));
            }
            next += 1;
        }
        all
    }

    pub(super) fn take_round(&mut self, line: Line, round: Round) -> anyhow::Result<()> {
        let Round { attempt, number, goes_on } = round;
        let attempt = self.attempt_mut(attempt)?;
        attempt.has_round = true;
        let instance = attempt.started.instance;
        let (past, before) = (self.instance_mut(instance)?, number.unwrap_or(1).saturating_sub(1));
        let kept = before + usize::from(goes_on);
        ensure!(kept <= past.rounds.len(), "the round before it is missing");
        past.rounds.truncate(kept);
        if goes_on {
            past.rounds[before].ended = None;
            return Ok(());
        }
        if before == 0 {
            past.drop_rounds();
        }
        past.rounds.push(PastRound { line, number, ended: None });
        self.round_owners.insert(line, instance);
        Ok(())
    }

    pub(super) fn take_round_ended(&mut self, line: Line, ended: RoundEnded) -> anyhow::Result<()> {
        let scope = ended.round;
        let round = self.owner_mut(scope).and_then(|owner| owner.rounds.last_mut());
        let round = round.filter(|it| it.line == scope);
        round.ok_or_else(|| anyhow!("line {scope} begins no open round"))?.ended =
            Some((line, ended));
        Ok(())
    }

    /// Takes each group and loop around an outdated instance back to the round that holds it.
    pub(super) fn reopen_around(&mut self, mut scope: Option<Line>) {
        while let Some(line) = scope
            && let Some(owner) = self.owner_mut(line)
        {
            owner.holds_outdated = true;
            owner.rounds.retain(|round| round.line <= line);
            owner.rounds.last_mut().into_iter().for_each(|round| round.ended = None);
            scope = owner.started.scope.filter(|&outer| outer < line);
        }
    }

    fn owner_mut(&mut self, round: Line) -> Option<&mut PastInstance> {
        let owner = self.instances.get_mut(self.round_owners.get(&round)?)?;
        owner.rounds.iter().any(|it| it.line == round).then_some(owner)
    }
}
