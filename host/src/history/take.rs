//! What each line of the journal adds to the state.

use anyhow::{anyhow, ensure};
use jiff::Timestamp;

use super::{History, PastAttempt, PastEffect, PastInstance, PastIsolation, PastTape};
use crate::ids;
use crate::journal::{
    Answered, AttemptStarted, ChildRule, Effect, Entry, InstanceEnded, InstanceStarted, Kind, Line,
    Member, Position,
};

impl History {
    /// Adds a line to the state.
    pub(super) fn take(&mut self, line: Line, entry: Entry) -> anyhow::Result<()> {
        if let Some(((_, latest), at)) = self.launches.last_mut().zip(time_of(&entry)) {
            *latest = at.max(*latest);
        }
        match entry {
            Entry::Started(started) => {
                self.launches.push((started.at, started.at));
                self.ended_in_launch.clear();
                self.pause_message = None;
                (self.reporting_errors, self.outputs) = (Vec::new(), None);
                (self.launch, self.started, self.ended) = (line, *started, None);
            }
            Entry::FanOut { task, instances } => _ = self.fan_outs.insert(task, instances),
            Entry::Gate { task, decision } => _ = self.gates.insert(task, decision),
            Entry::Instance(started) => self.take_instance(line, started),
            Entry::Abandoned { instance } => self.abandon(instance),
            Entry::Outdated { instance, why } => {
                let past = self.instance_mut(instance)?;
                past.outdated = Some(why);
                let scope = past.started.scope;
                self.reopen_around(scope);
            }
            Entry::Round(round) => self.take_round(line, round)?,
            Entry::RoundEnded(ended) => self.take_round_ended(line, ended)?,
            Entry::Files { digests } => self.file_digests = Some((self.launch, digests)),
            Entry::Baseline(baseline) => {
                self.baselines.entry(baseline.lineage.clone()).or_default().push(baseline.instance);
                self.instance_mut(baseline.instance)?.baselines.push((line, baseline));
            }
            Entry::Attempt(started) => {
                let instance = started.instance;
                let attempts = &mut self.instance_mut(instance)?.attempts;
                attempts.push(PastAttempt {
                    line,
                    started,
                    bundled: None,
                    changes: None,
                    has_round: false,
                    ended: None,
                });
                let position = attempts.len() - 1;
                self.attempts.insert(line, (instance, position));
            }
            Entry::Began(request) => {
                if request.kind == Kind::Question {
                    self.questions.shift_remove(&request.digest);
                    self.questions.insert(request.digest, request.clone());
                }
                self.tape_from(&request.at)?.effects.push(PastEffect {
                    request,
                    began: Some(line),
                    ended: None,
                });
            }
            Entry::Answered(given) => self.take_answer(given),
            Entry::Effect(effect) => self.take_effect(effect)?,
            Entry::Spent { usage } => self.spent += usage,
            Entry::Clock { at, readings } => self.tape_mut(&at).clock.push((at.ordinal, readings)),
            Entry::Superseded(at) => {
                self.tape_from(&at)?.clock.retain(|&(ordinal, _)| ordinal <= at.ordinal)
            }
            Entry::Bundled { owner, results } => {
                for (attempt, result) in results {
                    self.attempt_mut(attempt)?.bundled = Some((owner, result));
                }
            }
            Entry::Copied { instance, copy } => {
                // A first copy gets the changes that go with the rounds which it took over.
                let past = self.instance_mut(instance)?;
                if !past.attempts.is_empty() {
                    past.drop_rounds();
                }
                self.isolation_mut(instance)?.copy = Some((line, copy));
            }
            Entry::Changed { attempt, changes } => {
                let past = self.attempt_mut(attempt)?;
                let instance = past.started.instance;
                past.changes = Some(changes.clone());
                self.isolation_mut(instance)?.changes = Some(*changes);
            }
            Entry::ChildRule(ChildRule { instance, rule }) => {
                self.isolation_mut(instance)?.child_rules.push(rule)
            }
            Entry::Dispatched(dispatched) => {
                self.stored_as = Some(dispatched.run);
                self.dispatches.insert(dispatched.id, *dispatched);
            }
            Entry::Collected { dispatch } => _ = self.dispatches.swap_remove(&dispatch),
            Entry::Recheck { instance } => self.isolation_mut(instance)?.rechecks.push(line),
            Entry::Landing(landing) => _ = self.open_landings.insert(line, *landing),
            Entry::Landed { landing } => self.take_landed(line, landing)?,
            Entry::NotLanded { landing } => _ = self.open_landings.shift_remove(&landing),
            Entry::AttemptEnded(ended) => _ = self.attempt_mut(ended.attempt)?.ended.insert(ended),
            Entry::InstanceEnded(ended) => {
                let past = self.instance_mut(ended.instance)?;
                (past.ended, past.ended_on, past.holds_outdated) = (Some(ended), line, false);
            }
            Entry::TaskEnded(ended) => {
                self.ended_in_launch.extend(ended.scope.is_none().then(|| ended.task.clone()));
                self.tasks.insert((ended.scope, ended.task.clone()), ended);
            }
            Entry::Ended { at, status, reason, message, reporting_errors, outputs } => {
                self.pause_message = message;
                self.ended = Some((at, status, reason));
                (self.reporting_errors, self.outputs) = (reporting_errors, outputs);
            }
        }
        Ok(())
    }

