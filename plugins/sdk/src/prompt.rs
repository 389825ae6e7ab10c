//! Prompt templates that a project can replace.

use crate::{Result, files};

/// Text with `{placeholders}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Prompt(String);

impl Prompt {
    /// The project's `.planbox/prompts/NAME.md` if there is one, else `default`.
    pub fn load(name: &str, default: &str) -> Result<Self> {
        match files::read_text(&format!(".planbox/prompts/{name}.md")) {
            Err(error) if error.is_not_found() => Ok(Self::new(default)),
            text => text.map(Self),
        }
    }

    /// A template that cannot be replaced.
    pub fn new(template: impl Into<String>) -> Self {
        Self(template.into())
    }

    /// Fills each `{name}`. Other braces stay, and a value is never searched for placeholders.
    pub fn render(&self, values: &[(&str, &str)]) -> String {
        let mut pieces = self.0.split('{');
        let mut prompt = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = values.iter().find_map(|&(name, value)| {
                Some([value, piece.strip_prefix(name)?.strip_prefix('}')?])
            });
            prompt.extend(filled.unwrap_or(["{", piece]));
        }
        prompt
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_other_braces_stay_text() {
        let prompt = Prompt::new(r#"{a} {"json": {b}} {c}"#);
        assert_eq!(prompt.render(&[("a", "{b}"), ("b", "2")]), r#"{b} {"json": 2} {c}"#);
    }
}
