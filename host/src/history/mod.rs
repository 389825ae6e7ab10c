//! A journal, read back: the state that its lines add up to.

mod footprint;
mod load;
mod loss;
mod rounds;
pub mod runs;
mod take;
mod totals;

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::path::PathBuf;

use indexmap::IndexMap;
use jiff::Timestamp;

pub use load::{last_entry, opening};
pub use loss::Loss;
pub use rounds::PastRound;
pub use totals::Totals;

use crate::backend::Usage;
use crate::digest::Digest;
use crate::ids::{CallId, InstanceName};
use crate::journal::Dispatched;
use crate::journal::{
    AttemptEnded, AttemptStarted, Baseline, Blobs, Changes, Effect, End, InstanceEnded,
    InstanceStarted, Landing, Line, Request, Started, Stored, TaskEnded,
};
use crate::report::{ModeDecision, PlanStatus, ReportingError, Status};

#[derive(Debug)]
pub struct History {
    pub blobs: Blobs,
    pub end: End,
    /// What the workspace no longer holds.
    pub losses: Vec<Loss>,
    /// The part of `spent` whose lines lie past `end`.
    pub spent_past_end: Usage,
    pub first_started_at: Timestamp,
    /// The latest `run` or `resume`.
    pub started: Started,
    /// How that one ended, unless it is still running or was killed.
    pub ended: Option<(Timestamp, PlanStatus, Option<String>)>,
    pub pause_message: Option<String>,
    /// What its audit found.
    pub reporting_errors: Vec<ReportingError>,
    /// The values of the plan's `outputs`.
    pub outputs: Option<Stored>,
    /// By every model call, superseded ones included.
    pub spent: Usage,
    pub gates: HashMap<String, ModeDecision>,
    /// The `started` line of the latest launch.
    pub launch: Line,
    /// When each launch began, and the latest time that it recorded.
    pub launches: Vec<(Timestamp, Timestamp)>,
    /// How many instances each fan-out of the top plan had when it last began.
    pub fan_outs: HashMap<String, usize>,
    /// The latest `files` line, and the launch that wrote it.
    pub file_digests: Option<(Line, Stored)>,
    /// Those that have begun, and have no recorded end.
    pub open_landings: IndexMap<Line, Landing>,
    /// The instances whose changes have landed, in order.
    pub landed: Vec<Line>,
    /// Those that have not been collected, by their ids.
    pub dispatches: IndexMap<Digest, Dispatched>,
    /// Names its objects in the store, if it has used workers.
    pub stored_as: Option<Digest>,
    ended_in_launch: HashSet<String>,
    instances: HashMap<Line, PastInstance>,
    /// The instance that counts for each key, within each scope.
    current: HashMap<Option<Line>, IndexMap<String, Line>>,
    tasks: HashMap<(Option<Line>, String), TaskEnded>,
    /// Each attempt's instance, and its position there.
    attempts: HashMap<Line, (Line, usize)>,
    /// The instance that has each round now.
    round_owners: HashMap<Line, Line>,
    tapes: HashMap<Line, IndexMap<CallId, PastTape>>,
    /// The instances that recorded a baseline, by their lineage.
    baselines: HashMap<String, Vec<Line>>,
    /// By the digest of their request, until an effect records the answer.
    questions: IndexMap<Digest, Request>,
    answers: HashMap<Digest, String>,
}

#[derive(Debug)]
pub struct PastInstance {
    pub line: Line,
    pub started: InstanceStarted,
    /// Each with its line.
    pub baselines: Vec<(Line, Baseline)>,
    pub attempts: Vec<PastAttempt>,
    pub ended: Option<InstanceEnded>,
    /// The line of that ending.
    pub ended_on: Line,
    /// Why it must run again.
    pub outdated: Option<String>,
    /// Whether an instance within it must.
    pub holds_outdated: bool,
    /// If it is a group, a sub-plan or a loop.
    pub rounds: Vec<PastRound>,
    /// If it is isolated.
    pub isolation: Option<Box<PastIsolation>>,
}

#[derive(Debug, Default)]
pub struct PastIsolation {
    /// The `copied` line of its latest copy, and that copy's owner.
    pub copy: Option<(Line, Digest)>,
    /// Its latest changes, or else those that an earlier try at it left.
    pub changes: Option<Changes>,
    pub child_rules: Vec<Stored>,
    /// The `recheck` lines.
    pub rechecks: Vec<Line>,
}

#[derive(Debug)]
pub struct PastAttempt {
    pub line: Line,
    pub started: AttemptStarted,
    /// The attempt that owns the bundle's call, and this attempt's part of the answer.
    pub bundled: Option<(Line, Stored)>,
    pub changes: Option<Box<Changes>>,
    /// Whether it has written a `round` line.
    pub has_round: bool,
    pub ended: Option<AttemptEnded>,
}

/// The effects of one plugin call, by ordinal.
#[derive(Debug, Default, Clone)]
pub struct PastTape {
    pub effects: Vec<PastEffect>,
    /// Each with the ordinal of the effect that followed them.
    pub clock: Vec<(usize, Vec<(u64, u64)>)>,
}

#[derive(Debug, Clone)]
pub struct PastEffect {
    pub request: Request,
    /// Its `began` line, if it is of a kind that has one.
    pub began: Option<Line>,
    pub ended: Option<Effect>,
}

impl PastInstance {
    pub fn finished_attempts(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&PastAttempt, &AttemptEnded)> {
        self.attempts.iter().filter_map(|attempt| Some((attempt, attempt.ended.as_ref()?)))
    }

