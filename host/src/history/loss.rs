//! Tells what a power cut can lose from damage to synced work, and says what is gone.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use jiff::Timestamp;

use super::{History, PastInstance, PastTape};
use crate::digest::Digest;
use crate::journal::{Effect, Entry, Line, Stored, read_json};
use crate::text;
use crate::workspace::REPORT;

const MAX_NAMED: usize = 10;
/// A report gives its times within this, unless the plan's name is very long.
const REPORT_HEAD_BYTES: u64 = 1 << 16;

/// A part of the record that does not count.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Loss {
    /// The lines from one that a crash may have damaged.
    Tail {
        from: Line,
        cause: String,
        ended_instances: usize,
    },
    /// The report tells of an end that the journal lacks.
    End {
        last: Line,
    },
    /// These instances needed a blob that was synced, and is gone.
    Instances(Vec<String>),
    Plan,
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tail { from, cause, ended_instances } => write!(
                f,
                "the journal is lost from line {from}, as after a crash or a power cut ({cause}). \
                 That work, in which {} ended, is done again; \
                 `resume` keeps what it cuts off under replaced/",
                text::count(*ended_instances, "instance")
            ),
            Self::End { last } => write!(
                f,
                "the journal stops at line {last}, but {REPORT} shows that the run went on to its \
                 end. No power cut does that: the disk was full, or something cut the file. \
                 The work after that line is done again"
            ),
            Self::Instances(labels) => {
                let more = labels.len().saturating_sub(MAX_NAMED);
                write!(f, "the record of {}", text::quoted(labels.iter().take(MAX_NAMED)))?;
                if more > 0 {
                    write!(f, " and {more} more")?;
                }
                f.write_str(
                    " is lost: a file in blobs/ was removed or emptied after it was synced. \
                     That work is done again",
                )
            }
            Self::Plan => f.write_str("the recorded copy of the plan is lost from blobs/"),
        }
    }
}

/// When the launch that wrote the workspace's report ended.
pub fn reported_end(workspace: &Path) -> Option<Timestamp> {
    let path = Some(workspace.join(REPORT)).filter(|path| path.is_file())?;
    let head = BufReader::new(File::open(path).ok()?.take(REPORT_HEAD_BYTES));
    head.lines()
        .map_while(Result::ok)
        .find_map(|line| line.strip_prefix("finished_at: ")?.trim_matches(['\'', '"']).parse().ok())
}

/// Each line that can be read on its own, with the offset of its end.
pub fn readable_entries(journal: impl BufRead) -> impl Iterator<Item = (u64, Entry)> {
    let lines = journal.split(b'\n').map_while(io::Result::ok).scan(0, |offset, line| {
        *offset += line.len() as u64 + 1;
        Some((*offset, read_json(&line).ok()))
    });
    lines.filter_map(|(end, entry)| Some((end, entry?)))
}

/// How much of a journal had surely been synced, with its blobs.
///
/// No line says so, but two things wait for a sync: the attempt that made a costly effect, and the
/// report of a launch.
pub fn synced_bytes(journal: impl BufRead, mut reported_end: Option<Timestamp>) -> u64 {
    let (mut synced, mut start, mut launch_end) = (0, 0, 0);
    let mut awaited: HashMap<Line, u64> = HashMap::new();
    for (end, entry) in readable_entries(journal) {
        let proven = match &entry {
            Entry::Began(request) => awaited.remove(&request.at.owner),
            Entry::AttemptEnded(ended) => awaited.remove(&ended.attempt),
            // Helpers all have the owner 0, and do not wait for each other.
            Entry::Effect(Effect { request, .. }) if request.at.owner == 0 => None,
            Entry::Effect(Effect { request, .. }) if request.asked.kind.is_costly() => {
                awaited.insert(request.at.owner, end)
            }
            Entry::Effect(Effect { request, began, .. }) => {
                let within = began.and_then(|scope| awaited.remove(&scope));
                within.max(awaited.remove(&request.at.owner))
            }
            Entry::Ended { at, .. } => {
                launch_end = end;
                reported_end.take_if(|reported| reported == at).map(|_| end)
            }
            Entry::Started(started) => {
                awaited.clear();
                let is_after_report = reported_end.take_if(|at| *at < started.at).is_some();
                Some(if is_after_report { start } else { launch_end })
            }
            _ => None,
        };
        (synced, start) = (synced.max(proven.unwrap_or(0)), end);
    }
    // The report's own launch is the last, and its end is among the damage.
    if reported_end.is_some() { u64::MAX } else { synced }
}

impl History {
    /// Leaves out all that needs one of the `lost` blobs, so that it is done again.
    pub(super) fn do_without(&mut self, lost: &HashSet<Digest>) {
        let is_lost = |stored: &Stored| stored.blobs().any(|it| lost.contains(&it));
        let needs_lost = |past: &&PastInstance| {
            let footprint = self.footprint(past);
            let effects = footprint.effects.iter().flat_map(|(_, effect)| effect.values());
            let instances = footprint.children.iter().chain([past]);
            effects.chain(instances.flat_map(|past| past.values())).any(is_lost)
        };
        let instances = self.instances(None).filter(needs_lost);
        let (lines, labels): (Vec<_>, Vec<_>) =
            instances.map(|past| (past.line, self.name(past).to_string())).unzip();
        lines.into_iter().for_each(|line| self.leave_out(line));
        self.losses.extend((!labels.is_empty()).then_some(Loss::Instances(labels)));
        let mut texts = self.started.sub_plans.values().chain([&self.started.plan]);
        self.losses.extend(texts.any(is_lost).then_some(Loss::Plan));
        self.outputs.take_if(|outputs| is_lost(outputs));

        let is_whole = |tape: &PastTape| {
            !tape.effects.iter().flat_map(|past| &past.ended).flat_map(Effect::values).any(is_lost)
        };
        self.tapes.entry(0).and_modify(|helpers| helpers.retain(|_, tape| is_whole(tape)));
        self.questions.retain(|_, request| !is_lost(&request.request));
        for past in self.instances.values_mut() {
            past.baselines.retain(|(_, baseline)| !is_lost(&baseline.value));
        }
    }
}

impl Effect {
    pub(super) fn values(&self) -> impl Iterator<Item = &Stored> {
        self.result.iter().chain([&self.request.request])
    }
}

impl PastInstance {
    /// All that it has recorded, apart from its effects.
    fn values(&self) -> impl Iterator<Item = &Stored> {
        let inputs = self.started.inputs.iter().flat_map(|inputs| inputs.values());
        let bundled = self.attempts.iter().flat_map(|attempt| &attempt.bundled);
        let attempts = self.finished_attempts().map(|(_, it)| [&it.output, &it.log, &it.next]);
        inputs
            .chain(self.baselines.iter().map(|(_, baseline)| &baseline.value))
            .chain(self.isolation.iter().flat_map(|it| &it.child_rules))
            .chain(bundled.map(|(_, result)| result))
            .chain(self.round_values())
            .chain(attempts.flatten().flatten())
            .chain(self.ended.iter().flat_map(|ended| ended.output.iter().chain(&ended.parsed)))
    }
}
