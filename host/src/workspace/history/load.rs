//! Reads a journal line by line, and adds each to the state.

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::{History, PastAttempt, PastEffect, PastInstance, PastTape};
use crate::backend::Usage;
use crate::workspace::JOURNAL;
use crate::workspace::journal::{
    self, Answered, AttemptStarted, Blobs, Effect, End, Entry, InstanceEnded, InstanceStarted,
    Kind, Line, Position, Started, Stored,
};

/// The length of `,"sum":"12345678"}` and a newline.
const CLOSING_BYTES: usize = 19;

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
            launch: 0,
            launches: Vec::new(),
            fan_outs: HashMap::new(),
            ended_in_launch: HashSet::new(),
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
        if let Some(((_, latest), at)) = self.launches.last_mut().zip(time_of(&entry)) {
            *latest = at.max(*latest);
        }
        match entry {
            Entry::Started(started) => {
                self.launches.push((started.at, started.at));
                self.ended_in_launch.clear();
                self.reporting_errors.clear();
                (self.launch, self.started, self.ended) = (line, *started, None);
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
                self.ended_in_launch.extend(ended.scope.is_none().then(|| ended.task.clone()));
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
