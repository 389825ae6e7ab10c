//! What the implementer and the reviewer are both told about a task.

use coding_text::markdown::Document;
use planbox_sdk::{Error, Result, Value, context, files};
use serde::{Deserialize, Serialize};

use crate::added;
use crate::git::{self, State};
use crate::wording::or_none;

/// The inputs of `implement`, which its validators read too.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Brief {
    pub title: String,
    pub text: String,
    pub plan: String,
    pub prd: String,
    pub approach: String,
    pub types: String,
    pub requirements: String,
    pub test_command: String,
    /// Where the task began, if an orchestrator has settled that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub git_start: Option<State>,
    /// Why the orchestrator's own last attempt did not count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
}

impl Brief {
    /// Of the task that a validator judges. For another skill than `implement`, that is its inputs.
    pub fn of_this_task() -> Result<Self> {
        let inputs: Value = context::inputs()?;
        if let Some(brief) = Self::deserialize(&inputs).ok().filter(|it| !it.text.is_empty()) {
            return Ok(brief);
        }
        let json = serde_json::to_string_pretty(&inputs)?;
        let text = added::prompt_text(json, planbox_model_text::yaml(&inputs));
        Ok(Self { title: context::task_id(), text, ..Self::default() })
    }

    /// What a validator must capture before the first attempt.
    pub fn baseline(&self) -> Result<Option<State>> {
        match self.git_start {
            Some(_) => Ok(None),
            None => git::require_repository().and_then(|()| State::now()).map(Some),
        }
    }

    pub fn start(&self, baseline: Option<State>) -> Result<State> {
        let start = self.git_start.clone().or(baseline);
        start.ok_or_else(|| {
            Error::invalid("the state before the task is missing; leave out `baseline`")
        })
    }

    pub fn placeholders(&self) -> [(&str, &str); 8] {
        [
            ("title", &self.title),
            ("text", &self.text),
            ("plan", &self.plan),
            ("prd", &self.prd),
            ("approach", &self.approach),
            ("types", &self.types),
            ("requirements", &self.requirements),
            ("test_command", &self.test_command),
        ]
        .map(|(name, value)| (name, or_none(value)))
    }
}

/// The plan or PRD at `path`. For `none` it is empty.
pub fn read_document(what: &str, path: &str) -> Result<Document> {
    if coding_text::means_none(path) {
        return Ok(Document::parse(""));
    }
    match files::read_text(path) {
        Ok(text) => Ok(Document::parse(&text)),
        Err(error) if error.is_not_found() => Err(Error::invalid(format!(
            "the {what} {path} does not exist; give its path from the project root, or `none`"
        ))),
        Err(error) => {
            Err(Error::new(error.code, format!("cannot read the {what}: {}", error.message)))
        }
    }
}
