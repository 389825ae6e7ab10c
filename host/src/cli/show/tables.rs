//! Runs, tasks and instances, a row for each.

use std::path::Path;

use jiff::tz::TimeZone;
use serde_json::Value;

use super::{Reader, style_of, style_of_run};
use crate::cli::layout::{self, Cell};
use crate::cli::output::{BAD, FAINT, STRONG, labelled, one_line};
use crate::cli::units;
use crate::view::advice;
use crate::view::{InstanceView, Listed, Overview, Span, Spending, State, TaskView};
use crate::{paths, text};

/// Of a longer table, the rows that need attention come first.
const MAX_ROWS: usize = 50;
const MAX_QUESTIONS: usize = 10;
const MAX_OUTPUT_BYTES: usize = 300;

/// What a task and an instance both have.
struct Row<'a> {
    name: &'a str,
    status: State,
    done: String,
    attempts: usize,
    span: Option<Span>,
    spending: &'a Spending,
    note: Option<&'a str>,
}

impl<'a> Row<'a> {
    fn of_task(task: &'a TaskView) -> Self {
        let (counts, mut done) = (&task.counts, String::new());
        if task.fans_out && counts.total > 0 {
            done = format!("{}/{}", counts.completed, counts.total);
        }
        let reused = (counts.reused > 0 && counts.reused == counts.total).then_some("reused");
        Self {
            name: &task.id,
            status: task.status,
            done,
            attempts: task.attempt_count + task.child_retries,
            span: task.span,
            spending: &task.spending,
            note: task.reason.as_deref().or(reused),
        }
    }

    fn of_instance(instance: &'a InstanceView) -> Self {
        Self {
            name: &instance.name,
            status: instance.status,
            done: String::new(),
            attempts: instance.attempt_count + instance.child_retries,
            span: instance.span,
            spending: &instance.spending,
            note: instance
                .reason
                .as_deref()
                .or(instance.activity.as_deref())
                .or(instance.reused.then_some("reused")),
        }
    }

    fn cells(&self) -> [Cell; 8] {
        let number = |text: Option<String>| Cell::plain(&text.unwrap_or_default()).number();
        let tiers: Vec<_> = self.spending.usage_by_tier.keys().map(String::as_str).collect();
        [
            Cell::plain(self.name),
            Cell::new(style_of(self.status), &self.status.to_string()),
            Cell::plain(&self.done).number(),
            number((self.attempts > 0).then(|| self.attempts.to_string())),
            number(self.span.map(|span| units::duration(span.duration_ms))),
            number(units::cost(&self.spending.usage)),
            Cell::plain(&tiers.join(",")),
            Cell::plain(self.note.unwrap_or_default()),
        ]
    }

    fn urgency(&self) -> u8 {
        match self.status {
            State::Failed | State::Blocked => 0,
            State::Waiting | State::Running | State::Stopped => 1,
            _ => 2,
        }
    }
}

pub(super) fn facts(run: &Overview) -> String {
    let completed = run.tasks.iter().filter(|task| task.status == State::Completed).count();
    let usage = &run.spending.usage;
    let mut facts = vec![
        format!("{completed} of {} completed", text::count(run.tasks.len(), "task")),
        units::duration(run.duration_ms),
    ];
    facts.extend(units::tokens(usage).map(|tokens| format!("{tokens} tokens")));
    facts.extend(units::dollars(usage));
    facts.join(", ")
}

impl Reader {
    pub(super) fn overview(&self, run: &Overview) -> Vec<String> {
        let status = labelled(style_of_run(run.status), &run.status.to_string(), &facts(run));
        let mut lines = vec![format!("{STRONG}{}{STRONG:#} {status}", one_line(&run.plan, 200))];
        lines.extend(run.reason.as_deref().map(|reason| labelled(FAINT, "reason:", reason)));
        lines.push(String::new());
        lines.extend(self.table(run.tasks.iter().map(Row::of_task).collect()));
        lines.push(String::new());
        for (name, value) in run.outputs.iter().flat_map(Value::as_object).flatten() {
            let max_bytes = if self.wants_all { usize::MAX } else { MAX_OUTPUT_BYTES };
            lines.push(labelled(
                FAINT,
                "output",
                &one_line(&format!("{name}: {value}"), max_bytes),
            ));
        }
        for question in run.questions.iter().take(MAX_QUESTIONS) {
            lines.push(crate::cli::summary::open_question(question));
        }
        let steps = advice::next_steps(&self.run, run).into_iter().zip(["next:", "then:"]);
        lines.extend(steps.map(|(step, label)| labelled(STRONG, label, &step)));
        lines
    }

    pub(super) fn instances(&self, instances: &[InstanceView]) -> Vec<String> {
        self.table(instances.iter().map(Row::of_instance).collect())
    }

    fn table(&self, mut rows: Vec<Row>) -> Vec<String> {
        if rows.is_empty() {
            return Vec::new();
        }
        let left_out = if self.wants_all { 0 } else { rows.len().saturating_sub(MAX_ROWS) };
        if left_out > 0 {
            rows.sort_by_key(Row::urgency);
            rows.truncate(MAX_ROWS);
        }
        let heading = ["TASK", "STATUS", "DONE", "TRIES", "TIME", "COST", "TIER", "NOTE"];
        let mut heading = heading.map(|name| Cell::new(FAINT, name));
        heading[2..6].iter_mut().for_each(|cell| *cell = cell.clone().number());
        let cells: Vec<_> = std::iter::once(heading).chain(rows.iter().map(Row::cells)).collect();
        let mut lines = layout::table(&cells, 1, self.width);
        if left_out > 0 {
            lines.push(format!("{FAINT}and {left_out} more, which --verbose shows{FAINT:#}"));
        }
        lines
    }
}

pub fn runs(listed: &[Listed], current_dir: &Path) -> Vec<String> {
    let zone = TimeZone::system();
    let row = |run: &Listed| {
        [
            Cell::plain(
                &run.started_at.to_zoned_datetime(zone.clone()).strftime("%F %R").to_string(),
            ),
            match run.status {
                Some(status) => Cell::new(style_of_run(status), &status.to_string()),
                None => Cell::new(BAD, "damaged"),
            },
            Cell::plain(&run.status.map(|_| units::duration(run.duration_ms)).unwrap_or_default())
                .number(),
            Cell::plain(&units::cost(&run.usage).unwrap_or_default()).number(),
            Cell::plain(&paths::shorten(&run.workspace, current_dir).to_string_lossy()),
        ]
    };
    let mut heading =
        ["STARTED", "STATUS", "TIME", "COST", "RUN"].map(|name| Cell::new(FAINT, name));
    heading[2..4].iter_mut().for_each(|cell| *cell = cell.clone().number());
    let rows: Vec<_> = std::iter::once(heading).chain(listed.iter().map(row)).collect();
    // A path that was cut could not be typed back.
    layout::table(&rows, 1, usize::MAX)
}
