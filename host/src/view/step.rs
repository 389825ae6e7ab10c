//! An effect in words: what a plugin asked for, and what came of it.

use serde::Serialize;
use serde_json::Value;

use super::instance::Instance;
use super::{Allowance, InstanceView};
use crate::backend::Usage;
use crate::capability::searched_path;
use crate::history::{PastEffect, PastRound};
use crate::ids::{CallId, ErrorCode};
use crate::journal::{Kind, Stored};
use crate::json::{as_text, items};
use crate::text;

#[derive(Debug, Serialize)]
pub struct Step {
    /// The call that it was part of, such as `skill` or `validator.judge.0`.
    pub call: CallId,
    /// Who made it, in words, unless that is the skill.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub by: Option<String>,
    pub kind: Kind,
    /// The tier, path, command or URL.
    pub subject: String,
    pub ended: bool,
    /// For example a prompt and its reply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Usage::is_empty")]
    pub usage: Usage,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub children: Vec<InstanceView>,
}

#[derive(Debug, Serialize)]
pub struct Text {
    pub label: &'static str,
    pub text: String,
}

impl Step {
    pub fn is_to_model(&self) -> bool {
        matches!(self.kind, Kind::Model | Kind::AgentProgram)
    }
}

impl Instance<'_> {
    pub fn step(&self, effect: &PastEffect, allowance: Allowance) -> anyhow::Result<Step> {
        let (kind, ended) = (effect.request.kind, effect.ended.as_ref());
        let request = self.run.load(&effect.request.request)?;
        // Of the rest only an error is shown, and that is never a blob.
        let result = ended
            .and_then(|ended| ended.result.as_ref())
            .filter(|result| kind.is_costly() || matches!(result, Stored::Value(_)));
        let result = result.map(|result| self.run.load(result)).transpose()?.unwrap_or_default();

        // Plugins look for optional files, and that must not pass for the cause of a failure.
        let code = result["Err"]["code"].as_str().map(ErrorCode::from);
        let is_absent = kind == Kind::Read && code == Some(ErrorCode::NotFound);
        let subject = subject(kind, &request) + if is_absent { " (absent)" } else { "" };
        let mut texts = texts(kind, &request, &result["Ok"]);
        texts.retain(|(_, text)| !text.trim().is_empty());
        let share = allowance.shared_by(texts.len());
        Ok(Step {
            call: effect.request.at.call.clone(),
            by: maker(&effect.request.at.call),
            kind,
            subject: allowance.clip(subject),
            ended: ended.is_some(),
            texts: (texts.into_iter())
                .map(|(label, text)| Text { label, text: share.clip(text) })
                .collect(),
            error: result["Err"]["message"].as_str().filter(|_| !is_absent).map(str::to_owned),
            usage: ended.map(|ended| ended.notes.usage).unwrap_or_default(),
            children: self.children_of(effect).map(|child| child.view()).collect(),
        })
    }

    /// The tasks of a group, of a sub-plan or of one round of a loop.
    pub fn round_step(&self, round: &PastRound) -> Step {
        let children = Vec::from_iter(self.in_round(round).map(|inner| inner.view()));
        let mut usage = Usage::default();
        children.iter().for_each(|child| usage += child.spending.usage);
        Step {
            call: CallId::Skill,
            by: None,
            kind: Kind::Tasks,
            subject: round.number.map(|number| format!("round {number}")).unwrap_or_default(),
            ended: round.ended.is_some() || self.past.ended.is_some(),
            texts: Vec::new(),
            error: None,
            usage,
            children,
        }
    }
}

fn maker(call: &CallId) -> Option<String> {
    Some(match call {
        CallId::Skill | CallId::Bundle => return None,
        CallId::Within(effect) => return maker(&effect.call),
        CallId::Baseline(rule) => format!("validator {}, before the skill", rule.validator),
        CallId::Validator(rule) => format!("validator {}", rule.validator),
        CallId::Policy(_) => "the policy".to_owned(),
        CallId::Helper { name, .. } => format!("helper {name}"),
        CallId::Other(_) => "another plugin".to_owned(),
    })
}

/// A field that may be absent.
fn field(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::Object(fields) if fields.contains_key("base64") => "[binary]".to_owned(),
        other => as_text(other),
    }
}

fn subject(kind: Kind, request: &Value) -> String {
    match kind {
        Kind::Model | Kind::AgentProgram | Kind::AgentLoop => field(&request["tier"]),
        Kind::Process => {
            let word = |word| text::shell_word(&field(word)).into_owned();
            items(&request["argv"]).map(word).collect::<Vec<_>>().join(" ")
        }
        Kind::Http => format!("{} {}", field(&request["method"]), field(&request["url"])),
        Kind::Mcp => format!("{}/{}", field(&request["server"]), field(&request["tool"])),
        Kind::Write => field(&request["path"]),
        Kind::Find | Kind::Search => {
            format!("{} in {}", field(&request["pattern"]), searched_path(request))
        }
        Kind::Question => field(&request["id"]),
        Kind::Secret => field(request.get("variable").unwrap_or(request)),
        Kind::Tasks | Kind::Check => text::count(items(&request["tasks"]).count(), "task"),
        _ => field(request),
    }
}

fn texts(kind: Kind, request: &Value, result: &Value) -> Vec<(&'static str, String)> {
    match kind {
        Kind::Model => {
            let mut texts = vec![
                ("system", field(&request["opening"]["system"])),
                ("prompt", field(&request["turn"]["text"])),
            ];
            let results = items(&request["turn"]["tool_results"]);
            texts.extend(results.map(|result| ("tool result", field(&result["content"]))));
            texts.push(("reply", field(&result["text"])));
            let call = |call: &Value| format!("{} {}", field(&call["name"]), call["input"]);
            texts.extend(items(&result["tool_calls"]).map(|it| ("tool call", call(it))));
            texts
        }
        Kind::AgentProgram => {
            vec![("prompt", field(&request["prompt"])), ("reply", field(&result["text"]))]
        }
        Kind::Process => vec![
            ("stdin", field(&request["options"]["stdin"])),
            ("stdout", field(&result["stdout"])),
            ("stderr", field(&result["stderr"])),
            ("exit code", field(&result["exit_code"])),
        ],
        Kind::Http => vec![
            ("sent", field(&request["body"])),
            ("status", field(&result["status"])),
            ("received", field(&result["body"])),
        ],
        Kind::Mcp => {
            let label = if result["is_error"] == true { "error" } else { "result" };
            vec![("arguments", field(&request["arguments"])), (label, field(&result["text"]))]
        }
        Kind::Question => vec![("question", field(&request["text"])), ("answer", field(result))],
        _ => Vec::new(),
    }
}
