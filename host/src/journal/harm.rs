//! What was done to a run's record while it ran, and by what.

use std::fmt;

use indexmap::IndexSet;

use super::{Entry, Kind, Line, Request, Stored};
use crate::text;

const MAX_NAMED: usize = 3;
const MAX_COMMAND_BYTES: usize = 200;

#[derive(Debug, Clone, thiserror::Error)]
pub struct Harm {
    /// For example `its journal was overwritten`.
    pub what: &'static str,
    pub suspects: Vec<String>,
    /// How many runs went from the same folder.
    pub other_runs: usize,
    /// Why the record could not be put back.
    pub failure: Option<String>,
}

impl fmt::Display for Harm {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.suspects.as_slice() {
            [] => write!(f, "{} during the run, by a program or by hand.", self.what)?,
            suspects => write!(f, "{} while {} ran.", self.what, suspects.join(" or "))?,
        }
        if self.other_runs > 0 {
            write!(f, " {} went with it, for good.", text::count(self.other_runs, "other run"))?;
        }
        match &self.failure {
            None => f.write_str(
                " This run's record has been put back, so resume loses nothing. \
                 Keep programs away from the workspace, or use --workspace outside the project",
            ),
            Some(failure) => write!(
                f,
                " The record could not be put back: {failure}. \
                 Run the plan again with --workspace outside the project"
            ),
        }
    }
}

/// The programs that have run since the record was last seen whole.
#[derive(Debug, Default)]
pub struct Programs {
    running: Vec<(Line, String)>,
    ended: Vec<String>,
}

impl Programs {
    pub fn note(&mut self, line: Line, entry: &Entry) {
        match entry {
            Entry::Began(request) => self.running.extend(name(request).map(|name| (line, name))),
            Entry::Effect(effect) => {
                self.running.retain(|(began, _)| effect.began != Some(*began));
                self.ended.extend(name(&effect.request));
            }
            _ => {}
        }
    }

    pub fn forget_ended(&mut self) {
        self.ended.clear();
    }

    pub fn suspects(&self) -> Vec<String> {
        let all = self.ended.iter().chain(self.running.iter().map(|(_, name)| name));
        let all: IndexSet<_> = all.collect();
        let more = (all.len() > MAX_NAMED).then(|| "another program".to_owned());
        all.into_iter().take(MAX_NAMED).cloned().chain(more).collect()
    }
}

fn name(request: &Request) -> Option<String> {
    match (request.kind, &request.request) {
        (Kind::Process, Stored::Value(request)) => {
            let words = request["argv"].as_array()?.iter().filter_map(|word| word.as_str());
            Some(format!("`{}`", text::clip(&Vec::from_iter(words).join(" "), MAX_COMMAND_BYTES)))
        }
        (Kind::Process, _) => Some("a program".to_owned()),
        (Kind::AgentProgram, _) => Some("an agent program".to_owned()),
        _ => None,
    }
}
