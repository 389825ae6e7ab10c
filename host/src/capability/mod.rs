//! The one boundary that every effect crosses: here it is granted, charged and journalled.
//!
//! Each imported interface has a file, which adds its methods to [`Call`].

mod agent;
mod budget;
mod confinement;
mod content;
mod context;
mod fault;
mod files;
mod given;
mod http;
mod human;
mod metering;
mod model;
mod process;
mod script;
mod services;
mod tape;
mod tasks;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use async_trait::async_trait;
use serde_json::Value;

pub use budget::Budget;
pub use content::Content;
pub use fault::{Fatal, Fault, Problem, from_json};
pub use files::{Entry, Guard, View, WriteRequest};
pub use given::Given;
pub use http::HttpRequest;
pub use model::Conversation;
pub use script::{Script, Scripted};
pub use services::{Services, to_value};

use crate::config::Limits;
use crate::digest::Digest;
use crate::event::Event;
use crate::grant::{Denial, Grant, Grants};
use crate::jobs::Seat;
use crate::plugin::{Plugin, Plugins};
use crate::subprocess::Processes;
use crate::sync::Mutex;
use crate::text;
use crate::workspace::journal::Line;
use crate::workspace::report::Notes;

/// The most of one error, reason or concern that the report keeps.
pub const MAX_MESSAGE_BYTES: usize = 16 << 10;

/// The names of one instance.
#[derive(Debug, Clone, Default)]
pub struct Identity {
    /// For example `map[3]`.
    pub task_id: String,
    /// That, after the labels of its ancestors.
    pub label: String,
    /// Its key after those of its ancestors. Unlike the label, it survives edits to a list.
    pub lineage: String,
    /// Its own folder, from the workspace.
    pub folder: PathBuf,
}

/// What the calls of one attempt share.
pub struct Attempt {
    pub identity: Arc<Identity>,
    /// From 1.
    pub number: u32,
    /// The journal line that its effects belong to.
    pub line: Line,
    pub seed: Digest,
    pub tier: String,
    pub feedback: Option<String>,
    /// JSON.
    pub inputs: Arc<String>,
    /// Each validator's name, and its configuration as JSON.
    pub schemas: Vec<(String, String)>,
    pub seat: Arc<Seat>,
    pub engine: Arc<dyn Engine>,
    pub processes: Arc<Processes>,
    pub trace: Trace,
}

impl Attempt {
    /// The same attempt, with a log of its own.
    pub fn share(&self) -> Self {
        Self {
            identity: Arc::clone(&self.identity),
            tier: self.tier.clone(),
            feedback: self.feedback.clone(),
            inputs: Arc::clone(&self.inputs),
            schemas: self.schemas.clone(),
            seat: Arc::clone(&self.seat),
            engine: Arc::clone(&self.engine),
            trace: Trace { given: Arc::clone(&self.trace.given), ..Trace::default() },
            processes: Arc::clone(&self.processes),
            ..*self
        }
    }
}

/// What an attempt's calls leave behind.
#[derive(Debug, Default)]
pub struct Trace {
    pub log: Mutex<Vec<u8>>,
    pub has_scratch: AtomicBool,
    /// Once one call has left the record, what later calls recorded no longer holds.
    pub is_live: AtomicBool,
    pub may_have_changed_things: AtomicBool,
    pub given: Arc<Given>,
}

/// What a call needs from the engine that runs its task.
#[async_trait]
pub trait Engine: Send + Sync {
    fn plugins(&self) -> &Plugins;

    /// Runs a child plan whose instances are journalled under `scope`.
    async fn run_children(
        &self,
        caller: &Call,
        plan: Value,
        scope: Line,
        name: String,
    ) -> Result<Value, Fault>;

    async fn check_children(&self, caller: &Call, plan: Value) -> Vec<String>;

    /// Lets other inline tasks run while this one waits for a person.
    async fn leave_lane(&self);

    async fn return_to_lane(&self);
}

/// One call of one plugin.
pub struct Call {
    pub services: Arc<Services>,
    pub attempt: Arc<Attempt>,
    pub plugin: Arc<Plugin>,
    pub grants: Grants,
    pub tier: String,
    /// The folder that it may read: its own, or for an agent loop its caller's.
    home: Option<PathBuf>,
    is_agent_loop: bool,
    tape: Mutex<tape::Tape>,
    notes: Mutex<Notes>,
    /// Of the effect in progress. They are journalled with it, and so come back on a resume.
    effect_notes: Mutex<Notes>,
    logged: AtomicU64,
    written: AtomicU64,
    conversation_bytes: AtomicU64,
    child_plans: AtomicU64,
    child_tasks: AtomicU64,
}

impl Call {
    /// `name` tells the attempt's calls apart, as in `skill` or `validator.json_obj`.
    pub fn new(
        services: &Arc<Services>,
        attempt: &Arc<Attempt>,
        plugin: &Arc<Plugin>,
        grants: Grants,
        name: String,
    ) -> Self {
        Self {
            tape: Mutex::new(tape::Tape::new(services, attempt, attempt.line, name)),
            services: Arc::clone(services),
            attempt: Arc::clone(attempt),
            plugin: Arc::clone(plugin),
            grants,
            tier: attempt.tier.clone(),
            home: plugin.home.clone(),
            is_agent_loop: false,
            notes: Mutex::default(),
            effect_notes: Mutex::default(),
            logged: AtomicU64::new(0),
            written: AtomicU64::new(0),
            conversation_bytes: AtomicU64::new(0),
            child_plans: AtomicU64::new(0),
            child_tasks: AtomicU64::new(0),
        }
    }

    pub fn limits(&self) -> &Limits {
        &self.plugin.limits
    }

    /// All that was noted, even by an effect that was cut short.
    pub fn take_notes(&self) -> Notes {
        let mut notes = self.notes.take();
        notes.absorb(self.effect_notes.take());
        notes
    }

    /// Adds to the notes of the effect in progress.
    pub fn note(&self, notes: Notes) {
        self.effect_notes.lock().absorb(notes);
    }

    /// `text` as it may be stored or shown.
    pub fn presentable(&self, text: String) -> String {
        self.services.presentable(text)
    }

    /// An error or a reason, as a policy and the next attempt get it.
    pub fn message(&self, text: String) -> String {
        text::clip(&self.attempt.trace.given.mask(text).0, MAX_MESSAGE_BYTES).into_owned()
    }

    fn require(&self, need: &Grant) -> Result<(), Problem> {
        self.grants.check(need).map_err(|denial| self.deny(denial))
    }

    /// Notes a denial for the report, and gives it as the plugin sees it.
    fn deny(&self, Denial { request, message, grant }: Denial) -> Problem {
        let problem = Problem::new(Problem::DENIED, &message);
        let mask = |text| self.presentable(text);
        let denial =
            Denial { request: mask(request), message: mask(message), grant: grant.map(mask) };
        self.note(Notes { denials: vec![denial], ..Notes::default() });
        problem
    }

    fn show_activity(&self, text: &str) {
        let masked = self.services.portable.mask(text.to_owned());
        let text = text::clip(masked.lines().next().unwrap_or_default(), 200).into_owned();
        let instance = self.attempt.identity.label.clone();
        self.services.audience.observe(Event::Activity { instance, text });
    }
}
