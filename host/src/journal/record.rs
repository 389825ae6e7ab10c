//! All that one launch writes down. A fault of the disk pauses the run.

use std::io;
use std::sync::Arc;

use serde_json::Value;

use super::SharedPiece;
use super::{Blobs, Entry, Journal, Line, Lost, Portable, Stored};
use crate::digest::Digest;
use crate::halt::{Halt, Stop};
use crate::json;
use crate::workspace::Workspace;

pub struct Record {
    pub workspace: Arc<Workspace>,
    pub journal: Journal,
    pub portable: Arc<Portable>,
    pub halt: Arc<Halt>,
}

impl Record {
    /// Pauses the run if `result` is an error.
    pub fn or_pause<T>(&self, result: io::Result<T>) -> Result<T, Stop> {
        let workspace = self.workspace.path().display();
        result.map_err(|it| self.halt.raise(Stop::storage_fault(format_args!("{workspace}: {it}"))))
    }

    pub fn append(&self, entry: &Entry) -> Result<Line, Stop> {
        self.or_pause(self.journal.append(entry))
    }

    pub fn flush(&self) -> Result<(), Stop> {
        self.or_pause(self.journal.flush())
    }

    pub async fn sync(self: &Arc<Self>) -> Result<(), Stop> {
        let record = Arc::clone(self);
        let synced = tokio::task::spawn_blocking(move || record.journal.sync()).await;
        self.or_pause(synced.unwrap_or_else(|error| Err(io::Error::other(error))))
    }

    /// Makes a value ready for a line of the journal.
    pub fn store(&self, value: Value) -> Result<Stored, Stop> {
        self.or_pause(self.journal.blobs.keep(Stored::of(self.portable.encode(value))))
    }

    pub fn share(&self, value: Value) -> Result<Option<SharedPiece>, Stop> {
        self.or_pause(self.journal.blobs.share(&self.portable.encode(value)))
    }

    /// Stores what `value` holds besides the `shared` pieces.
    pub fn store_around(&self, value: Value, shared: &[SharedPiece]) -> Result<Stored, Stop> {
        self.or_pause(
            self.journal.blobs.keep_around(Stored::of(self.portable.encode(value)), shared),
        )
    }

    /// As [`Self::store`], for the JSON of a list that is too long to parse whole.
    pub fn store_list(&self, json: &str) -> Result<Stored, Stop> {
        let encoded = json::map_list(json, |item, _| self.portable.encode(item));
        let encoded = encoded.ok_or_else(|| Stop::bug("a long list is no JSON"))?;
        self.or_pause(self.journal.blobs.keep((Stored::Blob(Digest::of(&encoded)), encoded)))
    }

    /// Gives back a stored value, even if a secret in it is lost.
    pub fn load(&self, blobs: &Blobs, stored: &Stored) -> Result<Value, Stop> {
        Ok(self.portable.decode(self.or_pause(blobs.load(stored))?))
    }

    /// Gives back exactly the value that was stored, if that can be done.
    pub fn restore(&self, blobs: &Blobs, stored: &Stored) -> Result<Result<Value, Lost>, Stop> {
        Ok(self.portable.restore(self.or_pause(blobs.load(stored))?))
    }
}
