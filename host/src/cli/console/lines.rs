//! Which events get a line that stays, and its words.

use std::collections::HashMap;

use super::board::Board;
use crate::cli::output::{BAD, FAINT, GOOD, LIVE, ODD, STRONG, labelled, one_line};
use crate::cli::{diagnostics, units};
use crate::event::Event;
use crate::report::Status;
use crate::text;

/// Of each topic about one task's instances, so that a large fan-out gives a short log.
const LINES_FOR_EACH_TASK: usize = 5;
/// Of each topic in all, so that a large plan does too.
const LINES_FOR_EACH_TOPIC: usize = 200;
/// With no live view, a fan-out of at least this many has a line for each tenth.
const LARGE_FAN_OUT: usize = 50;
const MAX_TEXT_BYTES: usize = 300;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Verbosity {
    Quiet,
    Normal,
    Verbose,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Topic {
    FanOut,
    Progress,
    Retry,
    InstanceFailed,
    TaskEnded,
    TaskFailed,
    RunsAgain,
    Notice,
}

pub struct Lines {
    pub verbosity: Verbosity,
    said: HashMap<Topic, usize>,
    said_of_task: HashMap<(Topic, String), usize>,
    left_out: usize,
}

impl Lines {
    pub fn new(verbosity: Verbosity) -> Self {
        Self { verbosity, said: HashMap::new(), said_of_task: HashMap::new(), left_out: 0 }
    }

    /// `board` has not taken `event` yet.
    pub fn about(&mut self, event: &Event, board: &Board, is_live: bool) -> Option<String> {
        if let Event::Checked { problems, source } = event {
            return Some(diagnostics::render(problems, source));
        }
        match self.verbosity {
            Verbosity::Quiet => None,
            Verbosity::Normal if is_live => self.usual(event, board),
            Verbosity::Normal => self.usual(event, board).or_else(|| self.progress(event, board)),
            Verbosity::Verbose => self.usual(event, board).or_else(|| minor(event)),
        }
    }

    fn usual(&mut self, event: &Event, board: &Board) -> Option<String> {
        match event {
            Event::Started { plan, tasks, .. } => {
                Some(labelled(STRONG, "running", &named(plan, &text::count(*tasks, "task"))))
            }
            Event::Expanded { task, instances } if !is_child(task) => self
                .may_say(Topic::FanOut)
                .then(|| labelled(STRONG, "fan-out", &named(task, &instances_of(*instances)))),
            Event::AttemptEnded { instance, attempt, errors, retrying: true, .. } => {
                self.may_say_of(instance, Topic::Retry).then(|| {
                    let name = format!("{instance} after attempt {attempt}");
                    labelled(ODD, "retrying", &named(&name, &errors.join("; ")))
                })
            }
            Event::InstanceEnded { task, instance, status, reason }
                if status.is_failure() && task != instance =>
            {
                self.may_say_of(instance, Topic::InstanceFailed)
                    .then(|| ending(instance, *status, reason.as_deref()))
            }
            Event::TaskEnded { task, status, reason }
                if !is_child(task) && *status != Status::Pending =>
            {
                let topic = if status.is_failure() { Topic::TaskFailed } else { Topic::TaskEnded };
                self.may_say(topic).then(|| {
                    let facts = board.facts_of(task).map(|it| format!(" {FAINT}({it}){FAINT:#}"));
                    ending(task, *status, reason.as_deref()) + &facts.unwrap_or_default()
                })
            }
            Event::RunsAgain { instance, why } => self
                .may_say_of(instance, Topic::RunsAgain)
                .then(|| labelled(ODD, "runs again", &named(instance, why))),
            Event::Notice { text } => self.may_say(Topic::Notice).then(|| note(text)),
            _ => None,
        }
    }

    /// What the live view's bars would show.
    fn progress(&mut self, event: &Event, board: &Board) -> Option<String> {
        let (name, (before, total)) = match event {
            Event::InstanceEnded { task, .. } => (task.as_str(), board.fan_out(task)?),
            Event::TaskEnded { task, status, .. }
                if !is_child(task) && *status != Status::Pending =>
            {
                ("tasks", Some(board.tasks()).filter(|&(_, all)| all > LINES_FOR_EACH_TOPIC)?)
            }
            _ => return None,
        };
        let (ended, tenth) = (before + 1, |ended| ended * 10 / total.max(1));
        let is_due = total >= LARGE_FAN_OUT && ended < total && tenth(ended) > tenth(before);
        (is_due && self.may_say(Topic::Progress))
            .then(|| labelled(LIVE, "progress", &named(name, &format!("{ended} of {total}"))))
    }

    pub fn still_running(&self, board: &Board) -> Option<String> {
        let running = board.running_besides("").filter(|_| self.verbosity != Verbosity::Quiet)?;
        Some(labelled(LIVE, "progress", &format!("{}; running {running}", board.totals())))
    }

    /// Stands above a question, which hides the live view.
    pub fn meanwhile(&self, board: &Board, asker: &str) -> Option<String> {
        let running =
            board.running_besides(asker).filter(|_| self.verbosity != Verbosity::Quiet)?;
        Some(format!("{FAINT}going on meanwhile: {running}{FAINT:#}"))
    }

    pub fn left_out(&self) -> Option<String> {
        let lines = text::count(self.left_out, "similar line");
        (self.left_out > 0).then(|| format!("{FAINT}{lines} left out; --verbose has all{FAINT:#}"))
    }

    fn may_say(&mut self, topic: Topic) -> bool {
        let said = self.said.entry(topic).or_default();
        *said += 1;
        let has_room = *said <= LINES_FOR_EACH_TOPIC;
        self.admit(has_room)
    }

    fn may_say_of(&mut self, instance: &str, topic: Topic) -> bool {
        let task = instance.split('[').next().unwrap_or_default().to_owned();
        let said = self.said_of_task.entry((topic, task)).or_default();
        *said += 1;
        if *said <= LINES_FOR_EACH_TASK { self.may_say(topic) } else { self.admit(false) }
    }

    fn admit(&mut self, has_room: bool) -> bool {
        let is_said = has_room || self.verbosity == Verbosity::Verbose;
        self.left_out += usize::from(!is_said);
        is_said
    }
}

/// What only `--verbose` shows.
fn minor(event: &Event) -> Option<String> {
    let faint = |label, name: &str, text: &str| Some(labelled(FAINT, label, &named(name, text)));
    match event {
        Event::Expanded { task, instances } => faint("fan-out", task, &instances_of(*instances)),
        Event::AttemptStarted { instance, attempt, tier, may_use_model: true } => {
            faint("started", instance, &format!("attempt {attempt} on {tier}"))
        }
        Event::AttemptStarted { instance, attempt, .. } => {
            faint("started", instance, &format!("attempt {attempt}"))
        }
        Event::Activity { instance, text } => faint("activity", instance, text),
        Event::Spent { instance, tier, usage } => {
            faint("spent", instance, &format!("{} on {tier}", units::cost(usage)?))
        }
        Event::InstanceEnded { task, instance, status, reason }
            if task != instance || is_child(task) =>
        {
            Some(ending(instance, *status, reason.as_deref()))
        }
        _ => None,
    }
}

pub fn is_child(label: &str) -> bool {
    label.contains('/')
}

pub fn note(text: &str) -> String {
    labelled(ODD, "note", text)
}

fn instances_of(count: usize) -> String {
    text::count(count, "instance")
}

fn named(name: &str, text: &str) -> String {
    format!("{}: {}", one_line(name, MAX_TEXT_BYTES), one_line(text, MAX_TEXT_BYTES))
}

fn ending(name: &str, status: Status, reason: Option<&str>) -> String {
    let style = match status {
        Status::Completed => GOOD,
        _ if status.is_failure() => BAD,
        _ => ODD,
    };
    let text = reason.map_or_else(|| name.to_owned(), |reason| named(name, reason));
    labelled(style, &status.to_string(), &text)
}
