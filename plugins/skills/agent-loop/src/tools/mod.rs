//! The model's tools. None of them checks a grant: the host does, on each call that they make.

mod ask;
mod files;
mod mcp;
mod run;
mod search;

use planbox_sdk::agent::Tool;
use planbox_sdk::model::{ToolCall, ToolResult, ToolSpec};
use planbox_sdk::{Error, Result, Value, context, json};
use serde::de::DeserializeOwned;

use crate::clip;

/// A tool, as the arguments of one call to it.
trait Call: DeserializeOwned {
    const TOOL: Tool;
    const NAME: &str;
    const DESCRIPTION: &str;
    const REQUIRED: &[&str];

    /// A JSON Schema for each argument.
    fn properties() -> Value;
    fn call(self) -> Result<String>;
}

/// Every tool, and which of them the model is given.
pub struct Toolbox {
    own: Vec<Entry>,
    mcp: mcp::Tools,
}

struct Entry {
    spec: ToolSpec,
    offered: bool,
    call: fn(&Value) -> Result<String>,
}

impl Toolbox {
    pub fn new(offered: &[Tool]) -> Result<Self> {
        let mcp = offered.contains(&Tool::Mcp).then(mcp::Tools::granted).transpose()?;
        let own = vec![
            Entry::of::<files::Read>(offered),
            Entry::of::<search::Glob>(offered),
            Entry::of::<search::Grep>(offered),
            Entry::of::<files::Write>(offered),
            Entry::of::<files::Edit>(offered),
            Entry::of::<run::Run>(offered),
            Entry::of::<ask::Ask>(offered),
        ];
        Ok(Self { own, mcp: mcp.unwrap_or_default() })
    }

    pub fn specs(&self) -> Vec<ToolSpec> {
        let own = self.own.iter().filter(|entry| entry.offered).map(|entry| entry.spec.clone());
        own.chain(self.mcp.specs()).collect()
    }

    /// Whatever goes wrong is the model's to read and put right.
    pub fn answer(&self, call: &ToolCall) -> ToolResult {
        let (content, is_error) = match self.dispatch(&call.name, &call.input) {
            Ok(content) => (content, false),
            Err(Error { code, message, .. }) => {
                (format!("{code}: {}", clip::middle(&message, clip::RESULT_BYTES)), true)
            }
        };
        ToolResult { id: call.id.clone(), content, is_error }
    }

    fn dispatch(&self, name: &str, arguments: &Value) -> Result<String> {
        let Some(entry) = self.own.iter().find(|entry| entry.spec.name == name) else {
            let answer = self.mcp.call(name, arguments);
            return answer.unwrap_or_else(|| Err(self.no_such_tool("invalid", name)));
        };
        if !entry.offered {
            let arguments = arguments.to_string();
            let arguments = clip::middle(&arguments, 200);
            context::concern(format!("denied the tool `{name}`, which was not given: {arguments}"));
            return Err(self.no_such_tool("denied", name));
        }
        (entry.call)(arguments)
    }

    fn no_such_tool(&self, code: &str, name: &str) -> Error {
        let names: Vec<_> = self.specs().into_iter().map(|spec| spec.name).collect();
        Error::new(code, format!("you have no tool `{name}`; yours are [{}]", names.join(", ")))
    }
}

impl Entry {
    fn of<C: Call>(offered: &[Tool]) -> Self {
        let input_schema =
            json!({ "type": "object", "properties": C::properties(), "required": C::REQUIRED });
        Self {
            spec: ToolSpec {
                name: C::NAME.into(),
                description: C::DESCRIPTION.into(),
                input_schema,
            },
            offered: offered.contains(&C::TOOL),
            call: |arguments| read_arguments::<C>(arguments)?.call(),
        }
    }
}

fn read_arguments<C: Call>(arguments: &Value) -> Result<C> {
    if !arguments.is_object() {
        return Err(Error::invalid("the arguments must be one valid JSON object"));
    }
    C::deserialize(arguments).map_err(|cause| Error::invalid(format!("the arguments: {cause}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_call_is_told_why() {
        for (arguments, cause) in [
            (json!(r#"{"path": "#), "one valid JSON object"),
            (json!(["a", "b"]), "one valid JSON object"),
            (json!({ "path": "a" }), "missing field `content`"),
            (json!({ "path": "a", "content": "", "append": true }), "unknown field `append`"),
        ] {
            let error = read_arguments::<files::Write>(&arguments).err().unwrap();
            assert!(error.message.contains(cause), "{error}");
        }
    }
}
