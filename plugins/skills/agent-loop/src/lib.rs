//! `agent-loop`: a model and its tools, turn by turn, until it has an answer.

mod clip;
mod tools;

use planbox_sdk::agent::{Tool, Usage};
use planbox_sdk::model::Conversation;
use planbox_sdk::prompt::Prompt;
use planbox_sdk::{Error, Outcome, Result, Skill, context};
use serde::Deserialize;

use crate::tools::Toolbox;

const DEFAULT_MAX_TURNS: u32 = 50;
const DEFAULT_MAX_CONTEXT_TOKENS: u64 = 150_000;
/// For text that no back end has counted yet.
const BYTES_PER_TOKEN: u64 = 4;

struct AgentLoop;

#[derive(Deserialize)]
struct Input {
    prompt: String,
    #[serde(default)]
    tools: Vec<Tool>,
    max_turns: Option<u32>,
    max_context_tokens: Option<u64>,
}

impl Skill for AgentLoop {
    type Input = Input;

    fn run(input: Input) -> Result<Outcome> {
        let max_turns = input.max_turns.unwrap_or(DEFAULT_MAX_TURNS);
        let system =
            Prompt::load("agent-loop", include_str!("../prompts/agent-loop.md"))?.render(&[
                ("project_root", &context::project_root()),
                ("max_turns", &max_turns.to_string()),
            ]);
        let toolbox = Toolbox::new(&input.tools)?;
        let mut conversation = Conversation::new(&context::tier(), &system, &toolbox.specs())?;
        let mut size = Size::within(input.max_context_tokens.unwrap_or(DEFAULT_MAX_CONTEXT_TOKENS));

        size.estimate(system.len() + input.prompt.len())?;
        let mut turn = conversation.say(&input.prompt)?;
        let mut turns = 1;
        loop {
            let calls: usize =
                turn.tool_calls.iter().map(|call| call.input.to_string().len()).sum();
            size.measure(turn.usage, turn.text.len() + calls)?;
            if turn.tool_calls.is_empty() {
                return Ok(Outcome::text(turn.text));
            }
            if turns >= max_turns {
                return Err(over_limit(&format!("did not finish in {turns} turns"), "max_turns"));
            }
            let results: Vec<_> = turn.tool_calls.iter().map(|call| toolbox.answer(call)).collect();
            size.estimate(results.iter().map(|result| result.content.len()).sum())?;
            turn = conversation.answer(&results)?;
            turns += 1;
        }
    }
}

/// The tokens in the conversation. Nothing is ever dropped from it, since models tie their
/// reasoning and their cache to the history as it was.
struct Size {
    tokens: u64,
    max: u64,
}

impl Size {
    fn within(max: u64) -> Self {
        Self { tokens: 0, max }
    }

    /// Adds text before it is sent, so that a request which is too large is not paid for.
    fn estimate(&mut self, bytes: usize) -> Result<()> {
        self.set(self.tokens.saturating_add((bytes as u64).div_ceil(BYTES_PER_TOKEN)))
    }

    /// Takes the back end's own count for a turn, where it gives one.
    fn measure(&mut self, usage: Usage, reply_bytes: usize) -> Result<()> {
        match usage.input_tokens {
            Some(input) => self.set(input.saturating_add(usage.output_tokens.unwrap_or(0))),
            None => self.estimate(reply_bytes),
        }
    }

    fn set(&mut self, tokens: u64) -> Result<()> {
        self.tokens = tokens;
        if tokens <= self.max {
            return Ok(());
        }
        let what = format!("needs about {tokens} tokens of context and may use {}", self.max);
        Err(over_limit(&what, "max_context_tokens"))
    }
}

fn over_limit(what: &str, option: &str) -> Error {
    Error::new("limit", format!("the agent {what}; split the task or raise `{option}`"))
}

planbox_sdk::export_skill!(AgentLoop);
planbox_sdk::embed_manifest!();

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_replaces_the_estimate_and_no_count_adds_to_it() {
        let mut counted = Usage::default();
        (counted.input_tokens, counted.output_tokens) = (Some(50), Some(10));
        let mut size = Size::within(100);
        size.estimate(400).unwrap();
        size.measure(counted, 4_000).unwrap();
        size.measure(Usage::default(), 160).unwrap();
        assert_eq!(size.tokens, 100);
        assert_eq!(size.estimate(1).unwrap_err().code, "limit");
    }
}
