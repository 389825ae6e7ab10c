//! What is going on now, and the frame of the live view that shows it.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use indexmap::IndexMap;

use super::lines::is_child;
use super::screen::Room;
use crate::backend::Usage;
use crate::cli::layout::{self, Cell};
use crate::cli::output::{BAD, FAINT, LIVE, ODD, STRONG, one_line};
use crate::cli::units;
use crate::event::Event;
use crate::ids::top_task;
use crate::report::Status;

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const MAX_BAR_COLUMNS: usize = 30;
/// In a line that names what is running.
const MAX_NAMED: usize = 5;

pub struct Board {
    began: Instant,
    tasks: usize,
    tasks_ended: usize,
    usage: Usage,
    /// When each unfinished task of the top plan began, and what it has used.
    begun: HashMap<String, (Instant, Usage)>,
    fan_outs: IndexMap<String, FanOut>,
    /// Oldest first. The engine caps how many there are.
    running: IndexMap<String, Running>,
}

#[derive(Default)]
struct FanOut {
    total: usize,
    ended: usize,
    failed: usize,
}

struct Running {
    began: Instant,
    attempt: u32,
    tier: String,
    activity: String,
    usage: Usage,
}

/// In whole seconds for a minute, since tenths would only flicker.
fn ticking(since: Instant) -> String {
    match since.elapsed().as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => units::duration(seconds * 1000),
    }
}

impl Board {
    pub fn new(began: Instant) -> Self {
        Self {
            began,
            tasks: 0,
            tasks_ended: 0,
            usage: Usage::default(),
            begun: HashMap::new(),
            fan_outs: IndexMap::new(),
            running: IndexMap::new(),
        }
    }

    pub fn take(&mut self, event: Event) {
        match event {
            Event::Started { tasks, .. } => self.tasks = tasks,
            Event::Expanded { task, instances } => {
                self.fan_outs.insert(task, FanOut { total: instances, ..FanOut::default() });
            }
            Event::AttemptStarted { instance, attempt, tier, may_use_model } => {
                self.start(instance, attempt, if may_use_model { tier } else { String::new() })
            }
            Event::Activity { instance, text } => {
                if let Some(running) = self.running.get_mut(&instance) {
                    running.activity = text;
                }
            }
            Event::Spent { instance, usage, .. } => self.spend(&instance, usage),
            Event::InstanceEnded { task, instance, status, .. } => {
                self.running.shift_remove(&instance);
                if let Some(fan_out) = self.fan_outs.get_mut(&task) {
                    fan_out.ended += 1;
                    fan_out.failed += usize::from(status.is_failure());
                }
            }
            Event::TaskEnded { task, status, .. } => self.end(&task, status),
            _ => {}
        }
    }

    fn start(&mut self, instance: String, attempt: u32, tier: String) {
        let (now, task, usage) = (Instant::now(), top_task(&instance), Usage::default());
        if !self.begun.contains_key(task) {
            self.begun.insert(task.to_owned(), (now, usage));
        }
        let (began, usage) =
            self.running.get(&instance).map_or((now, usage), |it| (it.began, it.usage));
        self.running
            .insert(instance, Running { began, attempt, tier, activity: String::new(), usage });
    }

    /// A child's spending is its ancestors' too.
    fn spend(&mut self, instance: &str, usage: Usage) {
        self.usage += usage;
        if let Some((_, used)) = self.begun.get_mut(top_task(instance)) {
            *used += usage;
        }
        let ancestors = instance.match_indices('/').map(|(slash, _)| &instance[..slash]);
        for name in ancestors.chain([instance]) {
            if let Some(running) = self.running.get_mut(name) {
                running.usage += usage;
            }
        }
    }

