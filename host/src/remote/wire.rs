//! What a run and a worker tell each other. Any change here needs a new [`WIRE`].

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::files::Manifest;
use crate::attempt::{Request, Response};
use crate::backend::Usage;
use crate::capability::port::{Asking, Bill, Children, Reserved, Step, Wanted};
use crate::capability::{Content, Problem, Recording};
use crate::config::Isolation;
use crate::digest::Digest;
use crate::grant::{self, Grant};
use crate::ids::EffectId;
use crate::journal::Snapshot;
use crate::report::Notes;
use crate::tree::transfer::Outline;

/// It holds the release too, since both sides must have the same built-in plugins.
pub const WIRE: &str = concat!("wire1-", env!("CARGO_PKG_VERSION"));

/// All that the queue carries for a dispatch.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Order {
    pub run: Digest,
    pub id: Digest,
    /// Of the [`Dispatch`].
    pub object: Digest,
    /// For the checks of secrets. It is kept from the store, which holds those checks.
    pub salt: Digest,
}

/// One try at a request. It ends early if it needs something that only the run can do.
#[derive(Serialize, Deserialize)]
pub struct Dispatch {
    /// For the worker's log.
    pub instance: String,
    pub requirements: Requirements,
    pub project: Project,
    pub files: Files,
    /// Of a [`Plugins`].
    pub plugins: Digest,
    /// The artefacts, and the attempt's scratch folder.
    pub workspace: Manifest,
    /// An encoded [`Work`].
    pub work: Value,
    /// As the journal has it, with the blobs that it names.
    pub recording: (Recording, Vec<(Digest, Value)>),
    pub budget: Budget,
}

#[derive(Serialize, Deserialize)]
pub struct Work {
    pub request: Request,
    pub replies: Vec<(Digest, Reply)>,
}

/// What a task's plugins are known to need.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirements {
    pub grants: BTreeSet<String>,
    pub tiers: BTreeSet<String>,
}

/// Equal ones share their copies on a worker.
#[derive(Clone, Serialize, Deserialize)]
pub struct Project {
    /// Tells it from another with the same name.
    pub id: Digest,
    pub outline: Outline,
    pub isolation: Isolation,
    /// The user's grants, for `setup`.
    pub given: Vec<Grant>,
}

#[derive(Serialize, Deserialize)]
pub struct Files {
    /// The same for a whole launch. A worker that lacks it asks.
    pub base: Snapshot,
    pub now: Snapshot,
    pub branch: Option<String>,
    /// From the one to the other.
    pub pack: Content,
}

/// Those that are not built in, in the order of their search.
#[derive(Default, Serialize, Deserialize)]
pub struct Plugins {
    pub packages: Vec<Package>,
    pub files: Manifest,
}

/// Paths are among [`Plugins::files`].
#[derive(Serialize, Deserialize)]
pub enum Package {
    OnDisk { location: PathBuf, component: Option<PathBuf> },
    Added { name: String, origin: String, component: PathBuf },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Budget {
    Unlimited,
    /// The run has a budget, and has given nothing yet.
    Nothing,
    /// `held` is absent for one job of an agent program.
    Share {
        reserved: Reserved,
        held: Option<Usage>,
    },
}

/// What has happened since the checkpoint before.
#[derive(Serialize, Deserialize)]
pub struct Checkpoint {
    pub worker: String,
    pub log: Vec<Logged>,
    /// What the dispatch began with.
    pub from: Snapshot,
    /// What the copy holds now, if that has changed, and the objects that lead there from `from`.
    pub files: Option<(Snapshot, Content)>,
    /// The artefacts that it has claimed, and its scratch folder.
    pub workspace: Manifest,
    /// What git has half done in the copy, such as a merge. That does not travel with the files.
    pub unsettled: Vec<String>,
    pub end: Option<End>,
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Logged {
    Step(SystemTime, EffectId, Box<Step>),
    Bill(Bill),
    Claim(PathBuf),
    Notice(String),
}

#[derive(Serialize, Deserialize)]
pub enum End {
    /// An encoded [`Outcome`].
    Ran(Value),
    /// It did not begin, since neither the worker nor the store has these.
    Lacks(Vec<Lacked>),
}

#[derive(Serialize, Deserialize)]
pub struct Outcome {
    pub response: Response,
    /// Why the response is not the last.
    pub need: Option<Need>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Lacked {
    Object(Digest),
    /// The way to `wanted` from the base that the worker has.
    Base {
        wanted: Snapshot,
        known: Option<Snapshot>,
    },
}

/// What only the run can do. The next dispatch carries the reply.
#[derive(Serialize, Deserialize)]
pub enum Need {
    Budget(Wanted),
    Quota(String, Duration),
    /// The digest is what the reply is known by.
    Reply(Digest, Question),
}

#[derive(Serialize, Deserialize)]
pub enum Question {
    Person(Asking),
    Children(Children),
    Check(Value, u64),
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Reply {
    Person(String),
    Children(Result<Value, Problem>, Box<Notes>),
    Check(Vec<String>),
}

/// This and [`Offer`] pass between all versions, so they may only gain optional fields.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Inquiry {
    pub requirements: Requirements,
    /// An object, which shows whether both use one store.
    pub sample: String,
}

#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub name: String,
    pub wire: String,
    pub lacks: Vec<String>,
}

impl Project {
    pub fn allows(&self, need: &Grant) -> bool {
        grant::is_within(need, &self.given)
    }
}

impl Requirements {
    pub fn add(&mut self, other: &Self) {
        self.grants.extend(other.grants.iter().cloned());
        self.tiers.extend(other.tiers.iter().cloned());
    }
}

/// By label.
pub type ByLabel = BTreeMap<String, Requirements>;
