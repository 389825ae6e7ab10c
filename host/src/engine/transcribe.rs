//! Copies a reused instance's whole record into this run, so that the other can be deleted.

use std::path::Path;

use serde_json::Value;

use super::reuse::Donor;
use crate::capability::Services;
use crate::halt::Stop;
use crate::workspace::history::{PastAttempt, PastInstance, PastTape};
use crate::workspace::journal::{
    AttemptEnded, AttemptStarted, Baseline, Effect, Entry, InstanceEnded, InstanceStarted, Line,
    Position, Request, Stored,
};
use crate::workspace::report::Notes;

pub struct Transcriber<'a> {
    pub services: &'a Services,
    pub donor: &'a Donor,
    /// The instance's folder there, and here.
    pub moved: Option<(&'a Path, &'a Path)>,
}

impl Transcriber<'_> {
    /// Gives the instance's new line. The caller records its ending, once its outputs are on disk.
    pub fn instance_without_ending(
        &self,
        past: &PastInstance,
        started: InstanceStarted,
    ) -> Result<Line, Stop> {
        if let Some((there, here)) = self.moved.filter(|_| started.scope.is_none()) {
            self.services.stored(self.services.workspace.copy_children(
                &self.donor.path,
                there,
                here,
            ))?;
        }
        started.inputs.iter().flatten().try_for_each(|(_, input)| self.keep(input))?;
        let line = self.services.record(&Entry::Instance(started))?;
        self.tapes(past.line, line)?;
        for baseline in &past.baselines {
            self.keep(&baseline.value)?;
            self.services
                .record(&Entry::Baseline(Baseline { instance: line, ..baseline.clone() }))?;
        }
        past.attempts.iter().try_for_each(|attempt| self.attempt(attempt, line)).map(|()| line)
    }

    pub fn ending(&self, ending: &InstanceEnded, instance: Line) -> Result<InstanceEnded, Stop> {
        ending.output.iter().chain(&ending.parsed).try_for_each(|stored| self.keep(stored))?;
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

    fn attempt(&self, past: &PastAttempt, instance: Line) -> Result<(), Stop> {
        let line = self
            .services
            .record(&Entry::Attempt(AttemptStarted { instance, ..past.started.clone() }))?;
        // Each item of a bundle gets its own copy of the call that they shared.
        if let Some((owner, result)) = &past.bundled {
            if let Some(tape) =
                self.donor.history.tape(*owner, "bundle").filter(|_| *owner != past.line)
            {
                self.tape(tape, line, "bundle")?;
            }
            self.keep(result)?;
            self.services
                .record(&Entry::Bundled { owner: line, results: vec![(line, result.clone())] })?;
        }
        self.tapes(past.line, line)?;
        let Some(mut ended) = past.ended.clone() else { return Ok(()) };
        ended
            .output
            .iter()
            .chain(&ended.log)
            .chain(&ended.next)
            .try_for_each(|stored| self.keep(stored))?;
        self.relocate(&mut ended.report.notes);
        self.services
            .record(&Entry::AttemptEnded(AttemptEnded { attempt: line, ..ended }))
            .map(drop)
    }

    fn tapes(&self, old_owner: Line, owner: Line) -> Result<(), Stop> {
        self.donor
            .history
            .tapes(old_owner)
            .try_for_each(|(call, tape)| self.tape(tape, owner, call))
    }

    fn tape(&self, tape: &PastTape, owner: Line, call: &str) -> Result<(), Stop> {
        let at = |ordinal| Position { owner, call: call.to_owned(), ordinal };
        for (ordinal, readings) in &tape.clock {
            self.services.record(&Entry::Clock { at: at(*ordinal), readings: readings.clone() })?;
        }
        for (ordinal, past) in tape.effects.iter().enumerate() {
            let request = Request { at: at(ordinal), ..past.request.clone() };
            self.keep(&request.request)?;
            let began = past
                .began
                .map(|_| self.services.record(&Entry::Began(request.clone())))
                .transpose()?;
            if let Some((old_scope, scope)) = past.began.zip(began) {
                self.enclosed(old_scope, scope)?;
            }
            if let Some(ended) = &past.ended {
                ended.result.iter().try_for_each(|result| self.keep(result))?;
                self.services.record(&Entry::Effect(Effect { request, began, ..ended.clone() }))?;
            }
        }
        Ok(())
    }

    fn enclosed(&self, old_scope: Line, scope: Line) -> Result<(), Stop> {
        self.tapes(old_scope, scope)?;
        for child in self.donor.history.instances(Some(old_scope)) {
            let line = self.instance_without_ending(
                child,
                InstanceStarted { scope: Some(scope), ..child.started.clone() },
            )?;
            if let Some(ending) = &child.ended {
                self.services.record(&Entry::InstanceEnded(self.ending(ending, line)?))?;
            }
        }
        Ok(())
    }

    fn keep(&self, stored: &Stored) -> Result<(), Stop> {
        self.services
            .stored(self.services.journal.blobs.copy_from(&self.donor.history.blobs, stored))
    }
}
