//! A second copy of what a run records, out of the reach of its programs.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path;

/// A file with no name, which the system removes however the process ends.
///
/// A run can do without it, so after a fault it only stops keeping anything.
#[derive(Debug, Default)]
pub struct Spare {
    file: Option<BufWriter<File>>,
    length: u64,
}

impl Spare {
    pub fn new_in(folder: &Path) -> Self {
        let file = tempfile::tempfile_in(folder).ok();
        Self { file: file.map(|file| BufWriter::with_capacity(1 << 16, file)), length: 0 }
    }

    /// Gives the place of `bytes`.
    pub fn push(&mut self, bytes: &[u8]) -> Range<u64> {
        self.file.take_if(|file| file.write_all(bytes).is_err());
        let start = self.length;
        self.length += bytes.len() as u64;
        start..self.length
    }

    pub fn copy(&mut self, place: Range<u64>, to: &mut impl Write) -> io::Result<()> {
        let file = self.file.as_mut().ok_or_else(|| io::Error::other("no copy could be kept"))?;
        file.seek(SeekFrom::Start(place.start))?;
        let copied = io::copy(&mut file.get_ref().take(place.end - place.start), to);
        file.seek(SeekFrom::End(0)).and(copied).map(drop)
    }
}
