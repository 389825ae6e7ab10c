//! A scripted model on loopback that refuses what the vendors' servers refuse.
//!
//! ```ignore
//! let server = ModelServer::start(|request| match request.results.as_slice() {
//!     [] => Reply::call("read", json!({ "path": "notes.txt" })),
//!     [result, ..] => Reply::text(&result.content),
//! });
//! let config = server.tier("sonnet", Protocol::Chat);
//! ```
//!
//! A test fails when its server is dropped if any request broke a protocol's rules.
//! A turn is streamed if the request asks for that.

mod anthropic;
mod chat;
mod lenient;
mod reply;
mod responses;
mod stream;
mod tests;

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};
use serde_json::{Value, json};

pub use self::reply::Reply;
use self::reply::{Action, Delivery, Turn};
use super::{http, wait_until};

/// The only key that the server takes. Chat Completions also works with none.
pub const KEY: &str = "sk-test-4f1c9a7be2d0";
/// Where [`ModelServer::tier`] tells planbox to find [`KEY`].
pub const KEY_VARIABLE: &str = "MODEL_KEY";
/// How long a server with a limit takes to reply, so that calls go on meeting it.
const BUSY_REPLY: Duration = Duration::from_millis(30);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Protocol {
    Anthropic,
    Responses,
    #[default]
    Chat,
}

impl Protocol {
    pub const ALL: [Self; 3] = [Self::Anthropic, Self::Responses, Self::Chat];

    pub fn backend(self) -> &'static str {
        match self {
            Self::Anthropic => "anthropic",
            Self::Responses => "openai",
            Self::Chat => "openai-compatible",
        }
    }
}

/// A well-formed request, in no protocol's terms.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub protocol: Protocol,
    pub model: String,
    pub system: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    /// The user's first words.
    pub prompt: String,
    /// How many turns the model has had.
    pub turn: usize,
    /// The results of the tool calls in its last turn.
    pub results: Vec<ToolResult>,
    pub max_output_tokens: u64,
    /// The request as sent.
    pub body: Value,
    sent: http::Sent,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.sent.header(name)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolResult {
    pub content: String,
    pub is_error: bool,
}

pub struct ModelServer {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    script: Box<dyn Fn(&Request) -> Reply + Send + Sync>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    violations: Vec<String>,
    capacity: Option<usize>,
    in_flight: usize,
    turned_away: usize,
    billed_tokens: u64,
    is_lenient: bool,
    stopped: bool,
}

impl ModelServer {
    /// Answers each request as `script` says. Requests are served in parallel.
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared { script: Box::new(script), state: Mutex::default() });
        let server = Self { address: listener.local_addr().unwrap(), shared: Arc::clone(&shared) };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.state().stopped) {
                let shared = Arc::clone(&shared);
                thread::spawn(move || shared.serve(&stream));
            }
        });
        server
    }

    /// Gives these replies in order, and the last one from then on.
    pub fn replying(replies: impl IntoIterator<Item = Reply>) -> Self {
        let (replies, next) = (Vec::from_iter(replies), AtomicUsize::new(0));
        Self::start(move |_| {
            replies[next.fetch_add(1, Ordering::Relaxed).min(replies.len() - 1)].clone()
        })
    }

    /// Answers 429 while this many requests are being served. No reply comes until that has
    /// happened once, so the limit is met however slowly the client starts its calls.
    pub fn at_most(self, requests: usize) -> Self {
        self.shared.state().capacity = Some(requests);
        self
    }

    /// Takes any key and any request, as a real agent program needs. What is not a call of a
    /// model gets a 404, and a WebSocket upgrade a 426, without reaching the script.
    pub fn lenient(self) -> Self {
        self.shared.state().is_lenient = true;
        self
    }

    /// The URL without `/v1`, as Claude Code wants it.
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    pub fn url(&self) -> String {
        self.origin() + "/v1"
    }

    /// A table for `planbox.toml`, whose model has the tier's name. More keys may be appended.
    /// Except with [`Protocol::Chat`], planbox needs [`KEY`] in [`KEY_VARIABLE`].
    pub fn tier(&self, name: &str, protocol: Protocol) -> String {
        let (backend, url) = (protocol.backend(), self.url());
        let table = format!(
            "[models.{name}]\nbackend = '{backend}'\nmodel = '{name}'\nbase_url = '{url}'\n"
        );
        match protocol {
            Protocol::Chat => table,
            _ => format!("{table}api_key_env = '{KEY_VARIABLE}'\n"),
        }
    }

    /// The requests that reached the script, in order.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.state().requests.clone()
    }

    /// How many requests were over the limit of [`at_most`](Self::at_most).
    pub fn turned_away(&self) -> usize {
        self.shared.state().turned_away
    }

    /// The input and output tokens of every turn so far.
    pub fn billed_tokens(&self) -> u64 {
        self.shared.state().billed_tokens
    }
}

