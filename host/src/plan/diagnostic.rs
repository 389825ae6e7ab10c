//! What the static checks find.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;
use crate::yaml::Place;

/// Finding the nearest name takes a pass over all names, so a huge broken plan gets only so many.
const SEARCHES: usize = 200;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

/// The kind of a problem. Reports hold these names, so they never change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    PlanInvalid,
    SchemaViolation,
    InvalidRef,
    UnknownTask,
    CyclicDependency,
    ParallelGroupMismatch,
    UndeclaredOutput,
    RunsInOrder,
    UnknownInput,
    MissingInput,
    ProjectRootMismatch,
    UnknownSkill,
    UnknownValidator,
    UnknownPolicy,
    UnknownHelper,
    PluginInvalid,
    PluginHidden,
    PluginLimit,
    PluginStale,
    InvalidInput,
    MissingGrant,
    MissingTier,
    MissingServer,
    MissingWorkers,
    UntrustedConfig,
    ExecutionModeGateCannotPrompt,
    TaskLeftOut,
    SpellingLost,
    UnsetVariable,
    MisplacedField,
    ImportWarning,
    InvalidCondition,
    InvalidCommand,
    SubPlanInvalid,
    ComparesProse,
    OverlappingWrites,
    UncheckedEdits,
    MissingProgram,
}

impl Code {
    /// Whether the fault lies in how a run was started rather than in the plan.
    pub fn is_about_the_run(self) -> bool {
        matches!(
            self,
            Self::MissingInput
                | Self::MissingGrant
                | Self::MissingTier
                | Self::MissingServer
                | Self::MissingWorkers
                | Self::ExecutionModeGateCannotPrompt
        )
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A problem, tied to a place in the plan's structure.
#[derive(Debug, Clone)]
pub struct Diagnostic {
    pub severity: Severity,
    pub code: Code,
    pub(super) message: String,
    pub(super) help: Option<String>,
    pub(super) anchor: Anchor,
}

#[derive(Debug, Clone)]
pub(super) enum Anchor {
    Value(Place),
    Key(Place),
    /// In the file whose places start there.
    Offset(Place, usize),
    Nowhere,
}

impl Diagnostic {
    pub fn help(&mut self, help: impl Into<String>) -> &mut Self {
        self.help = Some(help.into());
        self
    }

    pub fn as_warning(&mut self) -> &mut Self {
        self.severity = Severity::Warning;
        self
    }

    /// With `--lenient` it is only a warning, and the advice to pass that flag is dropped.
    pub(super) fn tolerated_if(&mut self, lenient: bool) {
        if lenient {
            self.as_warning().help = None;
        }
    }

    pub fn on_key(&mut self) -> &mut Self {
        if let Anchor::Value(place) = &mut self.anchor {
            self.anchor = Anchor::Key(std::mem::take(place));
        }
        self
    }

    pub(super) fn at_offset(&mut self, file: &Place, offset: usize) -> &mut Self {
        self.anchor = Anchor::Offset(file.clone(), offset);
        self
    }
}

/// Collects every problem of a plan, so that its author sees them at once.
#[derive(Debug, Default)]
pub struct Diagnostics {
    pub(super) found: Vec<Diagnostic>,
    /// Each comes after the one that names it.
    pub(super) sub_plans: Vec<SubPlanFile>,
    searches: usize,
}

/// One use of a sub-plan. Its places lie below that of the field which names it.
#[derive(Debug)]
pub(super) struct SubPlanFile {
    pub root: Place,
    pub label: String,
    pub text: Arc<str>,
    pub document: Value,
}

impl Diagnostics {
    pub fn error(
        &mut self,
        code: Code,
        place: &Place,
        message: impl Into<String>,
    ) -> &mut Diagnostic {
        self.push(code, Anchor::Value(place.clone()), message.into())
    }

    /// An error that belongs to no line of the plan.
    pub fn general(&mut self, code: Code, message: impl Into<String>) -> &mut Diagnostic {
        self.push(code, Anchor::Nowhere, message.into())
    }

    /// An error for a `what` called `name` that is not among `known`.
    pub fn unknown<'a>(
        &mut self,
        code: Code,
        place: &Place,
        (what, name): (&str, &str),
        known: impl IntoIterator<Item = &'a str> + Clone,
    ) -> &mut Diagnostic {
        let help = self.may_search().then(|| text::suggest(name, known));
        let diagnostic = self.error(code, place, format!("unknown {what} `{name}`"));
        diagnostic.help = help;
        diagnostic
    }

    pub(super) fn may_search(&mut self) -> bool {
        self.searches += 1;
        self.searches <= SEARCHES
    }

    fn push(&mut self, code: Code, anchor: Anchor, message: String) -> &mut Diagnostic {
        self.found.push_mut(Diagnostic {
            severity: Severity::Error,
            code,
            message,
            help: None,
            anchor,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn has_errors(&self) -> bool {
        self.found.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Diagnostic> {
        self.found.iter_mut()
    }
}
