//! What a script can make the server do.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use super::Request;

const BYTES_PER_TOKEN: u64 = 4;

#[derive(Debug, Clone)]
pub struct Reply {
    pub(super) action: Action,
    headers: String,
}

#[derive(Debug, Clone)]
pub(super) enum Action {
    Turn(Turn),
    Status(u16, String),
    Hang,
    BreakOff,
    Close,
}

/// A turn of the model. Each comes with hidden reasoning that must be sent back unchanged.
#[derive(Debug, Clone, Default)]
pub(super) struct Turn {
    pub text: String,
    /// Each call's id, name and arguments.
    pub calls: Vec<(String, String, Value)>,
    /// Whether the calls are of tools that take free text, which only Responses has.
    pub calls_are_custom: bool,
    /// Unique, since agent programs merge messages that have the same id.
    pub id: usize,
    pub model: Option<String>,
    pub delivery: Delivery,
    pub stop: Option<String>,
    pub cut_off: bool,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub output_tokens: u64,
}

/// How a turn is sent. The last four follow all of its content, in place of the stream's end.
#[derive(Debug, Clone, Default)]
pub(super) enum Delivery {
    #[default]
    AsAsked,
    InOnePiece,
    Closed,
    Silent,
    Error(Value),
    Flood(String),
}

impl Reply {
    /// A final answer.
    pub fn text(text: impl Into<String>) -> Self {
        Action::Turn(Turn { text: text.into(), ..Turn::default() }).into()
    }

    /// A tool call. In OpenAI's protocols, a string is sent as the arguments' raw text.
    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::text("").and_call(tool, arguments)
    }

    /// A `custom_tool_call` of the Responses API, as Codex takes for `exec`.
    pub fn custom_call(tool: &str, input: &str) -> Self {
        Self::call(tool, input.into()).turn(|turn| turn.calls_are_custom = true)
    }

    /// A successful response that is this text of server-sent events.
    pub fn events(text: impl Into<String>) -> Self {
        Self::raw(200, text).header("content-type", "text/event-stream")
    }

    /// An HTTP error with an ordinary body.
    pub fn status(status: u16) -> Self {
        Self::error(status, json!({ "type": "api_error", "message": "scripted failure" }))
    }

    /// An HTTP error with this `error` object.
    pub fn error(status: u16, error: Value) -> Self {
        Self::raw(status, json!({ "type": "error", "error": error }).to_string())
    }

    /// Any status with any body.
    pub fn raw(status: u16, body: impl Into<String>) -> Self {
        Action::Status(status, body.into()).into()
    }

    /// No answer, until the client gives up.
    pub fn hang() -> Self {
        Action::Hang.into()
    }

    /// Closes the connection without a word.
    pub fn close() -> Self {
        Action::Close.into()
    }

    /// Closes the connection in the middle of a successful response.
    pub fn break_off() -> Self {
        Action::BreakOff.into()
    }

    pub fn and_call(self, tool: &str, arguments: Value) -> Self {
        self.turn(|turn| turn.calls.push((String::new(), tool.into(), arguments)))
    }

    /// Ends the turn for this reason, in the protocol's own word.
    pub fn stop(self, reason: &str) -> Self {
        self.turn(|turn| turn.stop = Some(reason.into()))
    }

    /// Bills these, not a token for every four bytes. Output over the request's cap is cut off.
    pub fn tokens(self, input: u64, output: u64) -> Self {
        self.turn(|turn| (turn.input_tokens, turn.output_tokens) = (input, output))
    }

    /// How many of the input tokens came from the cache.
    pub fn cached(self, tokens: u64) -> Self {
        self.turn(|turn| turn.cached_tokens = tokens)
    }

    /// Names this model as the one that answered, not the one that was asked for.
    pub fn model(self, name: &str) -> Self {
        self.turn(|turn| turn.model = Some(name.into()))
    }

    /// Sends no stream, even if one was asked for.
    pub fn in_one_piece(self) -> Self {
        self.turn(|turn| turn.delivery = Delivery::InOnePiece)
    }

    /// Streams the content, and then closes the connection.
    pub fn then_close(self) -> Self {
        self.turn(|turn| turn.delivery = Delivery::Closed)
    }

    /// Streams the content, and then nothing until the client gives up.
    pub fn then_hang(self) -> Self {
        self.turn(|turn| turn.delivery = Delivery::Silent)
    }

    /// Streams the content, and then an error event.
    pub fn then_error(self, kind: &str, message: &str) -> Self {
        self.turn(|turn| {
            turn.delivery = Delivery::Error(json!({ "type": kind, "message": message }))
        })
    }

    /// Streams the content, and then `text` again and again until the client gives up.
    pub fn then_flood(self, text: String) -> Self {
        self.turn(|turn| turn.delivery = Delivery::Flood(text))
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers += &format!("\r\n{name}: {value}");
        self
    }

    pub(super) fn head(&self, status: u16) -> String {
        format!("{status} Scripted{}", self.headers)
    }

    fn turn(mut self, change: impl FnOnce(&mut Turn)) -> Self {
        let Action::Turn(turn) = &mut self.action else { panic!("{self:?} is not a turn") };
        change(turn);
        self
    }
}

impl From<Action> for Reply {
    fn from(action: Action) -> Self {
        Self { action, headers: String::new() }
    }
}

impl Turn {
    /// Fills in what depends on the request.
    pub fn within(mut self, request: &Request) -> Self {
        static TURNS: AtomicUsize = AtomicUsize::new(1);
        self.id = TURNS.fetch_add(1, Ordering::Relaxed);
        self.model.get_or_insert_with(|| request.model.clone());
        for (index, (id, ..)) in self.calls.iter_mut().enumerate() {
            *id = format!("call_{}_{index}", request.turn);
        }
        if self.input_tokens == 0 {
            let tokens = |json: Value| (json.to_string().len() as u64).div_ceil(BYTES_PER_TOKEN);
            self.input_tokens = tokens(request.body.clone());
            self.output_tokens = tokens(json!([self.text, self.calls]));
        }
        self.cut_off = self.output_tokens > request.max_output_tokens;
        self.output_tokens = self.output_tokens.min(request.max_output_tokens);
        self
    }

    /// The scripted reason, else the one of these that fits.
    pub fn stop_reason<'a>(&'a self, [done, calling, cut_off]: [&'a str; 3]) -> &'a str {
        let unless_cut_off = if self.calls.is_empty() { done } else { calling };
        self.stop.as_deref().unwrap_or(if self.cut_off { cut_off } else { unless_cut_off })
    }
}

pub(super) fn arguments_text(arguments: &Value) -> String {
    arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}
