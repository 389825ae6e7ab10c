//! The lines of `journal.jsonl`. docs/journal.md describes them; old ones must stay readable.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Changes, Dispatched, Effect, Flags, LandedFiles, Position, Request, Stored, Update};
use crate::backend::Usage;
use crate::digest::Digest;
use crate::ids::SkipCause;
use crate::report::{
    self, Attempt, EMPTY_OUTPUT, FailureKind, ModeDecision, PlanStatus, PluginDigests,
    ReportingError, Status,
};

/// A line's number, from 1. It is the id of whatever that line began.
pub type Line = u64;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Entry {
    /// A `run` or a `resume` began.
    Started(Box<Started>),
    /// The user chose a task's mode.
    Gate {
        task: String,
        decision: ModeDecision,
    },
    Answered(Answered),
    /// The list of a fan-out in the top plan became known.
    FanOut {
        task: String,
        instances: usize,
    },
    Instance(InstanceStarted),
    /// An unfinished instance of the top plan no longer counts, and nor do its baselines.
    Abandoned {
        instance: Line,
    },
    /// A declared instance must run again, although its task is as it was.
    Outdated {
        instance: Line,
        why: String,
    },
    Baseline(Baseline),
    Attempt(AttemptStarted),
    Round(Round),
    RoundEnded(RoundEnded),
    /// An effect that costs something, or that holds further effects, is about to happen.
    Began(Request),
    Effect(Effect),
    /// A model call was billed, whether or not its reply could be used.
    Spent {
        usage: Usage,
    },
    /// Clock readings since the call's last effect, as `[milliseconds since 1970, how often]`.
    Clock {
        #[serde(flatten)]
        at: Position,
        readings: Vec<(u64, u64)>,
    },
    /// From this position on, the call's earlier lines no longer count.
    Superseded(Position),
    /// One call of a bundling skill answered these attempts.
    Bundled {
        owner: Line,
        results: Vec<(Line, Stored)>,
    },
    /// An isolated instance has a new copy. Its earlier baselines and child rules no longer count.
    Copied {
        instance: Line,
        copy: Digest,
    },
    /// What the copy holds once this attempt's skill has ended.
    Changed {
        attempt: Line,
        changes: Box<Changes>,
    },
    ChildRule(ChildRule),
    /// A request is about to go to a worker.
    Dispatched(Box<Dispatched>),
    /// What came of that dispatch is in the lines before. Nothing more of it counts.
    Collected {
        dispatch: Digest,
    },
    /// A validator runs again on merged changes. This line owns its effects.
    Recheck {
        instance: Line,
    },
    /// Files are about to be written. `landed` or `not_landed` says what came of it.
    Landing(Box<Landing>),
    Landed {
        landing: Line,
    },
    NotLanded {
        landing: Line,
    },
    AttemptEnded(AttemptEnded),
    InstanceEnded(InstanceEnded),
    TaskEnded(TaskEnded),
    /// A [`FileDigests`], as a launch left them.
    Files {
        digests: Stored,
    },
    Ended {
        at: Timestamp,
        status: PlanStatus,
        reason: Option<String>,
        /// For a pause: the cause, and what to do about it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<String>,
        /// What the audit found.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        reporting_errors: Vec<ReportingError>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        outputs: Option<Stored>,
    },
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Started {
    pub journal_version: u32,
    pub planbox_version: String,
    pub at: Timestamp,
    /// Absent if the process has other work too, and so must not be signalled.
    pub pid: Option<u32>,
    pub plan_name: String,
    /// From the workspace if that lies in the project, so that both can move; else absolute.
    pub project_root: PathBuf,
    /// From the project root if it lies there. Absent for a plan that had no file.
    pub plan_path: Option<PathBuf>,
    pub plan: Stored,
    /// Each one's text, by its path from the plan's folder.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub sub_plans: IndexMap<PathBuf, Stored>,
    /// The ids of the plan's tasks, in order.
    pub tasks: IndexSet<String>,
    pub flags: Flags,
}

/// An instance begins afresh. Any earlier one with its `scope` and `key` is over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InstanceStarted {
    /// For a child task, the `began` line of the call that runs it, or else its `round` line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Line>,
    /// The task's id and, under `foreach`, the item's digest and occurrence.
    pub key: String,
    pub task: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub index: Option<usize>,
    pub at: Timestamp,
    pub plugins: PluginDigests,
    /// Of its validators, their configuration and its tier.
    pub settings: Digest,
    /// Of its policies, their configuration and its retries.
    pub handling: Digest,
    /// Of the files that its task's `reuse` names, before it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub watched: Option<Digest>,
    /// The entries that name those files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub watches: Vec<String>,
    /// Absent if a ref could not be resolved.
    pub inputs: Option<IndexMap<String, Stored>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reused_from: Option<PathBuf>,
    /// It takes over the rounds of the instance that it replaces.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keeps_rounds: bool,
    /// For its first attempt, from the group around it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
}

