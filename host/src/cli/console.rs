//! The user at the command line: progress on standard error, answers from standard input.

use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};

use async_trait::async_trait;
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use super::diagnostics;
use super::output::{self, BAD, GOOD, ODD, STRONG, labelled, one_line};
use crate::event::{Audience, Event, Question};
use crate::sync::Mutex;
use crate::text;
use crate::workspace::report::Status;

/// Of each kind of line about one task's instances, so that a large fan-out gives a short log.
const LINES_FOR_EACH_TASK: usize = 5;
/// Tasks that complete or are skipped get a line each up to here, and then one in this many.
const LINES_FOR_TASKS: usize = 200;
const MAX_REASON_BYTES: usize = 300;

pub struct Console {
    is_interactive: bool,
    is_quiet: bool,
    /// Held for the whole of a question, so that they come one at a time.
    input: tokio::sync::Mutex<Lines<BufReader<Stdin>>>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Progress that waits while a question is open.
    held_back: Option<Vec<String>>,
    said: HashMap<(&'static str, String), usize>,
    tasks_ended: usize,
}

impl Console {
    pub fn new() -> Self {
        Self {
            is_interactive: io::stdin().is_terminal() && io::stderr().is_terminal(),
            is_quiet: false,
            input: BufReader::new(tokio::io::stdin()).lines().into(),
            state: Mutex::default(),
        }
    }

    /// Shows problems of the plan and questions, but no progress.
    #[must_use]
    pub fn quiet(self) -> Self {
        Self { is_quiet: true, ..self }
    }
}

impl State {
    fn line(&mut self, event: Event) -> Option<String> {
        match event {
            Event::Checked { problems, source } => Some(diagnostics::render(&problems, &source)),
            Event::Started { plan, tasks, .. } => Some(labelled(
                STRONG,
                "running",
                &format!("{plan}: {}", text::count(tasks, "task")),
            )),
            Event::Expanded { task, instances } if !task.contains('/') => Some(labelled(
                STRONG,
                "fan-out",
                &format!("{task}: {}", text::count(instances, "instance")),
            )),
            Event::AttemptEnded { instance, attempt, errors, retrying: true, .. }
                if self.may_say("retry", &instance) =>
            {
                Some(labelled(
                    ODD,
                    "retrying",
                    &format!(
                        "{instance} after attempt {attempt}: {}",
                        one_line(&errors.join("; "), MAX_REASON_BYTES)
                    ),
                ))
            }
            Event::InstanceEnded { task, instance, status, reason }
                if status.is_failure() && task != instance && self.may_say("failure", &task) =>
            {
                Some(ending(&instance, status, reason.as_deref()))
            }
            Event::TaskEnded { task, status, reason }
                if !task.contains('/') && status != Status::Pending =>
            {
                self.tasks_ended += 1;
                let is_shown = status.is_failure()
                    || self.tasks_ended <= LINES_FOR_TASKS
                    || self.tasks_ended.is_multiple_of(LINES_FOR_TASKS);
                is_shown.then(|| ending(&task, status, reason.as_deref()))
            }
            Event::RunsAgain { instance, why } if self.may_say("again", &instance) => {
                Some(labelled(
                    ODD,
                    "runs again",
                    &format!("{instance}: {}", one_line(&why, MAX_REASON_BYTES)),
                ))
            }
            Event::Notice { text } => Some(labelled(ODD, "note", &text)),
            _ => None,
        }
    }

    fn may_say(&mut self, kind: &'static str, instance: &str) -> bool {
        let said = self
            .said
            .entry((kind, instance.split('[').next().unwrap_or_default().to_owned()))
            .or_default();
        *said += 1;
        *said <= LINES_FOR_EACH_TASK
    }
}

fn ending(name: &str, status: Status, reason: Option<&str>) -> String {
    let style = if status == Status::Completed {
        GOOD
    } else if status.is_failure() {
        BAD
    } else {
        ODD
    };
    let reason = reason
        .map(|reason| format!(": {}", one_line(reason, MAX_REASON_BYTES)))
        .unwrap_or_default();
    labelled(style, &status.to_string(), &format!("{name}{reason}"))
}

/// Lets progress through again when a question ends, however it ends.
struct Asking<'a>(&'a Console);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0
            .state
            .lock()
            .held_back
            .take()
            .into_iter()
            .flatten()
            .for_each(|line| output::say(&line));
    }
}

#[async_trait]
impl Audience for Console {
    fn observe(&self, event: Event) {
        if self.is_quiet && !matches!(event, Event::Checked { .. }) {
            return;
        }
        let mut state = self.state.lock();
        match (state.line(event), &mut state.held_back) {
            (Some(line), Some(held_back)) => held_back.push(line),
            (Some(line), None) => output::say(&line),
            (None, _) => {}
        }
    }

    fn is_present(&self) -> bool {
        self.is_interactive
    }

    async fn ask(&self, question: &Question) -> Option<String> {
        let mut input = self.input.lock().await;
        self.state.lock().held_back = Some(Vec::new());
        let _asking = Asking(self);
        let asker = if question.task.is_empty() {
            "planbox asks:".to_owned()
        } else {
            format!("{} asks:", one_line(&question.task, 200))
        };
        output::say(&labelled(ODD, &asker, &question.text));
        let choices = if question.choices.is_empty() {
            String::new()
        } else {
            format!("({}) ", one_line(&question.choices.join(" | "), 2000))
        };
        loop {
            _ = write!(io::stderr(), "{choices}> ");
            let typed = input.next_line().await.ok()??;
            let mut abbreviated = question
                .choices
                .iter()
                .filter(|choice| choice.to_lowercase().starts_with(&typed.trim().to_lowercase()));
            let abbreviated = abbreviated
                .next()
                .filter(|_| !typed.trim().is_empty() && abbreviated.next().is_none());
            if let Some(answer) = question.accept(&typed).or(abbreviated.cloned()) {
                return Some(answer);
            }
        }
    }
}
