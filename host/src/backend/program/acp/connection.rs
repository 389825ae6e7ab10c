//! JSON-RPC with an agent, one message to a line.

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader, Take};
use tokio::process::{ChildStdin, ChildStdout};

use super::Fault;
use super::turn::Turn;
use crate::backend::failure::excerpt;
use crate::backend::{Failure, quota};

const METHOD_NOT_FOUND: i64 = -32601;
const NEEDS_LOGIN: i64 = -32000;
const TOO_MANY_REQUESTS: i64 = 429;

pub struct Connection {
    input: ChildStdin,
    output: BufReader<Take<ChildStdout>>,
    calls: u64,
}

impl Connection {
    /// The agent's output counts as ended after `max_bytes`.
    pub fn new(input: ChildStdin, output: ChildStdout, max_bytes: usize) -> Self {
        Self { input, output: BufReader::new(output.take(max_bytes as u64)), calls: 0 }
    }

    pub fn is_flooded(&self) -> bool {
        self.output.get_ref().limit() == 0
    }

    /// Gives the result. `turn` hears all that comes before it, and answers the agent's requests.
    pub(super) async fn call(
        &mut self,
        method: &str,
        params: Value,
        turn: &mut Turn<'_>,
    ) -> Result<Value, Fault> {
        self.calls += 1;
        self.send(json!({ "id": self.calls, "method": method, "params": params })).await;
        loop {
            let message = self.receive().await?;
            let (id, params) = (&message["id"], &message["params"]);
            match message["method"].as_str() {
                None if *id != self.calls => {}
                None if message["error"].is_null() => return Ok(message["result"].clone()),
                None => return Err(failure(method, &message["error"]).into()),
                Some("session/update") => turn.update(&params["update"]),
                Some(_) if id.is_null() => {}
                Some("session/request_permission") => {
                    let outcome = turn.decide(params);
                    self.send(json!({ "id": id, "result": { "outcome": outcome } })).await;
                }
                Some(_) => {
                    let error = json!({ "code": METHOD_NOT_FOUND, "message": "Method not found" });
                    self.send(json!({ "id": id, "error": error })).await;
                }
            }
        }
    }

    /// An agent that has stopped reading may still have said why.
    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        _ = self.input.write_all(format!("{message}\n").as_bytes()).await;
    }

    /// Some agents log to the same stream, so other lines are passed over.
    async fn receive(&mut self) -> Result<Value, Fault> {
        let mut line = Vec::new();
        while let Ok(1..) = self.output.read_until(b'\n', &mut line).await {
            if let Ok(message) = serde_json::from_slice(&line) {
                return Ok(message);
            }
            line.clear();
        }
        Err(Fault::Gone)
    }
}

fn failure(method: &str, error: &Value) -> Failure {
    let details = error["data"]["details"].as_str().or(error["data"].as_str());
    let said = Vec::from_iter(error["message"].as_str().into_iter().chain(details)).join(": ");
    let message = format!("the agent failed at `{method}`: {}", excerpt(&said));
    if error["code"] == TOO_MANY_REQUESTS || quota::is_named_in(&error.to_string()) {
        Failure::quota(quota::reset_named_in(&said), message)
    } else if error["code"] == NEEDS_LOGIN {
        Failure::failed(message + "; log in with the agent's own command")
    } else {
        Failure::failed(message)
    }
}
