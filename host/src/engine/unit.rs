//! What one job slot runs: an instance, or a bundle of them.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::{Value, json};

use super::attempt::Produced;
use super::cast::Cast;
use super::children::Bridge;
use super::expand::Expansion;
use super::instance::{Ended, Instance};
use super::stage::Stage;
use crate::capability::{Fault, to_value};
use crate::halt::Stop;
use crate::jobs::{Seat, Slot};
use crate::plan::{Task, TaskIndex};
use crate::workspace::journal::Entry;
use crate::workspace::journal::read_json;

pub struct Unit {
    pub stage: Arc<Stage>,
    pub task: TaskIndex,
    pub seat: Arc<Seat>,
    pub bridge: Arc<Bridge>,
}

impl Unit {
    pub fn new(stage: &Arc<Stage>, task: TaskIndex, slot: Slot, is_inline: bool) -> Self {
        let bridge = Bridge::new(stage, is_inline.then_some(task));
        Self { stage: Arc::clone(stage), task, seat: stage.seat(task, slot), bridge }
    }

    pub fn task(&self) -> &Task {
        &self.stage.plan.tasks[self.task]
    }

    pub fn cast(&self) -> &Cast {
        &self.stage.casts[self.task]
    }

    /// Runs the `number`th unit of `expansion`, and gives each instance's position and ending.
    pub async fn run(&self, expansion: &Expansion, number: usize) -> Vec<(usize, Ended)> {
        let alone = [number];
        let (key, members) = expansion
            .bundles
            .get(number)
            .map_or((None, &alone[..]), |(key, members)| (Some(key), members));
        let mut instances: Vec<_> =
            members.iter().map(|&position| Instance::new(self, expansion, position)).collect();
        let result = match key.filter(|_| self.cast().skill.plugin.component.runs_bundles()) {
            Some(key) => Box::pin(self.run_together(key, &mut instances)).await,
            None => self.run_in_order(&mut instances).await,
        };
        members
            .iter()
            .copied()
            .zip(instances.into_iter().map(|instance| instance.into_ended(result.clone().err())))
            .collect()
    }

    async fn run_in_order(&self, instances: &mut [Instance<'_>]) -> Result<(), Stop> {
        for (position, instance) in instances.iter_mut().enumerate() {
            if position > 0
                && (self.stage.abort.is_cancelled() || self.stage.services().halt.cause().is_some())
            {
                break;
            }
            instance.open().await?;
            while !instance.has_ended() && instance.wait_for_turn().await? {
                let produced = match instance.begin_attempt().await? {
                    Some(known) => known,
                    None => instance.call_skill().await?,
                };
                instance.judge(produced).await?;
            }
        }
        Ok(())
    }

    /// One call for all items, then another for those that must run again, and so on.
    async fn run_together(&self, key: &str, instances: &mut [Instance<'_>]) -> Result<(), Stop> {
        for instance in instances.iter_mut() {
            instance.open().await?;
        }
        // A policy may have moved some items to another tier, and one call has one tier.
        while let Some(tier) = instances
            .iter()
            .find(|instance| !instance.has_ended())
            .map(|instance| instance.tier().to_owned())
        {
            let mut round = Vec::new();
            for instance in instances
                .iter_mut()
                .filter(|instance| !instance.has_ended() && instance.tier() == tier)
            {
                if !instance.wait_for_turn().await? {
                    continue;
                }
                match instance.begin_attempt().await? {
                    Some(known) => instance.judge(known).await?,
                    None => round.push(instance),
                }
            }
            let results = self.call_bundle(key, &mut round).await?;
            for (instance, produced) in round.into_iter().zip(results) {
                self.seat.restart_clock();
                instance.judge(produced).await?;
            }
        }
        Ok(())
    }

    /// The call belongs to the first item's attempt. Each item's part of the answer is journalled,
    /// so that a resume need not ask again for those that were not yet judged.
    async fn call_bundle(
        &self,
        key: &str,
        round: &mut [&mut Instance<'_>],
    ) -> Result<Vec<Produced>, Stop> {
        let (services, skill) = (self.stage.services(), &self.cast().skill);
        let attempts: Vec<_> =
            round.iter().filter_map(|instance| instance.attempt()).cloned().collect();
        let Some(first) = round.first_mut() else { return Ok(Vec::new()) };
        let items = attempts.iter().map(|attempt| {
            let inputs: Value = read_json(attempt.inputs.as_bytes()).unwrap_or_default();
            json!({ "task_id": attempt.identity.task_id, "attempt": attempt.number, "inputs": inputs, "feedback": attempt.feedback }).to_string()
        });
        let items: Vec<_> = items.collect();
        self.seat.restart_clock();
        let call = first.call(skill, "bundle".to_owned())?;
        let results = skill.plugin.component.run_bundle(&call, key, &items).await;
        first.keep_notes(&call);

        let miscounted = |given| format!("gave {given} outcomes for a bundle of {}", items.len());
        let results = match results {
            Ok(results) if results.len() == items.len() => results,
            Ok(results) => {
                vec![
                    Err(crate::capability::Fatal::Crash(miscounted(results.len())).into());
                    items.len()
                ]
            }
            Err(fatal) => vec![Err(Fault::from(fatal)); items.len()],
        };
        let produced = results
            .into_iter()
            .zip(round)
            .map(|(result, instance)| {
                let produced = Produced::from_call(&call, result);
                instance.keep_notes(&call);
                instance.ended.may_have_changed_things |=
                    call.attempt.trace.may_have_changed_things.load(Ordering::Relaxed);
                produced
            })
            .collect::<Result<Vec<_>, _>>()?;
        let stored = attempts
            .iter()
            .zip(&produced)
            .map(|(attempt, produced)| Ok((attempt.line, services.store(to_value(produced))?)));
        services.record(&Entry::Bundled {
            owner: call.attempt.line,
            results: stored.collect::<Result<_, Stop>>()?,
        })?;
        Ok(produced)
    }
}
