//! What each vendor's file provides, and what they share.

use serde_json::{Map, Value};

use super::conversation::{Conversation, ToolCall, Turn};
use super::form::Form;
use crate::backend::{Failure, Usage, elements};

/// One request, in no vendor's format.
pub struct Asked<'a> {
    pub model: &'a str,
    /// In place of the conversation's own. It may be blank.
    pub system: &'a str,
    pub conversation: &'a Conversation,
    pub max_output_tokens: u64,
    pub effort: Option<&'a str>,
    pub form: &'a Form,
}

/// Puts a stream's events together as the response that would have come in one piece.
pub trait Assembly: Send {
    /// Gives what the model is doing, if the event tells.
    fn take(&mut self, event: &Value) -> Option<String>;
    fn state(&self) -> State;
    /// As far as it has come.
    fn response(&self) -> Value;
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Unfinished,
    /// The turn is whole, but its usage may follow.
    Whole,
    Ended,
}

/// What differs between vendors.
pub trait Protocol: Send + Sync {
    /// The variable that overrides the vendor's own base URL, and that URL.
    fn default_base_url(&self) -> Option<(&'static str, &'static str)>;
    /// The path below `/v1`.
    fn path(&self) -> &'static str;
    /// The path that [`path`](Self::path) is below, given that of the base URL.
    fn base_path(&self, configured: &str) -> String {
        if configured.is_empty() { "/v1" } else { configured }.to_owned()
    }
    /// The header that takes the key, unless that is a bearer token.
    fn key_header(&self) -> Option<&'static str> {
        None
    }
    fn headers(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }
    /// Whether a model that is held to a schema can still call tools.
    fn has_format_with_tools(&self) -> bool {
        true
    }
    fn request(&self, asked: &Asked<'_>) -> Value;
    fn assembly(&self) -> Box<dyn Assembly>;
    /// The tokens that a response reports, whether or not its turn can be used.
    fn usage(&self, response: &Value) -> Option<Usage>;
    fn turn(&self, response: &Value) -> Result<Turn, Failure>;
    /// Whether the model wants its unfinished turn sent back.
    fn is_paused(&self, _response: &Value) -> bool {
        false
    }
}

pub fn nonsense(what: &str) -> Failure {
    Failure::failed(format!("the server's reply makes no sense: {what}"))
}

pub fn all_calls(calls: impl Iterator<Item = Option<ToolCall>>) -> Result<Vec<ToolCall>, Failure> {
    calls.collect::<Option<_>>().ok_or_else(|| nonsense("a tool call lacks its id or name"))
}

/// The elements of `array` whose `type` is `kind`.
pub fn of_type<'a>(array: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> {
    elements(array).iter().filter(move |element| element["type"] == kind)
}

/// Adds a piece to the text of a field, which may be missing or null.
pub fn append(fields: &mut Map<String, Value>, key: &str, piece: &str) {
    match fields.get_mut(key) {
        Some(Value::String(text)) => text.push_str(piece),
        _ => _ = fields.insert(key.to_owned(), piece.into()),
    }
}

/// The fields of what should be an object, apart from those that are null.
pub fn fields(object: &Value) -> impl Iterator<Item = (String, Value)> {
    let all = object.as_object().into_iter().flatten();
    all.filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.clone(), value.clone()))
}

pub fn calling(tool: &Value) -> Option<String> {
    tool.as_str().filter(|name| !name.is_empty()).map(|name| format!("calling {name}"))
}
