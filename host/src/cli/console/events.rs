//! `--events FILE`. docs/watching.md lists the lines.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jiff::Timestamp;
use serde::Serialize;

use crate::backend::Usage;
use crate::cli::output;
use crate::engine::Conclusion;
use crate::event::Question;
use crate::sync::Mutex;
use crate::workspace::report;

/// How every line starts.
const OPENING: &str = r#"{"at":""#;

pub struct EventLog {
    path: PathBuf,
    /// `None` once a write has failed.
    file: Mutex<Option<File>>,
    unwritten: Mutex<Vec<u8>>,
}

#[derive(Serialize)]
struct Line<T> {
    at: Timestamp,
    #[serde(flatten)]
    event: T,
}

/// What the console knows beside the run's own events.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
enum Own<'a> {
    Asked(&'a Question),
    Ended {
        #[serde(flatten)]
        conclusion: &'a Conclusion,
        usage: Usage,
    },
    Error {
        text: String,
    },
}

impl EventLog {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        output::expect_own_file(path, OPENING, "--events")?;
        let file = File::options().create(true).append(true).open(path).with_context(|| {
            format!("cannot write {}; give --events a file that you can write to", path.display())
        })?;
        Ok(Self { path: path.into(), file: Mutex::new(Some(file)), unwritten: Mutex::default() })
    }

    pub fn record(&self, event: &impl Serialize) {
        // Only a path that is not UTF-8 has no JSON.
        if let Ok(line) = serde_json::to_string(&Line { at: report::now(), event }) {
            _ = writeln!(self.unwritten.lock(), "{}", output::plain_json(&line));
        }
    }

    pub fn record_question(&self, question: &Question) {
        self.record(&Own::Asked(question));
    }

    pub fn record_end(&self, outcome: &anyhow::Result<Conclusion>) {
        self.record(&match outcome {
            Ok(conclusion) => Own::Ended { conclusion, usage: conclusion.usage },
            Err(error) => Own::Error { text: format!("{error:#}") },
        });
    }

    /// Fails once at most. The run does not stop for it.
    pub fn flush(&self) -> anyhow::Result<()> {
        let mut file = self.file.lock();
        let unwritten = self.unwritten.take();
        let written = file.as_mut().map_or(Ok(()), |file| file.write_all(&unwritten));
        written.inspect_err(|_| *file = None).with_context(|| {
            format!("no further events go to {}; `planbox show` has them", self.path.display())
        })
    }
}
