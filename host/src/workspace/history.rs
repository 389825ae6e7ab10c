//! A journal, read back: the state that its lines add up to.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::JOURNAL;
use super::journal::{
    self, AttemptEnded, AttemptStarted, Baseline, Blobs, Effect, End, Entry, InstanceEnded,
    InstanceStarted, Line, Position, Request, Started, Stored, TaskEnded,
};
use super::report::{ModeDecision, PlanStatus, Status};
use crate::backend::Usage;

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
    /// By every model call, superseded ones included.
    pub spent: Usage,
    pub gates: HashMap<String, ModeDecision>,
    instances: HashMap<Line, PastInstance>,
    /// The instance that counts for each key, within each scope.
    current: HashMap<Option<Line>, IndexMap<String, Line>>,
    tasks: HashMap<(Option<Line>, String), TaskEnded>,
    /// Each attempt's instance, and its position there.
    attempts: HashMap<Line, (Line, usize)>,
    tapes: HashMap<Line, IndexMap<String, PastTape>>,
    baselines: HashMap<String, Vec<Baseline>>,
}

#[derive(Debug)]
pub struct PastInstance {
    pub line: Line,
    pub started: InstanceStarted,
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

impl PastInstance {
    pub fn is_completed(&self) -> bool {
        self.ended.as_ref().is_some_and(|ended| ended.status == Status::Completed)
    }
}

/// The first line of a workspace's journal.
pub fn opening(workspace: &Path) -> anyhow::Result<Started> {
    let mut line = Vec::new();
    open(workspace)?.read_until(b'\n', &mut line)?;
    match parse(&line, &mut End::default())? {
        Entry::Started(started) => Ok(*started),
        _ => bail!("it does not open with a `started` line"),
    }
}

fn open(workspace: &Path) -> anyhow::Result<impl BufRead> {
    let path = workspace.join(JOURNAL);
    ensure!(path.is_file(), "{} is not a run: it has no {JOURNAL}", workspace.display());
    Ok(BufReader::with_capacity(1 << 16, std::fs::File::open(path)?))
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
            spent: Usage::default(),
            gates: HashMap::new(),
            instances: HashMap::new(),
            current: HashMap::new(),
            tasks: HashMap::new(),
            attempts: HashMap::new(),
            tapes: HashMap::new(),
            baselines: HashMap::new(),
        })
    }

    /// Adds a line to the state.
    pub fn take(&mut self, line: Line, entry: Entry) -> anyhow::Result<()> {
        stored_in(&entry).into_iter().try_for_each(|stored| self.blobs.verify(stored))?;
        match entry {
            Entry::Started(started) => (self.started, self.ended) = (*started, None),
            Entry::Gate { task, decision } => _ = self.gates.insert(task, decision),
            Entry::Instance(started) => {
                self.current.entry(started.scope).or_default().insert(started.key.clone(), line);
                self.instances.insert(
                    line,
                    PastInstance { line, started, attempts: Vec::new(), ended: None },
                );
            }
            Entry::Baseline(baseline) => {
                self.baselines.entry(baseline.lineage.clone()).or_default().push(baseline)
            }
            Entry::Attempt(started) => {
                let instance = started.instance;
                let attempts = &mut self.instance_mut(instance)?.attempts;
                attempts.push(PastAttempt { line, started, bundled: None, ended: None });
                let position = attempts.len() - 1;
                self.attempts.insert(line, (instance, position));
            }
            Entry::Began(request) => self.tape_from(&request.at)?.effects.push(PastEffect {
                request,
                began: Some(line),
                ended: None,
            }),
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
                _ = self.tasks.insert((ended.scope, ended.task.clone()), ended)
            }
            Entry::Ended { at, status, reason } => self.ended = Some((at, status, reason)),
        }
        Ok(())
    }

    fn take_effect(&mut self, effect: Effect) -> anyhow::Result<()> {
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

    pub fn tape(&self, owner: Line, call: &str) -> Option<&PastTape> {
        self.tapes.get(&owner)?.get(call)
    }

    /// The calls of an attempt or an enclosing effect, in the order that they were made.
    pub fn tapes(&self, owner: Line) -> impl Iterator<Item = (&String, &PastTape)> {
        self.tapes.get(&owner).into_iter().flatten()
    }

    /// The latest baseline of a rule, whether or not its instance has completed since.
    pub fn baseline(&self, lineage: &str, rule: &(String, usize)) -> Option<&Baseline> {
        self.baselines.get(lineage)?.iter().rfind(|baseline| baseline.rule == *rule)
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
