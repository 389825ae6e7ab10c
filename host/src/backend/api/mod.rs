//! Models behind an HTTP API, one turn at a time.

mod anthropic;
mod conversation;
mod endpoint;
mod gate;
mod openai;
mod openai_compatible;
mod protocol;
mod rejection;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use serde_json::Value;

use self::conversation::Message;
pub use self::conversation::{
    Conversation, Misuse, ToolCall, ToolResult, ToolSpec, Turn, UserTurn,
};
use self::endpoint::{Caller, Endpoint, Key};
use self::protocol::{Protocol, nonsense};
use super::config::{Settings, parse_base_url, variable};
use super::usage::Prices;
use super::{Backend, Failure, Usage, thinking};

/// Under the length at which Anthropic asks for a streamed reply.
const DEFAULT_MAX_OUTPUT_TOKENS: u64 = 20_000;
const DEFAULT_MAX_RETRIES: u32 = 4;
/// Room for what a vendor adds to a request, such as its instructions on the use of tools.
const HIDDEN_INPUT_TOKENS: u64 = 1024;
/// How often one turn may pause and go on.
const MAX_PAUSES: usize = 8;

/// Tiers on one URL share its connections and its back-off.
pub(super) type Endpoints = HashMap<Url, Arc<Endpoint>>;

/// One model on one API. It displays as where that is, and which key it uses.
pub struct Api {
    protocol: &'static dyn Protocol,
    caller: Caller,
    model: String,
    max_output_tokens: u64,
    prices: Option<Prices>,
}

impl Api {
    pub(super) fn new(
        settings: &Settings,
        env: &BTreeMap<String, String>,
        endpoints: &mut Endpoints,
    ) -> Result<Self, String> {
        let prices = settings.usd_per_mtok;
        let (protocol, prices): (&dyn Protocol, _) = match settings.backend {
            Backend::Anthropic => (&anthropic::Messages, prices.map(anthropic::with_cache_prices)),
            Backend::Openai => (&openai::Responses, prices),
            _ => (&openai_compatible::ChatCompletions, prices),
        };
        let key = settings.key_variables().next().map(|name| Key::read(env, name)).transpose()?;
        let url = url(protocol, settings, env)?;
        let endpoint = endpoints.entry(url.clone()).or_insert_with(|| Arc::new(Endpoint::new(url)));
        let max_output_tokens =
            settings.max_output_tokens.map_or(DEFAULT_MAX_OUTPUT_TOKENS, u64::from);
        let caller = Caller {
            endpoint: Arc::clone(endpoint),
            headers: protocol.headers(key.as_ref().map(Key::value)),
            key,
            timeout: settings.timeout().unwrap_or_else(|| default_timeout(max_output_tokens)),
            max_retries: settings.max_retries.unwrap_or(DEFAULT_MAX_RETRIES),
        };
        let model = settings.model.clone().unwrap_or_default();
        Ok(Self { protocol, caller, model, max_output_tokens, prices })
    }

    /// The most that [`send`](Self::send) can use, for a budget to reserve.
    pub fn worst_case(&self, conversation: &Conversation) -> Usage {
        self.worst_case_capped(conversation, self.max_output_tokens)
    }

    /// The most that [`send`](Self::send) can use with a lower cap on its output.
    pub fn worst_case_capped(&self, conversation: &Conversation, max_output_tokens: u64) -> Usage {
        let usage = Usage {
            input_tokens: most_input_tokens(conversation),
            output_tokens: max_output_tokens.min(self.max_output_tokens),
            ..Usage::default()
        };
        Usage { cost_usd: self.prices.map(|prices| prices.worst_cost(&usage)), ..usage }
    }

    /// The highest cap on output whose worst case fits in what is left of a budget; 0 if none.
    pub fn output_within(
        &self,
        conversation: &Conversation,
        tokens: Option<u64>,
        usd: Option<f64>,
    ) -> u64 {
        let input = self.worst_case_capped(conversation, 0);
        let by_tokens = tokens.map(|tokens| tokens.saturating_sub(input.input_tokens));
        let by_cost = usd.zip(self.prices).map(|(usd, prices)| {
            match usd - input.cost_usd.unwrap_or_default() {
                ..0.0 => 0,
                _ if prices.output == 0.0 => u64::MAX,
                left => (left * 1e6 / prices.output) as u64,
            }
        });
        [by_tokens, by_cost].into_iter().flatten().fold(self.max_output_tokens, u64::min)
    }

    /// Gets the model's answer to the last user turn.
    ///
    /// `max_output_tokens` lowers the tier's cap. `waiting` hears `true` when the call starts to
    /// wait for a back-off or for its turn at the endpoint, and `false` when that wait is over.
    pub async fn send(
        &self,
        conversation: &Conversation,
        max_output_tokens: Option<u64>,
        waiting: &(dyn Fn(bool) + Sync),
    ) -> Result<Turn, Failure> {
        let mut turn = Turn::default();
        let allowance = max_output_tokens.unwrap_or(u64::MAX).min(self.max_output_tokens);
        match self.complete(&mut turn, conversation, allowance, waiting).await {
            Ok(()) => Ok(turn),
            Err(failure) => {
                Err(Failure { message: self.caller.hide_key(&failure.message), ..failure }
                    .billed(turn.usage))
            }
        }
    }

