//! The journal's lines for what a plugin asks of the host.

use serde::{Deserialize, Serialize};

use super::{Line, Stored};
use crate::backend::Description;
use crate::digest::Digest;
use crate::ids::{CallId, ErrorCode};
use crate::report::Notes;

/// Where in which plugin call an effect stands.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    /// The `attempt`, `recheck` or `instance` line, the `began` line of an enclosing effect, or 0 for a helper.
    pub owner: Line,
    pub call: CallId,
    pub ordinal: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    #[serde(flatten)]
    pub at: Position,
    #[serde(flatten)]
    pub asked: Asked,
}

/// What an effect asks for.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Asked {
    pub kind: Kind,
    pub digest: Digest,
    pub request: Stored,
    /// For a call to a model: the tier, and the back end and model that it stood for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub via: Option<Via>,
    /// For an agent loop: the version of the skill that ran it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<Digest>,
    /// For an agent that is given the project's instructions: their digest, even if there are none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub instructions: Option<Digest>,
}

impl std::ops::Deref for Request {
    type Target = Asked;

    fn deref(&self) -> &Asked {
        &self.asked
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Via {
    pub tier: String,
    pub model: Description,
    /// Of the tier's address or command.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Digest>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Effect {
    #[serde(flatten)]
    pub request: Request,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub began: Option<Line>,
    /// `{"Ok": …}` or `{"Err": problem}`. Absent for a secret, which is read again.
    pub result: Option<Stored>,
    #[serde(default, skip_serializing_if = "Notes::is_empty")]
    pub notes: Notes,
}

impl Effect {
    /// The code of the problem that the plugin was given, if it was.
    pub fn problem_code(&self) -> Option<ErrorCode> {
        match &self.result {
            Some(Stored::Value(result)) => result.get("Err")?["code"].as_str().map(Into::into),
            _ => None,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Stat,
    List,
    Glob,
    Find,
    Search,
    Write,
    Remove,
    /// A variable or a secret file.
    Secret,
    Mount,
    Process,
    Http,
    /// A call to an MCP server's tool.
    Mcp,
    McpTools,
    Model,
    AgentProgram,
    /// Holds the effects of the `agent-loop` skill.
    AgentLoop,
    Describe,
    Question,
    /// Holds child tasks.
    Tasks,
    Check,
    Plugins,
    /// A plugin asked whether it may have effects that an earlier version of it lacked.
    IsNew,
}

impl Kind {
    /// Whether doing it twice would cost time or money, so that it is synced before it is seen.
    pub fn is_costly(self) -> bool {
        matches!(
            self,
            Self::Process
                | Self::Http
                | Self::Mcp
                | Self::Model
                | Self::AgentProgram
                | Self::Question
        )
    }

    /// Whether it looks at files, and does no more.
    pub fn only_looks(self) -> bool {
        matches!(
            self,
            Self::Read | Self::Stat | Self::List | Self::Glob | Self::Find | Self::Search
        )
    }

    /// Whether a model, a program or a server answers it.
    pub fn is_paid_for(self) -> bool {
        self.is_costly() && self != Self::Question
    }

    /// Whether it may leave something behind that a later task finds.
    pub fn may_change_things(self) -> bool {
        use Kind::{AgentProgram, Http, Mcp, Mount, Process, Remove, Tasks, Write};
        matches!(self, Write | Remove | Mount | Process | Http | Mcp | AgentProgram | Tasks)
    }

    /// Whether further effects happen within it.
    pub fn encloses(self) -> bool {
        matches!(self, Self::AgentLoop | Self::Tasks)
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
