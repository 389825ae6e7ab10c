//! The walk through one instance's effects and children.

use super::{History, PastInstance, PastTape};
use crate::ids::CallId;
use crate::journal::Effect;

/// All that an instance did, its child tasks and agents included.
#[derive(Default)]
pub struct Footprint<'a> {
    /// In order, each with the instance's own call that it happened within. The tasks of a group
    /// count as its skill.
    pub effects: Vec<(&'a CallId, &'a Effect)>,
    pub children: Vec<&'a PastInstance>,
}

impl Footprint<'_> {
    pub fn may_have_changed_things(&self) -> bool {
        self.effects.iter().any(|(_, effect)| effect.request.kind.may_change_things())
    }
}

impl History {
    pub fn footprint<'a>(&'a self, past: &'a PastInstance) -> Footprint<'a> {
        let mut footprint = Footprint::default();
        self.trace_instance(past, None, &mut footprint);
        footprint
    }

    fn trace_instance<'a>(
        &'a self,
        past: &'a PastInstance,
        within: Option<&'a CallId>,
        footprint: &mut Footprint<'a>,
    ) {
        for child in past.rounds.iter().flat_map(|round| self.in_round(round)) {
            footprint.children.push(child);
            self.trace_instance(child, within.or(Some(&CallId::Skill)), footprint);
        }
        let mut tapes: Vec<_> = self.tapes(past.line).collect();
        for attempt in &past.attempts {
            let shared = attempt.bundled.iter().filter(|(owner, _)| *owner != attempt.line);
            tapes.extend(
                shared
                    .flat_map(|(owner, _)| self.tapes(*owner))
                    .filter(|(call, _)| **call == CallId::Bundle),
            );
            tapes.extend(self.tapes(attempt.line));
        }
        tapes
            .into_iter()
            .for_each(|(call, tape)| self.trace_tape(tape, within.unwrap_or(call), footprint));
    }

    fn trace_tape<'a>(
        &'a self,
        tape: &'a PastTape,
        within: &'a CallId,
        footprint: &mut Footprint<'a>,
    ) {
        for effect in &tape.effects {
            // What an effect encloses comes after it, so no journal can make this go round.
            if let Some(scope) = effect.began.filter(|&scope| scope > effect.request.at.owner) {
                self.tapes(scope).for_each(|(_, tape)| self.trace_tape(tape, within, footprint));
                for child in self.instances(Some(scope)).filter(|child| child.line > scope) {
                    footprint.children.push(child);
                    self.trace_instance(child, Some(within), footprint);
                }
            }
            footprint.effects.extend(effect.ended.as_ref().map(|ended| (within, ended)));
        }
    }
}
