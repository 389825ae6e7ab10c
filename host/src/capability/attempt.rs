//! What the calls of one request share.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::clock::Clock;
use super::{Given, Host, Port, Recording};
use crate::digest::Digest;
use crate::ids::InstancePath;
use crate::subprocess::Processes;
use crate::workspace::SCRATCH;

/// What plugins are told of their attempt.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Context {
    pub instance: Arc<InstancePath>,
    /// From 1.
    pub number: u32,
    /// Random numbers and the scratch folder's name follow from it.
    pub seed: Digest,
    pub tier: String,
    pub feedback: Option<String>,
    /// Whether validators are asked again, about merged changes.
    pub is_recheck: bool,
    /// Whether the skill's agents are given the project's instructions.
    pub has_instructions: bool,
    /// JSON.
    pub inputs: Arc<String>,
    /// Each validator's name, and its configuration as JSON.
    pub schemas: Vec<(String, String)>,
    /// For each request.
    pub timeout: Duration,
}

/// What one request of an attempt hands on to the next.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Trace {
    /// Once one call has left the record, what later calls recorded no longer holds.
    pub is_live: bool,
    pub has_scratch: bool,
    pub given: Given,
    /// Of the time-out, by earlier dispatches of this same request.
    pub time_used: Duration,
}

pub struct Attempt {
    pub host: Arc<Host>,
    pub port: Arc<dyn Port>,
    pub context: Arc<Context>,
    pub recording: Arc<Recording>,
    pub clock: Clock,
    pub processes: Processes,
    pub trace: Mutex<Trace>,
    pub log: Mutex<Vec<u8>>,
}

impl Context {
    /// The attempt's own folder, from the workspace. The name stays the same across resumes.
    pub fn scratch_folder(&self) -> PathBuf {
        Path::new(SCRATCH).join(self.seed.short(16))
    }
}

impl Attempt {
    /// Its time starts now.
    pub fn start(
        host: &Arc<Host>,
        port: Arc<dyn Port>,
        context: Arc<Context>,
        recording: Arc<Recording>,
        mut trace: Trace,
    ) -> Arc<Self> {
        Arc::new(Self {
            host: Arc::clone(host),
            clock: Clock::start(context.timeout, std::mem::take(&mut trace.time_used)),
            processes: host.tree.processes(),
            trace: Mutex::new(trace),
            log: Mutex::default(),
            port,
            context,
            recording,
        })
    }

    pub fn take_log(&self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut *self.log.lock())).into_owned()
    }
}
