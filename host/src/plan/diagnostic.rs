//! What the static checks find.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::text;
use crate::yaml::{Locator, Place, Step};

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
    UntrustedConfig,
    ExecutionModeGateCannotPrompt,
    TaskLeftOut,
    SpellingLost,
    UnsetVariable,
    MisplacedField,
    ImportWarning,
}

impl Code {
    /// Whether the fault lies in how a run was started rather than in the plan.
    pub fn is_about_the_run(self) -> bool {
        matches!(
            self,
            Self::MissingInput
                | Self::MissingGrant
                | Self::MissingTier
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
    message: String,
    help: Option<String>,
    anchor: Anchor,
}

#[derive(Debug, Clone)]
enum Anchor {
    Value(Place),
    Key(Place),
    Offset(usize),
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

    pub(super) fn at_offset(&mut self, offset: usize) -> &mut Self {
        self.anchor = Anchor::Offset(offset);
        self
    }
}

/// Collects every problem of a plan, so that its author sees them at once.
#[derive(Debug, Default)]
pub struct Diagnostics {
    found: Vec<Diagnostic>,
    searches: usize,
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

    pub fn has_errors(&self) -> bool {
        self.found.iter().any(|diagnostic| diagnostic.severity == Severity::Error)
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Diagnostic> {
        self.found.iter_mut()
    }

    /// Gives each problem its task and field in `document` and, if the plan came from a file,
    /// its line there. They come back in the file's order, each once.
    pub fn locate(self, document: &Value, source: Option<(&str, &str)>) -> Vec<Problem> {
        if self.found.is_empty() {
            return Vec::new();
        }
        let lines = source.map(|(file, text)| Lines::new(file, text));
        let mut problems: Vec<_> = self
            .found
            .into_iter()
            .map(|found| Problem::new(found, document, lines.as_ref()))
            .collect();
        problems.sort_by(|a, b| (a.span.start, &a.message).cmp(&(b.span.start, &b.message)));
        problems.dedup();
        problems
    }
}

struct Lines<'a> {
    file: &'a str,
    text: &'a str,
    starts: Vec<usize>,
    locator: Locator,
}

impl<'a> Lines<'a> {
    fn new(file: &'a str, text: &'a str) -> Self {
        let starts =
            std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
        Self { file, text, starts, locator: Locator::new(text) }
    }

    fn span(&self, anchor: &Anchor) -> Option<Range<usize>> {
        match anchor {
            Anchor::Value(place) => Some(self.locator.find(place, false)),
            Anchor::Key(place) => Some(self.locator.find(place, true)),
            Anchor::Offset(at) => {
                Some(self.text.floor_char_boundary(*at)..self.text.ceil_char_boundary(*at))
            }
            Anchor::Nowhere => None,
        }
    }
}

/// A problem as people and reports see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    #[serde(skip)]
    pub severity: Severity,
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// Bytes of the file.
    #[serde(skip)]
    pub span: Range<usize>,
}

impl Problem {
    fn new(diagnostic: Diagnostic, document: &Value, lines: Option<&Lines<'_>>) -> Self {
        let Diagnostic { severity, code, message, help, anchor } = diagnostic;
        let located = lines.and_then(|lines| Some((lines, lines.span(&anchor)?)));
        let steps = match &anchor {
            Anchor::Value(place) | Anchor::Key(place) => place.steps(),
            Anchor::Offset(_) | Anchor::Nowhere => &[],
        };
        let (task, field) = match steps {
            [Step::Key(tasks), Step::Index(index), field @ ..] if tasks == "tasks" => {
                document[tasks][index]["id"].as_str().map_or((None, steps), |id| (Some(id), field))
            }
            _ => (None, steps),
        };
        Self {
            severity,
            code,
            message,
            help,
            file: located.as_ref().map(|(lines, _)| lines.file.to_owned()),
            line: located
                .as_ref()
                .map(|(lines, span)| lines.starts.partition_point(|&at| at <= span.start)),
            task: task.map(str::to_owned),
            field: (!field.is_empty()).then(|| Place::from_iter(field.iter().cloned()).to_string()),
            span: located.map(|(_, span)| span).unwrap_or_default(),
        }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// For example ``task `a`, field `skill` ``; empty if it has neither.
    pub fn subject(&self) -> String {
        let task = self.task.iter().map(|task| format!("task `{task}`"));
        let field = self.field.iter().map(|field| format!("field `{field}`"));
        task.chain(field).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, "{file}:{line}: ")?;
        }
        match self.subject().as_str() {
            "" => write!(f, "{}", self.message)?,
            subject => write!(f, "{subject}: {}", self.message)?,
        }
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}
