//! From the journal's lines to the recording that a request carries.

use std::collections::HashMap;

use crate::capability::{RecordedEffect, RecordedTape, Recording};
use crate::history::{History, PastTape};
use crate::ids::{CallId, EffectId};
use crate::journal::Line;

/// What some calls have recorded.
#[derive(Default)]
pub struct Recorded {
    pub recording: Recording,
    /// The `began` line of each effect that has one.
    pub began: HashMap<EffectId, Line>,
}

impl Recorded {
    /// The calls of an attempt, or the baselines of an instance.
    pub fn of(history: &History, owner: Line) -> Self {
        let mut recorded = Self::default();
        history.tapes(owner).for_each(|(call, tape)| recorded.add(history, owner, call, tape));
        recorded
    }

    /// One call of a helper.
    pub fn of_helper(history: &History, call: &CallId) -> Option<Self> {
        let mut recorded = Self::default();
        recorded.add(history, 0, call, history.tape(0, call)?);
        Some(recorded)
    }

    fn add(&mut self, history: &History, owner: Line, call: &CallId, tape: &PastTape) {
        let mut effects = Vec::new();
        for (ordinal, past) in tape.effects.iter().enumerate() {
            let ended = past.ended.as_ref().map(|it| (it.result.clone(), it.notes.clone()));
            effects.push(RecordedEffect { asked: past.request.asked.clone(), ended });
            // What an effect encloses comes after it, so no journal can make this go round.
            if let Some(scope) = past.began.filter(|&scope| scope > owner) {
                self.began.insert(EffectId { call: call.clone(), ordinal }, scope);
                history.tapes(scope).for_each(|(call, tape)| self.add(history, scope, call, tape));
            }
        }
        let clock = tape.clock.iter().flat_map(|(_, readings)| readings).copied().collect();
        self.recording.tapes.push((call.clone(), RecordedTape { effects, clock }));
    }
}
