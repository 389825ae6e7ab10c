//! The record of an instance's rounds. A group and a sub-plan have one.

use serde_json::Value;

use super::job::Job;
use super::state::Run;
use crate::attempt::Output;
use crate::backend::Usage;
use crate::halt::Stop;
use crate::history::PastRound;
use crate::journal::{Entry, Line, Round, RoundEnded, read_json};
use crate::json::into_text;
use crate::report::Notes;

#[derive(Default)]
pub struct Rounds {
    /// As the journal has them.
    pub list: Vec<PastRound>,
    /// The same in the run that is reused.
    pub reused: Vec<Line>,
    /// The latest attempt that has written a `round` line.
    pub attempt: Option<Line>,
    /// Whether the launch's history lacks what its tasks have done.
    pub has_run: bool,
}

impl Rounds {
    /// How many have ended without ending the loop.
    pub fn ended(&self) -> usize {
        self.list.iter().take_while(|round| round.ended.is_some()).count()
    }

    /// Has the next round be the first, so that all tasks run and pass their rules again.
    pub fn start_again(&mut self, job: &Job) {
        self.list.clear();
        self.reused.clear();
        let copy = job.copy.lock();
        copy.iter().flat_map(|it| &it.owner).for_each(|owner| owner.child_rules.lock().clear());
    }

    /// Goes on with the open round, or begins the next. Gives its scope.
    pub fn take_up(&mut self, run: &Run, attempt: Line, is_loop: bool) -> Result<Line, Stop> {
        let (number, open) = (is_loop.then_some(self.ended() + 1), self.list.get(self.ended()));
        let line =
            run.record.append(&Entry::Round(Round { attempt, number, goes_on: open.is_some() }))?;
        let scope = open.map_or(line, |open| open.line);
        self.list.extend((scope == line).then_some(PastRound { line, number, ended: None }));
        (self.attempt, self.has_run) = (Some(attempt), true);
        Ok(scope)
    }

    /// Ends the open round, so that a resume goes on after it.
    pub fn end(
        &mut self,
        run: &Run,
        output: &Output,
        report: Value,
        usage: Usage,
    ) -> Result<(), Stop> {
        let (record, open) = (&run.record, self.list.last_mut());
        let open = open.ok_or_else(|| Stop::bug("a round ends that has not begun"))?;
        let parsed = output.parsed.iter().flat_map(|json| read_json(json.as_bytes())).next();
        let ended = RoundEnded {
            round: open.line,
            output: record.store(output.text.as_str().into())?,
            parsed: parsed.map(|parsed| record.store(parsed)).transpose()?,
            report: record.store(report)?,
            usage,
        };
        open.ended = Some((record.append(&Entry::RoundEnded(ended.clone()))?, ended));
        record.flush()
    }

    /// What the report says of those that have ended after `line`.
    pub fn notes_since(&self, run: &Run, line: Line) -> Result<Notes, Stop> {
        let mut notes = Notes::default();
        for (_, ended) in self.list.iter().flat_map(|it| &it.ended).filter(|(at, _)| *at > line) {
            notes.children.push(run.record.load(&run.record.journal.blobs, &ended.report)?);
            notes.usage += ended.usage;
        }
        Ok(notes)
    }

    /// The value of the last that has ended.
    pub fn previous(&self, run: &Run) -> Result<Option<Output>, Stop> {
        let Some((_, ended)) = self.list.iter().rev().find_map(|round| round.ended.as_ref()) else {
            return Ok(None);
        };
        let load = |stored| run.record.load(&run.record.journal.blobs, stored);
        let parsed = ended.parsed.as_ref().map(load).transpose()?.map(|it| it.to_string());
        Ok(Some(Output { text: into_text(load(&ended.output)?), parsed }))
    }
}
