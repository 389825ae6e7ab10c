//! The effects that an attempt made in an earlier launch.

use serde::{Deserialize, Serialize};

use crate::ids::CallId;
use crate::journal::{Asked, Stored};
use crate::report::Notes;

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Recording {
    /// Nothing may happen that is not recorded here.
    pub is_replay: bool,
    pub tapes: Vec<(CallId, RecordedTape)>,
}

/// Of one call.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RecordedTape {
    pub effects: Vec<RecordedEffect>,
    /// Each reading of the clocks, and how often it was given.
    pub clock: Vec<(u64, u64)>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordedEffect {
    pub asked: Asked,
    /// Its result and notes, if it ended. A secret has no result.
    pub ended: Option<(Option<Stored>, Notes)>,
}

impl Recording {
    pub fn tape(&self, call: &CallId) -> Option<&RecordedTape> {
        self.tapes.iter().find(|(recorded, _)| recorded == call).map(|(_, tape)| tape)
    }
}
