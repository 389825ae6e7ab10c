//! What the user must be told about a plan that can still run.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// So that no message is long enough for the host to cut it.
const MAX_LINES: usize = 200;

/// Why some lines of a plan may not have the effect that their writer meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs, reason = "each is explained by its message")]
pub enum Cause {
    OpenFence,
    OpenItem,
    LooksLikeTask,
    TaskInCode,
    TextAmongTasks,
    TestOfNoTask,
    UnclearMark,
    NamedByPlace,
    TickedUnfinished,
    BegunWithoutEnd,
}

impl Cause {
    fn message(self) -> &'static str {
        match self {
            Self::OpenFence => {
                "a code fence here or above is never closed, so tasks may be read as code; close it"
            }
            Self::OpenItem => {
                "this open item is in no task, so it will not be done; \
                 move it into a task, or write it as the other tasks are written"
            }
            Self::LooksLikeTask => {
                "this is not read as a task, so it will not be done; \
                 if it is one, write it as the other tasks are written, and among them"
            }
            Self::TaskInCode => {
                "this heading lies in code or HTML, so it starts no task; \
                 if it should, close the block above it"
            }
            Self::TextAmongTasks => {
                "the text from here to the next task or section is in no task, so no agent is \
                 given it; move what they need into a task, or under `## Constraints`"
            }
            Self::TestOfNoTask => {
                "this test names a task that the plan does not have; correct the number"
            }
            Self::UnclearMark => {
                "this box is neither `[ ]` nor `[x]`, so the item counts as open; \
                 tick it to leave it out"
            }
            Self::NamedByPlace => {
                "no task has this number, so it is read as a place in the checklist; \
                 write the task's own number"
            }
            Self::TickedUnfinished => {
                "this task is ticked, so it is left out, though the run has not completed it; \
                 untick it to have it done"
            }
            Self::BegunWithoutEnd => {
                "an earlier release cut this task here, and the run goes on without the rest; \
                 change the task's title to have it done again in full"
            }
        }
    }
}

/// One cause, and the lines that have it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Warning {
    /// What is the matter with them.
    pub cause: Cause,
    /// In order, counting from 1.
    pub lines: Vec<usize>,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.lines.iter().map(usize::to_string).collect();
        let Some((first, others)) = lines.split_first() else { return Ok(()) };
        write!(f, "{first}: {}", self.cause.message())?;
        match others {
            [] => Ok(()),
            [other] => write!(f, " (also line {other})"),
            _ => write!(f, " (also lines {})", others.join(", ")),
        }
    }
}

/// Gathers lines by their cause.
#[derive(Default)]
pub struct Warnings(BTreeMap<Cause, BTreeSet<usize>>);

impl Warnings {
    pub fn add(&mut self, cause: Cause, line: usize) {
        self.0.entry(cause).or_default().insert(line);
    }

    pub fn names(&self, line: usize) -> bool {
        self.0.values().any(|lines| lines.contains(&line))
    }

    pub fn into_list(self) -> Vec<Warning> {
        let mut list = Vec::new();
        for (cause, lines) in self.0 {
            let lines = Vec::from_iter(lines);
            list.extend(lines.chunks(MAX_LINES).map(|it| Warning { cause, lines: it.to_vec() }));
        }
        list
    }
}
