//! The append-only record of a run.
//!
//! Each line is a JSON object that ends with `"sum"`: a CRC-32 of the line so far, continued from
//! the line before. So a changed, lost or moved line is found, as well as a torn one.

mod changes;
mod dispatch;
mod effect;
mod entry;
mod flags;
mod harm;
mod json;
mod marker;
mod portable;
mod record;
mod secret_file;
mod spare;
mod store;

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use changes::{Changes, Difference, LandedFiles, Snapshot, Update};
pub use dispatch::Dispatched;
pub use effect::*;
pub use entry::*;
pub use flags::{Authority, Flags};
pub use harm::Harm;
pub use json::{MAX_DEPTH, read_json};
pub use portable::{Lost, Portable, Secrecy};
pub use record::Record;
pub use store::{Blobs, SharedPiece, Stored};

use crate::workspace::{self, Folder, JOURNAL, Workspace, runs};
use harm::Programs;
use parking_lot::Mutex;
use spare::Spare;

pub const VERSION: u32 = 1;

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
        let closing = self.closing();
        self.lines += 1;
        self.bytes += (body.len() + closing.len()) as u64;
        closing
    }

    /// The text that closed the last line.
    pub fn closing(&self) -> String {
        format!(",\"sum\":\"{:08x}\"}}\n", self.sum)
    }
}

/// A granted program can write anywhere in the project, the workspace included. So each sync also
/// looks whether the record is as it was written, and puts it back if not.
#[derive(Debug)]
pub struct Journal {
    folder: Folder,
    pub blobs: Blobs,
    /// The runs that lay beside this one when it began.
    neighbours: Vec<PathBuf>,
    tail: Mutex<Tail>,
    /// How many lines this launch has synced. Held throughout a sync, so that no caller returns
    /// while another is still syncing its blobs.
    synced_lines: Mutex<Option<Line>>,
}

#[derive(Debug)]
struct Tail {
    file: Arc<File>,
    end: End,
    buffer: Vec<u8>,
    /// All that has left the buffer, and its CRC.
    spare: Spare,
    crc: crc32fast::Hasher,
    /// After a failed write the file may end in part of a line, and nothing may follow that.
    fault: Option<String>,
    programs: Programs,
    harm: Option<Harm>,
}

/// How closely to look at the record.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Look {
    /// At the folder, and at the journal's identity and size.
    Quick,
    /// At every byte of the journal and the blobs too.
    Thorough,
}

impl Journal {
    /// Continues the workspace's journal from `end`. What follows that is kept aside.
    pub fn open(workspace: &Workspace, end: End) -> io::Result<Self> {
        let (folder, file) = (workspace.folder.clone(), workspace.journal.try_clone()?);
        if file.metadata()?.len() > end.bytes {
            folder.keep_aside(Path::new(JOURNAL))?;
            file.set_len(end.bytes)?;
        }
        let (mut spare, mut crc) = (Spare::new_in(&folder.path), crc32fast::Hasher::new());
        read_in_parts(&file, |part| {
            spare.push(part);
            crc.update(part);
        })?;
        let tail = Tail {
            file: file.into(),
            end,
            buffer: Vec::new(),
            spare,
            crc,
            fault: None,
            programs: Programs::default(),
            harm: None,
        };
        Ok(Self {
            blobs: Blobs::for_writing(folder.clone()),
            neighbours: runs::beside(&folder.path),
            folder,
            tail: Mutex::new(tail),
            synced_lines: Mutex::default(),
        })
    }

    pub fn append(&self, entry: &Entry) -> io::Result<Line> {
        let mut body = serde_json::to_vec(entry)?;
        body.pop();
        let tail = &mut *self.tail.lock();
        let closing = tail.end.advance(&body);
        tail.buffer.extend(body);
        tail.buffer.extend(closing.as_bytes());
        tail.programs.note(tail.end.lines, entry);
        if tail.buffer.len() >= BUFFER || tail.fault.is_some() {
            tail.write_out()?;
        }
        Ok(tail.end.lines)
    }

    /// After this, what was appended outlives the process.
    pub fn flush(&self) -> io::Result<()> {
        self.tail.lock().write_out()
    }

