//! The `mcp` interface, and which servers an agent program may use.

use serde_json::{Map, Value, json};

use super::mcp_client::{Answer, Connection, Tool};
use super::{Call, Fault, Problem, from_json};
use crate::backend::{McpAccess, McpServer};
use crate::grant::{Grant, Grants};
use crate::ids::ErrorCode;
use crate::journal::Kind;
use crate::text;

impl Call {
    /// Those that its grants allow.
    pub async fn list_mcp_tools(&self) -> Result<Vec<Tool>, Fault> {
        self.effect(Kind::McpTools, (), |_| async {
            let mut all = Vec::new();
            for McpAccess { name, tools: granted, .. } in self.mcp_access(&self.grants) {
                let tools = self.ask_server(&name, async |it| it.tools(&name).await).await?;
                let is_granted =
                    |tool: &Tool| granted.as_ref().is_none_or(|it| it.contains(&tool.name));
                for tool in
                    granted.iter().flatten().filter(|&it| tools.iter().all(|tool| tool.name != *it))
                {
                    let advice = text::suggest(tool, tools.iter().map(|tool| tool.name.as_str()));
                    self.concern(format!("the MCP server `{name}` has no tool `{tool}`; {advice}"));
                }
                all.extend(tools.into_iter().filter(is_granted));
            }
            Ok(all)
        })
        .await
    }

    pub async fn call_mcp_tool(
        &self,
        server: &str,
        tool: &str,
        arguments: &str,
    ) -> Result<Answer, Fault> {
        let arguments: Map<String, Value> = from_json("arguments", arguments)?;
        let request = json!({ "server": server, "tool": tool, "arguments": arguments });
        self.give_mcp_variables(server);
        self.effect(Kind::Mcp, request, |_| async {
            self.require(&Grant::Mcp(server.to_owned(), Some(tool.to_owned())))?;
            self.show_activity(&format!("{server}/{tool}"));
            Ok(self.ask_server(server, async |it| it.call(tool, arguments).await).await?)
        })
        .await
    }

    async fn ask_server<T>(
        &self,
        name: &str,
        ask: impl AsyncFnOnce(&Connection) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let Some(server) = self.host().mcp.get(name) else {
            let message =
                format!("there is no MCP server `{name}`; add [mcp.{name}] to planbox.toml");
            return Err(Problem::new(ErrorCode::NotFound, message));
        };
        self.give_mcp_variables(name);
        let answer =
            self.mcp.ask(name, server, &self.attempt, self.limits().output_size.0, ask).await;
        answer.map_err(|Problem { code, message }| {
            let message = server.without_query(message);
            Problem::new(code, self.message(format!("the MCP server `{name}` {message}")))
        })
    }

    /// A server may quote what it was given.
    fn give_mcp_variables(&self, server: &str) {
        for name in self.host().mcp.get(server).iter().flat_map(|server| server.variables()) {
            self.attempt.trace.lock().given.add(name);
        }
    }

    /// The configured servers of which `grants` allow some tool.
    pub(super) fn mcp_access(&self, grants: &Grants) -> Vec<McpAccess> {
        let access = |(name, server): (&String, &McpServer)| {
            let named = grants.held().filter_map(|grant| match grant {
                Grant::Mcp(server, tool) if server == name => tool.clone(),
                _ => None,
            });
            let is_whole = grants.allows(&Grant::Mcp(name.clone(), None));
            let tools = (!is_whole).then(|| Vec::from_iter(named));
            let has_any = tools.as_ref().is_none_or(|tools| !tools.is_empty());
            has_any.then(|| McpAccess { name: name.clone(), server: server.clone(), tools })
        };
        self.host().mcp.iter().filter_map(access).collect()
    }

    /// For an agent program that uses these servers. Gives the other servers' variables.
    pub(super) fn share_mcp_variables(&self, used: &[McpAccess]) -> Vec<&str> {
        used.iter().for_each(|access| self.give_mcp_variables(&access.name));
        let is_used = |name: &&str| used.iter().any(|it| it.server.variables().contains(name));
        let all = self.host().mcp.values().flat_map(|server| server.variables());
        all.filter(|name| !is_used(name)).collect()
    }
}
