//! A run's time and cost, from the few lines that bear on them.

use std::io::BufRead;
use std::path::Path;

use jiff::Timestamp;

use super::load::open;
use super::take::time_of;
use crate::backend::Usage;
use crate::journal::{Entry, read_json};

const LINE_START: &[u8] = br#"{"event":""#;

#[derive(Debug, Default)]
pub struct Totals {
    /// When each launch began, and the latest time that it recorded.
    pub launches: Vec<(Timestamp, Timestamp)>,
    pub spent: Usage,
}

impl Totals {
    /// It checks no sum, and passes over a line that it cannot read.
    pub fn of(workspace: &Path) -> anyhow::Result<Self> {
        let (mut totals, mut reader) = (Self::default(), open(workspace)?);
        let (mut line, mut last_timed) = (Vec::new(), Vec::new());
        while reader.read_until(b'\n', &mut line)? > 0 {
            let rest = line.strip_prefix(LINE_START).unwrap_or_default();
            match rest.split(|&byte| byte == b'"').next().unwrap_or_default() {
                b"instance" | b"attempt" | b"instance_ended" | b"ended" => {
                    std::mem::swap(&mut line, &mut last_timed);
                }
                b"started" => {
                    totals.take(&std::mem::take(&mut last_timed));
                    totals.take(&line);
                }
                b"spent" => totals.take(&line),
                _ => {}
            }
            line.clear();
        }
        totals.take(&last_timed);
        Ok(totals)
    }

    fn take(&mut self, line: &[u8]) {
        match read_json(line) {
            Ok(Entry::Started(started)) => self.launches.push((started.at, started.at)),
            Ok(Entry::Spent { usage }) => self.spent += usage,
            Ok(entry) => {
                if let Some(((_, latest), at)) = self.launches.last_mut().zip(time_of(&entry)) {
                    *latest = at.max(*latest);
                }
            }
            Err(_) => {}
        }
    }
}
