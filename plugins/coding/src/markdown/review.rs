//! `review-plan`: one look at all that a plan's tasks have committed.

use planbox_sdk::{Error, Outcome, Result, Skill};
use serde::Deserialize;

use super::approved_start;
use crate::task::Brief;
use crate::{blocked_on_error, git, input, prompt, review, wording};

pub struct Review;

#[derive(Deserialize)]
pub struct Input {
    #[serde(flatten)]
    brief: Brief,
    base: Option<String>,
    review_tier: Option<String>,
}

impl Skill for Review {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        blocked_on_error(review_all(input))
    }
}

fn review_all(Input { brief, base, review_tier }: Input) -> Result<Outcome> {
    git::require_repository()?;
    let base = input::unless_blank(base).or(approved_start()?.map(|start| start.head));
    let base = base.ok_or_else(|| {
        Error::invalid("this run did not see the plan's work begin; add -i base=COMMIT")
    })?;
    let (commits, changed) = (git::commits_since(&base)?, git::changed_paths(&base, "HEAD")?);
    let found = [
        ("commits", wording::bullets(&commits)),
        ("changed_files", wording::bullets(&changed)),
        ("diff", git::patch(&base, "HEAD", &[])?),
    ];
    let found = found.each_ref().map(|(name, text)| (*name, wording::or_none(text)));
    let prompt = prompt!("plan-review")?.render(&[&brief.placeholders()[..], &found].concat());
    let reviewer = review::reviewer(review_tier.as_deref().unwrap_or(review::DEFAULT_TIER));
    let covered = format!(
        "{} in {}",
        wording::count(changed.len(), "file"),
        wording::count(commits.len(), "commit")
    );
    Ok(match review::required_fixes(&reviewer, &prompt)? {
        None => Outcome::text(format!("The review of {covered} passed.")),
        Some(fixes) => Outcome::blocked(format!("the review of {covered} requires:\n{fixes}")),
    })
}
