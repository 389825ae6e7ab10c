//! What a run tells whoever watches it, and what it asks of them.

use std::path::PathBuf;

use async_trait::async_trait;

use crate::backend::Usage;
use crate::plan::Problem;
use crate::question::Question;
use crate::report::{PlanStatus, Status};

/// Progress. `task` is a task's id and `instance` is one such as `map[3]`; those of child tasks
/// follow their parent's after a `/`. All text may come from a plugin, and is unescaped.
#[derive(Debug, Clone)]
pub enum Event {
    /// What the static checks found, with the plan's text for showing each in place.
    Checked {
        problems: Vec<Problem>,
        source: String,
    },
    Started {
        plan: String,
        workspace: PathBuf,
        tasks: usize,
    },
    Expanded {
        task: String,
        instances: usize,
    },
    AttemptStarted {
        instance: String,
        attempt: u32,
        tier: String,
        /// Whether its skill has the grant to call that tier.
        may_use_model: bool,
    },
    /// The attempt's latest log line or effect.
    Activity {
        instance: String,
        text: String,
    },
    /// A model call was billed. The attempt's own total follows when it ends.
    Spent {
        instance: String,
        tier: String,
        usage: Usage,
    },
    AttemptEnded {
        instance: String,
        attempt: u32,
        errors: Vec<String>,
        retrying: bool,
        usage: Usage,
    },
    InstanceEnded {
        task: String,
        instance: String,
        status: Status,
        reason: Option<String>,
    },
    TaskEnded {
        task: String,
        status: Status,
        reason: Option<String>,
    },
    /// The report is written, and no event follows.
    Ended {
        status: PlanStatus,
        reason: Option<String>,
        usage: Usage,
    },
    /// An earlier launch or run did this instance, but its result cannot be used.
    RunsAgain {
        instance: String,
        why: String,
    },
    /// Something that the user should know.
    Notice {
        text: String,
    },
}

/// The user's side of a run.
#[async_trait]
pub trait Observer: Send + Sync {
    fn observe(&self, event: Event);

    /// Whether there is someone to [ask](Self::ask).
    fn is_present(&self) -> bool;

    /// Whether their answer can give a grant. A program's cannot.
    fn may_grant(&self) -> bool {
        self.is_present()
    }

    /// An answer that the question [accepts](Question::accept), or `None` if they have gone.
    async fn ask(&self, question: &Question) -> Option<String>;
}

/// For work on the side, which shows no progress and asks nothing.
pub struct Silent;

#[async_trait]
impl Observer for Silent {
    fn observe(&self, _: Event) {}

    fn is_present(&self) -> bool {
        false
    }

    async fn ask(&self, _: &Question) -> Option<String> {
        None
    }
}
