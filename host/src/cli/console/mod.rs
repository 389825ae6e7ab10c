//! The user at the command line: progress on standard error, answers from standard input.
//!
//! An event only changes what is in memory. The live view and the events file are written ten times
//! a second by a thread of their own, so a run of many small instances never waits for them.

mod board;
mod events;
mod lines;
mod prompt;
mod screen;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::{Arc, Once, Weak};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use clap::Args;

use super::{output, summary};
use crate::event::{Event, Observer};
use crate::project::Machine;
use crate::question::Question;
use crate::report::PlanStatus;
use crate::run::Conclusion;
use board::Board;
use events::EventLog;
use lines::{Lines, Verbosity};
use parking_lot::Mutex;
use prompt::Keyboard;
pub use screen::Screen;

const TICK: Duration = Duration::from_millis(100);
/// With no live view, a line after this much silence shows that the run is alive.
const MAX_SILENCE: Duration = Duration::from_secs(60);

#[derive(Debug, Clone, Default, Args)]
#[command(next_help_heading = "Progress")]
pub struct ProgressArgs {
    /// Show only questions and what went wrong
    #[arg(short, long, conflicts_with = "verbose")]
    quiet: bool,
    /// Give every attempt, log line and instance a line
    #[arg(short, long)]
    verbose: bool,
    /// Add each event to this file, as a line of JSON
    #[arg(long, value_name = "FILE")]
    events: Option<PathBuf>,
}

pub struct Console {
    shared: Arc<Shared>,
    ticker: Once,
    /// Held for the whole of a question, so that they come one at a time.
    keyboard: tokio::sync::Mutex<Keyboard>,
}

/// What the ticking thread needs too. `screen` is locked before `state`, never after.
struct Shared {
    screen: Mutex<Screen>,
    state: Mutex<State>,
    events: Option<EventLog>,
}

struct State {
    board: Board,
    lines: Lines,
    /// Lines wait here for the next tick of the live view, or for a question to end.
    waiting: Vec<String>,
    is_live: bool,
    is_asking: bool,
    last_spoke: Instant,
}

impl Console {
    pub fn new() -> Self {
        Self::with(Verbosity::Normal, None)
    }

    /// Shows problems of the plan and questions, but no progress.
    #[must_use]
    pub fn quiet(self) -> Self {
        self.shared.state.lock().lines.verbosity = Verbosity::Quiet;
        self
    }

    pub fn watching(args: &ProgressArgs) -> anyhow::Result<Arc<Self>> {
        let verbosity = match (args.quiet, args.verbose) {
            (true, _) => Verbosity::Quiet,
            (_, true) => Verbosity::Verbose,
            _ => Verbosity::Normal,
        };
        let events = args.events.as_deref().map(EventLog::open).transpose()?;
        Ok(Arc::new(Self::with(verbosity, events)))
    }

    fn with(verbosity: Verbosity, events: Option<EventLog>) -> Self {
        let state = State {
            board: Board::new(Instant::now()),
            lines: Lines::new(verbosity),
            waiting: Vec::new(),
            is_live: false,
            is_asking: false,
            last_spoke: Instant::now(),
        };
        let shared = Shared { screen: Mutex::default(), state: Mutex::new(state), events };
        Self { shared: shared.into(), ticker: Once::new(), keyboard: Keyboard::new().into() }
    }

    /// Takes the live view down, and sums up the run if it came to a conclusion.
    pub fn conclude(
        &self,
        machine: &Machine,
        outcome: anyhow::Result<Conclusion>,
    ) -> anyhow::Result<Conclusion> {
        self.shared.close();
        let conclusion = outcome?;
        let state = self.shared.state.lock();
        if state.lines.verbosity != Verbosity::Quiet || conclusion.status != PlanStatus::Completed {
            state.lines.left_out().iter().for_each(|line| output::say(line));
            output::say(&summary::lines(machine, &conclusion, state.board.elapsed()).join("\n"));
        }
        Ok(conclusion)
    }

    fn start_ticking(&self) {
        let shared = Arc::downgrade(&self.shared);
        // Without the thread, all that it would have written still comes at the end.
        _ = std::thread::Builder::new().name("console".to_owned()).spawn(move || {
            while Weak::upgrade(&shared).map(|shared| shared.tick()).is_some() {
                std::thread::sleep(TICK);
            }
        });
    }
}

impl Drop for Console {
    fn drop(&mut self) {
        self.shared.close();
    }
}

impl Shared {
    fn tick(&self) {
        self.flush_events();
        let (mut screen, mut state) = (self.screen.lock(), self.state.lock());
        if state.is_asking {
            return;
        }
        if state.is_live {
            let (lines, frame) = (state.take_waiting(), state.board.frame(Screen::room()));
            drop(state);
            screen.draw(&lines, &frame);
        } else if state.last_spoke.elapsed() > MAX_SILENCE
            && let Some(line) = state.lines.still_running(&state.board)
        {
            state.say(line);
        }
    }

    fn flush_events(&self) {
        if let Some(Err(error)) = self.events.as_ref().map(EventLog::flush) {
            self.state.lock().say(lines::note(&format!("{error:#}")));
        }
    }

    fn close(&self) {
        self.flush_events();
        let (mut screen, mut state) = (self.screen.lock(), self.state.lock());
        state.is_live = false;
        screen.clear();
        state.release();
    }
}

impl State {
    fn say(&mut self, line: String) {
        self.waiting.push(line);
        self.release();
    }

    fn release(&mut self) {
        if !self.is_live && !self.is_asking {
            self.take_waiting().iter().for_each(|line| output::say(line));
        }
    }

    fn take_waiting(&mut self) -> Vec<String> {
        self.last_spoke = Instant::now();
        std::mem::take(&mut self.waiting)
    }
}

/// Keeps the terminal for a question, and gives it back however that ends.
struct Asking<'a>(&'a Shared);

impl<'a> Asking<'a> {
    fn begin(shared: &'a Shared, question: &Question) -> Self {
        shared.events.iter().for_each(|events| events.record_question(question));
        let (mut screen, mut state) = (shared.screen.lock(), shared.state.lock());
        state.is_asking = true;
        screen.clear();
        state.take_waiting().iter().for_each(|line| output::say(line));
        state.lines.meanwhile(&state.board, &question.task).iter().for_each(|it| output::say(it));
        Self(shared)
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.is_asking = false;
        state.release();
    }
}

#[async_trait]
impl Observer for Console {
    fn observe(&self, event: Event) {
        self.shared.events.iter().for_each(|events| events.record(&event));
        let state = &mut *self.shared.state.lock();
        if let Some(line) = state.lines.about(&event, &state.board, state.is_live) {
            state.say(line);
        }
        if matches!(event, Event::Started { .. }) {
            state.is_live = state.lines.verbosity != Verbosity::Quiet && Screen::can_redraw();
            self.ticker.call_once(|| self.start_ticking());
        }
        state.board.take(event);
    }

    fn is_present(&self) -> bool {
        io::stdin().is_terminal() && io::stderr().is_terminal()
    }

    async fn ask(&self, question: &Question) -> Option<String> {
        let mut keyboard = self.keyboard.lock().await;
        let _asking = Asking::begin(&self.shared, question);
        keyboard.ask(question).await
    }
}
