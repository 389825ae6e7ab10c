//! The bottom of the terminal, which is drawn over while lines scroll away above it.

use std::io;

use anstream::{AutoStream, ColorChoice};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::cli::{layout, output};

/// For a terminal that does not say.
const USUAL_SIZE: (usize, usize) = (80, 24);
const MAX_ROWS: usize = 20;

#[derive(Debug, Clone, Copy)]
pub struct Room {
    pub columns: usize,
    pub rows: usize,
}

/// The whole frame is one bar's message, so that it is drawn at once and never in part.
#[derive(Default)]
pub struct Screen(Option<ProgressBar>);

impl Screen {
    /// Not on a pipe, nor where `TERM` is `dumb` or unset.
    pub fn can_redraw() -> bool {
        !ProgressDrawTarget::stderr().is_hidden()
    }

    pub fn room() -> Room {
        let (columns, rows) = layout::size_of(io::stderr()).unwrap_or(USUAL_SIZE);
        Room { columns: columns.saturating_sub(1), rows: rows.saturating_sub(1).min(MAX_ROWS) }
    }

    /// `lines` stay, and `frame` takes the place of the last one.
    pub fn draw(&mut self, lines: &[String], frame: &[String]) {
        let bar = self.0.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{msg}");
            ProgressBar::no_length().with_style(style.unwrap_or(ProgressStyle::default_spinner()))
        });
        if !lines.is_empty() {
            bar.suspend(|| output::say(&lines.join("\n")));
        }
        let frame = frame.join("\n");
        bar.set_message(match AutoStream::choice(&io::stderr()) {
            ColorChoice::Never => anstream::adapter::strip_str(&frame).to_string(),
            _ => frame,
        });
    }

    pub fn clear(&mut self) {
        if let Some(bar) = self.0.take() {
            bar.finish_and_clear();
        }
    }
}
