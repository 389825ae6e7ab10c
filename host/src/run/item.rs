//! One instance before it starts.

use serde_json::Value;

use crate::journal::Line;
use crate::yaml::Spellings;

#[derive(Debug, Clone, Default)]
pub struct Item {
    /// Names it by its content, so that it is known again when the list has changed.
    pub key: String,
    /// In its task's list.
    pub position: usize,
    pub value: Option<Value>,
    pub spellings: Spellings,
    /// For a task that `--only` leaves out: the earlier instance that stands in.
    pub carried: Option<Line>,
}
