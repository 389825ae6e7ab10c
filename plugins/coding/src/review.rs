//! Getting a verdict from an agent.

use coding_text::reply::{self, Verdict};
use planbox_sdk::agent::{Agent, Tool};
use planbox_sdk::{Error, Result, context};

pub const DEFAULT_TIER: &str = "sonnet";

/// A reply with no verdict says nothing of the work, so a second reviewer is cheaper than a retry.
const REVIEWERS: usize = 2;

pub fn reviewer(tier: &str) -> Agent {
    Agent::default().tier(tier).tools(Tool::READ_ONLY)
}

/// The required fixes word for word, or `None` for a pass.
pub fn required_fixes(reviewer: &Agent, prompt: &str) -> Result<Option<String>> {
    for _ in 0..REVIEWERS {
        let reply = reviewer.run(prompt)?.text;
        match reply::verdict(&reply) {
            Some(Verdict::Fail(fixes)) => return Ok(Some(fixes)),
            Some(Verdict::Pass(remarks)) => {
                if let Some(remarks) = remarks {
                    context::concern(format!("the review passed, but asks for: {remarks}"));
                }
                return Ok(None);
            }
            None => context::log(format!("A reply with no verdict:\n{reply}")),
        }
    }
    Err(Error::failed("the reviewer gave no verdict: its reply needs `**Verdict:**` PASS or FAIL"))
}
