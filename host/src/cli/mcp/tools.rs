//! The tools and their arguments. Their doc comments are what an agent reads.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{
    CallToolResult, ContentBlock, Implementation, ProgressNotificationParam, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::live::Live;
use super::server::Server;
use crate::check::{PlanRequest, Source};
use crate::cli::args::ModeArg;
use crate::cli::check;
use crate::history::runs::{self, Wanted};
use crate::journal::Flags;
use crate::project::Project;
use crate::view::Run;
use crate::{manager, workspace};

/// Tells an agent how to use the tools.
pub const SKILL: &str = include_str!("../../../../skills/planbox/SKILL.md");

/// Well within the minute after which many clients give up on a call.
const DEFAULT_WAIT_SECONDS: u64 = 30;
const MAX_WAIT_SECONDS: u64 = 3600;
/// Between two progress notifications, and two looks at a run that another process drives.
const PACE: Duration = Duration::from_millis(100);
/// For a run of another process, whose journal must be read for news.
const READING_PACE: Duration = Duration::from_millis(500);

pub struct Tools(pub Arc<Server>);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct PlanArguments {
    /// The plan's file, from the project root. Give this or `plan_text`.
    plan: Option<PathBuf>,
    /// The plan itself, as YAML.
    plan_text: Option<String>,
    /// Values for the plan's `inputs`. Give a version or an id as a string: 3.10 is read as 3.1.
    #[serde(default)]
    inputs: Map<String, Value>,
    /// Runs every task in this mode.
    mode: Option<ModeArg>,
    /// Runs just the tasks with these ids.
    #[serde(default)]
    only: Vec<String>,
    /// An earlier run, or this plan's `last`, whose results stand for the instances that are unchanged.
    reuse: Option<String>,
    /// Only warns about odd task ids and uneven parallel groups.
    #[serde(default)]
    lenient: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct FollowArguments {
    /// What `start` gave, or `last`.
    run: String,
    /// The longest that this call waits. Default 30; with 0 it only looks.
    wait_seconds: Option<u64>,
    /// The task whose output to give. By default, the plan's last.
    task: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AnswerArguments {
    /// What `start` gave, or `last`.
    run: String,
    /// The question's `id`.
    question: String,
    /// One of its `choices`, or any text if it has none.
    answer: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ResumeArguments {
    /// What `start` gave, or `last` for the newest run that is unfinished.
    run: String,
    /// Stuck tasks whose last output is to count, although it was rejected.
    #[serde(default)]
    accept: Vec<String>,
    /// Stuck tasks, or instances such as `map[3]`, to go on without.
    #[serde(default)]
    skip: Vec<String>,
    /// Completed tasks or instances to run again, with what depends on them.
    #[serde(default)]
    redo: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CancelArguments {
    /// What `start` gave, or `last`.
    run: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct ListArguments {
    /// Gives just these plugins, each with the JSON Schema of its inputs.
    #[serde(default)]
    names: Vec<String>,
}

#[tool_router]
impl Tools {
    /// Checks a plan without running it. Gives its errors, its waves, and the grants and model
    /// tiers that it needs.
    #[tool(annotations(read_only_hint = true))]
    async fn check(&self, Parameters(arguments): Parameters<PlanArguments>) -> CallToolResult {
        let checked = async {
            let request = self.request(arguments).await?;
            Ok(check::findings(&self.0.scope.machine, &request, &Live::default()).await?.0)
        };
        reply(checked.await)
    }

    /// Starts a plan and returns at once. The run goes on alone: call `follow` next.
    #[tool]
    async fn start(&self, Parameters(arguments): Parameters<PlanArguments>) -> CallToolResult {
        let started = async {
            let workspace = self.0.start(self.request(arguments).await?).await?;
            self.status(workspace, None).await
        };
        reply(started.await)
    }

    /// Waits until a run ends or has a question, or the time is up. Gives its status, its tasks,
    /// its questions, what failed and why, and a task's output.
    #[tool(annotations(read_only_hint = true))]
    async fn follow(
        &self,
        Parameters(FollowArguments { run, wait_seconds, task }): Parameters<FollowArguments>,
        context: RequestContext<RoleServer>,
    ) -> CallToolResult {
        let seconds = wait_seconds.unwrap_or(DEFAULT_WAIT_SECONDS).min(MAX_WAIT_SECONDS);
        let followed = async {
            let workspace = self.0.scope.workspace(&run, Wanted::Any)?;
            let wait = context.ct.run_until_cancelled(self.watch(&workspace, &context));
            _ = tokio::time::timeout(Duration::from_secs(seconds), wait).await;
            self.status(workspace, task).await
        };
        reply(followed.await)
    }

    /// Gives the user's answer to a run's question. A run that has paused is resumed with it.
    #[tool]
    async fn answer(&self, Parameters(arguments): Parameters<AnswerArguments>) -> CallToolResult {
        let (server, AnswerArguments { run, question, answer }) = (&self.0, arguments);
        let answered = async {
            let workspace = server.scope.workspace(&run, Wanted::Unfinished)?;
            let is_taken_elsewhere = async || {
                let run = tokio::task::block_in_place(|| Run::open(&workspace))?;
                manager::answer(&server.scope.machine, &run, &question, &answer).await
            };
            match server.runs.running(&workspace) {
                Some(launch) => launch.observer.inbox.answer(&question, &answer)?,
                None if workspace::is_running(&workspace) && is_taken_elsewhere().await? => {}
                None => {
                    let flags = server.scope.flags.clone();
                    server.resume(&workspace, flags, vec![(question, answer)]).await?;
                }
            }
            self.status(workspace, None).await
        };
        reply(answered.await)
    }

    /// Continues a run that was paused, cancelled or killed, or that had failures, and returns at
    /// once. Finished work is kept, and edits to the plan's file count.
    #[tool]
    async fn resume(&self, Parameters(arguments): Parameters<ResumeArguments>) -> CallToolResult {
        let (server, ResumeArguments { run, accept, skip, redo }) = (&self.0, arguments);
        let resumed = async {
            let workspace = server.scope.workspace(&run, Wanted::Unfinished)?;
            let flags = Flags { accept, skip, redo, ..server.scope.flags.clone() };
            server.resume(&workspace, flags, Vec::new()).await?;
            self.status(workspace, None).await
        };
        reply(resumed.await)
    }

    /// Stops a run and all of its processes. It can be resumed.
    #[tool(annotations(destructive_hint = false, idempotent_hint = true))]
    async fn cancel(&self, Parameters(arguments): Parameters<CancelArguments>) -> CallToolResult {
        let cancelled = async {
            let workspace = self.0.scope.workspace(&arguments.run, Wanted::Running)?;
            self.0.runs.cancel(&workspace).await?;
            self.status(workspace, None).await
        };
        reply(cancelled.await)
    }

    /// Lists the skills, validators, policies and helpers that a plan here can name.
    #[tool(annotations(read_only_hint = true))]
    async fn list_plugins(&self, Parameters(asked): Parameters<ListArguments>) -> CallToolResult {
        reply(self.plugins(&asked.names).await)
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let body = SKILL.split_once("\n---\n").map_or(SKILL, |(_front_matter, body)| body.trim());
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("planbox", env!("CARGO_PKG_VERSION")))
            .with_instructions(body)
    }
}

impl Tools {
    async fn request(&self, arguments: PlanArguments) -> anyhow::Result<PlanRequest> {
        let PlanArguments { plan, plan_text, inputs, mode, only, reuse, lenient } = arguments;
        let scope = &self.0.scope;
        let source = match (plan, plan_text) {
            (Some(path), None) => Source::File(scope.plan_file(&path)?),
            (None, Some(text)) => Source::Text { text, origin: None },
            _ => bail!("give exactly one of `plan` and `plan_text`"),
        };
        let reuse = reuse.map(|run| match run.as_str() {
            // Which run that is depends on the plan.
            runs::LAST => Ok(run.into()),
            _ => scope.workspace(&run, Wanted::Any),
        });
        let reuse = reuse.transpose()?;
        let mode = mode.map(Into::into);
        Ok(scope
            .request(source, Flags { inputs, mode, only, reuse, lenient, ..scope.flags.clone() }))
    }

    /// Sends progress until the run ends or has a question.
    async fn watch(&self, workspace: &Path, context: &RequestContext<RoleServer>) {
        let Some(launch) = self.0.runs.running(workspace) else {
            let mut known = None;
            while workspace::is_running(workspace) {
                let read = || known.take().map_or_else(|| Run::open(workspace), Run::refresh);
                known = tokio::task::block_in_place(read).ok();
                if known.as_ref().is_some_and(|run| !run.questions().is_empty()) {
                    break;
                }
                tokio::time::sleep(READING_PACE).await;
            }
            return;
        };
        let (mut changes, mut sent) = (launch.observer.state.subscribe(), 0);
        loop {
            let (steps, news) = {
                let state = changes.borrow_and_update();
                (state.steps, state.news.clone())
            };
            if let Some(token) = context.meta.get_progress_token().filter(|_| steps > sent) {
                let progress = ProgressNotificationParam::new(token, steps.into());
                _ = context.peer.notify_progress(progress.with_message(news)).await;
                sent = steps;
            }
            if !launch.is_running() || !launch.observer.inbox.open().is_empty() {
                return;
            }
            tokio::time::sleep(PACE).await;
            tokio::select! {
                _ = changes.changed() => {}
                () = launch.ended() => {}
            }
        }
    }

    async fn status(&self, workspace: PathBuf, task: Option<String>) -> anyhow::Result<Value> {
        let server = Arc::clone(&self.0);
        tokio::task::spawn_blocking(move || server.status(&workspace, task.as_deref())).await?
    }

    async fn plugins(&self, names: &[String]) -> anyhow::Result<Value> {
        let scope = &self.0.scope;
        let (root, authority) = (scope.root().to_owned(), &scope.flags.authority);
        let project =
            Project::open(&scope.machine, root, None, authority, &Live::default()).await?;
        let mut plugins: Vec<Map<_, _>> =
            serde_json::from_value(project.plugins.catalog.describe())?;
        if names.is_empty() {
            plugins.iter_mut().for_each(|plugin| _ = plugin.shift_remove("input_schema"));
        } else {
            plugins.retain(|plugin| names.iter().any(|name| plugin["name"] == **name));
        }
        for name in names {
            ensure!(
                plugins.iter().any(|plugin| plugin["name"] == **name),
                "there is no plugin `{name}`; leave out `names` to see them all"
            );
        }
        Ok(json!({ "plugins": plugins }))
    }
}

/// An error is a result too, so that the model reads it and can mend its call.
fn reply(result: anyhow::Result<Value>) -> CallToolResult {
    match result {
        Ok(value) => CallToolResult::structured(value),
        Err(error) => CallToolResult::error(vec![ContentBlock::text(format!("{error:#}"))]),
    }
}
