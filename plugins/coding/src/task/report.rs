//! The task report that `execute-task` ends with.

use std::fmt;

use coding_text::one_line;
use planbox_sdk::Result;
use planbox_sdk::tasks::Task;

use super::tdd_commits::EVIDENCE;
use crate::git::{self, Commit, State};
use crate::wording::{self, or_none};

pub struct Report<'a> {
    title: &'a str,
    task: &'a Task,
    retries_allowed: u64,
    /// Oldest first.
    commits: Vec<Commit>,
    changed: Vec<String>,
}

#[derive(PartialEq)]
enum Ending {
    Complete,
    Blocked,
    Halted,
}

impl<'a> Report<'a> {
    pub fn new(
        title: &'a str,
        task: &'a Task,
        retries_allowed: u64,
        start: &State,
        now: &State,
    ) -> Result<Self> {
        // A rewritten history has no commit to name, and `tdd_commits` has said why.
        let commits = git::commits_since(&start.head).unwrap_or_default();
        let changed = git::changed_paths(&start.tree, &now.tree)?;
        Ok(Self { title, task, retries_allowed, commits, changed })
    }

    fn ending(&self) -> Ending {
        let was_rejected = self.task.validation.iter().any(|rule| rule.result == "fail");
        let has_no_retry_left = u64::from(self.task.retries) >= self.retries_allowed;
        match self.task.status.as_str() {
            "completed" => Ending::Complete,
            "failed" if was_rejected && has_no_retry_left => Ending::Halted,
            _ => Ending::Blocked,
        }
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (task, ending) = (self.task, self.ending());
        let commit = self.commits.last().filter(|_| ending != Ending::Blocked);
        let result = match ending {
            Ending::Complete => "COMPLETE",
            Ending::Blocked => "BLOCKED",
            Ending::Halted => "HALTED_AT_RETRY_LIMIT",
        };
        writeln!(f, "## Task: {}\n", one_line(self.title))?;
        // Further lines are indented, so that an agent's text cannot pass for a field.
        let mut field = |label: &str, text: &str| {
            writeln!(f, "**{label}:** {}", or_none(text.trim()).replace('\n', "\n  "))
        };
        field("Result", result)?;
        field("Commit", &commit.map_or("none".to_owned(), Commit::to_string))?;
        if self.commits.len() > usize::from(commit.is_some()) {
            let all = Vec::from_iter(self.commits.iter().map(Commit::to_string));
            field("All commits", &all.join("\n"))?;
        }
        field("Retries used", &format!("{}/{}", task.retries, self.retries_allowed))?;
        field("Final tier", task.model.as_deref().unwrap_or_default())?;
        field("Changed files", &wording::names(&self.changed))?;
        field("Concerns", &task.concerns.join("\n"))?;
        field("Remaining issues", task.reason.as_deref().unwrap_or_default())?;
        task.output[EVIDENCE].as_str().map_or(Ok(()), |evidence| field("Tests", evidence))
    }
}