    fn end(&mut self, task: &str, status: Status) {
        self.fan_outs.shift_remove(task);
        self.begun.remove(task);
        self.tasks_ended += usize::from(!is_child(task) && status != Status::Pending);
        // An instance that a pause or an abort stopped has had no end of its own.
        if status != Status::Completed {
            self.running.retain(|name, _| {
                !name
                    .strip_prefix(task)
                    .is_some_and(|it| it.is_empty() || it.starts_with(['[', '/']))
            });
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.began.elapsed()
    }

    /// How many of the plan's tasks have ended, and how many there are.
    pub fn tasks(&self) -> (usize, usize) {
        (self.tasks_ended, self.tasks)
    }

    /// The same for a fan-out's instances.
    pub fn fan_out(&self, task: &str) -> Option<(usize, usize)> {
        self.fan_outs.get(task).map(|fan_out| (fan_out.ended, fan_out.total))
    }

    /// The time and cost of a task that has not ended, where they are worth a mention.
    pub fn facts_of(&self, task: &str) -> Option<String> {
        let (began, usage) = self.begun.get(task)?;
        let time = Some(began.elapsed().as_millis() as u64).filter(|&time| time >= 1000);
        let facts = time.map(units::duration).into_iter().chain(units::cost(usage));
        facts.reduce(|time, cost| format!("{time}, {cost}"))
    }

    pub fn totals(&self) -> String {
        let totals =
            format!("{} of {} tasks, {}", self.tasks_ended, self.tasks, ticking(self.began));
        units::cost(&self.usage).map_or(totals.clone(), |cost| format!("{totals}, {cost}"))
    }

    /// For example `a, b and 3 more`.
    pub fn running_besides(&self, instance: &str) -> Option<String> {
        let mut names = self.running.keys().filter(|&name| name != instance);
        let named: Vec<_> = names.by_ref().take(MAX_NAMED).map(|it| one_line(it, 100)).collect();
        match (named.join(", "), names.count()) {
            (named, _) if named.is_empty() => None,
            (named, 0) => Some(named),
            (named, more) => Some(format!("{named} and {more} more")),
        }
    }

    /// The bars, then what is running, then the totals.
    pub fn frame(&self, Room { columns, rows }: Room) -> Vec<String> {
        let room = rows.saturating_sub(2);
        let bars = self.fan_outs.len().min((room / 2).max(room.saturating_sub(self.running.len())));
        let shown = self.running.len().min(room - bars);

        let mut frame = vec![String::new()];
        frame.extend(self.fan_outs.iter().take(bars).map(|(task, it)| self.bar(task, it, columns)));
        let running = self.running.iter().take(shown);
        let running: Vec<_> = running.map(|(name, it)| self.row(name, it, columns)).collect();
        frame.extend(layout::table(&running, 0, columns));

        let mut totals = self.totals();
        if self.running.len() > shown {
            totals += &format!("; {} more running", self.running.len() - shown);
        }
        frame.push(format!("{STRONG}{}{STRONG:#}", layout::fit(&totals, columns)));
        frame.split_off(frame.len().saturating_sub(rows))
    }

    fn bar(&self, task: &str, fan_out: &FanOut, columns: usize) -> String {
        let FanOut { total, ended, failed } = *fan_out;
        let length = (columns / 4).min(MAX_BAR_COLUMNS);
        let filled = (length * ended).checked_div(total).unwrap_or(length).min(length);
        let cost = self.begun.get(task).and_then(|(_, usage)| units::cost(usage));
        let cells = [
            Cell::new(LIVE, &("█".repeat(filled) + &"░".repeat(length - filled))),
            Cell::new(STRONG, &layout::fit(task, columns / 3)),
            Cell::plain(&format!("{ended}/{total}")),
            if failed > 0 { Cell::new(BAD, &format!("{failed} failed")) } else { Cell::default() },
            Cell::new(FAINT, &cost.unwrap_or_default()),
        ];
        layout::table(&[cells], 0, columns).concat()
    }

    fn row(&self, name: &str, running: &Running, columns: usize) -> [Cell; 7] {
        let turn = self.began.elapsed().as_millis() / 100 % SPINNER.len() as u128;
        let style = if running.attempt > 1 { ODD } else { FAINT };
        [
            Cell::new(LIVE, SPINNER[turn as usize]),
            Cell::plain(&layout::fit(name, columns / 3)),
            Cell::new(FAINT, &layout::fit(&running.tier, columns / 6)),
            Cell::new(style, &format!("attempt {}", running.attempt)),
            Cell::plain(&ticking(running.began)).number(),
            Cell::plain(&units::cost(&running.usage).unwrap_or_default()).number(),
            Cell::new(FAINT, &running.activity),
        ]
    }
}

#[cfg(test)]
mod tests {
    use unicode_width::UnicodeWidthStr;

