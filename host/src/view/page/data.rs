//! What the page is told of a run. types.d.ts has the same for its script.

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::journal::Line;
use crate::plan::Plan;
use crate::view::instance::Instance;
use crate::view::{Allowance, Detail, InstanceView, Overview, Run, RunState, advice};
use crate::{text, workspace};

/// For an instance that a live page has opened.
const LIVE_TEXTS: Allowance = Allowance { bytes: 8 << 20 };

/// How far a page has followed a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cursor {
    line: Line,
    running: bool,
}

#[derive(Serialize)]
pub struct Data {
    run: Overview,
    explanation: Option<String>,
    next_steps: Vec<String>,
    /// For each open question.
    answer_commands: Vec<String>,
    /// The instances whose changes have landed, in order.
    landed: Vec<Line>,
    cursor: Cursor,
    /// The tasks that hold others. If this is absent, `rows` has only those that may have changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    groups: Option<Vec<Outline>>,
    rows: Vec<Row>,
    /// Of all rows. A page that has more holds one that no longer counts.
    row_count: usize,
}

/// A task as its plan declares it.
#[derive(Serialize)]
struct Outline {
    id: String,
    skill: String,
    depends_on: Vec<String>,
    wave: usize,
    fans_out: bool,
    inner: Vec<Outline>,
}

#[derive(Serialize)]
struct Row {
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Line>,
    #[serde(flatten)]
    instance: InstanceView,
}

pub(super) struct Placed<'a> {
    parent: Option<Line>,
    pub instance: Instance<'a>,
}

/// Each before those within it.
pub(super) fn instances(run: &Run) -> Vec<Placed<'_>> {
    let top = run.tasks().flat_map(|task| task.instances);
    let mut stack = Vec::from_iter(top.map(|instance| Placed { parent: None, instance }));
    stack.reverse();
    let mut all = Vec::new();
    while let Some(placed) = stack.pop() {
        let (parent, children) = (Some(placed.instance.past.line), placed.instance.children());
        stack.extend(children.into_iter().rev().map(|instance| Placed { parent, instance }));
        all.push(placed);
    }
    all
}

fn outlines(plan: &Plan) -> Vec<Outline> {
    let outline = |task: &crate::plan::Task| Outline {
        id: task.id.clone(),
        skill: task.work(),
        depends_on: task.dependencies().map(|other| plan.tasks[other].id.clone()).collect(),
        wave: task.wave,
        fans_out: task.foreach.is_some(),
        inner: task.body.iter().flat_map(|body| outlines(&body.plan)).collect(),
    };
    plan.tasks.iter().map(outline).collect()
}

impl Run {
    fn cursor(&self) -> Cursor {
        Cursor { line: self.history.end.lines, running: self.state == RunState::Running }
    }

    /// Whether a page that has followed it so far has anything to learn.
    pub fn has_moved(&self, since: Option<Cursor>) -> bool {
        self.state == RunState::Running || since != Some(self.cursor())
    }

    pub fn page_data(&self, since: Option<Cursor>) -> Data {
        let (run, cursor, all) = (self.overview(), self.cursor(), instances(self));
        // Another launch may rename rows, and the audit at the end may fail them.
        let in_launch = self.history.launch..=cursor.line;
        let since = since.filter(|it| cursor.running && it.running && in_launch.contains(&it.line));
        let may_have_changed = |Placed { instance, .. }: &&Placed| {
            let past = instance.past;
            since.is_none_or(|it| past.ended.is_none() || past.ended_on > it.line)
        };
        let row = |Placed { parent, instance }: &Placed| Row {
            parent: *parent,
            instance: instance.view(),
        };
        let name = workspace::runs::name_of(&self.path);
        let name = text::shell_word(&name);
        let groups =
            || outlines(&self.plan).into_iter().filter(|it| !it.inner.is_empty()).collect();
        Data {
            explanation: self.explanation(&run),
            next_steps: advice::next_steps(&name, &run),
            answer_commands: run
                .questions
                .iter()
                .map(|it| advice::answer(&name, self.state, it))
                .collect(),
            landed: self.history.landed.clone(),
            groups: since.is_none().then(groups),
            rows: all.iter().filter(may_have_changed).map(row).collect(),
            row_count: all.len(),
            run,
            cursor,
        }
    }

    /// Of the instance that began at `line`.
    pub fn page_detail(&self, line: Line) -> anyhow::Result<Detail> {
        let found = instances(self).into_iter().find(|it| it.instance.past.line == line);
        found.context("that instance has been replaced")?.instance.detail(LIVE_TEXTS)
    }
}