    /// The latest output that was not empty, with its attempt.
    pub fn last_output(&self) -> Option<(&Stored, &PastAttempt, &AttemptEnded)> {
        self.finished_attempts().rev().find_map(|(past, ended)| Some((ended.text()?, past, ended)))
    }

    /// The recorded values that it goes on from, or passes on.
    pub fn results(&self) -> impl Iterator<Item = &Stored> {
        let bundled = self.attempts.iter().flat_map(|attempt| &attempt.bundled);
        let attempts =
            self.finished_attempts().flat_map(|(_, it)| it.output.iter().chain(&it.next));
        let ending = self.ended.iter().flat_map(|ended| ended.output.iter().chain(&ended.parsed));
        let unfinished =
            bundled.map(|(_, result)| result).chain(attempts).chain(self.round_values());
        unfinished.filter(|_| !self.is_completed()).chain(ending)
    }

    /// The `copied` line of its latest copy, and that copy's owner.
    pub fn copy(&self) -> Option<(Line, Digest)> {
        self.isolation.as_ref()?.copy
    }

    /// The changes that it goes on from if it begins afresh.
    pub fn kept_changes(&self) -> Option<&Changes> {
        let is_over = self.ended.as_ref().is_some_and(|ended| !ended.status.is_failure());
        let changes = self.isolation.as_ref()?.changes.as_ref()?;
        (!is_over && self.outdated.is_none() && !changes.summary.is_empty()).then_some(changes)
    }

    pub fn is_ruled_out(&self) -> bool {
        self.ended.as_ref().is_some_and(InstanceEnded::is_ruled_out)
    }

    pub fn is_completed(&self) -> bool {
        self.ended.as_ref().is_some_and(|ended| ended.status == Status::Completed)
    }
}

impl History {
    pub fn instance(&self, scope: Option<Line>, key: &str) -> Option<&PastInstance> {
        self.instance_at(*self.current.get(&scope)?.get(key)?)
    }

    pub fn instance_at(&self, line: Line) -> Option<&PastInstance> {
        self.instances.get(&line)
    }

    /// Those of the top plan, also where a later one has taken its place. They are in no order.
    pub fn every_top_instance(&self) -> impl Iterator<Item = &PastInstance> {
        self.instances.values().filter(|past| past.started.scope.is_none())
    }

    /// The instances of the plan itself, of one round or of one `tasks.run` call.
    pub fn instances(&self, scope: Option<Line>) -> impl Iterator<Item = &PastInstance> {
        self.current
            .get(&scope)
            .into_iter()
            .flat_map(IndexMap::values)
            .filter_map(|&line| self.instance_at(line))
    }

    pub fn task(&self, scope: Option<Line>, id: &str) -> Option<&TaskEnded> {
        self.tasks.get(&(scope, id.to_owned()))
    }

    /// Whether the latest launch recorded an end for this task of the top plan.
    pub fn has_ended_in_launch(&self, id: &str) -> bool {
        self.ended_in_launch.contains(id)
    }

    /// A task of the top plan, if it completed.
    pub fn completed_task(&self, id: &str) -> Option<&TaskEnded> {
        self.task(None, id).filter(|task| task.status == Status::Completed)
    }

    pub fn tape(&self, owner: Line, call: &CallId) -> Option<&PastTape> {
        self.tapes.get(&owner)?.get(call)
    }

    /// The calls of an attempt or an enclosing effect, in the order that they were made.
    pub fn tapes(&self, owner: Line) -> impl Iterator<Item = (&CallId, &PastTape)> {
        self.tapes.get(&owner).into_iter().flatten()
    }

    /// Every effect that has ended, in no order.
    pub fn all_effects(&self) -> impl Iterator<Item = &Effect> {
        let tapes = self.tapes.values().flat_map(IndexMap::values);
        tapes.flat_map(|tape| &tape.effects).flat_map(|effect| &effect.ended)
    }

    /// The latest baseline of a rule among these `lines`, and the instance that it served.
    pub fn baseline(
        &self,
        lineage: &str,
        rule: &(String, usize),
        lines: Range<Line>,
    ) -> Option<(&PastInstance, &Baseline)> {
        let mut instances =
            self.baselines.get(lineage)?.iter().rev().filter_map(|&line| self.instance_at(line));
        instances.find_map(|past| {
            let is_meant =
                |(line, it): &&(Line, Baseline)| it.rule == *rule && lines.contains(line);
            Some((past, &past.baselines.iter().rfind(is_meant)?.1))
        })
    }

    pub fn open_questions(&self) -> impl Iterator<Item = &Request> {
        self.questions.values()
    }

    /// What `--answer` said to the question with this request, if no effect has taken it yet.
    pub fn answer(&self, request: Digest) -> Option<&str> {
        self.answers.get(&request).map(String::as_str)
    }

    /// By where it last stood in its list.
    pub fn name(&self, past: &PastInstance) -> InstanceName {
        let InstanceStarted { scope, task, index, .. } = &past.started;
        let lines = self.task(*scope, task).map_or(&[][..], |task| &task.instances);
        let has_stayed = index.is_some_and(|index| lines.get(index) == Some(&Some(past.line)));
        let moved_to =
            || lines.iter().position(|&line| line == Some(past.line)).filter(|_| index.is_some());
        let index = if has_stayed { *index } else { moved_to().or(*index) };
        InstanceName::new(task, index)
    }

    /// The output files that the top plan's instances have ever had, with their tasks.
    pub fn output_files(&self) -> impl Iterator<Item = (&str, &[PathBuf; 2])> {
        let top = self.instances.values().filter(|past| past.started.scope.is_none());
        top.filter_map(|past| {
            Some((past.started.task.as_str(), past.ended.as_ref()?.files.as_ref()?))
        })
    }
}