impl Drop for ModelServer {
    fn drop(&mut self) {
        self.shared.state().stopped = true;
        // Wakes the listener, so that it sees the flag.
        TcpStream::connect(self.address).ok();
        let violations = std::mem::take(&mut self.shared.state().violations);
        assert!(violations.is_empty() || thread::panicking(), "refused requests: {violations:#?}");
    }
}

impl Shared {
    fn state(&self) -> std::sync::MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn serve(&self, stream: &TcpStream) {
        // A client that is killed may leave half a request.
        let Some(sent) = http::read(stream) else { return };
        let (reply, request) = match self.admit(&sent) {
            Ok(request) => {
                let reply = (self.script)(&request);
                wait_until("a request is turned away", || {
                    let state = self.state();
                    state.capacity.is_none() || state.turned_away > 0
                });
                if self.state().capacity.is_some() {
                    thread::sleep(BUSY_REPLY);
                }
                self.state().in_flight -= 1;
                (reply, request)
            }
            Err(refusal) => (*refusal, Request::default()),
        };
        match &reply.action {
            Action::Turn(turn) => {
                let turn = turn.clone().within(&request);
                self.state().billed_tokens += turn.input_tokens + turn.output_tokens;
                let render = match request.protocol {
                    Protocol::Anthropic => anthropic::render,
                    Protocol::Responses => responses::render,
                    Protocol::Chat => chat::render,
                };
                deliver(stream, &reply, &request, &render(&request, &turn), &turn.delivery);
            }
            Action::Status(status, body) => http::write(stream, &reply.head(*status), body),
            Action::Hang => http::hang(stream),
            Action::BreakOff => http::break_off(stream),
            Action::Close => {}
        }
    }

    fn admit(&self, sent: &http::Sent) -> Result<Request, Box<Reply>> {
        let key = sent
            .header("x-api-key")
            .or_else(|| sent.header("authorization")?.strip_prefix("Bearer "));
        let is_lenient = self.state().is_lenient;
        if is_lenient && protocol(sent).is_none() {
            return Err(Reply::status(sent.header("upgrade").map_or(404, |_| 426)).into());
        }
        if !is_lenient && key.map_or(protocol(sent) != Some(Protocol::Chat), |key| key != KEY) {
            let message = format!("Incorrect API key provided: {}", key.unwrap_or_default());
            return Err(Reply::error(401, json!({ "message": message })).into());
        }
        let mut state = self.state();
        let request = if is_lenient { parse_leniently(sent) } else { parse(sent) };
        let request = request.map_err(|violation| {
            state.violations.push(format!("{violation:#}"));
            Reply::error(400, json!({ "message": violation.to_string() }))
        })?;
        if state.capacity == Some(state.in_flight) {
            state.turned_away += 1;
            return Err(Reply::status(429).into());
        }
        state.in_flight += 1;
        state.requests.push(request.clone());
        Ok(request)
    }
}

fn deliver(to: &TcpStream, reply: &Reply, request: &Request, response: &Value, how: &Delivery) {
    if request.body["stream"] != true || matches!(how, Delivery::InOnePiece) {
        let reply = reply.clone().header("content-type", "application/json");
        return http::write(to, &reply.head(200), &response.to_string());
    }
    let [content, end] = stream::events(request, response);
    http::begin_events(to, &reply.head(200));
    http::send(to, &content);
    match how {
        Delivery::AsAsked | Delivery::InOnePiece => _ = http::send(to, &end),
        Delivery::Closed => {}
        Delivery::Silent => http::hang(to),
        Delivery::Error(error) => _ = http::send(to, &stream::error(request.protocol, error)),
        Delivery::Flood(text) => while http::send(to, text) {},
    }
}

