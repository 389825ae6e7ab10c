//! A journal, read back: the state that its lines add up to.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use anyhow::{Context, anyhow, bail, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::JOURNAL;
use super::journal::{
    self, Answered, AttemptEnded, AttemptStarted, Baseline, Blobs, Effect, End, Entry,
    InstanceEnded, InstanceStarted, Kind, Line, Position, Request, Started, Stored, TaskEnded,
};
use super::report::{ModeDecision, PlanStatus, ReportingError, Status};
use crate::backend::Usage;
use crate::digest::Digest;

/// The length of `,"sum":"12345678"}` and a newline.
const CLOSING_BYTES: usize = 19;

#[derive(Debug)]
pub struct History {
    pub blobs: Blobs,
    pub end: End,
    pub first_started_at: Timestamp,
    /// The latest `run` or `resume`.
    pub started: Started,
    /// How that one ended, unless it is still running or was killed.
    pub ended: Option<(Timestamp, PlanStatus, Option<String>)>,
    /// What its audit found.
    pub reporting_errors: Vec<ReportingError>,
    /// By every model call, superseded ones included.
    pub spent: Usage,
    pub gates: HashMap<String, ModeDecision>,
    /// The `started` line of the latest session.
    pub session: Line,
    /// When each session began, and the latest time that it recorded.
    pub sessions: Vec<(Timestamp, Timestamp)>,
    /// How many instances each fan-out of the top plan had when it last began.
    pub fan_outs: HashMap<String, usize>,
    ended_in_session: HashSet<String>,
    instances: HashMap<Line, PastInstance>,
    /// The instance that counts for each key, within each scope.
    current: HashMap<Option<Line>, IndexMap<String, Line>>,
    tasks: HashMap<(Option<Line>, String), TaskEnded>,
    /// Each attempt's instance, and its position there.
    attempts: HashMap<Line, (Line, usize)>,
    tapes: HashMap<Line, IndexMap<String, PastTape>>,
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
    pub baselines: Vec<Baseline>,
    pub attempts: Vec<PastAttempt>,
    pub ended: Option<InstanceEnded>,
}

#[derive(Debug)]
pub struct PastAttempt {
    pub line: Line,
    pub started: AttemptStarted,
    /// The attempt that owns the bundle's call, and this attempt's part of the answer.
    pub bundled: Option<(Line, Stored)>,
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

/// All that an instance did, its child tasks and agents included.
#[derive(Default)]
pub struct Footprint<'a> {
    /// In order, each with the name of the instance's own call that it happened within.
    pub effects: Vec<(&'a str, &'a Effect)>,
    pub children: Vec<&'a PastInstance>,
}

impl PastInstance {
    pub fn finished_attempts(
        &self,
    ) -> impl DoubleEndedIterator<Item = (&PastAttempt, &AttemptEnded)> {
        self.attempts.iter().filter_map(|attempt| Some((attempt, attempt.ended.as_ref()?)))
    }

    /// The latest output that was not empty, with what was found wrong with it.
    pub fn last_output(&self) -> Option<(&Stored, &[String])> {
        let is_blank = |output: &Stored| matches!(output, Stored::Value(text) if text.as_str().is_none_or(|text| text.trim().is_empty()));
        self.finished_attempts().rev().find_map(|(_, ended)| {
            Some((ended.output.as_ref().filter(|output| !is_blank(output))?, &*ended.report.errors))
        })
    }

    pub fn is_completed(&self) -> bool {
        self.ended.as_ref().is_some_and(|ended| ended.status == Status::Completed)
    }
}

/// The first line of a workspace's journal.
pub fn opening(workspace: &Path) -> anyhow::Result<Started> {
    let mut line = Vec::new();
    open(workspace)?.read_until(b'\n', &mut line)?;
    ensure!(
        line.ends_with(b"\n"),
        "the run stopped before it began; start it again with `planbox run`"
    );
    match parse(&line, &mut End::default())? {
        Entry::Started(started) => Ok(*started),
        _ => bail!("it does not open with a `started` line"),
    }
}

fn open(workspace: &Path) -> anyhow::Result<impl BufRead> {
    History::expect_at(workspace)?;
    Ok(BufReader::with_capacity(1 << 16, std::fs::File::open(workspace.join(JOURNAL))?))
}

fn parse(line: &[u8], end: &mut End) -> anyhow::Result<Entry> {
    #[derive(serde::Deserialize)]
    struct Version {
        journal_version: u32,
    }

    // A newer format may sum or shape its lines differently, so look at the version first.
    if line.starts_with(&journal::OPENING)
        && let Ok(Version { journal_version }) = serde_json::from_slice(line)
    {
        ensure!(
            journal_version <= journal::VERSION,
            "it has format version {journal_version}; upgrade planbox to open it"
        );
    }
    let (body, closing) = line.split_at(line.len().saturating_sub(CLOSING_BYTES));
    ensure!(
        end.advance(body).as_bytes() == closing,
        "it was changed, or the line before it is missing"
    );
    Ok(serde_json::from_slice(line)?)
}

