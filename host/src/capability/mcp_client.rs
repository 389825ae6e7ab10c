//! Talking to MCP servers. Each plugin call has its own, so none can spoil another attempt.
//!
//! A problem's message completes a sentence that starts with the server.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use rmcp::service::{ClientInitializeError, RunningService};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::transport::streamable_http_client::{
    StreamableHttpClientTransportConfig, StreamableHttpError,
};
use rmcp::{RoleClient, ServiceError, ServiceExt};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::io::AsyncReadExt;
use tokio::sync::Mutex;
use tokio::time::timeout;

use super::{Attempt, Problem};
use crate::backend::{McpServer, McpTransport};
use crate::duration::Period;
use crate::ids::ErrorCode;
use crate::json::to_value;
use crate::subprocess::{Ending, Running, Spec, is_always_inherited};
use crate::text;

/// How long a server has to end by itself, once it is no longer needed or has stopped answering.
const LAST_WAIT: Duration = Duration::from_secs(1);
const MAX_STDERR_BYTES: usize = 1 << 20;
/// Of all that a server prints for one plugin call.
const MAX_STDOUT_BYTES: u64 = 1 << 30;
const MAX_QUOTED_BYTES: usize = 600;

#[derive(Debug, Serialize, Deserialize)]
pub struct Tool {
    server: String,
    pub name: String,
    #[serde(default)]
    description: String,
    input_schema: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Answer {
    text: String,
    structured: Option<Value>,
    is_error: bool,
}

/// By the servers' names. Each is opened on first use.
#[derive(Default)]
pub struct Connections(Mutex<HashMap<String, Open>>);

#[derive(Default)]
struct Open {
    connection: Option<Connection>,
    /// Of a server that was started here. Dropping it ends the server.
    ending: Option<Ending>,
}

pub struct Connection(RunningService<RoleClient, ()>);

impl Connections {
    /// A server that has hung or gone is ended, and the next question starts it afresh.
    pub async fn ask<T>(
        &self,
        name: &str,
        server: &McpServer,
        attempt: &Attempt,
        max_bytes: u64,
        ask: impl AsyncFnOnce(&Connection) -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let mut all = self.0.lock().await;
        let mut open = all.remove(name).unwrap_or_default();
        let asked = async {
            let connection = match open.connection.take() {
                Some(connection) => connection,
                None => open.connect(server, attempt, max_bytes).await?,
            };
            ask(open.connection.insert(connection)).await
        };
        match timeout(server.timeout, asked).await {
            Err(_) => {
                let message =
                    format!("gave no answer in {} (its `timeout`)", Period(server.timeout));
                Err(Problem::new(ErrorCode::Timeout, message))
            }
            Ok(Err(Problem { code: ErrorCode::Failed, message })) => {
                Err(Problem::failed(open.close().await.unwrap_or(message)))
            }
            Ok(answer) => {
                all.insert(name.to_owned(), open);
                answer
            }
        }
    }

    pub async fn close(&self) {
        let all = std::mem::take(&mut *self.0.lock().await);
        futures::future::join_all(all.into_values().map(Open::close)).await;
    }
}

impl Open {
    async fn connect(
        &mut self,
        server: &McpServer,
        attempt: &Attempt,
        max_bytes: u64,
    ) -> Result<Connection, Problem> {
        let (host, max_bytes) = (&attempt.host, usize::try_from(max_bytes).unwrap_or(usize::MAX));
        let unusable = |why| Problem::failed(format!("cannot be used: {why}"));
        let service = match &server.transport {
            McpTransport::Stdio { command, env: own, pass_env } => {
                let mut env = host.environment.clone();
                env.retain(|name, _| is_always_inherited(name) || pass_env.contains(name));
                env.extend(own.clone());
                let (argv, cwd) = (command.clone(), host.tree.root().to_owned());
                let spec = Spec { argv, cwd, env, max_output: MAX_STDERR_BYTES, ..Spec::default() };
                let running = attempt.processes.open(host.tree.admit(spec)).await;
                let Running { stdin, stdout, finished } =
                    running.map_err(|error| unusable(error.to_string()))?;
                self.ending = Some(finished);
                let pipes = AsyncRwTransport::new_client(stdout.take(MAX_STDOUT_BYTES), stdin);
                ().serve(pipes.with_max_line_length(max_bytes)).await
            }
            McpTransport::Http { url, .. } => {
                let headers = server.headers(&host.environment).map_err(unusable)?;
                let client = host.http.get(url).map_err(|it| unusable(it.to_string()))?;
                let config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
                    .custom_headers(headers.into_iter().collect())
                    .max_sse_event_size(max_bytes)
                    .max_json_response_size(max_bytes)
                    // It would send the call again.
                    .reinit_on_expired_session(false);
                ().serve(StreamableHttpClientTransport::with_client(client, config)).await
            }
        };
        service.map(Connection).map_err(|error| failed("did not start", &error))
    }

