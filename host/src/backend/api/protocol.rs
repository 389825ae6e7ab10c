//! What each vendor's file provides, and what they share.

use serde_json::Value;

use super::conversation::{Conversation, ToolCall, Turn};
use crate::backend::{Failure, Usage, elements};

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
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)> {
        key.map(|key| ("authorization", format!("Bearer {key}"))).into_iter().collect()
    }
    fn request(&self, model: &str, conversation: &Conversation, max_output_tokens: u64) -> Value;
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
