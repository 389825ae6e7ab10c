//! `show --follow`: a run that another process drives.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use super::{Reader, style_of};
use crate::cli::console::Screen;
use crate::cli::exit::Exit;
use crate::cli::layout::{self, Cell};
use crate::cli::output::{self, FAINT, LIVE, STRONG, labelled, one_line};
use crate::cli::{summary, units};
use crate::view::{InstanceView, Overview, Run, RunState, State, TaskView, advice};

const POLL: Duration = Duration::from_millis(250);
const MAX_TEXT_BYTES: usize = 300;

/// What has had its line.
#[derive(Default)]
struct Told {
    /// With how many tenths of its instances had ended.
    tasks: HashMap<String, (State, usize)>,
    questions: HashSet<String>,
}

impl Reader {
    pub(super) fn follow(&self, mut run: Run) -> anyhow::Result<Exit> {
        let (mut told, mut screen) = (Told::default(), Screen::can_redraw().then(Screen::default));
        while run.state() == RunState::Running {
            let overview = run.overview();
            let lines = told.news(&self.run, &overview);
            match &mut screen {
                Some(screen) => screen.draw(&lines, &frame(&overview, &run.running())),
                None => lines.iter().for_each(|line| output::say(line)),
            }
            std::thread::sleep(POLL);
            run = run.refresh()?;
        }
        screen.iter_mut().for_each(Screen::clear);
        output::print_styled(&self.overview(&run.overview()))?;
        Ok(match run.state() {
            RunState::Completed => Exit::Success,
            RunState::Partial | RunState::Failed | RunState::Crashed => Exit::Failure,
            RunState::Aborted => Exit::Refused,
            RunState::Paused | RunState::Running => Exit::Paused,
        })
    }
}

impl Told {
    fn news(&mut self, run: &str, overview: &Overview) -> Vec<String> {
        let mut lines = Vec::new();
        for task in overview.tasks.iter().filter(|task| task.status != State::Pending) {
            let now = (task.status, ended(task) * 10 / task.counts.total.max(1));
            if self.tasks.insert(task.id.clone(), now) != Some(now) {
                lines.push(task_line(task));
            }
        }
        for question in overview.questions.iter().filter(|it| self.questions.insert(it.id.clone()))
        {
            lines.push(summary::open_question(question));
            lines.push(labelled(STRONG, "next:", &advice::answer(run, overview.status, question)));
        }
        lines
    }
}

fn ended(TaskView { counts, .. }: &TaskView) -> usize {
    counts.completed + counts.failed + counts.skipped
}

fn task_line(task: &TaskView) -> String {
    let progress = task.fans_out.then(|| format!("{} of {}", ended(task), task.counts.total));
    let text =
        Vec::from_iter([task.id.clone()].into_iter().chain(task.reason.clone().or(progress)));
    labelled(
        style_of(task.status),
        &task.status.to_string(),
        &one_line(&text.join(": "), MAX_TEXT_BYTES),
    )
}

fn frame(overview: &Overview, running: &[InstanceView]) -> Vec<String> {
    let room = Screen::room();
    let row = |it: &InstanceView| {
        [
            Cell::new(LIVE, &it.name),
            Cell::plain(&units::duration(it.span.map_or(0, |span| span.duration_ms))).number(),
            Cell::plain(&units::cost(&it.spending.usage).unwrap_or_default()).number(),
            Cell::new(FAINT, it.activity.as_deref().unwrap_or_default()),
        ]
    };
    let rows = Vec::from_iter(running.iter().take(room.rows.saturating_sub(1)).map(row));
    let mut lines = layout::table(&rows, 0, room.columns);
    lines.push(layout::fit(&super::tables::facts(overview), room.columns));
    lines
}
