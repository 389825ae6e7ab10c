//! Questions for the user. With nobody to ask, the run pauses and the call returns on resume.

use crate::bindings::host::human as host;
use crate::{Error, Result};

/// Asks for free text.
pub fn ask(question: &str) -> Result<String> {
    choose(question, &[])
}

/// Asks for one of `choices`, and gives it exactly as written there.
pub fn choose(question: &str, choices: &[&str]) -> Result<String> {
    let choices: Vec<String> = choices.iter().map(|&choice| choice.to_owned()).collect();
    host::ask(question, &choices).map_err(Error::from_host)
}

/// Asks whether to go ahead with a plan. `--yes` answers this and nothing else.
pub fn approve(summary: &str) -> Result<bool> {
    host::approve(summary).map_err(Error::from_host)
}
