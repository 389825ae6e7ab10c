//! Agents that speak version 1 of the Agent Client Protocol.

mod connection;
mod permission;
mod turn;

use std::io;
use std::time::Duration;

use connection::Connection;
use serde_json::{Value, json};
use turn::Turn;

use super::job::{Job, Outcome, QUERY_TIMEOUT, Surroundings, ended_badly};
use crate::backend::config::Settings;
use crate::backend::failure::excerpt;
use crate::backend::{Failure, McpAccess, McpTransport, elements};
use crate::subprocess::{Finished, Running, Spec, find_program};

const VERSION: u64 = 1;
/// How long to wait for an agent's exit once its output has ended, and the other way round.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// Why a conversation has ended early.
enum Fault {
    /// The agent's output has ended.
    Gone,
    Failed(Failure),
}

impl From<Failure> for Fault {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

/// The agent's name and version, as it gives them.
pub(super) async fn version(spec: Spec, around: &Surroundings<'_>) -> io::Result<Option<String>> {
    let (job, spec) = (Job::default(), Spec { timeout: Some(QUERY_TIMEOUT), ..spec });
    let mut turn = Turn::new(&job, around);
    let (agent, _) = converse(spec, around, async |it| initialize(it, &mut turn).await).await?;
    let about = &agent.map_err(io::Error::other)?["agentInfo"];
    let named = about["name"].as_str().zip(about["version"].as_str());
    Ok(named.map(|(name, version)| excerpt(&format!("{name} {version}"))))
}

/// Also gives how the program ended, if it did so before its answer.
pub(super) async fn run(
    spec: Spec,
    settings: &Settings,
    job: &Job,
    around: &Surroundings<'_>,
) -> io::Result<(Outcome, Finished)> {
    let (mut turn, spec) = (Turn::new(job, around), (around.admit)(spec));
    let program = spec.clone();
    let work = async |connection: &mut Connection| {
        let agent = initialize(connection, &mut turn).await?;
        let session = open_session(connection, &mut turn, &agent, &program, settings).await?;
        // An agent takes a prompt that starts with `/` for a command.
        let text = format!("{}Your task:\n\n{}", job.instructions, job.prompt);
        let prompt = json!({ "sessionId": session, "prompt": [{ "type": "text", "text": text }] });
        turn.begin();
        connection.call("session/prompt", prompt, &mut turn).await
    };
    let (reply, finished) = converse(spec, around, work).await?;
    Ok((turn.outcome(reply, settings.usd_per_mtok), finished))
}

/// Starts the agent, does `work` with it, and ends it.
async fn converse(
    spec: Spec,
    around: &Surroundings<'_>,
    work: impl AsyncFnOnce(&mut Connection) -> Result<Value, Fault>,
) -> io::Result<(Result<Value, Failure>, Finished)> {
    let max_bytes = spec.max_output;
    let Running { stdin, stdout, mut finished } = around.processes.open(spec).await?;
    let mut connection = Connection::new(stdin, stdout, max_bytes);
    let mut work = Box::pin(work(&mut connection));
    let (result, ended) = tokio::select! {
        result = &mut work => (result, None),
        ended = &mut finished => {
            (tokio::time::timeout(LAST_WORDS, &mut work).await.unwrap_or(Err(Fault::Gone)), Some(ended?))
        }
    };
    drop(work);
    let ended = match (result, ended) {
        (Ok(reply), _) => return Ok((Ok(reply), Finished::default())),
        (Err(Fault::Failed(failure)), _) => return Ok((Err(failure), Finished::default())),
        (Err(Fault::Gone), Some(ended)) => ended,
        (Err(Fault::Gone), None) => {
            let silent = Finished { exit_code: Some(0), ..Finished::default() };
            tokio::time::timeout(LAST_WORDS, finished).await.unwrap_or(Ok(silent))?
        }
    };
    Ok((Err(ended_badly(&ended)), Finished { truncated: connection.is_flooded(), ..ended }))
}

/// It is offered no files and no terminal, which would be services and no fence.
async fn initialize(connection: &mut Connection, turn: &mut Turn<'_>) -> Result<Value, Fault> {
    let client = json!({ "name": "planbox", "version": env!("CARGO_PKG_VERSION") });
    let offer =
        json!({ "protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client });
    let agent = connection.call("initialize", offer, turn).await?;
    if agent["protocolVersion"] != VERSION {
        let theirs = excerpt(&agent["protocolVersion"].to_string());
        let message =
            format!("the agent speaks version {theirs} of ACP, and planbox version {VERSION}");
        return Err(Failure::failed(message).into());
    }
    Ok(agent)
}

/// Gives its id.
async fn open_session(
    connection: &mut Connection,
    turn: &mut Turn<'_>,
    agent: &Value,
    program: &Spec,
    settings: &Settings,
) -> Result<Value, Fault> {
    let takes_http = agent["agentCapabilities"]["mcpCapabilities"]["http"] == true;
    let servers = turn.whole_servers().into_iter().map(|it| server(it, program, takes_http));
    let servers = servers.collect::<Result<Vec<_>, _>>().map_err(Failure::failed)?;
    let new = json!({ "cwd": program.cwd.to_string_lossy(), "mcpServers": servers });
    let session = connection.call("session/new", new, turn).await?;

    let id = &session["sessionId"];
    let choice = elements(&session["configOptions"]).iter().find(|it| it["category"] == "model");
    if let Some(model) = &settings.model {
        let (method, change) = match choice {
            Some(choice) => (
                "session/set_config_option",
                json!({ "sessionId": id, "configId": choice["id"], "value": model }),
            ),
            None => ("session/set_model", json!({ "sessionId": id, "modelId": model })),
        };
        connection.call(method, change, turn).await?;
    }
    let current = choice.map_or(&session["models"]["currentModelId"], |it| &it["currentValue"]);
    turn.model = settings.model.clone().or(current.as_str().map(str::to_owned));
    Ok(id.clone())
}

fn server(access: &McpAccess, program: &Spec, takes_http: bool) -> Result<Value, String> {
    let (name, pair) =
        (&access.name, |name: &str, value: &str| json!({ "name": name, "value": value }));
    match &access.server.transport {
        McpTransport::Stdio { command, env, pass_env } => {
            let path = find_program(&command[0], &program.env, &program.cwd);
            let path = path.map_err(|problem| format!("the MCP server `{name}`: {problem}"))?;
            let passed = pass_env.iter().filter_map(|name| program.env.get_key_value(name));
            let env = Value::from_iter(env.iter().chain(passed).map(|(name, it)| pair(name, it)));
            Ok(
                json!({ "name": name, "command": path.to_string_lossy(), "args": command[1..], "env": env }),
            )
        }
        McpTransport::Http { url, .. } if takes_http => {
            let headers = access.server.headers(&program.env)?;
            let headers = headers.iter().map(|(name, value)| {
                pair(name.as_str(), &String::from_utf8_lossy(value.as_bytes()))
            });
            Ok(
                json!({ "type": "http", "name": name, "url": url.as_str(), "headers": Value::from_iter(headers) }),
            )
        }
        McpTransport::Http { .. } => Err(format!(
            "the agent takes no MCP server by URL; leave `mcp:{name}` out of the task's `allow`"
        )),
    }
}
