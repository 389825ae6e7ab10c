//! The imported interfaces, each handed straight to its capability.

use wasmtime::Result;
use wasmtime::component::Resource;

use super::bindings::planbox::plugin::types::Problem;
use super::bindings::planbox::plugin::{
    agent, context, copies, files, http, human, mcp, model, process, tasks, types,
};
use super::store::State;
use crate::capability::{self, Conversation, Fault};
use crate::json::to_value;

/// The outer result ends the guest; the inner one is the guest's to handle.
type Reply<T> = Result<Result<T, Problem>>;

fn problem(capability::Problem { code, message }: capability::Problem) -> Problem {
    Problem { code: code.to_string(), message }
}

fn reply<T>(result: Result<T, Fault>) -> Reply<T> {
    match result {
        Ok(value) => Ok(Ok(value)),
        Err(Fault::Problem(it)) => Ok(Err(problem(it))),
        Err(Fault::Fatal(fatal)) => Err(fatal.into()),
    }
}

/// For the functions that have no way to tell the guest of a problem.
fn or_default<T: Default>(result: Result<T, Fault>) -> Result<T> {
    Ok(reply(result)?.unwrap_or_default())
}

impl types::Host for State {}

impl context::Host for State {
    async fn name(&mut self) -> Result<String> {
        Ok(self.call.plugin.name.clone())
    }

    async fn task_id(&mut self) -> Result<String> {
        Ok(self.call.context().instance.name.to_string())
    }

    async fn attempt(&mut self) -> Result<u32> {
        Ok(self.call.context().number)
    }

    async fn inputs(&mut self) -> Result<String> {
        Ok(self.call.context().inputs.to_string())
    }

    async fn tier(&mut self) -> Result<String> {
        Ok(self.call.tier.clone())
    }

    async fn feedback(&mut self) -> Result<Option<String>> {
        Ok(self.call.context().feedback.clone())
    }

    async fn expected_schemas(&mut self) -> Result<Vec<(String, String)>> {
        Ok(self.call.context().schemas.clone())
    }

    async fn project_root(&mut self) -> Result<String> {
        Ok(self.call.host().tree.root().display().to_string())
    }

    async fn workspace(&mut self) -> Result<String> {
        Ok(self.call.host().workspace.path().display().to_string())
    }

    async fn home(&mut self) -> Result<Option<String>> {
        Ok(self.call.plugin.home.as_ref().map(|home| home.display().to_string()))
    }

    async fn scratch(&mut self) -> Result<String> {
        Ok(self.call.scratch()?.display().to_string())
    }

    async fn env(&mut self, name: String) -> Result<Option<String>> {
        or_default(self.call.env(&name).await)
    }

    async fn is_recheck(&mut self) -> Result<bool> {
        Ok(self.call.context().is_recheck)
    }

    async fn is_new(&mut self, change: String) -> Result<bool> {
        or_default(self.call.is_new(&change).await)
    }

    async fn log(&mut self, message: String) -> Result<()> {
        self.call.log(&message);
        Ok(())
    }

    async fn concern(&mut self, message: String) -> Result<()> {
        self.call.concern(message);
        Ok(())
    }

    async fn sleep(&mut self, milliseconds: u64) -> Result<()> {
        self.call.sleep(milliseconds).await;
        Ok(())
    }
}

fn entries(found: Vec<capability::Entry>) -> Vec<files::Entry> {
    found
        .into_iter()
        .map(|capability::Entry { path, is_dir }| files::Entry { path, is_dir })
        .collect()
}

fn matches(capability::Matches { lines, skipped }: capability::Matches) -> files::Matches {
    let line = |capability::MatchingLine { path, number, text }| files::Line { path, number, text };
    let skipped = skipped
        .into_iter()
        .map(|it| files::Skipped { path: it.path, problem: problem(it.problem) });
    files::Matches { lines: lines.into_iter().map(line).collect(), skipped: skipped.collect() }
}

impl files::Host for State {
    async fn read(&mut self, path: String) -> Reply<Vec<u8>> {
        reply(self.call.read(&path).await)
    }

    async fn write(&mut self, path: String, content: Vec<u8>) -> Reply<()> {
        reply(self.call.write(&path, content).await)
    }

    async fn remove(&mut self, path: String) -> Reply<()> {
        reply(self.call.remove(&path).await)
    }

