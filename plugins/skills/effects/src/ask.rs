//! `ask`: a question for the user.

use planbox_sdk::{Outcome, Result, Skill, human};
use serde::Deserialize;

use crate::input::Word;

pub struct Ask;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    question: String,
    #[serde(default)]
    choices: Vec<Word>,
}

impl Skill for Ask {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        let choices: Vec<&str> = input.choices.iter().map(|choice| choice.0.as_str()).collect();
        human::choose(&input.question, &choices).map(Outcome::text)
    }
}
