//! The tools of MCP servers, each offered as `mcp__SERVER__TOOL`.

use planbox_sdk::model::ToolSpec;
use planbox_sdk::{Error, Result, Value, context, json, mcp};

use crate::clip;

const PREFIX: &str = "mcp__";
/// What vendors allow for a tool's name.
const MAX_NAME_BYTES: usize = 64;

/// Each with the name that the model knows it by.
#[derive(Default)]
pub struct Tools(Vec<(String, mcp::Tool)>);

impl Tools {
    pub fn granted() -> Result<Self> {
        let mut tools = Self::default();
        for tool in mcp::tools()? {
            let name = offered_name(&tool.server, &tool.name, |name| tools.find(name).is_some());
            tools.0.push((name, tool));
        }
        Ok(tools)
    }

    pub fn specs(&self) -> impl Iterator<Item = ToolSpec> {
        self.0.iter().map(|(name, tool)| {
            let mut input_schema = tool.input_schema.clone();
            input_schema["type"] = json!("object");
            ToolSpec { name: name.clone(), description: tool.description.clone(), input_schema }
        })
    }

    /// Gives none unless `name` has this form. One that was not offered is for the host to deny.
    pub fn call(&self, name: &str, arguments: &Value) -> Option<Result<String>> {
        let (server, tool) = match self.find(name) {
            Some(tool) => (tool.server.as_str(), tool.name.as_str()),
            None => {
                name.strip_prefix(PREFIX)?.split_once("__").filter(|_| context::is_new("mcp"))?
            }
        };
        Some(mcp::call(server, tool, arguments).and_then(|answer| match answer.is_error {
            true => Err(Error::failed(answer.text)),
            false => Ok(clip::middle(&answer.text, clip::RESULT_BYTES).into_owned()),
        }))
    }

    fn find(&self, name: &str) -> Option<&mcp::Tool> {
        self.0.iter().find(|(offered, _)| offered == name).map(|(_, tool)| tool)
    }
}

fn offered_name(server: &str, tool: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let whole = format!("{PREFIX}{server}__{tool}");
    let whole = whole.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let ending_in = |end: String| format!("{whole:.*}{end}", MAX_NAME_BYTES - end.len());
    let ends = std::iter::once(String::new()).chain((2..).map(|number| format!("_{number}")));
    ends.map(ending_in).find(|name| !is_taken(name)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_fits_every_vendor_and_is_never_given_twice() {
        assert_eq!(offered_name("a", "get.it-é", |_| false), "mcp__a__get_it-_");
        let first = offered_name("a", &"b".repeat(99), |_| false);
        let second = offered_name("a", &"b".repeat(98), |name| name == first);
        assert_eq!((first.len(), second), (64, format!("{}_2", &first[..62])));
    }
}