    /// Says how the server ended, if it failed.
    async fn close(self) -> Option<String> {
        if let Some(Connection(service)) = self.connection {
            _ = timeout(LAST_WAIT, service.cancel()).await;
        }
        let finished = timeout(LAST_WAIT, self.ending?).await.ok()?.ok()?;
        let how = match finished.exit_code {
            Some(0) => return None,
            Some(code) => format!("exited with {code}"),
            None => "was ended by a signal".to_owned(),
        };
        let stderr = String::from_utf8_lossy(&finished.stderr);
        let start = stderr.ceil_char_boundary(stderr.len().saturating_sub(MAX_QUOTED_BYTES));
        Some(format!("{how}: {}", stderr[start..].trim()).trim_end_matches([':', ' ']).to_owned())
    }
}

impl Connection {
    pub async fn tools(&self, server: &str) -> Result<Vec<Tool>, Problem> {
        let tools =
            self.0.list_all_tools().await.map_err(|it| failed("did not list its tools", &it))?;
        let tool = |tool: rmcp::model::Tool| Tool {
            server: server.to_owned(),
            name: tool.name.into_owned(),
            description: tool.description.unwrap_or_default().into_owned(),
            input_schema: to_value(&*tool.input_schema),
        };
        Ok(tools.into_iter().map(tool).collect())
    }

    pub async fn call(&self, tool: &str, arguments: Map<String, Value>) -> Result<Answer, Problem> {
        let call = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let result = self.0.call_tool(call).await.map_err(|error| match error {
            ServiceError::McpError(refusal) => {
                let said = text::clip(&refusal.message, MAX_QUOTED_BYTES);
                Problem::invalid(format!("refused the call: {said}"))
            }
            error => failed("gave no answer", &error),
        })?;
        let parts = Vec::from_iter(result.content.iter().map(|part| as_text(&to_value(part))));
        let text = match &result.structured_content {
            Some(structured) if parts.is_empty() => structured.to_string(),
            _ => parts.join("\n"),
        };
        let is_error = result.is_error.unwrap_or(false);
        Ok(Answer { text, structured: result.structured_content, is_error })
    }
}

/// What is no text is named, so that it is not dropped in silence.
fn as_text(part: &Value) -> String {
    let text = part["text"].as_str().or(part["resource"]["text"].as_str());
    text.map(str::to_owned).unwrap_or_else(|| {
        let facts = [&part["type"], &part["mimeType"], &part["uri"], &part["resource"]["uri"]];
        format!("[{}]", Vec::from_iter(facts.iter().filter_map(|it| it.as_str())).join(" "))
    })
}

/// Gives the innermost cause, since the outer ones only name types.
fn failed(what: &str, error: &(dyn Error + 'static)) -> Problem {
    let cause =
        std::iter::successors(Some(error), |&error| cause_of(error)).last().unwrap_or(error);
    Problem::failed(format!("{what}: {}", text::clip(&cause.to_string(), MAX_QUOTED_BYTES)))
}

/// Two of the library's errors do not give theirs as a source.
fn cause_of<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match (error.downcast_ref(), error.downcast_ref::<StreamableHttpError<reqwest::Error>>()) {
        (Some(ClientInitializeError::TransportError { error, .. }), _) => Some(error),
        (_, Some(StreamableHttpError::Client(error))) => Some(error),
        _ => error.source(),
    }
}
