//! rmcp's client on the real `planbox mcp`, with calls that block.

use std::process::Stdio;

use rmcp::model::{CallToolRequestParams, CallToolResult, ProgressNotificationParam};
use rmcp::service::{NotificationContext, RunningService};
use rmcp::{ClientHandler, RoleClient, ServiceExt};
use serde_json::{Value, json};
use tokio::process::{Child, Command};
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

use super::{PATIENCE, Project, assert_has};

pub struct McpClient {
    pub service: RunningService<RoleClient, Listener>,
    pub server: Child,
    pub runtime: Runtime,
}

/// Keeps the progress notifications.
#[derive(Default)]
pub struct Listener(watch::Sender<Vec<String>>);

impl ClientHandler for Listener {
    async fn on_progress(
        &self,
        told: ProgressNotificationParam,
        _: NotificationContext<RoleClient>,
    ) {
        self.0.send_modify(|messages| messages.extend(told.message));
    }
}

impl McpClient {
    pub fn start(project: &Project, args: &[&str]) -> Self {
        let runtime = Builder::new_current_thread().enable_all().build().unwrap();
        let (service, server) = runtime.block_on(async {
            let mut command = Command::from(project.command(&[&["mcp"], args].concat()));
            command.stdin(Stdio::piped()).stderr(Stdio::inherit()).kill_on_drop(true);
            let mut server = command.spawn().unwrap();
            let pipes = (server.stdout.take().unwrap(), server.stdin.take().unwrap());
            (Listener::default().serve(pipes).await.unwrap(), server)
        });
        Self { service, server, runtime }
    }

    fn patiently<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(async { tokio::time::timeout(PATIENCE, work).await }).unwrap()
    }

    fn result(&self, tool: &'static str, arguments: Value) -> CallToolResult {
        let arguments = serde_json::from_value(arguments).unwrap();
        let call = CallToolRequestParams::new(tool).with_arguments(arguments);
        self.patiently(self.service.call_tool(call)).unwrap()
    }

    #[track_caller]
    pub fn call(&self, tool: &'static str, arguments: Value) -> Value {
        let result = self.result(tool, arguments);
        assert_eq!(result.is_error, Some(false), "{:?}", result.content);
        result.structured_content.unwrap()
    }

    /// Asserts that the call fails, with `why` in its text.
    #[track_caller]
    pub fn refuses(&self, tool: &'static str, arguments: Value, why: &str) {
        let result = self.result(tool, arguments);
        assert_eq!(result.is_error, Some(true), "{:?}", result.content);
        assert_has(&result.content[0].as_text().unwrap().text, why);
    }

    /// Waits until the run ends or asks.
    #[track_caller]
    pub fn follow(&self, run: &Value) -> Value {
        self.call("follow", json!({ "run": run, "wait_seconds": PATIENCE.as_secs() }))
    }

    /// The progress messages so far, once there is one.
    pub fn progress(&self) -> Vec<String> {
        let mut messages = self.service.service().0.subscribe();
        self.patiently(messages.wait_for(|all| !all.is_empty())).unwrap().clone()
    }

    /// Hangs up, and gives the server's exit code.
    pub fn leave(self) -> Option<i32> {
        let Self { service, mut server, runtime } = self;
        runtime.block_on(async {
            service.cancel().await.unwrap();
            tokio::time::timeout(PATIENCE, server.wait()).await.unwrap().unwrap().code()
        })
    }
}