    /// After this, what was appended outlives a power cut. It blocks, and fails if it finds
    /// [harm](Self::harm).
    pub fn sync(&self) -> io::Result<()> {
        let mut synced_lines = self.synced_lines.lock();
        let mut tail = self.tail.lock();
        let harm = self.look(&mut tail, Look::Quick, &mut synced_lines)?;
        let (file, lines) = (Arc::clone(&tail.file), tail.end.lines);
        drop(tail);
        if *synced_lines != Some(lines) {
            self.blobs.sync()?;
            file.sync_data()?;
            if synced_lines.replace(lines).is_none() {
                self.folder.sync();
            }
        }
        harm.map_or(Ok(()), |harm| Err(io::Error::other(harm)))
    }

    /// Reads the whole record, to find the [harm](Self::harm) that a sync does not notice.
    pub fn verify(&self) -> io::Result<()> {
        let mut synced_lines = self.synced_lines.lock();
        self.look(&mut self.tail.lock(), Look::Thorough, &mut synced_lines).map(drop)
    }

    /// What this launch has found done to the record.
    pub fn harm(&self) -> Option<Harm> {
        self.tail.lock().harm.clone()
    }

    /// Puts the record back if it is harmed. None of it is synced then.
    fn look(
        &self,
        tail: &mut Tail,
        look: Look,
        synced_lines: &mut Option<Line>,
    ) -> io::Result<Option<Harm>> {
        tail.write_out()?;
        let harm = self.find_harm(tail, look).map(|what| self.mend(tail, what));
        synced_lines.take_if(|_| harm.is_some());
        tail.programs.forget_ended();
        Ok(harm)
    }

    fn find_harm(&self, tail: &Tail, look: Look) -> Option<&'static str> {
        if !self.folder.is_in_place() {
            return Some("the run's workspace was removed");
        }
        self.harm_to_journal(tail, look).or_else(|| {
            (look == Look::Thorough && !self.blobs.harmed().is_empty())
                .then_some("files in the run's blobs/ were removed or changed")
        })
    }

    fn harm_to_journal(&self, tail: &Tail, look: Look) -> Option<&'static str> {
        let Ok(found) = self.folder.path.join(JOURNAL).symlink_metadata() else {
            return Some("the run's journal was removed");
        };
        if !tail.file.metadata().is_ok_and(|it| (it.dev(), it.ino()) == (found.dev(), found.ino()))
        {
            return Some("the run's journal was replaced");
        }
        let is_whole = found.len() == tail.end.bytes && (look == Look::Quick || tail.has_its_crc());
        (!is_whole).then_some("the run's journal was overwritten")
    }

    fn mend(&self, tail: &mut Tail, what: &'static str) -> Harm {
        let failure = self.put_back(tail).err().map(|error| error.to_string());
        tail.fault.clone_from(&failure);
        let other_runs = self.neighbours.iter().filter(|run| !run.exists()).count();
        // The first harm is the cause. What is found later may be more of the same program's work.
        let first = Harm { what, suspects: tail.programs.suspects(), other_runs, failure: None };
        let harm = Harm { other_runs, failure, ..tail.harm.take().unwrap_or(first) };
        tail.harm.insert(harm).clone()
    }

    fn put_back(&self, tail: &mut Tail) -> io::Result<()> {
        if !self.folder.is_in_place() {
            self.folder.make_again()?;
        }
        if self.harm_to_journal(tail, Look::Thorough).is_some() {
            let mut new = tempfile::Builder::new().append(true).tempfile_in(&self.folder.path)?;
            tail.spare.copy(0..tail.end.bytes, &mut new)?;
            workspace::lock(new.as_file())?;
            self.folder.move_aside(Path::new(JOURNAL))?;
            tail.file = new.persist(self.folder.path.join(JOURNAL))?.into();
        }
        self.blobs.put_back()
    }
}

impl Tail {
    fn write_out(&mut self) -> io::Result<()> {
        if self.fault.is_none() {
            self.fault = (&*self.file).write_all(&self.buffer).err().map(|it| it.to_string());
            self.spare.push(&self.buffer);
            self.crc.update(&self.buffer);
        }
        self.buffer.clear();
        self.fault.clone().map_or(Ok(()), |fault| Err(io::Error::other(fault)))
    }

    fn has_its_crc(&self) -> bool {
        let mut crc = crc32fast::Hasher::new();
        read_in_parts(&self.file, |part| crc.update(part)).is_ok()
            && crc.finalize() == self.crc.clone().finalize()
    }
}

fn read_in_parts(file: &File, mut take: impl FnMut(&[u8])) -> io::Result<()> {
    let (mut part, mut offset) = (vec![0; BUFFER], 0);
    loop {
        match file.read_at(&mut part, offset)? {
            0 => return Ok(()),
            length => {
                take(&part[..length]);
                offset += length as u64;
            }
        }
    }
}
