//! What a run tells the program that embeds it.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::{Status, TaskStatus, Usage};
use crate::{event, plan, question};

/// Something that happened in a run.
///
/// A `task` is an id of the plan, and an `instance` is one such as `map[3]`. Those of child tasks
/// follow their parent's after a `/`. Any text may come from a plugin or a model, so escape it
/// before it reaches a terminal or a page.
///
/// It serialises as a line of `planbox run --events` does.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// The static checks found an error or a warning.
    Problem(Problem),
    /// The plan passed its checks.
    #[non_exhaustive]
    Started {
        /// The plan's name.
        plan: String,
        /// The run's folder.
        workspace: PathBuf,
        /// How many tasks the plan has.
        tasks: usize,
    },
    /// The list of a `foreach` is known.
    #[non_exhaustive]
    Expanded {
        /// The task that fans out.
        task: String,
        /// One for each item.
        instances: usize,
    },
    /// A skill is called.
    #[non_exhaustive]
    AttemptStarted {
        /// Whose attempt it is.
        instance: String,
        /// Counts from 1.
        attempt: u32,
        /// The model tier that it would use.
        tier: String,
    },
    /// A running attempt logged a line or had an effect.
    #[non_exhaustive]
    Activity {
        /// Whose attempt it is.
        instance: String,
        /// What it did.
        text: String,
    },
    /// A model call was billed.
    #[non_exhaustive]
    Spent {
        /// Whose call it was.
        instance: String,
        /// The model tier that answered.
        tier: String,
        /// Of this call alone.
        usage: Usage,
    },
    /// An attempt's output was judged, or it gave none.
    #[non_exhaustive]
    AttemptEnded {
        /// Whose attempt it was.
        instance: String,
        /// Counts from 1.
        attempt: u32,
        /// Empty if it passed.
        errors: Vec<String>,
        /// Whether another attempt follows.
        retrying: bool,
        /// What its model calls used.
        usage: Usage,
    },
    /// An instance has had its last attempt.
    #[non_exhaustive]
    InstanceEnded {
        /// The task that it belongs to.
        task: String,
        /// The same as `task`, unless that fans out.
        instance: String,
        /// How it ended.
        status: TaskStatus,
        /// Why it did not complete.
        reason: Option<String>,
    },
    /// Nothing more of a task will run.
    #[non_exhaustive]
    TaskEnded {
        /// Its id.
        task: String,
        /// How it ended.
        status: TaskStatus,
        /// Why it did not complete.
        reason: Option<String>,
    },
    /// An instance waits for [`Handle::answer`](crate::Handle::answer), while the others go on.
    /// Only an [interactive](crate::Runner::interactive) run asks.
    Question(Question),
    /// Something that the user should know.
    #[non_exhaustive]
    Notice {
        /// One or two sentences.
        text: String,
    },
    /// The report is written, and no event follows.
    #[non_exhaustive]
    Ended {
        /// How the run ended.
        status: Status,
        /// Why it was aborted or paused.
        reason: Option<String>,
        /// What models used, before a resume too.
        usage: Usage,
    },
}

/// What a plugin, or a task without an execution mode, asks.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Question {
    /// Stays the same when the run is resumed.
    pub id: String,
    /// The instance that asks.
    pub task: String,
    /// The question itself.
    pub text: String,
    /// The only answers allowed. Empty for free text.
    pub choices: Vec<String>,
}

/// A fault in a plan, or in how it was started. It displays as one message with its place and fix.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Problem {
    /// An error refuses the plan; anything else is a warning.
    pub is_error: bool,
    /// As in the report, such as `unknown_skill`.
    pub code: String,
    /// In the plan's file, from 1.
    pub line: Option<usize>,
    /// The task that it is in.
    pub task: Option<String>,
    text: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl Problem {
    pub(super) fn new(problem: plan::Problem) -> Self {
        Self {
            text: problem.to_string(),
            is_error: problem.is_error(),
            code: problem.code.to_string(),
            line: problem.line,
            task: problem.task,
        }
    }
}

impl Question {
    pub(crate) fn new(question::Question { id, task, text, choices }: question::Question) -> Self {
        Self { id, task, text, choices }
    }
}

impl Event {
    /// Passes on what `inner` means in public.
    pub(crate) fn translate(inner: event::Event, mut send: impl FnMut(Self)) {
        use event::Event as Inner;

        let event = match inner {
            Inner::Checked { problems, .. } => {
                return problems.into_iter().map(Problem::new).map(Self::Problem).for_each(send);
            }
            Inner::Started { plan, workspace, tasks, .. } => {
                Self::Started { plan, workspace, tasks }
            }
            Inner::Expanded { task, instances, .. } => Self::Expanded { task, instances },
            Inner::AttemptStarted { instance, attempt, tier, .. } => {
                Self::AttemptStarted { instance, attempt, tier }
            }
            Inner::Activity { instance, text, .. } => Self::Activity { instance, text },
            Inner::AttemptEnded { instance, attempt, errors, retrying, usage, .. } => {
                Self::AttemptEnded { instance, attempt, errors, retrying, usage: Usage::new(usage) }
            }
            Inner::InstanceEnded { task, instance, status, reason, .. } => {
                Self::InstanceEnded { task, instance, status: TaskStatus::new(status), reason }
            }
            Inner::TaskEnded { task, status, reason, .. } => {
                Self::TaskEnded { task, status: TaskStatus::new(status), reason }
            }
            Inner::RunsAgain { instance, why } => {
                Self::Notice { text: format!("{instance} runs again: {why}") }
            }
            Inner::Notice { text } => Self::Notice { text },
            Inner::Spent { instance, tier, usage } => {
                Self::Spent { instance, tier, usage: Usage::new(usage) }
            }
            Inner::Ended { status, reason, usage } => {
                Self::Ended { status: Status::new(status), reason, usage: Usage::new(usage) }
            }
        };
        send(event);
    }
}
