//! `glob`: the files whose paths match a pattern.

use planbox_sdk::{Outcome, Result, Skill};
use planbox_walk::{OneOrMany, Patterns, Walk};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Glob {
    pattern: OneOrMany,
    path: Option<String>,
    #[serde(default)]
    exclude: OneOrMany,
    gitignore: Option<bool>,
}

impl Skill for Glob {
    type Input = Self;

    fn run(input: Self) -> Result<Outcome> {
        let walk = Walk {
            include: Patterns::paths(&input.pattern)?,
            exclude: Patterns::filters(&input.exclude)?,
            gitignore: input.gitignore.unwrap_or(true),
        };
        Outcome::json(&walk.files(input.path.as_deref().unwrap_or("."))?)
    }
}
