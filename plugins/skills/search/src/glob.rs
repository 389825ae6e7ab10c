//! `glob`: the files whose paths match a pattern.

use planbox_sdk::files::{self, Globs};
use planbox_sdk::{Outcome, Result, Skill, json};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    pattern: Globs,
    path: Option<String>,
    #[serde(default)]
    exclude: Globs,
    gitignore: Option<bool>,
}

impl Skill for Glob {
    type Input = Self;

    fn run(Self { pattern, path, exclude, gitignore }: Self) -> Result<Outcome> {
        let options = json!({ "path": path, "exclude": exclude, "gitignore": gitignore });
        Outcome::json(&files::find(&pattern, &options)?)
    }
}
