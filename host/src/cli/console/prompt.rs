//! Putting a question to the person at the terminal.

use std::io::{self, Write};

use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};

use crate::cli::output::{self, ODD, labelled, one_line};
use crate::question::Question;

pub struct Keyboard(Lines<BufReader<Stdin>>);

/// Ends the prompt's line if Enter did not: after Ctrl-C or Ctrl-D, or when the run stops.
struct OpenLine;

impl Drop for OpenLine {
    fn drop(&mut self) {
        output::say("");
    }
}

impl Keyboard {
    pub fn new() -> Self {
        Self(BufReader::new(tokio::io::stdin()).lines())
    }

    /// `None` once the input has ended.
    pub async fn ask(&mut self, question: &Question) -> Option<String> {
        let asker = if question.task.is_empty() { "planbox" } else { &question.task };
        output::say(&labelled(ODD, &format!("{} asks:", one_line(asker, 200)), &question.text));
        let choices = if question.choices.is_empty() {
            String::new()
        } else {
            format!("({}) ", one_line(&question.choices.join(" | "), 2000))
        };
        loop {
            _ = write!(io::stderr(), "{choices}> ");
            let open_line = OpenLine;
            let typed = self.0.next_line().await.ok()??;
            std::mem::forget(open_line);
            if let Some(answer) = question.accept(&typed).or_else(|| abbreviated(question, &typed))
            {
                return Some(answer);
            }
        }
    }
}

/// The only choice that starts with `typed`.
fn abbreviated(question: &Question, typed: &str) -> Option<String> {
    let start = typed.trim().to_lowercase();
    let mut choices = question.choices.iter().filter(|it| it.to_lowercase().starts_with(&start));
    choices.next().filter(|_| !start.is_empty() && choices.next().is_none()).cloned()
}
