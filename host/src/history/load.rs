//! Reads a journal line by line, and adds each to the state.

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use indexmap::IndexMap;
use jiff::Timestamp;

use super::History;
use super::loss::{self, Loss};
use crate::backend::Usage;
use crate::digest::Digest;
use crate::journal::{self, Blobs, End, Entry, Line, Started, Stored, read_json};
use crate::workspace::{self, JOURNAL};

/// The length of `,"sum":"12345678"}` and a newline.
const CLOSING_BYTES: usize = 19;
/// Holds an `ended` line, unless its reason is very long.
const TAIL_BYTES: u64 = 8192;
const UNFINISHED: &str = "that line is unfinished";
const CHANGED: &str = "it was changed, or the line before it is missing";

/// The first line of a workspace's journal.
pub fn opening(workspace: &Path) -> anyhow::Result<Started> {
    let mut line = Vec::new();
    open(workspace)?.read_until(b'\n', &mut line)?;
    let mut start = line.iter().zip(workspace::OPENING);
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

pub(super) fn open(workspace: &Path) -> anyhow::Result<BufReader<File>> {
    History::expect_at(workspace)?;
    Ok(BufReader::with_capacity(1 << 16, File::open(workspace.join(JOURNAL))?))
}

fn damaged(workspace: &Path, line: Line) -> String {
    format!("cannot read line {line} of {}", workspace.join(JOURNAL).display())
}

/// `None` if the line's sum is wrong.
fn parse(line: &[u8], end: &mut End) -> anyhow::Result<Option<Entry>> {
    #[derive(serde::Deserialize)]
    struct Version {
        journal_version: u32,
    }

    // A newer format may sum or shape its lines differently, so look at the version first.
    if line.starts_with(&workspace::OPENING)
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
            return Ok(Some(UNFINISHED.to_owned()));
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
        Self::expect_at(workspace)?;
        let started = opening(workspace).with_context(|| damaged(workspace, 1))?;
        Self::new(workspace, started)?.read_on(workspace)
    }

    /// Adds the lines that were written since. Only a journal that was damaged, cut or replaced
    /// is read from its start again.
    pub fn follow(mut self, workspace: &Path) -> anyhow::Result<Self> {
        self.losses.retain(|loss| !matches!(loss, Loss::Tail { cause, .. } if cause == UNFINISHED));
        let mut closing = [0; CLOSING_BYTES];
        let at = self.end.bytes.saturating_sub(CLOSING_BYTES as u64);
        let is_continued = open(workspace)?.get_ref().read_exact_at(&mut closing, at).is_ok()
            && closing == self.end.closing().as_bytes();
        if is_continued && self.losses.is_empty() && self.spent_past_end.is_empty() {
            self.read_on(workspace)
        } else {
            Self::load(workspace)
        }
    }

    fn read_on(self, workspace: &Path) -> anyhow::Result<Self> {
        // First, since the run may end while its journal is read.
        let reported_end = loss::reported_end(workspace);
        let mut reader = open(workspace)?;
        reader.seek(SeekFrom::Start(self.end.bytes))?;
        let lost_blobs = HashSet::new();
        let mut loader =
            Loader { workspace, history: self, reported_end, synced_bytes: None, lost_blobs };
        let mut line = Vec::new();
        while reader.read_until(b'\n', &mut line)? > 0 {
            let number = loader.history.end.lines + 1;
            if let Some(cause) = loader.take(&line).with_context(|| damaged(workspace, number))? {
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
            pause_message: None,
            reporting_errors: Vec::new(),
            outputs: None,
            spent: Usage::default(),
            gates: HashMap::new(),
            launch: 0,
            launches: Vec::new(),
            fan_outs: HashMap::new(),
            file_digests: None,
            open_landings: IndexMap::new(),
            landed: Vec::new(),
            dispatches: IndexMap::new(),
            stored_as: None,
            ended_in_launch: HashSet::new(),
            instances: HashMap::new(),
            current: HashMap::new(),
            tasks: HashMap::new(),
            attempts: HashMap::new(),
            round_owners: HashMap::new(),
            tapes: HashMap::new(),
            baselines: HashMap::new(),
            questions: IndexMap::new(),
            answers: HashMap::new(),
        })
    }
}

fn blobs_in(entry: &Entry) -> impl Iterator<Item = Digest> {
    stored_in(entry).into_iter().flat_map(Stored::blobs)
}

fn stored_in(entry: &Entry) -> Vec<&Stored> {
    match entry {
        Entry::Started(started) => started.sub_plans.values().chain([&started.plan]).collect(),
        Entry::RoundEnded(ended) => ended.values().collect(),
        Entry::Ended { outputs, .. } => outputs.iter().collect(),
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
        Entry::ChildRule(child) => vec![&child.rule],
        Entry::Landing(landing) => {
            let attempts = landing
                .members
                .iter()
                .flat_map(|it| &it.attempt)
                .flat_map(|it| [&it.output, &it.log]);
            let endings =
                landing.members.iter().flat_map(|it| [&it.ending.output, &it.ending.parsed]);
            let rules = landing.members.iter().flat_map(|it| &it.rules).map(|it| &it.rule);
            attempts.chain(endings).flatten().chain(rules).collect()
        }
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// A copy of a recorded run, and its journal.
    fn recorded() -> (tempfile::TempDir, Vec<u8>) {
        let run = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recorded/1/project/run");
        let copy = tempfile::tempdir().unwrap();
        fs::create_dir(copy.path().join("blobs")).unwrap();
        for blob in fs::read_dir(run.join("blobs")).unwrap().map(Result::unwrap) {
            fs::copy(blob.path(), copy.path().join("blobs").join(blob.file_name())).unwrap();
        }
        (copy, fs::read(run.join(JOURNAL)).unwrap())
    }

    fn summary(history: &History) -> String {
        let instances: Vec<_> = history.instances(None).collect();
        format!("{:?} {:?} {:?} {instances:?}", history.end, history.losses, history.spent)
    }

    #[test]
    fn following_a_growing_journal_gives_what_loading_it_does_and_reads_only_the_new_lines() {
        let ((followed, journal), (loaded, _)) = (recorded(), recorded());
        let first_line = journal.iter().position(|&byte| byte == b'\n').unwrap() + 1;
        fs::write(followed.path().join(JOURNAL), &journal[..first_line]).unwrap();
        let mut history = History::load(followed.path()).unwrap();
        for length in (first_line..journal.len()).step_by(301).chain([journal.len()]) {
            fs::write(loaded.path().join(JOURNAL), &journal[..length]).unwrap();
            // Reading the first line again would fail.
            let garbled = [b"garbled", &journal[7..length]].concat();
            fs::write(followed.path().join(JOURNAL), garbled).unwrap();
            history = history.follow(followed.path()).unwrap();
            assert_eq!(summary(&history), summary(&History::load(loaded.path()).unwrap()));
        }
        assert_eq!(history.end.bytes, journal.len() as u64);
    }

    #[test]
    fn a_journal_that_was_cut_is_read_afresh() {
        let (run, journal) = recorded();
        fs::write(run.path().join(JOURNAL), &journal).unwrap();
        let history = History::load(run.path()).unwrap();
        fs::write(run.path().join(JOURNAL), &journal[..journal.len() / 2]).unwrap();
        let expected = summary(&History::load(run.path()).unwrap());
        assert_eq!(summary(&history.follow(run.path()).unwrap()), expected);
    }
}