    async fn complete(
        &self,
        turn: &mut Turn,
        conversation: &Conversation,
        mut allowance: u64,
        waiting: &(dyn Fn(bool) + Sync),
    ) -> Result<(), Failure> {
        let mut continued = None;
        for _ in 0..=MAX_PAUSES {
            let asked = continued.as_ref().unwrap_or(conversation);
            let request = self.protocol.request(&self.model, asked, allowance);
            let response = self.caller.post(&request, waiting).await?;
            let part = self.protocol.turn(&response);
            let usage = self.usage(&response, asked, part.as_ref().ok(), allowance);
            turn.usage += usage;

            let Turn { text, tool_calls, raw, .. } = part?;
            turn.text += &text;
            turn.tool_calls.extend(tool_calls);
            turn.raw.extend(raw);
            if !self.protocol.is_paused(&response) {
                turn.text = match thinking::answer(&turn.text) {
                    // A model may call a tool before it has finished thinking.
                    Err(_) if !turn.tool_calls.is_empty() => String::new(),
                    answer => answer?.to_owned(),
                };
                return check_usable(turn);
            }
            // Going on sends everything again. That comes out of the allowance for output, so
            // that the whole turn stays within the worst case that was reserved for it.
            let spent = usage.total_tokens().saturating_add(usage.output_tokens);
            allowance = allowance.saturating_sub(spent);
            if allowance == 0 {
                return Err(Failure::output_limit());
            }
            continued.insert(conversation.clone()).push_assistant(turn);
        }
        Err(Failure::cut_off(format!("the model paused more than {MAX_PAUSES} times in one turn")))
    }

    fn usage(
        &self,
        response: &Value,
        asked: &Conversation,
        turn: Option<&Turn>,
        cap: u64,
    ) -> Usage {
        let usage = match (self.protocol.usage(response), turn) {
            (Some(usage), _) => Usage { peak_context_tokens: Some(usage.total_tokens()), ..usage },
            // A server that counts nothing must not make a budget endless.
            (None, Some(turn)) => self.worst_case_capped(asked, json_bytes(&turn.raw).min(cap)),
            (None, None) => return Usage::default(),
        };
        Usage { cost_usd: self.prices.map(|prices| prices.cost(&usage)), ..usage }
    }
}

impl fmt::Display for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.caller.endpoint)?;
        self.caller.key.iter().try_for_each(|key| write!(f, ", key from {}", key.variable))
    }
}

impl fmt::Debug for Api {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Api({self})")
    }
}

fn url(
    protocol: &dyn Protocol,
    settings: &Settings,
    env: &BTreeMap<String, String>,
) -> Result<Url, String> {
    let (source, base) = match (&settings.base_url, protocol.default_base_url()) {
        (None, Some((name, default))) => (name, variable(env, name).unwrap_or(default)),
        (configured, _) => ("`base_url`", configured.as_deref().unwrap_or_default()),
    };
    let mut url = parse_base_url(base).map_err(|problem| format!("{source} {problem}"))?;
    let base_path = url.path().trim_end_matches('/').trim_end_matches(protocol.path());
    url.set_path(&(protocol.base_path(base_path) + protocol.path()));
    Ok(url)
}

/// Anthropic's SDK allows an hour for 128,000 tokens, and at least ten minutes.
fn default_timeout(max_output_tokens: u64) -> Duration {
    Duration::from_secs((max_output_tokens.saturating_mul(3600) / 128_000).max(600))
}

/// What the last turn was measured to hold, and a token for each byte since: none is shorter.
fn most_input_tokens(conversation: &Conversation) -> u64 {
    let measured = conversation.last_turn().and_then(|turn| turn.usage.peak_context_tokens);
    let tokens = match (measured, conversation.history.last()) {
        (Some(measured), Some(Message::User(turn))) => measured.saturating_add(json_bytes(turn)),
        _ => json_bytes(conversation),
    };
    tokens.saturating_add(HIDDEN_INPUT_TOKENS)
}

fn json_bytes(value: &impl serde::Serialize) -> u64 {
    serde_json::to_vec(value).map_or(0, |bytes| bytes.len() as u64)
}

fn check_usable(turn: &Turn) -> Result<(), Failure> {
    let mut ids = HashSet::new();
    if turn.tool_calls.is_empty() && turn.text.trim().is_empty() {
        Err(Failure::failed("the model's reply is empty"))
    } else if !turn.tool_calls.iter().all(|call| ids.insert(&call.id)) {
        Err(nonsense("two tool calls have the same id"))
    } else {
        Ok(())
    }
}
