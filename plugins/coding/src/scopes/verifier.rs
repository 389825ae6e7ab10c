//! `scope-verifier`: the real diff against each acceptance, and the tests.

use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::{Outcome, Result, Skill, context};
use serde::{Deserialize, Serialize};

use super::worker::Progress;
use crate::test_command::TestCommand;
use crate::wording::{self, or_none};
use crate::{blocked_on_error, git, prompt, review};

pub struct Verifier;

#[derive(Serialize, Deserialize)]
pub struct Request {
    pub progress: Progress,
    /// Of the scopes that the user approved, which later planning may have replaced.
    pub approved_acceptance: Vec<String>,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "verdict", rename_all = "snake_case")]
pub enum Finding {
    Pass,
    Fail { required_fixes: String },
}

impl Skill for Verifier {
    type Input = Request;

    fn run(request: Request) -> Result<Outcome> {
        blocked_on_error(verify(&request).and_then(|finding| Outcome::json(&finding)))
    }
}

fn verify(Request { progress, approved_acceptance }: &Request) -> Result<Finding> {
    let Progress { baton, from, to, test_command, .. } = progress;
    let tests = TestCommand::parse(test_command)?.map(|it| it.run()).transpose()?;
    let prompt = prompt!("scope-verifier")?.render(&[
        ("project_root", &context::project_root()),
        ("baton", baton.trim_end()),
        ("approved_acceptance", &wording::bullets(approved_acceptance)),
        ("changed_files", &wording::bullets(git::changed_paths(from, to)?)),
        ("diff", or_none(&git::patch(from, to, &[])?)),
        ("test_run", tests.as_ref().map_or("None", |run| &run.evidence)),
    ]);
    let verifier = Agent::default().tools(&[Tool::Read, Tool::Glob, Tool::Grep, Tool::Run]);
    let red =
        tests.filter(|run| !run.passed()).map(|it| format!("The tests fail: {}", it.evidence));
    let fixes: Vec<_> =
        red.into_iter().chain(review::required_fixes(&verifier, &prompt)?).collect();
    Ok(if fixes.is_empty() {
        Finding::Pass
    } else {
        Finding::Fail { required_fixes: fixes.join("\n\n") }
    })
}
