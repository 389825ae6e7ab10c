//! Reads a journal line by line, and adds each to the state.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, anyhow, bail, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::loss::{self, Loss};
use super::{History, PastAttempt, PastEffect, PastInstance, PastTape};
use crate::backend::Usage;
use crate::digest::Digest;
use crate::workspace::JOURNAL;
use crate::workspace::journal::{
    self, Answered, AttemptStarted, Blobs, Effect, End, Entry, InstanceEnded, InstanceStarted,
    Kind, Line, Position, Started, Stored, read_json,
};

/// The length of `,"sum":"12345678"}` and a newline.
const CLOSING_BYTES: usize = 19;
/// Holds an `ended` line, unless its reason is very long.
const TAIL_BYTES: u64 = 8192;
const CHANGED: &str = "it was changed, or the line before it is missing";

/// The first line of a workspace's journal.
pub fn opening(workspace: &Path) -> anyhow::Result<Started> {
    let mut line = Vec::new();
    open(workspace)?.read_until(b'\n', &mut line)?;
    let mut start = line.iter().zip(journal::OPENING);
    ensure!(
        start.all(|(&found, expected)| found == expected || found == 0),
        "it is no journal, so something has overwritten it; restore the file, or run the plan again"
    );
    ensure!(
        line.ends_with(b"\n"),
        "the run stopped before it began; start it again with `planbox run`"
    );
    match parse(&line, &mut End::default())?.context(CHANGED)? {
        Entry::Started(started) => Ok(*started),
        _ => bail!("it does not open with a `started` line"),
    }
}

/// The last line of a workspace's journal, unchecked.
pub fn last_entry(workspace: &Path) -> io::Result<Entry> {
    let (mut file, mut tail) = (File::open(workspace.join(JOURNAL))?, Vec::new());
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(TAIL_BYTES)))?;
    file.read_to_end(&mut tail)?;
    let line = tail.trim_ascii_end().rsplit(|&byte| byte == b'\n').next();
    Ok(read_json(line.unwrap_or_default())?)
}

fn open(workspace: &Path) -> anyhow::Result<BufReader<File>> {
    History::expect_at(workspace)?;
    Ok(BufReader::with_capacity(1 << 16, File::open(workspace.join(JOURNAL))?))
}

/// `None` if the line's sum is wrong.
fn parse(line: &[u8], end: &mut End) -> anyhow::Result<Option<Entry>> {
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
    let is_whole = end.advance(body).as_bytes() == closing;
    Ok(is_whole.then(|| read_json(line)).transpose()?)
}

/// Reads one workspace, and decides what each flaw in it means.
struct Loader<'a> {
    workspace: &'a Path,
    history: History,
    reported_end: Option<Timestamp>,
    /// Worked out at the first flaw.
    synced_bytes: Option<u64>,
    lost_blobs: HashSet<Digest>,
}

