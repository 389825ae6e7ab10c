//! The append-only record of a run.
//!
//! Each line is a JSON object that ends with `"sum"`: a CRC-32 of the line so far, continued from
//! the line before. So a changed, lost or moved line is found, as well as a torn one.

mod entry;
mod flags;
mod portable;
mod store;

use std::fs::File;
use std::io::{self, Write};

pub use entry::*;
pub use flags::{Authority, Flags};
pub use portable::{Portable, Secrecy};
pub use store::{Blobs, Stored};

use super::Workspace;
use crate::sync::Mutex;

pub const VERSION: u32 = 1;

/// How every journal starts.
pub const OPENING: [u8; 36] = *br#"{"event":"started","journal_version""#;

/// Lines are kept back up to this many bytes, or until the next flush.
const BUFFER: usize = 1 << 16;

/// Where the sound part of a journal ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct End {
    pub lines: Line,
    pub bytes: u64,
    pub sum: u32,
}

impl End {
    /// Takes in the next line, given without its `"sum"`, and gives the text that must close it.
    pub fn advance(&mut self, body: &[u8]) -> String {
        let mut crc = crc32fast::Hasher::new_with_initial(self.sum);
        crc.update(body);
        self.sum = crc.finalize();
        let closing = format!(",\"sum\":\"{:08x}\"}}\n", self.sum);
        self.lines += 1;
        self.bytes += (body.len() + closing.len()) as u64;
        closing
    }
}

#[derive(Debug)]
pub struct Journal {
    file: File,
    pub blobs: Blobs,
    tail: Mutex<Tail>,
}

#[derive(Debug, Default)]
struct Tail {
    end: End,
    buffer: Vec<u8>,
    synced_lines: Line,
    /// After a failed write the file may end in part of a line, and nothing may follow that.
    fault: Option<String>,
}

impl Journal {
    /// Continues the workspace's journal from `end`, dropping a torn line after it.
    pub fn open(workspace: &Workspace, end: End) -> io::Result<Self> {
        let file = workspace.journal.try_clone()?;
        file.set_len(end.bytes)?;
        let tail = Tail { end, synced_lines: end.lines, ..Tail::default() };
        Ok(Self { file, blobs: Blobs::new(workspace.dir.try_clone()?), tail: Mutex::new(tail) })
    }

    pub fn append(&self, entry: &Entry) -> io::Result<Line> {
        let mut body = serde_json::to_vec(entry)?;
        body.pop();
        let mut tail = self.tail.lock();
        let closing = tail.end.advance(&body);
        tail.buffer.extend(body);
        tail.buffer.extend(closing.as_bytes());
        if tail.buffer.len() >= BUFFER || tail.fault.is_some() {
            self.write_out(&mut tail)?;
        }
        Ok(tail.end.lines)
    }

    /// After this, what was appended outlives the process.
    pub fn flush(&self) -> io::Result<()> {
        self.write_out(&mut self.tail.lock())
    }

    /// After this, what was appended outlives a power cut. It blocks.
    pub fn sync(&self) -> io::Result<()> {
        let lines = {
            let mut tail = self.tail.lock();
            self.write_out(&mut tail)?;
            if tail.synced_lines == tail.end.lines {
                return Ok(());
            }
            tail.end.lines
        };
        self.blobs.sync()?;
        self.file.sync_data()?;
        let mut tail = self.tail.lock();
        tail.synced_lines = tail.synced_lines.max(lines);
        Ok(())
    }

    fn write_out(&self, tail: &mut Tail) -> io::Result<()> {
        if tail.fault.is_none() {
            tail.fault = (&self.file).write_all(&tail.buffer).err().map(|error| error.to_string());
        }
        tail.buffer.clear();
        tail.fault.clone().map_or(Ok(()), |fault| Err(io::Error::other(fault)))
    }
}
