//! `approve-plan`: nothing is paid for until the repository is fit and the user has agreed.

use planbox_sdk::{Error, Outcome, Result, Skill, files, human};
use serde::Deserialize;

use crate::added::Added;
use crate::git::{self, State};
use crate::test_command::TestCommand;
use crate::{artefact, blocked_on_error, trial, wording};

/// A file and not this task's output: with a ref to that, each edit of the plan would undo every
/// task, and `--only` could not leave this one out.
const START: &str = "approved.start.json";
/// The test command that has been tried in a copy, so that no task need try it again.
const TRIED: &str = "approved.tests.json";

pub struct Approve;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Input {
    plan: String,
    tasks: Vec<String>,
    /// One that the plan names and the importer did not find.
    missing_prd: Option<String>,
    #[serde(default)]
    test_command: String,
    #[serde(default)]
    parallel: bool,
}

/// The state in which this run's plan was approved.
pub fn approved_start() -> Result<Option<State>> {
    artefact::load(START)
}

pub fn has_tried(tests: &TestCommand) -> Result<bool> {
    Ok(artefact::load::<String>(TRIED)?.is_some_and(|line| line == tests.line()))
}

impl Skill for Approve {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        blocked_on_error(approve(&input))
    }
}

fn approve(input: &Input) -> Result<Outcome> {
    let Input { plan, tasks, missing_prd, test_command, parallel } = input;
    if let Some(prd) = missing_prd
        && !matches!(files::stat(prd), Ok(Some(_)))
    {
        return Err(Error::invalid(format!(
            "{plan} is based on the PRD {prd}, which does not exist; correct or remove that line"
        )));
    }
    let tests = TestCommand::parse(test_command)?;
    let proof = match tests {
        Some(_) => format!("The tests must go from red to green: {test_command}"),
        None => "No tests are run to check the agents; -i test_command=… names some.".to_owned(),
    };
    git::require_repository()?;
    git::require_identity()?;
    let earlier = approved_start()?;
    let mut known = State::agreed(earlier.as_ref().map_or(&[], |it| &it.uncommitted))?.uncommitted;
    if let Some(tests) = tests.filter(|_| Added::TestsFirst.applies()) {
        trial::run(&tests, "HEAD")?;
        artefact::save(TRIED, &tests.line())?;
        // The user need not be asked about files that the tests have left.
        known = State::now()?.uncommitted;
    }

    let manner = if *parallel { "side by side, each in a copy" } else { "one at a time" };
    let summary = format!(
        "{plan} has {} to do, {manner}:\n{}\n{proof}",
        wording::count(tasks.len(), "task"),
        wording::bullets(tasks)
    );
    if !human::approve(&summary)? {
        return Ok(Outcome::blocked("the plan was not approved"));
    }
    let start = State::agreed(&known)?;
    // After an edit the plan is approved again, and the last review must still cover all the work.
    let start = match earlier.filter(|earlier| git::commits_since(&earlier.head).is_ok()) {
        Some(earlier) => start.back_to(earlier.head)?,
        None => start,
    };
    artefact::save(START, &start)?;
    Ok(Outcome::text(summary))
}
