//! Problems as people and reports see them: each with its file, line, task and field.

use std::cell::OnceCell;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::diagnostic::{Anchor, Diagnostic, Severity};
use super::{Code, Diagnostics};
use crate::yaml::{Locator, Place, Step};

impl Diagnostics {
    /// Gives each problem its task and field in `document` and, if the plan came from a file,
    /// its line there. They come back in the file's order, each once, with those of sub-plans last.
    pub fn locate(self, document: &Value, source: Option<(&str, &str)>) -> Vec<Problem> {
        let top = File { document, source, sub_plan_text: None, lines: OnceCell::new() };
        let sub_plans = Vec::from_iter(self.sub_plans.iter().map(|it| {
            let (source, sub_plan_text) = (Some((&*it.label, &*it.text)), Some(&it.text));
            (
                &it.root,
                File { document: &it.document, source, sub_plan_text, lines: OnceCell::new() },
            )
        }));
        let locate = |mut found: Diagnostic| {
            let (Anchor::Value(place) | Anchor::Key(place) | Anchor::Offset(place, _)) =
                &mut found.anchor
            else {
                return top.problem(found);
            };
            let Some((below, file)) =
                sub_plans.iter().rev().find_map(|(root, file)| Some((place.below(root)?, file)))
            else {
                return top.problem(found);
            };
            *place = below;
            file.problem(found)
        };
        let mut problems = Vec::from_iter(self.found.into_iter().map(locate));
        problems.sort_by(|a, b| a.order().cmp(&b.order()));
        problems.dedup();
        problems
    }
}

struct File<'a> {
    document: &'a Value,
    /// Its name and text.
    source: Option<(&'a str, &'a str)>,
    sub_plan_text: Option<&'a Arc<str>>,
    /// Where each line starts, and each value.
    lines: OnceCell<(Vec<usize>, Locator)>,
}

impl File<'_> {
    fn problem(&self, Diagnostic { severity, code, message, help, anchor }: Diagnostic) -> Problem {
        let (task, field) = match &anchor {
            Anchor::Value(place) | Anchor::Key(place) => task_at(self.document, place.steps()),
            Anchor::Offset(..) | Anchor::Nowhere => (None, &[][..]),
        };
        let (line, span) = self.find(&anchor).unzip();
        Problem {
            severity,
            code,
            message,
            help,
            file: self.source.filter(|_| line.is_some()).map(|(name, _)| name.to_owned()),
            line,
            task,
            field: (!field.is_empty()).then(|| Place::from_iter(field.iter().cloned()).to_string()),
            span: span.unwrap_or_default(),
            sub_plan_text: self.sub_plan_text.cloned(),
        }
    }

    /// Gives its line and its bytes.
    fn find(&self, anchor: &Anchor) -> Option<(usize, Range<usize>)> {
        let (_, text) = self.source?;
        let (starts, locator) = self.lines.get_or_init(|| {
            let later = text.match_indices('\n').map(|(at, _)| at + 1);
            (std::iter::once(0).chain(later).collect(), Locator::new(text))
        });
        let span = match anchor {
            Anchor::Value(place) => locator.find(place, false),
            Anchor::Key(place) => locator.find(place, true),
            Anchor::Offset(_, at) => text.floor_char_boundary(*at)..text.ceil_char_boundary(*at),
            Anchor::Nowhere => return None,
        };
        Some((starts.partition_point(|&at| at <= span.start), span))
    }
}

/// The innermost task that `steps` lead into, after its groups, and the steps within it.
fn task_at<'a>(within: &Value, steps: &'a [Step]) -> (Option<String>, &'a [Step]) {
    if let [Step::Key(list), Step::Index(index), rest @ ..] = steps
        && ["tasks", "finally"].contains(&list.as_str())
        && let Some(id) = within[list][index]["id"].as_str()
    {
        let (inner, field) = task_at(&within[list][index], rest);
        return (Some(inner.map_or(id.to_owned(), |inner| format!("{id}/{inner}"))), field);
    }
    (None, steps)
}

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
    /// The text of that file, if it is a sub-plan.
    #[serde(skip)]
    pub sub_plan_text: Option<Arc<str>>,
}

impl Problem {
    fn order(&self) -> impl Ord {
        (self.sub_plan_text.as_ref().and(self.file.as_ref()), self.span.start, &self.message)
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
