//! What the top plan and all child plans of one launch share.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::budget::Budget;
use super::slots::Slots;
use super::work_tree::WorkTree;
use super::workers::Fleet;
use super::workplace::{Route, Workplace};
use crate::answers::Answers;
use crate::event::{Event, Observer};
use crate::halt::Stop;
use crate::history::History;
use crate::ids::InstancePath;
use crate::journal::{Flags, Record};
use crate::project::Project;
use crate::question::Question;
use crate::recover::edits::UsedFiles;
use crate::recover::reuse::Reused;
use crate::recover::{Finding, OldOutputs, Recovery};
use crate::trace::Tracer;
use crate::workspace::Activity;
use crate::workspace::Claims;

pub struct Run {
    pub project: Project,
    pub flags: Flags,
    pub mode: Mode,
    /// Whether the plan was made from a document, whose tasks stand when an earlier one runs again.
    pub is_imported: bool,
    pub observer: Arc<dyn Observer>,
    pub launched_at: Timestamp,
    /// `None` where the workspace is thrown away, so that nobody could send one.
    pub answers: Option<Answers>,
    pub tracer: Option<Arc<Tracer>>,
    pub record: Arc<Record>,
    /// That of the top plan.
    pub workplace: Arc<Workplace>,
    pub route: Route,
    /// What the journal held when a resume or a replay began.
    pub history: Option<History>,
    pub reused: Option<Reused>,
    /// If the plan has tasks for workers.
    pub fleet: Option<Fleet>,
    pub budget: Budget,
    pub slots: Arc<Slots>,
    pub claims: Claims,
    pub work_tree: WorkTree,
    pub gathered: Gathered,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Live,
    /// Instances that cannot be reused are only listed.
    Forecast,
    /// Nothing may happen that the history does not hold.
    Replay,
}

/// What a launch collects as it goes.
#[derive(Default)]
pub struct Gathered {
    instances: AtomicU64,
    pub old_outputs: OldOutputs,
    pub used_files: UsedFiles,
    /// Those that found nobody to answer them.
    pub questions: Mutex<Vec<(Arc<InstancePath>, Question)>>,
    /// Tells those that wait for an answer that nothing else goes on.
    pub went_idle: Notify,
    pub activity: Activity,
    pub findings: Mutex<Vec<Finding>>,
    /// How many instances within groups were taken from another run.
    pub reused_within: AtomicUsize,
    /// The last that [`Run::history_now`] gave, so that the next need only read on.
    history: tokio::sync::Mutex<Option<Arc<History>>>,
}

impl Run {
    pub fn recovery(&self) -> Recovery<'_> {
        let (record, host, claims) = (&*self.record, &self.workplace.host, &self.claims);
        Recovery { record, host, plugins: &self.project.plugins, claims }
    }

    /// The journal with this launch's lines. A retry of a group goes on from it as a resume would.
    pub async fn history_now(&self) -> Result<Arc<History>, Stop> {
        let mut last = self.gathered.history.lock().await;
        self.record.flush()?;
        let (unused, path) =
            (last.take().and_then(Arc::into_inner), self.record.workspace.path().to_owned());
        let read = move || unused.map_or_else(|| History::load(&path), |it| it.follow(&path));
        let history = tokio::task::spawn_blocking(read).await.map_err(Into::into).flatten();
        let history =
            self.record.or_pause(history.map_err(|it| std::io::Error::other(format!("{it:#}"))))?;
        Ok(Arc::clone(last.insert(history.into())))
    }

    pub fn is_replay(&self) -> bool {
        self.mode == Mode::Replay
    }

    pub fn notice(&self, text: String) {
        self.observer.observe(Event::Notice { text: self.record.portable.mask(text) });
    }

    pub fn find(&self, finding: Finding) {
        let message = self.record.portable.mask(finding.message);
        self.gathered.findings.lock().push(Finding { message, ..finding });
    }

    /// Counts instances against the limit, and says what is wrong if it is passed.
    pub fn admit_instances(&self, count: usize) -> Result<(), String> {
        let (limit, total) = (self.project.config.limits.instances, &self.gathered.instances);
        let add = |before: u64| before.checked_add(count as u64).filter(|&total| total <= limit);
        let refusal =
            |_| format!("the run would have more than {limit} instances (limits.instances)");
        total.fetch_update(Ordering::Relaxed, Ordering::Relaxed, add).map(drop).map_err(refusal)
    }
}