fn protocol(sent: &http::Sent) -> Option<Protocol> {
    match sent.route() {
        "POST /v1/messages" => Some(Protocol::Anthropic),
        "POST /v1/responses" => Some(Protocol::Responses),
        "POST /v1/chat/completions" => Some(Protocol::Chat),
        _ => None,
    }
}

fn parse_leniently(sent: &http::Sent) -> anyhow::Result<Request> {
    let body: Value = serde_json::from_str(&sent.body)?;
    let request = lenient::parse(protocol(sent).unwrap(), &body);
    Ok(Request { model: text(&body, "model")?, body, sent: sent.clone(), ..request })
}

fn parse(sent: &http::Sent) -> anyhow::Result<Request> {
    ensure!(sent.header("content-type") == Some("application/json"), "the body must be JSON");
    let body: Value = serde_json::from_str(&sent.body)?;
    let request = match protocol(sent) {
        Some(Protocol::Anthropic) => anthropic::parse(sent, &body)?,
        Some(Protocol::Responses) => responses::parse(&body)?,
        Some(Protocol::Chat) => chat::parse(&body)?,
        None => anyhow::bail!("nothing is served at {}", sent.target()),
    };
    ensure!(request.max_output_tokens > 0, "the limit on output must be at least 1");
    Ok(Request { model: text(&body, "model")?, body, sent: sent.clone(), ..request })
}

/// The tool calls of the model's last turn that have no result yet.
#[derive(Default)]
struct OpenCalls(Vec<Value>);

impl OpenCalls {
    fn answer(&mut self, id: &Value) -> anyhow::Result<()> {
        let index = self.0.iter().position(|open| open == id);
        self.0.remove(index.with_context(|| format!("a result for {id}, which was not called"))?);
        Ok(())
    }

    fn ensure_none(&self) -> anyhow::Result<()> {
        ensure!(self.0.is_empty(), "tool calls without results: {:?}", self.0);
        Ok(())
    }
}

impl ToolResult {
    /// OpenAI's protocols have no flag for an error.
    fn from_text(text: &str) -> Self {
        let error = text.strip_prefix("Error: ");
        Self { content: error.unwrap_or(text).to_owned(), is_error: error.is_some() }
    }
}

fn only_keys(object: &Value, known: &[&str]) -> anyhow::Result<()> {
    let keys = object.as_object().with_context(|| format!("{object} is not an object"))?.keys();
    let unknown: Vec<_> = keys.filter(|key| !known.contains(&key.as_str())).collect();
    ensure!(unknown.is_empty(), "unknown or unsupported keys: {unknown:?}");
    Ok(())
}

fn text(object: &Value, key: &str) -> anyhow::Result<String> {
    Ok(object[key].as_str().with_context(|| format!("`{key}` must be text in {object}"))?.into())
}

/// The elements of a list that may be left out, but may not be empty.
fn list<'a>(object: &'a Value, key: &str) -> anyhow::Result<&'a [Value]> {
    let Some(list) = object.get(key) else { return Ok(&[]) };
    let list = list.as_array().filter(|list| !list.is_empty());
    Ok(list.with_context(|| format!("`{key}` must be a list with something in it"))?)
}

fn tool_name(tool: &Value, schema_key: &str) -> anyhow::Result<String> {
    ensure!(tool[schema_key]["type"] == "object", "`{schema_key}` must describe an object");
    text(tool, "name")
}

/// Ties a turn's hidden reasoning to all that came before it, as the vendors' signatures do.
fn signature(body: &Value, system_key: &str, history: &[Value]) -> String {
    use sha2::Digest;

    let signed = json!([body[system_key], body["tools"], history]).to_string();
    let signed = signed.replace(r#","cache_control":{"type":"ephemeral"}"#, "");
    format!("{:x}", sha2::Sha256::digest(signed))
}
