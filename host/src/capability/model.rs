//! The `model` interface.

use std::sync::atomic::Ordering;

use serde::Deserialize;
use serde_json::{Value, json};

use super::call::Briefing;
use super::effect::Server;
use super::metering::usage_for_plugin;
use super::port::{Bill, Reserved, Wanted, budget_reached};
use super::{Call, Fatal, Fault, Problem, from_json};
use crate::backend::{self, FailureKind, Listener, ToolSpec, Turn, UserTurn};
use crate::ids::ErrorCode;
use crate::journal::Kind;
use crate::json::{into_text, to_value};

/// With less room than this, a reply is sure to be cut off.
const MIN_OUTPUT_TOKENS: u64 = 16;

/// A plugin's conversation, or what was wrong with its options.
pub struct Conversation(Result<Open, Problem>);

struct Open {
    tier: String,
    history: backend::Conversation,
    /// Journalled with the first turn.
    opening: Option<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Options {
    tier: Option<String>,
    system: Option<String>,
    #[serde(default)]
    tools: Vec<ToolSpec>,
}

impl Call {
    pub fn open_conversation(&self, options: &str) -> Result<Conversation, Fatal> {
        self.hold_in_host(options)?;
        Ok(Conversation(from_json("options", options).and_then(
            |Options { tier, system, tools }| {
                let opening = Some(json!({ "system": system, "tools": tools }));
                let Briefing { instructions, reply_format } =
                    self.briefing.clone().unwrap_or_default();
                let parts = [system.as_deref().unwrap_or_default(), &instructions];
                let system = Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty()));
                let system = into_text(self.host().for_model(system.join("\n\n").into()));
                let mut history = backend::Conversation::new(system, tools).map_err(misused)?;
                history.reply_format = reply_format;
                Ok(Open { tier: tier.unwrap_or_else(|| self.tier.clone()), history, opening })
            },
        )))
    }

    pub async fn send(&self, conversation: &mut Conversation, turn: &str) -> Result<Value, Fault> {
        self.hold_in_host(turn)?;
        let open = conversation.0.as_mut().map_err(|problem| problem.clone())?;
        let turn: UserTurn = from_json("turn", turn)?;
        let request = json!({ "tier": open.tier, "opening": open.opening, "turn": turn });
        let turn = from_json("turn", &self.host().for_model(to_value(turn)).to_string())?;
        open.history.push_user(turn).map_err(misused)?;

        self.give_keys(&open.tier, &request);
        let server = Server { via: self.host().via(&open.tier), ..Server::default() };
        let reply: Turn = self
            .effect_via(Kind::Model, server, request, |_| self.next_turn(&open.tier, &open.history))
            .await?;
        open.opening = None;
        open.history.push_assistant(&reply);
        Ok(self.host().for_plugin(json!({ "text": reply.text,
            "tool_calls": reply.tool_calls,
            "stop_reason": if reply.tool_calls.is_empty() { "end_turn" } else { "tool_use" },
            "usage": usage_for_plugin(&reply.usage), })))
    }

    async fn next_turn(&self, tier: &str, history: &backend::Conversation) -> Result<Turn, Fault> {
        let found = self.tier_named(tier)?;
        let backend::Kind::Api(api) = &found.kind else {
            let message = format!(
                "tier `{tier}` is an agent program, which has no turn-by-turn access; use `agent.run`"
            );
            return Err(Problem::new(ErrorCode::Unsupported, message).into());
        };
        let (at_most, gives_cost) = (Some(api.worst_case(history)), found.gives_cost());
        loop {
            let reservation =
                self.reserve(Wanted { tier: tier.into(), gives_cost, at_most }).await?;
            let Reserved { left, is_short, spent, .. } = reservation.held;
            let cap = is_short.then(|| api.output_within(history, left.tokens, left.usd));
            if cap.is_some_and(|cap| cap < MIN_OUTPUT_TOKENS) {
                return Err(budget_reached(spent).into());
            }
            self.show_activity(&format!("waiting for {tier}"));
            let listener = Listener {
                waiting: &|waiting| self.attempt.clock.stand_still(waiting),
                show: &|doing| self.show_activity(&format!("{tier} is {doing}")),
            };
            let result = api.send(history, cap, &listener).await;
            let usage = result.as_ref().map_or_else(|failure| failure.usage, |turn| turn.usage);
            let bill = Bill { tier: tier.into(), usage, is_whole_job: false };
            let spent = self.charge(reservation, bill)?;
            match result {
                Ok(turn) => {
                    self.note_models(turn.model.clone());
                    return Ok(turn);
                }
                Err(failure) if cap.is_some() && failure.kind == FailureKind::CutOff => {
                    return Err(budget_reached(spent).into());
                }
                Err(failure) => self.survive(tier, failure).await?,
            }
        }
    }

    /// Conversations live in the host's memory, so they count against the guest's limit here.
    fn hold_in_host(&self, text: &str) -> Result<(), Fatal> {
        let (bytes, limit) = (text.len() as u64, self.limits().memory);
        if self.used.conversation_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes > limit.0 {
            return Err(Fatal::limit(
                format_args!("put more than {limit} into conversations"),
                "memory",
            ));
        }
        Ok(())
    }
}

fn misused(misuse: backend::Misuse) -> Problem {
    Problem::invalid(misuse.to_string())
}
