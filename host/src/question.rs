//! What a run asks of a person.

use anyhow::Context;
use serde::{Deserialize, Serialize};

use crate::text;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The same across resumes.
    pub id: String,
    pub task: String,
    pub text: String,
    /// Empty for free text.
    pub choices: Vec<String>,
}

impl Question {
    /// As [`accept`](Self::accept), with the reason for a refusal.
    pub fn require_fit(&self, typed: &str) -> anyhow::Result<String> {
        let id = &self.id;
        self.accept(typed).with_context(|| match self.choices.as_slice() {
            [] => format!("the answer to {id} is empty; give some text"),
            choices => {
                format!("`{typed}` is no answer to {id}; use one of {}", text::quoted(choices))
            }
        })
    }

    /// The choice that `typed` means, ignoring case; for free text, `typed` itself.
    pub fn accept(&self, typed: &str) -> Option<String> {
        let typed = typed.trim();
        if self.choices.is_empty() {
            return (!typed.is_empty()).then(|| typed.to_owned());
        }
        let exact = self.choices.iter().find(|&choice| choice == typed);
        exact
            .or_else(|| {
                self.choices.iter().find(|choice| choice.to_lowercase() == typed.to_lowercase())
            })
            .cloned()
    }
}
