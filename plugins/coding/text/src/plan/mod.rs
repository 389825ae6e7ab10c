//! The tasks of a Markdown plan.

mod earlier;
mod find;
mod left_out;
mod names;
mod number;
mod order;
mod parallel;
#[cfg(test)]
mod tests;
mod warning;

use std::fmt;
use std::ops::Range;

pub use earlier::{Earlier, is_unedited};
pub(crate) use find::task_heading;
pub use parallel::waits;
pub use warning::{Cause, Warning};

use self::find::{DEPENDS_ON, Entry, Form};
use self::left_out::Survey;
use self::names::{By, Names};
use self::warning::Warnings;
use crate::markdown::{Document, Mark, field};
use crate::{one_line, task};

/// The tier of a task with no tag.
pub const DEFAULT_TIER: &str = "sonnet";
const TEST_PLAN: [&str; 3] = ["test plan", "tests", "testing"];

/// What a document asks for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    /// Those to do, in order: as written, except that each follows its dependencies.
    pub tasks: Vec<Task>,
    /// They name every open item that is in none of the tasks.
    pub warnings: Vec<Warning>,
}

/// One task of a plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Task {
    /// Such as `task_m_1`.
    pub id: String,
    /// Such as `2`, `0.1`, `M.1` or `T001`.
    pub number: String,
    /// On one line, without its number and tags.
    pub title: String,
    /// The starting tier.
    pub tier: String,
    /// Its entry as written, and then its bullets from the test plan.
    pub text: String,
    /// The numbers of the tasks that it says it depends on, ticked ones included.
    pub depends_on: Vec<String>,
    /// Whether it says what it depends on, be that nothing.
    pub(crate) states_dependencies: bool,
    /// The same for all of a row of neighbours that are marked `[P]`.
    pub(crate) row: Option<usize>,
    /// Where in the source its entry lies, and then each of those bullets.
    pub(crate) spans: Vec<Range<usize>>,
    /// Such a task is in a plan only if the run already has work on it.
    pub is_ticked: bool,
}

impl Task {
    fn own_text(&self) -> &str {
        &self.text[..self.spans[0].len()]
    }

    fn tests(&self) -> &str {
        &self.text[self.spans[0].len()..]
    }
}

/// Why a document is no plan.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Counts from 1.
    pub line: usize,
    /// The cause and the fix.
    pub message: String,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.line, self.message)
    }
}

impl std::error::Error for Error {}

/// Reads the plan of a new run, or of a run that had the `earlier` tasks.
pub fn read(document: &Document, earlier: &[Earlier]) -> Result<Plan, Error> {
    let (form, entries) = find::entries(document)?;
    let mut warnings = Warnings::default();
    let tasks = all_tasks(document, form, &entries, &mut warnings)?;
    let tasks = earlier::carry_over(document, tasks, earlier, &mut warnings);
    Survey { document, form, entries: &entries, to_do: &tasks }.warn(&mut warnings);
    Ok(Plan { tasks, warnings: warnings.into_list() })
}

/// A task for each entry, ticked or not, in the order to do them.
fn all_tasks(
    document: &Document,
    form: Form,
    entries: &[Entry],
    warnings: &mut Warnings,
) -> Result<Vec<Task>, Error> {
    let names = Names::new(document, form, entries);
    let tests = marked_tests(document, &names, warnings);
    let rows = parallel::rows(document, entries);
    let (mut tasks, mut lines) = (Vec::new(), Vec::new());
    for (position, entry) in entries.iter().enumerate() {
        let blocks = &document.blocks[entry.blocks.clone()];
        let stated =
            order::dependencies(blocks, position, &names).map_err(|(block, unknown)| Error {
                line: document.line(block.start),
                message: format!(
                    "task {} depends on `{unknown}`, which is no task of this plan; \
                     write task numbers, or `None`",
                    entry.number
                ),
            })?;
        for (block, _) in stated.iter().filter(|(_, named)| named.by == By::Place) {
            warnings.add(Cause::NamedByPlace, document.line(block.start));
        }
        lines.push(document.line(stated.first().map_or(blocks[0].start, |(it, _)| it.start)));
        let after = order::with_steps(stated.iter().map(|(_, it)| it.position), position, entries);

        let own_tests = tests.iter().filter(|(_, tasks)| tasks.contains(&position));
        let mut task = task_of(document, entry, entries, own_tests.map(|(span, _)| span.clone()));
        task.depends_on = after.iter().map(|&other| entries[other].number.clone()).collect();
        task.states_dependencies = !stated.is_empty() || field(blocks, &DEPENDS_ON).is_some();
        task.row = rows[position];
        tasks.push((task, after));
    }
    order::sorted(&tasks).map_err(|stuck| Error {
        line: lines[stuck],
        message: format!(
            "the dependencies of task {} go in a circle; remove one",
            entries[stuck].number
        ),
    })
}

fn task_of(
    document: &Document,
    entry: &Entry,
    entries: &[Entry],
    tests: impl Iterator<Item = Range<usize>>,
) -> Task {
    let own = document.span(document.offset(entry.blocks.start), document.offset(entry.blocks.end));
    let spans: Vec<_> = std::iter::once(own).chain(tests).collect();
    let parts: Vec<_> = spans.iter().map(|span| &document.source[span.clone()]).collect();
    let text = match &parts[1..] {
        [] => parts[0].to_owned(),
        tests => format!("{}\n\nTests:\n{}", parts[0], tests.join("\n")),
    };
    let parent = entry.parent.map(|parent| entries[parent].blocks.start);
    let tier = task::tier_in(&document.blocks[entry.blocks.clone()])
        .or_else(|| parent.and_then(|at| task::tier_in(&document.blocks[at..=at])));
    Task {
        id: number::id(&entry.number),
        number: entry.number.clone(),
        title: match entry.title.as_str() {
            "" => format!("Task {}", entry.number),
            title => title.to_owned(),
        },
        tier: tier.unwrap_or_else(|| DEFAULT_TIER.to_owned()),
        text,
        depends_on: Vec::new(),
        states_dependencies: false,
        row: None,
        spans,
        is_ticked: entry.mark == Some(Mark::Ticked),
    }
}

/// The test plan's bullets, each with the positions of the tasks that its `(task N)` names.
fn marked_tests(
    document: &Document,
    names: &Names,
    warnings: &mut Warnings,
) -> Vec<(Range<usize>, Vec<usize>)> {
    let section = &document.blocks[document.section(&TEST_PLAN).unwrap_or_default()];
    let mut tests = Vec::new();
    for bullet in section.iter().filter(|block| block.is_item()) {
        let text = one_line(&bullet.text).to_lowercase();
        let marks = text.split("(task").skip(1).filter_map(|rest| rest.split(')').next());
        let mut tasks = Vec::new();
        for named in marks.flat_map(|mark| names.in_list(mark)) {
            match named {
                Ok(named) => tasks.push(named.position),
                Err(_) => warnings.add(Cause::TestOfNoTask, document.line(bullet.start)),
            }
        }
        tests.push((document.span(bullet.start, bullet.end), tasks));
    }
    tests
}
