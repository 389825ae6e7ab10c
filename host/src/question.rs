//! What a run asks of a person.

use serde::{Deserialize, Serialize};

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