/// An attempt runs the tasks of a group or a sub-plan, or one round of a loop. Any later round
/// is over.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Round {
    pub attempt: Line,
    /// From 1. Absent if the task is no loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    /// The round has begun before, and that line stays the `scope` of its tasks.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub goes_on: bool,
}

/// A round has completed, and the loop's `until` does not hold.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RoundEnded {
    pub round: Line,
    pub output: Stored,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parsed: Option<Stored>,
    /// Its entry in the report's `children`.
    pub report: Stored,
    #[serde(default, skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
}

impl RoundEnded {
    pub fn values(&self) -> impl Iterator<Item = &Stored> {
        [&self.output, &self.report].into_iter().chain(&self.parsed)
    }
}

/// The files that a run has read or watched, by their paths from the project.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FileDigests {
    /// `None` for one that could not be read.
    pub files: BTreeMap<String, Option<Digest>>,
    /// What each entry of a `reuse: {files}` matched.
    pub matches: BTreeMap<String, BTreeSet<String>>,
    /// Of each search's answer, by its request's digest. Empty if the run has changed nothing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub searches: BTreeMap<Digest, Digest>,
}

/// The user's answer to an open question, given with `--answer`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Answered {
    /// The digest of the question's request.
    pub request: Digest,
    pub answer: String,
}

/// The state that a validator compares with. It stands until its instance completes.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Baseline {
    /// The `instance` line that it serves. One that begins afresh records it again.
    pub instance: Line,
    /// The instance's key, after those of its ancestors.
    pub lineage: String,
    /// The validator's name, and how many before it in the task have that name.
    pub rule: (String, usize),
    /// Of the validator and its configuration.
    pub validator: Digest,
    pub value: Stored,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AttemptStarted {
    pub instance: Line,
    pub at: Timestamp,
    pub tier: String,
    /// WASI's random numbers follow from it.
    pub seed: Digest,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AttemptEnded {
    pub attempt: Line,
    #[serde(flatten)]
    pub report: Attempt,
    /// What the skill returned, before any validator saw it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Stored>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log: Option<Stored>,
    /// A [`NextAttempt`], if another attempt follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<Stored>,
}

impl AttemptEnded {
    /// Its output, unless that was rejected for being blank.
    pub fn text(&self) -> Option<&Stored> {
        let is_blank =
            |text: &serde_json::Value| text.as_str().is_none_or(|it| it.trim().is_empty());
        let was_rejected = self.report.errors.iter().any(|error| error == EMPTY_OUTPUT);
        let counts =
            |it: &&Stored| !matches!(it, Stored::Value(text) if was_rejected && is_blank(text));
        self.output.as_ref().filter(counts)
    }

    /// Whether the host rejected its changes, so that no validator was asked.
    pub fn was_refused(&self) -> bool {
        let Attempt { failure, validation, .. } = &self.report;
        *failure == Some(FailureKind::Validation) && validation.is_empty() && self.text().is_some()
    }
}

/// What a policy changes for the next attempt.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NextAttempt {
    pub feedback: Option<String>,
    pub tier: Option<String>,
    pub delay_ms: u64,
    /// For an isolated instance: whether it starts in a new copy.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub fresh: bool,
}

/// A rule that a child task has passed in this instance's copy, and that is rechecked with its own.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ChildRule {
    pub instance: Line,
    pub rule: Stored,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Landing {
    /// The copy that it writes to. Absent for the project.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub into: Option<Digest>,
    pub update: Update,
    pub members: Vec<Member>,
}

/// One instance of a landing, with the endings that count once that has landed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Member {
    /// Absent under `--accept`.
    pub attempt: Option<AttemptEnded>,
    pub ending: InstanceEnded,
    /// For a child task: what its `child_rule` lines would hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<ChildRule>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InstanceEnded {
    pub instance: Line,
    pub at: Timestamp,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_cause: Option<SkipCause>,
    /// The text of its artefact.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub output: Option<Stored>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parsed: Option<Stored>,
    /// Its artefact and its `return.json`, from the workspace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files: Option<[PathBuf; 2]>,
    /// Of an isolated instance.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<Box<report::Changes>>,
    #[serde(default, skip_serializing_if = "LandedFiles::is_empty")]
    pub landed_files: LandedFiles,
}

impl InstanceEnded {
    /// Whether it holds up nothing only because of `--accept` or `--skip`.
    pub fn is_by_user(&self) -> bool {
        !self.status.is_failure() && self.reason.is_some() && !self.is_ruled_out()
    }

    /// A journal that gives none knew only `--skip`.
    pub fn skip_cause(&self) -> Option<SkipCause> {
        (self.status == Status::Skipped).then(|| self.skip_cause.unwrap_or(SkipCause::User))
    }

    pub fn is_ruled_out(&self) -> bool {
        self.skip_cause == Some(SkipCause::Condition)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct TaskEnded {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scope: Option<Line>,
    pub task: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip_cause: Option<SkipCause>,
    /// The `instance` line of each item, in order. Absent for one that never began.
    pub instances: Vec<Option<Line>>,
}
