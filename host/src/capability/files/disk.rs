//! The file operations themselves, through cap-std.

use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, File, OpenOptions, OpenOptionsExt};
use rustix::fs::OFlags;

use super::Metadata;
use super::guard::{Refusal, Target, View};
use crate::capability::{Content, Problem};
use crate::digest::Digest;
use crate::paths;
use parking_lot::Mutex;

/// Two calls that write the same file would share its unfinished copy, so they take turns.
static WRITING: [Mutex<()>; 16] = [const { Mutex::new(()) }; 16];

impl Target {
    pub(super) fn open_anchor(&self) -> io::Result<(Dir, &Path)> {
        Ok((
            Dir::open_ambient_dir(&self.anchor_at, cap_std::ambient_authority())?,
            paths::shorten(&self.path, &self.anchor),
        ))
    }
}

/// Opening a pipe or a device could wait for ever.
fn not_a_file() -> io::Error {
    io::Error::other("not a regular file")
}

fn open(anchor: &Dir, inside: &Path) -> io::Result<File> {
    let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed();
    anchor.open_with(inside, OpenOptions::new().read(true).custom_flags(flags))
}

/// Reads many listed files, with one buffer and few system calls.
#[derive(Default)]
pub(super) struct Reader {
    anchor: Option<(PathBuf, Dir)>,
    content: Vec<u8>,
}

impl Reader {
    /// `None` for a file whose start shows that it is binary.
    pub fn text(
        &mut self,
        view: &View,
        path: &str,
        target: &Target,
    ) -> Result<Option<&[u8]>, Refusal> {
        const START: usize = 64 << 10;
        let (_, anchor) = match &mut self.anchor {
            Some(held) if held.0.as_os_str() == target.anchor_at.as_os_str() => held,
            other => other.insert((target.anchor_at.clone(), target.open_anchor()?.0)),
        };
        let file = open(anchor, paths::shorten(&target.path, &target.anchor))?.into_std();
        let mut file = file.take(view.file_size.0.saturating_add(1));
        self.content.clear();
        self.content.reserve(START);
        if file.by_ref().take(START as u64).read_to_end(&mut self.content)? == START {
            if self.content.contains(&0) {
                return Ok(None);
            }
            file.read_to_end(&mut self.content)?;
        }
        view.admit(path, &self.content)?;
        Ok(Some(&self.content))
    }
}

impl View {
    pub fn read(&self, path: &str) -> Result<Content, Refusal> {
        self.read_file(path).map_err(|refusal| refusal.of_reading(path))
    }

    fn read_file(&self, path: &str) -> Result<Content, Refusal> {
        let target = self.readable(path)?;
        let (anchor, inside) = target.open_anchor()?;
        let metadata = anchor.symlink_metadata(inside)?;
        if metadata.is_symlink() {
            return Err(io::Error::from(ErrorKind::NotFound).into());
        }
        let file = metadata.is_file().then(|| open(&anchor, inside));
        let mut content = Vec::new();
        file.ok_or_else(not_a_file)??
            .take(self.file_size.0.saturating_add(1))
            .read_to_end(&mut content)?;
        self.admit(path, &content)?;
        Ok(Content(content))
    }

    fn admit(&self, path: &str, content: &[u8]) -> Result<(), Problem> {
        if content.len() as u64 > self.file_size.0 {
            let excess = format_args!("{path} is larger than {}", self.file_size);
            return Err(Problem::limit(excess, "file_size"));
        }
        Ok(())
    }

    pub fn stat(&self, path: &str) -> Result<Option<Metadata>, Refusal> {
        let found = self.readable(path).and_then(|target| {
            let (anchor, inside) = target.open_anchor()?;
            Ok(anchor.symlink_metadata(inside)?)
        });
        match found {
            Ok(found) if found.is_dir() => Ok(Some(Metadata { is_dir: true, size: 0 })),
            Ok(found) => Ok(found.is_file().then(|| Metadata { is_dir: false, size: found.len() })),
            Err(Refusal::Io(error)) if paths::is_missing(&error) => Ok(None),
            Err(refusal) => Err(refusal),
        }
    }
}

/// By rename, so that a crash leaves the old content or the new, and no hard link is written through.
pub fn write(target: &Target, content: &[u8]) -> io::Result<()> {
    let (anchor, inside) = target.open_anchor()?;
    let existing = anchor.symlink_metadata(inside).ok();
    match &existing {
        Some(metadata) if !metadata.is_file() => return Err(not_a_file()),
        Some(metadata) if metadata.permissions().readonly() => {
            return Err(ErrorKind::PermissionDenied.into());
        }
        _ => inside.parent().map_or(Ok(()), |parent| anchor.create_dir_all(parent))?,
    }
    // Named after its file, so that a resume clears away one that a kill has left.
    let name = Digest::of(target.path.as_os_str().as_encoded_bytes());
    let _turn = WRITING[usize::from(name.to_bytes()[0]) % WRITING.len()].lock();
    let unfinished = inside.with_file_name(format!(".planbox-{}.part", name.short(16)));
    _ = anchor.remove_file(&unfinished);
    let mut file =
        anchor.open_with(&unfinished, OpenOptions::new().write(true).create_new(true))?;
    existing
        .map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))
        .and_then(|()| file.write_all(content))
        .and_then(|()| anchor.rename(&unfinished, &anchor, inside))
        .inspect_err(|_| _ = anchor.remove_file(&unfinished))
}

pub fn remove(target: &Target) -> io::Result<()> {
    let (anchor, inside) = target.open_anchor()?;
    if anchor.symlink_metadata(inside)?.is_dir() {
        anchor.remove_dir(inside)
    } else {
        anchor.remove_file(inside)
    }
}
