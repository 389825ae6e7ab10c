//! `--events FILE`. docs/watching.md lists the lines.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Context;
use jiff::Timestamp;
use serde::Serialize;

use crate::api;
use crate::cli::output;
use crate::event::Event;
use crate::question::Question;
use crate::report;
use parking_lot::Mutex;

/// How every line starts.
const OPENING: &str = r#"{"at":""#;

pub struct EventLog {
    path: PathBuf,
    /// `None` once a write has failed.
    file: Mutex<Option<File>>,
    unwritten: Mutex<Vec<u8>>,
}

#[derive(Serialize)]
struct Line {
    at: Timestamp,
    #[serde(flatten)]
    event: api::Event,
}

impl EventLog {
    pub fn open(path: &Path) -> anyhow::Result<Self> {
        output::expect_own_file(path, OPENING, "--events")?;
        let file = File::options().create(true).append(true).open(path).with_context(|| {
            format!("cannot write {}; give --events a file that you can write to", path.display())
        })?;
        Ok(Self { path: path.into(), file: Mutex::new(Some(file)), unwritten: Mutex::default() })
    }

    pub fn record(&self, event: &Event) {
        api::Event::translate(event.clone(), |event| self.add(event));
    }

    pub fn record_question(&self, question: &Question) {
        self.add(api::Event::Question(api::Question::new(question.clone())));
    }

    fn add(&self, event: api::Event) {
        // Only a path that is not UTF-8 has no JSON.
        if let Ok(line) = serde_json::to_string(&Line { at: report::now(), event }) {
            _ = writeln!(self.unwritten.lock(), "{}", output::plain_json(&line));
        }
    }

    /// Fails once at most. The run does not stop for it.
    pub fn flush(&self) -> anyhow::Result<()> {
        let mut file = self.file.lock();
        let unwritten = std::mem::take(&mut *self.unwritten.lock());
        let written = file.as_mut().map_or(Ok(()), |file| file.write_all(&unwritten));
        written.inspect_err(|_| *file = None).with_context(|| {
            format!("no further events go to {}; `planbox show` has them", self.path.display())
        })
    }
}