impl Loader<'_> {
    /// Adds the next line to the state, or gives the cause for which the sound part ends before it.
    fn take(&mut self, line: &[u8]) -> anyhow::Result<Option<String>> {
        if !line.ends_with(b"\n") {
            return Ok(Some("that line is unfinished".to_owned()));
        }
        let mut end = self.history.end;
        let Some(entry) = parse(line, &mut end)? else {
            ensure!(
                !self.was_synced()?,
                "{CHANGED}, and no power cut did that; restore the file, or delete the lines from \
                 this one on to have their work done again"
            );
            return Ok(Some("that line is garbled".to_owned()));
        };
        for digest in blobs_in(&entry) {
            let Err(error) = self.history.blobs.verify(digest) else { continue };
            // The lines after it need the launch, but not its copy of the plan.
            let (was_synced, is_plan) = (self.was_synced()?, matches!(entry, Entry::Started(_)));
            match error.kind() {
                ErrorKind::InvalidData if was_synced => bail!(
                    "{error}, and no power cut did that; restore the file, or delete it to have \
                     the work that needs it done again"
                ),
                ErrorKind::NotFound | ErrorKind::InvalidData if was_synced || is_plan => {
                    self.lost_blobs.insert(digest);
                }
                ErrorKind::NotFound | ErrorKind::InvalidData => return Ok(Some(error.to_string())),
                _ => return Err(error.into()),
            }
        }
        self.history.end = end;
        self.history.take(end.lines, entry).map(|()| None)
    }

    /// Whether the next line had surely been synced.
    fn was_synced(&mut self) -> anyhow::Result<bool> {
        let synced = match self.synced_bytes {
            Some(synced) => synced,
            None => loss::synced_bytes(open(self.workspace)?, self.reported_end),
        };
        self.synced_bytes = Some(synced);
        Ok(self.history.end.bytes < synced)
    }

    /// Notes that the rest does not count. What was billed there still does.
    fn cut(&mut self, cause: String, rest: impl BufRead) {
        let (history, mut ended_instances) = (&mut self.history, 0);
        for (_, entry) in loss::readable_entries(rest) {
            match entry {
                Entry::Spent { usage } => history.spent_past_end += usage,
                Entry::InstanceEnded(_) => ended_instances += 1,
                _ => {}
            }
        }
        history.spent += history.spent_past_end;
        history.losses.push(Loss::Tail { from: history.end.lines + 1, cause, ended_instances });
    }

    fn finish(self) -> History {
        let mut history = self.history;
        let latest = history.ended.as_ref().map_or(history.started.at, |(at, ..)| *at);
        if self.reported_end.is_some_and(|reported| reported > latest) {
            history.losses = vec![Loss::End { last: history.end.lines }];
        }
        if !self.lost_blobs.is_empty() {
            history.do_without(&self.lost_blobs);
        }
        history
    }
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

    /// Reads a workspace without changing it. What is lost is left out, and listed in
    /// [`losses`](Self::losses). Synced work that was changed is refused.
    pub fn load(workspace: &Path) -> anyhow::Result<Self> {
        let damaged = |line: Line| {
            format!("cannot read line {line} of {}", workspace.join(JOURNAL).display())
        };
        // First, since the run may end while its journal is read.
        let reported_end = loss::reported_end(workspace);
        let mut reader = open(workspace)?;
        let history = Self::new(workspace, opening(workspace).with_context(|| damaged(1))?)?;
        let lost_blobs = HashSet::new();
        let mut loader =
            Loader { workspace, history, reported_end, synced_bytes: None, lost_blobs };
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            let number = loader.history.end.lines + 1;
            if let Some(cause) = loader.take(&line).with_context(|| damaged(number))? {
                loader.cut(cause, line.chain(reader));
                break;
            }
            line.clear();
        }
        Ok(loader.finish())
    }

    fn new(workspace: &Path, started: Started) -> anyhow::Result<Self> {
        Ok(Self {
            blobs: Blobs::for_reading(workspace)?,
            end: End::default(),
            losses: Vec::new(),
            spent_past_end: Usage::default(),
            first_started_at: started.at,
            started,
            ended: None,
            reporting_errors: Vec::new(),
            spent: Usage::default(),
            gates: HashMap::new(),
            launch: 0,
            launches: Vec::new(),
            fan_outs: HashMap::new(),
            file_digests: None,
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
                        outdated: None,
                    },
                );
            }
            Entry::Abandoned { instance } => self.abandon(instance),
            Entry::Outdated { instance, why } => self.instance_mut(instance)?.outdated = Some(why),
            Entry::Files { digests } => self.file_digests = Some((self.launch, digests)),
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

    /// Takes in a line that a resume is about to write.
    pub fn amend(&mut self, entry: Entry) -> anyhow::Result<()> {
        match entry {
            // It was counted when the lines that it stands for were read.
            Entry::Spent { .. } => Ok(()),
            entry => self.take(self.end.lines + 1, entry),
        }
    }

    /// Makes an instance of the top plan begin afresh, with new baselines.
    fn abandon(&mut self, instance: Line) {
        self.leave_out(instance);
        if let Some(past) = self.instances.get(&instance) {
            let key = Some(past.started.key.as_str());
            self.baselines.retain(|lineage, _| lineage.split('/').next() != key);
        }
    }

    /// Makes it as if an instance of the top plan had never begun.
    pub(super) fn leave_out(&mut self, instance: Line) {
        if let Some(PastInstance { started, .. }) = self.instances.get(&instance) {
            self.current.entry(None).or_default().shift_remove(&started.key);
            self.tasks.remove(&(None, started.task.clone()));
            self.ended_in_launch.remove(&started.task);
        }
    }

    fn take_answer(&mut self, given: Answered) {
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

fn blobs_in(entry: &Entry) -> impl Iterator<Item = Digest> {
    stored_in(entry).into_iter().filter_map(|stored| match stored {
        Stored::Blob(digest) => Some(*digest),
        Stored::Value(_) => None,
    })
}

fn stored_in(entry: &Entry) -> Vec<&Stored> {
    match entry {
        Entry::Started(started) => vec![&started.plan],
        Entry::Instance(started) => {
            started.inputs.iter().flatten().map(|(_, input)| input).collect()
        }
        Entry::Baseline(baseline) => vec![&baseline.value],
        Entry::Files { digests } => vec![digests],
        Entry::Began(request) => vec![&request.request],
        Entry::Effect(effect) => effect.values().collect(),
        Entry::Bundled { results, .. } => results.iter().map(|(_, result)| result).collect(),
        Entry::AttemptEnded(ended) => {
            ended.output.iter().chain(&ended.log).chain(&ended.next).collect()
        }
        Entry::InstanceEnded(ended) => ended.output.iter().chain(&ended.parsed).collect(),
        _ => Vec::new(),
    }
}
