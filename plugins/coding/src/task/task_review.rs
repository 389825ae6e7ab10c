//! `task_review`: a fresh agent, which can only look, judges what git says has changed.

use planbox_sdk::{Baseline, Result, Validator, Verdict, agent};
use serde::Deserialize;

use super::Brief;
use crate::git::{self, State};
use crate::{prompt, review, wording};

pub struct TaskReview;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    tier: Option<String>,
    baseline: Option<State>,
}

impl Config {
    fn tier(&self) -> &str {
        self.tier.as_deref().unwrap_or(review::DEFAULT_TIER)
    }
}

impl Baseline for TaskReview {
    type State = Option<State>;

    fn capture(config: Config) -> Result<Option<State>> {
        // Fails for a tier that is missing, before the implementer is paid.
        agent::describe(config.tier())?;
        Brief::of_this_task()?.baseline()
    }
}

impl Validator for TaskReview {
    type Config = Config;

    fn check(_: &str, config: Config) -> Result<Verdict> {
        let (brief, reviewer) = (Brief::of_this_task()?, review::reviewer(config.tier()));
        let (start, now) = (brief.start(config.baseline)?, State::now()?);
        let changed = wording::bullets(git::changed_paths(&start.tree, &now.tree)?);
        let diff = git::patch(&start.tree, &now.tree, &[])?;
        let found = [("changed_files", &*changed), ("diff", wording::or_none(&diff))];
        let prompt = prompt!("task-review")?.render(&[&brief.placeholders()[..], &found].concat());
        Ok(review::required_fixes(&reviewer, &prompt)?.map_or_else(Verdict::pass, Verdict::fail))
    }
}