    use super::*;

    fn busy_board() -> Board {
        let mut board = Board::new(Instant::now());
        let usage = Usage { input_tokens: 9, cost_usd: Some(0.25), ..Usage::default() };
        let started = |instance: &str, attempt, tier: &str| Event::AttemptStarted {
            instance: instance.into(),
            attempt,
            tier: tier.into(),
            may_use_model: true,
        };
        let events = [
            Event::Started { plan: "p".into(), workspace: "w".into(), tasks: 3 },
            Event::TaskEnded { task: "list".into(), status: Status::Completed, reason: None },
            Event::Expanded { task: "map".into(), instances: 4 },
            started("map[0]", 1, "haiku"),
            started("map[1]", 1, "haiku"),
            Event::Spent { instance: "map[1]".into(), tier: "haiku".into(), usage },
            started("map[1]", 2, "opus"),
            started("map[1]/child", 1, "haiku"),
            Event::Spent { instance: "map[1]/child".into(), tier: "haiku".into(), usage },
            Event::Activity { instance: "map[1]".into(), text: "git \x1b[2J\n計画".into() },
            Event::InstanceEnded {
                task: "map".into(),
                instance: "map[0]".into(),
                status: Status::Failed,
                reason: None,
            },
        ];
        events.into_iter().for_each(|event| board.take(event));
        board
    }

    /// Without colours, and without what depends on the clock.
    fn frame(board: &Board, columns: usize, rows: usize) -> Vec<String> {
        let is_time =
            |word: &str| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('s');
        let steady = |line: &String| {
            let line = anstream::adapter::strip_str(line).to_string();
            assert!(line.width() <= columns, "{line:?} is wider than {columns}");
            let words = line.split_whitespace().filter(|it| !SPINNER.contains(it) && !is_time(it));
            words.collect::<Vec<_>>().join(" ")
        };
        board.frame(Room { columns, rows }).iter().map(steady).collect()
    }

    #[test]
    fn the_frame_has_a_bar_for_each_fan_out_and_a_row_for_each_instance() {
        assert_eq!(
            frame(&busy_board(), 80, 10),
            [
                "",
                "█████░░░░░░░░░░░░░░░ map 1/4 1 failed $0.5000",
                "map[1] opus attempt 2 $0.5000 git \\u{1b}[2J 計画",
                "map[1]/child haiku attempt 1 $0.2500",
                "1 of 3 tasks, $0.5000",
            ]
        );
    }

    #[test]
    fn the_frame_fits_any_terminal() {
        let board = busy_board();
        for (columns, rows) in (0..60).flat_map(|columns| (0..6).map(move |rows| (columns, rows))) {
            assert!(frame(&board, columns, rows).len() <= rows);
        }
        assert!(frame(&board, 80, 4)[3].ends_with("1 more running"));
    }

    #[test]
    fn a_task_that_was_stopped_leaves_no_row() {
        let mut board = busy_board();
        board.take(Event::TaskEnded { task: "map".into(), status: Status::Pending, reason: None });
        assert_eq!(frame(&board, 80, 10), ["", "1 of 3 tasks, $0.5000"]);
    }
}
