//! The coding workflows: `execute-task`, Markdown plans and `plan-and-execute`.
//!
//! Order, counters and evidence are code here. Agents only implement, plan and judge.

mod added;
mod artefact;
mod child;
mod git;
mod input;
mod markdown;
mod review;
mod scopes;
mod task;
mod test_command;
mod trial;
mod wording;

use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::{Outcome, Result};

/// The project's `.planbox/prompts/NAME.md`, else the one that is built in.
macro_rules! prompt {
    ($name:literal) => {
        planbox_sdk::prompt::Prompt::load(
            $name,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/prompts/", $name, ".md")),
        )
    };
}
use prompt;

/// An agent that changes the project. Its questions come back in its reply, so it has no `ask`.
fn builder() -> Agent {
    const MAX_TURNS: u32 = 200;
    let tools = [Tool::Read, Tool::Glob, Tool::Grep, Tool::Write, Tool::Edit, Tool::Run];
    Agent::default().tools(&tools).max_turns(MAX_TURNS)
}

/// The host runs a skill again after an error, and so would pay for all of its agents twice.
fn blocked_on_error(result: Result<Outcome>) -> Result<Outcome> {
    Ok(result.unwrap_or_else(|error| Outcome::blocked(error.message)))
}

planbox_sdk::export_skill!(
    "execute-task" => task::ExecuteTask,
    "implement" => task::Implement,
    "import-markdown" => markdown::Import,
    "approve-plan" => markdown::Approve,
    "review-plan" => markdown::Review,
    "plan-and-execute" => scopes::PlanAndExecute,
    "scope-planner" => scopes::Planner,
    "scope-worker" => scopes::Worker,
    "scope-verifier" => scopes::Verifier,
    "scope-fixer" => scopes::Fixer,
);
planbox_sdk::export_validator!(
    "task_review" => task::TaskReview,
    "tdd_commits" => task::TddCommits,
);
planbox_sdk::export_baseline!(
    "task_review" => task::TaskReview,
    "tdd_commits" => task::TddCommits,
);
planbox_sdk::export_policy!(task::Escalate);
planbox_sdk::embed_manifest!();