    /// Takes in a line that a resume is about to write.
    pub fn amend(&mut self, entry: Entry) -> anyhow::Result<()> {
        match entry {
            // It was counted when the lines that it stands for were read.
            Entry::Spent { .. } => Ok(()),
            entry => self.take(self.end.lines + 1, entry),
        }
    }

    fn take_instance(&mut self, line: Line, started: InstanceStarted) {
        let replaced = self.instance(started.scope, &started.key);
        let heir_of = replaced.filter(|_| started.keeps_rounds);
        let rounds = heir_of.map(|it| it.rounds.clone()).unwrap_or_default();
        let isolation = replaced.and_then(PastInstance::kept_changes).map(|changes| {
            let rules =
                heir_of.and_then(|it| it.isolation.as_ref()).map(|it| it.child_rules.clone());
            let (changes, child_rules) = (Some(changes.clone()), rules.unwrap_or_default());
            PastIsolation { changes, child_rules, ..PastIsolation::default() }.into()
        });
        self.round_owners.extend(rounds.iter().map(|round| (round.line, line)));
        self.current.entry(started.scope).or_default().insert(started.key.clone(), line);
        let past = PastInstance {
            line,
            started,
            baselines: Vec::new(),
            attempts: Vec::new(),
            ended: None,
            ended_on: 0,
            outdated: None,
            holds_outdated: false,
            rounds,
            isolation,
        };
        self.instances.insert(line, past);
    }

    /// Makes an instance of the top plan begin afresh, with new baselines.
    fn abandon(&mut self, instance: Line) {
        self.leave_out(instance);
        if let Some(past) = self.instances.get(&instance) {
            self.baselines.retain(|lineage, _| ids::top_key(lineage) != past.started.key);
        }
    }

    /// Makes it as if an instance of the top plan had never begun.
    pub(super) fn leave_out(&mut self, instance: Line) {
        if let Some(PastInstance { started, .. }) = self.instances.get(&instance) {
            self.current.entry(None).or_default().shift_remove(&started.key);
            self.tasks.remove(&(None, started.task.clone()));
            self.ended_in_launch.remove(&started.task);
        }
    }

    /// Its members have completed, whether or not their own last lines follow.
    fn take_landed(&mut self, line: Line, landing: Line) -> anyhow::Result<()> {
        let landing = self
            .open_landings
            .shift_remove(&landing)
            .ok_or_else(|| anyhow!("line {landing} begins no landing"))?;
        for Member { attempt, ending, rules } in landing.members {
            self.landed.push(ending.instance);
            let lines =
                rules.into_iter().map(Entry::ChildRule).chain(attempt.map(Entry::AttemptEnded));
            lines
                .chain([Entry::InstanceEnded(ending)])
                .try_for_each(|entry| self.take(line, entry))?;
        }
        Ok(())
    }

    fn isolation_mut(&mut self, instance: Line) -> anyhow::Result<&mut PastIsolation> {
        Ok(self.instance_mut(instance)?.isolation.get_or_insert_default())
    }

    fn take_answer(&mut self, given: Answered) {
        self.answers.insert(given.request, given.answer);
    }

    fn take_effect(&mut self, effect: Effect) -> anyhow::Result<()> {
        if effect.request.kind == Kind::Question {
            self.questions.shift_remove(&effect.request.digest);
            self.answers.remove(&effect.request.digest);
        }
        let request = effect.request.clone();
        self.tape_from(&request.at)?.effects.push(PastEffect {
            request,
            began: effect.began,
            ended: Some(effect),
        });
        Ok(())
    }

    fn tape_mut(&mut self, at: &Position) -> &mut PastTape {
        let calls = self.tapes.entry(at.owner).or_default();
        // An attempt's calls follow one another, so a new line for one voids those after it.
        if let Some(position) = calls.get_index_of(&at.call).filter(|_| at.owner != 0) {
            calls.truncate(position + 1);
        }
        calls.entry(at.call.clone()).or_default()
    }

    /// The tape of `at`, cut so that its next effect has that position.
    fn tape_from(&mut self, at: &Position) -> anyhow::Result<&mut PastTape> {
        let tape = self.tape_mut(at);
        ensure!(at.ordinal <= tape.effects.len(), "the effect before it is missing");
        tape.effects.truncate(at.ordinal);
        Ok(tape)
    }

    pub(super) fn instance_mut(&mut self, line: Line) -> anyhow::Result<&mut PastInstance> {
        self.instances.get_mut(&line).ok_or_else(|| anyhow!("line {line} begins no instance"))
    }

    pub(super) fn attempt_mut(&mut self, line: Line) -> anyhow::Result<&mut PastAttempt> {
        let &(instance, position) =
            self.attempts.get(&line).ok_or_else(|| anyhow!("line {line} begins no attempt"))?;
        Ok(&mut self.instance_mut(instance)?.attempts[position])
    }
}

pub(super) fn time_of(entry: &Entry) -> Option<Timestamp> {
    match entry {
        Entry::Instance(InstanceStarted { at, .. })
        | Entry::Attempt(AttemptStarted { at, .. })
        | Entry::InstanceEnded(InstanceEnded { at, .. })
        | Entry::Ended { at, .. } => Some(*at),
        _ => None,
    }
}
