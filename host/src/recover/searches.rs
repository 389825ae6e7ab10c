//! Whether an edit between two launches changes what a search finds.
//!
//! A run that changes nothing leaves each recorded answer true. Any other asks again as it ends.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use serde_json::Value;

use crate::capability::{Host, View, searched_path};
use crate::digest::Digest;
use crate::halt::Stop;
use crate::journal::{Blobs, Effect, Kind, Record};

/// The requests of a run's searches, by their digests.
#[derive(Default)]
pub struct Searches(Mutex<BTreeMap<Digest, Value>>);

impl Searches {
    pub fn note(&self, record: &Record, blobs: &Blobs, effect: &Effect) -> Result<(), Stop> {
        let request = request_of(record, blobs, effect)?;
        self.0.lock().extend(request.map(|it| (effect.request.digest, it)));
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn answers(&self, host: &Host, view: &View) -> BTreeMap<Digest, Digest> {
        self.0.lock().iter().map(|(key, request)| (*key, answer(host, view, request))).collect()
    }
}

/// The request of an effect that has searched files outside the workspace.
pub fn request_of(record: &Record, blobs: &Blobs, effect: &Effect) -> Result<Option<Value>, Stop> {
    if effect.request.kind != Kind::Search || effect.problem_code().is_some() {
        return Ok(None);
    }
    let request = record.load(blobs, &effect.request.request)?;
    let is_own = std::path::Path::new(searched_path(&request)).starts_with(record.workspace.path());
    Ok((!is_own).then_some(request))
}

/// The digest of what `request` finds now.
pub fn answer(host: &Host, view: &View, request: &Value) -> Digest {
    digest(host, view.answer_search(Kind::Search, request))
}

pub fn digest(host: &Host, answer: Value) -> Digest {
    Digest::of(host.portable.encode(answer).to_string())
}

pub fn describe(request: &Value) -> String {
    let pattern = match &request["pattern"] {
        Value::Array(globs) => crate::text::quoted(globs.iter().filter_map(Value::as_str)),
        pattern => crate::text::quoted(pattern.as_str()),
    };
    format!("what matches {pattern} in {}", searched_path(request))
}