    async fn stat(&mut self, path: String) -> Reply<Option<files::Metadata>> {
        let found = self.call.stat(&path).await;
        reply(
            found.map(|found| found.map(|it| files::Metadata { is_dir: it.is_dir, size: it.size })),
        )
    }

    async fn list_dir(&mut self, path: String) -> Reply<Vec<files::Entry>> {
        reply(self.call.list_dir(&path).await.map(entries))
    }

    async fn glob(&mut self, pattern: String) -> Reply<Vec<files::Entry>> {
        reply(self.call.glob(&pattern).await.map(entries))
    }

    async fn find(&mut self, globs: Vec<String>, options: String) -> Reply<Vec<String>> {
        reply(self.call.find(globs, &options).await)
    }

    async fn search(&mut self, pattern: String, options: String) -> Reply<files::Matches> {
        reply(self.call.search(pattern, &options).await.map(matches))
    }
}

fn finished(ended: capability::Finished) -> process::Finished {
    let capability::Finished { exit_code, stdout, stderr, truncated } = ended;
    process::Finished { exit_code, stdout: stdout.0, stderr: stderr.0, truncated }
}

impl process::Host for State {
    async fn run(&mut self, argv: Vec<String>, options: String) -> Reply<process::Finished> {
        reply(self.call.run_process(argv, &options).await.map(finished))
    }
}

impl copies::Host for State {
    async fn run(
        &mut self,
        commit: String,
        argv: Vec<String>,
        options: String,
    ) -> Reply<process::Finished> {
        reply(self.call.run_in_copy(commit, argv, &options).await.map(finished))
    }
}

impl mcp::Host for State {
    async fn tools(&mut self) -> Reply<String> {
        reply(self.call.list_mcp_tools().await.map(|tools| to_value(tools).to_string()))
    }

    async fn call(&mut self, server: String, tool: String, arguments: String) -> Reply<String> {
        let answer = self.call.call_mcp_tool(&server, &tool, &arguments).await;
        reply(answer.map(|answer| to_value(answer).to_string()))
    }
}

impl http::Host for State {
    async fn fetch(
        &mut self,
        method: String,
        url: String,
        headers: http::Headers,
        body: Vec<u8>,
    ) -> Reply<http::Response> {
        let response = self
            .call
            .fetch(capability::HttpRequest {
                method,
                url,
                headers,
                body: capability::Content(body),
            })
            .await;
        reply(response.map(|response| http::Response {
            status: response.status,
            headers: response.headers,
            body: response.body.0,
        }))
    }
}

impl agent::Host for State {
    async fn run(&mut self, prompt: String, options: String) -> Reply<agent::Reply> {
        let result = self.call.run_agent(&prompt, &options).await;
        reply(result.map(|said| agent::Reply { usage: said.usage_json(), text: said.text }))
    }

    async fn describe(&mut self, tier: String) -> Reply<String> {
        reply(self.call.describe(&tier).await.map(|description| description.to_string()))
    }
}

impl model::Host for State {}

impl model::HostConversation for State {
    async fn new(&mut self, options: String) -> Result<Resource<Conversation>> {
        Ok(self.table.push(self.call.open_conversation(&options)?)?)
    }

    async fn send(&mut self, conversation: Resource<Conversation>, turn: String) -> Reply<String> {
        reply(
            self.call
                .send(self.table.get_mut(&conversation)?, &turn)
                .await
                .map(|turn| turn.to_string()),
        )
    }

    async fn drop(&mut self, conversation: Resource<Conversation>) -> Result<()> {
        self.table.delete(conversation)?;
        Ok(())
    }
}

impl human::Host for State {
    async fn ask(&mut self, question: String, choices: Vec<String>) -> Reply<String> {
        reply(self.call.ask(question, choices).await)
    }

    async fn approve(&mut self, summary: String) -> Reply<bool> {
        reply(self.call.approve(summary).await)
    }
}

impl tasks::Host for State {
    async fn run(&mut self, plan: String) -> Reply<String> {
        reply(self.call.run_tasks(&plan).await.map(|result| result.to_string()))
    }

    async fn check(&mut self, plan: String) -> Result<Vec<String>> {
        Ok(reply(self.call.check_tasks(&plan).await)?
            .unwrap_or_else(|problem| vec![problem.message]))
    }

    async fn plugins(&mut self) -> Result<String> {
        Ok(or_default(self.call.list_plugins().await)?.to_string())
    }
}
