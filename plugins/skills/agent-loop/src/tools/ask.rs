//! `ask`.

use planbox_sdk::agent::Tool;
use planbox_sdk::{Result, Value, human, json};
use serde::Deserialize;

use super::Call;
use crate::clip;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ask {
    question: String,
    choices: Option<Vec<String>>,
}

impl Call for Ask {
    const TOOL: Tool = Tool::Ask;
    const NAME: &str = "ask";
    const DESCRIPTION: &str = "Ask the user and wait. Only for what you cannot find out yourself.";
    const REQUIRED: &[&str] = &["question"];

    fn properties() -> Value {
        json!({
            "question": { "type": "string" },
            "choices": { "type": "array", "items": { "type": "string" } },
        })
    }

    fn call(self) -> Result<String> {
        let choices: Vec<&str> = self.choices.iter().flatten().map(String::as_str).collect();
        let answer = human::choose(&self.question, &choices)?;
        Ok(format!("The user answered: {}", clip::middle(&answer, clip::RESULT_BYTES)))
    }
}
