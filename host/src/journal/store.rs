//! Values in the journal. A large one is a file under `blobs/`, named by its digest.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};

use memchr::memmem;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::read_json;
use super::spare::Spare;
use crate::digest::Digest;
use crate::json::into_text;
use crate::workspace::Folder;
use parking_lot::Mutex;

const FOLDER: &str = "blobs";
const MAX_INLINE_BYTES: usize = 4096;

/// Equal values are stored equally, so these can be compared without loading them.
#[derive(Debug, Clone, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stored {
    Value(Value),
    Blob(Digest),
    /// The texts of `pieces` add up to the JSON that has `digest`. Other values share some of them.
    Joined {
        digest: Digest,
        pieces: Vec<Stored>,
    },
}

/// How a large value is kept makes no difference.
impl PartialEq for Stored {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Value(own), Self::Value(other)) => own == other,
            _ => self.digest() == other.digest(),
        }
    }
}

/// Large text that many values hold in their JSON.
#[derive(Debug)]
pub struct SharedPiece {
    text: String,
    stored: Stored,
}

#[derive(Debug)]
pub struct Blobs {
    workspace: Folder,
    /// Those that were written or found whole, each with its place in `spare`.
    known: Mutex<HashMap<Digest, Range<u64>>>,
    spare: Mutex<Spare>,
    unsynced: Mutex<Vec<Digest>>,
}

impl Stored {
    /// How `value` is stored, and its JSON.
    pub fn of(value: Value) -> (Self, String) {
        let json = value.to_string();
        (
            if json.len() <= MAX_INLINE_BYTES {
                Self::Value(value)
            } else {
                Self::Blob(Digest::of(&json))
            },
            json,
        )
    }

    /// Of a large value's JSON.
    pub fn digest(&self) -> Option<Digest> {
        match self {
            Self::Value(_) => None,
            Self::Blob(digest) | Self::Joined { digest, .. } => Some(*digest),
        }
    }

    /// Those that loading it needs.
    pub fn blobs(&self) -> impl Iterator<Item = Digest> {
        let parts = match self {
            Self::Joined { pieces, .. } => pieces,
            whole => std::slice::from_ref(whole),
        };
        parts.iter().filter_map(Self::digest)
    }
}

impl Blobs {
    pub fn for_reading(workspace: &Path) -> io::Result<Self> {
        Ok(Self::new(Folder::open(workspace)?, Spare::default()))
    }

    pub(super) fn for_writing(workspace: Folder) -> Self {
        let spare = Spare::new_in(&workspace.path);
        Self::new(workspace, spare)
    }

    fn new(workspace: Folder, spare: Spare) -> Self {
        let spare = Mutex::new(spare);
        Self { workspace, known: Mutex::default(), spare, unsynced: Mutex::default() }
    }

    /// Keeps what [`Stored::of`] gave.
    pub fn keep(&self, (stored, json): (Stored, String)) -> io::Result<Stored> {
        let Stored::Blob(digest) = stored else { return Ok(stored) };
        if !self.is_known(digest) {
            match self.write(digest, json.as_bytes()) {
                // The workspace was removed. The next sync finds that, and writes the blob.
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                written => written?,
            }
            self.unsynced.lock().push(digest);
            self.remember(digest, json.as_bytes());
        }
        Ok(stored)
    }

    /// Keeps `value` for [`Self::keep_around`], if it is large enough to be worth that.
    pub fn share(&self, value: &Value) -> io::Result<Option<SharedPiece>> {
        let json = value.to_string();
        if json.len() <= MAX_INLINE_BYTES {
            return Ok(None);
        }
        // Without its quotes, a text is also found within a longer one.
        let text = if value.is_string() { json[1..json.len() - 1].to_owned() } else { json };
        Ok(Some(SharedPiece { stored: self.keep(Stored::of(text.as_str().into()))?, text }))
    }

    /// Keeps what [`Stored::of`] gave, apart from the `shared` pieces within it.
    pub fn keep_around(
        &self,
        (stored, json): (Stored, String),
        shared: &[SharedPiece],
    ) -> io::Result<Stored> {
        let first_in = |text: &str| {
            let found = shared
                .iter()
                .filter_map(|it| Some((memmem::find(text.as_bytes(), it.text.as_bytes())?, it)));
            found.min_by_key(|(start, piece)| (*start, Reverse(piece.text.len())))
        };
        let (mut pieces, mut rest) = (Vec::new(), json.as_str());
        while let Some((start, piece)) = first_in(rest) {
            pieces.extend([self.keep(Stored::of(rest[..start].into()))?, piece.stored.clone()]);
            rest = &rest[start + piece.text.len()..];
        }
        match stored {
            Stored::Blob(digest) if !pieces.is_empty() => {
                pieces.push(self.keep(Stored::of(rest.into()))?);
                Ok(Stored::Joined { digest, pieces })
            }
            _ => self.keep((stored, json)),
        }
    }

