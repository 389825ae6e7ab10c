//! Models behind an HTTP API, one turn at a time.

mod anthropic;
mod conversation;
mod endpoint;
mod form;
mod gate;
mod headers;
mod openai;
mod openai_compatible;
mod protocol;
mod rejection;
mod stream;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use reqwest::Url;
use serde_json::{Map, Value};

use self::conversation::Message;
pub use self::conversation::{
    Conversation, Misuse, ToolCall, ToolResult, ToolSpec, Turn, UserTurn,
};
pub use self::endpoint::Listener;
use self::endpoint::{Caller, Endpoint};
use self::form::{Form, Refusals};
use self::headers::Headers;
use self::protocol::{Asked, Protocol, nonsense};
use self::rejection::Retry;
use super::config::{Settings, parse_base_url, variable};
use super::usage::Prices;
use super::{Backend, Failure, ReplyFormat, Usage, thinking};

const DEFAULT_MAX_OUTPUT_TOKENS: u64 = 20_000;
/// Some servers send nothing while their model thinks.
const DEFAULT_IDLE_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const DEFAULT_MAX_RETRIES: u32 = 4;
/// Room for what a vendor adds to a request, such as its instructions on the use of tools.
const HIDDEN_INPUT_TOKENS: u64 = 1024;
/// How often one turn may pause and go on.
const MAX_PAUSES: usize = 8;

/// Tiers on one URL share its connections and its back-off.
pub(super) type Endpoints = HashMap<Url, Arc<Endpoint>>;

/// One model on one API. It displays as where that is, and which key it uses.
pub struct Api {
    caller: Caller,
    model: String,
    effort: Option<String>,
    extra_body: Map<String, Value>,
    refusals: Refusals,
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
        let headers = Headers::new(protocol, settings, env)?;
        let url = url(protocol, settings, env)?;
        let endpoint = endpoints.entry(url.clone()).or_insert_with(|| Arc::new(Endpoint::new(url)));
        let max_output_tokens =
            settings.max_output_tokens.map_or(DEFAULT_MAX_OUTPUT_TOKENS, u64::from);
        let caller = Caller {
            endpoint: Arc::clone(endpoint),
            protocol,
            headers,
            idle_timeout: settings.idle_timeout.map_or(DEFAULT_IDLE_TIMEOUT, |period| period.0),
            timeout: settings.timeout().unwrap_or_else(|| default_timeout(max_output_tokens)),
            max_retries: settings.max_retries.unwrap_or(DEFAULT_MAX_RETRIES),
        };
        Ok(Self {
            caller,
            model: settings.model.clone().unwrap_or_default(),
            effort: settings.effort.clone(),
            extra_body: settings.extra_body.clone().unwrap_or_default(),
            refusals: Refusals::default(),
            max_output_tokens,
            prices,
        })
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

    /// Gets the model's answer to the last user turn. `max_output_tokens` lowers the tier's cap.
    pub async fn send(
        &self,
        conversation: &Conversation,
        max_output_tokens: Option<u64>,
        listener: &Listener<'_>,
    ) -> Result<Turn, Failure> {
        let mut turn = Turn::default();
        let allowance = max_output_tokens.unwrap_or(u64::MAX).min(self.max_output_tokens);
        match self.complete(&mut turn, conversation, allowance, listener).await {
            Ok(()) => Ok(turn),
            Err(failure) => {
                Err(Failure { message: self.caller.headers.hide(&failure.message), ..failure }
                    .billed(turn.usage))
            }
        }
    }

    async fn complete(
        &self,
        turn: &mut Turn,
        conversation: &Conversation,
        mut allowance: u64,
        listener: &Listener<'_>,
    ) -> Result<(), Failure> {
        let mut continued = None;
        for _ in 0..=MAX_PAUSES {
            let asked = continued.as_ref().unwrap_or(conversation);
            let mut broken = Vec::new();
            let response = self.ask(asked, allowance, listener, &mut broken).await;
            broken.iter().for_each(|part| turn.usage += self.usage(part, asked, None, allowance));
            let response = response?;
            turn.model = response["model"].as_str().map(str::to_owned);
            let part = self.caller.protocol.turn(&response);
            let usage = self.usage(&response, asked, part.as_ref().ok(), allowance);
            turn.usage += usage;

            let Turn { text, tool_calls, raw, .. } = part?;
            turn.text += &text;
            turn.tool_calls.extend(tool_calls);
            turn.raw.extend(raw);
            if !self.caller.protocol.is_paused(&response) {
                turn.text = match thinking::answer(&turn.text) {
                    // A model may call a tool before it has finished thinking.
                    Err(_) if !turn.tool_calls.is_empty() => String::new(),
                    answer => answer?.to_owned(),
                };
                if conversation.reply_format.is_some() {
                    turn.text = ReplyFormat::answer(&turn.text);
                }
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

    /// Asks again in a plainer form, for as long as the server refuses the request itself.
    async fn ask(
        &self,
        conversation: &Conversation,
        cap: u64,
        listener: &Listener<'_>,
        broken: &mut Vec<Value>,
    ) -> Result<Value, Failure> {
        let can_hold =
            conversation.tools.is_empty() || self.caller.protocol.has_format_with_tools();
        let wanted = conversation.reply_format.as_ref().filter(|_| can_hold);
        let mut form = self.refusals.form(wanted);
        form.streams &= self.extra_body.get("stream") != Some(&false.into());
        loop {
            match self.caller.post(&self.request(conversation, cap, &form), listener, broken).await
            {
                Ok(response) => {
                    self.refusals.learn(&form, wanted);
                    return Ok(response);
                }
                Err(it) if it.retry == Retry::Changed && form.give_way(&it.failure.message) => {}
                Err(rejection) => return Err(rejection.failure),
            }
        }
    }

    fn request(&self, conversation: &Conversation, max_output_tokens: u64, form: &Form) -> Value {
        let note = form.reply_format.as_ref().map(|_| ReplyFormat::NOTE);
        let parts = [conversation.system.as_str()].into_iter().chain(note);
        let system = &Vec::from_iter(parts.filter(|part| !part.trim().is_empty())).join("\n\n");
        let (model, effort) = (&self.model, self.effort.as_deref());
        let asked = Asked { model, system, conversation, max_output_tokens, effort, form };
        let mut request = self.caller.protocol.request(&asked);
        if form.streams {
            request["stream"] = true.into();
        }
        add_fields(&mut request, &self.extra_body);
        request
    }

    fn usage(
        &self,
        response: &Value,
        asked: &Conversation,
        turn: Option<&Turn>,
        cap: u64,
    ) -> Usage {
        let usage = match (self.caller.protocol.usage(response), turn) {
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
        self.caller.headers.key_variable.iter().try_for_each(|name| write!(f, ", key from {name}"))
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

/// A table adds to one that is there. Any other value takes its place.
fn add_fields(object: &mut Value, extra: &Map<String, Value>) {
    for (key, value) in extra {
        match (&mut object[key], value) {
            (inner @ Value::Object(_), Value::Object(extra)) => add_fields(inner, extra),
            (field, _) => field.clone_from(value),
        }
    }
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
