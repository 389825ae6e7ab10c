//! One call of one plugin, and what it leaves for the report.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;

use super::mcp_client::Connections;
use super::port::News;
use super::tape::Tape;
use super::{Attempt, Context, Fatal, Fault, Host, Problem};
use crate::backend::ReplyFormat;
use crate::config::Limits;
use crate::grant::{Denial, Grant, Grants};
use crate::halt::Stop;
use crate::ids::{CallId, ErrorCode};
use crate::plugin::{Plugin, Role};
use crate::report::{MAX_MESSAGE_BYTES, Notes};
use crate::text;

const MAX_LAST_WORDS_BYTES: u64 = 400;
const MAX_ACTIVITY_BYTES: usize = 200;

pub struct Call {
    pub attempt: Arc<Attempt>,
    pub plugin: Arc<Plugin>,
    pub grants: Grants,
    pub tier: String,
    /// The folder that it may read: its own, or for an agent loop its caller's.
    pub(super) home: Option<PathBuf>,
    /// Present exactly for an agent loop.
    pub(super) briefing: Option<Briefing>,
    pub(super) mcp: Connections,
    pub(super) tape: Mutex<Tape>,
    pub(super) notes: Mutex<Notes>,
    /// Of the effect in progress. They are recorded with it, and so come back on a resume.
    pub(super) effect_notes: Mutex<Notes>,
    pub(super) used: Used,
}

/// What the host adds to an agent's prompt. It is no part of the recorded request, so a resume
/// keeps the turns from before a change to it.
#[derive(Clone, Default)]
pub(super) struct Briefing {
    pub instructions: String,
    pub reply_format: Option<ReplyFormat>,
}

/// What counts against the call's limits.
#[derive(Default)]
pub(super) struct Used {
    pub logged: AtomicU64,
    pub written: AtomicU64,
    pub conversation_bytes: AtomicU64,
    pub child_plans: AtomicU64,
    pub child_tasks: AtomicU64,
}

impl Call {
    pub fn new(attempt: &Arc<Attempt>, plugin: &Arc<Plugin>, grants: Grants, id: CallId) -> Self {
        let recorded = attempt.recording.tape(&id);
        let tape = match recorded {
            Some(_) if attempt.trace.lock().is_live => Tape::superseding(id),
            recorded => Tape::new(id, recorded),
        };
        Self {
            attempt: Arc::clone(attempt),
            plugin: Arc::clone(plugin),
            grants,
            tier: attempt.context.tier.clone(),
            home: plugin.home.clone(),
            briefing: None,
            mcp: Connections::default(),
            tape: Mutex::new(tape),
            notes: Mutex::default(),
            effect_notes: Mutex::default(),
            used: Used::default(),
        }
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.attempt.host
    }

    pub fn context(&self) -> &Context {
        &self.attempt.context
    }

    pub fn limits(&self) -> &Limits {
        &self.plugin.limits
    }

    /// An agent could edit the instructions, so none that judges its work is given them.
    pub(super) fn has_instructions(&self) -> bool {
        self.context().has_instructions && self.plugin.role == Role::Skill
    }

    /// All that was noted, even by an effect that was cut short.
    pub fn take_notes(&self) -> Notes {
        let mut notes = std::mem::take(&mut *self.notes.lock());
        notes.absorb(std::mem::take(&mut self.effect_notes.lock()));
        notes
    }

    /// Adds to the notes of the effect in progress.
    pub(super) fn note(&self, notes: Notes) {
        self.effect_notes.lock().absorb(notes);
    }

    pub(super) fn note_concerns(&self, concerns: impl IntoIterator<Item = String>) {
        let concerns = concerns.into_iter().map(|it| self.presentable(it)).collect();
        self.note(Notes { concerns, ..Notes::default() });
    }

    pub fn concern(&self, message: String) {
        let concerns = vec![self.presentable(message)];
        self.notes.lock().absorb(Notes { concerns, ..Notes::default() });
    }

    /// `text` as it may be stored or shown.
    pub(super) fn presentable(&self, text: String) -> String {
        self.host().portable.presentable(text)
    }

    /// An output or an artefact as it is passed on. `what` names it for the concern.
    pub fn passed_on(&self, what: &str, text: String) -> String {
        let (text, variables) = self.without_given_secrets(text);
        if !variables.is_empty() {
            let variables = text::quoted(variables);
            self.concern(format!("{what} held the value of {variables}, which is masked there"));
        }
        text
    }

    /// An error or a reason, as a policy and the next attempt get it.
    pub fn message(&self, text: String) -> String {
        text::clip(&self.without_given_secrets(text).0, MAX_MESSAGE_BYTES).into_owned()
    }

    /// Also gives the variables whose values `text` held.
    pub fn without_given_secrets(&self, text: String) -> (String, Vec<String>) {
        self.attempt.trace.lock().given.mask(text, &self.host().environment)
    }

    /// What the plugin did wrong, unless it was stopped through no fault of its own.
    pub fn blame(&self, fault: Fault) -> Result<String, Stop> {
        let did = match fault {
            Fault::Problem(problem) => format!("failed: {}", problem.message),
            Fault::Fatal(Fatal::Crash(did)) => did,
            Fault::Fatal(Fatal::Stop(stop)) => return Err(stop),
        };
        let words = self.last_words().map(|it| format!("; its log ends: {it}")).unwrap_or_default();
        Ok(self.message(format!("`{}` {did}{words}", self.plugin.name)))
    }

    /// A trap says nothing of its cause, but a panic or a stack trace ends the log.
    fn last_words(&self) -> Option<String> {
        let log = self.attempt.log.lock();
        let own = self.used.logged.load(Ordering::Relaxed).min(MAX_LAST_WORDS_BYTES) as usize;
        let tail = String::from_utf8_lossy(&log[log.len().saturating_sub(own)..]);
        tail.lines().map(str::trim).rfind(|line| !line.is_empty()).map(str::to_owned)
    }

    pub(super) fn require(&self, need: &Grant) -> Result<(), Problem> {
        self.grants.check(need).map_err(|denial| self.deny(denial))
    }

    /// Notes a denial for the report, and gives it as the plugin sees it.
    pub(super) fn deny(&self, Denial { request, message, grant }: Denial) -> Problem {
        let problem = Problem::new(ErrorCode::Denied, &message);
        let mask = |text| self.presentable(text);
        let denial =
            Denial { request: mask(request), message: mask(message), grant: grant.map(mask) };
        self.note(Notes { denials: vec![denial], ..Notes::default() });
        problem
    }

    pub(super) fn show_activity(&self, text: &str) {
        let masked = self.host().portable.mask(text.to_owned());
        let line = text::clip(masked.lines().next().unwrap_or_default(), MAX_ACTIVITY_BYTES);
        self.attempt.port.report(News::Activity(line.into_owned()));
    }
}
