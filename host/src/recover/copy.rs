//! Copies a reused instance's whole record into this run, so that the other can be deleted.

use std::path::Path;

use serde_json::Value;

use super::reuse::Reused;
use crate::halt::Stop;
use crate::history::{PastAttempt, PastInstance, PastRound, PastTape};
use crate::ids::CallId;
use crate::journal::{
    AttemptEnded, AttemptStarted, Baseline, Effect, Entry, InstanceEnded, InstanceStarted, Line,
    Position, Record, Request, Round, RoundEnded, Stored,
};
use crate::report::Notes;
use crate::workspace;

pub struct Copier<'a> {
    pub record: &'a Record,
    pub from: &'a Reused,
    /// The instance's folder there, and here.
    pub moved: Option<(&'a Path, &'a Path)>,
}

impl Copier<'_> {
    /// The outputs and logs of its child tasks.
    pub fn files_of_children(&self) -> Result<(), Stop> {
        let Some((there, here)) = self.moved else { return Ok(()) };
        self.record.or_pause(self.record.workspace.copy_children(&self.from.path, there, here))
    }

    /// Gives the instance's new line. The caller records its ending, once its outputs are on disk.
    pub fn instance_without_ending(
        &self,
        past: &PastInstance,
        started: InstanceStarted,
    ) -> Result<Line, Stop> {
        started.inputs.iter().flatten().try_for_each(|(_, input)| self.keep(input))?;
        let feedback = past.started.feedback.clone();
        let started = InstanceStarted { keeps_rounds: false, feedback, ..started };
        let line = self.record.append(&Entry::Instance(started))?;
        self.tapes(past.line, line)?;
        // In their order, since an attempt in a new copy has baselines of its own.
        let mut baselines = past.baselines.iter().peekable();
        for (position, attempt) in past.attempts.iter().enumerate() {
            let next = past.attempts.get(position + 1).map_or(Line::MAX, |next| next.line);
            while let Some((_, baseline)) = baselines.next_if(|(line, _)| *line < next) {
                self.keep(&baseline.value)?;
                self.record
                    .append(&Entry::Baseline(Baseline { instance: line, ..baseline.clone() }))?;
            }
            self.attempt(attempt, line, if next == Line::MAX { &past.rounds } else { &[] })?;
        }
        Ok(line)
    }

    pub fn ending(&self, ending: &InstanceEnded, instance: Line) -> Result<InstanceEnded, Stop> {
        ending.output.iter().chain(&ending.parsed).try_for_each(|stored| self.keep(stored))?;
        // Without its patch, the instance is still as good as it was.
        if let Some(changes) = &ending.changes
            && let Some((path, Ok(patch))) = changes
                .patch_path
                .as_ref()
                .map(|it| (it, workspace::read_patch(&self.from.path, it)))
        {
            self.record.or_pause(self.record.workspace.keep(path, &patch))?;
        }
        Ok(InstanceEnded { instance, ..ending.clone() })
    }

    /// Points the paths in child tasks' entries at their copies.
    pub fn relocate(&self, notes: &mut Notes) {
        fn visit(value: &mut Value, (there, here): (&Path, &Path)) {
            match value {
                Value::String(text) => {
                    if let Ok(rest) = Path::new(text).strip_prefix(there) {
                        *text = here.join(rest).display().to_string();
                    }
                }
                Value::Array(items) => items.iter_mut().for_each(|item| visit(item, (there, here))),
                Value::Object(fields) => {
                    fields.values_mut().for_each(|field| visit(field, (there, here)))
                }
                _ => {}
            }
        }
        if let Some(moved) = self.moved {
            notes.children.iter_mut().for_each(|child| visit(child, moved));
        }
    }

    fn attempt(
        &self,
        past: &PastAttempt,
        instance: Line,
        rounds: &[PastRound],
    ) -> Result<(), Stop> {
        let line = self
            .record
            .append(&Entry::Attempt(AttemptStarted { instance, ..past.started.clone() }))?;
        // Each item of a bundle gets its own copy of the call that they shared.
        if let Some((owner, result)) = &past.bundled {
            if let Some(tape) =
                self.from.history.tape(*owner, &CallId::Bundle).filter(|_| *owner != past.line)
            {
                self.tape(tape, line, &CallId::Bundle)?;
            }
            self.keep(result)?;
            self.record
                .append(&Entry::Bundled { owner: line, results: vec![(line, result.clone())] })?;
        }
        rounds.iter().try_for_each(|round| self.round(round, line))?;
        self.tapes(past.line, line)?;
        let Some(mut ended) = past.ended.clone() else { return Ok(()) };
        ended
            .output
            .iter()
            .chain(&ended.log)
            .chain(&ended.next)
            .try_for_each(|stored| self.keep(stored))?;
        self.relocate(&mut ended.report.notes);
        self.record.append(&Entry::AttemptEnded(AttemptEnded { attempt: line, ..ended })).map(drop)
    }

    fn round(&self, past: &PastRound, attempt: Line) -> Result<(), Stop> {
        let begun = Round { attempt, number: past.number, goes_on: false };
        let round = self.record.append(&Entry::Round(begun))?;
        self.children(self.from.history.in_round(past), round)?;
        let Some((_, ended)) = &past.ended else { return Ok(()) };
        ended.values().try_for_each(|stored| self.keep(stored))?;
        self.record.append(&Entry::RoundEnded(RoundEnded { round, ..ended.clone() })).map(drop)
    }

    fn tapes(&self, old_owner: Line, owner: Line) -> Result<(), Stop> {
        self.from.history.tapes(old_owner).try_for_each(|(call, tape)| self.tape(tape, owner, call))
    }

    fn tape(&self, tape: &PastTape, owner: Line, call: &CallId) -> Result<(), Stop> {
        let at = |ordinal| Position { owner, call: call.clone(), ordinal };
        for (ordinal, readings) in &tape.clock {
            self.record.append(&Entry::Clock { at: at(*ordinal), readings: readings.clone() })?;
        }
        for (ordinal, past) in tape.effects.iter().enumerate() {
            let request = Request { at: at(ordinal), ..past.request.clone() };
            self.keep(&request.request)?;
            let began = past
                .began
                .map(|_| self.record.append(&Entry::Began(request.clone())))
                .transpose()?;
            if let Some((old_scope, scope)) = past.began.zip(began) {
                self.enclosed(old_scope, scope)?;
            }
            if let Some(ended) = &past.ended {
                ended.result.iter().try_for_each(|result| self.keep(result))?;
                self.record.append(&Entry::Effect(Effect { request, began, ..ended.clone() }))?;
            }
        }
        Ok(())
    }

    fn enclosed(&self, old_scope: Line, scope: Line) -> Result<(), Stop> {
        self.tapes(old_scope, scope)?;
        self.children(self.from.history.instances(Some(old_scope)), scope)
    }

    fn children<'p>(
        &self,
        children: impl Iterator<Item = &'p PastInstance>,
        scope: Line,
    ) -> Result<(), Stop> {
        for child in children {
            let line = self.instance_without_ending(
                child,
                InstanceStarted { scope: Some(scope), ..child.started.clone() },
            )?;
            if let Some(ending) = &child.ended {
                self.record.append(&Entry::InstanceEnded(self.ending(ending, line)?))?;
            }
        }
        Ok(())
    }

    fn keep(&self, stored: &Stored) -> Result<(), Stop> {
        self.record.or_pause(self.record.journal.blobs.copy_from(&self.from.history.blobs, stored))
    }
}
