//! What each running attempt did last, for those who watch from another process.
//!
//! It is no part of the record, so a failure to write or read it only shows less.

use std::collections::HashMap;
use std::path::Path;

use parking_lot::Mutex;

use super::{Folder, Workspace};
use crate::text;

const FILE: &str = "activity.json";
const UNFINISHED: &str = "activity.part";
const MAX_TEXT_BYTES: usize = 300;

/// By each attempt's line in the journal.
pub type Latest = HashMap<u64, String>;

#[derive(Debug, Default)]
pub struct Activity(Mutex<State>);

#[derive(Debug, Default)]
struct State {
    latest: Latest,
    is_unwritten: bool,
}

impl Activity {
    pub fn note(&self, attempt: u64, text: &str) {
        let state = &mut *self.0.lock();
        state.latest.insert(attempt, text::clip(text, MAX_TEXT_BYTES).into_owned());
        state.is_unwritten = true;
    }

    pub fn forget(&self, attempt: u64) {
        self.0.lock().latest.remove(&attempt);
    }

    pub fn write(&self, workspace: &Workspace) {
        let mut state = self.0.lock();
        if !std::mem::take(&mut state.is_unwritten) {
            return;
        }
        let (json, dir) = (serde_json::to_vec(&state.latest), workspace.folder.dir());
        drop(state);
        _ = dir
            .write(UNFINISHED, json.unwrap_or_default())
            .and_then(|()| dir.rename(UNFINISHED, &dir, FILE));
    }

    pub fn remove(workspace: &Workspace) {
        _ = workspace.folder.dir().remove_file(FILE);
    }

    pub fn read(workspace: &Path) -> Latest {
        let json = Folder::open(workspace).and_then(|folder| folder.dir().read(FILE));
        json.ok().and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default()
    }
}