    pub fn load(&self, stored: &Stored) -> io::Result<Value> {
        match stored {
            Stored::Value(value) => Ok(value.clone()),
            Stored::Blob(digest) => Ok(read_json(&self.read(*digest)?)?),
            Stored::Joined { pieces, .. } => {
                let texts = pieces.iter().map(|piece| self.load(piece).map(into_text));
                Ok(read_json(texts.collect::<io::Result<String>>()?.as_bytes())?)
            }
        }
    }

    pub fn copy_from(&self, other: &Self, stored: &Stored) -> io::Result<()> {
        stored.blobs().filter(|digest| !self.is_known(*digest)).try_for_each(|digest| {
            let json = String::from_utf8(other.read(digest)?).map_err(io::Error::other)?;
            self.keep((Stored::Blob(digest), json)).map(drop)
        })
    }

    /// Takes on the blobs that were found whole when this workspace's journal was read.
    pub fn adopt(&self, earlier: &Self) -> io::Result<()> {
        earlier.known.lock().keys().try_for_each(|&digest| self.verify(digest))
    }

    /// Fails unless the blob can be loaded: with `NotFound` if it is missing or empty, and with
    /// `InvalidData` if it holds something else.
    pub fn verify(&self, digest: Digest) -> io::Result<()> {
        if !self.is_known(digest) {
            self.remember(digest, &self.read(digest)?);
        }
        Ok(())
    }

    /// The known ones that cannot be loaded now, each with its place in `spare`.
    pub(super) fn harmed(&self) -> Vec<(Digest, Range<u64>)> {
        let known = self.known.lock().clone();
        known.into_iter().filter(|(digest, _)| self.read(*digest).is_err()).collect()
    }

    pub(super) fn put_back(&self) -> io::Result<()> {
        for (digest, place) in self.harmed() {
            let mut json = Vec::new();
            self.spare.lock().copy(place, &mut json)?;
            self.workspace.move_aside(&path(digest))?;
            self.write(digest, &json)?;
            self.unsynced.lock().push(digest);
        }
        Ok(())
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        let (unsynced, dir) = (std::mem::take(&mut *self.unsynced.lock()), self.workspace.dir());
        if unsynced.is_empty() {
            return Ok(());
        }
        let mut paths = unsynced.iter().copied().map(path).chain([FOLDER.into(), ".".into()]);
        let synced = paths.try_for_each(|path| dir.open(path)?.sync_all());
        synced.inspect_err(|_| self.unsynced.lock().extend(unsynced))
    }

    fn is_known(&self, digest: Digest) -> bool {
        self.known.lock().contains_key(&digest)
    }

    fn remember(&self, digest: Digest, json: &[u8]) {
        let place = self.spare.lock().push(json);
        self.known.lock().insert(digest, place);
    }

    fn write(&self, digest: Digest, json: &[u8]) -> io::Result<()> {
        // Another task may just have stored it, and a new file would undo the sync of that one.
        if self.read(digest).is_ok() {
            return Ok(());
        }
        let dir = self.workspace.dir();
        let unfinished = Path::new(FOLDER).join(format!("{:016x}.part", rand::random::<u64>()));
        dir.create_dir_all(FOLDER)?;
        dir.write(&unfinished, json).inspect_err(|_| _ = dir.remove_file(&unfinished))?;
        dir.rename(unfinished, &dir, path(digest))
    }

    fn read(&self, digest: Digest) -> io::Result<Vec<u8>> {
        let path = path(digest);
        let (kind, fault) = match self.workspace.dir().read(&path) {
            Ok(json) if Digest::of(&json) == digest => return Ok(json),
            // A power cut may leave a file with its length, but not its content.
            Ok(json) if json.iter().all(|&byte| byte == 0) => (ErrorKind::NotFound, "empty".into()),
            Ok(_) => (ErrorKind::InvalidData, "missing or changed".into()),
            Err(error) if error.kind() == ErrorKind::NotFound => (error.kind(), "missing".into()),
            Err(error) => (error.kind(), format!("unreadable: {error}")),
        };
        Err(io::Error::new(kind, format!("{} is {fault}", path.display())))
    }
}

fn path(digest: Digest) -> PathBuf {
    Path::new(FOLDER).join(digest.hex())
}
