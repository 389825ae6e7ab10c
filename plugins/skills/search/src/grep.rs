//! `grep`: the lines that match a regular expression.

use planbox_sdk::files::{self, Globs, Line, Matches};
use planbox_sdk::{Outcome, Result, Skill, context, json};
use serde::{Deserialize, Serialize};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<Globs>,
    #[serde(default)]
    exclude: Globs,
    #[serde(default)]
    ignore_case: bool,
    #[serde(default)]
    fixed: bool,
    gitignore: Option<bool>,
    max_matches: Option<u64>,
}

#[derive(Serialize)]
struct Match {
    path: String,
    line: u64,
    text: String,
}

impl Skill for Grep {
    type Input = Self;

    fn run(input: Self) -> Result<Outcome> {
        let options = json!({
            "path": input.path,
            "glob": input.glob,
            "exclude": input.exclude,
            "ignore_case": input.ignore_case,
            "fixed": input.fixed,
            "gitignore": input.gitignore,
            // One more tells whether any are left out.
            "max_matches": input.max_matches.map(|max| max.saturating_add(1)),
        });
        let Matches { mut lines, skipped, .. } = files::search(&input.pattern, &options)?;
        for file in skipped {
            context::concern(format!("a file was not searched: {}", file.error));
        }
        if let Some(max) = input.max_matches.filter(|&max| lines.len() as u64 > max) {
            lines.pop();
            context::concern(format!(
                "more than {max} lines match and the rest are left out; raise `max_matches`"
            ));
        }
        let as_match = |Line { path, number, text, .. }| Match { path, line: number, text };
        Outcome::json(&Vec::from_iter(lines.into_iter().map(as_match)))
    }
}