impl History {
    pub fn expect_at(workspace: &Path) -> anyhow::Result<()> {
        ensure!(
            workspace.join(JOURNAL).is_file(),
            "{} is not a run: it has no {JOURNAL}; name a run's workspace, or `last`",
            workspace.display()
        );
        Ok(())
    }

    /// Reads a workspace without changing it. A torn last line is left out; other damage is refused.
    pub fn load(workspace: &Path) -> anyhow::Result<Self> {
        let damaged = |line: Line| {
            format!("cannot read line {line} of {}", workspace.join(JOURNAL).display())
        };
        let mut reader = open(workspace)?;
        let started = opening(workspace).with_context(|| damaged(1))?;
        let mut history = Self::new(workspace, started)?;
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
            let number = history.end.lines + 1;
            let entry = parse(&line, &mut history.end).with_context(|| damaged(number))?;
            history.take(number, entry).with_context(|| damaged(number))?;
            line.clear();
        }
        Ok(history)
    }

    fn new(workspace: &Path, started: Started) -> anyhow::Result<Self> {
        Ok(Self {
            blobs: Blobs::new(cap_std::fs::Dir::open_ambient_dir(
                workspace,
                cap_std::ambient_authority(),
            )?),
            end: End::default(),
            first_started_at: started.at,
            started,
            ended: None,
            reporting_errors: Vec::new(),
            spent: Usage::default(),
            gates: HashMap::new(),
            session: 0,
            sessions: Vec::new(),
            fan_outs: HashMap::new(),
            ended_in_session: HashSet::new(),
            instances: HashMap::new(),
            current: HashMap::new(),
            tasks: HashMap::new(),
            attempts: HashMap::new(),
            tapes: HashMap::new(),
            baselines: HashMap::new(),
            questions: IndexMap::new(),
            answers: HashMap::new(),
        })
    }

    /// Adds a line to the state.
    fn take(&mut self, line: Line, entry: Entry) -> anyhow::Result<()> {
        stored_in(&entry).into_iter().try_for_each(|stored| self.blobs.verify(stored))?;
        if let Some(((_, latest), at)) = self.sessions.last_mut().zip(time_of(&entry)) {
            *latest = at.max(*latest);
        }
        match entry {
            Entry::Started(started) => {
                self.sessions.push((started.at, started.at));
                self.ended_in_session.clear();
                self.reporting_errors.clear();
                (self.session, self.started, self.ended) = (line, *started, None);
            }
            Entry::FanOut { task, instances } => _ = self.fan_outs.insert(task, instances),
            Entry::Gate { task, decision } => _ = self.gates.insert(task, decision),
            Entry::Instance(started) => {
                self.current.entry(started.scope).or_default().insert(started.key.clone(), line);
                self.instances.insert(
                    line,
                    PastInstance {
                        line,
                        started,
                        baselines: Vec::new(),
                        attempts: Vec::new(),
                        ended: None,
                    },
                );
            }
            Entry::Baseline(baseline) => {
                self.baselines.entry(baseline.lineage.clone()).or_default().push(baseline.instance);
                self.instance_mut(baseline.instance)?.baselines.push(baseline);
            }
            Entry::Attempt(started) => {
                let instance = started.instance;
                let attempts = &mut self.instance_mut(instance)?.attempts;
                attempts.push(PastAttempt { line, started, bundled: None, ended: None });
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
            Entry::AttemptEnded(ended) => _ = self.attempt_mut(ended.attempt)?.ended.insert(ended),
            Entry::InstanceEnded(ended) => {
                _ = self.instance_mut(ended.instance)?.ended.insert(ended)
            }
            Entry::TaskEnded(ended) => {
                self.ended_in_session.extend(ended.scope.is_none().then(|| ended.task.clone()));
                self.tasks.insert((ended.scope, ended.task.clone()), ended);
            }
            Entry::Ended { at, status, reason, reporting_errors } => {
                (self.ended, self.reporting_errors) = (Some((at, status, reason)), reporting_errors)
            }
        }
        Ok(())
    }

    pub fn take_answer(&mut self, given: Answered) {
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

    fn instance_mut(&mut self, line: Line) -> anyhow::Result<&mut PastInstance> {
        self.instances.get_mut(&line).ok_or_else(|| anyhow!("line {line} begins no instance"))
    }

    fn attempt_mut(&mut self, line: Line) -> anyhow::Result<&mut PastAttempt> {
        let &(instance, position) =
            self.attempts.get(&line).ok_or_else(|| anyhow!("line {line} begins no attempt"))?;
        Ok(&mut self.instance_mut(instance)?.attempts[position])
    }

    pub fn instance(&self, scope: Option<Line>, key: &str) -> Option<&PastInstance> {
        self.instance_at(*self.current.get(&scope)?.get(key)?)
    }

    pub fn instance_at(&self, line: Line) -> Option<&PastInstance> {
        self.instances.get(&line)
    }

    /// The instances of the plan itself, or of one `tasks.run` call.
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

    /// Whether the latest session recorded an end for this task of the top plan.
    pub fn has_ended_in_session(&self, id: &str) -> bool {
        self.ended_in_session.contains(id)
    }

    /// A task of the top plan, if it completed.
    pub fn completed_task(&self, id: &str) -> Option<&TaskEnded> {
        self.task(None, id).filter(|task| task.status == Status::Completed)
    }

    pub fn tape(&self, owner: Line, call: &str) -> Option<&PastTape> {
        self.tapes.get(&owner)?.get(call)
    }

    /// The calls of an attempt or an enclosing effect, in the order that they were made.
    pub fn tapes(&self, owner: Line) -> impl Iterator<Item = (&String, &PastTape)> {
        self.tapes.get(&owner).into_iter().flatten()
    }

    /// The latest baseline of a rule, and the instance that it served.
    pub fn baseline(
        &self,
        lineage: &str,
        rule: &(String, usize),
    ) -> Option<(&PastInstance, &Baseline)> {
        let mut instances =
            self.baselines.get(lineage)?.iter().rev().filter_map(|&line| self.instance_at(line));
        instances.find_map(|past| {
            Some((past, past.baselines.iter().rfind(|baseline| baseline.rule == *rule)?))
        })
    }

    pub fn open_questions(&self) -> impl Iterator<Item = &Request> {
        self.questions.values()
    }

    /// What `--answer` said to the question with this request, if no effect has taken it yet.
    pub fn answer(&self, request: Digest) -> Option<&str> {
        self.answers.get(&request).map(String::as_str)
    }

    /// For example `map[3]`, by where it last stood in its list.
    pub fn label(&self, past: &PastInstance) -> String {
        let InstanceStarted { scope, task, index, .. } = &past.started;
        let lines = self.task(*scope, task).map_or(&[][..], |task| &task.instances);
        let has_stayed = index.is_some_and(|index| lines.get(index) == Some(&Some(past.line)));
        let moved_to =
            || lines.iter().position(|&line| line == Some(past.line)).filter(|_| index.is_some());
        let index = if has_stayed { *index } else { moved_to().or(*index) };
        index.map_or_else(|| task.clone(), |index| format!("{task}[{index}]"))
    }

    /// The output files that the top plan's instances have ever had, with their tasks.
    pub fn output_files(&self) -> impl Iterator<Item = (&str, &[PathBuf; 2])> {
        let top = self.instances.values().filter(|past| past.started.scope.is_none());
        top.filter_map(|past| {
            Some((past.started.task.as_str(), past.ended.as_ref()?.files.as_ref()?))
        })
    }

    pub fn footprint<'a>(&'a self, past: &'a PastInstance) -> Footprint<'a> {
        let mut footprint = Footprint::default();
        self.trace_instance(past, None, &mut footprint);
        footprint
    }

    fn trace_instance<'a>(
        &'a self,
        past: &'a PastInstance,
        within: Option<&'a str>,
        footprint: &mut Footprint<'a>,
    ) {
        let mut tapes: Vec<_> = self.tapes(past.line).collect();
        for attempt in &past.attempts {
            let shared = attempt.bundled.iter().filter(|(owner, _)| *owner != attempt.line);
            tapes.extend(
                shared
                    .flat_map(|(owner, _)| self.tapes(*owner))
                    .filter(|(call, _)| *call == "bundle"),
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
        within: &'a str,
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

fn time_of(entry: &Entry) -> Option<Timestamp> {
    match entry {
        Entry::Instance(InstanceStarted { at, .. })
        | Entry::Attempt(AttemptStarted { at, .. })
        | Entry::InstanceEnded(InstanceEnded { at, .. })
        | Entry::Ended { at, .. } => Some(*at),
        _ => None,
    }
}

fn stored_in(entry: &Entry) -> Vec<&Stored> {
    match entry {
        Entry::Started(started) => vec![&started.plan],
        Entry::Instance(started) => {
            started.inputs.iter().flatten().map(|(_, input)| input).collect()
        }
        Entry::Baseline(baseline) => vec![&baseline.value],
        Entry::Began(request) => vec![&request.request],
        Entry::Effect(effect) => effect.result.iter().chain([&effect.request.request]).collect(),
        Entry::Bundled { results, .. } => results.iter().map(|(_, result)| result).collect(),
        Entry::AttemptEnded(ended) => {
            ended.output.iter().chain(&ended.log).chain(&ended.next).collect()
        }
        Entry::InstanceEnded(ended) => ended.output.iter().chain(&ended.parsed).collect(),
        _ => Vec::new(),
    }
}
